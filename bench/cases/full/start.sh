# The time for each start, when 10,000 two-chunk jobs start on 10,000 vnodes. No job's process is started.
source "$(dirname "${BASH_SOURCE[0]}")/../../common.sh"
jobs=$(size 10000)
if on_openpbs; then
  # n1 becomes a mock host with all the vnodes, until the case ends.
  mom=$(dirname "$PBS_HOME")/n1/mom_priv
  restart_mom() {
    local pid; pid=$(<"$mom/mom.lock")
    kill "$pid" 2>/dev/null; until_true test ! -e "/proc/$pid/fd/0"
    PBS_EXEC=$(dirname "$(dirname "$(command -v qmgr)")") LAB=$lab env -u PBS_HOME "$bench/../tests/conformance/openpbs-lab" on n1 pbs_mom "$@"
  }
  lab=${mom##*pbs-lab} lab=${lab%%/*}
  trap 'qselect | xargs -r qdel -W force; rm "$mom/config.d/vnodes"; restart_mom' EXIT
  mkdir -p "$mom/config.d"
  { echo '$configversion 2'; seq -f 'v%.0f: resources_available.ncpus = 2' "$jobs"; } >"$mom/config.d/vnodes"
  restart_mom -m
  await node "v$jobs" state free
  q 'set server scheduling=false'
  submit "$jobs" -l select=2:ncpus=1,walltime=1:00:00 -- /bin/sleep 3600
else
  simulate simulated "$jobs" 2
  q 'set server scheduling=false'
  as alice grapnel-load --clients 16 "$jobs" select=2:ncpus=1 walltime=1:00:00
fi
start=$(now); q 'set server scheduling=true'
# OpenPBS's own count of running jobs goes wrong at this size.
if on_openpbs; then until (($(qselect -s R | wc -l) == jobs)); do sleep 2; done; else await_count Running "$jobs"; fi
figure start_of_10000_jobs "$start" "$jobs"

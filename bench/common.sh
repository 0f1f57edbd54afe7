# What the timed cases share. A case prints lines of "name figure", and less is better.
# A figure is in seconds, unless its name ends in _bytes or _ratio.
bench=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
on_openpbs() { [[ -n ${RESET:-} ]]; }
# size COUNT: COUNT divided by SHRINK, as a multiple of four
size() { echo $((($1 / ${SHRINK:-1} + 3) / 4 * 4)); }
now() { echo "$EPOCHREALTIME"; }
# figure NAME START [COUNT]: the time since START, divided by COUNT
figure() { awk -v n="$1" -v a="$2" -v b="$EPOCHREALTIME" -v c="${3:-1}" 'BEGIN { printf "%s %.9f\n", n, (b - a) / c }'; }
# submit COUNT QSUB-ARGS...: COUNT qsub calls, half as alice and half as bob at the same time
submit() {
  local count=$1 user pids=(); shift
  for user in alice bob; do
    as "$user" bash -c 'for ((i = 0; i < $0; i++)); do qsub "$@" || exit; done' $((count / 2)) "$@" >>"ids.$user" &
    pids+=($!)
  done
  wait "${pids[@]}"
}
# expect WHAT GOT WANTED: a figure counts only if the work was done
expect() { [[ $2 == "$3" ]] || echo "WRONG $1: got $2, wanted $3"; }
# each COUNT CMD...: the mean time of COUNT runs
each() {
  local count=$1 start=$EPOCHREALTIME i; shift
  for ((i = 0; i < count; i++)); do "$@" >/dev/null || echo "WRONG $1 failed" >&2; done
  figure - "$start" "$count" | cut -d' ' -f2
}
# ratio NAME A B
ratio() { awk -v n="$1" -v a="$2" -v b="$3" 'BEGIN { printf "%s_ratio %.3f\n", n, a / b }'; }
# count STATE: how many jobs are Queued, Running and so on
count() { qstat -Bf | fields state_count | grep -oP "$1:\K[0-9]+"; }
# await_count STATE COUNT: unlike await, polls often and for long
await_count() {
  local end=$((SECONDS + 1200))
  until [[ $(qstat -Bf) =~ $1:$2[^0-9] ]]; do
    ((SECONDS < end)) || { echo "WRONG $1 jobs: got $(count "$1"), wanted $2"; return; }
    sleep 0.01
  done
}
# resident PID...: their memory in bytes, with shared pages counted once
resident() { local pid; for pid; do cat "/proc/$pid/smaps_rollup"; done 2>/dev/null | awk '$1 == "Pss:" { s += $2 } END { printf "%.0f\n", s * 1024 }'; }
server_pid() { if on_openpbs; then cat "$PBS_HOME/server_priv/server.lock"; else pgrep -of "^grapnel server --home $PBS_HOME"; fi; }

# serve HOME ARGS...: starts another Grapnel server, and turns the commands to it
serve() {
  export PBS_HOME=$PWD/$1 PBS_CONF_FILE=$PWD/$1/pbs.conf
  grapnel server --home "$PBS_HOME" --name head "${@:2}" >>servers.log 2>&1 &
  served=$!
  until qstat -B >/dev/null 2>&1; do kill -0 "$served" || { cat servers.log; exit; }; sleep 0.01; done
}
unserve() { kill "$served"; wait "$served"; }
# simulate HOME HOSTS NCPUS: a server that starts no processes
simulate() { serve "$1" --simulate --hosts "$2"; q "set node @default resources_available.ncpus=$3"; }

# Three queuejob hooks of the kind that sites run: translate, partition, cap.
site_policy() {
  q 'create resource system type=string,flag=h' 'set queue workq default_chunk.system=crux'
  for n in 1 2 3 4 5; do q "set node n$n resources_available.system=crux"; done
  hook translate queuejob order=1 <<'PY'
import re
import pbs
e = pbs.event()
wanted = e.job.Resource_List
m = re.fullmatch(r"(\d+):ppn=(\d+)", str(wanted["nodes"]))
if m:
    wanted["nodes"] = None
    wanted["select"] = pbs.select("%s:ncpus=%s:mpiprocs=%s" % (m[1], m[2], m[2]))
    wanted["place"] = pbs.place("scatter")
e.accept()
PY
  hook partition queuejob order=2 <<'PY'
import pbs
e = pbs.event()
server = pbs.server()
queue = server.queue(str(e.job.queue) or str(server.default_queue))
system = queue.default_chunk["system"]
chunks = []
for chunk in str(e.job.Resource_List["select"] or "1:ncpus=1").split("+"):
    asked = dict(part.split("=") for part in chunk.split(":") if "=" in part)
    if asked.get("system", system) != system:
        e.reject("queue %s runs only on %s" % (queue.name, system))
    chunks.append(chunk if "system" in asked else "%s:system=%s" % (chunk, system))
e.job.Resource_List["select"] = pbs.select("+".join(chunks))
e.accept()
PY
  hook cap queuejob order=3 <<'PY'
import pbs
e = pbs.event()
walltime = e.job.Resource_List["walltime"]
if walltime is None:
    e.job.Resource_List["walltime"] = pbs.duration("01:00:00")
elif walltime > pbs.duration("144:00:00"):
    e.reject("the longest walltime is 6 days")
e.job.project = "p-" + e.requestor
e.accept()
PY
}

# A queuejob hook that reads every job.
quota_policy() {
  hook quota queuejob <<'PY'
import pbs
e = pbs.event()
held = sum(j.Resource_List["ncpus"] for j in pbs.server().jobs() if str(j.Job_Owner).split("@")[0] == e.requestor)
e.job.Account_Name = "held%d" % held
e.accept()
PY
}

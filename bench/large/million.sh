# 1,000,000 queued jobs and 50,000 vnodes against 10,000 of each: what each operation costs more, and a restart.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
# measure JOBS HOSTS: fills a server, and sets the time that each operation then takes
measure() {
  local jobs=$1 hosts=$2 batch id
  batch=$(size 8000)
  simulate "home$jobs" "$hosts" 2
  q 'set server scheduling=false'
  as alice grapnel-load --clients 32 $((jobs - batch)) select=2:ncpus=1 walltime=10:00:00
  submission=$(each 1 as alice grapnel-load --clients 32 "$batch" select=2:ncpus=1 walltime=10:00:00)
  start=$(now); q 'set server scheduling=true'; await_count Running "$hosts"
  starting=$(figure - "$start" "$hosts" | cut -d' ' -f2)
  qsub=$(each 300 qsub -l select=2:ncpus=1 -- /bin/true)
  id=$(qsub -- /bin/true)
  qstat=$(each 300 qstat "$id")
  # Each of these jobs is running, and a waiting one takes its place.
  qdel=$(each 1 xargs -n 1 qdel < <(seq "$(size 300)"))
}
measure "$(size 10000)" "$(size 10000)"; unserve
small=("$submission" "$starting" "$qsub" "$qstat" "$qdel")
jobs=$(size 1000000)
measure "$jobs" "$(size 50000)"
position=0
for operation in submission starting qsub qstat qdel; do ratio "million_$operation" "${!operation}" "${small[position++]}"; done
echo "million_server_bytes $(resident "$served")"

await_count Running "$(size 50000)"
queued=$(count Queued); unserve
start=$(now); serve "home$jobs" --simulate; figure million_restart "$start"
expect restored "$(count Queued)" "$queued"

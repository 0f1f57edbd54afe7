# grapnel hook replay of 1,000,000 jobs through three Python hooks, and grapnel usage on the same log.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
jobs=$(size 1000000)
site_policy
mkdir site; cp translate.py partition.py cap.py site
{
  echo 'create resource system type=string,flag=h'
  echo 'create queue workq queue_type=execution,enabled=true,started=true,default_chunk.system=crux'
  echo 'set server default_queue=workq'
  for name in translate partition cap; do
    printf 'create hook %s event=queuejob,order=%d\n' "$name" $((++order))
    echo "import hook $name application/x-python default $name.py"
  done
} >site/site.qmgr
# One job in a hundred asks for more walltime than the hooks allow.
awk -v jobs="$jobs" 'BEGIN { for (n = 1; n <= jobs; n++) {
  printf "01/01/2030 01:00:00;E;%d.head;user=u%d group=users project=p%d jobname=run%d queue=workq ctime=1893456000 ", n, n % 500, n % 40, n
  printf "qtime=1893456000 etime=1893456000 start=1893456000 exec_host=n1/0*%d+n2/0*%d ", ppn = n % 8 + 1, ppn
  printf "exec_vnode=(n1:ncpus=%d)+(n2:ncpus=%d) Resource_List.ncpus=%d Resource_List.nodect=2 ", ppn, ppn, 2 * ppn
  printf "Resource_List.place=scatter Resource_List.select=2:ncpus=%d Resource_List.walltime=%02d:00:00 ", ppn, n % 100 ? n % 24 + 1 : 200
  print "session=4242 end=1893459600 Exit_status=0 resources_used.cput=01:00:00 resources_used.walltime=01:00:00 run_count=1"
} }' >log

family() { local child; echo "$1"; for child in $(pgrep -P "$1"); do family "$child"; done; }
# profile NAME CMD...: the time for each job, and the most memory that the command and its workers were seen to have
profile() {
  local name=$1 start=$EPOCHREALTIME pid sampler; shift
  "$@" >"$name.out" 2>"$name.errors" & pid=$!
  while resident $(family "$pid"); do sleep 0.25; done >samples & sampler=$!
  wait "$pid"; figure "${name}_per_job" "$start" "$jobs"
  kill "$sampler"; echo "${name}_bytes $(sort -n samples | tail -n 1)"
}
profile replay grapnel hook replay site --json log
expect rejected "$(grep -m 1 -oP '"rejected": *\K[0-9]+' replay.out)" $((jobs / 100))
profile usage grapnel usage log
expect node-hours "$(awk '$1 == "Total" { print $2 }' usage.out)" "$((2 * jobs)).0000"

# checkjob sees defaults and routes on submit, alter and move, and pbs_legacy_nodes mends the ignored Qlist.
q 'create resource Qlist type=string_array,flag=h' 'set node n4 resources_available.Qlist=big' \
  'create queue short queue_type=execution,enabled=true,started=true,resources_default.walltime=1:00:00,resources_max.ncpus=4' \
  'create queue long queue_type=execution,enabled=true,started=true,resources_default.walltime=9:00:00,default_chunk.mem=1gb' \
  "create queue router queue_type=route,enabled=true,started=true,route_destinations='short,long'" 'set server scheduling=false'
hook see checkjob <<'PY'
import pbs
e = pbs.event()
wanted = e.job.Resource_List
pbs.logmsg(pbs.LOG_DEBUG, f"SAY {e.cause} {e.job.queue} {e.job.schedselect} ncpus={wanted['ncpus']} walltime={wanted['walltime']}")
if wanted["walltime"] and wanted["ncpus"] * int(wanted["walltime"]) > 60 * 3600:
    e.reject("over 60 CPU-hours")
PY
real() { job "$1" queue schedselect Resource_List.ncpus Resource_List.walltime | paste -sd' '; }
id=$(as alice qsub -q short -l select=2:ncpus=2 -- /bin/true); real "$id"
as alice qmove long "$id"; real "$id"
try as alice qalter -l select=2:ncpus=8 "$id"
as alice qalter -l select=3:ncpus=1 "$id"; real "$id"
real "$(as alice qsub -q long -l nodes=2:ppn=2 -l Qlist=big -- /bin/true)"
real "$(as alice qsub -q short -l ncpus=3 -- /bin/true)"
real "$(as alice qsub -q long -- /bin/true)"
routed=$(as alice qsub -q router -l select=5 -- /bin/true); await job "$routed" queue long; real "$routed"
try as alice qsub -q long -l select=8 -- /bin/true
said
as alice env PBS_CONF_FILE="$grapnel_home/pbs.conf" "$GRAPNEL" explain "$id" | grep -oE 'checkjob|accept|reject' | paste -sd' '
echo "== pbs_legacy_nodes"
qselect | xargs qdel
q 'set pbshook pbs_legacy_nodes enabled=true' 'set server scheduling=true'
id=$(as alice qsub -l nodes=1:ppn=2 -l Qlist=big -- /bin/sleep 100); running "$id"; job "$id" Resource_List.select exec_vnode
id=$(as alice qsub -h -l nodes=n2:ppn=2,mem=1gb -- /bin/true); job "$id" Resource_List.select
as alice qalter -l nodes=2:ppn=3 -l Qlist=big "$id"; job "$id" Resource_List.select 'Resource_List.(nodes|Qlist)'
job "$(as alice qsub -h -l procs=3 -- /bin/true)" Resource_List.select
as alice qsub -l nodes=nowhere -- /bin/true 2>&1 | head -n 1
echo "== a change to a queue is seen at once"
hook show queuejob <<<'import pbs; pbs.event().reject(pbs.server().queue("short").resources_default["walltime"])'
for hours in 2 3 4; do q "set queue short resources_default.walltime=$hours:00:00"; try as alice qsub -- /bin/true; done

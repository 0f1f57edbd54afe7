# Hooks see a job as OpenPBS holds it, also where Grapnel alone would read the request otherwise.
q 'set server scheduling=false' 'create resource note type=string'
hook see checkjob <<'PY'
import pbs
job = pbs.event().job
pbs.logmsg(pbs.LOG_DEBUG, "SAY %s %s %s" % (job.Resource_List["ncpus"], job.Resource_List["walltime"] or "", job.schedselect))
PY
# compare ID: what OpenPBS holds, then what the hook saw
compare() { job "$1" schedselect 'Resource_List.(ncpus|walltime)' | cut -d' ' -f3 | paste -sd' '; said | tail -n 1 | tr -s ' '; }
for request in nodes=7+n1 nodes=2:ppn=2+n1:ppn=3+n2 'nodes=n1+2#excl' walltime=600:; do
  compare "$(as alice qsub -l "$request" -- /bin/true)"
done
echo "== a string that looks like more resources"
id=$(as alice qsub -l ncpus=8 -l 'note="a,select=1:ncpus=1"' -- /bin/true); as alice qalter -N other "$id"; compare "$id"
for where in 'queue workq' server; do
  echo "== a default select on the $where"
  q "set $where resources_default.select=2:ncpus=8"
  for request in ncpus=1 nodes=1 mem=1gb select=1; do compare "$(as alice qsub -l "$request" -- /bin/true)"; done
  for request in ncpus=2 nodes=3; do
    id=$(as alice qsub -- /bin/true); as alice qalter -l "$request" "$id" 2>/dev/null && compare "$id"
  done
  q "unset $where resources_default.select"
done
echo "== what Grapnel cannot read"
as alice qsub -l nodes=2:ppn=2:ppn=3 -- /bin/true >/dev/null 2>&1 || echo refused
q 'set hook see mode=audit'
as alice qsub -l nodes=2:ppn=2:ppn=3 -- /bin/true | anon
try as alice env T=$'caf\xe9' qsub -v T -- /bin/true

# A variable that a host's hook sets is that host's own.
hook set execjob_begin <<'PY'
import pbs
job, host = pbs.event().job, pbs.get_local_nodename()
job.Variable_List["HERE"] = host
if not job.in_ms_mom():
    job.Variable_List["SISTER"] = host
PY
hook see execjob_epilogue <<'PY'
import pbs
given = pbs.event().job.Variable_List
pbs.logmsg(pbs.LOG_DEBUG, "SAY %s sees %s %s" % (pbs.get_local_nodename(), given.get("HERE"), given.get("SISTER")))
PY
cat >job.sh <<'SH'
echo "script $HERE $SISTER"
for n in 0 1 2; do pbsdsh -n $n -- /bin/sh -c 'echo "task $HERE $SISTER" >>"$PBS_O_WORKDIR/tasks"'; done
SH
id=$(as alice qsub -j oe -o out -l select=ncpus=1:host=n1+ncpus=1:host=n2+ncpus=1:host=n3 job.sh); finished "$id"
cat out tasks; said | sort
job "$id" Variable_List | grep -oE '(HERE|SISTER)=[^,]*'

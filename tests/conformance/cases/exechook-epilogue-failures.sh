# An epilogue hook that raises, or rejects on a sister, does not spoil the status of a job that has done its work.
hook tidy execjob_epilogue <<'PY'
import pbs
e = pbs.event()
what, host = str(e.job.Job_Name).split("-")
if host == pbs.get_local_nodename():
    if what == "raise":
        raise OSError("scratch is gone")
    e.reject("scratch is gone")
PY
for name in raise-n1 raise-n2 reject-n2 reject-n1; do
  id=$(as alice qsub -N "$name" -l select=2:ncpus=8 -- /bin/true)
  finished "$id"
  echo "$name: $(job "$id" Exit_status run_count | paste -sd' ')"
done

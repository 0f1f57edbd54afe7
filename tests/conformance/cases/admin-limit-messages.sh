# What users are told when a limit of each kind makes their job wait, or refuses it.
send() { as alice qsub -P apollo -l select=1:ncpus=2:mem=1gb "$@" -- /bin/sleep 100; }
running "$(send)"
for scope in server 'queue workq'; do
  for limit in 'max_run="[o:PBS_ALL=1]"' 'max_run="[u:alice=1]"' 'max_run="[g:PBS_GENERIC=1]"' 'max_run="[p:PBS_GENERIC=1]"' \
    'max_run_res.ncpus="[o:PBS_ALL=3]"' 'max_run_res.ncpus="[p:apollo=3]"' 'max_run_res.mem="[g:PBS_GENERIC=1gb]"' max_user_run=1; do
    echo "$scope $limit"
    q "set $scope $limit"
    id=$(send); await job "$id" comment 'Not Running.*'; job "$id" comment; qdel "$id"
    q "unset $scope ${limit%%[.=]*}"
  done
  for limit in 'max_queued="[o:PBS_ALL=1]"' 'max_queued="[u:PBS_GENERIC=1]"' 'max_queued="[g:alice=1]"' 'max_queued="[p:PBS_GENERIC=1]"' \
    'max_queued_res.ncpus="[o:PBS_ALL=3]"' 'max_queued_res.ncpus="[u:alice=3]"' 'max_queued_res.mem="[p:PBS_GENERIC=1gb]"' \
    'queued_jobs_threshold="[u:alice=0]"' 'queued_jobs_threshold="[u:PBS_GENERIC=0]"' 'queued_jobs_threshold_res.ncpus="[u:PBS_GENERIC=1]"'; do
    echo "$scope $limit"
    q "set $scope $limit"
    try send -h
    q "unset $scope ${limit%%[.=]*}"
  done
done

# A hook that reads every job, as quota hooks do, with 1,000 jobs queued.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
q 'set server scheduling=false'
submit 1000 -l select=1:ncpus=2 -- /bin/true
quota_policy
start=$(now); submit 20 -l select=1:ncpus=2 -- /bin/true; figure qsub_hook_reads_1000_jobs "$start" 20
expect counted "$(job "$(tail -n 1 ids.bob)" Account_Name)" 'Account_Name = held1018'

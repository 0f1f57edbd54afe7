# With 100,000 jobs queued: qsub and qstat ID against an empty server, and a quota hook that reads every job.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
jobs=$(size 100000)
# Scheduling stays on, with every host taken.
simulate simulated 5 8
first=$(qsub -l select=5:ncpus=8,walltime=10:00:00 -- /bin/true); running "$first"
qsub_empty=$(each 500 qsub -l select=1:ncpus=2 -- /bin/true) qstat_empty=$(each 500 qstat "$first")
as alice grapnel-load --clients 16 "$jobs" select=1:ncpus=2
expect queued "$(count Queued)" $((jobs + 500))
ratio qsub_100000_queued "$(each 500 qsub -l select=1:ncpus=2 -- /bin/true)" "$qsub_empty"
ratio qstat_id_100000_queued "$(each 500 qstat "$first")" "$qstat_empty"

quota_policy
start=$(now); submit 20 -l select=1:ncpus=2 -- /bin/true; figure qsub_hook_reads_100000_jobs "$start" 20
expect counted "$(job "$(tail -n 1 ids.alice)" Account_Name)" "Account_Name = held$((2 * jobs + 18))"

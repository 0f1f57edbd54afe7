# What 20,000 queued jobs add to the server's memory (without PostgreSQL, for OpenPBS), and one qdel of them all.
source "$(dirname "${BASH_SOURCE[0]}")/../../common.sh"
q 'set server scheduling=false'
jobs=$(size 20000)
printf '#PBS -N sweep\n#PBS -l select=2:ncpus=4:mem=2gb,walltime=1:00:00\ncd "$PBS_O_WORKDIR" && ./simulate\n' >job.sh
submit 20 job.sh
before=$(resident "$(server_pid)")
submit "$jobs" job.sh
echo "queued_job_bytes $((($(resident "$(server_pid)") - before) / jobs))"
qdel $(head -qn 10 ids.alice ids.bob)
await_count Queued "$jobs"
mapfile -t ids < <(qselect)
start=$(now); qdel "${ids[@]}"; await_count Queued 0; figure qdel_20000_jobs "$start"

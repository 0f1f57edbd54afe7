# depend shows what a job still waits for and who waits for it; of a runone group only one job runs.
gated() { echo "until [ -e $PWD/$1 ]; do sleep 0.1; done" | as alice qsub "${@:2}"; }
look() { job "$1" job_state depend | paste -sd' '; }
echo "on and before"
last=$(as alice qsub -W depend=on:2 -- /bin/true); look "$last"
first=$(gated first -W "depend=beforeok:$last"); running "$first"
look "$last"; look "$first"
second=$(gated second -W "depend=beforeany:$last"); running "$second"
touch first; finished "$first"; await job "$last" depend 'afterany[^,]*'; look "$last"
touch second; finished "$last"; job "$last" Exit_status depend
echo "the earlier job names those that wait"
held=$(as alice qsub -h -- /bin/true)
as alice qsub -W "depend=afterok:$held" -- /bin/true >/dev/null
await job "$held" depend '.+'; look "$held"
echo "runone"
wide=$(as alice qsub -l select=9:ncpus=8 -- /bin/true)
narrow=$(gated narrow -W "depend=runone:$wide"); running "$narrow"
await job "$wide" job_state H; job "$wide" Hold_Types
touch narrow; finished "$narrow"; finished "$wide"
job "$narrow" Exit_status; echo "the other started $(records "$wide" S | wc -l) times"

# A hook that aborts fails one qsub, and killing Grapnel under load loses no job.
hook abort queuejob <<'PY'
import os
import pbs
if pbs.event().job.Job_Name == "abort":
    os.abort()
pbs.event().job.project = "checked"
PY
hook watch runjob,execjob_begin,execjob_epilogue,execjob_end <<<'import pbs'
server=$(<"$PBS_HOME/server_priv/server.lock")
try as alice qsub -N abort -- /bin/true
job "$(as alice qsub -- /bin/true)" project
[[ $(<"$PBS_HOME/server_priv/server.lock") == "$server" ]] && kill -0 "$server" && echo "the server is the same process"

echo "== killed five times under load"
loaders=()
for user in alice bob; do
  as "$user" bash -c 'until [[ -e stop ]]; do qsub -N load -- /bin/true; sleep 0.2; done' >>ids 2>>refusals & loaders+=($!)
done
grows() { (($(wc -l <"$1") >= $2)); }
for round in 1 2 3 4 5; do
  until_true grows ids $(($(wc -l <ids) + 6))
  kill -9 "$grapnel_pid"; wait "$grapnel_pid" 2>/dev/null
  until_true grows refusals $(($(wc -l <refusals) + 2))
  "$GRAPNEL" server --home "$grapnel_home" 2>>grapnel.out & grapnel_pid=$!
done
until_true grows ids $(($(wc -l <ids) + 6))
touch stop; wait "${loaders[@]}"
for id in $(<ids); do finished "$id"; job "$id" Exit_status project | paste -sd' '; done | sort -u
echo "jobs without an id that qsub printed: $(qselect -x -N load | grep -cvxFf ids)"
sed -E 's/\(.*\)/(CAUSE)/' refusals | sort -u

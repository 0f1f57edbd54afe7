# Each host has a Grapnel of its own, started from one site. Without it, jobs still run.
here=$(dirname "${BASH_SOURCE[0]}")/..
mkdir site
printf '%s\n' "create hook note event='execjob_begin,execjob_end'" 'import hook note application/x-lua default note.lua' \
  'create hook tick event=exechost_periodic,freq=2' 'import hook tick application/x-lua default tick.lua' >site/site.qmgr
cat >site/note.lua <<'LUA'
local e = pbs.event()
pbs.logmsg(pbs.LOG_DEBUG, "SAY " .. pbs.get_local_nodename() .. (e.type == pbs.EXECJOB_END and " end" or " begin"))
LUA
echo 'pbs.event().vnode_list[pbs.get_local_nodename()].comment = "checked"' >site/tick.lua
pids=() LOG_HOMES=
for n in 1 2 3; do
  home=${PBS_HOME%/head}/n$n/grapnel
  rm -rf "$home"; LOG_HOMES+=" $home"
  "$here/openpbs-lab" on "n$n" env -u PBS_HOME "$GRAPNEL" host "$PWD/site" 2>"n$n.out" & pids+=($!)
  until_true grep -q ready "n$n.out"
done
PBS_CONF_FILE=$grapnel_home/pbs.conf "$GRAPNEL" apply site >/dev/null
for n in 1 2 3; do await node "n$n" comment checked; done
id=$(as alice qsub -l select=ncpus=8:host=n1+ncpus=8:host=n2+ncpus=8:host=n3 -- /bin/sleep 100); running "$id"
as alice pbs_release_nodes -j "$id" n3
until_true has_said '^n3 end'
job "$id" job_state exec_vnode; said
qdel "$id"; finished "$id"
echo "== with the hosts' Grapnels stopped"
q 'delete hook tick'
kill -STOP "${pids[@]}"
id=$(as alice qsub -l select=1:host=n1 -- /bin/true); finished "$id"; job "$id" Exit_status run_count
kill -CONT "${pids[@]}"; kill "${pids[@]}"; wait "${pids[@]}"
"$GRAPNEL" detach --home "$grapnel_home"
until_true test ! -e "${PBS_HOME%/head}/n1/mom_priv/hooks/grapnel.PY"
"$GRAPNEL" attach --home "$grapnel_home"
echo "timers left in the server: $(sleep 3; grep -c run_periodic_hook "$PBS_HOME"/server_logs/*)"
rm -rf $LOG_HOMES

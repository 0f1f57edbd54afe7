# qmgr's exit statuses tell kinds of mistakes apart, and access lists come back in order.
status() { qmgr -c "$1" >/dev/null 2>&1; echo "exit $?: $1"; }
q 'create hook gate event=queuejob' 'create queue spare queue_type=execution' 'create resource gpus type=long,flag=nhq'
for directive in 'set queue spare route_destinations=workq' 'set queue workq priority=5000' 'set queue workq default_chunk.walltime=10' \
  'list queue nosuch' 'list resource nosuch' 'create resource gpus type=long' 'delete resource ncpus' 'delete server' \
  'create hook gate' 'delete hook nosuch' 'set hook gate order=0' 'set hook gate event=sometimes'; do status "$directive"; done
try qmgr -c 'set queue workq enabled=perhaps'
qmgr -c 'list resource gpus' | fields flag
q 'set queue workq acl_users="bob,-carol"' 'set queue workq acl_users+=alice' 'set queue workq acl_groups="bob,alice"'
qstat -Qf workq | fields 'acl_(users|groups)'
echo "mistakes that qsub finds by itself"
for options in '-J 1-1' '-W depend=sometime:1' '-W sandbox=nowhere' '-W block=perhaps' '-W stagein=file'; do
  as alice qsub $options -- /bin/true >/dev/null 2>&1; echo "exit $?: $options"
done

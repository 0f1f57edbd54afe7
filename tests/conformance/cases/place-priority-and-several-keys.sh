# Hosts are tried by priority; placement sets may overlap, come from several keys and differ by queue.
q 'create resource rack type=string,flag=h' 'create resource switch type=string_array,flag=h' \
  'set node n1,n3,n5 resources_available.rack=odd' 'set node n2,n4 resources_available.rack=even' \
  'set node n1,n2 resources_available.switch="left,core"' 'set node n3,n4,n5 resources_available.switch="right,core"' \
  'create queue wired queue_type=execution,enabled=true,started=true,node_group_key=switch'
where() { local id; id=$(as alice qsub "$@" -- /bin/true); finished "$id"; echo "$*: $(job "$id" exec_host)"; }
echo "group= spans the sets when none is large enough"
where -l select=4:ncpus=8,place=group=rack
echo "priority"
q 'set node n4 priority=20' 'set node n2 priority=10'
where -l select=3:ncpus=8
where -l select=2:ncpus=8,place=group=rack
q 'unset node n2,n4 priority'
echo "a queue's own key"
q 'set server node_group_enable=true,node_group_key=rack'
for count in 2 3 4; do where -q wired -l "select=$count:ncpus=8"; done
echo "several keys"
q 'set server node_group_key="rack,switch"'
where -l select=1:host=n1+1:host=n4
echo "bad keys"
for key in nosuch ncpus; do try qmgr -c "set server node_group_key=$key"; done

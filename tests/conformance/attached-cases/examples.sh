# The example policies in each language translate, pin and reject real jobs and reservations.
examples=$(dirname "${BASH_SOURCE[0]}")/../../../examples-hooks
q 'create resource system type=string,flag=h' 'create resource Qlist type=string_array,flag=h' \
  'set node n1,n2 resources_available.system=alder' 'set node n3,n4,n5 resources_available.system=birch' \
  'set node n5 resources_available.Qlist=big' 'set queue workq default_chunk.system=birch' \
  'create queue alder queue_type=execution,enabled=true,started=true,default_chunk.system=alder' \
  'create hook translate event=queuejob,order=1' "create hook pin event='queuejob,resvsub',order=2"
place() { id=$(as alice qsub "$@" -- /bin/sleep 100); running "$id"; job "$id" Resource_List.select exec_vnode; qdel "$id"; finished "$id"; }
for language in x-python:py x-lua:lua wasm:wasm; do
  echo "== ${language#*:}"
  q "import hook translate application/${language%:*} default $examples/translate-nodes/translate-nodes.${language#*:}" \
    "import hook pin application/${language%:*} default $examples/pin-system/pin-system.${language#*:}"
  place -q alder -l nodes=2:ppn=4
  place -l nodes=1:ppn=2 -l Qlist=big
  try as alice qsub -q alder -l select=1:system=birch -- /bin/true
  id=$(as alice pbs_rsub -R "$(stamp 3600)" -D 600 -l nodes=2:ppn=8 -I 20 | cut -d' ' -f1)
  resv "$id" Resource_List.select resv_nodes; pbs_rdel "$id"
  try as alice pbs_rsub -R "$(stamp 3600)" -D 600 -l select=1:system=alder
done

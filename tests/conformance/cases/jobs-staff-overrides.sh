# What an administrator may do that a queue's rules or a job's state would not allow, and what nobody may.
q 'set queue workq resources_max.walltime=20:00'
id=$(as alice qsub -h -- /bin/sleep 100)
echo "qrun starts a held job"
try qrun "$id"; running "$id"
echo "more time than the queue allows"
try qalter -l walltime=1:00:00 "$id"; job "$id" Resource_List.walltime
echo "a forced deletion"
qdel -W force "$id"; finished "$id"; job "$id" Exit_status substate
echo "a finished job"
for command in qhold qrls 'qalter -N late' 'qmove workq' qrerun qrun qdel; do try $command "$id"; done
echo "a job that fails"
id=$(as alice qsub -- /bin/false); finished "$id"; job "$id" substate
echo "a program that is not there"
id=$(as alice qsub -- /no/such/program); finished "$id"; job "$id" Exit_status
echo "a new select keeps the place that came with nodes="
id=$(as alice qsub -h -l nodes=2 -- /bin/true)
try as alice qalter -l select=3 "$id"; job "$id" Resource_List.place
echo "no chunks of one kind"
job "$(as alice qsub -h -l select=0:ncpus=3+2:ncpus=2 -- /bin/true)" 'Resource_List\.(ncpus|nodect)'
echo "the default queue can be deleted"
q 'create queue spare queue_type=execution' 'set server default_queue=spare'
try qmgr -c 'delete queue spare'

# A script that traps qdel's signal has time to clean up, and still counts as killed; one that dies by itself has a shell's status.
cat > tidy.sh <<JOB
trap 'sleep 1; echo cleaned up; exit 0' TERM
touch $PWD/ready
while :; do sleep 0.1; done
JOB
id=$(as alice qsub -o out -e /dev/null tidy.sh); until_true test -e ready; running "$id"
as alice qdel "$id"; finished "$id"
job "$id" Exit_status; cat out
for signal in KILL SEGV; do
  id=$(echo "ulimit -c 0; kill -$signal \$\$" | as alice qsub); finished "$id"
  echo "$signal: $(job "$id" Exit_status)"
done

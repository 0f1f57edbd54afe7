# With 5 ms added to every fsync: a qsub alone waits for the disk, and 64 at once share the wait.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
cc -shared -fPIC -o slow-fsync.so "$bench/slow-fsync.c"
LD_PRELOAD=$PWD/slow-fsync.so serve slow
q 'set server scheduling=false'
alone=$(each 20 qsub -- /bin/true)
echo "slow_disk_qsub_alone $alone"
expect "a qsub waits for the disk" "$(awk -v time="$alone" 'BEGIN { print (time >= 0.005) }')" 1

rounds=$(size 100) clients=()
start=$(now)
for _ in {1..64}; do each "$rounds" qsub -l nodes=2:ppn=4 -- /bin/true >/dev/null & clients+=($!); done
wait "${clients[@]}"; figure slow_disk_qsub_64_clients "$start" $((64 * rounds))
start=$(now); grapnel-load --clients 64 $((64 * rounds)) nodes=2:ppn=4; figure slow_disk_64_connections "$start" $((64 * rounds))
expect stored "$(count Queued)" $((20 + 128 * rounds))

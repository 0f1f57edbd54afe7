# A confirmation and an alter, with 10,000 vnodes and 1,000 future reservations.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
hosts=$(size 10000) count=$(size 1000) zero=$(($(date +%s) + 86400))
simulate simulated "$hosts" 8
# Each holds a fiftieth of the hosts for four hours, and 24 overlap at any time.
width=$((hosts / 50 + 2))
for ((n = 0; n < count; n++)); do
  printf -v at '%(%Y%m%d%H%M.%S)T' $((zero + n * 600))
  pbs_rsub -I 30 -R "$at" -D 4:00:00 -l "select=$width:ncpus=8"
done >booked
expect booked "$(grep -c CONFIRMED booked)" "$count"

# These last for days, so that they meet hundreds of the others.
printf -v at '%(%Y%m%d%H%M.%S)T' $((zero + count * 150))
start=$(now)
for _ in {1..10}; do pbs_rsub -I 30 -R "$at" -D 72:00:00 -l select=2:ncpus=8; done >confirmed
figure confirm_among_1000 "$start" 10
mapfile -t ids < <(head -n 10 booked | cut -d' ' -f1)
start=$(now)
for id in "${ids[@]}"; do pbs_ralter -I 30 -D 5:00:00 -l "select=$((width - 1)):ncpus=8" "$id"; done >>confirmed
figure alter_among_1000 "$start" "${#ids[@]}"
expect confirmed "$(grep -c CONFIRMED confirmed)" $((10 + ${#ids[@]}))

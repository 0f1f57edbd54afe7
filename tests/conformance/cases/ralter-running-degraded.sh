# A running reservation that is made longer swaps an offline host for a free one; with none free, only force extends it.
r=$(as alice pbs_rsub -I 20 -R "$(stamp 4)" -D 3600 -l select=2:ncpus=8 | cut -d' ' -f1)
show() { resv "$r" 'reserve_(duration|substate)'; resv "$r" resv_nodes | grep -oE 'n[0-9]' | sort | paste -sd' '; }
await resv "$r" reserve_state RESV_RUNNING
pbsnodes -o n1; await resv "$r" reserve_substate 10
try as alice pbs_ralter -I 20 -D 7200 "$r"; show
echo "no host is free"
pbsnodes -o n4 n5 n2; await resv "$r" reserve_substate 10
try as alice pbs_ralter -I 20 -D 9000 "$r"; await resv "$r" reserve_state RESV_RUNNING; resv "$r" reserve_duration
try pbs_ralter -W force -D 9000 "$r"; await resv "$r" reserve_duration 9000; resv "$r" reserve_duration
pbs_rdel "$r"

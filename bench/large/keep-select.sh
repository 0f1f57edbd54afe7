# pbs_release_nodes -k select on a job with 10,000 hosts: of two kinds of chunk, and then each chunk of its own kind.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
hosts=$(size 10000) half=$((hosts / 2)) quarter=$((hosts / 4))
simulate simulated "$hosts" 8
# keep NAME SELECT: any chunk would do for the first part of what is kept, but the second needs the large ones
keep() {
  local id
  id=$(printf '#PBS -l select=%s\n#PBS -l place=scatter,walltime=1:00:00\n' "$2" | qsub); running "$id"
  start=$(now); pbs_release_nodes -j "$id" -k "select=$quarter:ncpus=1+$((half - 1)):ncpus=4"; figure "$1" "$start"
  expect kept "$(job "$id" Resource_List.nodect)" "Resource_List.nodect = $((quarter + half))"
  qdel "$id"
}
keep keep_select_10000_hosts "$half:ncpus=4+$half:ncpus=2"
keep keep_select_10000_kinds "$({ seq -f 1:ncpus=4:host=n%.0f "$half"; seq -f 1:ncpus=2:host=n%.0f $((half + 1)) "$hosts"; } | paste -sd+)"

# Cost of one qsub on OpenPBS with three hooks: run by OpenPBS itself, and by an attached Grapnel. The two take turns.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
rounds=5 each=200
q 'set server scheduling=false'
site_policy
source "$(dirname "${BASH_SOURCE[0]}")/../tests/conformance/attached"
site_policy 2>/dev/null
# use native|attached: only that side's hooks are enabled
use() {
  local name
  for name in translate partition cap; do
    command qmgr -c "set hook $name enabled=$([[ $1 == native ]] && echo true || echo false)"
    q "set hook $name enabled=$([[ $1 == attached ]] && echo true || echo false)"
  done
}
for ((round = 0; round < rounds; round++)); do
  for side in native attached; do
    use "$side"
    submit 10 -l nodes=2:ppn=4 -- /bin/true
    start=$(now); submit "$each" -l nodes=2:ppn=4 -- /bin/true; figure "$side" "$start" "$each" >>times
    last=$(tail -n 1 ids.bob)
    expect select "$(job "$last" Resource_List.select)" 'Resource_List.select = 2:ncpus=4:mpiprocs=4:system=crux'
    expect "$side" "$(job "$last" Variable_List | grep -c GRAPNEL_REF)" "$([[ $side == attached ]] && echo 1 || echo 0)"
  done
done
median() { awk -v side="$1" '$1 == side { print $2 }' times | sort -n | sed -n "$((rounds / 2 + 1))p"; }
awk -v native="$(median native)" -v attached="$(median attached)" 'BEGIN {
  printf "qsub_hooks_native %s\nqsub_hooks_attached %s\nattached_ratio %.3f\n", native, attached, attached / native }'

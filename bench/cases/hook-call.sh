# One call of a hook that reads its queue and rewrites the select, round trip included.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
q 'set server scheduling=false'
if on_openpbs; then
  # OpenPBS does not time its hooks: this is what such a hook adds to a qsub.
  site_policy; q 'delete hook translate' 'delete hook cap'
  with() { q "set hook partition enabled=$1"; as alice bash -c "$(declare -f each figure)"'; each 100 qsub -l select=2:ncpus=4 -- /bin/true'; }
  for _ in 1 2 3 4 5; do
    awk -v a="$(with true)" -v b="$(with false)" \
      'BEGIN { for (i = split("python lua wasm", l); i; i--) printf "hook_call_%s %.9f\n", l[i], a - b }'
  done
  return
fi
q 'create resource system type=string,flag=h' 'set queue workq default_chunk.system=crux'
# median NAME CLIENTS: of a new hook's calls
median() {
  q "create hook $1 event=queuejob" "import hook $1 application/$type default $bench/../examples-hooks/pin-system/$file"
  as alice grapnel-load --clients "$2" "$(size 20000)" select=2:ncpus=4
  expect "$1" "$(job "$(as alice qsub -l select=2 -- /bin/true)" Resource_List.select)" 'Resource_List.select = 2:system=crux'
  grapnel hook stats --prometheus | sed -nE "s/^grapnel_hook_duration_seconds\{hook=\"$1\".*quantile=\"0.5\"\}/hook_call_$1/p"
  q "delete hook $1"
}
# With one client the processors sleep between calls, and each call has to wake them.
while read -r language type file; do
  median "$language" 32
  median "${language}_idle" 1
done <<'TABLE'
python x-python pin-system.py
lua x-lua pin-system.lua
wasm wasm pin-system.wasm
TABLE

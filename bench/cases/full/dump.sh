# qmgr loads the configuration of a site with 70 queues and 1,700 nodes.
source "$(dirname "${BASH_SOURCE[0]}")/../../common.sh"
nodes=$(size 1700)
{
  printf 'create resource %s\nset resource %s type = %s\nset resource %s flag = %s\n' \
    system system string system h rack rack string rack h ngpus ngpus long ngpus hn Qlist Qlist string_array Qlist h
  for queue in q{1..70}; do
    echo "create queue $queue"
    printf "set queue $queue %s\n" 'queue_type = Execution' 'Priority = 100' 'max_queued = [u:PBS_GENERIC=100]' \
      'max_queued += [p:PBS_GENERIC=400]' 'acl_user_enable = True' 'acl_users = alice' 'acl_users += bob' \
      'resources_max.nodect = 496' 'resources_max.walltime = 24:00:00' 'resources_min.walltime = 00:05:00' \
      'resources_default.walltime = 01:00:00' "default_chunk.Qlist = $queue" 'enabled = True' 'started = True'
  done
  for ((n = 1; n <= nodes; n++)); do
    # OpenPBS looks each host up, so there they are all vnodes of one that exists.
    if on_openpbs; then echo "create node x$n Mom=n1"; else echo "create node x$n Mom=x$n"; fi
    printf "set node x$n %s\n" 'resources_available.arch = linux' 'resources_available.mem = 527672492kb' \
      'resources_available.ncpus = 64' 'resources_available.ngpus = 4' 'resources_available.system = crux' \
      "resources_available.rack = r$((n / 28))" "resources_available.Qlist = q$((n % 70 + 1))" \
      'resources_available.Qlist += debug' 'resv_enable = True'
  done
} >site.dump
start=$(now); qmgr <site.dump >/dev/null 2>qmgr.errors; figure load_1700_nodes "$start"
expect errors "$(grep -vc '^grapnel: ' qmgr.errors)" 0
expect loaded "$(pbsnodes -av | grep -c 'resources_available.rack')" "$nodes"

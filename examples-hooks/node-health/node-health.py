"""Takes a node offline while its scratch space is short, and brings it back when there is room again."""

import shutil

import pbs

SCRATCH = "/tmp"
MARK = "health check:"

free = pbs.size(shutil.disk_usage(SCRATCH).free)
for name, vnode in pbs.event().vnode_list.items():
    known = pbs.server().vnode(name)
    assert known and known.state is not None
    needed = known.resources_available["min_scratch"]
    is_short = needed is not None and free < needed
    is_offline = known.state & pbs.ND_OFFLINE
    if is_short and not is_offline:
        vnode.state = pbs.ND_OFFLINE
        vnode.comment = f"{MARK} less than {needed} is free in {SCRATCH}"
    # A node that an admin took offline has no mark, and stays offline.
    elif is_offline and not is_short and str(known.comment).startswith(MARK):
        vnode.state = pbs.ND_FREE
        vnode.comment = None

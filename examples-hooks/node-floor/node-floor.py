"""A job in a queue for large jobs cannot release its way below that queue's floor of nodes."""

import json

import pbs

e = pbs.event()
assert pbs.hook_config_filename and e.job.exec_vnode
with open(pbs.hook_config_filename, encoding="utf-8-sig") as config:
    floor = json.load(config).get(e.job.queue_name, 1)

kept = {chunk.vnode_name for chunk in e.job.exec_vnode.chunks} - set(e.release_vnodes)
if len(kept) < floor:
    e.reject(f"a job in {e.job.queue_name} keeps at least {floor} nodes, and this would leave {len(kept)}")

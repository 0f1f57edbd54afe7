"""Puts the queue's default_chunk.system into every chunk, and rejects a request for another system.

A reservation has no queue yet, so it gets the default queue's system, unless it is made from a running job.
"""

import pbs

e, server = pbs.event(), pbs.server()
request = e.resv if e.type == pbs.RESVSUB else e.job
queue = server.queue(str(server.default_queue if e.type == pbs.RESVSUB else e.job.queue_name))
system = queue.default_chunk["system"] if queue else None
if system is None or (e.type == pbs.RESVSUB and e.resv.reserve_job):
    e.accept()

try:
    request.translate_nodes()
except pbs.BadResourceValueError as problem:
    e.reject(problem)
chunks = pbs.chunks(request.Resource_List["select"] or "1")
for chunk in chunks:
    asked = chunk.resources.setdefault("system", system)
    if asked != system:
        e.reject(f"queue {queue} runs on {system}, not on {asked}")
request.Resource_List["select"] = pbs.select(chunks)

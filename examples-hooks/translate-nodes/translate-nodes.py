"""Turns nodes=N:ppn=M, with a loose Qlist, into a select."""

import re

import pbs

KNOWN = {"nodes", "Qlist", "place", "walltime"}

e = pbs.event()
wanted = e.job.Resource_List
match = re.fullmatch(r"([1-9]\d{0,4}):ppn=([1-9]\d{0,4})", str(wanted["nodes"]))
# Anything else is left to pbs_legacy_nodes, which knows every spelling and shares out totals such as mem.
if match is None or not KNOWN.issuperset(wanted.keys()):
    e.accept()

chunks = pbs.chunks(f"{match[1]}:ncpus={match[2]}:mpiprocs={match[2]}")
if wanted["Qlist"] is not None:
    chunks[0].resources["Qlist"] = wanted["Qlist"]
select = pbs.select(chunks)
e.warn(f"nodes={match[0]} is now select={select}")
wanted["nodes"] = wanted["Qlist"] = None
wanted["select"] = select
wanted["place"] = wanted["place"] or pbs.place("scatter")

"""Limits the CPUs that one user's unfinished jobs ask for together.

As a checkjob rule it sees each job's totals, however they were asked for, and qalter cannot get round it.
"""

import pbs

QUOTA = 64

e = pbs.event()
owner, this = e.job.euser, e.job.id
others = sum(
    job.Resource_List["ncpus"] or 0
    for job in pbs.server().jobs()
    if job.euser == owner and job.job_state != pbs.JOB_STATE_FINISHED and job.id != this
)
asked = e.job.Resource_List["ncpus"] or 0
if others + asked > QUOTA:
    e.reject(f"{owner} has jobs for {others} CPUs, and {asked} more would pass the quota of {QUOTA}")

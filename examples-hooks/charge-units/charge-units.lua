-- Logs what a job is charged for each host, for as long as it had that host.
-- A host that is released early runs execjob_end at the release, so its charge stops there.
-- One that pbs_resize added counts its walltime from then.
local e = pbs.event()
local job, host = e.job, pbs.get_local_nodename()

local node = pbs.server():vnode(host)
local rate = node and node.resources_available.hourly_rate or 1
local units = rate * job.resources_used.walltime.seconds / 3600
local note = e.released and " (released early)" or ""
pbs.logjobmsg(job.id, string.format("charged %s %.2f units for %s%s", job.euser, units, host, note))

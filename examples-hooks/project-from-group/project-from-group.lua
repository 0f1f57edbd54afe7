-- A job's project is one of its owner's groups: the primary one, unless -P names another.
local e = pbs.event()
local job = e.job
if e.type == pbs.MODIFYJOB and not job.project then return end

local owner = e.type == pbs.MODIFYJOB and e.job_o.euser or e.requestor
local groups = {}
for _, group in ipairs(pbs.groups_of(owner)) do
  job.project = job.project or group.name
  if job.project == group.name then return end
  table.insert(groups, group.name)
end
e:reject("the project must be one of " .. owner .. "'s groups: " .. table.concat(groups, ", "))

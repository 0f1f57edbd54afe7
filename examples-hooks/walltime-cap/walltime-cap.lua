-- Lowers a walltime that is over the limit, and tells the user, rather than refuse the job.
local e = pbs.event()
local config = pbs.json.decode(pbs.config)
local limit = pbs.duration(config.queues[e.job.queue_name] or config.limit)

local wanted = e.job.Resource_List
if wanted.walltime and wanted.walltime > limit then
  e:warn("walltime=" .. wanted.walltime .. " was lowered to the limit of " .. limit)
  wanted.walltime = limit
end

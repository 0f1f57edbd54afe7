-- Holds a queue to its default_chunk.system. checkjob sees the job as it would be, so this one rule covers
-- submission, old syntax, defaults, routing, qalter, qmove and pbs_resize.
local e = pbs.event()
local queue = pbs.server():queue(e.job.queue_name)
local system = queue.default_chunk.system
if not system then return end

for _, chunk in ipairs(pbs.chunks(e.job.schedselect)) do
  local asked = chunk.resources.system
  if asked ~= system then e:reject("queue " .. queue .. " runs on " .. system .. ", not on " .. tostring(asked)) end
end

-- Puts the queue's default_chunk.system into every chunk, and rejects a request for another system.
-- A reservation has no queue yet, so it gets the default queue's system, unless it is made from a running job.
local e, server = pbs.event(), pbs.server()
local request = e.type == pbs.RESVSUB and e.resv or e.job
local queue = server:queue((e.type == pbs.RESVSUB and server.default_queue or request.queue_name) or "")
local system = queue and queue.default_chunk.system
if not system or (e.type == pbs.RESVSUB and request.reserve_job) then return end

local translated, problem = pcall(request.translate_nodes, request)
if not translated then e:reject((problem:gsub("^.-:%d+: ", ""))) end
local chunks = pbs.chunks(request.Resource_List.select or "1")
for _, chunk in ipairs(chunks) do
  local asked = chunk.resources.system or system
  if asked ~= system then e:reject("queue " .. queue .. " runs on " .. system .. ", not on " .. asked) end
  chunk.resources.system = system
end
request.Resource_List.select = pbs.select(chunks)

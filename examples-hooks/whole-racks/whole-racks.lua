-- A job gives back all that it holds of a rack, or none of it.
local e = pbs.event()
if e.cause == "prune" then return end -- Failed hosts must go, wherever they are.

local rack_of, asked, kept_racks = {}, {}, {}
for _, name in ipairs(e.release_vnodes) do asked[name] = true end
for _, share in ipairs(pbs.exec_vnode(e.job.exec_vnode)) do
  local rack = pbs.server():vnode(share.vnode).resources_available.rack
  rack_of[share.vnode] = rack
  if rack and not asked[share.vnode] then kept_racks[rack] = true end
end

local going, staying = {}, {}
for _, name in ipairs(e.release_vnodes) do table.insert(kept_racks[rack_of[name]] and staying or going, name) end
if #staying == 0 then return end

local reason = "only whole racks are released, so the job keeps " .. table.concat(staying, ", ")
if #going == 0 or e.cause == "resize" then e:reject(reason) end
e:warn(reason)
e.release_vnodes = going

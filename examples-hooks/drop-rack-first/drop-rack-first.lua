-- When a reservation shrinks, the nodes of one rack go first, such as a rack that is due for repair.
local RACK = "a"

local e = pbs.event()
if not (e.resv.Resource_List.select and e.resv_o.resv_nodes) then return end

local names = {}
for _, vnode in ipairs(pbs.server():vnodes()) do
  if vnode.resources_available.rack == RACK then names[vnode.name] = true end
end
for _, share in ipairs(pbs.exec_vnode(e.resv_o.resv_nodes)) do
  if names[share.vnode] then table.insert(e.prefer_release, share.vnode) end
end

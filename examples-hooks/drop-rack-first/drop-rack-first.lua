-- When a reservation shrinks, the nodes of one rack go first, such as a rack that is due for repair.
local RACK = "a"

local e = pbs.event()
if not (e.resv.Resource_List.select and e.resv_o.resv_nodes) then return end

local in_rack, first = {}, {}
for _, vnode in ipairs(pbs.server():vnodes()) do
  in_rack[vnode.name] = vnode.resources_available.rack == RACK
end
for _, share in ipairs(pbs.exec_vnode(e.resv_o.resv_nodes)) do
  if in_rack[share.vnode] then table.insert(first, share.vnode) end
end
e.prefer_release = first

-- When a reservation shrinks, the nodes of one rack go first, such as a rack that is due for repair.
local RACK = "a"

local e = pbs.event()
if not (e.resv.Resource_List.select and e.resv_o.resv_nodes) then return end

local first = {}
for _, share in ipairs(pbs.exec_vnode(e.resv_o.resv_nodes)) do
  if pbs.server():vnode(share.vnode).resources_available.rack == RACK then table.insert(first, share.vnode) end
end
e.prefer_release = first

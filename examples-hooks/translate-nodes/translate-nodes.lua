-- Turns nodes=N:ppn=M, with a loose Qlist, into a select.
local KNOWN = { nodes = true, Qlist = true, place = true, walltime = true }

local e = pbs.event()
local wanted = e.job.Resource_List
local count, ppn = (wanted.nodes or ""):match("^([1-9]%d?%d?%d?%d?):ppn=([1-9]%d?%d?%d?%d?)$")
-- Anything else is left to pbs_legacy_nodes, which knows every spelling and shares out totals such as mem.
if not count then return end
for name in pairs(wanted) do
  if not KNOWN[name] then return end
end

local chunks = pbs.chunks(count .. ":ncpus=" .. ppn .. ":mpiprocs=" .. ppn)
chunks[1].resources.Qlist = wanted.Qlist
local select = pbs.select(chunks)
e:warn("nodes=" .. wanted.nodes .. " is now select=" .. select)
wanted.nodes, wanted.Qlist = nil, nil
wanted.select = select
wanted.place = wanted.place or "scatter"

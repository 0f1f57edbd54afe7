-- The Lua side of tests/tests/engines.rs. The hook's name, up to a dash, chooses the scenario.
local e, server = pbs.event(), pbs.server()
local scenarios = {}

local function say(...)
  local words = table.pack(...)
  for position = 1, words.n do
    local word = words[position]
    words[position] = word == nil and "-" or word == true and "True" or word == false and "False" or tostring(word)
  end
  pbs.logmsg(pbs.LOG_DEBUG, "SAY " .. table.concat(words, " "))
end

local function names(objects)
  local found = {}
  for _, object in pairs(objects) do table.insert(found, tostring(object)) end
  table.sort(found)
  return table.concat(found, ",")
end

function scenarios.announce()
  local words = { e.name }
  for _, member in ipairs({ "job", "job_o", "resv", "resv_o", "vnode", "vnode_o", "management" }) do
    local has, object = pcall(function() return e[member] end)
    if has then
      for _ in pairs(object) do end
      table.insert(words, member)
    end
  end
  for _, member in ipairs({ "vnode_list", "vnode_list_fail", "job_list" }) do
    if pcall(function() return #e[member] end) then table.insert(words, member) end
  end
  say(table.concat(words, " "), e.type == pbs[e.name:upper()])
end

function scenarios.verdicts()
  local name = e.job.Job_Name
  e:warn("looked at " .. name)
  if name == "bad" then e:reject("a bad name") end
  if name == "early" then e:accept() end
  e.job.project = "reached"
end

function scenarios.edit()
  local job, wanted = e.job, e.job.Resource_List
  say(job.Job_Name, job.Priority + 1, job.Rerunable, job.Account_Name, job.project, job.queue_name, names(wanted))
  job.Job_Name, job.Priority, job.Rerunable, job.Account_Name = "edited", 9, true, nil
  job.queue = server:queue("other")
  wanted.walltime, wanted.mem, wanted.ncpus, wanted.site = wanted.walltime + 60, wanted.mem * 2, 3, nil
  job.Variable_List.COPY, job.Variable_List.GONE = job.Variable_List.KEPT .. ",x y", nil
  say(job.queue_name, job.queue.name, wanted.site, job.Variable_List.GONE)
end

function scenarios.mistakes()
  local job = e.job
  say(
    (pcall(function() return job.colour end)),
    (pcall(function() job.Priority = "high" end)),
    (pcall(function() job.job_state = 1 end)),
    (pcall(function() job.Resource_List.colour = "red" end)),
    (pcall(function() return e.resv end)),
    (pcall(function() server.comment = "mine" end)),
    (pcall(job.rerun, job))
  )
  job.project = "lost"
  if job.Job_Name == "fail" then job.Resource_List.ncpus = "many" end
end

function scenarios.amounts()
  local mem, walltime = e.job.Resource_List.mem, e.job.Resource_List.walltime
  say(mem > pbs.size("1gb"), mem == pbs.size("1536mb"), mem + pbs.size("1mb"), mem - pbs.size("1gb"), mem.bytes)
  say(walltime, walltime < pbs.duration("2:00:00"), (walltime + pbs.duration("10:00")).seconds, walltime.seconds)
end

function scenarios.selects()
  local select = e.job:translate_nodes()
  local chunks = pbs.chunks(select .. "+mem=1gb:ncpus=1")
  say(select, #chunks, chunks[1].count, chunks[1].resources.ncpus, chunks[2].count)
  chunks[1].count, chunks[1].resources.mpiprocs, chunks[2].resources.arch = 3, nil, "linux"
  e.job.Resource_List.select = pbs.select(chunks)
  say(pbs.increment_chunks("3:ncpus=1+10:ncpus=2", 1), pbs.increment_chunks("3:ncpus=1+10:ncpus=2", { [2] = "25%" }))
end

function scenarios.placement()
  for _, share in ipairs(pbs.exec_vnode(e.job.exec_vnode)) do say(share.vnode, share.resources.ncpus) end
end

function scenarios.queries()
  if e.job.Job_Name ~= "ask" then return end
  local ncpus = 0
  for _, job in ipairs(server:jobs()) do ncpus = ncpus + job.Resource_List.ncpus end
  say(server.name, server.default_queue, names(server:queues()), names(server:vnodes()), #server:resvs(), ncpus)
  local queue, job = server:queue("other"), server:queue("other"):jobs()[1]
  say(queue.resources_max.mem, job.Job_Name, job.job_state == pbs.JOB_STATE_HELD, job.queue, job:is_checkpointed())
  say(server:job(job.id).Job_Name, queue:job(job.id).Job_Name, server:queue("workq"):job(job.id), server:queue("none"))
  say(server:vnode("n2").resources_available.ncpus, server:resv(server:resvs()[1].resvid).Reserve_Name)
  server:scheduler_restart_cycle()
end

function scenarios.surroundings()
  say(pbs.config, pbs.pbs_conf.PBS_SERVER, pbs.get_local_nodename(), pbs.now() > 1700000000)
  say(pbs.user("root").uid, pbs.user(0).name, pbs.group(0).name, pbs.user("no such user"), pbs.groups_of("root")[1].gid)
  say(#pbs.users() > 0, #pbs.groups() > 0)
  pbs.logjobmsg("7.head", "about a job")
end

function scenarios.launch()
  say(e.progname, table.concat(e.argv, "|"), e.env.PBS_JOBNAME)
  e.progname, e.env.ADDED = "/bin/sh", "by hook"
  e.argv = { "sh", "-c" }
  table.insert(e.argv, 'echo "$ADDED"')
end

function scenarios.vnodes()
  local host = pbs.get_local_nodename()
  if host ~= "n1" then return end
  e.vnode_list[host].comment = "checked"
  e.vnode_list[host].state = pbs.ND_OFFLINE
  local part = pbs.vnode("n1[0]")
  part.resources_available.ncpus = 2
  e.vnode_list["n1[0]"] = part
end

function scenarios.states()
  if e.vnode.state == pbs.ND_OFFLINE then
    say(e.vnode, e.vnode_o.state, names(e.vnode:extract_state_strs()), names(e.vnode:extract_state_ints()))
  end
end

function scenarios.usage()
  say(pbs.get_local_nodename(), e.job:in_ms_mom())
  e.job.resources_used.units = e.job:in_ms_mom() and 1 or 10
end

function scenarios.files()
  say(e.job:stdout_file(), e.job:stderr_file())
end

function scenarios.fate()
  if e.job.Job_Name == "delete" then e.job:delete() elseif e.job.run_count == 1 then e.job:rerun() else return end
  e:reject("not now")
end

function scenarios.prune()
  if e.job:in_ms_mom() then say(e.job:release_nodes("2:ncpus=8").exec_vnode) end
end

function scenarios.release()
  say(e.cause, table.concat(e.release_vnodes, ","), e.keep_hosts)
  e.release_vnodes = { "n2" }
end

function scenarios.reservation()
  say(e.resv.effective_duration.seconds, e.resv.effective_end - e.resv.effective_start)
  if e.type == pbs.RESVSUB then
    say(e.resv:translate_nodes())
    e.resv.Reserve_Name = "edited"
  else
    e.prefer_release = { "n1" }
  end
end

function scenarios.management()
  local directive = e.management
  if directive.objname ~= "workq" then return end
  local setting = directive.attribs[1]
  say(directive.cmd == pbs.MGR_CMD_SET, directive.objtype == pbs.MGR_OBJ_QUEUE, setting.name, setting.resource, setting.value)
end

function scenarios.fresh()
  CALLS = (CALLS or 0) + 1
  say(CALLS)
end

function scenarios.hog()
  local kept = {}
  while e.job.Job_Name == "hog" do table.insert(kept, string.rep("x", 1 << 20) .. #kept) end
end

function scenarios.tag()
  e.job.project = (e.job.project or "") .. "lua."
end

scenarios[e.hook_name:match("^[^-]+")]()

-- Gives the function that runs the hook once. Each call has its own globals and its own view of every library,
-- and can reach no table that outlives it.
local host, outside, pbs, hook = ...
local describe, save_lists, forget_lists, tidy = host.describe, host.save_lists, host.forget_lists, outside.tidy
local error, rawget, rawset, setmetatable, type, xpcall = error, rawget, rawset, setmetatable, type, xpcall

local globals -- of the call in progress
local decided -- whether it has given its verdict
local VERDICT = "the hook has given its verdict"

-- Views -------------------------------------------------------------------------------------------------------

local metatables = {}

-- An empty table that reads as `shared` and keeps its own changes.
local function view(shared)
  return setmetatable({}, metatables[shared])
end

local function share(shared)
  local index = shared
  for _, member in pairs(shared) do
    if type(member) == "table" then
      share(member)
      index = function(own, key)
        local value = shared[key]
        if metatables[value] then
          value = view(value)
          rawset(own, key, value)
        end
        return value
      end
    end
  end
  local function iterate(own)
    for key in pairs(shared) do rawset(own, key, own[key]) end
    return next, own, nil
  end
  metatables[shared] = { __index = index, __pairs = iterate, __metatable = false }
end

-- Verdicts: nothing that catches errors catches one -------------------------------------------------------------

local function unless_decided(...)
  if decided then error(VERDICT, 0) end
  return ...
end

for row, request in ipairs(host.methods) do
  host.methods[row] = function(...)
    if decided then error(VERDICT, 0) end
    local result, is_verdict = request(...)
    if not is_verdict then return result end
    decided = true
    error(VERDICT, 0)
  end
end

local function resumed(ok, ...)
  if ok or decided then return unless_decided(ok, ...) end
  return false, (describe((...)))
end

local library = {
  _VERSION = _VERSION, assert = assert, error = error, getmetatable = getmetatable, ipairs = ipairs, next = next,
  pairs = pairs, rawequal = rawequal, rawget = rawget, rawlen = rawlen, rawset = rawset, select = select,
  tonumber = tonumber, tostring = tostring, type = type,
  math = math, string = string, table = table, utf8 = utf8, io = outside.io, os = outside.os, pbs = pbs,
  coroutine = {
    create = coroutine.create, isyieldable = coroutine.isyieldable, running = coroutine.running,
    status = coroutine.status, wrap = coroutine.wrap, yield = coroutine.yield,
    resume = function(...) return resumed(coroutine.resume(...)) end,
    close = function(...) return resumed(coroutine.close(...)) end,
  },
  debug = {
    traceback = function(message) return (message and tostring(message) .. "\n" or "") .. host.traceback() end,
  },
  package = { path = "/usr/local/share/lua/5.4/?.lua;/usr/share/lua/5.4/?.lua", loaded = {}, preload = {} },
}

function library.pcall(callee, ...)
  return unless_decided(xpcall(callee, describe, ...))
end

function library.xpcall(callee, handler, ...)
  local function handle(problem)
    if not decided then return handler((describe(problem))) end
  end
  return unless_decided(xpcall(callee, handle, ...))
end

function library.os.exit(status)
  if decided then error(VERDICT, 0) end
  save_lists()
  if status ~= nil and status ~= true and status ~= 0 then
    host.refuse("the hook exited with status " .. tostring(status or 1))
  end
  decided = true
  error(VERDICT, 0)
end

-- What would reach into later calls -----------------------------------------------------------------------------

function library.setmetatable(object, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
    error("a hook cannot use __gc, which would run during a later call: use __close", 2)
  end
  return setmetatable(object, metatable)
end

function library.collectgarbage(option)
  if option ~= nil and option ~= "collect" and option ~= "count" and option ~= "step" then
    error("a hook cannot change how memory is collected", 2)
  end
  return collectgarbage(option)
end

local seeded, randomseed = false, math.randomseed
function math.randomseed(...)
  seeded = true
  return randomseed(...)
end
local next_seed = math.random(0)

local strings = getmetatable("")
strings.__metatable = false

-- Output and loading code, which is always text ------------------------------------------------------------------

local function logger(level, separator)
  return function(...)
    local words = table.pack(...)
    for position = 1, words.n do words[position] = tostring(words[position]) end
    pbs.logmsg(level, table.concat(words, separator))
  end
end
library.print, library.warn = logger(pbs.LOG_DEBUG, "\t"), logger(pbs.LOG_WARNING, "")

function library.load(chunk, name, _, environment)
  return unless_decided(load(chunk, name, "t", environment or globals))
end

function library.loadfile(path, _, environment)
  local ok, chunk, problem = xpcall(outside.compile_file, describe, path)
  if not ok then return nil, chunk end
  if not chunk then return nil, problem end
  return function(...) return chunk(environment or globals, ...) end
end

function library.dofile(path)
  local chunk, problem = outside.compile_file(path)
  if not chunk then error("cannot open " .. problem, 2) end
  return chunk(globals)
end

function library.require(name)
  if type(library[name]) == "table" then return globals[name] end
  local package, tried = globals.package, {}
  local function remember(module)
    if module ~= nil then package.loaded[name] = module end
    if package.loaded[name] == nil then package.loaded[name] = true end
    return package.loaded[name]
  end
  if package.loaded[name] then return package.loaded[name] end
  if package.preload[name] then return remember(package.preload[name](name)) end
  for pattern in string.gmatch(package.path, "[^;]+") do
    local path = string.gsub(pattern, "%?", { ["?"] = string.gsub(name, "%.", "/") })
    local chunk = outside.compile_file(path)
    if chunk then return remember(chunk(globals, name, path)) end
    tried[#tried + 1] = path
  end
  error("module '" .. name .. "' not found: tried " .. table.concat(tried, ", "), 2)
end

share(library)

-- One call --------------------------------------------------------------------------------------------------------

local traceback -- of the error that ended the call. Lua runs no handler when memory runs out.

local function record(problem)
  if decided then return end
  local message, is_memory = describe(problem)
  if is_memory then return message end
  traceback = host.traceback()
  local ok, text = pcall(tostring, message)
  return ok and text or "the error cannot be shown"
end

local function run()
  hook(globals)
  if not decided then save_lists() end
end

return function()
  globals, decided, traceback = view(library), false, nil
  globals._G = globals
  strings.__index = globals.string
  local ok, message = xpcall(run, record)
  globals, strings.__index = nil, string
  if seeded then
    randomseed(next_seed)
    seeded, next_seed = false, math.random(0)
  end
  tidy()
  if ok then return end
  forget_lists()
  if not decided then return message, traceback end
end

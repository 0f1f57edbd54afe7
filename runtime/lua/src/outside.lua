-- The parts of the standard library that reach files and programs. Each asks the sandbox first.
local host = ...
local may_read, may_write = host.may_read, host.may_write
local SHELL = "/bin/sh"

-- So that a hook cannot change the methods of every later call's files.
getmetatable(io.stdout).__metatable = false

local opened = setmetatable({}, { __mode = "k" })
local function track(file, ...)
  if file then opened[file] = true end
  return file, ...
end

local safe_io = {
  close = io.close, flush = io.flush, read = io.read, type = io.type, write = io.write,
  stdin = io.stdin, stdout = io.stdout, stderr = io.stderr,
}

function safe_io.open(path, mode)
  if type(mode) == "string" and mode:find("[wa+]") then may_write(path) else may_read(path) end
  return track(io.open(path, mode))
end

function safe_io.lines(path, ...)
  if path == nil then return io.lines(nil, ...) end
  may_read(path)
  local lines, state, control, file = io.lines(path, ...)
  return lines, state, control, track(file)
end

function safe_io.input(file)
  if file ~= nil and not io.type(file) then file = assert(safe_io.open(file)) end
  return io.input(file)
end

function safe_io.output(file)
  if file ~= nil and not io.type(file) then file = assert(safe_io.open(file, "w")) end
  return io.output(file)
end

function safe_io.popen(command, mode)
  host.may_start(SHELL, command)
  return track(io.popen(command, mode))
end

function safe_io.tmpfile()
  local path = host.temporary_file()
  local file = assert(io.open(path, "w+"))
  os.remove(path)
  return track(file)
end

local safe_os = {
  clock = os.clock, date = os.date, difftime = os.difftime, getenv = os.getenv, time = os.time,
  tmpname = host.temporary_file,
}

function safe_os.execute(command)
  host.may_start(SHELL, command)
  return os.execute(command)
end

function safe_os.remove(path)
  may_write(path)
  return os.remove(path)
end

function safe_os.rename(from, to)
  may_write(from)
  may_write(to)
  return os.rename(from, to)
end

-- By path. A file is read in every call that needs it, but compiled again only when its text has changed.
local compiled = {}

-- The file as a function whose first argument is its globals; or nil and the reason why it cannot be read.
local function compile_file(path)
  may_read(path)
  local file <close>, problem = io.open(path)
  if not file then return nil, problem end
  local text, problem = file:read("a")
  if not text then return nil, path .. ": " .. problem end
  if not (compiled[path] and compiled[path].text == text) then
    compiled[path] = { text = text, chunk = host.compile(path, text) }
  end
  return compiled[path].chunk
end

-- Flushes and closes what the call has left open.
local function tidy()
  if next(opened) == nil then return end
  io.input(io.stdin)
  io.output(io.stdout)
  for file in pairs(opened) do
    opened[file] = nil
    if io.type(file) == "file" then file:close() end
  end
end

return { io = safe_io, os = safe_os, compile_file = compile_file, tidy = tidy }

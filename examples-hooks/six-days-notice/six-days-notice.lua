-- No reservation may start, or be moved to start, within six days.
local NOTICE = 6 * 24 * 3600

local e = pbs.event()
local start = e.resv.effective_start -- It is there also when only an end and a duration were given.
if not start or (e.type == pbs.MODIFYRESV and start == e.resv_o.reserve_start) then return end

local earliest = pbs.now() + NOTICE
if start < earliest then
  e:reject("reservations need six days' notice: the earliest start is " .. os.date("%Y-%m-%d %H:%M", earliest + 59))
end

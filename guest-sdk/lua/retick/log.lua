-- Lines for the host's log, as are those of `print`. Each is written once, however often its frame is run.

local imports = require("retick.host").imports

---@param level string
---@return fun(...: any)
local function logger(level)
  return function(...)
    local values = table.pack(...)
    for index = 1, values.n do
      values[index] = tostring(values[index])
    end
    imports.log.print(level, table.concat(values, " ") .. "\n")
  end
end

return {
  --- Detail for finding a fault.
  debug = logger("debug"),
  --- Normal operation.
  info = logger("info"),
  --- Something is wrong.
  warn = logger("warn"),
}

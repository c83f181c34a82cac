-- Makes Lua's own output, clocks and random numbers those of the match. It runs before the script does.
--
-- `os.time` and `os.date` need nothing here, since WASI's clock is the match's.

local host = require("retick.host")

local call, imports = host.call, host.imports

---@param library table
---@param functions table<string, any>
local function replace(library, functions)
  for name, value in pairs(functions) do
    library[name] = value
  end
end

---@param message string
---@return function
local function refused(message)
  return function()
    error(message, 2)
  end
end

local no_files = refused("a script has no files: use `require` for code, and a `Parameter` for settings")
local no_system = refused("a script has no operating system: end a match with `world:finish`")

local random, randomseed = math.random, math.randomseed
randomseed(0)

replace(math, {
  random = function(...)
    if not call.has_seeded_math then
      call.has_seeded_math = true
      randomseed(imports.context.seed())
    end
    return random(...)
  end,
  -- The seed holds until the system returns. So `math.randomseed(os.time())` at the top of a file, where the clock
  -- always reads the same, does not make every match alike.
  randomseed = function(...)
    call.has_seeded_math = true
    if ... then
      return randomseed(...)
    end
    return randomseed(call.in_frame and imports.context.seed() or 0)
  end,
})

replace(os, {
  clock = function()
    return call.tick * call.frame_ms / 1000
  end,
  execute = no_system,
  exit = no_system,
  remove = no_files,
  rename = no_files,
  tmpname = no_files,
})

---@param level string
---@return table
local function stream(level)
  return {
    write = function(self, ...)
      imports.log.print(level, table.concat({ ... }))
      return self
    end,
    flush = function(self)
      return self
    end,
  }
end

local stdout = stream("info")
local io = { stdout = stdout, stderr = stream("warn"), open = no_files, lines = no_files, read = no_files }

function io.write(...)
  return stdout:write(...)
end

---@param ... any
local function print(...)
  local values = table.pack(...)
  for index = 1, values.n do
    values[index] = tostring(values[index])
  end
  -- Lua's own puts tabs between them, which a log would show as `\t`.
  stdout:write(table.concat(values, " "), "\n")
end

replace(_G, { io = io, print = print, dofile = no_files, loadfile = no_files })
package.loaded.io = io

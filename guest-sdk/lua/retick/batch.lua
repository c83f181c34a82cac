-- The fast path: the extras that a call is given, and the commands that it returns. See `wit/fast.wit`.

local imports = require("retick.host").imports
local Vec2 = require("retick.vec2")

local pack, unpack = string.pack, string.unpack

local batch = {}

-- The cases of `batch.extra` and `batch.command`.
local Extra = { PENDING = 0, APPLIED = 1, CONTROL = 2 }
local Command = {
  SET = 0,
  REMOVE = 1,
  DESPAWN = 2,
  POST = 3,
  SETTLE = 4,
  EMIT = 5,
  PASS_CONTROL = 8,
  SLEEP_UNTIL_ROWS = 10,
  SLEEP_UNTIL_EFFECTS = 11,
  SLEEP_UNTIL_CONTROLS = 12,
}
batch.Extra, batch.Command = Extra, Command

--- More commands than this go to the host at once, so that its limits stop an endless loop of them.
local MOST_BYTES = 1024
--- The size of a seat's control among the extras.
local CONTROL_BYTES = 20

local extras = ""
local commands = ""
--- Outside a call of a system, each command goes to the host at once.
local is_in_call = false
--- The headers of the extras that are out of date, or that this call has asked for.
---@type table<integer, true>
local unusable = {}

---@param given string
function batch.begin_call(given)
  is_in_call = true
  extras = given
  if next(unusable) then
    unusable = {}
  end
end

--- Ends a call, and gives the commands that have not gone to the host yet.
---@return string
function batch.end_call()
  local waiting = commands
  is_in_call = false
  commands = ""
  return waiting
end

--- Has the host carry out the commands so far, before an import that would see what they do.
function batch.flush()
  if commands ~= "" then
    imports.batch.apply(commands)
    commands = ""
  end
end

--- Adds a command.
---@param kind integer
---@param index integer
---@param words string
function batch.queue(kind, index, words)
  commands = commands .. pack("<I4I4", kind + 256 * index, #words // 4) .. words
  if not is_in_call or #commands > MOST_BYTES then
    batch.flush()
  end
end

--- The words of an extra, if this call has it and has not changed what it says.
---@param kind integer
---@param index integer
---@return string?
local function extra(kind, index)
  local wanted = kind + 256 * index
  if not is_in_call or unusable[wanted] then
    return nil
  end
  local at = 1
  while at < #extras do
    local header, count, start = unpack("<I4I4", extras, at)
    at = start + 4 * count
    if header == wanted then
      return extras:sub(start, at - 1)
    end
  end
end

--- Notes that an extra no longer holds.
---@param kind integer
---@param index integer
function batch.outdate(kind, index)
  unusable[kind + 256 * index] = true
end

---@param effect integer
---@return string
function batch.pending(effect)
  local passed = extra(Extra.PENDING, effect)
  if passed then
    return passed
  end
  batch.flush()
  return imports.effects.pending(effect)
end

---@param effect integer
---@return string
function batch.applied(effect)
  return extra(Extra.APPLIED, effect) or imports.effects.applied(effect)
end

---@param seat integer
---@param control integer
---@return retick.ControlState
function batch.control_state(seat, control)
  local seats = extra(Extra.CONTROL, control)
  if not seats and not unusable[Extra.CONTROL + 256 * control] then
    batch.queue(Command.PASS_CONTROL, control, "")
    batch.outdate(Extra.CONTROL, control)
  end
  -- The import reports a seat that does not exist.
  if not seats or math.type(seat) ~= "integer" or seat < 0 or seat >= #seats // CONTROL_BYTES then
    local state = imports.players.control(seat, control)
    return { active = state.active, at = setmetatable(state.at, Vec2), origin = setmetatable(state.origin, Vec2) }
  end
  local active, at_x, at_y, origin_x, origin_y = unpack("<I4ffff", seats, 1 + seat * CONTROL_BYTES)
  return {
    active = active ~= 0,
    at = setmetatable({ x = at_x, y = at_y }, Vec2),
    origin = setmetatable({ x = origin_x, y = origin_y }, Vec2),
  }
end

--- Asks not to be called until one of some controls is operated. The host can watch only the first 32.
---@param controls integer[]
function batch.sleep_until_controls(controls)
  local bits = 0
  for _, control in ipairs(controls) do
    if control >= 32 then
      return
    end
    bits = bits | 1 << control
  end
  batch.queue(Command.SLEEP_UNTIL_CONTROLS, 0, pack("<I4", bits))
end

return batch

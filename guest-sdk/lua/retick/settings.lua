-- What players operate, and what admins set.

local host = require("retick.host")

local call = host.call

local settings = {}

--- Something that a player operates. Scripts that use one name share it.
---@class retick.Control: retick.Declared

---@class retick.ControlOptions
---@field label string? What players read.
---@field keys string[]? As browsers name them (`KeyQ`, `Space`), or `MouseLeft`, `MouseMiddle` and `MouseRight`. A
--- stick takes them in fours: up, left, down, right.

--- Makes a control.
---@param name string
---@param kind "hold"|"press"|"stick"|"pointer"|"drag" A button that is active while it is down, or for one frame; a
--- direction; a point on the map; or an area dragged out on it.
---@param options retick.ControlOptions?
---@return retick.Control
function settings.Control(name, kind, options)
  options = options or {}
  host.check_options(("the control `%s`"):format(name), options, "label keys")
  local declaration = { name = name, kind = kind, label = options.label or "", keys = options.keys or {} }
  return { name = name, _noun = "control", _declaration = declaration }
end

--- A setting that an admin can change in a variant file, as `SCRIPT.NAME`.
---@class retick.Parameter<T>: retick.Declared
local Parameter = {}
Parameter.__index = Parameter

--- Its value in this match.
---@return T
function Parameter:get()
  if not call.in_frame and not call.parameters then
    error(("the parameter `%s` has no value before a match"):format(self.name), 0)
  end
  local index = host.index_of(self, "parameter")
  return (call.parameters and call.parameters[1 + index] or host.imports.context.parameter(index)).value
end

---@param tag string
---@return function
local function maker(tag)
  return function(name, initial, about, range)
    local declaration = { name = name, about = about, default = { tag = tag, value = initial }, range = range }
    return setmetatable({ name = name, _noun = "parameter", _declaration = declaration }, Parameter)
  end
end

--- Each makes a parameter. An admin can set a number only within its `range`, if that is given.
settings.Parameter = {
  ---@type fun(name: string, initial: integer, about: string, range: number[]?): retick.Parameter<integer>
  integer = maker("integer"),
  ---@type fun(name: string, initial: number, about: string, range: number[]?): retick.Parameter<number>
  number = maker("number"),
  ---@type fun(name: string, initial: boolean, about: string): retick.Parameter<boolean>
  flag = maker("flag"),
  ---@type fun(name: string, initial: string, about: string): retick.Parameter<string>
  text = maker("text"),
}

return settings

-- Components, effects and events.

local host = require("retick.host")

--- The layout of a row of type `T`. Scripts that use one name share the data, so give private ones a prefix, as in
--- `my-mod.charge`.
---@class retick.Schema<T>: retick.Declared
---@field _fields retick.Field[]
---@field _keys table<string, true>
---@field _bytes integer
local Schema = {}
Schema.__index = Schema

--- Data that entities carry.
---@class retick.Component<T>: retick.Schema<T>

--- A change that any system may post and that one system resolves.
---@class retick.Effect<T>: retick.Schema<T>

--- Something to show or play once, which has no bearing on the match.
---@class retick.Event<T>: retick.Schema<T>

--- A whole row, with the default of each field that is left out.
---@param row table?
---@return T
function Schema:make(row)
  return self:_load(self:_encode(row or {}), 1)
end

--- One of some rows, counted from 1.
---@param words string
---@param index integer
---@return any
function Schema:_load(words, index)
  local row = {}
  local at = 1 + (index - 1) * self._bytes
  local fields = self._fields
  for nth = 1, #fields do
    local field = fields[nth]
    row[field._key] = field._load(words, at)
    at = at + field._bytes
  end
  return row
end

---@param words string
---@return any[]
function Schema:_decode(words)
  local rows = {}
  for index = 1, #words // self._bytes do
    rows[index] = self:_load(words, index)
  end
  return rows
end

---@param row table
---@return string
function Schema:_encode(row)
  if type(row) ~= "table" then
    error(("a row of `%s` must be a table, not %s"):format(self.name, row), 0)
  end
  for key in next, row do
    if not self._keys[key] then
      error(("`%s` has no field `%s`"):format(self.name, key), 0)
    end
  end
  local words = ""
  local fields = self._fields
  for nth = 1, #fields do
    local field = fields[nth]
    local value = row[field._key]
    if value == nil then
      value = field._initial
    end
    local stored = field._store(value)
    if not stored then
      error(("the field `%s` of `%s`: %s does not fit"):format(field._key, self.name, value), 0)
    end
    words = words .. stored
  end
  return words
end

---@param noun string
---@param name string
---@param fields retick.Field[]
---@return any
local function new_schema(noun, name, fields)
  local declaration = { name = name, fields = {} }
  local schema = { name = name, _noun = noun, _declaration = declaration, _fields = fields, _keys = {}, _bytes = 0 }
  setmetatable(schema, Schema)
  for index, field in pairs(fields) do
    -- A table with keys has no order, and the order of fields matters.
    if math.type(index) ~= "integer" or type(field) ~= "table" or type(field._key) ~= "string" then
      error(('`%s` needs a list of fields, such as `{ field.uint("points"), field.vec2("at") }`'):format(name), 0)
    end
    schema._keys[field._key] = true
    schema._bytes = schema._bytes + field._bytes
  end

  local initial = schema:_encode({})
  for index, field in ipairs(fields) do
    -- A key may end in `_` so that it is none of Lua's own words, such as `until`.
    local shared = field._name or field._key:gsub("_$", ""):gsub("_", "-")
    declaration.fields[index] = { name = shared, kind = field._kind, initial = initial:sub(1, field._bytes) }
    initial = initial:sub(field._bytes + 1)
  end
  return schema
end

local data = {}

--- Makes a component.
---@param name string
---@param fields retick.Field[]? Without any, it is a marker.
---@param options { singleton: boolean? }? A singleton exists exactly once. See `World:single`.
---@return retick.Component<any>
function data.Component(name, fields, options)
  host.check_options(("the component `%s`"):format(name), options or {}, "singleton")
  local component = new_schema("component", name, fields or {})
  component._declaration.singleton = options and options.singleton
  return component
end

--- Makes an effect. Its first field is `field.entity("source")`.
---@param name string
---@param fields retick.Field[]
---@param options { budget: integer? }? The most that are resolved in one frame. The rest wait their turn.
---@return retick.Effect<any>
function data.Effect(name, fields, options)
  host.check_options(("the effect `%s`"):format(name), options or {}, "budget")
  local effect = new_schema("effect", name, fields)
  effect._declaration.budget = options and options.budget
  return effect
end

--- Makes a cosmetic event.
---@param name string
---@param fields retick.Field[]
---@return retick.Event<any>
function data.Event(name, fields)
  return new_schema("event", name, fields)
end

return data

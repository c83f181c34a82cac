-- The fields of a row, and how their values map to the 32-bit words that the host stores. Words are kept in strings.

local Vec2 = require("retick.vec2")

local pack, unpack = string.pack, string.unpack

--- A named part of a row. The functions of `retick.field` make all that the host knows.
---@class retick.Field
---@field _key string
---@field _name string? Its shared name, unless that is its key in kebab case.
---@field _kind string
---@field _bytes integer
---@field _initial any
---@field _load fun(words: string, at: integer): any
---@field _store fun(value: any): string? Gives nothing for a value that does not fit.
local Field = {}
Field.__index = Field

--- Gives it a value in a new singleton, and wherever a row leaves it out.
---@param initial any
---@return retick.Field
function Field:default(initial)
  self._initial = initial
  return self
end

--- Gives it a shared name that is not its key in kebab case.
---@param name string
---@return retick.Field
function Field:named(name)
  self._name = name
  return self
end

--- A function that makes a field with some key.
---@alias retick.FieldType fun(key: string): retick.Field

---@param kind string
---@param bytes integer
---@param initial any
---@param load fun(words: string, at: integer): any
---@param store fun(value: any): string?
---@return retick.FieldType
local function field_type(kind, bytes, initial, load, store)
  return function(key)
    local field = { _key = key, _kind = kind, _bytes = bytes, _initial = initial, _load = load, _store = store }
    return setmetatable(field, Field)
  end
end

--- The type of a whole number, which drops its fraction.
---@param kind string
---@param format string
---@param least integer
---@return retick.FieldType
local function whole(kind, format, least)
  local function load(words, at)
    return (unpack(format, words, at))
  end
  local function store(value)
    if type(value) == "number" and value >= least and value < least + (1 << 32) then
      return pack(format, (math.modf(value)))
    end
  end
  return field_type(kind, 4, 0, load, store)
end

local field = {}

--- A whole number of 32 bits, with a sign.
field.int = whole("int", "<i4", -(1 << 31))

--- One without a sign. Also a seat, a tick, a colour or an asset.
field.uint = whole("uint", "<I4", 0)

--- An entity. 0 is none.
field.entity = whole("entity", "<I4", 0)

--- A float of 32 bits.
field.float = field_type("float", 4, 0.0, function(words, at)
  return (unpack("<f", words, at))
end, function(value)
  return type(value) == "number" and pack("<f", value) or nil
end)

--- True or false.
field.flag = field_type("flag", 4, false, function(words, at)
  return unpack("<I4", words, at) ~= 0
end, function(value)
  return type(value) == "boolean" and pack("<I4", value and 1 or 0) or nil
end)

--- A seat, or `nil` for none in particular.
field.optional_seat = field_type("int", 4, nil, function(words, at)
  local seat = unpack("<i4", words, at)
  return seat ~= -1 and seat or nil
end, function(seat)
  return (seat == nil or math.type(seat) == "integer") and pack("<i4", seat or -1) or nil
end)

--- A point or a direction.
field.vec2 = field_type("float", 8, Vec2.new(0, 0), function(words, at)
  local x, y = unpack("<ff", words, at)
  return setmetatable({ x = x, y = y }, Vec2)
end, function(point)
  if type(point) == "table" and type(point.x) == "number" and type(point.y) == "number" then
    return pack("<ff", point.x, point.y)
  end
end)

--- Some of the numbers from 0 to 63, such as seats or teams, as a list. It is read back in rising order.
field.set = field_type("uint", 8, {}, function(words, at)
  local bits, numbers = unpack("<i8", words, at), {}
  for number = 0, 63 do
    numbers[#numbers + 1] = bits >> number & 1 == 1 and number or nil
  end
  return numbers
end, function(numbers)
  if type(numbers) ~= "table" then
    return nil
  end
  local bits = 0
  -- `ipairs` would pass over keys, as in `{ [seat] = true }`, in silence.
  for _, number in pairs(numbers) do
    if math.type(number) ~= "integer" or number < 0 or number > 63 then
      return nil
    end
    bits = bits | 1 << number
  end
  return pack("<i8", bits)
end)

--- Text of at most so many bytes of UTF-8. Longer text is cut between characters.
---@param key string
---@param bytes integer
---@return retick.Field
function field.text(key, bytes)
  local format = "c" .. (bytes + 3) // 4 * 4
  local function load(words, at)
    return (unpack(format, words, at):match("^[^\0]*"))
  end
  local function store(value)
    if type(value) ~= "string" and type(value) ~= "number" then
      return nil
    end
    local text = tostring(value)
    local length = math.min(bytes, #text)
    -- Each later byte of a character begins with the bits 10.
    while length > 0 and (text:byte(length + 1) or 0) >> 6 == 2 do
      length = length - 1
    end
    return pack(format, text:sub(1, length))
  end
  return field_type("text", string.packsize(format), "", load, store)(key)
end

--- One of these words, stored as its position.
---@param key string
---@param choices string[]
---@return retick.Field
function field.choice(key, choices)
  local stored = {}
  for index, choice in ipairs(choices) do
    stored[choice] = pack("<I4", index - 1)
  end
  local function load(words, at)
    return choices[1 + unpack("<I4", words, at)] or choices[1]
  end
  local function store(choice)
    return stored[choice]
  end
  return field_type("uint", 4, choices[1], load, store)(key)
end

--- So many of one type, as in `field.array("ticks", field.uint, 2)`.
---@param key string
---@param item_type retick.FieldType
---@param length integer
---@return retick.Field
function field.array(key, item_type, length)
  local item = item_type(key)
  local initial = {}
  for index = 1, length do
    initial[index] = item._initial
  end
  local function load(words, at)
    local items = {}
    for index = 1, length do
      items[index] = item._load(words, at + (index - 1) * item._bytes)
    end
    return items
  end
  local function store(items)
    if type(items) ~= "table" or #items > length then
      return nil
    end
    local words = ""
    for index = 1, length do
      local stored = item._store(items[index])
      if not stored then
        return nil
      end
      words = words .. stored
    end
    return words
  end
  return field_type(item._kind, item._bytes * length, initial, load, store)(key)
end

return field

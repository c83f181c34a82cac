-- Private state that outlives a live swap. It is handed over as the Lua that would make it again.

local Vec2 = require("retick.vec2")

--- Deeper tables are taken to hold themselves.
local MAX_DEPTH = 32

local keep = { handover = {} }

---@type { name: string, shape: string, state: table, key: string }[]
local kept = {}

---@param name string
---@param state table<string, any>
function keep.add(name, state)
  if type(state) ~= "table" or getmetatable(state) then
    error(("`%s` must be a plain table"):format(name), 0)
  end
  for key, value in pairs(state) do
    if type(key) ~= "string" then
      error(("the keys of `%s` must be strings; put a list or a set under one of those"):format(name), 0)
    end
    local shape = "lua " .. (getmetatable(value) == Vec2 and "Vec2" or type(value))
    kept[#kept + 1] = { name = name .. "." .. key, shape = shape, state = state, key = key }
  end
end

---@param value any
---@param name string
---@param depth integer
---@return string
local function literal(value, name, depth)
  local kind = type(value)
  if getmetatable(value) == Vec2 then
    return ("vec2(%q, %q)"):format(value.x, value.y)
  elseif kind == "function" or kind == "thread" or kind == "userdata" then
    error(("`%s` holds a %s, which cannot be kept"):format(name, kind), 0)
  elseif kind ~= "table" then
    return ("%q"):format(value)
  elseif depth == MAX_DEPTH then
    error(("`%s` holds itself, or tables more than %d deep"):format(name, MAX_DEPTH), 0)
  end
  local entries = {}
  for key, item in next, value do
    entries[#entries + 1] = ("[%s] = %s"):format(literal(key, name, depth + 1), literal(item, name, depth + 1))
  end
  return "{" .. table.concat(entries, ", ") .. "}"
end

---@return table[]
function keep.handover.save()
  local items = {}
  for index, place in ipairs(kept) do
    local data = "return " .. literal(place.state[place.key], place.name, 0)
    items[index] = { name = place.name, shape = place.shape, data = data }
  end
  return items
end

---@param items { name: string, data: string }[]
function keep.handover.load(items)
  local data = {}
  for _, item in ipairs(items) do
    data[item.name] = item.data
  end
  for _, place in ipairs(kept) do
    if data[place.name] then
      place.state[place.key] = assert(load(data[place.name], "=" .. place.name, "t", { vec2 = Vec2.new }))()
    end
  end
end

return keep

-- Unit tests, which `retick test` runs. Each file in a project's `tests` adds some with `test`.

local common = require("retick.common")
local host = require("retick.host")
local Query = require("retick.query")
local Vec2 = require("retick.vec2")

local bed = host.imports.test_match

local FRAME_MS = 16
--- The entity that holds the singletons.
local MATCH = 1
--- Deeper tables are not shown or compared.
local MAX_DEPTH = 32
local ZERO = Vec2.new(0, 0)

local testing = {}

---@type string[], function[]
local names, bodies = {}, {}

--- Adds a test, which fails if it raises an error. Each runs in an interpreter of its own.
---@param name string
---@param body fun()
function testing.test(name, body)
  table.insert(names, name)
  table.insert(bodies, body)
end

testing._suite = {
  test_names = function()
    return names
  end,
  run_test = function(test)
    bodies[1 + test]()
  end,
}

--- A value as Lua would be written, with its keys in order. Equal values give equal text.
---@param value any
---@param depth integer
---@return string
local function shown(value, depth)
  if type(value) == "number" then
    return tostring(math.tointeger(value) or ("%.17g"):format(value))
  elseif type(value) ~= "table" or depth == MAX_DEPTH then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local items, members = {}, {}
  for key, item in next, value do
    if math.type(key) == "integer" and key >= 1 and key <= #value then
      items[key] = shown(item, depth + 1)
    else
      members[#members + 1] = ("%s = %s"):format(key, shown(item, depth + 1))
    end
  end
  table.sort(members)
  return "{" .. table.concat(table.move(members, 1, #members, #items + 1, items), ", ") .. "}"
end

--- Fails the test unless two values are equal. Tables are compared by what they hold.
---@param actual any
---@param expected any
function testing.assert_equal(actual, expected)
  if shown(actual, 0) ~= shown(expected, 0) then
    error(("expected %s, but got %s"):format(shown(expected, 0), shown(actual, 0)), 2)
  end
end

--- A real match of the project's script and no other, with two seats on teams of their own, 16 ms frames and an empty
--- map of 40 by 40. Nothing moves or loses health unless the script makes it.
---@class retick.TestMatch
---@field _teams integer[]
local TestMatch = {}
TestMatch.__index = TestMatch

--- Starts a match, in place of any earlier one.
---@return retick.TestMatch
function testing.TestMatch()
  bed.start()
  return setmetatable({ _teams = { 0, 1 } }, TestMatch)
end

---@param item retick.Declared|string
---@return string
local function name_of(item)
  return type(item) == "table" and item.name or item --[[@as string]]
end

--- Replaces the seats with one person on each of these teams. This and the next seven come before the first step.
---@param teams integer[]
---@return self
function TestMatch:seats(teams)
  bed.seats(teams)
  self._teams = teams
  return self
end

--- Gives a seat to the computer, so that the script can drive it.
---@param seat integer
---@return self
function TestMatch:computer(seat)
  bed.computer(seat)
  return self
end

--- Sets where the random numbers come from.
---@param seed integer
---@return self
function TestMatch:seed(seed)
  bed.seed(seed)
  return self
end

--- Sets a parameter, as a variant file would.
---@param parameter retick.Parameter<any>|string It, or its name.
---@param value number|boolean|string
---@return self
function TestMatch:parameter(parameter, value)
  local tags = { integer = "integer", float = "number", boolean = "flag", string = "text" }
  bed.parameter(name_of(parameter), { tag = tags[math.type(value) or type(value)], value = value })
  return self
end

--- Sets what a seat's player has picked for an option. A test match has no game, and so no default picks.
---@param seat integer
---@param name string
---@param picks string[]
---@return self
function TestMatch:pick(seat, name, picks)
  bed.pick(seat, name, picks)
  return self
end

--- Sets a number in the record of a seat's player.
---@param seat integer
---@param name string
---@param value integer
---@return self
function TestMatch:tally(seat, name, value)
  bed.tally(seat, name, value)
  return self
end

--- Adds a wall to the map.
---@param wall retick.Rect
---@return self
function TestMatch:wall(wall)
  bed.wall(wall)
  return self
end

--- Adds a marker to the map.
---@param name string
---@param at retick.Vec2
---@return self
function TestMatch:marker(name, at)
  bed.marker(name, at)
  return self
end

--- Creates an entity without components.
---@return integer
function TestMatch:spawn()
  return bed.spawn()
end

--- Creates an `Actor` of a seat, with a `Position`, an `Owner` and a `Body` of radius 0.5.
---@param seat integer
---@param at retick.Vec2
---@return integer
function TestMatch:actor(seat, at)
  local team = self._teams[1 + seat] or error(("there is no seat %s"):format(seat), 2)
  local entity = self:spawn()
  self:set(entity, common.Actor):set(entity, common.Position, { at = at })
  self:set(entity, common.Owner, { seat = seat, team = team }):set(entity, common.Body, { radius = 0.5 })
  return entity
end

--- Gives an entity a component, whether or not the script declares it.
---@param entity integer
---@param component retick.Component<any>
---@param row table?
---@return self
function TestMatch:set(entity, component, row)
  host.check_kind(component, "component")
  bed.set(entity, component.name, component:_encode(row or {}))
  return self
end

--- Replaces a singleton component.
---@param component retick.Component<any>
---@param row table
---@return self
function TestMatch:set_single(component, row)
  return self:set(MATCH, component, row)
end

--- Takes a component from an entity.
---@param entity integer
---@param component retick.Component<any>
---@return self
function TestMatch:remove(entity, component)
  bed.remove(entity, component.name)
  return self
end

--- Posts an effect for the next frame, as another script would.
---@param effect retick.Effect<any>
---@param row table
---@return self
function TestMatch:post(effect, row)
  host.check_kind(effect, "effect")
  bed.post(effect.name, effect:_encode(row))
  return self
end

--- Operates a control. A press or a drag lasts for one frame, and the others until they are changed.
---@param seat integer
---@param control retick.Control|string It, or its name.
---@param state { active: boolean?, at: retick.Vec2?, origin: retick.Vec2? }? It is active unless this says otherwise.
---@return self
function TestMatch:operate(seat, control, state)
  state = state or {}
  local whole = { active = state.active ~= false, at = state.at or ZERO, origin = state.origin or ZERO }
  bed.operate(seat, name_of(control), whole)
  return self
end

--- Runs one frame.
---@return self
function TestMatch:step()
  bed.step(1)
  return self
end

--- Runs as many frames as it takes for so many milliseconds to pass.
---@param ms number
---@return self
function TestMatch:run_for(ms)
  bed.step(math.ceil(ms / FRAME_MS))
  return self
end

--- The frame that the next step will run.
---@return integer
function TestMatch:tick()
  return bed.tick()
end

--- Whether an entity exists.
---@param entity integer
---@return boolean
function TestMatch:exists(entity)
  return bed.exists(entity)
end

--- An entity's component.
---@generic T
---@param entity integer
---@param component retick.Component<T>
---@return T?
function TestMatch:get(entity, component)
  local words = bed.get(entity, component.name)
  return words and component:_load(words, 1)
end

--- A singleton component that the script declares.
---@generic T
---@param component retick.Component<T>
---@return T
function TestMatch:single(component)
  return self:get(MATCH, component) or error("the script declares no such singleton", 2)
end

--- Every entity that has a component.
---@param component retick.Component<any>
---@return retick.Query
function TestMatch:all(component)
  local entities, rows = bed.all(component.name)
  return Query._new(entities, { component }, { rows })
end

--- All that has been applied of an effect since the match began.
---@generic T
---@param effect retick.Effect<T>
---@return T[]
function TestMatch:applied(effect)
  return effect:_decode(bed.applied(effect.name))
end

--- Every event of a kind since the match began.
---@generic T
---@param event retick.Event<T>
---@return T[]
function TestMatch:events(event)
  return event:_decode(bed.events(event.name))
end

--- Every line that the script has logged.
---@return string[]
function TestMatch:log()
  return bed.log()
end

--- What the script last reported.
---@return number
function TestMatch:progress()
  return bed.progress()
end

--- Each team's rank, if the script has ended the match.
---@return integer[]?
function TestMatch:ranks()
  local words = bed.ranks()
  if not words then
    return nil
  end
  local ranks = { string.unpack(("<I4"):rep(#words // 4), words) }
  -- `unpack` ends with the position that it has reached.
  table.remove(ranks)
  return ranks
end

return testing

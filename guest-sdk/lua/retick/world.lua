-- What a system can do in a frame.

local batch = require("retick.batch")
local host = require("retick.host")
local Profile = require("retick.profile")
local Query = require("retick.query")
local Secret = require("retick.common").Secret
local Vec2 = require("retick.vec2")

local call, imports, index_of = host.call, host.imports, host.index_of
local Command, Extra, queue = batch.Command, batch.Extra, batch.queue

--- An area, by its top left and bottom right corners.
---@class retick.Rect
---@field min retick.Vec2
---@field max retick.Vec2

--- A map as its file describes it.
---@class retick.Map
---@field name string
---@field size retick.Vec2 The bottom right corner. The top left is 0, 0.
---@field walls retick.Rect[]
---@field starts retick.Vec2[] Where players may begin. Seats count from 0, so a seat's is `starts[1 + seat]`.
---@field start_boxes retick.Rect[] Likewise, by team. Empty if the map has too few.
---@field markers { name: string, at: retick.Vec2 }[] Named points. Several may share a name.

--- Where a ray was stopped.
---@class retick.Hit
---@field at retick.Vec2
---@field normal retick.Vec2 The unit vector out of the surface, or zero if the ray began inside it.
---@field distance number

--- An entity found by distance, and its position.
---@class retick.Neighbour
---@field entity integer
---@field at retick.Vec2

--- Who is in a seat.
---@class retick.Player
---@field seat integer Counted from 0.
---@field name string
---@field team integer Counted from 0.
---@field computer boolean Whether scripts are to drive its controls.
---@field left ("quit"|"lost")? Set from the frame on which a person leaves until one joins.

--- A control in this frame.
---@class retick.ControlState
---@field active boolean
---@field at retick.Vec2 A stick's direction, the point of a pointer or a press, or where a drag ended.
---@field origin retick.Vec2 Where a drag began.

--- The entity that holds the singletons.
local MATCH = 1
local ZERO = Vec2.new(0, 0)

--- The match, as the running system sees it. Entities and seats are numbers, and rows are copies: `set` stores a
--- change. Everything that a system touches must be declared with it; anything else is a fault.
---@class retick.World
---@field tick integer The current frame, counted from 0.
---@field dt number The length of a frame in seconds.
---@field map retick.Map The map of this match.
---@field retiring boolean Whether this is the script's last frame, because a live swap replaces or removes it.
local World = { tick = 0, dt = 0.0 }
World.__index = World

--- Makes vectors of some members of each item.
---@param items table[]
---@param ... string
local function make_points(items, ...)
  for _, item in ipairs(items) do
    for nth = 1, select("#", ...) do
      setmetatable(item[select(nth, ...)], Vec2)
    end
  end
end

---@return retick.Map
local function read_map()
  local map = imports.space.get_terrain()
  setmetatable(map.size, Vec2)
  for _, start in ipairs(map.starts) do
    setmetatable(start, Vec2)
  end
  make_points(map.walls, "min", "max")
  make_points(map.start_boxes, "min", "max")
  make_points(map.markers, "at")
  return map
end

-- These two are asked of the host only when a script reads them.
setmetatable(World, {
  __index = function(_, key)
    if key == "map" then
      World.map = read_map()
      return World.map
    elseif key == "retiring" then
      return imports.context.retiring()
    end
  end,
})

--- An entity as a word of a command.
---@param entity any
---@return string
local function word_of(entity)
  if not math.tointeger(entity) or entity < 0 or entity >= 1 << 32 then
    error(("`%s` is no entity"):format(entity), 0)
  end
  return string.pack("<I4", entity)
end

--- The first tick by which so many milliseconds have passed.
---@param ms number
---@return integer
function World:after(ms)
  if type(ms) ~= "number" then
    error(("a time must be a number of milliseconds, not %s; call a method with `:`, and not `.`"):format(ms), 0)
  end
  return call.tick + math.ceil(ms / call.frame_ms)
end

--- An entity's component.
---@generic T
---@param entity integer
---@param component retick.Component<T>
---@return T?
function World:get(entity, component)
  batch.flush()
  local words = imports.entities.get(entity, index_of(component, "component"))
  return words and component:_load(words, 1)
end

--- Whether an entity has a component.
---@param entity integer
---@param component retick.Component<any>
---@return boolean
function World:has(entity, component)
  batch.flush()
  return imports.entities.get(entity, index_of(component, "component")) ~= nil
end

--- Every entity that had a component when the system began.
---@param component retick.Component<any>
---@return retick.Query
function World:all(component)
  local entities, rows = imports.entities.all(index_of(component, "component"))
  return Query._new(entities, { component }, { rows })
end

--- An entity's component in the frame that a seat's player was seeing. The system declares it in `rewinds`.
---@generic T
---@param seat integer
---@param entity integer
---@param component retick.Component<T>
---@return T?
function World:get_seen(seat, entity, component)
  local words = imports.history.get_seen(seat, entity, index_of(component, "component"))
  return words and component:_load(words, 1)
end

--- Every entity that had a component in that frame. Some may be gone by now.
---@param seat integer
---@param component retick.Component<any>
---@return retick.Query
function World:all_seen(seat, component)
  local entities, rows = imports.history.all_seen(seat, index_of(component, "component"))
  return Query._new(entities, { component }, { rows })
end

--- Gives an entity a component, in place of any that it had. Fields that are left out take their defaults.
---@param entity integer
---@param component retick.Component<any>
---@param row table?
function World:set(entity, component, row)
  queue(Command.SET, index_of(component, "component"), word_of(entity) .. component:_encode(row or {}))
end

--- Changes an entity's component, if it has it.
---@generic T
---@param entity integer
---@param component retick.Component<T>
---@param change fun(row: T)
function World:update(entity, component, change)
  local row = self:get(entity, component)
  if row then
    change(row)
    self:set(entity, component, row)
  end
end

--- Takes a component from an entity, if it has it.
---@param entity integer
---@param component retick.Component<any>
function World:remove(entity, component)
  queue(Command.REMOVE, index_of(component, "component"), word_of(entity))
end

---@param component retick.Component<any>
local function check_singleton(component)
  host.check_kind(component, "component")
  if not component._declaration.singleton then
    error(("`%s` is not a singleton"):format(component.name), 0)
  end
end

--- A singleton component.
---@generic T
---@param component retick.Component<T>
---@return T
function World:single(component)
  check_singleton(component)
  return self:get(MATCH, component)
end

--- Replaces a singleton component.
---@param component retick.Component<any>
---@param row table
function World:set_single(component, row)
  check_singleton(component)
  self:set(MATCH, component, row)
end

--- Creates an entity, as in `world:spawn({ Position, { at = at } }, { Actor })`.
---@param ... [retick.Component<any>, table?]
---@return integer
function World:spawn(...)
  -- A command for an entity that does not exist yet must do nothing.
  batch.flush()
  local entity = imports.entities.spawn()
  for _, part in ipairs({ ... }) do
    if getmetatable(part) then
      error("`spawn` takes each component in a table with its row, as in `{ Position, { at = at } }`", 0)
    end
    self:set(entity, part[1], part[2])
  end
  return entity
end

--- Destroys an entity at the end of the frame.
---@param entity integer
function World:despawn(entity)
  queue(Command.DESPAWN, 0, word_of(entity))
end

--- Whether an entity exists.
---@param entity integer
---@return boolean
function World:exists(entity)
  return imports.entities.exists(entity)
end

--- Asks for an effect. From the `adjust` stage on, it waits for the next frame.
---@generic T
---@param effect retick.Effect<T>
---@param row T
function World:post(effect, row)
  queue(Command.POST, index_of(effect, "effect"), effect:_encode(row))
end

--- Goes through the pending effects, oldest first, in a system that adjusts or resolves them.
---@generic T
---@param effect retick.Effect<T>
---@param handle fun(row: T): boolean? Changes one, or returns false to cancel it.
function World:handle(effect, handle)
  local index = index_of(effect, "effect")
  local rows = effect:_decode(batch.pending(index))
  if #rows == 0 then
    return
  end
  local kept = {}
  for _, row in ipairs(rows) do
    if handle(row) ~= false then
      kept[#kept + 1] = effect:_encode(row)
    end
  end
  queue(Command.SETTLE, index, table.concat(kept))
  batch.outdate(Extra.PENDING, index)
end

--- What the latest `resolve` stage applied of an effect.
---@generic T
---@param effect retick.Effect<T>
---@return T[]
function World:applied(effect)
  local index = index_of(effect, "effect")
  return effect:_decode(batch.applied(index))
end

--- Shows or plays something once. Fields that are left out take their defaults.
---@param event retick.Event<any>
---@param row table
function World:emit(event, row)
  queue(Command.EMIT, index_of(event, "event"), event:_encode(row))
end

--- Shows or plays something once, to those alone whom a secret names, as in `{ seats = { 0 } }`. Some system of the
--- script must declare `Secret`, which keeps the match on the server.
---@param event retick.Event<any>
---@param row table
---@param secret { seats: integer[]?, teams: integer[]? }
function World:emit_secretly(event, row, secret)
  -- It has no command, and must not overtake the events that wait in the batch.
  batch.flush()
  imports.secrets.emit_secretly(index_of(event, "event"), event:_encode(row), Secret:_encode(secret))
end

--- The contents of a data file that `rules:assets()` has declared.
---@param file retick.Asset
---@return string
function World:read_file(file)
  host.check_kind(file, "asset")
  return imports.files.read_file(file.name)
end

--- The first wall or edge of the map on the line from `from` to `to`.
---@param from retick.Vec2
---@param to retick.Vec2
---@return retick.Hit?
function World:raycast(from, to)
  local hit = imports.space.raycast(from, to)
  if hit then
    make_points({ hit }, "at", "normal")
  end
  return hit
end

--- The entities with a component within `radius` of `centre`, nearest first. The system must read `Position` too.
---@param component retick.Component<any>
---@param centre retick.Vec2
---@param radius number
---@return retick.Neighbour[]
function World:within(component, centre, radius)
  return self:nearest(component, centre, radius, 0xffffffff)
end

--- The first `count` of those that `within` gives.
---@param component retick.Component<any>
---@param centre retick.Vec2
---@param radius number
---@param count integer
---@return retick.Neighbour[]
function World:nearest(component, centre, radius, count)
  local found = imports.space.within(centre, radius, index_of(component, "component"), count)
  make_points(found, "at")
  return found
end

--- Who is in each seat. Seats count from 0, so a seat's player is at `1 + seat`.
---@return retick.Player[]
function World:players()
  local players = imports.players.roster()
  for index, player in ipairs(players) do
    player.seat = index - 1
  end
  return players
end

--- What the latest player to take a seat has brought: their options, rating, party and record.
---@param seat integer
---@return retick.Profile
function World:profile(seat)
  return Profile._new(imports.profiles.get_profile(seat))
end

--- A seat's control in this frame.
---@param seat integer
---@param control retick.Control
---@return retick.ControlState
function World:control(seat, control)
  return batch.control_state(seat, index_of(control, "control"))
end

--- Operates a control of a computer seat for this frame. A person's seat is left alone.
---@param seat integer
---@param control retick.Control
---@param state { active: boolean?, at: retick.Vec2?, origin: retick.Vec2? }? It is active unless this says otherwise.
function World:drive(seat, control, state)
  local index = index_of(control, "control")
  state = state or {}
  local whole = { active = state.active ~= false, at = state.at or ZERO, origin = state.origin or ZERO }
  imports.players.drive(seat, index, whole)
  batch.outdate(Extra.CONTROL, index)
end

--- Reports how much of the match has been played, from 0 to 1.
---@param fraction number
function World:progress(fraction)
  imports.referee.progress(fraction)
end

--- Ends the match with each team's rank: 0 for the winners, and equal for a tie. The list begins with team 0's.
---@param ranks integer[]
function World:finish(ranks)
  imports.referee.finish(ranks)
end

return World

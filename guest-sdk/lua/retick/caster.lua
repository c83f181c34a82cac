-- The entity that casts an ability, as that ability sees it.

local common = require("retick.common")
local host = require("retick.host")
local Vec2 = require("retick.vec2")
local World = require("retick.world")

local call = host.call
local Body, Owner, Position = common.Body, common.Owner, common.Position

--- The entity that casts an ability. The ability runs as a coroutine, which each wait suspends. If the entity is
--- destroyed or stops being an actor, or a live swap replaces the script, that coroutine is closed. So clean up with
--- `on_end`, or with a to-be-closed variable.
---@class retick.Caster: retick.World
---@field id integer The entity.
---@field owner retick.Owner Its seat and team, to put on what it creates.
---@field seat integer Its player's seat.
---@field _control retick.Control
---@field _timers retick.Component<any>
---@field _thread thread
---@field _endings function[]?
local Caster = setmetatable({}, World)
Caster.__index = Caster

--- Where it is.
---@return retick.Vec2
function Caster:position()
  local position = self:get(self.id, Position)
  return position and position.at or Vec2.new(0, 0)
end

--- The way from it to the point that its player aims at now.
---@return retick.Vec2
function Caster:aim()
  local aim = self:control(self.seat, common.AIM)
  return aim.active and aim.at - self:position() or Vec2.new(0, 0)
end

--- Whether the ability's control is active in this frame.
---@return boolean
function Caster:held()
  return self:control(self.seat, self._control).active
end

--- The bodies of other teams within `radius` of it, nearest first.
---@param radius number
---@return integer[]
function Caster:foes_within(radius)
  local foes = {}
  for _, body in ipairs(self:within(Body, self:position(), radius)) do
    if (self:get(body.entity, Owner) or self.owner).team ~= self.owner.team then
      foes[#foes + 1] = body.entity
    end
  end
  return foes
end

--- Moves it by `offset`, or until it meets a wall. The ability must write `Position`.
---@param offset retick.Vec2
function Caster:teleport(offset)
  local start = self:position()
  local direction = offset:normalize_or_zero()
  local body = self:get(self.id, Body)
  local radius = body and body.radius or 0
  local wall = self:raycast(start, start + offset + direction * radius)
  self:set(self.id, Position, { at = start + (wall and direction * math.max(wall.distance - radius, 0) or offset) })
end

---@param timer "cooldown"|"channel"
---@param first integer
---@param over integer
function Caster:_set_timer(timer, first, over)
  local timers = self:get(self.id, self._timers) or {}
  timers[timer] = { first, over }
  self:set(self.id, self._timers, timers)
end

--- Keeps the ability from being cast again for so many milliseconds, from now.
---@param ms number
function Caster:start_cooldown(ms)
  self:_set_timer("cooldown", call.tick, World.after(self, ms))
end

--- Has a function called when the cast ends, whether it finishes or is cancelled. The last one added runs first.
---@param clean_up fun()
function Caster:on_end(clean_up)
  self._endings = self._endings or {}
  table.insert(self._endings, clean_up)
end

--- Goes on in the next frame.
---@async
function Caster:next_frame()
  if coroutine.running() ~= self._thread then
    error("a cast can wait only in its ability's own coroutine", 0)
  end
  coroutine.yield()
end

--- Goes on after so many milliseconds.
---@async
---@param ms number
function Caster:wait(ms)
  local over = World.after(self, ms)
  while call.tick < over do
    self:next_frame()
  end
end

--- Goes on as soon as `ready` is true. It is asked now, and then once in each frame.
---@async
---@param ready fun(): any
function Caster:wait_until(ready)
  while not ready() do
    self:next_frame()
  end
end

--- Like `wait`, and shows players the progress.
---@async
---@param ms number
function Caster:channel(ms)
  Caster.channel_while(self, ms)
end

--- Closing one takes its caster's channel off the players' screens.
local Channel = {}

function Channel:__close()
  self.caster:_set_timer("channel", 0, 0)
end

--- Channels for as long as `unbroken` is true. Returns whether it got to the end.
---@async
---@param ms number
---@param unbroken (fun(): any)? Asked in each frame.
---@return boolean
function Caster:channel_while(ms, unbroken)
  local over = World.after(self, ms)
  self:_set_timer("channel", call.tick, over)
  local _ <close> = setmetatable({ caster = self }, Channel)
  while not unbroken or unbroken() do
    if call.tick >= over then
      return true
    end
    self:next_frame()
  end
  return false
end

return Caster

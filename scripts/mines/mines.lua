-- An add-on for any game with bodies that can be hurt: mines that arm after a moment, and go off under a foe.

local rt = require("retick")

local Body, Owner, Position = rt.Body, rt.Owner, rt.Position
local Shape, rgb = rt.view.Shape, rt.view.rgb

local LAY = rt.Control("mine", "press", { label = "Mine", keys = { "KeyQ" } })
local DAMAGE = rt.Parameter.integer("damage", 45, "What each foe in the blast loses", { 0, 1000 })

local ARMING_MS = 900
local LIFE_MS = 20000
local COOLDOWN_MS = 4000
-- In map units, from the mine to a body's centre.
local TRIGGER_RADIUS = 1.2
local BLAST_RADIUS = 2.4

local UNARMED = { form = "diamond", size = rt.vec2(0.7, 0.7), stroke = rgb(0xffb347, 0.6), layer = -1 }
local ARMED = { form = "diamond", size = rt.vec2(0.7, 0.7), fill = rgb(0xff5a3c), glow = 0.3, layer = -1 }

local Mine = rt.Component("mines.mine", {
  rt.field.entity("planter"),
  rt.field.uint("team"),
  rt.field.uint("armed_at"),
  rt.field.uint("gone_at"),
})

---@param me retick.Caster
local function lay(me)
  local mine = { planter = me.id, team = me.owner.team, armed_at = me:after(ARMING_MS), gone_at = me:after(LIFE_MS) }
  me:spawn({ Position, { at = me:position() } }, { Mine, mine }, { Shape, UNARMED })
  me:start_cooldown(COOLDOWN_MS)
end

--- The bodies of other teams near a point.
---@param world retick.World
---@param team integer
---@param at retick.Vec2
---@param radius number
---@return integer[]
local function foes_near(world, team, at, radius)
  local foes = {}
  for _, body in ipairs(world:within(Body, at, radius)) do
    local owner = world:get(body.entity, Owner)
    if owner and owner.team ~= team then
      table.insert(foes, body.entity)
    end
  end
  return foes
end

---@param world retick.World
---@param mines retick.Query
local function watch(world, mines)
  for entity, mine, position in mines:each() do
    if world.tick >= mine.gone_at then
      world:despawn(entity)
    elseif world.tick == mine.armed_at then
      world:set(entity, Shape, ARMED)
    elseif world.tick > mine.armed_at and #foes_near(world, mine.team, position.at, TRIGGER_RADIUS) > 0 then
      for _, foe in ipairs(foes_near(world, mine.team, position.at, BLAST_RADIUS)) do
        world:post(rt.Hurt, { source = mine.planter, target = foe, amount = DAMAGE:get() })
      end
      local blast = { at = position.at, radius = BLAST_RADIUS, colour = ARMED.fill, sparks = 18, millis = 400 }
      world:emit(rt.view.Burst, blast)
      world:despawn(entity)
    end
  end
end

--- Lays a mine now and then. Driving a person's seat does nothing.
---@param world retick.World
local function bots(world)
  local tries_a_second = 1.5
  if rt.random.chance(tries_a_second * world.dt) then
    world:drive(rt.random.below(#world:players()), LAY)
  end
end

---@param rules retick.Rules
local function declare(rules)
  rules:parameter(DAMAGE)
  rules:ability(LAY, { spawns = { Position, Mine, Shape } }, lay)
  rules:system("watch", {
    query = { Mine, Position },
    needs_rows = true,
    reads = { Body, Owner },
    writes = { Shape },
    posts = { rt.Hurt },
    despawns = true,
  }, watch)
  rules:system("bots", { drives = true }, bots)
end

return { rules = declare }

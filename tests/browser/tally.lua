-- A game for testing clients. It has rows of its own, an event in every frame, and entities that come and go.

local rt = require("retick")

local field, vec2 = rt.field, rt.vec2
local Owner, Position = rt.Owner, rt.Position

local JUMP = rt.Control("jump", "press", { label = "Jump" })
local Walker = rt.Component("tally.walker", {
  field.float("tiny_step"),
  field.int("jumps"),
  field.flag("has_jumped"),
  field.text("motto", 8),
})
local Spark = rt.Component("tally.spark", { field.uint("born_at") })
local Beat = rt.Event("tally.beat", { field.uint("tick"), field.vec2("far") })

local function enter(world)
  for seat = 0, #world:players() - 1 do
    local walker = { tiny_step = 1e-7, jumps = -1, motto = "<é>" }
    world:spawn({ Walker, walker }, { Owner, { seat = seat, team = seat } }, { Position, { at = vec2(1, seat + 1) } })
  end
end

local function walk(world, walkers)
  for _, walker, owner, position in walkers:each() do
    position.at = position.at + world:control(owner.seat, rt.MOVE).at * 0.02
    if world:control(owner.seat, JUMP).active then
      walker.jumps = walker.jumps + 1
      walker.has_jumped = true
    end
  end
end

local function beat(world, sparks)
  world:emit(Beat, { tick = world.tick, far = vec2(1e30, -0.1) })
  for entity, spark in sparks:each() do
    if world.tick >= spark.born_at + 30 then
      world:despawn(entity)
    end
  end
  if world.tick % 10 == 0 then
    world:spawn({ Spark, { born_at = world.tick } })
  end
end

local function declare(rules)
  rules:control(rt.MOVE):control(JUMP):event(Beat)
  rules:system("enter", { stage = "setup", spawns = { Walker, Owner, Position } }, enter)
  rules:system("walk", { query = { Walker, Owner, Position }, writes = { Walker, Position } }, walk)
  rules:system("beat", { query = { Spark }, spawns = { Spark }, despawns = true }, beat)
end

local function game()
  local line_ups = { { mode = "duel", teams = { 1, 1 } } }
  return { mod_name = "tally", title = "Tally", about = "For clients.", maps = { "tally" }, line_ups = line_ups }
end

return { rules = declare, game = game }

-- King of the hill: whoever is nearest to the middle scores, and the first to the goal wins.

local rt = require("retick")

local Actor, Body, Owner, Position = rt.Actor, rt.Body, rt.Owner, rt.Position
local Hud, Shape, rgb = rt.view.Hud, rt.view.Shape, rt.view.rgb

local GOAL = rt.Parameter.integer("goal", 600, "Frames on the hill that win", { 1, 100000 })
local HILL = 3
local SPEED = 7
local COLOURS = { 0x4fc3f7, 0xff8a65, 0xaed581, 0xffd54f }

local Score = rt.Component("blink.score", { rt.field.uint("points") })

---@return retick.Game
local function game()
  return {
    mod_name = "blink",
    title = "Blink",
    about = "Stay nearest to the middle.",
    maps = { "blink" },
    line_ups = {
      { mode = "duel", teams = { 1, 1 } },
      { mode = "ffa", teams = { 1, 1, 1, 1 } },
    },
  }
end

---@param world retick.World
local function enter(world)
  local hill = { size = rt.vec2(2 * HILL, 2 * HILL), stroke = rgb(0xffffff), layer = -1 }
  world:spawn({ Position, { at = world.map.size * 0.5 } }, { Shape, hill })
  for index, player in ipairs(world:players()) do
    local colour = rgb(COLOURS[index])
    world:spawn(
      { Position, { at = world.map.starts[index] } },
      { Owner, { seat = player.seat, team = player.team } },
      { Actor },
      { Body, { radius = 0.5 } },
      { Score },
      { Shape, { size = rt.vec2(1, 1), fill = colour } },
      { Hud, { place = "board", label = player.name, colour = colour } }
    )
  end
end

--- Heads for somewhere on the hill. Driving a person's seat does nothing.
---@param world retick.World
---@param pawns retick.Query
local function bots(world, pawns)
  for _, position, owner in pawns:each() do
    local stray = rt.vec2(rt.random.between(-HILL, HILL), rt.random.between(-HILL, HILL))
    world:drive(owner.seat, rt.MOVE, { at = (world.map.size * 0.5 + stray - position.at):normalize_or_zero() })
  end
end

---@param world retick.World
---@param pawns retick.Query
local function walk(world, pawns)
  for _, position, owner in pawns:each() do
    local to = position.at + world:control(owner.seat, rt.MOVE).at * SPEED * world.dt
    if not world:raycast(position.at, to) then
      position.at = to
    end
  end
end

---@param world retick.World
---@param pawns retick.Query
local function keep_score(world, pawns)
  local king = world:nearest(Score, world.map.size * 0.5, HILL, 1)[1]
  local best = 0
  for pawn, score, hud in pawns:each() do
    if king and pawn == king.entity then
      score.points = score.points + 1
    end
    hud.value = tostring(score.points)
    best = math.max(best, score.points)
  end
  world:progress(best / GOAL:get())
  if best >= GOAL:get() then
    local ranks = {}
    for _, score in pawns:each() do
      table.insert(ranks, score.points < best and 1 or 0)
    end
    world:finish(ranks)
  end
end

---@param rules retick.Rules
local function declare(rules)
  rules:control(rt.MOVE):parameter(GOAL)
  rules:system("enter", { stage = "setup", spawns = { Position, Owner, Actor, Body, Score, Shape, Hud } }, enter)
  rules:system("bots", { query = { Position, Owner }, drives = true }, bots)
  rules:system("walk", { stage = "motion", query = { Position, Owner }, writes = { Position } }, walk)
  rules:system("score", {
    stage = "react",
    query = { Score, Hud },
    reads = { Position },
    writes = { Score, Hud },
    referees = true,
  }, keep_score)
end

return { rules = declare, game = game }

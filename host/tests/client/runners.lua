-- A game for tests. Each seat has a runner with a flag, and what the player does shows in the runner's `tally`.

local rt = require("retick")

local Attach, Only, Owner, Position = rt.view.Attach, rt.view.Only, rt.Owner, rt.Position

local STEP, JUMP_LENGTH = 0.125, 20
local Tally = rt.Component("tally", { rt.field.uint("jumps"), rt.field.float("fine") })
local Jumped = rt.Event("jumped", { rt.field.uint("jumps") })
local RUN = rt.Control("run", "hold", { label = "Run", keys = { "KeyR" } })
local JUMP = rt.Control("jump", "press", { label = "Jump", keys = { "KeyJ" } })

local flags = {}

local function start(world)
  for _, player in ipairs(world:players()) do
    local seat = player.seat
    local runner = world:spawn({ Position, { at = rt.vec2(1, 1 + seat) } }, { Owner, { seat = seat } })
    world:set(runner, Tally, { fine = 0.0001 })
    flags[seat] = world:spawn({ Attach, { to = runner, offset = rt.vec2(0, 0.5) } }, { Only, { seat = seat } })
  end
end

local function move(world, runners)
  for _, position, tally, owner in runners:each() do
    if world:control(owner.seat, RUN).active then
      position.at = position.at + rt.vec2(STEP, 0)
    end
    if world:control(owner.seat, JUMP).active then
      position.at = position.at + rt.vec2(JUMP_LENGTH, 0)
      tally.jumps = tally.jumps + 1
      world:emit(Jumped, { jumps = tally.jumps })
    end
  end
end

local function drop_flags(world)
  for _, choice in ipairs(world:applied(rt.Choice)) do
    world:despawn(flags[choice.seat])
  end
end

local function rules(declare)
  declare:control(RUN):control(JUMP):event(Jumped)
  declare:system("start", { stage = "setup", spawns = { Position, Owner, Tally, Attach, Only } }, start)
  declare:system("move", { query = { Position, Tally, Owner }, writes = { Position, Tally } }, move)
  declare:system("drop-flags", { stage = "react", observes = { rt.Choice }, despawns = true }, drop_flags)
end

local function game()
  return {
    mod_name = "runners",
    title = "Runners",
    about = "Run and jump.",
    maps = { "track" },
    line_ups = { { mode = "duel", teams = { 1, 1 } } },
  }
end

return { rules = rules, game = game }

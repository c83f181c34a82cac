-- A game for the bindings' tests, in which each input leaves a trace that they can read.

local rt = require("retick")

local Owner, Position = rt.Owner, rt.Position
local field = rt.field
local Count = rt.Component("counter.count", { field.uint("presses"), field.uint("index"), field.text("note", 16) })
local Token = rt.Component("counter.token", {})
local ADD = rt.Control("add", "press", { label = "Add", keys = { "KeyQ" } })
local TRAP = rt.Control("trap", "press", { label = "Trap", keys = { "KeyE" } })

---@param world retick.World
local function enter(world)
  for index, player in ipairs(world:players()) do
    world:spawn({ Position, { at = world.map.starts[index] } }, { Owner, { seat = player.seat } }, { Count })
  end
end

---@param world retick.World
---@param pawns retick.Query
local function obey(world, pawns)
  for _, position, owner, count in pawns:each() do
    position.at = position.at + world:control(owner.seat, rt.MOVE).at * 0.125
    local add = world:control(owner.seat, ADD)
    if add.active then
      count.presses = count.presses + 1
      world:emit(rt.view.Popup, { at = add.at, text = "añadido" })
      rt.log.info("pressed")
    end
    -- It runs out of fuel, which is a trap and not an error that Lua could catch.
    while world:control(owner.seat, TRAP).active do
      count.presses = 0
    end
  end
end

--- Choosing 1 adds a token, choosing a token takes it away, and choosing 99 wins.
---@param world retick.World
---@param pawns retick.Query
local function choose(world, pawns)
  world:handle(rt.Choice, function(choice)
    for _, owner, count in pawns:each() do
      if owner.seat == choice.seat then
        count.index, count.note = choice.index, choice.text
      end
    end
    if choice.source ~= 0 then
      world:despawn(choice.source)
    elseif choice.index == 1 then
      world:spawn({ Token })
    elseif choice.index == 99 then
      world:finish({ choice.seat, 1 - choice.seat })
    end
  end)
end

---@param rules retick.Rules
local function declare(rules)
  rules:control(rt.MOVE):control(ADD):control(TRAP)
  rules:system("enter", { stage = "setup", spawns = { Position, Owner, Count } }, enter)
  rules:system("obey", { query = { Position, Owner, Count }, writes = { Position, Count } }, obey)
  rules:system("choose", {
    query = { Owner, Count },
    writes = { Count },
    resolves = { rt.Choice },
    spawns = { Token },
    despawns = true,
    referees = true,
  }, choose)
end

---@return retick.Game
local function game()
  local line_ups = { { mode = "duel", teams = { 1, 1 } } }
  return { mod_name = "counter", title = "Counter", about = "Count.", maps = { "counter" }, line_ups = line_ups }
end

return { rules = declare, game = game }

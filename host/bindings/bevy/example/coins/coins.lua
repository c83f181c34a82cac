-- Two players race for coins. Change a number or a colour while the example runs, and save.

local rt = require("retick")

local Owner, Position = rt.Owner, rt.Position
local Shape, rgb = rt.view.Shape, rt.view.rgb

local SPEED = 8
local COINS = 12
local COIN_COLOUR = rgb(0xffd54f)
local PLAYER_COLOURS = { rgb(0x4fc3f7), rgb(0xff8a65) }

local Coin = rt.Component("coins.coin", {})
local Purse = rt.Component("coins.purse", { rt.field.uint("coins") })

---@param world retick.World
local function enter(world)
  for index, player in ipairs(world:players()) do
    local owner = { seat = player.seat, team = player.team }
    world:spawn({ Position, { at = world.map.starts[index] } }, { Owner, owner }, { Purse }, { Shape })
  end
end

---@param world retick.World
---@param coins retick.Query
local function scatter(world, coins)
  local count = 0
  for _, _, shape in coins:each() do
    shape.fill = COIN_COLOUR
    count = count + 1
  end
  if count < COINS then
    local size = world.map.size
    local at = rt.vec2(rt.random.between(1, size.x - 1), rt.random.between(1, size.y - 1))
    world:spawn({ Position, { at = at } }, { Coin }, { Shape, { form = "diamond", size = rt.vec2(0.7, 0.7) } })
  end
end

--- Heads for the nearest coin. Driving a person's seat does nothing.
---@param world retick.World
---@param pawns retick.Query
local function bots(world, pawns)
  for _, position, owner in pawns:each() do
    local coin = world:nearest(Coin, position.at, 100, 1)[1]
    local place = coin and world:get(coin.entity, Position)
    if place then
      world:drive(owner.seat, rt.MOVE, { at = (place.at - position.at):normalize_or_zero() * 0.5 })
    end
  end
end

---@param world retick.World
---@param pawns retick.Query
local function walk(world, pawns)
  for _, position, owner, purse, shape in pawns:each() do
    local to = position.at + world:control(owner.seat, rt.MOVE).at * SPEED * world.dt
    position.at = rt.vec2(math.max(0, math.min(to.x, world.map.size.x)), math.max(0, math.min(to.y, world.map.size.y)))
    local width = 1 + math.sqrt(purse.coins) / 5
    shape.size, shape.fill, shape.layer = rt.vec2(width, width), PLAYER_COLOURS[1 + owner.seat], 1
    for _, coin in ipairs(world:within(Coin, position.at, width / 2)) do
      purse.coins = purse.coins + 1
      world:despawn(coin.entity)
      world:emit(rt.view.Burst, { at = position.at, radius = 2, colour = COIN_COLOUR, millis = 400 })
    end
  end
end

---@param rules retick.Rules
local function declare(rules)
  rules:control(rt.MOVE)
  rules:system("enter", { stage = "setup", spawns = { Position, Owner, Purse, Shape } }, enter)
  rules:system("scatter", { query = { Coin, Shape }, writes = { Shape }, spawns = { Position, Coin, Shape } }, scatter)
  rules:system("bots", { query = { Position, Owner }, reads = { Coin }, drives = true }, bots)
  rules:system("walk", {
    stage = "motion",
    query = { Position, Owner, Purse, Shape },
    reads = { Coin },
    writes = { Position, Purse, Shape },
    despawns = true,
  }, walk)
end

---@return retick.Game
local function game()
  return {
    mod_name = "coins",
    title = "Coins",
    about = "Collect coins, and grow.",
    maps = { "coins" },
    line_ups = { { mode = "duel", teams = { 1, 1 } } },
  }
end

return { rules = declare, game = game }

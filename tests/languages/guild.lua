-- Does what guild.rs does.

local rt = require("retick")

local Notice, Secret = rt.view.Notice, rt.Secret

local LACK = rt.Parameter.text("lack", "a healer", "What a group is told it lacks")
local MOTTO = rt.view.Asset("motto.txt")

---@type retick.Divide
local function divide(teams, entrants)
  local division, healers = {}, 0
  for index, entrant in ipairs(entrants) do
    local is_healer = entrant.profile:option("role") == "healer"
    division[index] = is_healer and healers or entrant.team
    healers = healers + (is_healer and 1 or 0)
  end
  if healers ~= #teams then
    return nil, ("each team of %d needs %s"):format(teams[1], LACK:get())
  end
  return division
end

---@return retick.Game
local function game()
  return {
    mod_name = "guild",
    title = "Guild",
    about = "Keep a secret.",
    maps = { "hill" },
    line_ups = { { mode = "teams", teams = { 2, 2 } } },
    options = {
      { name = "role", label = "Role", choices = { "fighter", "healer" }, default = { "fighter" } },
      { name = "deck", label = "Deck", choices = { "imp", "ogre" }, default = { "imp", "ogre" }, copies = 2 },
    },
    divide = divide,
  }
end

---@param world retick.World
local function enter(world)
  for seat = 0, 1 do
    local profile = world:profile(seat)
    local missing, deck = "[" .. profile:option("missing") .. "]", table.concat(profile:picks("deck"), "+")
    local rating = math.floor(profile.rating or -1)
    print(profile:option("role"), missing, deck, profile:tally("wins"), rating, profile.party or -1)
  end
  local card = world:spawn({ Secret, { seats = { 40, 1 } } })
  local seats = assert(world:get(card, Secret)).seats
  print(#seats, seats[#seats])
  world:spawn({ Secret, { teams = { 1 } } }, { rt.physics.Collider, { sensor = true } })
  world:emit(Notice, { text = "before" })
  world:emit_secretly(Notice, { text = "psst" }, { seats = { 2 } })
  world:emit(Notice, { text = "after" })
end

---@param world retick.World
local function hear(world)
  for _, choice in ipairs(world:applied(rt.Choice)) do
    print(choice.seat, choice.index, choice.text, world:read_file(MOTTO))
  end
  for _, verdict in ipairs(world:applied(rt.Verdict)) do
    if verdict.ending == "won" then
      world:emit(rt.Remember, { person = verdict.person, name = "wins", update = "add", amount = 1 })
    end
    world:emit(rt.Remember, { person = verdict.person, name = "best", update = "raise", amount = 7 })
  end
end

---@param rules retick.Rules
local function declare(rules)
  rules:parameter(LACK):assets(MOTTO)
  rules:system("enter", { stage = "setup", spawns = { Secret, rt.physics.Collider } }, enter)
  rules:system("hear", { stage = "react", observes = { rt.Choice, rt.Verdict } }, hear)
end

return { rules = declare, game = game }

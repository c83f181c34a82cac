-- A game for tests. Each seat has a secret hand, and the test's choices end the match or misbehave.

local rt = require("retick")

local Button, Hud, Notice, Panel = rt.view.Button, rt.view.Hud, rt.view.Notice, rt.view.Panel

local IS_SECRET = true
local STAKE = rt.Parameter.integer("stake", 1, "What a win adds to the record", { 1, 100 })
local NAMES = rt.Parameter.integer("names", 0, "How many more numbers each record gets")
--- What the index of a choice asks for.
local WIN, FAULT, REMEMBER, SHOW = 1, 2, 3, 4

local hands = {}
local buttons = {}

local function hide(world, entity, seat)
  if IS_SECRET then
    world:set(entity, rt.Secret, { seats = { seat } })
  end
end

local function deal(world)
  for _, player in ipairs(world:players()) do
    local seat = player.seat
    local suit = world:profile(seat):option("suit")
    -- How many entities a hand takes is a secret too.
    for _ = 1, #suit do
      hide(world, world:spawn({ Hud, { label = "card", value = suit } }), seat)
    end
    hands[seat] = world:spawn({ Panel, { title = suit } })
    hide(world, hands[seat], seat)
    buttons[seat] = world:spawn({ Button, { panel = hands[seat], label = suit, index = WIN } })
    world:spawn({ Hud, { label = player.name } })
    if IS_SECRET then
      world:emit_secretly(Notice, { text = suit }, { teams = { player.team } })
    end
  end
  world:emit(Notice, { text = "Dealt" })
end

local function play(world)
  for _, choice in ipairs(world:applied(rt.Choice)) do
    local profile = world:profile(choice.seat)
    local is_own = choice.source == buttons[choice.seat]
    rt.log.info(("%d chose %d, %s, `%s`"):format(choice.seat, choice.index, is_own, choice.text))
    if choice.index == WIN then
      local ranks = {}
      for _, player in ipairs(world:players()) do
        ranks[1 + player.team] = player.seat == choice.seat and 0 or 1
      end
      world:finish(ranks)
    elseif choice.index == FAULT then
      error("the suit is " .. world:profile(1):option("suit"))
    elseif choice.index == REMEMBER then
      world:emit(rt.Remember, { person = 0, name = "won", amount = 1 })
    elseif choice.index == SHOW then
      rt.log.info(("%s has %s, and has won %d"):format(choice.text, profile:option("suit"), profile:tally("won")))
    end
  end
end

local function remember(world)
  for _, verdict in ipairs(world:applied(rt.Verdict)) do
    local person = verdict.person
    world:emit(rt.Remember, { person = person, name = verdict.ending, amount = STAKE:get() })
    world:emit(rt.Remember, { person = person, name = "best", update = "raise", amount = STAKE:get() })
    for number = 1, NAMES:get() do
      world:emit(rt.Remember, { person = person, name = "n" .. number })
    end
  end
end

local function rules(declare)
  declare:parameter(STAKE):parameter(NAMES):event(rt.Remember)
  declare:system("deal", { stage = "setup", spawns = { Hud, Panel, Button, IS_SECRET and rt.Secret or Hud } }, deal)
  declare:system("play", { stage = "react", observes = { rt.Choice }, referees = true }, play)
  declare:system("remember", { stage = "react", observes = { rt.Verdict } }, remember)
end

local function game()
  return {
    mod_name = "parlour",
    title = "Parlour",
    about = "Press the button.",
    maps = { "parlour" },
    line_ups = { { mode = "duel", teams = { 1, 1 } }, { mode = "ffa", teams = { 1, 1, 1 } } },
    options = {
      { name = "suit", label = "Suit", choices = { "clubs", "diamonds", "hearts" }, default = { "clubs" } },
      { name = "deck", label = "Deck", choices = { "ace", "two" }, default = { "ace", "two", "two" }, copies = 2 },
    },
  }
end

return { rules = rules, game = game }

-- Bluff, a card game. Play cards face down and say that they are the number that is due. The next player believes you
-- or calls your bluff, and whoever is wrong takes the pile. The first to run out of cards wins.

local rt = require("retick")

local Choice, Position, Secret = rt.Choice, rt.Position, rt.Secret
local view, rgb, vec2 = rt.view, rt.view.rgb, rt.vec2

local TURN_SECONDS = rt.Parameter.integer("turn-seconds", 20, "How long a person may think", { 2, 300 })
local MINUTES = rt.Parameter.number("minutes", 5, "After this long, the smallest hand wins", { 0.1, 60 })

-- Seven has no factor in common with 2, 3 or 4 seats, so each number comes round to everyone.
local NUMBERS, COPIES, DEALT, MOST_PLAYED = 7, 4, 6, 3
local PAUSE_SECONDS = 1.4
local JOKER, BOMB, SPY = 8, 9, 10
local SPECIAL = { joker = JOKER, bomb = BOMB, spy = SPY }
local FACES = { "1", "2", "3", "4", "5", "6", "7", "J", "B", "S" }
local CARD_NAMES = { [JOKER] = "Joker", [BOMB] = "Bomb", [SPY] = "Spy" }
local HELP = "J, joker: any number. B, bomb: believe it and take the pile. S, spy: shows you one claimed card."
-- The indexes of the buttons. A lower index is a place in the hand.
local PLAY, BELIEVE, CALL = 101, 102, 103
local SLATE, WHITE, GOLD, RED, BLUE = rgb(0x3d4659), rgb(0xf6f1e4), rgb(0xe0a010), rgb(0xd0412e), rgb(0x2a56b8)

-- No page can read a script's own memory, so the cards are plain lists. Lists count from 1 and seats from 0.
local state = {
  phase = "play", ---@type "play"|"doubt"|"reveal"|"over"
  turn = 0, -- The seat that plays, or that judges the claim.
  claimant = 0,
  number = 1,
  began = 0, -- The tick on which the phase began.
  loser = 0, -- Who takes the pile after a reveal, and why.
  news = "",
  hands = {}, ---@type table<integer, integer[]>
  picked = {}, ---@type table<integer, true?> Places in the hand whose turn it is.
  played = {}, ---@type integer[]
  pile = {}, ---@type integer[]
  bluffs = {}, ---@type table<integer, integer> By seat, the lies that were believed.
  catches = {}, ---@type table<integer, integer>
  drawn = {}, ---@type table<string, integer> The entities that show all this, by a key.
  is_stale = true,
}

---@param cards integer[]
---@param wanted integer
---@return integer
local function count(cards, wanted)
  local found = 0
  for _, card in ipairs(cards) do
    found = found + (card == wanted and 1 or 0)
  end
  return found
end

---@param from integer[]
---@param to integer[]
local function move_all(from, to)
  while #from > 0 do
    table.insert(to, table.remove(from))
  end
  table.sort(to)
end

---@param world retick.World
---@param seat integer
---@return string
local function name_of(world, seat)
  return world:players()[1 + seat].name
end

---@param world retick.World
local function deal(world)
  local deck = {}
  for nth = 1, NUMBERS * COPIES do
    table.insert(deck, 1 + rt.random.below(nth), 1 + nth % NUMBERS)
  end
  for _, player in ipairs(world:players()) do
    local hand = table.move(deck, 1 + player.seat * DEALT, (1 + player.seat) * DEALT, 1, {})
    for _, pick in ipairs(world:profile(player.seat):picks("deck")) do
      table.insert(hand, SPECIAL[pick])
    end
    table.sort(hand)
    state.hands[player.seat], state.bluffs[player.seat], state.catches[player.seat] = hand, 0, 0
  end
  world:set_single(view.Theme, { floor = rgb(0x17493a), grid = rgb(0x17493a), edge = rgb(0x6b4a2b) })
end

---@param world retick.World
---@param phase "play"|"doubt"|"reveal"|"over"
local function begin(world, phase)
  state.phase, state.began, state.picked, state.is_stale = phase, world.tick, {}, true
end

--- Ranks the players by the size of their hands. Each has a team of their own.
---@param world retick.World
local function finish(world)
  local ranks = {}
  for _, player in ipairs(world:players()) do
    local rank = 0
    for _, hand in pairs(state.hands) do
      rank = rank + (#hand < #state.hands[player.seat] and 1 or 0)
    end
    ranks[1 + player.team] = rank
  end
  world:finish(ranks)
  begin(world, "over")
end

---@return boolean
local function is_lie()
  return count(state.played, state.number) + count(state.played, JOKER) < #state.played
end

--- Whoever has been wrong about a call, or has believed a bomb, takes the pile.
---@param world retick.World
---@param loser integer
---@param reason string
local function reveal(world, loser, reason)
  state.loser = loser
  state.news = ("%s %s takes the pile of %d."):format(reason, name_of(world, loser), #state.pile + #state.played)
  world:emit(view.Burst, { at = vec2(8, 1.7), radius = 3, colour = RED, sparks = 20, millis = 500 })
  begin(world, "reveal")
end

---@param world retick.World
local function end_claim(world)
  move_all(state.played, state.pile)
  if state.phase == "reveal" then
    move_all(state.pile, state.hands[state.loser])
  end
  if #state.hands[state.claimant] == 0 or world.tick * world.dt >= 60 * MINUTES:get() then
    return finish(world)
  end
  state.number = 1 + state.number % NUMBERS
  begin(world, "play")
end

--- The places that have been picked, last first, so that taking one out does not move the next.
---@return integer[]
local function picked_places()
  local places = {}
  for place = #state.hands[state.turn], 1, -1 do
    places[#places + 1] = state.picked[place] and place
  end
  return places
end

--- A page can send any index at any time, so the seat, the phase and the index are all checked.
---@param world retick.World
---@param choice retick.Choice
local function obey(world, choice)
  if choice.seat ~= state.turn then
    return
  end
  local hand, index, places = state.hands[state.turn], choice.index, picked_places()
  if state.phase == "play" and hand[index] then
    state.picked[index] = not state.picked[index] and #places < MOST_PLAYED or nil
    state.is_stale = true
  elseif state.phase == "play" and index == PLAY and #places > 0 then
    for _, place in ipairs(places) do
      -- In the hand's order, a spy would know that they see the highest card.
      table.insert(state.played, 1 + rt.random.below(#state.played + 1), table.remove(hand, place))
    end
    state.claimant, state.turn = state.turn, (state.turn + 1) % #world:players()
    begin(world, "doubt")
  elseif state.phase == "doubt" and index == CALL then
    state.catches[state.turn] = state.catches[state.turn] + (is_lie() and 1 or 0)
    reveal(world, is_lie() and state.claimant or state.turn, is_lie() and "A bluff!" or "It was true!")
  elseif state.phase == "doubt" and index == BELIEVE then
    state.bluffs[state.claimant] = state.bluffs[state.claimant] + (is_lie() and 1 or 0)
    if count(state.played, BOMB) > 0 then
      return reveal(world, state.turn, "A bomb!")
    end
    end_claim(world)
  end
end

--- The computer's choices. It goes by what the seat is shown: its own hand, the claim, and the size of other hands.
---@param hand integer[]
---@param seats integer
---@return integer[]
local function think(hand, seats)
  if state.phase == "doubt" then
    local spied = count(hand, SPY) > 0 and state.played[1] or state.number
    local is_sure = #state.hands[state.claimant] == 0 or spied ~= state.number and spied ~= JOKER
    local suspicion = (count(hand, state.number) + #state.played) / COPIES
    return { (is_sure or rt.random.chance(0.08 + 0.6 * suspicion ^ 3)) and CALL or BELIEVE }
  end
  -- It saves jokers for its last claim, which is sure to be called, and lies with the card that would wait longest.
  local is_last = count(hand, state.number) + count(hand, JOKER) == #hand
  local waits, indexes, spare = { [JOKER] = 0, [BOMB] = NUMBERS + 1, [SPY] = NUMBERS }, {}, 1
  for turns = 0, NUMBERS - 1 do
    waits[1 + (state.number - 1 + turns * seats) % NUMBERS] = turns
  end
  for place, card in ipairs(hand) do
    indexes[#indexes + 1] = (is_last or card == state.number) and place or nil
    spare = waits[card] > waits[hand[spare]] and place or spare
  end
  if not is_last and (#indexes == 0 or rt.random.chance(0.2)) then
    table.insert(indexes, spare)
  end
  table.insert(indexes, PLAY)
  return indexes
end

--- Moves the game on. The computer chooses as people do, and also for a person whose time is up.
---@param world retick.World
local function keep_time(world)
  local waited = (world.tick - state.began) * world.dt
  -- Pauses are for people to read in, so computers that play alone make none.
  local players, pause = world:players(), 0.0
  for _, player in ipairs(players) do
    pause = player.computer and pause or PAUSE_SECONDS
  end
  local patience = players[1 + state.turn].computer and pause or TURN_SECONDS:get()
  if state.phase == "reveal" and waited >= 2 * pause then
    end_claim(world)
  elseif (state.phase == "play" or state.phase == "doubt") and waited >= patience then
    state.picked = {}
    for _, index in ipairs(think(state.hands[state.turn], #players)) do
      world:post(Choice, { source = 0, seat = state.turn, index = index, text = "" })
    end
  end
  world:progress(world.tick * world.dt / 60 / MINUTES:get())
end

--- Gives components to the entity with some key, which is created if it is new.
---@alias bluff.Draw fun(key: string, ...: [retick.Component<any>, table]?)

---@param draw bluff.Draw
---@param key string
---@param card integer? None for the back of a card.
---@param at retick.Vec2
---@param width number
---@param fill integer
---@param ... [retick.Component<any>, table]?
local function draw_card(draw, key, card, at, width, fill, ...)
  local shape = { form = "rect", size = vec2(width, 2.4), fill = fill, stroke = WHITE, layer = card and 1 or 0 }
  local label = { text = FACES[card], size = 0.7 * width, colour = WHITE }
  draw(key, { Position, { at = at } }, { view.Shape, shape }, { view.Label, label }, ...)
end

---@param draw bluff.Draw
local function draw_cards(draw)
  for seat, hand in pairs(state.hands) do
    local is_playing = seat == state.turn and state.phase == "play"
    local columns = math.max(math.min(#hand, 8), math.ceil(#hand / 2))
    local step = math.min(1.95, 15.6 / columns)
    for place, card in ipairs(hand) do
      local is_picked = is_playing and state.picked[place]
      local column, row = (place - 1) % columns, (place - 1) // columns
      local at = vec2(8 + (column - (columns - 1) / 2) * step, 4.9 + 2.6 * row - (is_picked and 0.25 or 0))
      local pick = { index = place, label = (CARD_NAMES[card] or card) .. (is_picked and ", picked" or "") }
      local key = ("hand %d %d %s"):format(seat, place, is_playing)
      local secret, fill = { Secret, { seats = { seat } } }, is_picked and GOLD or SLATE
      draw_card(draw, key, card, at, step - 0.15, fill, secret, is_playing and { view.Pick, pick } or nil)
    end
  end
  for nth, card in ipairs(state.played) do
    local at = vec2(8 + 2 * nth - #state.played - 1, 1.7)
    draw_card(draw, "back " .. nth, nil, at, 1.8, BLUE)
    if state.phase == "reveal" then
      draw_card(draw, "face " .. nth, card, at, 1.8, (card == state.number or card == JOKER) and SLATE or RED)
    elseif nth == 1 and count(state.hands[state.turn], SPY) > 0 then
      draw_card(draw, "spied", card, at, 1.8, SLATE, { Secret, { seats = { state.turn } } })
    end
  end
  local pile = { text = "Pile: " .. #state.pile, size = 0.55, colour = WHITE }
  draw_card(draw, "pile", nil, vec2(1.8, 1.7), 2.8, #state.pile > 0 and BLUE or 0, { view.Label, pile })
end

--- A claim in words, such as "two 5s".
---@param cards integer
---@return string
local function claim_of(cards)
  return (({ "one %d", "two %ds", "three %ds" })[cards] or ""):format(state.number)
end

---@param world retick.World
---@param draw bluff.Draw
local function draw_screen(world, draw)
  for _, player in ipairs(world:players()) do
    local seat = player.seat
    local value = ("%d · ★%d"):format(#state.hands[seat], world:profile(seat):tally("wins"))
    local colour = seat == state.turn and GOLD or WHITE
    draw("seat " .. seat, { view.Hud, { place = "board", label = player.name, value = value, colour = colour } })
    draw("bluffs " .. seat, { view.Statistic, { seat = seat, label = "Bluffs", value = state.bluffs[seat] } })
    draw("catches " .. seat, { view.Statistic, { seat = seat, label = "Catches", value = state.catches[seat] } })
  end
  if state.phase == "over" then
    return
  end
  -- A name comes last, where a long one can be cut.
  local titles = {
    play = ("%ds are due from %s"):format(state.number, name_of(world, state.turn)),
    doubt = ("A claim of %s by %s"):format(claim_of(#state.played), name_of(world, state.claimant)),
    reveal = "The claim was " .. claim_of(#state.played),
  }
  local text = state.phase == "reveal" and state.news or HELP
  draw("panel", { view.Panel, { anchor = "lower-edge", title = titles[state.phase], text = text, colour = GOLD } })
  local function button(index, label, disabled)
    local row = { panel = state.drawn.panel, index = index, label = label, disabled = disabled }
    -- A label tells how many cards have been picked, which is not yet for others to know.
    draw("button " .. index, { view.Button, row }, { Secret, { seats = { state.turn } } })
  end
  if state.phase ~= "reveal" then
    draw("clock")
  end
  local picks = #picked_places()
  if state.phase == "play" then
    button(PLAY, picks > 0 and "Claim " .. claim_of(picks) or "Pick 1 to 3 cards", picks == 0)
  elseif state.phase == "doubt" then
    button(BELIEVE, "Believe it")
    button(CALL, "Call the bluff")
  end
end

--- Entities last for as long as their keys are drawn, so that a page is sent only what changes for it.
---@param world retick.World
local function show(world)
  local unused = state.drawn
  local function draw(key, ...)
    state.drawn[key] = unused[key] or world:spawn()
    unused[key] = nil
    for _, part in ipairs({ ... }) do
      world:set(state.drawn[key], part[1], part[2])
    end
  end
  if state.is_stale then
    state.drawn, state.is_stale = {}, false
    draw_cards(draw)
    draw_screen(world, draw)
    for _, entity in pairs(unused) do
      world:despawn(entity)
    end
  end
  if state.drawn.clock then
    local left = math.max(0, math.ceil(TURN_SECONDS:get() - (world.tick - state.began) * world.dt))
    world:set(state.drawn.clock, view.Hud, { label = "Time", value = left, fraction = left / TURN_SECONDS:get() })
  end
end

--- The host gives each person a verdict however the match ends, so quitting dodges nothing.
---@param world retick.World
local function remember(world)
  local tallies = { won = "wins", lost = "losses", forfeited = "forfeits" }
  for _, verdict in ipairs(world:applied(rt.Verdict)) do
    if tallies[verdict.ending] then
      world:emit(rt.Remember, { person = verdict.person, name = tallies[verdict.ending], update = "add", amount = 1 })
    end
  end
end

---@param rules retick.Rules
local function declare(rules)
  local cards = { Position, Secret, view.Shape, view.Label, view.Pick }
  local screen = { view.Hud, view.Panel, view.Button, view.Statistic }
  rules:parameter(TURN_SECONDS):parameter(MINUTES):keep("state", state)
  rules:system("deal", { stage = "setup", writes = { view.Theme } }, deal)
  rules:system("time", { posts = { Choice }, referees = true }, keep_time)
  rules:system("obey", { resolves = { Choice }, needs_effects = true, referees = true }, function(world)
    world:handle(Choice, function(choice)
      obey(world, choice)
    end)
  end)
  rules:system("remember", { stage = "react", observes = { rt.Verdict }, needs_effects = true }, remember)
  rules:system("show", { stage = "show", spawns = cards, writes = screen, despawns = true }, show)
end

---@return retick.Game
local function game()
  local deck = { name = "deck", label = "Special cards", choices = { "joker", "bomb", "spy" }, copies = 2 }
  deck.default = { "joker", "bomb" }
  return {
    mod_name = "bluff",
    title = "Bluff",
    about = "Get rid of your cards. Lie when you must, and catch the others lying.",
    maps = { "card-table" },
    line_ups = {
      { mode = "ffa", teams = { 1, 1, 1 } },
      { mode = "duel", teams = { 1, 1 } },
      { mode = "ffa", teams = { 1, 1, 1, 1 } },
    },
    frame_ms = 50,
    rewind_ms = 0,
    options = { deck },
  }
end

return { rules = declare, game = game }

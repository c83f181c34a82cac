-- A game that shows one of everything a page can be asked for, and writes each choice that it hears on a panel.

local rt = require("retick")

local Position, vec2, view = rt.Position, rt.vec2, rt.view
local Button, Panel, Statistic = view.Button, view.Panel, view.Statistic

-- The tests make a second game of this file, with secrets.
local HAS_SECRETS = false

local FIRE = rt.Control("fire", "press", { label = "Fire", keys = { "MouseLeft", "Space" } })
local USE = rt.Control("use", "press", { label = "Use", keys = { "KeyE", "MouseRight" } })
local SHEET, CHIME, HUM = view.Asset("sheet.svg"), view.Asset("chime.wav"), view.Asset("hum.wav")
local RED, GREEN, BLUE = view.rgb(0xff0000), view.rgb(0x00ff00), view.rgb(0x0000ff)
local KNOCK, VANISH, HUSH, FINISH, LOCKED, WORD = 1, 2, 3, 4, 5, 6
local DECK = { "ace", "ace", "two" }

local heard = {}
local door, log, knock, hum

local function at(x, y)
  return { Position, { at = vec2(x, y) } }
end

local function add_panels(world)
  local text = "Knock, or say the word. <img src=x onerror=alert(1)>\n" .. ("Long"):rep(16)
  door = world:spawn({ Panel, { anchor = "lower-edge", title = "<b>Door</b>", text = text, colour = GREEN } })
  knock = world:spawn({ Button, { panel = door, index = KNOCK, label = "Knock" } })
  for index, label in pairs({ [VANISH] = "Vanish", [HUSH] = "Hush", [FINISH] = "Finish", [LOCKED] = "<i>No</i>" }) do
    world:spawn({ Button, { panel = door, index = index, label = label, disabled = index == LOCKED } })
  end
  world:spawn({ view.TextBox, { panel = door, index = WORD, label = "The word" } })
  log = world:spawn({ Panel, { anchor = "left-side", title = "Heard", text = "Nothing" } })
  local profile = world:profile(0)
  local brought = profile:option("hat") .. ": " .. table.concat(profile:picks("deck"), " ")
  world:spawn({ Panel, { anchor = "right-side", title = "Brought", text = brought } })
  world:spawn({ view.Hud, { place = "top", label = "Round", value = "1" } })
  world:spawn({ view.Hud, { place = "bottom", label = "Coins", value = "3" } })
  for _, player in ipairs(world:players()) do
    world:spawn({ view.Hud, { place = "board", label = player.name, value = "0" } })
  end
end

local function add_pictures(world)
  -- The disc is the older entity, and is on top by its layer alone.
  world:spawn(
    at(4, 2),
    { view.Shape, { size = vec2(3, 3), fill = BLUE, layer = 2 } },
    { view.Pick, { index = 11, label = "Disc" } }
  )
  world:spawn(
    at(4, 2),
    { view.Shape, { form = "rect", size = vec2(3, 3), fill = RED, layer = 1 } },
    { view.Pick, { index = 10, label = "Card" } }
  )
  -- The sheet's four columns are red, green, blue and white.
  world:spawn(
    at(10, 2),
    { view.Sprite, { image = SHEET.id, size = vec2(4, 3) } },
    { view.Crop, { corner = vec2(4, 0), size = vec2(8, 4), flip_x = true, crisp = true } },
    { view.Pick, { index = 12, label = "Sprite" } }
  )
  world:spawn(at(8, 6), { view.Shape, { form = "rect", size = vec2(14, 2), fill = BLUE, layer = 1 } })
  for x, layer in pairs({ [4] = 0, [12] = 1 }) do
    world:spawn(
      at(x, 6),
      { view.Bar, { fraction = 1, width = 3, colour = GREEN } },
      { view.Label, { text = "Layer " .. layer, offset = vec2(0, -1), size = 0.8, colour = GREEN } },
      { view.Layer, { layer = layer } }
    )
  end
end

local function enter(world)
  add_panels(world)
  add_pictures(world)
  hum = world:spawn({ view.Loop, { sound = HUM.id, volume = 1 } })
  world:emit(view.Sound, { sound = CHIME.id, at = vec2(8, 4), volume = 1 })
end

local function hear(world)
  world:handle(rt.Choice, function(choice)
    table.insert(heard, choice.text == "" and choice.index or choice.text)
    world:set(log, Panel, { anchor = "left-side", title = "Heard", text = table.concat(heard, ",") })
    if choice.index == KNOCK then
      world:set(knock, Button, { panel = door, index = KNOCK, label = "Knock again" })
    elseif choice.index == VANISH or choice.index == 12 then
      world:despawn(choice.source)
    elseif choice.index == HUSH then
      world:despawn(hum)
    elseif choice.index == FINISH then
      world:spawn({ Statistic, { seat = 0, order = 2, label = "<b>Heard</b>", value = tostring(#heard) } })
      world:spawn({ Statistic, { seat = 0, order = 1, label = "Coins", value = "3" } })
      world:spawn({ Statistic, { seat = 1, label = "Coins", value = "0" } })
      world:finish({ 0, 1 })
    end
  end)
end

local function declare(rules)
  local shown = { Position, Panel, Button, view.TextBox, view.Pick, view.Hud, view.Shape, view.Sprite, view.Crop }
  for _, component in ipairs({ view.Bar, view.Label, view.Layer, view.Loop, HAS_SECRETS and rt.Secret or nil }) do
    table.insert(shown, component)
  end
  rules:control(FIRE):control(USE):assets(SHEET, CHIME, HUM)
  rules:system("enter", { stage = "setup", spawns = shown }, enter)
  rules:system("hear", {
    resolves = { rt.Choice },
    writes = { Panel, Button },
    spawns = { Statistic },
    despawns = true,
    referees = true,
  }, hear)
end

local function game()
  return {
    mod_name = "parlour",
    title = "Parlour",
    about = "Things to press.",
    maps = { "parlour" },
    line_ups = { { mode = "duel", teams = { 1, 1 } } },
    options = {
      { name = "hat", label = "<b>Hat</b>", choices = { "cap", "crown" }, default = { "cap" } },
      { name = "deck", label = "Deck", choices = { "ace", "two", "six" }, default = DECK, copies = 2 },
    },
  }
end

return { rules = declare, game = game }

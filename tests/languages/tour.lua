-- Does what tour.rs does.

local odd = require("odd")
local rt = require("retick")

local Actor, Hurt, Owner, Position, Velocity = rt.Actor, rt.Hurt, rt.Owner, rt.Position, rt.Velocity
local view, rgb = rt.view, rt.view.rgb

local ZAP = rt.Control("zap", "hold", { label = "Zap", keys = { "KeyZ", "MouseLeft" } })
local TRICK = rt.Parameter.text("trick", "", "What to do on tick 10")
local REACH = rt.Parameter.number("reach", 20.5, "How far", { 1, 50 })
local LOUD = rt.Parameter.flag("loud", true, "Whether to log")
local BELL = view.Asset("arena-hit.wav")

local diary = { zaps = { [0] = 0 }, last = rt.vec2(0, 0 / 0) }

---@async
---@param me retick.Caster
local function zap(me)
  local line = me:spawn({ view.Line, { to = me:aim(), target = me.id, layer = -2 } })
  me:on_end(function()
    me:despawn(line)
  end)
  me:next_frame()
  -- A cast can wait inside a protected call.
  assert(pcall(me.wait, me, 40))
  local function is_held()
    return me:held()
  end
  if me:channel_while(200, is_held) then
    diary.zaps[0] = diary.zaps[0] + 1
    for _, target in ipairs(me:foes_within(REACH:get())) do
      me:post(Hurt, { source = me.id, target = target, amount = rt.random.below(8) })
      me:post(odd.OddCrack, { source = me.id })
    end
  end
  me:wait_until(function()
    return me.tick % 8 == 0
  end)
  me:start_cooldown(100)
end

---@param world retick.World
local function armour(world)
  world:handle(Hurt, function(hurt)
    hurt.amount = hurt.amount // 2
    return hurt.amount > 0
  end)
end

---@param world retick.World
---@param pawns retick.Query
local function stun(world, pawns)
  for pawn in pawns:each() do
    if not world:has(pawn, Actor) and rt.random.chance(0.2) then
      world:set(pawn, Actor)
    end
  end
  for _, hurt in ipairs(world:applied(Hurt)) do
    if hurt.amount == 3 then
      world:remove(hurt.target, Actor)
    end
  end
end

---@param world retick.World
local function show(world)
  local lasso = world:control(0, odd.ODD_LASSO)
  if not lasso.active then
    return
  end
  for old in world:all(odd.Odd3dThing):each() do
    world:despawn(old)
  end
  local pawn, seen = table.unpack(world:all_seen(0, Position)[2])
  local wall = assert(world:raycast(lasso.origin, lasso.origin + rt.vec2(100, 0)))
  local other = assert(world:get_seen(1, pawn, Position))
  local sprite = { image = BELL.id, size = world.map.walls[2].max, angle = wall.distance, tint = rgb(0x102030, 1.5) }
  local thing = world:spawn(
    { odd.Odd3dThing },
    { Velocity, { per_second = seen.at - other.at + wall.normal } },
    { view.Sprite, sprite },
    { view.Label, { text = world.map.name .. " " .. ("€"):rep(20), offset = wall.at } },
    { view.Bar, { fraction = world.dt, colour = rgb(0xffffff, 0.5) } },
    { view.Attach, { to = pawn, offset = lasso.at } },
    { view.Focus, { width = world:single(odd.ArenaShape).cracks } },
    { view.Only, { seat = 1 } }
  )
  world:update(thing, view.Sprite, function(row)
    row.layer = 3
  end)
  world:set_single(view.Theme, { floor = diary.zaps[0] })
  world:emit(odd.OddPing, { tick = world:after(17) })
  world:emit(view.Sound, { sound = BELL.id })
  world:emit(view.Notice, { text = "né", only = 1 })
  world:emit(view.Beam, { from = lasso.origin, colour = rgb(0x102030, -0.5) })
  if LOUD:get() and world:exists(thing) then
    print(world:players()[1].name, "lassoes on", world.tick)
  end
end

---@param world retick.World
local function trick(world)
  local chosen = world.tick == 10 and TRICK:get()
  if chosen == "throw" then
    error("no luck")
  elseif chosen == "undeclared" then
    world:has(0, odd.Fighter)
  elseif chosen == "confused" then
    world:emit(Hurt --[[@as any]], {})
  elseif chosen == "single" then
    world:single(Position)
  elseif chosen == "overflow" then
    world:emit(odd.OddPing, { tick = 1 << 32 })
  elseif chosen == "misspelt" then
    world:emit(odd.OddPing, { tock = 1 })
  elseif chosen == "file" then
    assert(io.open("notes.txt"))
  elseif chosen == "platform" then
    local millis = math.floor(os.clock() * 1000 + 0.5)
    print(os.time() * 1000 + millis, os.date("%Y"), millis)
    io.stderr:write(math.random(1 << 30), " ", math.random(), "\n")
  end
end

---@param world retick.World
local function shake(world)
  world:emit(view.Shake, {})
end

---@param rules retick.Rules
return function(rules)
  rules:parameter(TRICK):parameter(REACH):parameter(LOUD):assets(BELL):control(odd.ODD_LASSO):event(odd.OddPing)
  rules:keep("diary", diary)
  rules:ability(ZAP, { posts = { Hurt, odd.OddCrack }, spawns = { view.Line }, despawns = true }, zap)
  rules:system("armour", { adjusts = { Hurt } }, armour)
  rules:system(
    "stun",
    { stage = "react", after = { "odd.count" }, query = { Owner }, observes = { Hurt }, writes = { Actor } },
    stun
  )
  local spawns =
    { odd.Odd3dThing, Velocity, view.Sprite, view.Label, view.Bar, view.Attach, view.Focus, view.Only, view.Theme }
  rules:system(
    "show",
    { stage = "show", rewinds = { Position }, reads = { odd.ArenaShape }, despawns = true, spawns = spawns },
    show
  )
  rules:system("trick", {}, trick)
  rules:system("rows", { query = { view.Line }, needs_rows = true }, shake)
  rules:system("effects", { observes = { Hurt }, needs_effects = true }, shake)
  rules:system("controls", { needs_controls = { ZAP, odd.ODD_LASSO } }, shake)
end

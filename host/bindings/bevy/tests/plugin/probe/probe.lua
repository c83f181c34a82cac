-- A game for the tests. It has every kind of field and control, and reports what seat 0 does.

local rt = require("retick")

local field, Position = rt.field, rt.Position

local SPEED = 5
local SHIELD = rt.Control("shield", "hold", { label = "Shield", keys = { "Space" } })
local MARK = rt.Control("mark", "press", { label = "Mark", keys = { "KeyF" } })
local SELECT = rt.Control("select", "drag", { label = "Select", keys = { "MouseLeft" } })

local Pawn = rt.Component("probe.pawn", {
  field.text("name", 12),
  field.int("debt"),
  field.uint("marks"),
  field.float("top_speed"),
  field.flag("shielded"),
  field.entity("marker"),
  field.vec2("aim"),
  field.array("type", field.uint, 3),
})
local Marker = rt.Component("probe.marker", {})
local Operated = rt.Event("probe.operated", { field.text("control", 8), field.vec2("at"), field.vec2("origin") })

local function enter(world)
  local pawn = { name = "Zoë", debt = -3, top_speed = SPEED, type = { 7, 8, 9 } }
  world:spawn({ Position, { at = world.map.starts[1] } }, { Pawn, pawn })
end

--- The first press places a marker, the second takes it off the map, and the third destroys it.
local function mark(world, pawn, at)
  pawn.marks = pawn.marks + 1
  if pawn.marks % 3 == 1 then
    pawn.marker = world:spawn({ Position, { at = at } }, { Marker }, { rt.view.Hud, { label = "Marker" } })
  elseif pawn.marks % 3 == 2 then
    world:remove(pawn.marker, Position)
    world:remove(pawn.marker, Marker)
  else
    world:despawn(pawn.marker)
    pawn.marker = 0
  end
end

local function obey(world, pawns)
  for _, pawn, position in pawns:each() do
    position.at = position.at + world:control(0, rt.MOVE).at * SPEED * world.dt
    pawn.top_speed = SPEED
    pawn.aim = world:control(0, rt.AIM).at
    pawn.shielded = world:control(0, SHIELD).active
    local press, drag = world:control(0, MARK), world:control(0, SELECT)
    if press.active then
      world:emit(Operated, { control = "mark", at = press.at })
      mark(world, pawn, press.at)
    end
    if drag.active then
      world:emit(Operated, { control = "select", at = drag.at, origin = drag.origin })
    end
  end
end

local function declare(rules)
  rules:control(rt.MOVE):control(rt.AIM):control(SHIELD):control(MARK):control(SELECT):event(Operated)
  rules:system("enter", { stage = "setup", spawns = { Position, Pawn } }, enter)
  rules:system("obey", {
    query = { Pawn, Position },
    writes = { Pawn, Position },
    spawns = { Position, Marker, rt.view.Hud },
    despawns = true,
  }, obey)
end

local function game()
  return {
    mod_name = "probe",
    title = "Probe",
    about = "Try every control.",
    maps = { "probe" },
    line_ups = { { mode = "duel", teams = { 1, 1 } } },
    frame_ms = 20,
  }
end

return { rules = declare, game = game }

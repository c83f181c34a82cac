-- The game that the tests of `physics` play. Each puts its own lines in `act`.
-- luacheck: no unused

local rt = require("retick")

local physics, vec2 = rt.physics, rt.vec2
local balls = {}
local it, all

local function act(world)
  local tick = world.tick
  local function ball(x, y, speed_x, speed_y, collider)
    collider = collider or {}
    collider.size = vec2(1, 1)
    local entity = world:spawn(
      { rt.Position, { at = vec2(x, y) } },
      { rt.Velocity, { per_second = vec2(speed_x, speed_y) } },
      { physics.RigidBody },
      { physics.Collider, collider }
    )
    table.insert(balls, entity)
    return entity
  end
  local function gravity(x, y)
    world:set_single(physics.Gravity, { pull = vec2(x, y) })
  end
  -- EACH FRAME
end

local function log_contacts(world)
  for _, contact in ipairs(world:applied(physics.Contact)) do
    local is_wall = not contact.other or contact.other == 0
    print(("%s %s"):format(is_wall and "wall" or "body", contact.began))
  end
end

local function rules(declare)
  local rows = { rt.Position, rt.Velocity, physics.RigidBody, physics.Collider, physics.Rotation, physics.Gravity }
  declare:control(rt.MOVE)
  declare:system("act", { spawns = rows, despawns = true, posts = { physics.Impulse } }, act)
  declare:system("log", { stage = "react", observes = { physics.Contact } }, log_contacts)
end

local function game()
  return {
    mod_name = "table",
    title = "Table",
    about = "Bodies for tests.",
    maps = { "yard" },
    abilities = { "physics" },
    line_ups = { { mode = "duel", teams = { 1, 1 } } },
  }
end

return { rules = rules, game = game }

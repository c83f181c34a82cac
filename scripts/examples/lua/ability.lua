-- Blink strike: channel, jump towards the aim, and hurt the foes at the far end.
-- In a project, `require("game")` gives the game's own components, effects and controls.

local rt = require("retick")

local KEY = rt.Control("blink", "press", { label = "Blink", keys = { "KeyF" } })
local DAMAGE = rt.Parameter.integer("damage", 40, "What each foe loses", { 0, 1000 })

---@async
---@param me retick.Caster
local function strike(me)
  me:channel(300)
  me:teleport(me:aim():clamp_length_max(6))
  for _, foe in ipairs(me:foes_within(2)) do
    me:post(rt.Hurt, { source = me.id, target = foe, amount = DAMAGE:get() })
  end
  me:emit(rt.view.Burst, { at = me:position(), radius = 2, colour = rt.view.rgb(0xb388ff), sparks = 12, millis = 300 })
  me:start_cooldown(2000)
end

---@param rules retick.Rules
local function declare(rules)
  rules:parameter(DAMAGE)
  rules:ability(KEY, { writes = { rt.Position }, posts = { rt.Hurt } }, strike)
end

return { rules = declare }

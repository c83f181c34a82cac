-- Write Retick game rules in Lua. A script is ordinary code with ordinary state: the host snapshots the interpreter's
-- memory, so variables, closures and suspended coroutines all roll back by themselves.
--
-- The main file returns a table with the function `rules` for an ability script, `rules` and `game` for a variant
-- script, or `attributes` for a scoring script. Durations are in milliseconds of match time.
--
-- Require only `retick`, and `retick.testing` in tests. The other modules, and names that begin with `_`, are the
-- SDK's own.

local common = require("retick.common")
local data = require("retick.data")
local scoring = require("retick.scoring")
local settings = require("retick.settings")
local Vec2 = require("retick.vec2")

---@class retick: retick.common
---@field physics retick.physics
local retick = {
  Component = data.Component,
  Effect = data.Effect,
  Event = data.Event,
  field = require("retick.field"),
  Control = settings.Control,
  Parameter = settings.Parameter,
  Attribute = scoring.Attribute,
  holds = scoring.holds,
  Vec2 = Vec2,
  vec2 = Vec2.new,
  log = require("retick.log"),
  random = require("retick.random"),
  view = require("retick.view"),
}

for name, value in pairs(common) do
  retick[name] = value
end

-- Few scripts use `physics`, so it is loaded only when one reads it.
return setmetatable(retick, {
  __index = function(_, key)
    return key == "physics" and require("retick.physics") or nil
  end,
})

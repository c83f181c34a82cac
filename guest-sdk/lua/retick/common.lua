-- What games and add-ons agree on. A game that uses these works with add-ons that do.
-- Generated from `guest-sdk/definitions.toml`.

local data = require("retick.data")
local field = require("retick.field")
local settings = require("retick.settings")

---@class retick.common
local common = {}

--- Where a player wants to go.
common.MOVE = settings.Control("move", "stick", {
  label = "Move",
  keys = { "KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight" },
})

--- The point that a player aims at.
common.AIM = settings.Control("aim", "pointer", {
  label = "Aim",
  keys = {},
})

---@class retick.Position
---@field at retick.Vec2 In map units, from the top left corner.

--- Where an entity is. The host searches by it, and pages draw at it.
---@type retick.Component<retick.Position>
common.Position = data.Component("position", {
  field.vec2("at"),
})

---@class retick.Velocity
---@field per_second retick.Vec2 In map units.

--- How fast an entity moves. The game's systems in the `motion` stage act on it.
---@type retick.Component<retick.Velocity>
common.Velocity = data.Component("velocity", {
  field.vec2("per_second"),
})

---@class retick.Owner
---@field seat integer The seat.
---@field team integer That seat's team.

--- Whose an entity is.
---@type retick.Component<retick.Owner>
common.Owner = data.Component("owner", {
  field.uint("seat"),
  field.uint("team"),
})

---@class retick.Actor

--- Marks an entity that casts its owner's abilities. Taking it away cancels its casts.
---@type retick.Component<retick.Actor>
common.Actor = data.Component("actor", {})

---@class retick.Body
---@field radius number In map units.

--- Makes an entity a circle that can be hit.
---@type retick.Component<retick.Body>
common.Body = data.Component("body", {
  field.float("radius"),
})

---@class retick.Hurt
---@field source integer Who gets the credit: the actor, rather than its missile.
---@field target integer Who is hurt.
---@field amount integer How much.

--- Damage. As applied, `amount` is what the target really lost, and one that did nothing is left
--- out.
---@type retick.Effect<retick.Hurt>
common.Hurt = data.Effect("hurt", {
  field.entity("source"),
  field.entity("target"),
  field.uint("amount"),
})

---@class retick.Heal
---@field source integer Who gets the credit.
---@field target integer Who is healed.
---@field amount integer How much.

--- Healing. As applied, `amount` is what the target really gained, and one that did nothing is left
--- out.
---@type retick.Effect<retick.Heal>
common.Heal = data.Effect("heal", {
  field.entity("source"),
  field.entity("target"),
  field.uint("amount"),
})

return common

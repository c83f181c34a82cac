-- Rigid bodies, which the built-in script `physics` moves.
-- Generated from `guest-sdk/definitions.toml`.

local data = require("retick.data")
local field = require("retick.field")

---@class retick.physics
local physics = {}

---@class retick.RigidBody
---@field motion "dynamic"|"kinematic"|"fixed" What moves it.
---@field mass number 0 counts as 1.
---@field drag number How fast it slows down, for each second.

--- Has `physics` move an entity with a `position`, and with a `velocity` if it has one.
---@type retick.Component<retick.RigidBody>
physics.RigidBody = data.Component("physics.rigid-body", {
  field.choice("motion", { "dynamic", "kinematic", "fixed" }),
  field.float("mass"),
  field.float("drag"),
})

---@class retick.Collider
---@field outline "ball"|"box" Its outline.
---@field size retick.Vec2 Its width and height.
---@field bounce number The share of its speed that it keeps in a collision, from 0 to 1.
---@field friction number How much it grips, usually from 0 to 1.
---@field sensor boolean Whether others pass through it. It still reports contacts.

--- The extent of a rigid body. Without a rigid body, the entity is fixed.
---@type retick.Component<retick.Collider>
physics.Collider = data.Component("physics.collider", {
  field.choice("outline", { "ball", "box" }),
  field.vec2("size"),
  field.float("bounce"),
  field.float("friction"),
  field.flag("sensor"),
})

---@class retick.Rotation
---@field angle number Clockwise from the right.
---@field spin number In radians a second.

--- Lets a rigid body turn.
---@type retick.Component<retick.Rotation>
physics.Rotation = data.Component("physics.rotation", {
  field.float("angle"),
  field.float("spin"),
})

---@class retick.Gravity
---@field pull retick.Vec2 In map units a second, for each second.

--- What pulls every dynamic body. There is none at first.
---@type retick.Component<retick.Gravity>
physics.Gravity = data.Component("physics.gravity", {
  field.vec2("pull"),
}, { singleton = true })

---@class retick.Impulse
---@field source integer Who gets the credit.
---@field target integer The body.
---@field push retick.Vec2 The change of its velocity, times its mass.

--- Pushes a dynamic body, which moves that way from the next frame on.
---@type retick.Effect<retick.Impulse>
physics.Impulse = data.Effect("physics.impulse", {
  field.entity("source"),
  field.entity("target"),
  field.vec2("push"),
})

---@class retick.Contact
---@field source integer One of them.
---@field other integer The other, or none for a wall or an edge of the map.
---@field began boolean Whether they touch now.

--- Two colliders have begun or ceased to touch. `physics` posts it once for each of the two.
---@type retick.Effect<retick.Contact>
physics.Contact = data.Effect("physics.contact", {
  field.entity("source"),
  field.entity("other"),
  field.flag("began"),
})

return physics

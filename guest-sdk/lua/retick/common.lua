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

---@class retick.Secret
---@field seats integer[] The seats that see it.
---@field teams integer[] The teams that see it.

--- Hides an entity from all but these seats and teams. Declaring it keeps the match on the server.
---@type retick.Component<retick.Secret>
common.Secret = data.Component("retick.secret", {
  field.set("seats"),
  field.set("teams"),
})

---@class retick.Choice
---@field source integer The button, text box or entity that was chosen, or none.
---@field seat integer Who chose.
---@field index integer The `index` of what was chosen.
---@field text string What was typed.

--- What a player has chosen. The host posts it, and so can a script for a computer player.
---@type retick.Effect<retick.Choice>
common.Choice = data.Effect("retick.choice", {
  field.entity("source"),
  field.uint("seat"),
  field.uint("index"),
  field.text("text", 64),
})

---@class retick.Verdict
---@field source integer None.
---@field person integer Tells apart those who have had one seat.
---@field seat integer The seat that they had.
---@field ending "undecided"|"won"|"drew"|"lost"|"forfeited" How it ended for them.

--- How the match has ended for one person. The host posts one for each, in the closing frame.
---@type retick.Effect<retick.Verdict>
common.Verdict = data.Effect("retick.verdict", {
  field.entity("source"),
  field.uint("person"),
  field.uint("seat"),
  field.choice("ending", { "undecided", "won", "drew", "lost", "forfeited" }),
})

---@class retick.Remember
---@field person integer As in their verdict.
---@field name string The number's name.
---@field update "add"|"raise" What is done to it.
---@field amount integer By or to how much.

--- Changes a number in a person's record. Only a frame with verdicts may emit it.
---@type retick.Event<retick.Remember>
common.Remember = data.Event("retick.remember", {
  field.uint("person"),
  field.text("name", 32),
  field.choice("update", { "add", "raise" }),
  field.int("amount"),
})

return common

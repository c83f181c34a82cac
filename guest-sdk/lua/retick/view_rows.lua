-- The components that pages draw, and the events that they play.
-- Generated from `guest-sdk/definitions.toml`.

local data = require("retick.data")
local field = require("retick.field")

---@class retick.view_rows
local view_rows = {}

---@class retick.Shape
---@field form "circle"|"rect"|"triangle"|"diamond"|"cross" Its outline.
---@field size retick.Vec2 Its width and height.
---@field angle number Its rotation.
---@field fill integer The colour inside.
---@field stroke integer The colour of its edge.
---@field glow number How far a halo of its colour reaches.
---@field layer integer Higher layers cover lower ones.

--- A filled or outlined shape.
---@type retick.Component<retick.Shape>
view_rows.Shape = data.Component("view.shape", {
  field.choice("form", { "circle", "rect", "triangle", "diamond", "cross" }),
  field.vec2("size"),
  field.float("angle"),
  field.uint("fill"),
  field.uint("stroke"),
  field.float("glow"),
  field.int("layer"),
})

---@class retick.Sprite
---@field image integer The file.
---@field size retick.Vec2 Its width and height.
---@field angle number Its rotation.
---@field tint integer Multiplies its colours and opacity. The default leaves it as it is.
---@field layer integer Higher layers cover lower ones.

--- An image, drawn over a shape of the same layer.
---@type retick.Component<retick.Sprite>
view_rows.Sprite = data.Component("view.sprite", {
  field.uint("image"),
  field.vec2("size"),
  field.float("angle"),
  field.uint("tint"),
  field.int("layer"),
})

---@class retick.Line
---@field to retick.Vec2 The point on the map where it ends, unless `target` is set.
---@field target integer The entity where it ends.
---@field width number Its thickness.
---@field colour integer Its colour.
---@field layer integer Higher layers cover lower ones.

--- A line from the entity to `target`, or to the point `to` if there is none.
---@type retick.Component<retick.Line>
view_rows.Line = data.Component("view.line", {
  field.vec2("to"),
  field.entity("target"),
  field.float("width"),
  field.uint("colour"),
  field.int("layer"),
})

---@class retick.Label
---@field text string What it says.
---@field offset retick.Vec2 From the entity to its centre.
---@field size number The height of its letters.
---@field colour integer Its colour.

--- Text on the map, above every layer.
---@type retick.Component<retick.Label>
view_rows.Label = data.Component("view.label", {
  field.text("text", 32),
  field.vec2("offset"),
  field.float("size"),
  field.uint("colour"),
})

---@class retick.Bar
---@field fraction number How full it is, from 0 to 1.
---@field offset retick.Vec2 From the entity to its centre.
---@field width number Its length.
---@field colour integer The colour of the full part.

--- A gauge on the map, above every layer.
---@type retick.Component<retick.Bar>
view_rows.Bar = data.Component("view.bar", {
  field.float("fraction"),
  field.vec2("offset"),
  field.float("width"),
  field.uint("colour"),
})

---@class retick.Attach
---@field to integer The entity to follow.
---@field offset retick.Vec2 From that entity to this one.

--- Draws this entity at another one's position, and not at all while that has none.
---@type retick.Component<retick.Attach>
view_rows.Attach = data.Component("view.attach", {
  field.entity("to"),
  field.vec2("offset"),
})

---@class retick.Focus
---@field width number How much of the map's width to show, or 0 for the whole map.

--- Marks the entity that its owner's page centres on and points out as theirs.
---@type retick.Component<retick.Focus>
view_rows.Focus = data.Component("view.focus", {
  field.float("width"),
})

---@class retick.Hud
---@field place "top"|"board"|"bottom"|"centre" Where it goes.
---@field order integer Lower ones come first in their place.
---@field label string What it is.
---@field value string What it reads.
---@field fraction number Above 0, adds a gauge that is this full, up to 1.
---@field colour integer Its accent.

--- A value on the screen. Its entity needs no position.
---@type retick.Component<retick.Hud>
view_rows.Hud = data.Component("view.hud", {
  field.choice("place", { "top", "board", "bottom", "centre" }),
  field.int("order"),
  field.text("label", 32),
  field.text("value", 32),
  field.float("fraction"),
  field.uint("colour"),
})

---@class retick.Only
---@field seat integer The seat.

--- Shows this entity to one seat alone. It is no secret, as a peer and a recording hold the whole
--- state.
---@type retick.Component<retick.Only>
view_rows.Only = data.Component("view.only", {
  field.uint("seat"),
})

---@class retick.Theme
---@field floor integer The ground.
---@field grid integer Lines on the ground.
---@field wall integer The inside of walls.
---@field edge integer The edges of walls and of the map.

--- The colours of the map. A transparent one leaves the page's own.
---@type retick.Component<retick.Theme>
view_rows.Theme = data.Component("view.theme", {
  field.uint("floor"),
  field.uint("grid"),
  field.uint("wall"),
  field.uint("edge"),
}, { singleton = true })

---@class retick.Sound
---@field sound integer The file.
---@field at retick.Vec2 Where it comes from.
---@field volume number From 0 to 1.
---@field only integer? The only seat that hears it, wherever it is.

--- Plays a sound.
---@type retick.Event<retick.Sound>
view_rows.Sound = data.Event("view.sound", {
  field.uint("sound"),
  field.vec2("at"),
  field.float("volume"),
  field.optional_seat("only"),
})

---@class retick.Beam
---@field from retick.Vec2 Where it starts.
---@field to retick.Vec2 Where it ends.
---@field width number Its thickness.
---@field colour integer Its colour.
---@field millis integer How long it lasts.

--- Shows a line that fades.
---@type retick.Event<retick.Beam>
view_rows.Beam = data.Event("view.beam", {
  field.vec2("from"),
  field.vec2("to"),
  field.float("width"),
  field.uint("colour"),
  field.uint("millis"),
})

---@class retick.Burst
---@field at retick.Vec2 Its centre.
---@field radius number How far it spreads.
---@field colour integer Its colour.
---@field sparks integer The number of sparks.
---@field millis integer How long it lasts.

--- Shows a ring that spreads and fades, with sparks.
---@type retick.Event<retick.Burst>
view_rows.Burst = data.Event("view.burst", {
  field.vec2("at"),
  field.float("radius"),
  field.uint("colour"),
  field.uint("sparks"),
  field.uint("millis"),
})

---@class retick.Popup
---@field at retick.Vec2 Where it starts.
---@field text string What it says.
---@field colour integer Its colour.

--- Shows text that rises from a point and fades.
---@type retick.Event<retick.Popup>
view_rows.Popup = data.Event("view.popup", {
  field.vec2("at"),
  field.text("text", 16),
  field.uint("colour"),
})

---@class retick.Notice
---@field text string What it says.
---@field colour integer Its accent.
---@field only integer? The only seat that sees it.

--- Adds a line to the list of messages.
---@type retick.Event<retick.Notice>
view_rows.Notice = data.Event("view.notice", {
  field.text("text", 96),
  field.uint("colour"),
  field.optional_seat("only"),
})

---@class retick.Shake
---@field strength number How far, in map units.
---@field only integer? The only seat that feels it.

--- Shakes the screen.
---@type retick.Event<retick.Shake>
view_rows.Shake = data.Event("view.shake", {
  field.float("strength"),
  field.optional_seat("only"),
})

view_rows._EVENTS = {
  view_rows.Sound,
  view_rows.Beam,
  view_rows.Burst,
  view_rows.Popup,
  view_rows.Notice,
  view_rows.Shake,
}

return view_rows

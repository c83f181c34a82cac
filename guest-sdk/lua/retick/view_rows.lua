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

---@class retick.Crop
---@field corner retick.Vec2 The part's top left corner, in pixels of the image.
---@field size retick.Vec2 Its width and height in pixels, or 0, 0 for the whole image.
---@field flip_x boolean Whether left and right change places.
---@field flip_y boolean Whether top and bottom change places.
---@field crisp boolean Whether its pixels stay sharp when they are enlarged.

--- Says which part of its image the entity's sprite shows, and how.
---@type retick.Component<retick.Crop>
view_rows.Crop = data.Component("view.crop", {
  field.vec2("corner"),
  field.vec2("size"),
  field.flag("flip_x"),
  field.flag("flip_y"),
  field.flag("crisp"),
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

--- Text on the map, above every layer unless its entity has a `view.layer`.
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

--- A gauge on the map, above every layer unless its entity has a `view.layer`.
---@type retick.Component<retick.Bar>
view_rows.Bar = data.Component("view.bar", {
  field.float("fraction"),
  field.vec2("offset"),
  field.float("width"),
  field.uint("colour"),
})

---@class retick.Layer
---@field layer integer Higher layers cover lower ones.

--- Puts the entity's label and bar in a layer, over that layer's sprites.
---@type retick.Component<retick.Layer>
view_rows.Layer = data.Component("view.layer", {
  field.int("layer"),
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

---@class retick.Panel
---@field anchor "middle"|"left-side"|"right-side"|"lower-edge" Where it goes.
---@field order integer Lower ones come first at their anchor.
---@field title string Its heading.
---@field text string What it says.
---@field colour integer Its accent.

--- A box on the screen with wrapped text, which can hold buttons and text boxes.
---@type retick.Component<retick.Panel>
view_rows.Panel = data.Component("view.panel", {
  field.choice("anchor", { "middle", "left-side", "right-side", "lower-edge" }),
  field.int("order"),
  field.text("title", 48),
  field.text("text", 400),
  field.uint("colour"),
})

---@class retick.Button
---@field panel integer The panel.
---@field index integer Comes back in the choice. Lower ones come first on the panel.
---@field label string What it says.
---@field colour integer Its accent.
---@field disabled boolean Whether it is shown as out of use.

--- A button on a panel. Pressing it sends a `retick.choice`.
---@type retick.Component<retick.Button>
view_rows.Button = data.Component("view.button", {
  field.entity("panel"),
  field.uint("index"),
  field.text("label", 96),
  field.uint("colour"),
  field.flag("disabled"),
})

---@class retick.TextBox
---@field panel integer The panel.
---@field index integer Comes back in the choice. Lower ones come first on the panel.
---@field label string What it asks for.

--- A line on a panel in which a player types up to 64 bytes. Enter sends a `retick.choice`.
---@type retick.Component<retick.TextBox>
view_rows.TextBox = data.Component("view.text-box", {
  field.entity("panel"),
  field.uint("index"),
  field.text("label", 48),
})

---@class retick.Pick
---@field index integer Comes back in the choice.
---@field label string What a screen reader says.

--- Lets players pick the entity by its shape or sprite, which sends a `retick.choice`.
---@type retick.Component<retick.Pick>
view_rows.Pick = data.Component("view.pick", {
  field.uint("index"),
  field.text("label", 48),
})

---@class retick.Statistic
---@field seat integer Whose it is.
---@field order integer Lower ones come first.
---@field label string What it is.
---@field value string What it reads.

--- A figure beside a player's name on the results screen.
---@type retick.Component<retick.Statistic>
view_rows.Statistic = data.Component("view.statistic", {
  field.uint("seat"),
  field.int("order"),
  field.text("label", 32),
  field.text("value", 32),
})

---@class retick.Loop
---@field sound integer The file.
---@field volume number From 0 to 1.

--- Plays a sound over and over. It fades and pans with the entity's position, if that has one.
---@type retick.Component<retick.Loop>
view_rows.Loop = data.Component("view.loop", {
  field.uint("sound"),
  field.float("volume"),
})

---@class retick.Only
---@field seat integer The seat.

--- Shows this entity to one seat alone. Every peer still knows it: for a secret, use
--- `retick.secret`.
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

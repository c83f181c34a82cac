//! The components that pages draw, and the events that they play.

// Generated from `guest-sdk/definitions.toml`.

use super::{Asset, Colour};
use crate::{Component, Entity, Event, Field, Rules, Seat, Text, Vec2};

/// The outline of a shape.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// A circle or an ellipse.
    #[default]
    Circle,
    /// A rectangle.
    Rect,
    /// A triangle that points along the angle.
    Triangle,
    /// A rhombus.
    Diamond,
    /// A plus sign.
    Cross,
}

/// A place on the screen.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A row along the top, for the clock and the like.
    #[default]
    Top,
    /// A table at the side, for scores.
    Board,
    /// A row above the controls, for the player's own figures.
    Bottom,
    /// Large text in the middle, for announcements.
    Centre,
}

/// A part of the screen that holds panels.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Anchor {
    /// The middle.
    #[default]
    Middle,
    /// The left side.
    LeftSide,
    /// The right side.
    RightSide,
    /// Along the bottom.
    LowerEdge,
}

/// A filled or outlined shape.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.shape")]
pub struct Shape {
    /// Its outline.
    pub form: Form,
    /// Its width and height.
    pub size: Vec2,
    /// Its rotation.
    pub angle: f32,
    /// The colour inside.
    pub fill: Colour,
    /// The colour of its edge.
    pub stroke: Colour,
    /// How far a halo of its colour reaches.
    pub glow: f32,
    /// Higher layers cover lower ones.
    pub layer: i32,
}

/// An image, drawn over a shape of the same layer.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.sprite")]
pub struct Sprite {
    /// The file.
    pub image: Asset,
    /// Its width and height.
    pub size: Vec2,
    /// Its rotation.
    pub angle: f32,
    /// Multiplies its colours and opacity. The default leaves it as it is.
    pub tint: Colour,
    /// Higher layers cover lower ones.
    pub layer: i32,
}

/// Says which part of its image the entity's sprite shows, and how.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.crop")]
pub struct Crop {
    /// The part's top left corner, in pixels of the image.
    pub corner: Vec2,
    /// Its width and height in pixels, or 0, 0 for the whole image.
    pub size: Vec2,
    /// Whether left and right change places.
    pub flip_x: bool,
    /// Whether top and bottom change places.
    pub flip_y: bool,
    /// Whether its pixels stay sharp when they are enlarged.
    pub crisp: bool,
}

/// A line from the entity to `target`, or to the point `to` if there is none.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.line")]
pub struct Line {
    /// The point on the map where it ends, unless `target` is set.
    pub to: Vec2,
    /// The entity where it ends.
    pub target: Option<Entity>,
    /// Its thickness.
    pub width: f32,
    /// Its colour.
    pub colour: Colour,
    /// Higher layers cover lower ones.
    pub layer: i32,
}

/// Text on the map, above every layer unless its entity has a `view.layer`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.label")]
pub struct Label {
    /// What it says.
    pub text: Text<32>,
    /// From the entity to its centre.
    pub offset: Vec2,
    /// The height of its letters.
    pub size: f32,
    /// Its colour.
    pub colour: Colour,
}

/// A gauge on the map, above every layer unless its entity has a `view.layer`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.bar")]
pub struct Bar {
    /// How full it is, from 0 to 1.
    pub fraction: f32,
    /// From the entity to its centre.
    pub offset: Vec2,
    /// Its length.
    pub width: f32,
    /// The colour of the full part.
    pub colour: Colour,
}

/// Puts the entity's label and bar in a layer, over that layer's sprites.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.layer")]
pub struct Layer {
    /// Higher layers cover lower ones.
    pub layer: i32,
}

/// Draws this entity at another one's position, and not at all while that has none.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.attach")]
pub struct Attach {
    /// The entity to follow.
    pub to: Entity,
    /// From that entity to this one.
    pub offset: Vec2,
}

/// Marks the entity that its owner's page centres on and points out as theirs.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.focus")]
pub struct Focus {
    /// How much of the map's width to show, or 0 for the whole map.
    pub width: f32,
}

/// A value on the screen. Its entity needs no position.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.hud")]
pub struct Hud {
    /// Where it goes.
    pub place: Place,
    /// Lower ones come first in their place.
    pub order: i32,
    /// What it is.
    pub label: Text<32>,
    /// What it reads.
    pub value: Text<32>,
    /// Above 0, adds a gauge that is this full, up to 1.
    pub fraction: f32,
    /// Its accent.
    pub colour: Colour,
}

/// A box on the screen with wrapped text, which can hold buttons and text boxes.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.panel")]
pub struct Panel {
    /// Where it goes.
    pub anchor: Anchor,
    /// Lower ones come first at their anchor.
    pub order: i32,
    /// Its heading.
    pub title: Text<48>,
    /// What it says.
    pub text: Text<400>,
    /// Its accent.
    pub colour: Colour,
}

/// A button on a panel. Pressing it sends a `retick.choice`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.button")]
pub struct Button {
    /// The panel.
    pub panel: Entity,
    /// Comes back in the choice. Lower ones come first on the panel.
    pub index: u32,
    /// What it says.
    pub label: Text<96>,
    /// Its accent.
    pub colour: Colour,
    /// Whether it is shown as out of use.
    pub disabled: bool,
}

/// A line on a panel in which a player types up to 64 bytes. Enter sends a `retick.choice`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.text-box")]
pub struct TextBox {
    /// The panel.
    pub panel: Entity,
    /// Comes back in the choice. Lower ones come first on the panel.
    pub index: u32,
    /// What it asks for.
    pub label: Text<48>,
}

/// Lets players pick the entity by its shape or sprite, which sends a `retick.choice`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.pick")]
pub struct Pick {
    /// Comes back in the choice.
    pub index: u32,
    /// What a screen reader says.
    pub label: Text<48>,
}

/// A figure beside a player's name on the results screen.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.statistic")]
pub struct Statistic {
    /// Whose it is.
    pub seat: Seat,
    /// Lower ones come first.
    pub order: i32,
    /// What it is.
    pub label: Text<32>,
    /// What it reads.
    pub value: Text<32>,
}

/// Plays a sound over and over. It fades and pans with the entity's position, if that has one.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.loop")]
pub struct Loop {
    /// The file.
    pub sound: Asset,
    /// From 0 to 1.
    pub volume: f32,
}

/// Shows this entity to one seat alone. Every peer still knows it: for a secret, use
/// `retick.secret`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.only")]
pub struct Only {
    /// The seat.
    pub seat: Seat,
}

/// The colours of the map. A transparent one leaves the page's own.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.theme", singleton)]
pub struct Theme {
    /// The ground.
    pub floor: Colour,
    /// Lines on the ground.
    pub grid: Colour,
    /// The inside of walls.
    pub wall: Colour,
    /// The edges of walls and of the map.
    pub edge: Colour,
}

/// Plays a sound.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.sound")]
pub struct Sound {
    /// The file.
    pub sound: Asset,
    /// Where it comes from.
    pub at: Vec2,
    /// From 0 to 1.
    pub volume: f32,
    /// The only seat that hears it, wherever it is.
    pub only: Option<Seat>,
}

/// Shows a line that fades.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.beam")]
pub struct Beam {
    /// Where it starts.
    pub from: Vec2,
    /// Where it ends.
    pub to: Vec2,
    /// Its thickness.
    pub width: f32,
    /// Its colour.
    pub colour: Colour,
    /// How long it lasts.
    pub millis: u32,
}

/// Shows a ring that spreads and fades, with sparks.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.burst")]
pub struct Burst {
    /// Its centre.
    pub at: Vec2,
    /// How far it spreads.
    pub radius: f32,
    /// Its colour.
    pub colour: Colour,
    /// The number of sparks.
    pub sparks: u32,
    /// How long it lasts.
    pub millis: u32,
}

/// Shows text that rises from a point and fades.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.popup")]
pub struct Popup {
    /// Where it starts.
    pub at: Vec2,
    /// What it says.
    pub text: Text<16>,
    /// Its colour.
    pub colour: Colour,
}

/// Adds a line to the list of messages.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.notice")]
pub struct Notice {
    /// What it says.
    pub text: Text<96>,
    /// Its accent.
    pub colour: Colour,
    /// The only seat that sees it.
    pub only: Option<Seat>,
}

/// Shakes the screen.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "view.shake")]
pub struct Shake {
    /// How far, in map units.
    pub strength: f32,
    /// The only seat that feels it.
    pub only: Option<Seat>,
}

pub(crate) fn declare_events(rules: &mut Rules) {
    rules.event::<Sound>();
    rules.event::<Beam>();
    rules.event::<Burst>();
    rules.event::<Popup>();
    rules.event::<Notice>();
    rules.event::<Shake>();
}

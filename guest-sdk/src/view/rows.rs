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

/// Text on the map, above every layer.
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

/// A gauge on the map, above every layer.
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

/// Shows this entity to one seat alone. It is no secret, as a peer and a recording hold the whole
/// state.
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

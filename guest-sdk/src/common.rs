//! What games and add-ons agree on. A game that uses these works with add-ons that do.

// Generated from `guest-sdk/definitions.toml`.

use crate::{Component, Control, Effect, Entity, Seat, Vec2};

/// Where a player wants to go.
#[rustfmt::skip]
pub const MOVE: Control = Control::stick("move").label("Move")
    .keys(&["KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"]);

/// The point that a player aims at.
#[rustfmt::skip]
pub const AIM: Control = Control::pointer("aim").label("Aim");

/// Where an entity is. The host searches by it, and pages draw at it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// In map units, from the top left corner.
    pub at: Vec2,
}

/// How fast an entity moves. The game's systems in the `motion` stage act on it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Velocity {
    /// In map units.
    pub per_second: Vec2,
}

/// Whose an entity is.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Owner {
    /// The seat.
    pub seat: Seat,
    /// That seat's team.
    pub team: u32,
}

/// Marks an entity that casts its owner's abilities. Taking it away cancels its casts.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Actor;

/// Makes an entity a circle that can be hit.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// In map units.
    pub radius: f32,
}

/// Damage. As applied, `amount` is what the target really lost, and one that did nothing is left
/// out.
#[derive(Effect, Clone, Copy, Debug, PartialEq)]
pub struct Hurt {
    /// Who gets the credit: the actor, rather than its missile.
    pub source: Entity,
    /// Who is hurt.
    pub target: Entity,
    /// How much.
    pub amount: u32,
}

/// Healing. As applied, `amount` is what the target really gained, and one that did nothing is left
/// out.
#[derive(Effect, Clone, Copy, Debug, PartialEq)]
pub struct Heal {
    /// Who gets the credit.
    pub source: Entity,
    /// Who is healed.
    pub target: Entity,
    /// How much.
    pub amount: u32,
}

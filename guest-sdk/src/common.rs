//! What games and add-ons agree on. A game that uses these works with add-ons that do.

// Generated from `guest-sdk/definitions.toml`.

use crate::{Component, Control, Effect, Entity, Event, Field, Seat, SmallSet, Text, Vec2};

/// Where a player wants to go.
#[rustfmt::skip]
pub const MOVE: Control = Control::stick("move").label("Move")
    .keys(&["KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"]);

/// The point that a player aims at.
#[rustfmt::skip]
pub const AIM: Control = Control::pointer("aim").label("Aim");

/// How a match has ended for one person.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It was stopped, or the server cut them off.
    #[default]
    Undecided,
    /// Their team alone came first.
    Won,
    /// It came first with another.
    Drew,
    /// It did not come first.
    Lost,
    /// They left before the end.
    Forfeited,
}

/// A change that can be made to a record whatever other matches have done to it.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// Adds the amount.
    #[default]
    Add,
    /// Keeps the greater of the number and the amount.
    Raise,
}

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

/// Hides an entity from all but these seats and teams. Declaring it keeps the match on the server.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "retick.secret")]
pub struct Secret {
    /// The seats that see it.
    pub seats: SmallSet,
    /// The teams that see it.
    pub teams: SmallSet,
}

/// What a player has chosen. The host posts it, and so can a script for a computer player.
#[derive(Effect, Clone, Copy, Debug, PartialEq)]
#[retick(name = "retick.choice")]
pub struct Choice {
    /// The button, text box or entity that was chosen, or none.
    pub source: Entity,
    /// Who chose.
    pub seat: Seat,
    /// The `index` of what was chosen.
    pub index: u32,
    /// What was typed.
    pub text: Text<64>,
}

/// How the match has ended for one person. The host posts one for each, in the closing frame.
#[derive(Effect, Clone, Copy, Debug, PartialEq)]
#[retick(name = "retick.verdict")]
pub struct Verdict {
    /// None.
    pub source: Entity,
    /// Tells apart those who have had one seat.
    pub person: u32,
    /// The seat that they had.
    pub seat: Seat,
    /// How it ended for them.
    pub ending: Ending,
}

/// Changes a number in a person's record. Only a frame with verdicts may emit it.
#[derive(Event, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "retick.remember")]
pub struct Remember {
    /// As in their verdict.
    pub person: u32,
    /// The number's name.
    pub name: Text<32>,
    /// What is done to it.
    pub update: Update,
    /// By or to how much.
    pub amount: i32,
}

//! The match log. Everything that changes a match is in it, so a launch and a log replay the match.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::content::ContentHash;
use crate::profile::Profile;

/// The most seats in a match.
pub const MAX_SEATS: usize = 64;

/// The longest name of a player, in bytes.
pub const MAX_NAME_BYTES: usize = 64;
/// The longest text of a [`Choice`], in bytes.
pub const MAX_CHOICE_BYTES: usize = 64;

/// A position in the log. Frame `n` names both the state after `n` steps and the step that starts
/// from that state.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Frame(pub u32);

impl Frame {
    /// The frame after this one.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// How many frames this one is after `earlier`, or `None` if it is before it.
    pub fn since(self, earlier: Self) -> Option<u32> {
        self.0.checked_sub(earlier.0)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A player's place in a match, counted from 0.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Seat(pub u8);

impl Seat {
    /// Its position in lists that have one item for each seat.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Counts a match's saves from 1. Every machine gives a save the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct SaveNumber(pub u32);

impl fmt::Display for SaveNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A hash of a match's whole state, the same on every machine that is in step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checksum(pub u64);

impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// A point or a direction in an input, in steps of 1/256 of a map unit.
/// Whole numbers keep inputs small and leave no room for NaNs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Point {
    /// Grows to the right.
    pub x: i32,
    /// Grows downwards.
    pub y: i32,
}

impl Point {
    const STEPS: f32 = 256.0;

    /// The nearest point to these map units.
    pub fn from_units([x, y]: [f32; 2]) -> Self {
        Self { x: (x * Self::STEPS).round() as i32, y: (y * Self::STEPS).round() as i32 }
    }

    /// The point in map units.
    pub fn to_units(self) -> [f32; 2] {
        [self.x as f32 / Self::STEPS, self.y as f32 / Self::STEPS]
    }
}

/// One control being operated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Action {
    /// The control's position in the match's list of controls.
    pub control: u8,
    /// A stick's direction, the point of a pointer or a press, or where a drag ended.
    pub at: Point,
    /// Where a drag began.
    pub origin: Option<Point>,
}

/// What one seat does in one frame. The default does nothing.
///
/// A match takes the first action of each control. It ignores unknown controls, and those that are
/// in the wrong list for their kind, so no input is invalid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Input {
    /// The `hold`, `stick` and `pointer` controls that are active.
    pub held: Vec<Action>,
    /// The `press` and `drag` controls, which count for this frame alone.
    pub presses: Vec<Action>,
    /// The frame that the player was seeing, as a count back from the one that this input is for.
    pub behind: u8,
}

impl Input {
    /// The best guess at the next input: the same held controls, and no presses.
    #[must_use]
    pub fn repeated(&self) -> Self {
        Self { held: self.held.clone(), presses: Vec::new(), behind: self.behind }
    }
}

/// What a player has chosen: an entity, an index, a short text, or several of those. Unlike an
/// [`Input`], it is never predicted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Choice {
    /// The button or other entity that was chosen, or 0 for none.
    pub entity: u32,
    /// Any number that the game understands.
    pub index: u32,
    /// One line of at most [`MAX_CHOICE_BYTES`].
    pub text: String,
}

impl Choice {
    /// A choice with no text.
    pub fn new(entity: u32, index: u32) -> Self {
        Self { entity, index, text: String::new() }
    }

    /// The same choice with this text.
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }
}

/// How machines that run a match keep in step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NetMode {
    /// The authority waits for every remote seat's input, and peers run confirmed frames only.
    Lockstep,
    /// The authority never waits. Peers predict, and run frames again when they were wrong.
    Rollback,
}

/// What happens when a seat's state differs from the authority's. A spectator is always resynced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Recovery {
    /// The peer takes the authority's state, and nobody else is halted.
    Resync,
    /// The match halts, and the master decides.
    Ask,
}

/// Why a person no longer holds a seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LeaveReason {
    /// They chose to go.
    Quit,
    /// Their connection was lost.
    Lost,
}

/// A change to a match other than an input. One that names no seat or script of the match is
/// ignored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Entry {
    /// A person takes a seat.
    Join {
        /// The seat.
        seat: Seat,
        /// The name to show, cut to [`MAX_NAME_BYTES`].
        name: String,
    },
    /// A person leaves a seat.
    Leave {
        /// The seat.
        seat: Seat,
        /// Why.
        reason: LeaveReason,
    },
    /// The authority found that a script faults in this frame, so every machine runs the frame
    /// without it.
    Fault {
        /// The script's position in the launch.
        script: u8,
    },
    /// This frame is the last under the present scripts. See `Swap`.
    Swap {
        /// The launch that the match goes on under.
        launch: ContentHash,
    },
    /// The authority found that a script faults while its private state is handed over in this
    /// frame's swap, so it starts without that state on every machine.
    Reset {
        /// The script's position in the new launch.
        script: u8,
    },
    /// Every machine saves the state that this frame starts from.
    Save {
        /// The number to save it under.
        number: SaveNumber,
        /// Whether the timer asked for it, and not a person.
        timed: bool,
    },
    /// This frame starts from a save, which each machine loads with `Match::load_save` before it
    /// steps.
    Load {
        /// The save.
        number: SaveNumber,
        /// For each seat, the name of the person who holds it now. The computer plays for anyone
        /// else in the save.
        people: Vec<Option<String>>,
    },
    /// The person in a seat makes a choice. It is ignored if its entity is gone, or is hidden from
    /// that seat.
    Choice {
        /// The seat.
        seat: Seat,
        /// What they have chosen. Longer text is cut to [`MAX_CHOICE_BYTES`].
        choice: Choice,
    },
    /// The person who takes a seat is another than before, and brings this. One that is past the
    /// limits is ignored.
    Profile {
        /// The seat.
        seat: Seat,
        /// What they bring.
        profile: Box<Profile>,
    },
}

/// Everything that happens to a match in one frame.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameLog {
    /// Each seat's input. Seats past the end of the list, and those that no person holds, are idle.
    pub inputs: Vec<Input>,
    /// Other changes, which take effect before the inputs.
    pub entries: Vec<Entry>,
}

impl FrameLog {
    /// The save to make before this frame runs, and whether it is a timed one.
    pub fn saves(&self) -> Option<(SaveNumber, bool)> {
        self.entries.iter().find_map(|entry| match entry {
            Entry::Save { number, timed } => Some((*number, *timed)),
            _ => None,
        })
    }

    /// The launch that the match goes on under after this frame, if it ends with a swap.
    pub fn swaps(&self) -> Option<ContentHash> {
        self.entries.iter().find_map(|entry| match entry {
            Entry::Swap { launch } => Some(*launch),
            _ => None,
        })
    }

    /// The save to load before this frame runs.
    pub fn loads(&self) -> Option<SaveNumber> {
        self.entries.iter().find_map(|entry| match entry {
            Entry::Load { number, .. } => Some(*number),
            _ => None,
        })
    }
}

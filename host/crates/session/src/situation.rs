//! What players see and decide around a desync: the master, the saves, the dialog and the messages.

use std::fmt;
use std::time::Duration;

use retick_core::log::{Choice, Frame, LeaveReason, MAX_CHOICE_BYTES, SaveNumber, Seat};
use serde::{Deserialize, Serialize};

/// The time between a machine's heartbeats while the match is halted.
pub const HALTED_HEARTBEAT: Duration = Duration::from_secs(1);

/// The silence that drops a machine while the match is halted.
pub const HALTED_SILENCE: Duration = Duration::from_secs(25);

/// How long the dialog is open before anyone but the master is offered Quit.
pub const QUIT_DELAY: Duration = Duration::from_secs(10);

/// The time from the master's pick of a save until it is loaded.
pub const COUNTDOWN: Duration = Duration::from_secs(5);

/// The longest line of chat.
pub const MAX_CHAT_BYTES: usize = 400;

/// What a player asks of the match, besides its controls. All but chat and choices are the master's alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Motion {
    /// Sends a line of chat.
    Say(String),
    /// Has every machine save the next frame.
    Save,
    /// Starts the countdown to loading this save.
    Load(SaveNumber),
    /// Ends a halt, with one game for each group of players that agree.
    Continue,
    /// Sends a line of chat to the player's own team. No spectator gets it.
    SayToTeam(String),
    /// Makes a choice in the game, in the next frame.
    Choose(Choice),
}

impl Motion {
    /// Its text, if it is chat.
    pub(crate) fn chat(&self) -> Option<&str> {
        match self {
            Self::Say(text) | Self::SayToTeam(text) => Some(text),
            _ => None,
        }
    }
}

/// Why a [`Motion`] was not carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each error's text says it")]
pub enum Refusal {
    #[error("only a player in the match can do that")]
    NotSeated,
    #[error("only the master can decide that")]
    NotMaster,
    #[error("this game can be saved and loaded only while nobody else plays")]
    NotAlone,
    #[error("the match is not halted")]
    NotHalted,
    #[error("the match is halted")]
    Halted,
    #[error("a decision is already being carried out")]
    Busy,
    #[error("the match is over")]
    Over,
    #[error("the match has no save {0}")]
    NoSuchSave(SaveNumber),
    #[error("{0}")]
    Unloadable(String),
    #[error("that was too much at once; wait a moment")]
    TooFast,
    #[error("a line of chat is at most {MAX_CHAT_BYTES} bytes")]
    TooLong,
    #[error("you are muted")]
    Muted,
    #[error("a rated match cannot be saved or loaded")]
    Rated,
    #[error("a match with secrets cannot be saved or loaded by its players")]
    Secret,
    #[error("the text of a choice is at most {MAX_CHOICE_BYTES} bytes")]
    ChoiceTooLong,
}

/// A line for the in-game message list. It displays as that line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is what its name says")]
pub enum Message {
    /// A line of chat.
    Chat { seat: Seat, name: String, text: String },
    /// A line from the server.
    Announcement(String),
    /// A player has gone. It comes at once, even while no frame runs.
    Left { seat: Seat, name: String, reason: LeaveReason },
    /// These players were out of sync with this machine, and play on in another game.
    Split { names: Vec<String> },
    /// A save that a person asked for has been made.
    Saved(SaveNumber),
    /// A save could not be written, for this reason. The match and older saves are intact.
    NotSaved(SaveNumber, String),
    /// The match has gone back to a save.
    Loaded(SaveNumber),
    /// This player's motion was refused.
    Refused(Refusal),
    /// A player whose connection was lost has their seat again.
    Back { seat: Seat, name: String },
    /// A line of chat that only this player's team gets.
    TeamChat { seat: Seat, name: String, text: String },
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chat { name, text, .. } => write!(formatter, "{name}: {text}"),
            Self::TeamChat { name, text, .. } => write!(formatter, "[team] {name}: {text}"),
            Self::Announcement(text) => formatter.write_str(text),
            Self::Left { name, reason: LeaveReason::Quit, .. } => {
                write!(formatter, "{name} has left the match")
            }
            Self::Left { name, .. } => write!(formatter, "{name}: connection lost"),
            Self::Back { name, .. } => write!(formatter, "{name} is back"),
            Self::Split { names } => {
                write!(formatter, "Out of sync, and now in another game: {}", names.join(", "))
            }
            Self::Saved(number) => write!(formatter, "Saved as number {number}"),
            Self::NotSaved(number, why) => {
                write!(formatter, "Save {number} could not be written: {why}")
            }
            Self::Loaded(number) => write!(formatter, "Loaded save {number}"),
            Self::Refused(refusal) => write!(formatter, "Refused: {refusal}"),
        }
    }
}

/// The state of a match outside its simulation, as one machine sees it: the master, the saves, any
/// halt and the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Situation {
    /// The seat that decides for everyone. During a halt it stays the same even if its player
    /// leaves.
    pub master: Option<Seat>,
    /// What the master may do now.
    pub choices: Choices,
    /// The saves that can be loaded, oldest first.
    pub saves: Vec<SaveSlot>,
    /// The out-of-sync dialog, while it is open.
    pub halt: Option<Halt>,
    /// The load that is about to happen.
    pub countdown: Option<Countdown>,
    /// Whether this game has split from the authority's, which now only relays its inputs.
    pub relayed: bool,
    /// Whether the result is to count. Such a match never halts, splits or loads.
    pub rated: bool,
    /// How the match ended, once the authority has declared it.
    pub result: Option<MatchResult>,
}

/// How a match ended. It differs from the game's own `Outcome` when players
/// have left a rated match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct MatchResult {
    /// Each team's rank, with 0 for the winners. It is empty if nobody has won.
    pub ranks: Vec<u32>,
    /// The seats whose players quit or stayed away, and so are rated as last whatever their team's
    /// rank.
    pub forfeits: Vec<Seat>,
    /// The seats whose players did not come back after the server was interrupted, and so are not
    /// rated.
    pub excused: Vec<Seat>,
    /// Why no rating changes, or `None` if the match is rated.
    pub unrated: Option<String>,
}

/// The master's buttons that are enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choices {
    /// [`Motion::Save`].
    pub save: bool,
    /// [`Motion::Load`].
    pub load: bool,
    /// [`Motion::Continue`].
    pub carry_on: bool,
}

/// A save of the match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct SaveSlot {
    /// Its number.
    pub number: SaveNumber,
    /// The frame that it was made at.
    pub frame: Frame,
    /// The frames of play that it holds, which is fewer if a save had been loaded before.
    pub tick: u32,
    /// Whether the timer asked for it.
    pub timed: bool,
}

impl SaveSlot {
    #[doc(hidden)]
    pub fn new(number: SaveNumber, frame: Frame, tick: u32, timed: bool) -> Self {
        Self { number, frame, tick, timed }
    }
}

/// A match that has stopped because it is out of sync.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Halt {
    /// The first frame that was found to differ.
    pub desync: Frame,
    /// The frame that every machine has stopped at.
    pub frame: Frame,
    /// The people, in order of seat.
    pub players: Vec<Attendee>,
    /// The time until players other than the master are offered Quit.
    pub quit_in: Duration,
}

/// A player, as the out-of-sync dialog lists them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Attendee {
    /// Their seat.
    pub seat: Seat,
    /// Their name.
    pub name: String,
    /// Whether they are in sync with this machine.
    pub standing: Standing,
}

/// Whether a player is in sync with this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Standing {
    /// In sync.
    Ok,
    /// Their checksum differs.
    Desynced,
    /// They left, or were dropped, while the dialog was open.
    Quit,
}

/// A load that the master has picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Countdown {
    /// The save.
    pub save: SaveSlot,
    /// The time until it is loaded.
    pub left: Duration,
}

impl Situation {
    /// Whether this seat's Quit button is enabled.
    pub fn may_quit(&self, seat: Seat) -> bool {
        self.master == Some(seat) || self.halt.as_ref().is_none_or(|halt| halt.quit_in.is_zero())
    }
}

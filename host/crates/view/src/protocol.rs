//! The parts of the page's messages that are about a running match.

use std::time::Duration;

use retick_core::content::ContentHash;
use retick_core::log::{Action, Choice, Frame, Point, SaveNumber, Seat};
use retick_session::{Attendee, Controls, MatchResult, Message, SaveSlot, Situation};
use retick_sim::{Control, Launch, NamedFile, Player, Schema, Terrain};
use serde::{Deserialize, Serialize};

/// What a player asks of a match, besides its controls.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Motion {
    Say { text: String },
    SayToTeam { text: String },
    Choose { choice: Choice },
    Save,
    Load { save: SaveNumber },
    Continue,
}

impl From<Motion> for retick_session::Motion {
    fn from(motion: Motion) -> Self {
        match motion {
            Motion::Say { text } => Self::Say(text),
            Motion::SayToTeam { text } => Self::SayToTeam(text),
            Motion::Choose { choice } => Self::Choose(choice),
            Motion::Save => Self::Save,
            Motion::Load { save } => Self::Load(save),
            Motion::Continue => Self::Continue,
        }
    }
}

impl Motion {
    /// A session's motion as a page sends it.
    pub fn of(motion: retick_session::Motion) -> Option<Self> {
        use retick_session::Motion as Session;
        Some(match motion {
            Session::Say(text) => Self::Say { text },
            Session::SayToTeam(text) => Self::SayToTeam { text },
            Session::Choose(choice) => Self::Choose { choice },
            Session::Save => Self::Save,
            Session::Load(save) => Self::Load { save },
            Session::Continue => Self::Continue,
            _ => return None,
        })
    }
}

/// The use of one control, as a page sends it: an `Action` with its points in map units.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PageAction {
    control: u8,
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    at: [f32; 2],
    /// Where a drag began.
    #[cfg_attr(feature = "typescript", ts(optional = nullable))]
    origin: Option<[f32; 2]>,
}

/// The controls in a page's input.
pub fn controls(held: Vec<PageAction>, presses: Vec<PageAction>, seen: Frame) -> Controls {
    let mut controls = Controls::default();
    controls.held = held.into_iter().map(Action::from).collect();
    controls.presses = presses.into_iter().map(Action::from).collect();
    controls.seen = Some(seen);
    controls
}

impl From<PageAction> for Action {
    fn from(PageAction { control, at, origin }: PageAction) -> Self {
        Self { control, at: Point::from_units(at), origin: origin.map(Point::from_units) }
    }
}

/// What stays the same throughout a match.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct MatchSetup {
    pub title: String,
    pub frame_ms: u32,
    /// Whether a peer runs ahead of the server, and so can show its player's controls at once.
    pub rolls_back: bool,
    /// Whether only the server may run the match.
    pub is_secret: bool,
    /// What the match's recording is found by.
    pub launch: String,
    pub map: Terrain,
    pub controls: Vec<Control>,
    pub components: Vec<Schema>,
    pub events: Vec<Schema>,
    #[serde(skip_deserializing)]
    pub assets: Vec<AssetLink>,
}

/// Where the page fetches an image or a sound.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct AssetLink {
    pub name: String,
    #[serde(skip)]
    pub hash: ContentHash,
    pub url: String,
    #[serde(rename = "type")]
    pub content_type: &'static str,
}

impl AssetLink {
    /// One for each asset of a launch that a page can use, at `assets/HASH`.
    pub fn all(launch: &Launch) -> Vec<Self> {
        let link = |NamedFile { name, hash, .. }: &NamedFile| {
            let content_type = media_type(name)?;
            Some(Self {
                name: name.clone(),
                hash: *hash,
                url: format!("assets/{hash}"),
                content_type,
            })
        };
        launch.assets.iter().filter_map(link).collect()
    }
}

/// The type of an image, a sound or a map's tiles, by its file's name.
pub fn media_type(name: &str) -> Option<&'static str> {
    let (_, extension) = name.rsplit_once('.')?;
    Some(match extension {
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "webp" => "image/webp",
        "jpg" | "jpeg" => "image/jpeg",
        "wav" => "audio/wav",
        "ogg" => "audio/ogg",
        "mp3" => "audio/mpeg",
        "tiles" => "application/json",
        _ => return None,
    })
}

/// The state of a match that changes now and then, and is not in its views.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MatchStatus {
    pub players: Vec<Player>,
    /// Its `ranks` and other keys are there once the match is decided.
    #[serde(flatten)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub result: Option<MatchResult>,
    /// Whether the game itself has ended. A forfeit decides a match before that.
    #[serde(rename = "isOver")]
    pub is_over: bool,
    /// The latest few.
    pub faults: Vec<String>,
    /// Why no frames are running.
    pub notice: Option<String>,
    /// Statistics to show, each with its label.
    #[serde(skip_deserializing)]
    pub figures: Vec<(&'static str, String)>,
    #[serde(skip_deserializing)]
    pub recovery: RecoveryStatus,
    /// The latest few. A page is sent those that are for it, once each.
    pub lines: Vec<MessageLine>,
}

/// The state of saves and of recovery from a desync. It is a `Situation` with its times in whole
/// seconds, so that it changes only once a second.
#[derive(Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RecoveryStatus {
    /// The player who decides. The three flags say which of their buttons work.
    master: Option<Seat>,
    may_save: bool,
    may_load: bool,
    may_continue: bool,
    saves: Vec<SaveSlot>,
    pub halt: Option<Halt>,
    countdown: Option<Countdown>,
    /// Whether this game has split from the server's.
    relayed: bool,
    rated: bool,
}

/// The match has stopped because it is out of sync.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Halt {
    desync: Frame,
    players: Vec<Attendee>,
    /// In seconds.
    quit_in: u64,
}

/// A save is about to be loaded.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
struct Countdown {
    save: SaveNumber,
    seconds: u64,
}

impl From<Situation> for RecoveryStatus {
    fn from(situation: Situation) -> Self {
        let Situation { master, choices, saves, halt, countdown, relayed, rated, .. } = situation;
        let halt = halt.map(|halt| Halt {
            desync: halt.desync,
            players: halt.players,
            quit_in: seconds_rounded_up(halt.quit_in),
        });
        let countdown = countdown.map(|countdown| Countdown {
            save: countdown.save.number,
            // The page never counts down to 0, however late the load is.
            seconds: seconds_rounded_up(countdown.left).max(1),
        });
        Self {
            master,
            may_save: choices.save,
            may_load: choices.load,
            may_continue: choices.carry_on,
            saves,
            halt,
            countdown,
            relayed,
            rated,
        }
    }
}

fn seconds_rounded_up(time: Duration) -> u64 {
    time.as_secs_f64().ceil() as u64
}

/// A line of the message list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MessageLine {
    /// Counts the match's lines from 1.
    #[serde(skip)]
    pub(crate) number: u64,
    /// The one seat that it is for.
    #[serde(skip)]
    pub(crate) to: Option<Seat>,
    /// What sort of line it is.
    pub kind: LineKind,
    /// Whose chat it is.
    pub name: Option<String>,
    /// Plain text, which may be anything that a player has typed.
    pub text: String,
}

/// What a line of the message list is, which decides how the page shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LineKind {
    /// Chat that everyone gets.
    Chat,
    /// Chat that only the reader's team gets.
    Team,
    /// From the server or its admin.
    Announcement,
    /// Something was refused, or could not be saved.
    Problem,
    /// Something has happened, such as that a player has left.
    News,
    /// For a player who has come back to their seat.
    Return,
}

impl MessageLine {
    pub(crate) fn new(number: u64, to: Option<Seat>, message: &Message) -> Self {
        let line = |kind, name, text| Self { number, to, kind, name, text };
        match message {
            Message::Chat { name, text, .. } => {
                line(LineKind::Chat, Some(name.clone()), text.clone())
            }
            Message::TeamChat { name, text, .. } => {
                line(LineKind::Team, Some(name.clone()), text.clone())
            }
            Message::Announcement(text) => line(LineKind::Announcement, None, text.clone()),
            Message::Refused(_) | Message::NotSaved(..) => {
                line(LineKind::Problem, None, message.to_string())
            }
            _ => line(LineKind::News, None, message.to_string()),
        }
    }

    /// For a player who has come back to a seat that the computer played meanwhile.
    pub(crate) fn computer_played(number: u64, seat: Seat) -> Self {
        let text = "The computer played for you while you were away".into();
        Self { number, to: Some(seat), kind: LineKind::Return, name: None, text }
    }

    /// Such a line is shown even by a page that has just loaded.
    pub(crate) fn is_about_return(&self) -> bool {
        self.kind == LineKind::Return
    }
}

//! The parts of the messages that are about a running match.

use std::time::Duration;

use retick_core::log::{Action, Frame, Point, SaveNumber, Seat};
use retick_lobby::protocol::Terrain;
use retick_session::{self, Attendee, Controls, MatchResult, Message, SaveSlot, Situation};
use retick_sim::{Control, Player, Schema};
use serde::{Deserialize, Serialize};

/// What a player asks of a match, besides its controls.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Motion {
    Say { text: String },
    Save,
    Load { save: SaveNumber },
    Continue,
}

impl From<Motion> for retick_session::Motion {
    fn from(motion: Motion) -> Self {
        match motion {
            Motion::Say { text } => Self::Say(text),
            Motion::Save => Self::Save,
            Motion::Load { save } => Self::Load(save),
            Motion::Continue => Self::Continue,
        }
    }
}

/// An [`Action`] in map units.
#[derive(Debug, Deserialize)]
pub struct Gesture {
    control: u8,
    #[serde(default)]
    at: [f32; 2],
    origin: Option<[f32; 2]>,
}

/// The controls in a [`Request::Input`](super::Request::Input).
pub fn controls(held: Vec<Gesture>, presses: Vec<Gesture>, seen: Frame) -> Controls {
    let actions = |gestures: Vec<Gesture>| gestures.into_iter().map(Action::from).collect();
    let mut controls = Controls::default();
    controls.held = actions(held);
    controls.presses = actions(presses);
    controls.seen = Some(seen);
    controls
}

impl From<Gesture> for Action {
    fn from(Gesture { control, at, origin }: Gesture) -> Self {
        Self { control, at: Point::from_units(at), origin: origin.map(Point::from_units) }
    }
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Loading {
    pub text: String,
    /// From 0 to 1, while something is being fetched.
    pub done: Option<f32>,
}

/// What stays the same throughout a match.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MatchSetup {
    pub title: String,
    pub frame_ms: u32,
    /// The hash of the launch, by which the match's recording is found.
    pub launch: String,
    pub map: Terrain,
    pub controls: Vec<Control>,
    pub components: Vec<Schema>,
    pub events: Vec<Schema>,
    pub assets: Vec<AssetLink>,
}

#[derive(Clone, Serialize)]
pub struct AssetLink {
    pub name: String,
    pub url: String,
    #[serde(rename = "type")]
    pub content_type: &'static str,
}

/// What changes now and then.
#[derive(Clone, Default, Serialize)]
pub struct MatchStatus {
    pub players: Vec<Player>,
    /// Its `ranks` and other keys are there once the match is decided.
    #[serde(flatten)]
    pub result: Option<MatchResult>,
    /// Whether the game itself has ended. A forfeit decides a match before that.
    #[serde(rename = "isOver")]
    pub is_over: bool,
    /// The latest few.
    pub faults: Vec<String>,
    /// Why the match stands still.
    pub notice: Option<String>,
    pub figures: Vec<(&'static str, String)>,
    pub council: RecoveryStatus,
    /// The latest few. A page is sent those that are for it, once each.
    pub lines: Vec<MessageLine>,
}

/// A [`Situation`], with its times in whole seconds, so that it changes once a second.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecoveryStatus {
    master: Option<Seat>,
    may_save: bool,
    may_load: bool,
    may_continue: bool,
    saves: Vec<SaveSlot>,
    pub halt: Option<Halt>,
    countdown: Option<Countdown>,
    relayed: bool,
    rated: bool,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Halt {
    desync: Frame,
    players: Vec<Attendee>,
    quit_in: u64,
}

#[derive(Clone, PartialEq, Serialize)]
struct Countdown {
    save: SaveNumber,
    seconds: u64,
}

impl From<Situation> for RecoveryStatus {
    fn from(
        Situation { master, choices, saves, halt, countdown, relayed, rated, .. }: Situation,
    ) -> Self {
        let seconds = |time: Duration| time.as_secs_f64().ceil() as u64;
        Self {
            master,
            may_save: choices.save,
            may_load: choices.load,
            may_continue: choices.carry_on,
            saves,
            halt: halt.map(|halt| Halt {
                desync: halt.desync,
                players: halt.players,
                quit_in: seconds(halt.quit_in),
            }),
            countdown: countdown
                .map(|it| Countdown { save: it.save.number, seconds: seconds(it.left).max(1) }),
            relayed,
            rated,
        }
    }
}

/// A line of the message list.
#[derive(Clone, Serialize)]
pub struct MessageLine {
    /// Counts the match's lines from 1.
    #[serde(skip)]
    pub number: u64,
    /// The one seat that it is for.
    #[serde(skip)]
    pub to: Option<Seat>,
    kind: &'static str,
    /// Whose chat it is.
    name: Option<String>,
    text: String,
}

impl MessageLine {
    pub fn new(number: u64, to: Option<Seat>, message: &Message) -> Self {
        let (kind, name, text) = match message {
            Message::Chat { name, text, .. } => ("chat", Some(name.clone()), text.clone()),
            Message::Announcement(text) => ("announcement", None, text.clone()),
            Message::Refused(_) | Message::NotSaved(..) => ("problem", None, message.to_string()),
            _ => ("news", None, message.to_string()),
        };
        Self { number, to, kind, name, text }
    }

    /// For a player who has come back to a seat that was not left idle. A page that has just loaded
    /// shows it too.
    pub fn stood_in(number: u64, seat: Seat) -> Self {
        let text = "The computer played for you while you were away".into();
        Self { number, to: Some(seat), kind: "return", name: None, text }
    }

    pub fn is_about_return(&self) -> bool {
        self.kind == "return"
    }
}

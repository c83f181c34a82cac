//! What passes between the bot core and a dialect, and how text is made safe for a line.

use retick_lobby::names::one_line;
use serde::{Deserialize, Serialize};

/// The most text in a line. IRC allows 512 bytes, with the sender's and the receiver's names.
pub const TEXT_BYTES: usize = 340;

/// The most in a Spring channel, as Teiserver cuts what is longer.
pub const SPRING_CHANNEL_BYTES: usize = 256;

/// The most nicks in one [`ChatCommand::Check`].
pub const MAX_CHECKED: usize = 5;

/// Someone in the outside lobby.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    /// What messages are sent to. The dialect has made sure that it can name nothing but one user.
    pub nick: String,
    /// What stays when the nick changes, and differs when someone else takes it.
    pub identity: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Channel,
    Battle,
}

/// What happens in the outside lobby. Nothing that the bot has done itself is heard.
#[derive(Debug, PartialEq, Eq)]
pub enum ChatEvent {
    /// The bot is logged in.
    Online,
    Private(User, String),
    Said(User, Place, String),
    Renamed(User, String),
    /// The identity of whoever has a nick now, if anyone has.
    Found(String, Option<String>),
    /// The server has refused a message to this nick.
    Undelivered(String),
    BattleOpened,
    /// It was refused, or the server has closed it.
    BattleClosed,
    JoinedBattle(User),
    LeftBattle(String),
}

/// What the bot core wants done there. Each comes to one line at most, and its text may be
/// anything.
#[derive(Debug, PartialEq, Eq)]
pub enum ChatCommand {
    Private {
        nick: String,
        text: String,
    },
    Say(Place, String),
    /// Asks who has these nicks.
    Check(Vec<String>),
    OpenBattle {
        title: String,
        game: String,
        map: String,
        seats: usize,
    },
    CloseBattle,
    /// Shows someone in the battle who waits for its game elsewhere.
    AddGuest(String),
    RemoveGuest(String),
}

/// What a dialect has made of its input.
#[derive(Default)]
pub struct Effects {
    /// Without their ends.
    pub lines: Vec<String>,
    pub heard: Vec<ChatEvent>,
    /// For the admin.
    pub warnings: Vec<String>,
    /// TLS begins with the next byte.
    pub starts_tls: bool,
}

/// One connection's side of a protocol.
pub trait ChatProtocol: Send {
    fn line_end(&self) -> &'static str;

    /// What a line costs beyond one gap for its length, in halves of a gap.
    fn surcharge(&self, _line: &str) -> u32 {
        0
    }

    /// The connection has been made.
    fn open(&mut self, effects: &mut Effects);

    /// An error ends the connection.
    fn read(&mut self, line: &str, effects: &mut Effects) -> Result<(), String>;

    fn write(&mut self, speech: ChatCommand, effects: &mut Effects);

    /// Asks for a sign of life, and tries again what has been refused.
    fn keep_alive(&mut self, effects: &mut Effects);

    /// What a server could repeat in an error, and the log must not.
    fn secrets(&self) -> Vec<String>;
}

/// Text with no control character, and so no line end, tab or CTCP mark, of at most [`TEXT_BYTES`].
pub fn clean(text: &str) -> Option<String> {
    one_line(text, TEXT_BYTES)
}

/// Clean text in pieces of at most `max_bytes`, divided between words where that can be done.
pub fn wrap(text: &str, max_bytes: usize) -> Vec<String> {
    let text = one_line(text, usize::MAX).unwrap_or_default();
    let mut rest = text.as_str();
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let most = rest.floor_char_boundary(max_bytes).max(rest.ceil_char_boundary(1));
        let is_whole = most == rest.len() || rest[most..].starts_with(' ');
        let (piece, after) =
            rest.split_at(rest[..most].rfind(' ').filter(|_| !is_whole).unwrap_or(most));
        pieces.push(piece.into());
        rest = after.trim_start();
    }
    pieces
}

/// The first word, and what follows its space.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

//! What passes between the bot core and a protocol adapter, and how text is made safe to send.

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
    /// The address of messages. The adapter has checked that it names one user, and not a channel
    /// or a list.
    pub nick: String,
    /// What stays when the nick changes, and differs when someone else takes it.
    pub identity: String,
}

/// Where a public line is said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Channel,
    Battle,
}

/// What happens in the outside lobby. The bot's own messages are not reported.
#[derive(Debug, PartialEq, Eq)]
pub enum ChatEvent {
    /// The bot is logged in.
    Online,
    Private(User, String),
    /// A public line.
    Said(User, Place, String),
    /// A user, and their new nick.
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

/// The output of a protocol adapter, which the session drains.
#[derive(Default)]
pub struct Effects {
    /// Lines to send, without their line endings.
    pub lines: Vec<String>,
    pub events: Vec<ChatEvent>,
    /// For the admin.
    pub warnings: Vec<String>,
    /// TLS begins with the next byte.
    pub starts_tls: bool,
}

/// Why a protocol adapter ends its connection. The texts come from the server, and are not safe to
/// log.
#[derive(Debug, thiserror::Error)]
pub enum ProtocolError {
    #[error("the server says: {0}")]
    Fatal(String),
    #[error("the login was refused: {0}")]
    LoginRefused(String),
    #[error("the server does not answer USERHOST")]
    ChecksUnanswered,
    #[error("the server has moved to {0}; change `server` to go there")]
    Redirected(String),
    #[error("the account has yet to accept the server's terms; log in once with a lobby client")]
    TermsNotAccepted,
    #[error("the server does not start TLS: {command} {rest}")]
    TlsRefused { command: String, rest: String },
}

/// A protocol adapter: the client's side of one connection, without the socket.
pub trait ChatProtocol: Send {
    fn line_end(&self) -> &'static str;

    /// What a long line costs in the rate limit, in half gaps, besides the one gap of any line.
    fn extra_cost(&self, _line: &str) -> u32 {
        0
    }

    /// The connection has been made.
    fn open(&mut self, effects: &mut Effects);

    /// An error ends the connection.
    fn read(&mut self, line: &str, effects: &mut Effects) -> Result<(), ProtocolError>;

    fn write(&mut self, command: ChatCommand, effects: &mut Effects);

    /// Sends a ping, and asks again for a nick or a channel that was refused.
    fn keep_alive(&mut self, effects: &mut Effects);

    /// Passwords that a server could repeat in an error, and that must be kept out of the log.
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
        // At least one character is taken, or a tiny `max_bytes` would never end the loop.
        let most = rest.floor_char_boundary(max_bytes).max(rest.ceil_char_boundary(1));
        let is_whole = most == rest.len() || rest[most..].starts_with(' ');
        let end = if is_whole { most } else { rest[..most].rfind(' ').unwrap_or(most) };
        let (piece, after) = rest.split_at(end);
        pieces.push(piece.into());
        rest = after.trim_start();
    }
    pieces
}

/// Splits text at its first space.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

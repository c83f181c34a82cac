//! What goes into the lobby.

use std::net::IpAddr;
use std::time::Duration;

use retick_queue::{Attribute, Offer, PlayerId, RoomId, ScoringQuery, Shares, Size};
use retick_script::ScriptError;

use crate::admin::{AdminCommand, RequestId};
use crate::chat::ChatSource;
use crate::host::{HostEvent, LaunchEvent, MatchId, ReportedResult};
use crate::protocol::{Greeting, PartyRequest, PlayRequest, TicketForm, VariantCard};
use crate::storage::StorageReply;

/// The time, by two clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// Since any fixed moment. It never goes back, and timeouts use it.
    pub elapsed: Duration,
    /// Milliseconds since 1970, for what must outlast a restart.
    pub unix_ms: i64,
}

/// Names one connection of a page, a request to `/join` or a person behind a bot. The caller
/// chooses it, and never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VisitId(pub u64);

/// Something that has happened outside the lobby.
pub enum Input {
    /// The answer is an [`Output::Entered`](crate::Output::Entered).
    Connect(Arrival),
    Command(VisitId, LobbyCommand),
    /// The seat, the waiting time and the place in a party are kept for a while.
    Disconnect(VisitId),
    /// The answer is an [`Output::AdminReply`](crate::Output::AdminReply).
    Admin(RequestId, AdminCommand),
    /// Replaces the games on offer. Tickets keep their place.
    Games(Games),
    /// The answer to an [`Output::Score`](crate::Output::Score).
    Scored(ScoringQuery, Result<Shares, ScriptError>),
    /// How many more matches the hosts would take. Give it again before an input that may have
    /// changed it.
    Capacity(usize),
    Launch(MatchId, LaunchEvent),
    Host(MatchId, HostEvent),
    /// A host repeats a result until an
    /// [`Output::AcknowledgeResult`](crate::Output::AcknowledgeResult).
    Result(ReportedResult),
    Storage(StorageReply),
    /// The server is about to stop, so no more matches are to start.
    Drain,
}

/// Someone who asks to come in.
pub struct Arrival {
    pub visit: VisitId,
    pub greeting: Greeting,
    /// Not everyone who comes through a bot has one.
    pub address: Option<IpAddr>,
    /// Their name in an outside lobby, if a bot speaks for them.
    pub chat_name: Option<String>,
}

/// What a visitor wants.
pub enum LobbyCommand {
    /// Gives up any seat and joins the queue, or changes the ticket that waits there.
    Play(PlayRequest),
    /// Changes the name and the ticket, and does not join the queue.
    Prefer(PlayRequest),
    /// Plays, with the games that `!play` has named if there are any. The answer is a
    /// [`LobbyEvent::You`](crate::protocol::LobbyEvent::You).
    Apply {
        games: Option<String>,
        ticket: TicketForm,
    },
    Rename(String),
    /// What follows `!pick`.
    Pick(String),
    /// A line that was said in an outside channel.
    Relay {
        text: String,
        room: Option<RoomId>,
        source: ChatSource,
    },
    /// Answers a ready check.
    Ready(bool),
    /// The assets of the match that was found have arrived.
    Fetched,
    Party(PartyRequest),
    /// A line for the waiting room or the party, or a command such as `!play 1,2`.
    Say {
        text: String,
        party: bool,
    },
    Ignore {
        player: PlayerId,
        ignored: bool,
    },
    /// Asks for the seat with this token.
    Resume(String),
    /// Gives up any seat, and watches the match of this name. A ticket stays in the queue.
    Watch(String),
    Unwatch,
    /// A bot could not give this player the address of their seat, so staying away must not count
    /// against them.
    AddressUndelivered,
    /// Gives up any seat or ticket.
    Leave,
}

/// The games that the server has.
pub struct Games {
    pub offer: Offer,
    /// What players can wish for. There are none without a scoring script.
    pub attributes: Vec<Attribute>,
    /// What the page shows of each variant. The lobby numbers and orders them.
    pub cards: Vec<VariantCard>,
    /// Those that at least one variant has.
    pub sizes: Vec<Size>,
}

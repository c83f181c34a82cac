//! The messages between the lobby and its visitors. Pages exchange them as JSON, with the types in
//! `host/web/protocol.d.ts`, which are generated from these.

use std::collections::BTreeMap;
use std::time::Duration;

use retick_core::log::Seat;
use retick_queue::{
    Game, OptionsByVariant, Order, PlayerId, PlayerOption, Rating, RoomId, Size, Status, Wish,
};
use retick_script::{Attribute, Mode};
use retick_session::MatchResult;
use retick_sim::{Player, Terrain};
use serde::{Deserialize, Serialize};

/// Where a server listens unless it is told otherwise.
pub const DEFAULT_PORT: u16 = 7450;
/// The HTTP header in which a client shows its player's secret key.
pub const KEY_HEADER: &str = "retick-key";

/// A visitor's first message, which says who it is. A visitor that sends none is a new guest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "typescript", ts(optional_fields = nullable))]
#[serde(default)]
pub struct Greeting {
    /// A secret that the visitor has made, by which the lobby recognises it.
    pub key: Option<String>,
    /// A key has a player for each tab. This says which one is coming back. By default, it is the
    /// first who is not connected.
    pub slot: Option<u8>,
    /// The invite code of a private server.
    pub invite: Option<String>,
    /// A peer will play the seat, so the visitor needs a join address.
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub native: bool,
    /// The visitor fetches a match's assets, and says when it has them.
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub fetches: bool,
}

/// What a player asks of the queue. It is remembered between visits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
pub struct TicketForm {
    pub variants: Vec<String>,
    pub sizes: Vec<Size>,
    pub extras: BTreeMap<String, bool>,
    pub wishes: Vec<Wish>,
    /// In seconds. Without one, the server's default applies.
    pub deadline: Option<f64>,
    pub fill: bool,
    pub never_alone: bool,
    /// A room to join directly, in place of the choices above and the wishes.
    pub room: Option<RoomId>,
    /// What the player has picked for each game. They are their own, even in a party.
    #[cfg_attr(feature = "typescript", ts(type = "Record<string, Record<string, string[]>>"))]
    pub options: OptionsByVariant,
}

impl TicketForm {
    /// The same choices in the queue's terms.
    pub fn into_order(self, deadline: Duration) -> Order {
        let mut order = Order::default();
        order.deadline = deadline;
        order.variants = self.variants;
        order.sizes = self.sizes;
        order.extras = self.extras;
        order.wishes = self.wishes;
        order.fill = self.fill;
        order.never_alone = self.never_alone;
        order.room = self.room;
        order
    }
}

impl From<Order> for TicketForm {
    fn from(order: Order) -> Self {
        Self {
            variants: order.variants,
            sizes: order.sizes,
            extras: order.extras,
            wishes: order.wishes,
            deadline: Some(order.deadline.as_secs_f64()),
            fill: order.fill,
            never_alone: order.never_alone,
            room: order.room,
            options: OptionsByVariant::new(),
        }
    }
}

impl Default for TicketForm {
    fn default() -> Self {
        Self {
            variants: Vec::new(),
            sizes: Vec::new(),
            extras: BTreeMap::new(),
            wishes: Vec::new(),
            deadline: None,
            fill: true,
            never_alone: false,
            room: None,
            options: OptionsByVariant::new(),
        }
    }
}

/// A ticket as a visitor submits it, with the name to play under.
#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
pub struct PlayRequest {
    /// If it is empty, the player's name stays.
    pub name: String,
    /// One more of the ticket's `variants`.
    #[cfg_attr(feature = "typescript", ts(optional = nullable))]
    pub variant: Option<String>,
    #[serde(flatten)]
    pub ticket: TicketForm,
}

/// What a player asks of a party.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum PartyRequest {
    Create { private: bool },
    Join { code: String },
    Remove { player: PlayerId },
    Leave,
}

/// A message from the lobby to one visitor.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum LobbyEvent {
    /// The answer to a greeting. It is sent again when the server changes any of this. `queued`
    /// says
    /// whether the ticket is in the queue.
    You {
        id: PlayerId,
        slot: u8,
        name: String,
        ticket: TicketForm,
        queued: bool,
    },
    /// The players whom this one ignores.
    Ignored {
        players: Vec<NamedPlayer>,
    },
    /// The visit is over, or never began.
    Dismissed {
        cause: DismissCause,
        reason: String,
    },
    /// The ticket is in the queue. If the server is `full`, it may wait until a match ends.
    Queued {
        full: bool,
    },
    /// The ticket is not in the queue.
    Refused {
        reason: String,
    },
    /// The ticket and any seat have been given up.
    Left,
    /// Text to show to the player. It changes no state.
    Note {
        text: String,
    },
    /// The party that the player is in now, if any.
    Party {
        party: Option<Party>,
    },
    Chat(ChatLine),
    /// The player has so many seconds to accept this game.
    ReadyCheck {
        game: Game,
        seconds: f64,
    },
    /// A match is about to start. A visitor that fetches has yet to say that it has these assets.
    Found {
        game: Game,
        assets: Vec<String>,
    },
    /// The page's match is on a node. It is to open a WebSocket at `url`, and resume there with the
    /// ticket as its token. If it has a socket for the same `stay` already, it keeps that one.
    Referred {
        url: String,
        ticket: String,
        stay: String,
    },
    /// It comes before the match's `Result`.
    Rated(RatingChange),
    /// How the player's latest match ended. It is sent again at each visit, until they leave it or
    /// play another.
    Result(ResultCard),
}

/// What a match has done to a player's rating in one mod.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RatingChange {
    /// The hash of the match's launch, as in its set-up.
    pub launch: String,
    pub r#mod: String,
    pub before: Rating,
    pub after: Rating,
}

/// All that a results screen shows, for a page that no longer has the match.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ResultCard {
    pub launch: String,
    pub title: String,
    pub seat: Seat,
    pub players: Vec<Player>,
    #[serde(flatten)]
    pub result: MatchResult,
}

/// Why a visit is over, or never began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum DismissCause {
    /// The same player has come in by another connection.
    Replaced,
    Uninvited,
    Kicked,
    Banned,
    Failed,
}

/// A player's id, with the name to show for it.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct NamedPlayer {
    pub id: PlayerId,
    pub name: String,
}

/// Players who queue together.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Party {
    /// What others give to join it.
    pub code: String,
    pub private: bool,
    /// The one whose ticket counts, and who may remove others.
    pub leader: Option<PlayerId>,
    pub members: Vec<Presence>,
    /// The members who have gone, each with the seconds for which they are still waited for.
    pub absent: Vec<(PlayerId, u64)>,
}

/// Someone in the waiting room or in a party.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Presence {
    pub id: PlayerId,
    pub name: String,
    pub doing: Activity,
}

/// What a player is doing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    Waiting,
    Idle,
    Starting,
    Playing,
    Watching,
    Away,
}

/// A line of the waiting room's chat, or of a party's.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ChatLine {
    /// Rises with each line.
    pub number: u64,
    /// Nobody, for an announcement.
    pub from: Option<PlayerId>,
    pub name: String,
    pub text: String,
    /// The open room that it is relayed from.
    pub room: Option<RoomId>,
    /// Whether it is sent only to the speaker's party.
    pub party: bool,
}

/// The waiting room and the open rooms, which are the same for everyone.
#[derive(Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct WaitingRoom {
    /// A limited number of those who are present, beginning with those in the queue.
    pub people: Vec<Presence>,
    /// How many are present in all.
    pub present: usize,
    pub rooms: Vec<OpenRoom>,
    /// Whether the server asks for an invite code, so that a bot must not show any of this outside.
    #[serde(skip)]
    pub is_members_only: bool,
}

/// A room in which players gather for a match.
#[derive(PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct OpenRoom {
    pub id: RoomId,
    pub variant: String,
    /// A variant's standing room has none.
    pub game: Option<Game>,
    /// Those whom the queue has put there.
    pub guests: Vec<String>,
    /// Those who joined it directly.
    pub joined: Vec<String>,
    pub starts_in: Option<u64>,
}

/// The progress of one player's ticket in the queue.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct TicketStatus {
    #[serde(flatten)]
    pub status: Status,
    pub deadline: f64,
    /// How well it goes with the ticket of each other player in the waiting room, from -1 to 1.
    pub affinities: Vec<(PlayerId, f64)>,
}

/// The games and options that a ticket can ask for.
#[derive(Default, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct GameOffer {
    pub variants: Vec<VariantCard>,
    pub attributes: Vec<Attribute>,
    pub maps: Vec<String>,
    pub mods: Vec<String>,
    pub sizes: Vec<Size>,
    pub extras: Vec<String>,
}

/// What the page shows of a variant.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct VariantCard {
    pub name: String,
    /// What `!play` calls it.
    pub number: u32,
    pub title: String,
    pub about: String,
    pub modes: Vec<Mode>,
    /// The fewest and the most.
    pub players: [usize; 2],
    pub ranked: bool,
    pub map: Option<Terrain>,
    pub options: Vec<PlayerOption>,
}

/// A running match.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MatchListing {
    pub name: String,
    pub variant: String,
    pub title: String,
    pub map: String,
    pub seats: usize,
    pub people: Vec<String>,
    /// Whether only the server runs it, so that it has no join address.
    #[serde(default)]
    pub secret: bool,
}

//! What the lobby and its visitors tell each other. Pages get these as JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use retick_core::log::Seat;
use retick_queue::{Game, Order, PlayerId, Rating, RoomId, Size, Status, Wish};
use retick_script::{Attribute, Mode};
use retick_session::MatchResult;
use retick_sim::{Map, Player, Rect};
use serde::{Deserialize, Serialize};

/// Who is at the other end. A visitor that leaves it out is a new guest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Greeting {
    /// A secret of the visitor's own making.
    pub key: Option<String>,
    /// Which of the key's players this is, for one who comes back. Without it, it is the first who
    /// is not here.
    pub slot: Option<u8>,
    pub invite: Option<String>,
    /// A peer will play the seat, so the visitor needs a join address.
    pub native: bool,
    /// The visitor fetches a match's assets, and says when it has them.
    pub fetches: bool,
}

/// What a player asks of the queue. It is remembered between visits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TicketForm {
    pub variants: Vec<String>,
    pub sizes: Vec<Size>,
    pub extras: BTreeMap<String, bool>,
    pub wishes: Vec<Wish>,
    /// In seconds. Without one, it is the server's time for gathering.
    pub deadline: Option<f64>,
    pub fill: bool,
    pub never_alone: bool,
    /// A room to join directly, in place of the ticks and the wishes.
    pub room: Option<RoomId>,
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
        }
    }
}

/// A ticket as it is handed in.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlayRequest {
    /// If it is empty, the player's name stays.
    pub name: String,
    /// One more of the ticket's `variants`.
    pub variant: Option<String>,
    #[serde(flatten)]
    pub ticket: TicketForm,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum PartyRequest {
    Create { private: bool },
    Join { code: String },
    Remove { player: PlayerId },
    Leave,
}

/// What the lobby tells one visitor.
#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum LobbyEvent {
    /// The answer to a greeting, and news of a change that the server has made. `queued` says that
    /// the ticket is in.
    You {
        id: PlayerId,
        slot: u8,
        name: String,
        ticket: TicketForm,
        queued: bool,
    },
    Ignored {
        players: Vec<NamedPlayer>,
    },
    /// The visit is over, or never began.
    Dismissed {
        cause: DismissCause,
        reason: String,
    },
    /// The ticket is in. If the server is `full`, it may wait until a match ends.
    Queued {
        full: bool,
    },
    /// The ticket is not in.
    Refused {
        reason: String,
    },
    /// The ticket and any seat have been given up.
    Left,
    /// Something worth knowing, which changes nothing by itself.
    Note {
        text: String,
    },
    Party {
        party: Option<Party>,
    },
    Chat(ChatLine),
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
    /// ticket as its token. A socket that it has for the same `stay` serves on.
    Referred {
        url: String,
        ticket: String,
        stay: String,
    },
    /// It comes before the match's `Result`.
    Rated(RatingChange),
    /// How the player's latest match ended. It is said again at each visit, until they leave it or
    /// play another.
    Result(ResultCard),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RatingChange {
    /// As in the match's set-up.
    pub launch: String,
    pub r#mod: String,
    pub before: Rating,
    pub after: Rating,
}

/// All that a results screen shows, for a page that no longer has the match.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResultCard {
    pub launch: String,
    pub title: String,
    pub seat: Seat,
    pub players: Vec<Player>,
    #[serde(flatten)]
    pub result: MatchResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DismissCause {
    /// The same player has come in by another connection.
    Replaced,
    Uninvited,
    Kicked,
    Banned,
    Failed,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct NamedPlayer {
    pub id: PlayerId,
    pub name: String,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Party {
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
pub struct Presence {
    pub id: PlayerId,
    pub name: String,
    pub doing: Activity,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    Waiting,
    Idle,
    Starting,
    Playing,
    Watching,
    Away,
}

#[derive(Clone, Serialize)]
pub struct ChatLine {
    /// Rises with each line.
    pub number: u64,
    /// Nobody, for an announcement.
    pub from: Option<PlayerId>,
    pub name: String,
    pub text: String,
    /// The open room that it is relayed from.
    pub room: Option<RoomId>,
    /// Only the speaker's party hears it.
    pub party: bool,
}

/// The waiting room and the open rooms, which are the same for everyone.
#[derive(Default, PartialEq, Serialize)]
pub struct WaitingRoom {
    /// The first of them, beginning with those who wait.
    pub people: Vec<Presence>,
    pub present: usize,
    pub rooms: Vec<OpenRoom>,
    /// Whether the server asks for an invite code, so that a bot must not show any of this outside.
    #[serde(skip)]
    pub is_members_only: bool,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenRoom {
    pub id: RoomId,
    pub variant: String,
    /// A variant's standing room has none.
    pub game: Option<Game>,
    /// Those whom the queue has put there, and those who joined it directly.
    pub guests: Vec<String>,
    pub joined: Vec<String>,
    pub starts_in: Option<u64>,
}

/// How one player's ticket stands.
#[derive(Serialize)]
pub struct TicketStatus {
    #[serde(flatten)]
    pub status: Status,
    pub deadline: f64,
    /// How well it goes with the ticket of each of the hall's people who wait, from -1 to 1.
    pub affinities: Vec<(PlayerId, f64)>,
}

/// What can be asked for.
#[derive(Default, Serialize)]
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
}

/// A running match.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchListing {
    pub name: String,
    pub variant: String,
    pub title: String,
    pub map: String,
    pub seats: usize,
    pub people: Vec<String>,
}

/// A map as the page draws it.
#[derive(Clone, Default, Serialize)]
pub struct Terrain {
    title: String,
    size: [f32; 2],
    walls: Vec<[f32; 4]>,
}

impl From<&Map> for Terrain {
    fn from(map: &Map) -> Self {
        let wall = |Rect { min, max }: &Rect| [min[0], min[1], max[0] - min[0], max[1] - min[1]];
        Self {
            title: map.title.clone(),
            size: map.size,
            walls: map.walls.iter().map(wall).collect(),
        }
    }
}

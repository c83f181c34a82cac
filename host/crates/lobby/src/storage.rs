//! What the lobby asks of the database, and the answers.
//!
//! Requests must be carried out in order, and answered in order: a ban that follows a sign-in then
//! always finds the player in the lobby.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use retick_queue::{Game, Menu, PlayerId, Rating};
use serde::{Deserialize, Serialize};

use crate::VisitId;
use crate::admin::{AdminError, RequestId};
use crate::host::MatchId;
use crate::protocol::{RatingChange, ResultCard, TicketForm};
use crate::record::{FinishedMatch, MatchRecord};

/// The hash of the secret by which a browser or a program is known.
pub type KeyHash = [u8; 32];

/// A player's ratings, by the name of the mod.
pub type Ratings = BTreeMap<String, Rating>;

/// Whom a player ignores, with their names.
pub type IgnoreList = BTreeMap<PlayerId, String>;

/// The database has failed. The text is for logs and for the player.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StorageError(pub String);

/// What a lobby starts with.
#[derive(Default)]
pub struct SavedState {
    /// Those who were in the queue, in a party or in a match.
    pub players: Vec<SavedPlayer>,
    pub menu: Menu,
    pub invite: Option<String>,
}

/// A player who is expected back.
pub struct SavedPlayer {
    pub record: PlayerRecord,
    /// In milliseconds since 1970, or 0.
    pub muted_until: i64,
}

/// A read or a write. One that names no reply has none, and the caller logs its failure.
#[expect(clippy::large_enum_variant, reason = "a request is carried out at once, and not kept")]
pub enum StorageRequest {
    /// Answered by [`StorageReply::SignedIn`].
    SignIn(VisitId, SignIn),
    /// Answered only if it fails, by [`StorageReply::PlayerNotSaved`].
    SavePlayer(PlayerRecord),
    /// Answered by [`StorageReply::Ignored`].
    SetIgnored {
        player: PlayerId,
        other: PlayerId,
        is_ignored: bool,
    },
    ForgetLastResult(PlayerId),
    SaveMenu(Menu),
    /// Enters a match in the history. If that fails, its result enters it.
    BeginMatch(Box<MatchRecord>),
    /// Answered by [`StorageReply::PastLengths`].
    LoadPastLengths(MatchId, Game),
    /// Answered by [`StorageReply::ResultStored`]. A match that has a result keeps it.
    StoreResult(Arc<FinishedMatch>),
    /// Answered by [`StorageReply::Moderated`].
    Moderate(RequestId, PlayerQuery, Sanction),
    /// Answered by [`StorageReply::InviteSet`]. With a code, those who are `present` need never
    /// give it.
    SetInvite {
        request: RequestId,
        code: Option<String>,
        present: Vec<KeyHash>,
    },
}

/// The answer to a [`StorageRequest`].
pub enum StorageReply {
    SignedIn(VisitId, Result<Box<Account>, SignInError>),
    PlayerNotSaved(PlayerId, StorageError),
    Ignored(PlayerId, Result<IgnoreList, StorageError>),
    /// How long the latest matches of that game took.
    PastLengths(MatchId, Vec<Duration>),
    /// The list is empty if the match had a result already.
    ResultStored(Arc<FinishedMatch>, Result<Vec<PlayerResult>, StorageError>),
    Moderated(RequestId, Result<Box<Moderated>, AdminError>),
    /// With the code that is now in force.
    InviteSet(RequestId, Result<Option<String>, StorageError>),
}

/// Asks for a player, who is made if there is none, unless they may not come in.
pub struct SignIn {
    /// The key that bans, mutes and invitations go by.
    pub key_hash: KeyHash,
    pub address: Option<String>,
    /// The key and the slot of the player. A key with too many visitors gets a guest under another.
    pub player_key_hash: KeyHash,
    pub slot: u8,
    pub invite: InviteCheck,
}

/// What a visitor has shown of the invite code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InviteCheck {
    NotAskedFor,
    /// Their key is to be remembered as invited.
    Passed,
    /// They get in only if their key was invited before.
    Failed,
}

/// Why a [`SignIn`] gave no player.
pub enum SignInError {
    /// `until` is in milliseconds since 1970.
    Banned {
        reason: String,
        until: Option<i64>,
    },
    Uninvited,
    Storage(StorageError),
}

/// All that the lobby needs of a player who comes in.
pub struct Account {
    pub player: SavedPlayer,
    pub ignored: IgnoreList,
    pub ratings: Ratings,
    pub last_result: Option<LastResult>,
}

/// A player as the database has them.
#[derive(Clone)]
pub struct PlayerRecord {
    pub id: PlayerId,
    pub key_hash: KeyHash,
    /// Tells apart the players of one key, such as a browser's tabs.
    pub slot: u8,
    pub name: String,
    pub ticket: TicketForm,
    /// When they pressed Play, in milliseconds since 1970. It stays while they are expected back.
    pub waiting_since: Option<i64>,
    pub party: Option<Membership>,
    pub address: Option<String>,
}

/// A player's place in a party or a private room.
#[derive(Clone)]
pub struct Membership {
    pub code: String,
    /// Whether its members play only each other.
    pub private: bool,
    /// In milliseconds since 1970. The earliest member leads.
    pub since: i64,
}

/// How a player's latest match ended.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastResult {
    pub card: ResultCard,
    pub rating: Option<RatingChange>,
}

/// What a result that has just been stored means for one player.
pub struct PlayerResult {
    pub player: PlayerId,
    pub result: LastResult,
}

/// Whom an admin means: the player with this id, or else the one who was last seen with this name.
pub struct PlayerQuery {
    pub id: Option<PlayerId>,
    /// As the admin typed it.
    pub name: String,
}

/// What an admin does to a player. Times are in milliseconds since 1970, and `by_address` also
/// covers everyone else at the player's last address.
#[derive(Clone)]
pub enum Sanction {
    /// It writes nothing.
    Kick {
        reason: String,
    },
    Mute {
        until: i64,
        by_address: bool,
    },
    Unmute,
    /// Without a time it is for ever.
    Ban {
        reason: String,
        until: Option<i64>,
        by_address: bool,
    },
    Unban,
}

/// A [`Sanction`] that the database has taken.
pub struct Moderated {
    pub player: PlayerRecord,
    pub sanction: Sanction,
    /// All that are in force now.
    pub mutes: Vec<ActiveMute>,
}

/// A mute of a key, and perhaps of an address too.
pub struct ActiveMute {
    pub key_hash: KeyHash,
    pub address: Option<String>,
    pub until: i64,
}

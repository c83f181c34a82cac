//! What is kept of a match: its start, the lobby's checkpoint, and its result. All three are stored
//! formats.

use std::collections::BTreeMap;
use std::time::Duration;

use retick_core::log::Seat;
use retick_queue::{Game, Layout, PlayerId, Rating};
use retick_session::MatchResult;
use retick_sim::{Player, RecordUpdate};
use serde::{Deserialize, Serialize};

use crate::host::Claim;
use crate::protocol::MatchListing;
use crate::storage::KeyHash;

pub(crate) const NOT_RANKED: &str = "this game is not ranked";

/// All that the lobby needs to take a match up again after a crash.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    /// All but the people.
    pub listing: MatchListing,
    pub(crate) private: bool,
    pub(crate) game: Game,
    pub(crate) rated: bool,
    #[serde(default)]
    pub(crate) why_unrated: Option<String>,
    /// In milliseconds since 1970.
    #[serde(default)]
    pub(crate) began: i64,
    pub(crate) takes_newcomers: bool,
    pub(crate) entrants: Vec<Entrant>,
    pub claims: Vec<(Seat, Claim)>,
    /// How many milliseconds the holder of each seat had waited in the queue.
    pub(crate) waits: BTreeMap<u8, i64>,
}

impl Checkpoint {
    /// What the match needs for its result, given the seed and the start boxes of its launch.
    pub fn record(
        &self,
        seed: u64,
        boxes: Option<Layout>,
        time_to_arrive: Duration,
    ) -> MatchRecord {
        // A checkpoint of the first release has no reason.
        let why_unrated = self.why_unrated.as_deref().unwrap_or(NOT_RANKED);
        MatchRecord {
            name: self.listing.name.clone(),
            game: self.game.clone(),
            seed,
            boxes,
            began: self.began,
            private: self.private,
            unrated: (!self.rated).then(|| why_unrated.into()),
            entrants: self.entrants.clone(),
            time_to_arrive,
        }
    }
}

/// What the history keeps of a match's start.
#[derive(Clone, Serialize, Deserialize)]
pub struct MatchRecord {
    pub name: String,
    pub game: Game,
    /// It tells the match's recording from others, whatever the file is called.
    pub seed: u64,
    pub boxes: Option<Layout>,
    /// In milliseconds since 1970.
    pub began: i64,
    pub private: bool,
    /// Why no rating is at stake, if none is.
    pub unrated: Option<String>,
    pub entrants: Vec<Entrant>,
    /// How long they have for their first coming.
    pub time_to_arrive: Duration,
}

/// A person who was in a match at its start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entrant {
    pub seat: u8,
    pub team: u32,
    pub name: String,
    /// A launch file that is started by hand has only names.
    pub player: Option<PlayerId>,
    /// A database that has been restored from a backup may have given the same number to someone
    /// else.
    #[serde(default)]
    pub key_hash: Option<KeyHash>,
}

/// A result, with all that the lobby needs to store it even if it has lost every other trace of the
/// match.
#[derive(Clone, Serialize, Deserialize)]
pub struct FinishedMatch {
    pub record: MatchRecord,
    pub result: MatchResult,
    pub length: Duration,
    /// In milliseconds since 1970.
    pub ended: i64,
    /// The launch's id and title, and who was in each seat at the end, for the results screen.
    pub launch: String,
    pub title: String,
    pub players: Vec<Player>,
    /// That of the node which decided it, or 0 without a cluster.
    pub fence: u64,
    /// Whether players were missing while the node was cut off, so that they may be playing on at
    /// another.
    pub is_doubtful: bool,
    /// What the match does to its players' records.
    #[serde(default)]
    pub updates: Vec<RecordUpdate>,
}

impl FinishedMatch {
    /// A match that has moved may be decided on two nodes, so its name alone would not do.
    pub fn id(&self) -> String {
        format!("{}.{}", self.record.name, self.fence)
    }

    /// The new rating of each entrant who gets one. Both lists are in the order of the entrants.
    pub fn rate(&self, before: &[Rating]) -> Vec<Option<Rating>> {
        let MatchResult { ranks, forfeits, excused, unrated, .. } = &self.result;
        let mut teams = vec![Vec::new(); ranks.len()];
        let mut positions = Vec::new();
        for (entrant, rating) in self.record.entrants.iter().zip(before) {
            let counts = unrated.is_none() && !excused.contains(&Seat(entrant.seat));
            let team = teams.get_mut(entrant.team as usize).filter(|_| counts);
            positions.push(team.map(|team| {
                team.push(*rating);
                team.len() - 1
            }));
        }
        let after = Rating::after_match(&teams, ranks);
        let rate = |(entrant, position): (&Entrant, Option<usize>)| {
            let team = entrant.team as usize;
            let position = position?;
            if !forfeits.contains(&Seat(entrant.seat)) {
                return Some(after[team][position]);
            }
            // Someone who leaves has lost to every other team, however well their own did without
            // them.
            let mut ranks = ranks.clone();
            ranks[team] = u32::MAX;
            Some(Rating::after_match(&teams, &ranks)[team][position])
        };
        self.record.entrants.iter().zip(positions).map(rate).collect()
    }
}

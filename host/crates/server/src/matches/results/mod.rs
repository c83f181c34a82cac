//! How a match's result gets from the match into the database, once, whatever fails on the way.
//!
//! The `referee` of a rated match decides what leaving it costs. The match puts its result in the
//! `outbox`, which is on the disk, and only then shows it to the players. The lobby stores what it
//! finds there, and then has it removed. In a cluster each node has an outbox, whose results reach
//! the lobby through the store.

mod outbox;
mod referee;

use std::time::Duration;

pub use outbox::{Outbox, RESULTS};
pub use referee::{Dismissal, Referee};
use retick_core::log::Seat;
use retick_queue::{Game, Layout, PlayerId, Rating};
use retick_session::MatchResult;
use retick_sim::Player;
use serde::{Deserialize, Serialize};

use crate::storage::database::KeyHash;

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

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A rated match whose seats are on these teams.
    pub fn finished(teams: &[u32], result: MatchResult) -> FinishedMatch {
        let entrant = |(seat, team): (u8, &u32)| Entrant {
            seat,
            team: *team,
            name: format!("P{seat}"),
            player: None,
            key_hash: None,
        };
        let game = Game::duel("duel", "arena", "yard");
        let record = MatchRecord {
            name: "1-abcdef01".into(),
            game,
            seed: 7,
            boxes: None,
            began: 1000,
            private: false,
            unrated: None,
            entrants: (0..).zip(teams).map(entrant).collect(),
            time_to_arrive: Duration::from_secs(20),
        };
        let (launch, title, players, length) = Default::default();
        FinishedMatch {
            record,
            result,
            length,
            ended: 2000,
            launch,
            title,
            players,
            fence: 0,
            is_doubtful: false,
        }
    }

    /// Whether each player of a match between two pairs gains, if they are rated at all.
    fn gains(result: MatchResult) -> Vec<Option<bool>> {
        let after = finished(&[0, 0, 1, 1], result).rate(&[Rating::default(); 4]);
        after.into_iter().map(|rating| Some(rating?.mean > Rating::default().mean)).collect()
    }

    #[test]
    fn a_quitter_loses_though_their_team_wins_and_someone_excused_is_not_rated() {
        let mut won = MatchResult::default();
        won.ranks = vec![0, 1];
        assert_eq!(gains(won.clone()), [true, true, false, false].map(Some));
        assert_eq!(
            gains({
                let mut result = won.clone();
                result.forfeits = vec![Seat(1)];
                result
            }),
            [true, false, false, false].map(Some)
        );
        assert_eq!(
            gains({
                let mut result = won.clone();
                result.excused = vec![Seat(2)];
                result
            }),
            [Some(true), Some(true), None, Some(false)]
        );
        assert_eq!(
            gains({
                let mut result = won;
                result.unrated = Some("why".into());
                result
            }),
            [None; 4]
        );
    }
}

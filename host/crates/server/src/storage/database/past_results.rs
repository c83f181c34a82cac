//! Reads results back: all of them for other programs, and their own for players.

use retick_lobby::storage::KeyHash;
use retick_queue::{PlayerId, Rating};
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::{Database, DatabaseError, from_json};

/// How a match ended. Its JSON is documented in `docs/admins/reference/results.md`.
#[derive(Serialize)]
pub struct PastResult {
    pub number: i64,
    pub r#match: String,
    pub variant: String,
    pub r#mod: Option<String>,
    pub map: String,
    pub mode: String,
    pub private: bool,
    /// In seconds since 1970.
    pub at: i64,
    pub length_ms: i64,
    pub ranks: Vec<u32>,
    pub players: Vec<PastPlayer>,
}

/// A person who was in a match at its start.
#[derive(Serialize)]
pub struct PastPlayer {
    seat: u8,
    team: u32,
    name: String,
    player: Option<PlayerId>,
    forfeited: bool,
    rating: Option<RatingStep>,
}

/// What a match did to a rating.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RatingStep {
    pub before: Rating,
    pub after: Rating,
}

/// A match as one of its players is shown it.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct OwnMatch {
    pub number: i64,
    variant: String,
    map: String,
    /// In seconds since 1970.
    at: i64,
    length_ms: i64,
    verdict: Verdict,
    /// The names of the other people.
    others: Vec<String>,
    rating: Option<RatingStep>,
}

/// How a match ended for one player.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Won,
    /// Another team came first too.
    Drew,
    Lost,
    Forfeited,
    Undecided,
}

impl Database {
    /// The results whose numbers come next after this one, oldest first.
    pub fn results_after(&self, number: i64, count: u32) -> Result<Vec<PastResult>, DatabaseError> {
        let query = "SELECT id FROM matches WHERE result_number > ? ORDER BY result_number LIMIT ?";
        self.read(|db| {
            let mut query = db.prepare_cached(query)?;
            query.query_map(params![number, count], |row| past_result(db, row.get(0)?))?.collect()
        })
    }

    /// The number of the latest result, or 0.
    pub fn latest_result_number(&self) -> Result<i64, DatabaseError> {
        let query = "SELECT coalesce(max(result_number), 0) FROM matches";
        self.read(|db| db.query_row(query, [], |row| row.get(0)))
    }

    /// The matches of a key's players that come before this number, newest first.
    pub fn own_matches(
        &self,
        key_hash: &KeyHash,
        before: i64,
        count: u32,
    ) -> Result<Vec<OwnMatch>, DatabaseError> {
        // Two tabs of one key may have been in the same match. The first seat then counts.
        let query = "SELECT match, min(seat) FROM players
            CROSS JOIN seats ON player = players.id CROSS JOIN matches ON matches.id = match
            WHERE key_hash = ? AND result_number < ?
            GROUP BY match ORDER BY result_number DESC LIMIT ?";
        self.read(|db| {
            let own = |row: &Row| past_result(db, row.get(0)?)?.seen_from(row.get(1)?);
            db.prepare_cached(query)?.query_map(params![key_hash, before, count], own)?.collect()
        })
    }
}

/// The result of the match in this row.
fn past_result(db: &Connection, id: i64) -> rusqlite::Result<PastResult> {
    let player = |row: &Row| {
        Ok(PastPlayer {
            seat: row.get(0)?,
            team: row.get(1)?,
            name: row.get(2)?,
            player: row.get::<_, Option<i64>>(3)?.map(|id| PlayerId(id as u64)),
            forfeited: row.get(4)?,
            rating: from_json(row, 5)?,
        })
    };
    let query = "SELECT seat, team, name, player, forfeited, coalesce(rating, 'null')
        FROM seats WHERE match = ? ORDER BY seat";
    let players = db.prepare_cached(query)?.query_map([id], player)?.collect::<Result<_, _>>()?;

    let query = "SELECT result_number, name, variant, mod, map, mode, private, ended / 1000,
        length_ms, ranks FROM matches WHERE id = ?";
    db.prepare_cached(query)?.query_row([id], |row| {
        Ok(PastResult {
            number: row.get(0)?,
            r#match: row.get(1)?,
            variant: row.get(2)?,
            r#mod: row.get(3)?,
            map: row.get(4)?,
            mode: row.get(5)?,
            private: row.get(6)?,
            at: row.get(7)?,
            length_ms: row.get(8)?,
            ranks: from_json(row, 9)?,
            players,
        })
    })
}

impl PastResult {
    fn seen_from(self, seat: u8) -> rusqlite::Result<OwnMatch> {
        let Self { number, variant, map, at, length_ms, ranks, players, .. } = self;
        let (own, others): (Vec<_>, Vec<_>) = players.into_iter().partition(|it| it.seat == seat);
        let own = own.first().ok_or(rusqlite::Error::QueryReturnedNoRows)?;
        let verdict =
            if own.forfeited { Verdict::Forfeited } else { Verdict::of(own.team, &ranks) };
        let others = others.into_iter().map(|other| other.name).collect();
        Ok(OwnMatch { number, variant, map, at, length_ms, verdict, others, rating: own.rating })
    }
}

impl Verdict {
    fn of(team: u32, ranks: &[u32]) -> Self {
        let winners = ranks.iter().filter(|rank| **rank == 0).count();
        match ranks.get(team as usize) {
            None => Self::Undecided,
            Some(0) if winners == 1 => Self::Won,
            Some(0) => Self::Drew,
            Some(_) => Self::Lost,
        }
    }
}

#[cfg(test)]
mod tests {
    use retick_session::MatchResult;
    use retick_testkit::results::finished;

    use super::*;

    #[test]
    fn results_are_numbered_as_they_end_and_each_player_pages_through_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), false).unwrap();
        let duel = |name: &str, keys: [u8; 2], ranks: &[u32]| {
            let mut result = MatchResult::default();
            result.ranks = ranks.into();
            let mut duel = finished(&[0, 1], result);
            duel.record.name = name.into();
            for (entrant, key) in duel.record.entrants.iter_mut().zip(keys) {
                entrant.player = Some(database.player(&[key; 32], 0).unwrap().id);
            }
            database.begin_match(&duel.record).unwrap();
            duel
        };
        let long = duel("long", [1, 2], &[1, 0]);
        let shorter =
            [duel("a", [1, 3], &[0, 1]), duel("b", [2, 3], &[]), duel("c", [3, 1], &[0, 0])];
        for duel in shorter.iter().chain([&long, &long]) {
            database.finish_match(duel).unwrap();
        }
        duel("running", [1, 2], &[]);

        let names = |after, count| -> Vec<_> {
            let results = database.results_after(after, count).unwrap();
            results.into_iter().map(|result| result.r#match).collect()
        };
        assert_eq!([names(0, 2), names(2, 9)], [["a", "b"], ["c", "long"]]);
        assert_eq!(database.latest_result_number().unwrap(), 4);

        let own = |key, before| -> Vec<_> {
            let matches = database.own_matches(&[key; 32], before, 2).unwrap();
            matches.into_iter().map(|own| (own.number, own.verdict)).collect()
        };
        assert_eq!(own(1, i64::MAX), [(4, Verdict::Lost), (3, Verdict::Drew)]);
        assert_eq!(own(1, 3), [(1, Verdict::Won)]);
        assert_eq!(own(2, 4), [(2, Verdict::Undecided)]);
        assert_eq!(own(9, i64::MAX), []);
    }
}

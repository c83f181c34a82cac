//! Results, the ratings that follow from them, and what each player is told.

use std::collections::BTreeMap;
use std::time::Duration;

use retick_core::log::Seat;
use retick_lobby::protocol::{RatingChange, ResultCard};
use retick_lobby::record::FinishedMatch;
use retick_lobby::storage::{LastResult, PlayerResult};
use retick_queue::{PlayerId, Rating};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::history::insert_match;
use super::past_results::RatingStep;
use super::{Database, DatabaseError, from_json, now_ms, records, to_json};

impl Database {
    /// Stores a result with the new ratings, and gives what to tell each player. A match that
    /// already has a result keeps it, and then there is nothing to tell.
    pub fn finish_match(
        &self,
        finished: &FinishedMatch,
    ) -> Result<Vec<PlayerResult>, DatabaseError> {
        self.write(|db| {
            // The write at the match's start may have failed.
            let id = insert_match(db, &finished.record)?;
            let change = "UPDATE matches SET length_ms = ?, ranks = ?, ended = ?, mod = ?,
                result_number = 1 + coalesce((SELECT max(result_number) FROM matches), 0)
                WHERE id = ? AND ranks IS NULL";
            let values = params![
                finished.length.as_millis() as i64,
                to_json(&finished.result.ranks),
                finished.ended,
                finished.record.game.mod_name,
                id
            ];
            let is_first_result = db.prepare_cached(change)?.execute(values)? > 0;
            if !is_first_result {
                return Ok(Vec::new());
            }
            records::apply(db, &finished.record.game.mod_name, &finished.updates)?;
            store_player_results(db, id, finished)
        })
    }

    pub fn has_result(&self, match_name: &str) -> Result<bool, DatabaseError> {
        self.read(|db| {
            db.prepare_cached("SELECT 1 FROM matches WHERE name = ? AND ranks IS NOT NULL")?
                .exists([match_name])
        })
    }

    /// A player's ratings today, by the name of the mod.
    pub fn ratings(&self, player: PlayerId) -> Result<BTreeMap<String, Rating>, DatabaseError> {
        self.read(|db| ratings(db, player, now_ms()))
    }

    pub fn last_result(&self, player: PlayerId) -> Result<Option<LastResult>, DatabaseError> {
        let query = "SELECT result FROM last_results WHERE player = ?";
        self.read(|db| {
            db.prepare_cached(query)?
                .query_row([player.0 as i64], |row| from_json(row, 0))
                .optional()
        })
    }

    pub fn forget_last_result(&self, player: PlayerId) -> Result<(), DatabaseError> {
        // A read is cheaper than a write that deletes nothing.
        if self.last_result(player)?.is_none() {
            return Ok(());
        }
        self.write_unsynced(|db| {
            db.execute("DELETE FROM last_results WHERE player = ?", [player.0 as i64])
        })
        .map(drop)
    }
}

/// Rates the players of the match in this row, and keeps each one's result.
fn store_player_results(
    db: &Connection,
    id: i64,
    finished: &FinishedMatch,
) -> rusqlite::Result<Vec<PlayerResult>> {
    let FinishedMatch { record, result, ended, launch, title, .. } = finished;
    let mod_name = &record.game.mod_name;
    let mut players = Vec::new();
    let mut before = Vec::new();
    for entrant in &record.entrants {
        // From the seat and not from the record, as `insert_match` has checked whose key it is.
        let query = "SELECT player FROM seats WHERE match = ? AND seat = ? AND player IS NOT NULL";
        let player = db
            .prepare_cached(query)?
            .query_row(params![id, entrant.seat], |row| super::player_id(row, 0));
        let player = player.optional()?;
        let ratings = player.map(|player| ratings(db, player, *ended)).transpose()?;
        players.push(player);
        before.push(ratings.and_then(|mut ratings| ratings.remove(mod_name)).unwrap_or_default());
    }
    let after = finished.rate(&before);

    let mut results = Vec::new();
    for (index, entrant) in record.entrants.iter().enumerate() {
        let has_forfeited = result.forfeits.contains(&Seat(entrant.seat));
        let step = after[index].map(|after| to_json(&RatingStep { before: before[index], after }));
        db.prepare_cached(
            "UPDATE seats SET forfeited = ?, rating = ? WHERE match = ? AND seat = ?",
        )?
        .execute(params![has_forfeited, step, id, entrant.seat])?;
        let Some(player) = players[index] else { continue };
        if let Some(Rating { mean, deviation }) = after[index] {
            db.prepare_cached("REPLACE INTO ratings VALUES (?, ?, ?, ?, ?)")?.execute(params![
                player.0 as i64,
                mod_name,
                mean,
                deviation,
                ended
            ])?;
        }
        let change = |after| RatingChange {
            launch: launch.clone(),
            r#mod: mod_name.clone(),
            before: before[index],
            after,
        };
        let card = ResultCard {
            launch: launch.clone(),
            title: title.clone(),
            seat: Seat(entrant.seat),
            players: finished.players.clone(),
            result: result.clone(),
        };
        let last = LastResult { card, rating: after[index].map(change) };
        db.prepare_cached("REPLACE INTO last_results VALUES (?, ?)")?
            .execute(params![player.0 as i64, to_json(&last)])?;
        results.push(PlayerResult { player, result: last });
    }
    Ok(results)
}

/// A player's ratings at a time in milliseconds since 1970. Their deviation grows with time away.
fn ratings(
    db: &Connection,
    player: PlayerId,
    at: i64,
) -> rusqlite::Result<BTreeMap<String, Rating>> {
    let rating = |row: &Row| {
        let stored = Rating { mean: row.get(1)?, deviation: row.get(2)? };
        let played = row.get::<_, i64>(3)?;
        let away = Duration::from_millis(at.saturating_sub(played).max(0) as u64);
        Ok((row.get(0)?, stored.after_absence(away)))
    };
    let query = "SELECT mod, mean, deviation, played FROM ratings WHERE player = ?";
    db.prepare_cached(query)?.query_map([player.0 as i64], rating)?.collect()
}

#[cfg(test)]
mod tests {
    use retick_session::MatchResult;
    use retick_testkit::results::finished;

    use super::*;

    /// A duel that the first of two new players has won. The database has no entry for its start.
    fn duel(database: &Database) -> (FinishedMatch, [PlayerId; 2]) {
        let mut result = MatchResult::default();
        result.ranks = vec![0, 1];
        let mut duel = finished(&[0, 1], result);
        let players = [1, 2].map(|key| database.player(&[key; 32], 0).unwrap());
        for (entrant, player) in duel.record.entrants.iter_mut().zip(&players) {
            entrant.player = Some(player.id);
            entrant.key_hash = Some(player.key_hash);
        }
        (FinishedMatch { ended: now_ms(), ..duel }, players.map(|player| player.id))
    }

    #[test]
    fn a_result_counts_once_and_its_deviation_grows_with_time_away() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), false).unwrap();
        let (duel, [winner, _]) = duel(&database);
        assert_eq!([(); 2].map(|()| database.finish_match(&duel).unwrap().len()), [2, 0]);
        let rating = database.ratings(winner).unwrap()["arena"];
        assert_eq!(database.last_result(winner).unwrap().unwrap().rating.unwrap().after, rating);
        assert!(rating.mean > 25.0 && rating.deviation < Rating::default().deviation);

        let next_year = duel.ended + 365 * 24 * 3600 * 1000;
        let later = database.read(|db| ratings(db, winner, next_year)).unwrap()["arena"];
        assert_eq!(later, Rating { mean: rating.mean, ..Rating::default() });
    }

    #[test]
    fn a_result_from_before_a_restore_is_not_given_to_whoever_now_has_the_players_number() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), false).unwrap();
        let (mut duel, [known, stranger]) = duel(&database);
        duel.record.entrants[1].key_hash = Some([9; 32]);
        database.finish_match(&duel).unwrap();
        assert_eq!([known, stranger].map(|player| database.ratings(player).unwrap().len()), [1, 0]);
    }
}

//! Past matches, and the ratings that follow from them.

use std::time::Duration;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{Store, StoreError, from_json, now_ms, to_json};
use crate::queue::{Game, Layout, PlayerId, Rating, TeamMode};

const MAX_MATCHES: i64 = 200_000;

/// How many of a map's latest matches say what is usual on it.
const RECENT: i64 = 200;

/// A person who was in a match at its start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entrant {
    pub seat: u8,
    pub team: u32,
    pub name: String,
    /// A launch file that is started by hand has only names.
    pub player: Option<PlayerId>,
}

impl Store {
    pub fn begin_match(
        &self,
        name: &str,
        game: &Game,
        layout: Option<Layout>,
        entrants: &[Entrant],
    ) -> Result<(), StoreError> {
        let (mode, boxes) = (TeamMode::of(game.mode, game.teams.len()).to_string(), layout.as_ref().map(to_json));
        self.write(|db| {
            db.prepare_cached(
                "INSERT INTO matches (name, variant, map, mode, boxes, began) VALUES (?, ?, ?, ?, ?, ?)",
            )?
            .execute(params![name, game.variant, game.map, mode, boxes, now_ms()])?;
            let id = db.last_insert_rowid();
            for Entrant { seat, team, name, player } in entrants {
                db.prepare_cached("INSERT INTO seats VALUES (?, ?, ?, ?, (SELECT id FROM players WHERE id = ?))")?
                    .execute(params![id, seat, team, name, player.map(|player| player.0 as i64)])?;
            }
            db.prepare_cached("DELETE FROM matches WHERE id <= ?")?.execute([id - MAX_MATCHES]).map(drop)
        })
    }

    /// Records an outcome with the new ratings in a mod, unless the match has one. It says whether it did.
    pub fn finish_match(
        &self,
        name: &str,
        (length, ranks): (Duration, &[u32]),
        mod_name: &str,
        ratings: &[(PlayerId, Rating)],
    ) -> Result<bool, StoreError> {
        self.write(|db| {
            let change = "UPDATE matches SET length_ms = ?, ranks = ? WHERE name = ? AND ranks IS NULL";
            let is_news = db.execute(change, params![length.as_millis() as i64, to_json(&ranks), name])? > 0;
            for (player, rating) in ratings.iter().filter(|_| is_news) {
                db.prepare_cached("REPLACE INTO ratings SELECT id, ?, ?, ? FROM players WHERE id = ?")?
                    .execute(params![mod_name, rating.mean, rating.deviation, player.0 as i64])?;
            }
            Ok(is_news)
        })
    }

    /// How long the latest matches of a variant on a map took to be decided.
    pub fn past_lengths(&self, game: &Game) -> Result<Vec<Duration>, StoreError> {
        let query = "SELECT length_ms FROM matches WHERE map = ? AND variant = ? AND ranks != '[]'
            ORDER BY id DESC LIMIT ?";
        let length = |row: &Row| row.get(0).map(|ms: i64| Duration::from_millis(ms.unsigned_abs()));
        self.read(|db| db.prepare_cached(query)?.query_map(params![game.map, game.variant, RECENT], length)?.collect())
    }

    /// The start boxes of the latest matches on a map that had any, oldest first.
    pub fn past_layouts(&self, map: &str, mode: TeamMode) -> Result<Vec<Layout>, StoreError> {
        let query = "SELECT boxes FROM (
            SELECT id, boxes FROM matches WHERE map = ? AND mode = ? AND boxes IS NOT NULL ORDER BY id DESC LIMIT ?
        ) ORDER BY id";
        let values = params![map, mode.to_string(), RECENT];
        self.read(|db| db.prepare_cached(query)?.query_map(values, |row| from_json(row, 0))?.collect())
    }
}

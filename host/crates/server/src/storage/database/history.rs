//! Past matches, and who may see their recordings.

use std::time::Duration;

use retick_lobby::record::{Entrant, MatchRecord};
use retick_lobby::storage::KeyHash;
use retick_queue::{Game, Layout, TeamMode};
use retick_sim::Launch;
use rusqlite::{Connection, Row, params};

use super::{Database, DatabaseError, from_json, to_json};

/// Past this many, the oldest are deleted.
const MAX_MATCHES: i64 = 200_000;

/// How many of a map's latest matches say what is usual on it.
const RECENT_MATCHES: i64 = 200;

/// The longest that a match has taken from its entry in the history to the start of its recording.
const SET_UP_SECONDS: i64 = 3600;

impl Database {
    /// Adds a match to the history. The write is synced, and with it the players whom a result will
    /// name.
    pub fn begin_match(&self, record: &MatchRecord) -> Result<(), DatabaseError> {
        self.write(|db| insert_match(db, record)).map(drop)
    }

    /// The keys of a match's players, if the match that began with this launch was private. `stamp`
    /// is the time and the number in the name of its recording, unless that has been renamed.
    pub fn private_audience(
        &self,
        launch: &Launch,
        stamp: Option<(u64, u64)>,
    ) -> Result<Option<Vec<KeyHash>>, DatabaseError> {
        self.read(|db| {
            // SQLite has only signed integers, so the seed is stored with its bits unchanged.
            let by_seed = "SELECT id FROM matches WHERE private AND seed = ?";
            let mut by_seed = db.prepare_cached(by_seed)?;
            let matches = by_seed.query_map([launch.seed.cast_signed()], |row| row.get(0))?;
            let mut matches: Vec<i64> = matches.collect::<Result<_, _>>()?;
            if matches.is_empty() {
                matches = seedless_matches(db, launch, stamp)?;
            }
            let mut keys = db.prepare_cached(
                "SELECT key_hash FROM seats JOIN players ON players.id = player WHERE match = ?",
            )?;
            let mut audience = Vec::new();
            for id in &matches {
                for key_hash in keys.query_map([id], |row| row.get(0))? {
                    audience.push(key_hash?);
                }
            }
            Ok((!matches.is_empty()).then_some(audience))
        })
    }

    /// How long the latest matches of a variant on a map took to be decided.
    pub fn past_lengths(&self, game: &Game) -> Result<Vec<Duration>, DatabaseError> {
        let query = "SELECT length_ms FROM matches WHERE map = ? AND variant = ? AND ranks != '[]'
            ORDER BY id DESC LIMIT ?";
        let length = |row: &Row| row.get(0).map(|ms: i64| Duration::from_millis(ms.unsigned_abs()));
        self.read(|db| {
            db.prepare_cached(query)?
                .query_map(params![game.map, game.variant, RECENT_MATCHES], length)?
                .collect()
        })
    }

    /// The start boxes of the latest matches on a map that had any, oldest first.
    pub fn past_layouts(&self, map: &str, mode: TeamMode) -> Result<Vec<Layout>, DatabaseError> {
        let query = "SELECT boxes FROM (
            SELECT id, boxes FROM matches WHERE map = ? AND mode = ? AND boxes IS NOT NULL
            ORDER BY id DESC LIMIT ?
        ) ORDER BY id";
        let values = params![map, mode.to_string(), RECENT_MATCHES];
        self.read(|db| {
            db.prepare_cached(query)?.query_map(values, |row| from_json(row, 0))?.collect()
        })
    }
}

/// Inserts a match unless it is there, and gives the id of its row.
pub(super) fn insert_match(db: &Connection, record: &MatchRecord) -> rusqlite::Result<i64> {
    let MatchRecord { name, game, seed, boxes, began, private, entrants, .. } = record;
    let mode = TeamMode::of(game.mode, game.teams.len()).to_string();
    let boxes = boxes.as_ref().map(to_json);
    let insert =
        "INSERT OR IGNORE INTO matches (name, variant, map, mode, boxes, began, seed, private)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    let values =
        params![name, game.variant, game.map, mode, boxes, began, seed.cast_signed(), private];
    if db.prepare_cached(insert)?.execute(values)? == 0 {
        return db
            .prepare_cached("SELECT id FROM matches WHERE name = ?")?
            .query_row([name], |row| row.get(0));
    }
    let id = db.last_insert_rowid();
    // After a restore a player's number may be someone else's, so the key must match too. If it
    // does not, the seat gets no player.
    let insert = "INSERT INTO seats (match, seat, team, name, player) VALUES (?1, ?2, ?3, ?4,
        (SELECT id FROM players WHERE id = ?5 AND key_hash = coalesce(?6, key_hash)))";
    for Entrant { seat, team, name, player, key_hash } in entrants {
        db.prepare_cached(insert)?.execute(params![
            id,
            seat,
            team,
            name,
            player.map(|player| player.0 as i64),
            key_hash
        ])?;
    }
    db.prepare_cached("DELETE FROM matches WHERE id <= ?")?.execute([id - MAX_MATCHES])?;
    Ok(id)
}

/// The private matches that were stored without a seed, and that have the launch's game and people.
fn seedless_matches(
    db: &Connection,
    launch: &Launch,
    stamp: Option<(u64, u64)>,
) -> rusqlite::Result<Vec<i64>> {
    let people: Vec<_> = launch
        .players
        .iter()
        .filter(|player| !player.computer)
        .map(|player| &player.name)
        .collect();
    let (seconds, number) =
        stamp.map(|(seconds, number)| (seconds as i64, format!("{number}-%"))).unzip();
    let query = "SELECT id,
            (SELECT json_group_array(name ORDER BY seat) FROM seats WHERE match = matches.id)
        FROM matches WHERE private AND seed IS NULL AND variant = ?1 AND map = ?2
        AND (?3 IS NULL OR name LIKE ?3 AND abs(began / 1000 - ?4) <= ?5)";
    let values = params![launch.variant, launch.map.name, number, seconds, SET_UP_SECONDS];
    let mut query = db.prepare_cached(query)?;
    let mut found = Vec::new();
    let mut rows = query.query(values)?;
    while let Some(row) = rows.next()? {
        let id = row.get(0)?;
        let names: Vec<String> = from_json(row, 1)?;
        if names.iter().eq(people.iter().copied()) {
            found.push(id);
        }
    }
    Ok(found)
}

//! The best players of each mod.

use retick_lobby::storage::KeyHash;
use retick_queue::Rating;
use rusqlite::{Connection, OptionalExtension, Row, named_params};
use serde::Serialize;

use super::{Database, DatabaseError, now_ms};

const LISTED_PLAYERS: u32 = 50;

/// A lower place is not counted out, as that would hold the database up.
const LAST_COUNTED_PLACE: u32 = 10_000;

/// The ratings in `:mod` of those who are not banned at the time `:now`.
const CONTENDERS: &str = "ratings JOIN players ON players.id = ratings.player
    WHERE mod = :mod AND key_hash NOT IN (
        SELECT key_hash FROM bans JOIN players ON players.id = bans.player
        WHERE until IS NULL OR until > :now)";

/// Hops through the index from each mod to the next. `DISTINCT` would read every rating.
const MODS: &str = "WITH RECURSIVE mods(name) AS (
        SELECT min(mod) FROM ratings
        UNION ALL
        SELECT (SELECT min(mod) FROM ratings WHERE mod > name) FROM mods WHERE name IS NOT NULL
    ) SELECT name FROM mods WHERE name IS NOT NULL";

/// One mod's best players.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Leaderboard {
    /// Every mod in which someone has a rating.
    mods: Vec<String>,
    /// The one that is shown.
    r#mod: Option<String>,
    /// The best first. If the asker is not among them, their row comes last.
    rows: Vec<LeaderboardRow>,
}

/// One player on a leaderboard.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
struct LeaderboardRow {
    /// From 1. Equal scores share a place.
    place: Option<u32>,
    name: String,
    score: f64,
    /// As it was after their latest rated match.
    rating: Rating,
    you: bool,
}

impl Database {
    /// The leaderboard of a mod, or else of the first one, for the asker with this key.
    pub fn leaderboard(
        &self,
        wanted: Option<String>,
        asker: Option<KeyHash>,
    ) -> Result<Leaderboard, DatabaseError> {
        self.read(|db| {
            let mut mods = db.prepare_cached(MODS)?;
            let mods: Vec<_> = mods.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let shown = wanted.or_else(|| mods.first().cloned());
            let mut rows = Vec::new();
            if let Some(mod_name) = &shown {
                rows = best_rows(db, mod_name, asker)?;
                if !rows.iter().any(|row| row.you) {
                    rows.extend(own_row(db, mod_name, asker)?);
                }
            }
            Ok(Leaderboard { mods, r#mod: shown, rows })
        })
    }
}

fn best_rows(
    db: &Connection,
    mod_name: &str,
    asker: Option<KeyHash>,
) -> rusqlite::Result<Vec<LeaderboardRow>> {
    let query = format!(
        "SELECT name, score, mean, deviation, key_hash IS :asker FROM {CONTENDERS}
        ORDER BY score DESC LIMIT {LISTED_PLAYERS}"
    );
    let values = named_params! { ":mod": mod_name, ":now": now_ms(), ":asker": asker };
    let mut query = db.prepare_cached(&query)?;
    let mut rows: Vec<LeaderboardRow> = Vec::new();
    for (place, row) in (1..).zip(query.query_map(values, unplaced_row)?) {
        let mut row = row?;
        let equal = rows.last().filter(|above| above.score == row.score);
        row.place = equal.map_or(Some(place), |above| above.place);
        rows.push(row);
    }
    Ok(rows)
}

/// The row of the best of a key's players.
fn own_row(
    db: &Connection,
    mod_name: &str,
    asker: Option<KeyHash>,
) -> rusqlite::Result<Option<LeaderboardRow>> {
    // This order of the join keeps SQLite from walking down the whole leaderboard.
    let query = "SELECT name, score, mean, deviation, true
        FROM players CROSS JOIN ratings ON player = id
        WHERE key_hash = :asker AND mod = :mod ORDER BY score DESC";
    let values = named_params! { ":mod": mod_name, ":asker": asker };
    let Some(mut own) = db.prepare_cached(query)?.query_row(values, unplaced_row).optional()?
    else {
        return Ok(None);
    };
    let query = format!(
        "SELECT count(*) FROM (SELECT 1 FROM {CONTENDERS} AND score > :score
        LIMIT {LAST_COUNTED_PLACE})"
    );
    let values = named_params! { ":mod": mod_name, ":now": now_ms(), ":score": own.score };
    let better: u32 = db.prepare_cached(&query)?.query_row(values, |row| row.get(0))?;
    own.place = (better < LAST_COUNTED_PLACE).then_some(better + 1);
    Ok(Some(own))
}

fn unplaced_row(row: &Row) -> rusqlite::Result<LeaderboardRow> {
    Ok(LeaderboardRow {
        place: None,
        name: row.get(0)?,
        score: row.get(1)?,
        rating: Rating { mean: row.get(2)?, deviation: row.get(3)? },
        you: row.get(4)?,
    })
}

#[cfg(test)]
mod tests {
    use rusqlite::params;

    use super::*;

    #[test]
    fn a_sure_rating_beats_a_lucky_one_and_the_asker_always_has_a_row() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), false).unwrap();
        let rate = |key: u8, mod_name: &str, mean: f64, deviation: f64| {
            let mut player = database.player(&[key; 32], 0).unwrap();
            player.name = format!("P{key}");
            database.save_player(&player).unwrap();
            let insert = "INSERT INTO ratings VALUES (?, ?, ?, ?, 0)";
            let values = params![player.id.0 as i64, mod_name, mean, deviation];
            database.write_unsynced(|db| db.execute(insert, values)).unwrap();
            player.id
        };
        rate(1, "arena", 35.0, 8.0);
        rate(2, "arena", 30.0, 3.0);
        let banned = rate(3, "arena", 50.0, 3.0);
        rate(4, "zoo", 60.0, 3.0);
        for key in 10..70 {
            rate(key, "arena", 24.0, 3.0);
        }
        database.ban(banned, None, "", None).unwrap();

        let board = database.leaderboard(None, Some([1; 32])).unwrap();
        assert_eq!(board.mods, ["arena", "zoo"]);
        let rows: Vec<_> = board.rows.iter().map(|row| (row.place, row.score, row.you)).collect();
        assert_eq!(rows[0], (Some(1), 21.0, false));
        assert_eq!(rows[1..50], [(Some(2), 15.0, false); 49]);
        assert_eq!(rows[50..], [(Some(62), 11.0, true)]);

        let board = database.leaderboard(Some("zoo".into()), None).unwrap();
        let rows: Vec<_> = board.rows.iter().map(|row| (&*row.name, row.you)).collect();
        assert_eq!(rows, [("P4", false)]);
    }
}

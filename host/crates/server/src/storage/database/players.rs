//! Guests: who they are, what they last asked for, their parties and whom they ignore.

use std::collections::BTreeMap;

use retick_lobby::storage::{KeyHash, Membership, PlayerRecord};
use retick_queue::PlayerId;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Database, DatabaseError, from_json, now_ms, player_id, to_json};

/// Past this many, guests are forgotten: first those who never played, last those with a rating,
/// and among equals those who were seen longest ago. Those who are banned or muted stay.
const MAX_PLAYERS: i64 = 200_000;
/// The limit is enforced once for each so many new players.
const PRUNE_EVERY: u64 = 1024;

const SELECT: &str =
    "SELECT id, key_hash, slot, name, ticket, waiting_since, party, party_since, private, address
    FROM players LEFT JOIN parties ON code = party";

impl Database {
    /// The player in one of a key's slots, who is made if there is none.
    pub fn player(&self, key_hash: &KeyHash, slot: u8) -> Result<PlayerRecord, DatabaseError> {
        let find = |db: &Connection| {
            db.prepare_cached(&format!("{SELECT} WHERE key_hash = ? AND slot = ?"))?
                .query_row(params![key_hash, slot], record)
        };
        // Someone who is known gets back to their match even while nothing can be written.
        if let Some(known) = self.read(|db| find(db).optional())? {
            return Ok(known);
        }
        self.write_unsynced(|db| {
            db.execute(
                "INSERT INTO players (key_hash, slot, seen) VALUES (?, ?, ?)",
                params![key_hash, slot, now_ms()],
            )?;
            let created = find(db)?;
            if created.id.0 % PRUNE_EVERY == 0 {
                prune(db, MAX_PLAYERS)?;
            }
            Ok(created)
        })
    }

    /// A player by number, or else the one who was last seen with a name.
    pub fn find_player(
        &self,
        id: Option<PlayerId>,
        name: &str,
    ) -> Result<Option<PlayerRecord>, DatabaseError> {
        let query = format!(
            "{SELECT} WHERE id = ?1 OR name = ?2 COLLATE NOCASE ORDER BY id IS ?1 DESC, seen DESC"
        );
        self.read(|db| {
            db.query_row(&query, params![id.map(|id| id.0 as i64), name], record).optional()
        })
    }

    /// Those who were in the queue or in a party when the server stopped.
    pub fn expected_players(&self) -> Result<Vec<PlayerRecord>, DatabaseError> {
        let query = format!("{SELECT} WHERE waiting_since IS NOT NULL OR party IS NOT NULL");
        self.read(|db| db.prepare(&query)?.query_map([], record)?.collect())
    }

    pub fn save_player(&self, record: &PlayerRecord) -> Result<(), DatabaseError> {
        let PlayerRecord { id, name, ticket, waiting_since, party, address, .. } = record;
        self.write_unsynced(|db| {
            if let Some(Membership { code, private, .. }) = party {
                let insert = "INSERT OR IGNORE INTO parties VALUES (?, ?)";
                db.prepare_cached(insert)?.execute(params![code, private])?;
            }
            let (code, since) = party.as_ref().map(|party| (&party.code, party.since)).unzip();
            let update = "UPDATE players SET name = ?, ticket = ?, waiting_since = ?, party = ?,
                party_since = ?, address = ?, seen = ? WHERE id = ?";
            let values = params![
                name,
                to_json(ticket),
                waiting_since,
                code,
                since,
                address,
                now_ms(),
                id.0 as i64
            ];
            db.prepare_cached(update)?.execute(values)?;
            // The player may have been the last to leave a party.
            let delete =
                "DELETE FROM parties WHERE NOT EXISTS (SELECT 1 FROM players WHERE party = code)";
            db.prepare_cached(delete)?.execute([])?;
            Ok(())
        })
    }

    /// Whom a player ignores, with their names.
    pub fn ignored(&self, player: PlayerId) -> Result<BTreeMap<PlayerId, String>, DatabaseError> {
        let other = |row: &Row| Ok((player_id(row, 0)?, row.get(1)?));
        let query = "SELECT id, name FROM ignores JOIN players ON id = other WHERE player = ?";
        self.read(|db| db.prepare_cached(query)?.query_map([player.0 as i64], other)?.collect())
    }

    pub fn ignore(
        &self,
        player: PlayerId,
        other: PlayerId,
        ignored: bool,
    ) -> Result<(), DatabaseError> {
        let change = if ignored {
            "INSERT OR IGNORE INTO ignores SELECT ?, id FROM players WHERE id = ?"
        } else {
            "DELETE FROM ignores WHERE player = ? AND other = ?"
        };
        self.write_unsynced(|db| db.execute(change, [player.0 as i64, other.0 as i64])).map(drop)
    }
}

fn record(row: &Row) -> rusqlite::Result<PlayerRecord> {
    let membership = |code| {
        Ok::<_, rusqlite::Error>(Membership { code, since: row.get(7)?, private: row.get(8)? })
    };
    Ok(PlayerRecord {
        id: player_id(row, 0)?,
        key_hash: row.get(1)?,
        slot: row.get(2)?,
        name: row.get(3)?,
        // A ticket that cannot be read must not keep its player out.
        ticket: from_json(row, 4).unwrap_or_default(),
        waiting_since: row.get(5)?,
        party: row.get::<_, Option<String>>(6)?.map(membership).transpose()?,
        address: row.get(9)?,
    })
}

fn prune(db: &Connection, kept: i64) -> rusqlite::Result<usize> {
    db.execute(
        "DELETE FROM players WHERE id IN (
            SELECT id FROM players WHERE id NOT IN (SELECT player FROM bans) AND muted_until < ?2
            ORDER BY EXISTS (SELECT 1 FROM ratings WHERE player = players.id),
                EXISTS (SELECT 1 FROM seats WHERE player = players.id), seen, id
            LIMIT max(0, (SELECT count(*) FROM players) - ?1))",
        [kept, now_ms()],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_those_who_never_played_go_first_and_bans_and_ratings_stay() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), false).unwrap();
        let ids: Vec<_> = (0..6).map(|key| database.player(&[key; 32], 0).unwrap().id).collect();
        database.ban(ids[0], None, "", None).unwrap();
        let played = "INSERT INTO matches (name, variant, map, mode, began)
            VALUES ('', '', '', '', 0);
            INSERT INTO seats (match, seat, team, name, player) VALUES (1, 0, 0, '', 2);
            INSERT INTO ratings VALUES (3, '', 30, 3, 0)";
        database.write(|db| db.execute_batch(played).and_then(|()| prune(db, 4))).unwrap();
        let kept: Vec<_> =
            ids.iter().map(|id| database.find_player(Some(*id), "?").unwrap().is_some()).collect();
        assert_eq!(kept, [true, true, true, false, false, true]);
    }
}

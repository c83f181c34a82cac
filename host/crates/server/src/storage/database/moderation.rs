//! Bans, mutes and invitations. Each covers all the players of one key, so a second tab escapes
//! none.

use retick_lobby::storage::{ActiveMute, KeyHash};
use retick_queue::PlayerId;
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize, Serializer};

use super::{Database, DatabaseError, now_ms, player_id};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Ban {
    pub id: PlayerId,
    pub name: String,
    /// Nobody else gets in from here either.
    pub address: Option<String>,
    pub reason: String,
    /// In milliseconds since 1970. The admin is given seconds.
    #[serde(serialize_with = "as_seconds")]
    #[serde(deserialize_with = "crate::admin::messages::ms_from_seconds")]
    pub until: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Mute {
    pub id: PlayerId,
    pub name: String,
    /// Everyone else here is muted too.
    pub address: Option<String>,
    /// In seconds since 1970.
    pub until: i64,
}

/// The bans that are in force at the time `?1`.
const BANS: &str =
    "SELECT id, name, bans.address, reason, until FROM bans JOIN players ON id = player
    WHERE (until IS NULL OR until > ?1)";

impl Database {
    pub fn ban(
        &self,
        id: PlayerId,
        address: Option<&str>,
        reason: &str,
        until: Option<i64>,
    ) -> Result<(), DatabaseError> {
        let values = params![id.0 as i64, address, reason, until];
        self.write(|db| db.execute("REPLACE INTO bans VALUES (?, ?, ?, ?)", values)).map(drop)
    }

    /// Whether there was a ban to lift.
    pub fn unban(&self, key_hash: &KeyHash) -> Result<bool, DatabaseError> {
        let change = "DELETE FROM bans WHERE player IN (SELECT id FROM players WHERE key_hash = ?)";
        Ok(self.write(|db| db.execute(change, [key_hash]))? > 0)
    }

    pub fn bans(&self) -> Result<Vec<Ban>, DatabaseError> {
        self.read(|db| db.prepare(BANS)?.query_map([now_ms()], ban)?.collect())
    }

    /// A ban that covers this key or this address.
    pub fn ban_on(
        &self,
        key_hash: &KeyHash,
        address: Option<&str>,
    ) -> Result<Option<Ban>, DatabaseError> {
        let query = format!("{BANS} AND (key_hash = ?2 OR bans.address = ?3)");
        self.read(|db| {
            db.prepare_cached(&query)?
                .query_row(params![now_ms(), key_hash, address], ban)
                .optional()
        })
    }

    /// Mutes a key until a time, and with an address everyone else there too. It replaces any mute
    /// before.
    pub fn mute(
        &self,
        key_hash: &KeyHash,
        address: Option<&str>,
        until: i64,
    ) -> Result<(), DatabaseError> {
        let change = "UPDATE players SET muted_until = ?, muted_address = ? WHERE key_hash = ?";
        self.write(|db| db.execute(change, params![until, address, key_hash])).map(drop)
    }

    /// Lifts the mute of a key, and that of its address, whoever it was meant for.
    pub fn unmute(&self, key_hash: &KeyHash, address: Option<&str>) -> Result<(), DatabaseError> {
        self.write(|db| {
            db.execute(
                "UPDATE players SET muted_until = 0, muted_address = NULL WHERE key_hash = ?",
                [key_hash],
            )?;
            db.execute("UPDATE players SET muted_address = NULL WHERE muted_address = ?", [address])
                .map(drop)
        })
    }

    /// The mutes that are in force, each under the first player of its key.
    pub fn mutes(&self) -> Result<Vec<Mute>, DatabaseError> {
        let query = "SELECT min(id), name, muted_address, muted_until / 1000 FROM players
            WHERE muted_until > ? GROUP BY key_hash";
        let mute = |row: &Row| {
            Ok(Mute {
                id: player_id(row, 0)?,
                name: row.get(1)?,
                address: row.get(2)?,
                until: row.get(3)?,
            })
        };
        self.read(|db| db.prepare_cached(query)?.query_map([now_ms()], mute)?.collect())
    }

    /// The same mutes, as the lobby needs them to tell who is covered.
    pub fn active_mutes(&self) -> Result<Vec<ActiveMute>, DatabaseError> {
        let query =
            "SELECT key_hash, muted_address, muted_until FROM players WHERE muted_until > ?";
        let mute = |row: &Row| {
            Ok(ActiveMute { key_hash: row.get(0)?, address: row.get(1)?, until: row.get(2)? })
        };
        self.read(|db| db.prepare_cached(query)?.query_map([now_ms()], mute)?.collect())
    }

    /// When the last mute of this key or this address ends, or 0 if there has been none.
    pub fn muted_until(
        &self,
        key_hash: &KeyHash,
        address: Option<&str>,
    ) -> Result<i64, DatabaseError> {
        let query = "SELECT coalesce(max(muted_until), 0) FROM players
            WHERE key_hash = ? OR muted_address = ?";
        self.read(|db| {
            db.prepare_cached(query)?.query_row(params![key_hash, address], |row| row.get(0))
        })
    }

    pub fn invite<'a>(
        &self,
        key_hashes: impl IntoIterator<Item = &'a KeyHash>,
    ) -> Result<(), DatabaseError> {
        self.write(|db| {
            let mut change =
                db.prepare_cached("UPDATE players SET invited = 1 WHERE key_hash = ?")?;
            for key_hash in key_hashes {
                change.execute([key_hash])?;
            }
            Ok(())
        })
    }

    pub fn is_invited(&self, key_hash: &KeyHash) -> Result<bool, DatabaseError> {
        self.read(|db| {
            db.prepare_cached("SELECT 1 FROM players WHERE key_hash = ? AND invited")?
                .exists([key_hash])
        })
    }
}

fn as_seconds<S: Serializer>(ms: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    ms.map(|ms| ms / 1000).serialize(serializer)
}

fn ban(row: &Row) -> rusqlite::Result<Ban> {
    Ok(Ban {
        id: player_id(row, 0)?,
        name: row.get(1)?,
        address: row.get(2)?,
        reason: row.get(3)?,
        until: row.get(4)?,
    })
}

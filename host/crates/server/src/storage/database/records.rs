//! Players' records: the numbers that each mod keeps for them from match to match.

use retick_core::profile::{Profile, Record};
use retick_lobby::storage::KeyHash;
use retick_queue::PlayerId;
use retick_sim::RecordUpdate;
use rusqlite::{Connection, OptionalExtension, params};

use super::{Database, DatabaseError, from_json, to_json};

impl Database {
    /// Gives a profile a player's record in a mod, and makes them its owner.
    pub fn add_record(
        &self,
        profile: &mut Profile,
        player: PlayerId,
        mod_name: &str,
    ) -> Result<(), DatabaseError> {
        (profile.owner, profile.record) =
            self.read(|db| Ok((owner_name(db, player)?, record(db, player, mod_name)?)))?;
        Ok(())
    }
}

/// Applies a match's updates to the records as they are now, whatever they were at its start.
pub(super) fn apply(
    db: &Connection,
    mod_name: &str,
    updates: &[RecordUpdate],
) -> rusqlite::Result<()> {
    for update in updates {
        let Some(player) = find_owner(db, update.owner.as_deref())? else { continue };
        let mut record = record(db, player, mod_name)?;
        let left_out = update.apply(&mut record);
        if !left_out.is_empty() {
            let names = left_out.join(", ");
            tracing::warn!(
                "the record of player {} in `{mod_name}` has no room for {names}",
                player.0
            );
        }
        let values = params![player.0 as i64, mod_name, to_json(&record)];
        db.prepare_cached("REPLACE INTO records VALUES (?, ?, ?)")?.execute(values)?;
    }
    Ok(())
}

fn record(db: &Connection, player: PlayerId, mod_name: &str) -> rusqlite::Result<Record> {
    let mut query = db.prepare_cached("SELECT record FROM records WHERE player = ? AND mod = ?")?;
    let found = query.query_row(params![player.0 as i64, mod_name], |row| from_json(row, 0));
    Ok(found.optional()?.unwrap_or_default())
}

/// A player's number, and a check of their key. After a restore, the number alone may be someone
/// else's. Peers see this, so it gives nothing of the key away.
fn owner_name(db: &Connection, player: PlayerId) -> rusqlite::Result<Option<String>> {
    let mut query = db.prepare_cached("SELECT key_hash FROM players WHERE id = ?")?;
    let key_hash: Option<KeyHash> =
        query.query_row([player.0 as i64], |row| row.get(0)).optional()?;
    let check = |key_hash| blake3::keyed_hash(&key_hash, &player.0.to_le_bytes()).to_hex();
    Ok(key_hash.map(|key_hash| format!("{}-{}", player.0, &check(key_hash)[..16])))
}

fn find_owner(db: &Connection, owner: Option<&str>) -> rusqlite::Result<Option<PlayerId>> {
    let number = owner.and_then(|owner| owner.split_once('-')?.0.parse().ok());
    let Some(player) = number.map(PlayerId) else { return Ok(None) };
    Ok((owner_name(db, player)?.as_deref() == owner).then_some(player))
}

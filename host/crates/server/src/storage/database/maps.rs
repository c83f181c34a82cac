//! Catalogued maps, and the start boxes that admins prefer.

use std::sync::Arc;

use retick_queue::{Layout, MapEntry, TeamMode};
use rusqlite::{OptionalExtension, params};

use super::{Database, DatabaseError, from_json, to_json};

impl Database {
    /// Adds maps to the catalogue, in place of any with their names.
    pub fn catalogue(&self, maps: &[Arc<MapEntry>]) -> Result<(), DatabaseError> {
        self.write(|db| {
            let mut change = db.prepare("REPLACE INTO maps VALUES (?, ?)")?;
            for map in maps {
                change.execute([&map.name, &to_json(map)])?;
            }
            Ok(())
        })
    }

    pub fn catalogued(&self) -> Result<Vec<Arc<MapEntry>>, DatabaseError> {
        let query = "SELECT entry FROM maps ORDER BY name";
        self.read(|db| db.prepare(query)?.query_map([], |row| from_json(row, 0))?.collect())
    }

    /// An empty layout stands for the map's own starts, whatever past matches used.
    pub fn prefer_layout(
        &self,
        map: &str,
        mode: TeamMode,
        layout: &Layout,
    ) -> Result<(), DatabaseError> {
        let values = params![map, mode.to_string(), to_json(layout)];
        self.write(|db| db.execute("REPLACE INTO boxes VALUES (?, ?, ?)", values)).map(drop)
    }

    /// The boxes that a match gets, unless they are to be the map's own, and whether an admin drew
    /// them. Any that no longer fit the map are passed over.
    pub fn layout(
        &self,
        map: &str,
        size: [f32; 2],
        mode: TeamMode,
        teams: usize,
    ) -> Option<(Layout, bool)> {
        let fits = |layout: &Layout| layout.check(size, mode).is_ok();
        let found = self
            .preferred_layout(map, mode)
            .and_then(|own| Ok((own, self.past_layouts(map, mode)?)));
        let (preferred, past) = found.inspect_err(|error| tracing::error!("{error}")).ok()?;
        if preferred.as_ref().is_some_and(|layout| layout.0.is_empty()) {
            return None;
        }
        let chosen =
            Layout::choose(preferred.clone().filter(fits), past.into_iter().filter(fits), teams)?;
        // The chosen layout may be only the first boxes of the preferred one.
        let is_preferred = preferred.is_some_and(|preferred| preferred.0.starts_with(&chosen.0));
        Some((chosen, is_preferred))
    }

    pub fn preferred_layout(
        &self,
        map: &str,
        mode: TeamMode,
    ) -> Result<Option<Layout>, DatabaseError> {
        let query = "SELECT boxes FROM boxes WHERE map = ? AND mode = ?";
        self.read(|db| {
            db.prepare_cached(query)?
                .query_row([map, &mode.to_string()], |row| from_json(row, 0))
                .optional()
        })
    }
}

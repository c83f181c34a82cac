//! A copy of what pages may show of one frame.

use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::log::{Frame, Seat};

use crate::protocol::{MatchSetup, MatchStatus};
use crate::rows::{Rows, SceneEvent, word_offset};

/// It never changes, and shares whatever stayed the same with the scene before it.
#[derive(Clone)]
pub struct Scene {
    pub setup: Arc<MatchSetup>,
    pub status: Arc<MatchStatus>,
    /// The files that a peer needs for the match.
    pub files: Arc<[ContentHash]>,
    /// There is none while no page wants views.
    pub(crate) picture: Option<Arc<Picture>>,
}

/// The part of a scene that views are made from.
pub(crate) struct Picture {
    pub frame: Frame,
    pub tick: u32,
    /// One for each of the set-up's components.
    pub columns: Vec<Arc<Rows>>,
    /// The events of the last few seconds, oldest first, so that a page may skip scenes and lose
    /// none.
    pub batches: Vec<Arc<Batch>>,
}

/// The events between two scenes.
pub(crate) struct Batch {
    /// Counts up from 1.
    pub number: u64,
    pub events: Vec<SceneEvent>,
}

impl Picture {
    /// The columns without the entities that `view.only` gives to another seat. A spectator has no
    /// seat.
    pub fn columns_for(&self, setup: &MatchSetup, seat: Option<Seat>) -> Vec<Arc<Rows>> {
        let hidden = self.hidden_from(setup, seat);
        let shown = |rows: &Arc<Rows>| {
            let has_hidden =
                hidden.iter().any(|entity| rows.entities.binary_search(entity).is_ok());
            if has_hidden { Arc::new(rows.without(&hidden)) } else { rows.clone() }
        };
        self.columns.iter().map(shown).collect()
    }

    /// In rising order.
    fn hidden_from(&self, setup: &MatchSetup, seat: Option<Seat>) -> Vec<u32> {
        let Some(index) = setup.components.iter().position(|schema| schema.name == "view.only")
        else {
            return Vec::new();
        };
        let offset = word_offset(&setup.components[index], "seat");
        let is_ours = |row: &[i32]| {
            offset.zip(seat).is_some_and(|(offset, seat)| row[offset] == i32::from(seat.0))
        };
        self.columns[index]
            .iter()
            .filter(|(_, row)| !is_ours(row))
            .map(|(entity, _)| entity)
            .collect()
    }
}

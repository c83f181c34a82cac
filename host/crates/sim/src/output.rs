//! What one call of a system has asked for, until the frame applies it.

use retick_script::wit::players::ControlState;

use crate::column::Changes;
use crate::small_map::SmallMap;
use crate::{Entity, Event};

/// What a call has asked for, by the match's indexes.
#[derive(Default)]
pub struct Output {
    /// By component.
    pub changes: SmallMap<Changes>,
    /// The rows that `changes` point into.
    pub rows: Vec<u32>,
    /// How many entities it has created. They take the next ids in order.
    pub spawned: u32,
    pub despawned: Vec<Entity>,
    /// New rows, by effect.
    pub posted: SmallMap<Vec<u32>>,
    /// Rows that replace the pending ones, by effect.
    pub settled: SmallMap<Vec<u32>>,
    pub events: Vec<Event>,
    /// What replaces `Scratch::controls`, if it has driven any.
    pub controls: Option<Vec<ControlState>>,
    pub progress: Option<f32>,
    pub ranks: Option<Vec<u32>>,
}

impl Output {
    /// Empties it for the next call. Its lists keep their room.
    pub fn clear(&mut self) {
        let Self {
            changes,
            rows,
            spawned,
            despawned,
            posted,
            settled,
            events,
            controls,
            progress,
            ranks,
        } = self;
        changes.clear();
        rows.clear();
        *spawned = 0;
        despawned.clear();
        posted.clear();
        settled.clear();
        events.clear();
        *controls = None;
        *progress = None;
        *ranks = None;
    }
}

//! A copy of what pages may show of one frame.

use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::log::{Frame, Seat};
use retick_sim::{Audience, Entity};

use crate::protocol::{MatchSetup, MatchStatus};
use crate::rows::{Rows, SceneEvent, word_offset};

/// It never changes, and shares whatever stayed the same with the scene before it.
#[derive(Clone)]
pub struct Scene {
    pub setup: Arc<MatchSetup>,
    /// The same, with the game's own components and events after the well-known ones. A match with
    /// secrets shows none of its own, since its scripts have not chosen those to be seen.
    pub(crate) whole_setup: Arc<MatchSetup>,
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
    /// One for each of the set-up's components, or of the whole set-up's while some page wants that.
    pub columns: Vec<Arc<Rows>>,
    /// In rising order.
    pub secrets: Vec<(Entity, Audience)>,
    /// The events of the last few seconds, oldest first, so that a page may skip scenes and lose
    /// none.
    pub batches: Vec<Arc<Batch>>,
}

/// The events between two scenes.
#[derive(Clone)]
pub(crate) struct Batch {
    /// Counts up from 1.
    pub number: u64,
    pub events: Vec<SceneEvent>,
}

/// The fields by which an entity hangs on another, and so is hidden with it.
const HOLDERS: [(&str, &str); 3] =
    [("view.attach", "to"), ("view.button", "panel"), ("view.text-box", "panel")];
/// The page follows no longer chain of attachments.
const MAX_LINKS: usize = 8;

/// Whether a match has only just begun. Pages come a moment after its first frame, and are still to
/// get what that has emitted.
pub(crate) fn is_opening(frame: Frame, frame_ms: u32) -> bool {
    const OPENING_MS: u32 = 1000;
    frame.0.saturating_mul(frame_ms) <= OPENING_MS
}

impl Picture {
    /// The columns of a set-up, without the entities that are secret from a seat, or that `view.only` gives to
    /// another. A spectator has no seat.
    pub fn columns_for(&self, setup: &MatchSetup, seat: Option<Seat>) -> Vec<Arc<Rows>> {
        let hidden = self.hidden_from(setup, seat);
        let shown = |rows: &Arc<Rows>| {
            let has_hidden =
                hidden.iter().any(|entity| rows.entities.binary_search(entity).is_ok());
            if has_hidden { Arc::new(rows.without(&hidden)) } else { rows.clone() }
        };
        let mut columns: Vec<_> =
            self.columns.iter().take(setup.components.len()).map(shown).collect();
        // The game's own are missing if the picture is older than the page's wish for them.
        columns.resize_with(setup.components.len(), Arc::default);
        columns
    }

    /// In rising order.
    fn hidden_from(&self, setup: &MatchSetup, seat: Option<Seat>) -> Vec<u32> {
        let is_own = |only: i32| seat.is_some_and(|seat| only == i32::from(seat.0));
        let for_others = self.field(setup, "view.only", "seat").filter(|(_, only)| !is_own(*only));
        let mut hidden: Vec<_> = for_others.map(|(entity, _)| entity).collect();
        if !setup.is_secret {
            return hidden;
        }

        let secrets = self.secrets.iter().filter(|(_, audience)| !audience.includes(seat));
        hidden.extend(secrets.map(|(entity, _)| entity));
        hidden.sort_unstable();
        for _ in 0..MAX_LINKS {
            let is_hidden = |entity: u32| hidden.binary_search(&entity).is_ok();
            let links = HOLDERS.iter().flat_map(|(name, field)| self.field(setup, name, field));
            let held = links.filter(|(entity, holder)| {
                is_hidden(holder.cast_unsigned()) && !is_hidden(*entity)
            });
            let held: Vec<_> = held.map(|(entity, _)| entity).collect();
            if held.is_empty() {
                break;
            }
            hidden.extend(held);
            hidden.sort_unstable();
        }
        hidden
    }

    /// Each entity that has a component, with the first word of one field. A field that is missing
    /// reads as -1, which is no seat and no entity.
    fn field(
        &self,
        setup: &MatchSetup,
        component: &str,
        field: &str,
    ) -> impl Iterator<Item = (u32, i32)> {
        let index = setup.components.iter().position(|schema| schema.name == component);
        let offset = index.and_then(|index| word_offset(&setup.components[index], field));
        let rows = index.into_iter().flat_map(|index| self.columns[index].iter());
        rows.map(move |(entity, row)| (entity, offset.map_or(-1, |offset| row[offset])))
    }
}

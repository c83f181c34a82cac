//! A copy of what pages may show of one frame.

use std::sync::Arc;

use retick_core::log::{Frame, Seat};
use retick_sim::{FieldKind, Schema};

use crate::http::protocol::{MatchSetup, MatchStatus};

/// Floats are sent as whole numbers of these steps in 1, so that a small move is a small number.
const FLOAT_STEPS: f32 = 256.0;
const NOT_FINITE: i32 = i32::MIN;

/// It never changes, and shares whatever stayed the same with the scene before it.
#[derive(Clone)]
pub struct Scene {
    pub setup: Arc<MatchSetup>,
    pub status: Arc<MatchStatus>,
    pub frame: Frame,
    pub tick: u32,
    /// One for each of the set-up's components.
    pub columns: Vec<Arc<Rows>>,
    /// The events of the last few seconds, oldest first, so that a page may skip scenes and lose
    /// none.
    pub batches: Vec<Arc<Batch>>,
}

/// A column, with its entities in rising order.
#[derive(Default, PartialEq, Eq)]
pub struct Rows {
    pub entities: Vec<u32>,
    pub words: Vec<i32>,
}

/// The events between two scenes.
pub struct Batch {
    /// Counts up from 1.
    pub number: u64,
    pub events: Vec<SceneEvent>,
}

pub struct SceneEvent {
    pub frame: Frame,
    /// Its position in the set-up's events.
    pub kind: usize,
    pub words: Vec<i32>,
    /// The one seat that it is for.
    pub only: Option<u32>,
}

impl Scene {
    /// The columns without the entities that `view.only` gives to another seat. A spectator has no
    /// seat.
    pub fn columns_for(&self, seat: Option<Seat>) -> Vec<Arc<Rows>> {
        let hidden = self.hidden_from(seat);
        let shown = |rows: &Arc<Rows>| {
            let has_hidden =
                hidden.iter().any(|entity| rows.entities.binary_search(entity).is_ok());
            if has_hidden { Arc::new(rows.without(&hidden)) } else { rows.clone() }
        };
        self.columns.iter().map(shown).collect()
    }

    /// In rising order.
    fn hidden_from(&self, seat: Option<Seat>) -> Vec<u32> {
        let Some(index) =
            self.setup.components.iter().position(|schema| schema.name == "view.only")
        else {
            return Vec::new();
        };
        let offset = word_offset(&self.setup.components[index], "seat");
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

impl Rows {
    fn iter(&self) -> impl Iterator<Item = (u32, &[i32])> {
        let width = self.words.len().checked_div(self.entities.len()).unwrap_or(0);
        self.entities
            .iter()
            .enumerate()
            .map(move |(row, entity)| (*entity, &self.words[row * width..][..width]))
    }

    fn without(&self, hidden: &[u32]) -> Self {
        let mut kept = Self::default();
        for (entity, row) in self.iter().filter(|(entity, _)| hidden.binary_search(entity).is_err())
        {
            kept.entities.push(entity);
            kept.words.extend(row);
        }
        kept
    }
}

impl SceneEvent {
    pub fn is_for(&self, seat: Option<Seat>) -> bool {
        self.only.is_none_or(|only| seat.is_some_and(|seat| u32::from(seat.0) == only))
    }
}

/// The seat in an event's field `only`, unless that is negative, which stands for everyone.
pub fn audience(schema: &Schema, words: &[u32]) -> Option<u32> {
    words.get(word_offset(schema, "only")?).copied().filter(|seat| seat.cast_signed() >= 0)
}

/// Where the field of this name begins in a row.
fn word_offset(schema: &Schema, name: &str) -> Option<usize> {
    let index = schema.fields.iter().position(|field| field.name == name && field.words > 0)?;
    Some(schema.fields[..index].iter().map(|field| field.words).sum())
}

/// Whether pages are sent the component or event with this name.
pub fn is_well_known(name: &str) -> bool {
    matches!(name, "position" | "owner")
        || name.starts_with("view.")
        || name.starts_with("ability.")
}

/// Turns rows of one schema into the words that travel.
pub struct Packer {
    is_float: Vec<bool>,
}

impl Packer {
    pub fn new(schema: &Schema) -> Self {
        let words = schema
            .fields
            .iter()
            .flat_map(|field| std::iter::repeat_n(field.kind == FieldKind::Float, field.words));
        Self { is_float: words.collect() }
    }

    pub fn pack(&self, words: &[u32]) -> Vec<i32> {
        let pack = |(word, is_float): (&u32, &bool)| {
            if *is_float { fixed(f32::from_bits(*word)) } else { word.cast_signed() }
        };
        words.iter().zip(self.is_float.iter().cycle()).map(pack).collect()
    }
}

fn fixed(value: f32) -> i32 {
    if value.is_finite() {
        // The cast truncates and saturates, so adding a half rounds to the nearest. The lowest
        // value is reserved for what is not finite.
        ((value * FLOAT_STEPS + 0.5_f32.copysign(value)) as i32).max(NOT_FINITE + 1)
    } else {
        NOT_FINITE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_float_has_a_fixed_form() {
        let floats = [1.5, -0.003, 0.001, f32::MAX, f32::MIN, f32::NAN, f32::INFINITY];
        assert_eq!(
            floats.map(fixed),
            [384, -1, 0, i32::MAX, NOT_FINITE + 1, NOT_FINITE, NOT_FINITE]
        );
    }
}

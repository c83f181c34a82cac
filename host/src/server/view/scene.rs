//! A copy of what pages may show of one frame.

use std::sync::Arc;

use crate::log::Frame;
use crate::server::protocol::{Setup, Status};
use crate::{FieldKind, Schema};

/// Floats are sent as whole numbers of these steps in 1, so that a small move is a small number.
const FLOAT_STEPS: f32 = 256.0;
const NOT_FINITE: i32 = i32::MIN;

/// It never changes, and shares whatever stayed the same with the scene before it.
#[derive(Clone)]
pub struct Scene {
    pub setup: Arc<Setup>,
    pub status: Arc<Status>,
    pub frame: Frame,
    pub tick: u32,
    /// One for each of the set-up's components.
    pub columns: Vec<Arc<Rows>>,
    /// The events of the last few seconds, oldest first, so that a page may skip scenes and lose none.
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
    pub events: Vec<Happening>,
}

pub struct Happening {
    pub frame: Frame,
    /// Its position in the set-up's events.
    pub kind: usize,
    pub words: Vec<i32>,
}

/// Whether pages are sent the component or event with this name.
pub fn is_well_known(name: &str) -> bool {
    matches!(name, "position" | "owner") || name.starts_with("view.") || name.starts_with("ability.")
}

/// Turns rows of one schema into the words that travel.
pub struct Packer {
    is_float: Vec<bool>,
}

impl Packer {
    pub fn new(schema: &Schema) -> Self {
        let words =
            schema.fields.iter().flat_map(|field| std::iter::repeat_n(field.kind == FieldKind::Float, field.words));
        Self { is_float: words.collect() }
    }

    pub fn pack(&self, words: &[u32]) -> Vec<i32> {
        let pack =
            |(word, is_float): (&u32, &bool)| if *is_float { fixed(f32::from_bits(*word)) } else { word.cast_signed() };
        words.iter().zip(self.is_float.iter().cycle()).map(pack).collect()
    }
}

fn fixed(value: f32) -> i32 {
    if value.is_finite() {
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
        assert_eq!(floats.map(fixed), [384, -1, 0, i32::MAX, NOT_FINITE + 1, NOT_FINITE, NOT_FINITE]);
    }
}

//! Turning a row's floats into whole numbers, and back.

use retick_sim::{FieldKind, Schema};

use crate::rows::is_well_known;

/// Floats are sent as whole numbers of these steps in 1, so that a small move is a small number.
const FLOAT_STEPS: f32 = 256.0;
const NOT_FINITE: i32 = i32::MIN;

/// Turns rows of one schema into the words that travel. Only well-known floats are rounded, since
/// we cannot know how fine a game's own must be.
pub struct Packer {
    is_rounded: Vec<bool>,
}

impl Packer {
    pub fn new(schema: &Schema) -> Self {
        let rounds = is_well_known(&schema.name);
        let words = schema.fields.iter().flat_map(|field| {
            std::iter::repeat_n(rounds && field.kind == FieldKind::Float, field.words)
        });
        Self { is_rounded: words.collect() }
    }

    pub fn pack(&self, words: &[u32]) -> Vec<i32> {
        let pack = |(word, is_rounded): (&u32, &bool)| {
            if *is_rounded { fixed(f32::from_bits(*word)) } else { word.cast_signed() }
        };
        words.iter().zip(self.is_rounded.iter().cycle()).map(pack).collect()
    }

    pub fn unpack(&self, words: &[i32]) -> Vec<u32> {
        let unpack = |(word, is_rounded): (&i32, &bool)| {
            if *is_rounded { unpack_float(*word).to_bits() } else { word.cast_unsigned() }
        };
        words.iter().zip(self.is_rounded.iter().cycle()).map(unpack).collect()
    }
}

/// What a well-known float's word stands for.
pub fn unpack_float(word: i32) -> f32 {
    if word == NOT_FINITE { f32::NAN } else { word as f32 / FLOAT_STEPS }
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

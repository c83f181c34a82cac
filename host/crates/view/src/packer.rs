//! Turning a row's floats into whole numbers.

use retick_sim::{FieldKind, Schema};

/// Floats are sent as whole numbers of these steps in 1, so that a small move is a small number.
const FLOAT_STEPS: f32 = 256.0;
const NOT_FINITE: i32 = i32::MIN;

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

//! Seeded randomness.

use std::cell::Cell;
use std::ops::Range;

use crate::Vec2;
use crate::bindings::context;

/// Random numbers that follow from the match's seed, from [`World::random`](crate::World::random).
#[derive(Clone, Copy)]
pub struct Random(pub(crate) ());

thread_local! {
    static STATE: Cell<Option<u64>> = const { Cell::new(None) };
}

pub fn begin_call() {
    STATE.set(None);
}

impl Random {
    /// 32 random bits.
    pub fn bits(self) -> u32 {
        // SplitMix64. It is part of what a script computes, so it must not change with a
        // dependency.
        let state = STATE.get().unwrap_or_else(context::seed).wrapping_add(0x9e37_79b9_7f4a_7c15);
        STATE.set(Some(state));
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 32) as u32
    }

    /// A whole number from 0 to `count - 1`, or 0 if `count` is.
    pub fn below(self, count: u32) -> u32 {
        ((u64::from(self.bits()) * u64::from(count)) >> 32) as u32
    }

    /// A number in the range.
    pub fn between(self, range: Range<f32>) -> f32 {
        let fraction = (self.bits() >> 8) as f32 / (1 << 24) as f32;
        range.start + (range.end - range.start) * fraction
    }

    /// True with this probability, from 0 to 1.
    pub fn chance(self, probability: f32) -> bool {
        self.between(0.0..1.0) < probability
    }

    /// A unit vector.
    pub fn direction(self) -> Vec2 {
        Vec2::from_angle(self.between(0.0..std::f32::consts::TAU))
    }

    /// One of the items, unless there are none.
    pub fn pick<T>(self, items: &[T]) -> Option<&T> {
        items.get(self.below(items.len() as u32) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_cover_their_range_evenly() {
        STATE.set(Some(7));
        let mut counts = [0; 6];
        for _ in 0..6000 {
            counts[Random(()).below(6) as usize] += 1;
            assert!((-2.0..3.0).contains(&Random(()).between(-2.0..3.0)));
        }
        assert!(counts.iter().all(|count| (900..1100).contains(count)), "{counts:?}");
    }
}

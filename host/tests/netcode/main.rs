//! Sessions on a simulated network, in virtual time.

#[cfg(feature = "server")]
mod command;
mod fake;
mod hostile;
mod joining;
mod matches;
mod pages;
mod real;
mod recovery;
mod seeded;
mod shots;
mod survival;
mod timing;

use std::time::Duration;

use retick::NetMode;
use retick_net::simulated::{Conditions, Direction, Outage};

const MODES: [NetMode; 2] = [NetMode::Rollback, NetMode::Lockstep];

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A network that also repeats and reorders a little, if it loses anything.
fn network(round_trip_ms: u64, jitter_ms: u64, loss_percent: u32) -> Conditions {
    let loss = f64::from(loss_percent) / 100.0;
    Conditions {
        round_trip: ms(round_trip_ms),
        jitter: ms(jitter_ms),
        loss,
        duplication: loss / 5.0,
        reordering: loss / 5.0,
    }
}

fn outage(start_ms: u64, length_ms: u64, direction: Direction) -> Outage {
    Outage { during: ms(start_ms)..ms(start_ms + length_ms), direction }
}

/// SplitMix64.
#[derive(Clone)]
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

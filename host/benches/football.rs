//! What a game on `physics` costs beside `arena`: `cargo bench --bench football`.
//! Words after `--` select the parts whose names contain them.

use std::time::Duration;

use retick::{Frame, Library, Match, MatchOptions};
use retick_testkit::fixtures::ENGINE;
use retick_testkit::timing::{IDLE, compare, is_wanted, timed};

const SEATS: usize = 6;
const ROLLBACK_FRAMES: u32 = 8;

fn main() {
    let library = Library::builtin(&ENGINE);
    // Neither match reaches its end in so many bursts of these lengths.
    for (key, count, run) in [
        ("football_frame", 100, frames as fn(&mut Match, u32) -> Duration),
        ("football_rollback_8", 40, rollbacks),
    ] {
        if is_wanted(key) {
            let mut football = start(&library, "football");
            let mut arena = start(&library, "arena");
            let mut football = |count| run(&mut football, count);
            let mut arena = |count| run(&mut arena, count);
            compare(key, count, [("football", &mut football), ("arena", &mut arena)]);
        }
    }
}

/// A match of computer players that is past its countdown.
fn start(library: &Library, variant: &str) -> Match {
    let mut launch = library.variant(variant).unwrap().launch_for(SEATS, 1).unwrap();
    for player in &mut launch.players {
        player.computer = true;
    }
    let mut game =
        Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    frames(&mut game, 200);
    game
}

fn frames(game: &mut Match, count: u32) -> Duration {
    timed(|| {
        for _ in 0..count {
            game.step(IDLE).unwrap();
        }
    })
}

/// Each goes back and runs those frames again. The new frame between two of them is not timed.
fn rollbacks(game: &mut Match, count: u32) -> Duration {
    let mut total = Duration::ZERO;
    for _ in 0..count {
        frames(game, 1);
        total += timed(|| game.rewind(Frame(game.frame().0 - ROLLBACK_FRAMES)).unwrap());
        total += frames(game, ROLLBACK_FRAMES);
    }
    total
}

//! The built-in script `physics`, and the game `football` that is made with it.

mod matches;
mod physics;
mod roles;

use std::sync::LazyLock;

use retick::{Frame, FrameLog, Library, Match, Report, SeededInputs};
use retick_testkit::fixtures::{ENGINE, checksum};

static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::builtin(&ENGINE));

#[track_caller]
fn run(game: &mut Match, frames: u32) -> Vec<Report> {
    let mut step = |_| game.step(&FrameLog::default()).unwrap();
    let reports: Vec<_> = (0..frames).map(&mut step).collect();
    for report in &reports {
        assert_eq!(report.faults, []);
    }
    reports
}

/// Plays two matches alike, except that one keeps running ahead on wrong inputs and rolling back.
fn assert_rollback_changes_nothing(mut straight: Match, mut rolled: Match, frames: u32) {
    let inputs = SeededInputs::new(&straight, 1);
    let guesses = SeededInputs::new(&straight, 2);
    for frame in (0..frames).map(Frame) {
        if frame.0 % 5 == 0 {
            for _ in 0..8 {
                rolled.step(&guesses.log(rolled.frame())).unwrap();
            }
            rolled.rewind(frame).unwrap();
        }
        assert_eq!(straight.step(&inputs.log(frame)).unwrap().faults, []);
        rolled.step(&inputs.log(frame)).unwrap();
        assert_eq!(checksum(&mut rolled), checksum(&mut straight), "frame {frame}");
    }
}

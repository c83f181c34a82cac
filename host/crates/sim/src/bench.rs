//! The two halves of [`Match::step`], so that benchmarks can time them apart.

use retick_core::log::FrameLog;

use crate::Match;

/// Runs a frame without a snapshot, and says whether it had no fault.
pub fn run_frame(game: &mut Match, log: &FrameLog) -> bool {
    game.attempt().run(log).is_ok()
}

/// Takes the snapshot that [`run_frame`] leaves out.
pub fn take_snapshot(game: &mut Match) {
    game.live.commit();
}

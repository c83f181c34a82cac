//! Pieces of work that benchmarks time, such as the two halves of [`Match::step`].

use retick_core::log::{Checksum, Frame, FrameLog};
use retick_script::Engine;

use crate::{Match, MatchError, MatchOptions, Recording};

/// Runs a frame without a snapshot, and says whether it had no fault.
pub fn run_frame(game: &mut Match, log: &FrameLog) -> bool {
    game.attempt().run(log).is_ok()
}

/// Takes the snapshot that [`run_frame`] leaves out.
pub fn take_snapshot(game: &mut Match) {
    game.live.commit();
}

/// The last frames of a recording, to be run again and again. Browsers run this too.
pub struct Rollback {
    game: Match,
    /// The logs of those frames.
    logs: Vec<FrameLog>,
}

impl Rollback {
    /// Plays a recording up to its end or any damage, and keeps so many frames.
    pub fn new(engine: &Engine, recording: &Recording, frames: usize) -> Result<Self, MatchError> {
        let options = MatchOptions::default().with_history(frames);
        let mut game = Match::new(engine, recording.launch(), recording.content(), options)?;
        let mut logs = Vec::new();
        for (log, _) in recording.frames().map_while(Result::ok) {
            game.step(&log)?;
            logs.push(log);
        }
        logs.drain(..logs.len().saturating_sub(frames));
        Ok(Self { game, logs })
    }

    /// Restores the state before the frames and runs them with their snapshots, so many times.
    /// Returns the checksum after the last.
    pub fn run(&mut self, times: u32) -> Result<Checksum, MatchError> {
        let end = self.game.frame();
        for _ in 0..times {
            self.game.rewind(Frame(end.0 - self.logs.len() as u32))?;
            for log in &self.logs {
                self.game.step(log)?;
            }
        }
        self.game.checksum(end)
    }
}

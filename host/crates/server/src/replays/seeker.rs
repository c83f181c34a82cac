//! Steps a match through its recording, and takes it back. It has no clock and no socket.

use std::error::Error;

use retick_core::log::Frame;
use retick_script::Engine;
use retick_sim::{Match, MatchError, MatchOptions, Replayer, Report, Snapshot};

use super::bookmarks::Bookmarks;
use super::indexed_recording::IndexedRecording;

const BOOKMARK_MS: u32 = 2000;

/// A step that goes wrong is taken back. Systems do not fork, which leaves those threads to live
/// matches.
fn options() -> MatchOptions {
    let mut options = MatchOptions::default();
    options.history = 1;
    options.history_bytes = usize::MAX;
    options.fork_above_fuel = None;
    options
}

/// Its match is only ever left in a state that has the recorded checksum, unless the watcher says
/// otherwise.
pub struct Seeker {
    pub game: Match,
    engine: Engine,
    reel: IndexedRecording,
    replayer: Replayer,
    bookmarks: Bookmarks,
    /// The frame whose step does not give the recorded checksum, once it has been met.
    out_of_step: Option<Frame>,
    /// Whether the watcher has chosen to go on past that frame.
    carries_on: bool,
}

impl Seeker {
    pub fn new(engine: Engine, reel: IndexedRecording) -> Result<Self, Box<dyn Error>> {
        let game =
            Match::new(&engine, reel.recording.launch(), reel.recording.content(), options())?;
        let bookmarks = Bookmarks::new(BOOKMARK_MS / game.launch().frame_ms);
        let replayer = Replayer::new(&reel.recording)?;
        Ok(Self { game, engine, reel, replayer, bookmarks, out_of_step: None, carries_on: false })
    }

    /// The last frame that can be shown, as far as is known.
    pub fn end(&self) -> Frame {
        self.out_of_step.filter(|_| !self.carries_on).unwrap_or(self.reel.end)
    }

    /// Whether it stands where the recording goes out of sync, and can go on only if it is told to.
    pub fn is_stuck(&self) -> bool {
        !self.carries_on && self.out_of_step == Some(self.game.frame())
    }

    pub fn carry_on(&mut self) {
        self.carries_on |= self.out_of_step.is_some();
    }

    /// Why that is not where the match ended.
    pub fn flaw(&self) -> Option<String> {
        match self.out_of_step {
            Some(frame) if self.carries_on => Some(format!(
                "The recording is out of sync from frame {frame}: what follows may not be what happened."
            )),
            Some(frame) => Some(format!(
                "The recording goes out of step: frame {frame} does not give the recorded checksum, so it stops there."
            )),
            None if self.reel.recording.is_whole() => None,
            None => Some("The recording was cut short, and plays up to the cut.".into()),
        }
    }

    /// Runs one frame, unless this is the end.
    pub fn step(&mut self) -> Result<Option<Report>, MatchError> {
        let frame = self.game.frame();
        let end = self.end();
        let Some((log, checksum)) = self.reel.get(frame).filter(|_| frame < end) else {
            return Ok(None);
        };
        let report = self.replayer.step(&mut self.game, log)?;
        let next = frame.next();
        if !self.carries_on && self.game.checksum(next)? != *checksum {
            self.out_of_step = Some(frame);
            return self.game.rewind(frame).map(|()| None);
        }
        if self.bookmarks.wants(next) {
            self.bookmarks.keep(next, self.game.snapshot(next)?.to_bytes());
        }
        Ok(Some(report))
    }

    /// Goes to the known state from which the fewest steps lead to this frame.
    pub fn approach(&mut self, target: Frame) -> Result<(), Box<dyn Error>> {
        let here = self.game.frame();
        match self.bookmarks.before(target) {
            Some((frame, snapshot)) if here > target || here < frame => {
                self.game.load_snapshot(&Snapshot::from_bytes(snapshot)?)?;
            }
            None if here > target => {
                let recording = &self.reel.recording;
                self.game =
                    Match::new(&self.engine, recording.launch(), recording.content(), options())?;
            }
            _ => {}
        }
        Ok(())
    }
}

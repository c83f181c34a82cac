//! Steps a match through its recording, and takes it back. It has no clock and no socket.

use retick_core::log::Frame;
use retick_script::Engine;
use retick_sim::{Match, MatchError, MatchOptions, Replayer, Report, Snapshot};

use super::ReplayError;
use super::bookmarks::Bookmarks;
use super::indexed_recording::IndexedRecording;

const BOOKMARK_MS: u32 = 2000;

/// The options of a match that is replayed.
fn options() -> MatchOptions {
    let mut options = MatchOptions::default();
    // A step that gives the wrong checksum is taken back.
    options.history = 1;
    options.history_bytes = usize::MAX;
    // Systems do not fork, which leaves those threads to live matches.
    options.fork_above_fuel = None;
    options
}

/// Its match is only ever left in a state that has the recorded checksum, unless the watcher says
/// otherwise.
pub(super) struct Seeker {
    pub game: Match,
    engine: Engine,
    indexed: IndexedRecording,
    replayer: Replayer,
    bookmarks: Bookmarks,
    /// The frame whose step does not give the recorded checksum, once it has been met.
    out_of_step: Option<Frame>,
    /// Whether the watcher has chosen to go on past that frame.
    carries_on: bool,
}

impl Seeker {
    pub fn new(engine: Engine, indexed: IndexedRecording) -> Result<Self, ReplayError> {
        let game = Match::new(
            &engine,
            indexed.recording.launch(),
            indexed.recording.content(),
            options(),
        )?;
        let bookmarks = Bookmarks::new(BOOKMARK_MS / game.launch().frame_ms);
        let replayer = Replayer::new(&indexed.recording)?;
        Ok(Self {
            game,
            engine,
            indexed,
            replayer,
            bookmarks,
            out_of_step: None,
            carries_on: false,
        })
    }

    /// The last frame that can be shown, as far as is known.
    pub fn end(&self) -> Frame {
        self.out_of_step.filter(|_| !self.carries_on).unwrap_or(self.indexed.end)
    }

    /// Whether it is at the frame where the recording goes out of sync, and can go on only if it is
    /// told to.
    pub fn is_stuck(&self) -> bool {
        !self.carries_on && self.out_of_step == Some(self.game.frame())
    }

    pub fn carry_on(&mut self) {
        self.carries_on |= self.out_of_step.is_some();
    }

    /// Why the recording may not show the match to its end, in words for the watcher.
    pub fn flaw(&self) -> Option<String> {
        match self.out_of_step {
            Some(frame) if self.carries_on => Some(format!(
                "The recording is out of sync from frame {frame}: what follows may not be what \
                 happened."
            )),
            Some(frame) => Some(format!(
                "The recording goes out of step: frame {frame} does not give the recorded \
                 checksum, so it stops there."
            )),
            None if self.indexed.recording.is_whole() => None,
            None => Some("The recording was cut short, and plays up to the cut.".into()),
        }
    }

    /// Runs one frame, unless this is the end.
    pub fn step(&mut self) -> Result<Option<Report>, MatchError> {
        let frame = self.game.frame();
        let end = self.end();
        let Some((log, checksum)) = self.indexed.get(frame).filter(|_| frame < end) else {
            return Ok(None);
        };
        let report = self.replayer.step(&mut self.game, log)?;
        let next = frame.next();
        if !self.carries_on && self.game.checksum(next)? != *checksum {
            self.out_of_step = Some(frame);
            self.game.rewind(frame)?;
            return Ok(None);
        }
        if self.bookmarks.wants(next) {
            self.bookmarks.keep(next, self.game.snapshot(next)?.to_bytes());
        }
        Ok(Some(report))
    }

    /// Goes to the known state from which the fewest steps lead to this frame.
    pub fn approach(&mut self, target: Frame) -> Result<(), ReplayError> {
        let here = self.game.frame();
        match self.bookmarks.before(target) {
            Some((frame, snapshot)) if here > target || here < frame => {
                self.game.load_snapshot(&Snapshot::from_bytes(snapshot)?)?;
            }
            None if here > target => {
                let recording = &self.indexed.recording;
                self.game =
                    Match::new(&self.engine, recording.launch(), recording.content(), options())?;
            }
            _ => {}
        }
        Ok(())
    }
}

//! Runs a recording's frames, with the saves that its match went back to.

use std::collections::{BTreeMap, BTreeSet};

use retick_core::log::{FrameLog, SaveNumber};

use crate::{FormatError, Match, MatchError, Recording, Report, Save};

const MAX_KEPT_BYTES: usize = 512 << 20;

/// Steps a match through a [`Recording`]. A recording holds no saves, so this makes again those
/// that are loaded later.
pub struct Replayer {
    /// The saves that the recording loads and that have not been made yet.
    wanted: BTreeSet<SaveNumber>,
    kept: BTreeMap<SaveNumber, Save>,
    kept_bytes: usize,
}

impl Replayer {
    /// Reads the recording once, to learn which saves it loads.
    pub fn new(recording: &Recording) -> Result<Self, FormatError> {
        let mut wanted = BTreeSet::new();
        for frame in recording.frames() {
            let (log, _) = frame?;
            wanted.extend(log.loads());
        }
        Ok(Self { wanted, kept: BTreeMap::new(), kept_bytes: 0 })
    }

    /// Runs the match's present frame, of which this is the log. Frames may be run again, but none
    /// may be left out before it has been run once.
    pub fn step(&mut self, game: &mut Match, log: &FrameLog) -> Result<Report, MatchError> {
        // Removing the number keeps a frame that is run again from making its save twice.
        if let Some((number, _)) = log.saves()
            && self.wanted.remove(&number)
        {
            let save = Save::take(game, number)?;
            self.kept_bytes += save.to_bytes().len();
            if self.kept_bytes > MAX_KEPT_BYTES {
                let why =
                    "the saves that the recording loads come to more than the limit of 512 MiB"
                        .into();
                return Err(MatchError::Save { number, why });
            }
            self.kept.insert(number, save);
        }
        if let Some(number) = log.loads() {
            let missing =
                || MatchError::Save { number, why: "the recording does not make it".into() };
            game.load_save(self.kept.get(&number).ok_or_else(missing)?)?;
        }
        game.step(log)
    }
}

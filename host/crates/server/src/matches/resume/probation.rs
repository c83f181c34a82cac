//! Tells a resumed match that brings the server down from one that was only there when something
//! else did.
//!
//! A file says whether the match is at work. If the server dies meanwhile, that is a strike.
//! Matches with strikes work one at a time, so that the next crash counts against one of them
//! alone.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(super) const PROBATION_FILE: &str = "probation";

/// One or two may be bad luck: a server that is killed again as it starts is often setting a match
/// up.
const MAX_STRIKES: u8 = 5;

/// A match that has run for this long has got past whatever stopped it.
const LENGTH: Duration = Duration::from_secs(60);

/// Held by the one match with strikes that is at work.
static SUSPECT_AT_WORK: Mutex<()> = Mutex::new(());

#[derive(Debug, thiserror::Error)]
#[error("it was at work the last {MAX_STRIKES} times that the server crashed")]
pub struct TooManyCrashes;

/// Counts the crashes during which a resumed match was at work.
pub struct Probation {
    path: PathBuf,
    /// Its two bytes are the strikes, and whether the match is at work. A match goes on even if it
    /// cannot be written.
    file: Option<File>,
    strikes: u8,
    /// It counts from the end of the set-up, which may take long.
    has_played_since: Option<Instant>,
}

impl Probation {
    /// Puts the match with this folder of saves on probation. After an error it is to be given up.
    pub fn begin(folder: &Path) -> Result<Self, TooManyCrashes> {
        let path = folder.join(PROBATION_FILE);
        let strikes = match fs::read(&path).unwrap_or_default()[..] {
            [strikes, was_at_work] => strikes.saturating_add(was_at_work),
            _ => 0,
        };
        if strikes >= MAX_STRIKES {
            return Err(TooManyCrashes);
        }
        let file = File::options().write(true).create(true).truncate(false).open(&path).ok();
        let mut probation = Self { path, file, strikes, has_played_since: None };
        probation.mark(false);
        Ok(probation)
    }

    /// Does some of the match's work, unless another match with strikes is at work.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let _alone = match self.strikes {
            0 => None,
            _ => Some(SUSPECT_AT_WORK.try_lock()?),
        };
        self.mark(true);
        let done = work();
        self.mark(false);
        Some(done)
    }

    /// Call it while the match plays. Returns whether the probation is over, which clears the
    /// strikes.
    pub fn has_passed(&mut self) -> bool {
        let has_passed = self.has_played_since.get_or_insert_with(Instant::now).elapsed() >= LENGTH;
        if has_passed {
            self.file = None;
            let _ = fs::remove_file(&self.path);
        }
        has_passed
    }

    fn mark(&mut self, is_at_work: bool) {
        if let Some(file) = &mut self.file {
            // It is not synced: this runs twice in each turn, and need only outlast the process.
            let _ = file.rewind().and_then(|()| file.write_all(&[self.strikes, is_at_work.into()]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_crash_while_the_match_is_at_work_counts_against_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(PROBATION_FILE);
        for _ in 0..4 * MAX_STRIKES {
            Probation::begin(folder.path()).unwrap().run(|| ()).unwrap();
        }
        for _ in 0..MAX_STRIKES {
            // A crash leaves the file as it is at that moment.
            let left =
                Probation::begin(folder.path()).unwrap().run(|| fs::read(&path).unwrap()).unwrap();
            fs::write(&path, left).unwrap();
        }
        assert!(
            Probation::begin(folder.path()).err().unwrap().to_string().contains("the last 5 times")
        );
    }
}

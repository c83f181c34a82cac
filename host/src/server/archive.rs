//! The folder of recordings. Nothing that goes wrong with it stops a match.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::config::Config;
use super::runner::MatchId;
use crate::log::Frame;
use crate::net::Step;
use crate::{Content, Launch, Recorder, Recording};

const EXTENSION: &str = "retick";

/// A recording stops at this size, and plays up to there.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// Clones share the folder.
#[derive(Clone)]
pub struct Archive {
    folder: PathBuf,
    max_files: usize,
    max_bytes: u64,
    /// Recordings of running matches, which are never deleted.
    open: Arc<Mutex<HashSet<PathBuf>>>,
}

/// The recording of one match. Dropping it finishes the file.
pub struct Tape {
    archive: Archive,
    path: PathBuf,
    recorder: Option<Recorder<Counted>>,
    written: Arc<AtomicU64>,
}

struct Counted(File, Arc<AtomicU64>);

impl Archive {
    pub fn new(config: &Config) -> Self {
        let folder = config.data.join("recordings");
        if config.max_recordings > 0 {
            match fs::create_dir_all(&folder) {
                Ok(()) => tracing::info!("matches are recorded in {}", folder.display()),
                Err(error) => tracing::warn!("matches cannot be recorded in {}: {error}", folder.display()),
            }
        }
        Self { folder, max_files: config.max_recordings, max_bytes: config.max_recording_bytes, open: Arc::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{EXTENSION}"))
    }

    pub fn begin(&self, name: &str, launch: &Launch, content: &Content) -> Tape {
        self.tape(name, |tape| tape.create(launch, content))
    }

    /// Carries on the recording of a match that is resumed at this frame.
    pub fn resume(&self, name: &str, recording: Option<&Recording>, frame: Frame) -> Tape {
        self.tape(name, |tape| {
            let recording = recording.filter(|recording| recording.frames().count() == frame.0 as usize);
            let length = recording.ok_or_else(|| io::Error::other("it does not reach the last save"))?.sound_bytes();
            let file = File::options().append(true).open(&tape.path)?;
            file.set_len(length)?;
            tape.written.store(length, Ordering::Relaxed);
            Ok(Recorder::append(Counted(file, tape.written.clone())))
        })
    }

    fn tape(&self, name: &str, open: impl FnOnce(&Tape) -> io::Result<Recorder<Counted>>) -> Tape {
        let mut tape = Tape { archive: self.clone(), path: self.path(name), recorder: None, written: Arc::default() };
        if self.max_files > 0 {
            self.open().insert(tape.path.clone());
            match open(&tape) {
                Ok(recorder) => tape.recorder = Some(recorder),
                Err(error) => tracing::warn!("this match is not recorded: {}: {error}", tape.path.display()),
            }
            self.prune();
        }
        tape
    }

    /// The recordings whose matches are over. A link is left out, since it could lead anywhere.
    pub fn finished(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let is_recording = |path: &PathBuf| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(EXTENSION));
        files.map(|entry| entry.path()).filter(|path| is_recording(path) && !self.open().contains(path)).collect()
    }

    /// Deletes the oldest finished recordings until the folder is within its limits.
    fn prune(&self) {
        let open = self.open();
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter(|entry| is_ours(&entry.path()))
            .filter_map(|entry| {
                entry.metadata().ok().and_then(|file| Some((file.modified().ok()?, entry.path(), file.len())))
            })
            .collect();
        files.sort();
        let (mut count, mut bytes) = (files.len(), files.iter().map(|(_, _, bytes)| bytes).sum::<u64>());
        for (_, path, length) in files.iter().filter(|(_, path, _)| !open.contains(path)) {
            if count <= self.max_files && bytes <= self.max_bytes {
                break;
            }
            match fs::remove_file(path) {
                Ok(()) => (count, bytes) = (count - 1, bytes - length),
                Err(error) => return tracing::warn!("the old recording {} cannot be deleted: {error}", path.display()),
            }
        }
    }

    fn open(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a match that begins now calls its recording, its folder of saves and its reports.
pub fn name(id: MatchId, launch: &Launch) -> String {
    format!("{}-{id}-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(), launch.variant)
}

/// Whether a file is named as the server names them. One that an admin has renamed is kept.
fn is_ours(path: &Path) -> bool {
    let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    let numbers = stem.split('-').take(2).filter(|part| part.parse::<u64>().is_ok()).count();
    numbers == 2 && stem.find('-') >= Some(10) && path.extension().is_some_and(|extension| extension == EXTENSION)
}

impl Tape {
    pub fn record(&mut self, step: &Step) {
        let Some(recorder) = &mut self.recorder else { return };
        let attached = step.swap.iter().try_for_each(|swap| recorder.attach(swap));
        if let Err(error) = attached.and_then(|()| recorder.record(&step.log, step.checksum)) {
            tracing::warn!("the rest of this match is not recorded: {}: {error}", self.path.display());
            self.recorder = None;
        } else if self.written.load(Ordering::Relaxed) > MAX_FILE_BYTES.min(self.archive.max_bytes) {
            tracing::warn!(
                "the rest of this match is not recorded: {} has reached the limit of size",
                self.path.display()
            );
            self.finish();
        }
    }

    fn create(&self, launch: &Launch, content: &Content) -> io::Result<Recorder<Counted>> {
        fs::create_dir_all(&self.archive.folder)?;
        let file = Counted(File::create_new(&self.path)?, self.written.clone());
        Recorder::new(file, launch, content)
    }

    fn finish(&mut self) {
        match self.recorder.take().map(Recorder::finish) {
            Some(Ok(_)) => tracing::info!("recorded as {}", self.path.display()),
            Some(Err(error)) => {
                tracing::warn!("the end of this match is not recorded: {}: {error}", self.path.display())
            }
            None => {}
        }
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        self.finish();
        if self.archive.max_files > 0 {
            self.archive.prune();
            self.archive.open().remove(&self.path);
        }
    }
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| _ = self.1.fetch_add(*written as u64, Ordering::Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_finished_recordings_go_first_and_other_files_stay() {
        let data = tempfile::tempdir().unwrap();
        let config =
            Config { data: data.path().into(), max_recordings: 3, max_recording_bytes: 1000, ..Config::default() };
        let mut archive = Archive::new(&config);
        let [running, old, middle, new] = [1, 2, 3, 4].map(|id| format!("1800000000-{id}-tag.retick"));
        let names = ["2026-05-final.retick", "1800000000-9-notes.txt", &running, &old, &middle, &new];
        for (age, name) in names.iter().enumerate() {
            let mut file = File::create(archive.folder.join(name)).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000 * age as u64)).unwrap();
        }
        archive.open().insert(archive.folder.join(&running));
        let kept = |archive: &Archive| {
            archive.prune();
            names.map(|name| archive.folder.join(name).exists())
        };
        assert_eq!(kept(&archive), [true, true, true, false, true, true]);
        archive.max_bytes = 250;
        assert_eq!(kept(&archive), [true, true, true, false, false, true]);
    }
}

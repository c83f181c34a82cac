//! The folder of recordings. Nothing that goes wrong with it stops a match.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};

use parking_lot::{Mutex, MutexGuard};
use retick_core::content::Content;
use retick_core::disk::write_atomically;
use retick_core::log::Frame;
use retick_lobby::record::MatchRecord;
use retick_net::Step;
use retick_sim::{Launch, Recorder, Recording};

use crate::config::Config;

const EXTENSION: &str = "retick";

/// It ends the name of a private match's recording, which so stays private even if the database has
/// no word of it.
const PRIVATE_MARK: &str = "~private";

/// A recording stops at this size, and plays up to there.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// The most of a recording that waits for the disk, besides a write that is under way.
const MAX_WAITING_BYTES: usize = 4 << 20;

/// Clones share the folder.
#[derive(Clone)]
pub struct RecordingFolder {
    folder: PathBuf,
    max_files: usize,
    max_bytes: u64,
    /// Recordings of running matches, which are never deleted.
    open: Arc<Mutex<HashSet<PathBuf>>>,
    /// The way to the thread that writes, so that no frame waits for the disk.
    scribe: Sender<Arc<Spool>>,
}

/// The recording of one match. Dropping it finishes the file.
pub struct RecordingWriter {
    archive: RecordingFolder,
    path: PathBuf,
    reel: Option<(Recorder<SpoolWriter>, Arc<Spool>)>,
}

/// A file, and what is on its way there.
struct Spool {
    file: Mutex<io::Result<File>>,
    waiting: Mutex<Vec<u8>>,
    length: AtomicU64,
    has_failed: AtomicBool,
}

struct SpoolWriter(Arc<Spool>);

impl RecordingFolder {
    pub fn new(config: &Config) -> io::Result<Self> {
        let folder = config.data.join("recordings");
        if config.max_recordings > 0 {
            match fs::create_dir_all(&folder) {
                Ok(()) => tracing::info!("matches are recorded in {}", folder.display()),
                Err(error) => {
                    tracing::warn!("matches cannot be recorded in {}: {error}", folder.display())
                }
            }
        }
        let (scribe, spools) = channel::<Arc<Spool>>();
        // A failure is found by the tape.
        let write = move || spools.into_iter().for_each(|spool| _ = spool.drain());
        std::thread::Builder::new().name("scribe".into()).spawn(write)?;
        let max_files = config.max_recordings;
        let max_bytes = config.max_recording_bytes;
        Ok(Self { folder, max_files, max_bytes, open: Arc::default(), scribe })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{EXTENSION}"))
    }

    pub fn begin(&self, name: &str, launch: &Launch, content: &Content) -> RecordingWriter {
        self.tape(name, |path| {
            fs::create_dir_all(&self.folder)?;
            let spool = Spool::new(File::create_new(path)?, 0);
            let recorder =
                Recorder::new(SpoolWriter(spool.clone()), launch, content)?.each_second(launch);
            spool.drain().map(|()| (recorder, spool))
        })
    }

    /// Carries on the recording of a match that is resumed at this frame.
    pub fn resume(
        &self,
        name: &str,
        recording: Option<&Recording>,
        frame: Frame,
    ) -> RecordingWriter {
        self.tape(name, |path| {
            let recording =
                recording.filter(|recording| recording.frames().count() == frame.0 as usize);
            let recording =
                recording.ok_or_else(|| io::Error::other("it does not reach the last save"))?;
            let length = recording.sound_bytes();
            let file = File::options().append(true).open(path)?;
            file.set_len(length)?;
            let spool = Spool::new(file, length);
            Ok((
                Recorder::append(SpoolWriter(spool.clone())).each_second(recording.launch()),
                spool,
            ))
        })
    }

    /// Keeps a recording that another machine has made.
    pub fn put(&self, name: &str, recording: &[u8]) {
        if self.max_files == 0 {
            return;
        }
        let path = self.path(name);
        if let Err(error) =
            fs::create_dir_all(&self.folder).and_then(|()| write_atomically(&path, recording))
        {
            tracing::warn!("the recording {} is not kept: {error}", path.display());
        }
        self.prune();
    }

    fn tape(
        &self,
        name: &str,
        open: impl FnOnce(&Path) -> io::Result<(Recorder<SpoolWriter>, Arc<Spool>)>,
    ) -> RecordingWriter {
        let mut tape = RecordingWriter { archive: self.clone(), path: self.path(name), reel: None };
        if self.max_files > 0 {
            self.open().insert(tape.path.clone());
            match open(&tape.path) {
                Ok(reel) => tape.reel = Some(reel),
                Err(error) => {
                    tracing::warn!("this match is not recorded: {}: {error}", tape.path.display())
                }
            }
            self.prune();
        }
        tape
    }

    /// The recordings whose matches are over. A link is left out, since it could lead anywhere.
    pub fn finished(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let is_recording = |path: &PathBuf| {
            path.extension().is_some_and(|found| found.eq_ignore_ascii_case(EXTENSION))
        };
        files
            .map(|entry| entry.path())
            .filter(|path| is_recording(path) && !self.open().contains(path))
            .collect()
    }

    /// Deletes the oldest finished recordings until the folder is within its limits.
    fn prune(&self) {
        let open = self.open();
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter(|entry| is_ours(&entry.path()))
            .filter_map(|entry| {
                entry
                    .metadata()
                    .ok()
                    .and_then(|file| Some((file.modified().ok()?, entry.path(), file.len())))
            })
            .collect();
        files.sort();
        let mut count = files.len();
        let mut bytes = files.iter().map(|(_, _, bytes)| bytes).sum::<u64>();
        for (_, path, length) in files.iter().filter(|(_, path, _)| !open.contains(path)) {
            if count <= self.max_files && bytes <= self.max_bytes {
                break;
            }
            match fs::remove_file(path) {
                Ok(()) => {
                    count -= 1;
                    bytes -= length;
                }
                Err(error) => {
                    return tracing::warn!(
                        "the old recording {} cannot be deleted: {error}",
                        path.display()
                    );
                }
            }
        }
    }

    fn open(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.open.lock()
    }
}

/// What a match calls its recording, its folder of saves and its reports, given its time in seconds
/// and its number.
pub fn name(seconds: u64, number: u64, record: &MatchRecord) -> String {
    // In a cluster the record comes from another machine, and must not lead out of the folder.
    let variant = record.game.variant.replace(['/', '\\'], "_");
    format!("{seconds}-{number}-{variant}{}", if record.private { PRIVATE_MARK } else { "" })
}

/// The time and the number in a recording's name, unless an admin has renamed it.
pub fn stamp(path: &Path) -> Option<(u64, u64)> {
    let mut parts = path.file_stem()?.to_str()?.split('-');
    let seconds = parts.next().filter(|digits| digits.len() >= 10)?.parse().ok()?;
    Some((seconds, parts.next()?.parse().ok()?))
}

pub fn is_marked_private(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(PRIVATE_MARK))
}

/// Whether a file is named as the server names them. One that an admin has renamed is kept.
fn is_ours(path: &Path) -> bool {
    stamp(path).is_some() && path.extension().is_some_and(|extension| extension == EXTENSION)
}

impl RecordingWriter {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// It waits for the disk only in a frame with a save or a swap. After a crash, the log must
    /// reach the last save.
    pub fn record(&mut self, step: &Step) {
        let Some((recorder, spool)) = &mut self.reel else { return };
        let before = spool.length.load(Ordering::Relaxed);
        let attached = step.swap.iter().try_for_each(|swap| recorder.attach(swap));
        let recorded = attached.and_then(|()| recorder.record(&step.log, step.checksum));
        let length = spool.length.load(Ordering::Relaxed);
        let written = recorded.and_then(|()| match length > before {
            false => Ok(()),
            true if step.swap.is_some() || step.log.saves().is_some() => spool.drain(),
            true => spool.check().map(|()| _ = self.archive.scribe.send(spool.clone())),
        });
        if let Err(error) = written {
            tracing::warn!(
                "the rest of this match is not recorded: {}: {error}",
                self.path.display()
            );
            self.reel = None;
        } else if length > MAX_FILE_BYTES.min(self.archive.max_bytes) {
            tracing::warn!(
                "the rest of this match is not recorded: {} has reached the limit of size",
                self.path.display()
            );
            self.finish();
        }
    }

    fn finish(&mut self) {
        match self
            .reel
            .take()
            .map(|(recorder, spool)| recorder.finish().and_then(|_| spool.drain()))
        {
            Some(Ok(())) => tracing::info!("recorded as {}", self.path.display()),
            Some(Err(error)) => {
                tracing::warn!(
                    "the end of this match is not recorded: {}: {error}",
                    self.path.display()
                )
            }
            None => {}
        }
    }
}

impl Drop for RecordingWriter {
    fn drop(&mut self) {
        self.finish();
        if self.archive.max_files > 0 {
            self.archive.prune();
            self.archive.open().remove(&self.path);
        }
    }
}

impl Spool {
    fn new(file: File, length: u64) -> Arc<Self> {
        let (waiting, has_failed) = Default::default();
        Arc::new(Self { file: Mutex::new(Ok(file)), waiting, length: length.into(), has_failed })
    }

    /// Writes what waits. After a failure nothing more is written, since it would follow a gap.
    fn drain(&self) -> io::Result<()> {
        let mut file = self.file.lock();
        let bytes = std::mem::take(&mut *self.waiting.lock());
        if let Ok(Err(error)) = file.as_mut().map(|file| file.write_all(&bytes)) {
            *file = Err(error);
            self.has_failed.store(true, Ordering::Relaxed);
        }
        file.as_ref().map(drop).map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    /// Whether the recording can go on. It does not wait for a write.
    fn check(&self) -> io::Result<()> {
        if self.waiting.lock().len() > MAX_WAITING_BYTES {
            return Err(io::Error::other("the disk does not keep up"));
        }
        if self.has_failed.load(Ordering::Relaxed) { self.drain() } else { Ok(()) }
    }
}

impl Write for SpoolWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.0.waiting.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_oldest_finished_recordings_go_first_and_other_files_stay() {
        let data = tempfile::tempdir().unwrap();
        let config = Config {
            data: data.path().into(),
            max_recordings: 3,
            max_recording_bytes: 1000,
            ..Config::default()
        };
        let mut archive = RecordingFolder::new(&config).unwrap();
        let [running, old, middle, new] =
            [1, 2, 3, 4].map(|id| format!("1800000000-{id}-tag.retick"));
        let names =
            ["2026-05-final.retick", "1800000000-9-notes.txt", &running, &old, &middle, &new];
        for (age, name) in names.iter().enumerate() {
            let mut file = File::create(archive.folder.join(name)).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000 * age as u64))
                .unwrap();
        }
        archive.open().insert(archive.folder.join(&running));
        let kept = |archive: &RecordingFolder| {
            archive.prune();
            names.map(|name| archive.folder.join(name).exists())
        };
        assert_eq!(kept(&archive), [true, true, true, false, true, true]);
        archive.max_bytes = 250;
        assert_eq!(kept(&archive), [true, true, true, false, false, true]);
    }
}

//! The folder of recordings. Nothing that goes wrong with it stops a match.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};

use parking_lot::{Mutex, MutexGuard};
use retick_core::content::Content;
use retick_core::disk::{name_part, write_atomically};
use retick_core::log::Frame;
use retick_lobby::record::MatchRecord;
use retick_net::Step;
use retick_sim::{Launch, Recorder, Recording};

use crate::config::Config;

const EXTENSION: &str = "retick";

/// It ends the name of a private match's recording, which then stays private even if the database
/// does not know the match.
const PRIVATE_MARK: &str = "~private";

/// A recording stops at this size, and plays up to there.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// The most of a recording that waits for the disk, besides a write that is under way.
const MAX_WAITING_BYTES: usize = 4 << 20;

/// Starts recordings, and keeps their number and size within the limits. Clones share the folder.
#[derive(Clone)]
pub struct RecordingFolder {
    folder: PathBuf,
    max_files: usize,
    max_bytes: u64,
    /// Recordings of running matches, which are never deleted.
    running: Arc<Mutex<HashSet<PathBuf>>>,
    /// Hands spools to the thread that writes them, so that no frame waits for the disk.
    writer_thread: Sender<Arc<Spool>>,
}

/// The recording of one match. Dropping it finishes the file.
pub struct RecordingWriter {
    recordings: RecordingFolder,
    path: PathBuf,
    /// `None` if the match is not recorded, or no longer is.
    output: Option<Output>,
}

/// An encoder, and the spool that it writes to.
struct Output {
    recorder: Recorder<SpoolWriter>,
    spool: Arc<Spool>,
}

/// A file, and the bytes that wait to be written to it. They have separate locks, so that a frame
/// can add bytes while a write is under way.
struct Spool {
    file: Mutex<io::Result<File>>,
    waiting: Mutex<Vec<u8>>,
    /// Of the file, once all that waits has been written.
    length: AtomicU64,
    has_failed: AtomicBool,
}

/// Adds to a spool, and never touches the disk.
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
        let (writer_thread, spools) = channel::<Arc<Spool>>();
        let write = move || {
            for spool in spools {
                // The spool keeps the error, for its `RecordingWriter` to find.
                let _ = spool.drain();
            }
        };
        std::thread::Builder::new().name("recordings".into()).spawn(write)?;
        let max_files = config.max_recordings;
        let max_bytes = config.max_recording_bytes;
        Ok(Self { folder, max_files, max_bytes, running: Arc::default(), writer_thread })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{EXTENSION}"))
    }

    pub fn begin(&self, name: &str, launch: &Launch, content: &Content) -> RecordingWriter {
        self.start(name, |path| {
            fs::create_dir_all(&self.folder)?;
            let spool = Spool::new(File::create_new(path)?, 0);
            let recorder =
                Recorder::new(SpoolWriter(spool.clone()), launch, content)?.each_second(launch);
            spool.drain()?;
            Ok(Output { recorder, spool })
        })
    }

    /// Carries on the recording of a match that is resumed at this frame.
    pub fn resume(
        &self,
        name: &str,
        recording: Option<&Recording>,
        frame: Frame,
    ) -> RecordingWriter {
        self.start(name, |path| {
            let recording =
                recording.filter(|recording| recording.frames().count() == frame.0 as usize);
            let recording =
                recording.ok_or_else(|| io::Error::other("it does not reach the last save"))?;
            let length = recording.sound_bytes();
            // Windows would refuse to cut a file that is open only for appending.
            let mut file = File::options().write(true).open(path)?;
            // A crash may have left half an entry at the end.
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
            let spool = Spool::new(file, length);
            let recorder =
                Recorder::append(SpoolWriter(spool.clone())).each_second(recording.launch());
            Ok(Output { recorder, spool })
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

    /// If the file cannot be opened, the writer that it gives records nothing.
    fn start(&self, name: &str, open: impl FnOnce(&Path) -> io::Result<Output>) -> RecordingWriter {
        let mut writer =
            RecordingWriter { recordings: self.clone(), path: self.path(name), output: None };
        if self.max_files > 0 {
            // Before the file exists, so that it is never listed or pruned as a finished one.
            self.running().insert(writer.path.clone());
            match open(&writer.path) {
                Ok(output) => writer.output = Some(output),
                Err(error) => {
                    tracing::warn!("this match is not recorded: {}: {error}", writer.path.display())
                }
            }
            self.prune();
        }
        writer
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
            .filter(|path| is_recording(path) && !self.running().contains(path))
            .collect()
    }

    /// Deletes the oldest finished recordings until the folder is within its limits.
    fn prune(&self) {
        let running = self.running();
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files = Vec::new();
        for entry in entries.filter(|entry| is_ours(&entry.path())) {
            if let Ok(metadata) = entry.metadata()
                && let Ok(modified) = metadata.modified()
            {
                files.push((modified, entry.path(), metadata.len()));
            }
        }
        files.sort();
        let mut count = files.len();
        let mut bytes = files.iter().map(|(_, _, bytes)| bytes).sum::<u64>();
        for (_, path, length) in files.iter().filter(|(_, path, _)| !running.contains(path)) {
            if count <= self.max_files && bytes <= self.max_bytes {
                break;
            }
            if let Err(error) = fs::remove_file(path) {
                tracing::warn!("the old recording {} cannot be deleted: {error}", path.display());
                return;
            }
            count -= 1;
            bytes -= length;
        }
    }

    fn running(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.running.lock()
    }
}

/// What a match calls its recording, its folder of saves and its reports, given its time in seconds
/// and its number.
pub fn name(seconds: u64, number: u64, record: &MatchRecord) -> String {
    // In a cluster the record comes from another machine, and must not lead out of the folder.
    let variant = name_part(&record.game.variant);
    format!("{seconds}-{number}-{variant}{}", if record.private { PRIVATE_MARK } else { "" })
}

/// The time and the number in a recording's name, unless an admin has renamed it.
pub fn stamp(path: &Path) -> Option<(u64, u64)> {
    let mut parts = path.file_stem()?.to_str()?.split('-');
    // The length tells a time from the year in a name such as `2026-05-final`.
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
        let Some(output) = &mut self.output else { return };
        let written = output.record(step, &self.recordings.writer_thread);
        let length = output.spool.length.load(Ordering::Relaxed);
        if let Err(error) = written {
            tracing::warn!(
                "the rest of this match is not recorded: {}: {error}",
                self.path.display()
            );
            self.output = None;
        } else if length > MAX_FILE_BYTES.min(self.recordings.max_bytes) {
            tracing::warn!(
                "the rest of this match is not recorded: {} has reached the limit of size",
                self.path.display()
            );
            self.finish();
        }
    }

    fn finish(&mut self) {
        let Some(Output { recorder, spool }) = self.output.take() else { return };
        match recorder.finish().and_then(|_| spool.drain()) {
            Ok(()) => tracing::info!("recorded as {}", self.path.display()),
            Err(error) => tracing::warn!(
                "the end of this match is not recorded: {}: {error}",
                self.path.display()
            ),
        }
    }
}

impl Output {
    fn record(&mut self, step: &Step, writer_thread: &Sender<Arc<Spool>>) -> io::Result<()> {
        let before = self.spool.length.load(Ordering::Relaxed);
        if let Some(swap) = &step.swap {
            self.recorder.attach(swap)?;
        }
        self.recorder.record(&step.log, step.checksum)?;
        // The recorder gathers frames, so most of them add nothing to the spool.
        if self.spool.length.load(Ordering::Relaxed) == before {
            return Ok(());
        }
        if step.swap.is_some() || step.log.saves().is_some() {
            return self.spool.drain();
        }
        self.spool.check()?;
        let _ = writer_thread.send(self.spool.clone());
        Ok(())
    }
}

impl Drop for RecordingWriter {
    fn drop(&mut self) {
        self.finish();
        if self.recordings.max_files > 0 {
            self.recordings.prune();
            self.recordings.running().remove(&self.path);
        }
    }
}

impl Spool {
    fn new(file: File, length: u64) -> Arc<Self> {
        Arc::new(Self {
            file: Mutex::new(Ok(file)),
            waiting: Mutex::default(),
            length: length.into(),
            has_failed: AtomicBool::new(false),
        })
    }

    /// Writes what waits. After a failure nothing more is written, since it would follow a gap.
    fn drain(&self) -> io::Result<()> {
        let mut file = self.file.lock();
        let bytes = std::mem::take(&mut *self.waiting.lock());
        if let Ok(open) = file.as_mut()
            && let Err(error) = open.write_all(&bytes)
        {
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
        // After a failure `drain` writes nothing, and only gives the error.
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
        let mut recordings = RecordingFolder::new(&config).unwrap();
        let [running, old, middle, new] =
            [1, 2, 3, 4].map(|id| format!("1800000000-{id}-tag.retick"));
        let names =
            ["2026-05-final.retick", "1800000000-9-notes.txt", &running, &old, &middle, &new];
        for (age, name) in names.iter().enumerate() {
            let mut file = File::create(recordings.folder.join(name)).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000 * age as u64))
                .unwrap();
        }
        recordings.running().insert(recordings.folder.join(&running));
        let kept = |recordings: &RecordingFolder| {
            recordings.prune();
            names.map(|name| recordings.folder.join(name).exists())
        };
        assert_eq!(kept(&recordings), [true, true, true, false, true, true]);
        recordings.max_bytes = 250;
        assert_eq!(kept(&recordings), [true, true, true, false, false, true]);
    }
}

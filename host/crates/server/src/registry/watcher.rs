//! Following the scripts folders.
//!
//! The system's events only say when to scan, and which files are still open for writing. What has
//! changed is found by comparing the folders with the last scan, so a rename, a new symlink or a
//! lost event needs no case of its own. Without an event there is still a scan each second.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use retick_core::toml_file::FileError;
use retick_library::files::{File, Files, Found, Key, Role};
use retick_library::source_file;
use retick_script::Limits;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long a file must stay the same before it is read. A `.wasm` file or a pack shows when it is
/// cut short, but the first half of any other file may well be valid.
const QUIET_IF_SELF_CHECKING: Duration = Duration::from_millis(20);
const QUIET: Duration = Duration::from_millis(500);
/// How long a file may be missing and not count as removed.
const GRACE: Duration = Duration::from_millis(1500);
/// Files that are saved together are taken together, but none waits longer than this for the rest.
const MAX_HOLD: Duration = Duration::from_secs(3);
/// A file that is open for writing is read all the same after this long without a write.
const MAX_OPEN: Duration = Duration::from_secs(60);

/// Finds the files of the folders that have changed and are completely written.
pub struct Watcher {
    roots: Vec<PathBuf>,
    /// The server's own writing is of no interest.
    data: PathBuf,
    limits: Limits,
    events: Option<RecommendedWatcher>,
    writers: Arc<Mutex<HashMap<PathBuf, OpenFile>>>,
    watched: HashMap<PathBuf, Option<Stamp>>,
    known: BTreeMap<Location, WatchedFile>,
    /// How long the last scan took.
    scan_time: Duration,
}

/// Where a file is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Location {
    /// The position of its root. A later root's files replace an earlier one's.
    root: usize,
    path: PathBuf,
}

/// A file that some program has open for writing.
struct OpenFile {
    last_event_at: Instant,
    /// A file that has only been created may be a link, which nobody will close.
    has_written: bool,
}

/// What is known of one file.
struct WatchedFile {
    key: Key,
    /// `None` while it is missing.
    stamp: Option<Stamp>,
    /// When to read it, if it has changed.
    due: Option<Instant>,
    file: Option<File>,
}

/// What changes when a file does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stamp {
    len: u64,
    /// A hash of its times and its inode, and of those of a project's sources.
    details: u64,
}

impl Watcher {
    /// `wake` gets a message when it is time for a [`scan`](Self::scan).
    pub fn new(roots: &[PathBuf], data: &Path, limits: Limits, wake: SyncSender<()>) -> Self {
        let writers = Arc::<Mutex<HashMap<_, _>>>::default();
        let shared_writers = writers.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            // An error may mean that events were lost, so it calls for a scan too.
            if event.map_or(true, |event| track_writers(&mut shared_writers.lock(), &event)) {
                let _ = wake.try_send(());
            }
        };
        let mut events = None;
        if !roots.is_empty() {
            match notify::recommended_watcher(on_event) {
                Ok(watcher) => events = Some(watcher),
                Err(error) => {
                    tracing::warn!("the folders are only looked at once a second: {error}")
                }
            }
        }
        Self {
            roots: roots.into(),
            data: fs::canonicalize(data).unwrap_or(data.into()),
            limits,
            events,
            writers,
            watched: HashMap::new(),
            known: BTreeMap::new(),
            scan_time: Duration::ZERO,
        }
    }

    /// Every file as it is now.
    pub fn first_scan(&mut self) -> Result<Files, FileError> {
        self.update_stamps(Instant::now())?;
        Ok(self.read_files(self.known.keys().cloned().collect()))
    }

    /// Every file, if some have changed and are whole. One that is still being written is given as
    /// it was before.
    pub fn scan(&mut self) -> Result<Option<Files>, FileError> {
        let now = Instant::now();
        let searched = self.update_stamps(now);
        self.scan_time = now.elapsed();
        searched?;
        self.writers
            .lock()
            .retain(|_, writer| now.saturating_duration_since(writer.last_event_at) < MAX_OPEN);
        let mut ready = Vec::new();
        let mut is_any_changing = false;
        let mut is_any_overdue = false;
        for (location, entry) in &self.known {
            let Some(due) = entry.due else { continue };
            if self.is_open(&location.path, entry) {
                continue;
            }
            if due <= now {
                ready.push(location.clone());
                is_any_overdue |= now - due >= MAX_HOLD;
            } else {
                is_any_changing = true;
            }
        }
        if ready.is_empty() || (is_any_changing && !is_any_overdue) {
            return Ok(None);
        }
        Ok(Some(self.read_files(ready)))
    }

    /// How long to wait for a message before the next scan.
    pub fn poll_timeout(&self) -> Duration {
        let now = Instant::now();
        // A file may have come due during the last scan.
        let coming = self
            .known
            .values()
            .filter_map(|entry| entry.due)
            .filter(|due| *due + self.scan_time * 2 + QUIET_IF_SELF_CHECKING > now);
        // Large folders are polled less often, so that idle scans take at most 2% of the time.
        coming
            .map(|due| due.saturating_duration_since(now))
            .fold(POLL_INTERVAL.max(self.scan_time * 50), Duration::min)
    }

    /// How long to pause between two scans, however many events come.
    pub fn min_pause(&self) -> Duration {
        self.scan_time * 2 + Duration::from_millis(2)
    }

    fn update_stamps(&mut self, now: Instant) -> Result<(), FileError> {
        let found = self
            .roots
            .iter()
            .map(|root| Found::under(root, &self.limits))
            .collect::<Result<Vec<_>, _>>()?;
        self.watch(found.iter().flat_map(|found| &found.folders));
        let mut stamps = BTreeMap::new();
        for (root, found) in found.into_iter().enumerate() {
            for (path, key) in found.files {
                // A link that leads nowhere is there, and reading it will say what is wrong.
                let stamp = Stamp::of(&path).unwrap_or_default();
                let location = Location { root, path };
                stamps.insert(location.clone(), stamp);
                let new = WatchedFile { key: key.clone(), stamp: None, due: Some(now), file: None };
                // A project's manifest may have given its script another name.
                self.known.entry(location).or_insert(new).key = key;
            }
        }
        for (location, entry) in &mut self.known {
            let stamp = stamps.get(location).copied();
            if stamp != entry.stamp {
                let is_source = source_file::is_manifest(&location.path)
                    || source_file::language_of(&location.path).is_some();
                let wait = match (stamp, entry.key.role) {
                    // An editor may delete or empty a file just before it writes it again.
                    (None | Some(Stamp { len: 0, .. }), _) => GRACE,
                    (_, Role::Script | Role::Pack) if !is_source => QUIET_IF_SELF_CHECKING,
                    _ => QUIET,
                };
                entry.stamp = stamp;
                entry.due = Some(now + wait);
            }
        }
        Ok(())
    }

    /// Each folder is watched by itself, which leaves out build output and follows links.
    fn watch<'a>(&mut self, folders: impl Iterator<Item = &'a PathBuf>) {
        let Some(events) = &mut self.events else { return };
        let real = folders
            .filter_map(|folder| fs::canonicalize(folder).ok())
            .filter(|real| !real.starts_with(&self.data));
        let mut wanted = HashMap::new();
        for folder in real {
            let stamp = Stamp::of(&folder);
            wanted.insert(folder, stamp);
        }
        for gone in self.watched.keys().filter(|folder| !wanted.contains_key(*folder)) {
            let _ = events.unwatch(gone);
        }
        // A folder that has changed may be a new one of the same name.
        for (folder, _) in
            wanted.iter().filter(|(folder, stamp)| self.watched.get(*folder) != Some(stamp))
        {
            if let Err(error) = events.watch(folder, RecursiveMode::NonRecursive) {
                tracing::debug!("{} is only looked at once a second: {error}", folder.display());
            }
        }
        self.watched = wanted;
    }

    fn is_open(&self, path: &Path, entry: &WatchedFile) -> bool {
        let Ok(real) = fs::canonicalize(path) else { return false };
        let is_empty = entry.stamp.is_some_and(|stamp| stamp.len == 0);
        self.writers.lock().get(&real).is_some_and(|writer| writer.has_written || is_empty)
    }

    fn read_files(&mut self, locations: Vec<Location>) -> Files {
        for location in locations {
            let Some(entry) = self.known.get_mut(&location).filter(|entry| entry.stamp.is_some())
            else {
                self.known.remove(&location);
                continue;
            };
            let file = File::read_found(&location.path, entry.key.role, &self.limits);
            // If it changed while it was read, the next scan finds that.
            if Stamp::of(&location.path).or(Some(Stamp::default())) == entry.stamp {
                entry.file = file;
                entry.due = None;
            }
        }
        let mut layers = vec![Files::default(); self.roots.len()];
        for (location, entry) in &self.known {
            if let Some(file) = &entry.file {
                layers[location.root].add(entry.key.clone(), file.clone());
            }
        }
        let mut files = Files::default();
        for layer in layers {
            files.overlay(layer);
        }
        files
    }
}

/// Keeps track of who is writing, and says whether the event calls for a scan.
fn track_writers(writers: &mut HashMap<PathBuf, OpenFile>, event: &notify::Event) -> bool {
    let ours = event.paths.iter().filter(|path| Role::by_extension(path).is_some());
    let is_ours = ours.clone().next().is_some();
    let is_write = matches!(event.kind, EventKind::Modify(ModifyKind::Data(_)));
    match event.kind {
        _ if event.need_rescan() => writers.clear(),
        EventKind::Modify(ModifyKind::Data(_)) | EventKind::Create(CreateKind::File) => {
            // Only inotify tells when a file is closed.
            for path in ours.filter(|_| cfg!(target_os = "linux")) {
                writers.insert(
                    path.clone(),
                    OpenFile { last_event_at: Instant::now(), has_written: is_write },
                );
            }
            return is_ours || !is_write;
        }
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
            for path in ours {
                writers.remove(path);
            }
            return is_ours;
        }
        EventKind::Access(_) => return false,
        EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) => {
            for path in ours {
                writers.remove(path);
            }
        }
        _ => {}
    }
    true
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let len = fs::metadata(path).ok()?.len();
        let mut details = DefaultHasher::new();
        for part in source_file::parts_of(path) {
            let Ok(metadata) = fs::metadata(&part) else { continue };
            (part, metadata.len(), metadata.modified().ok()).hash(&mut details);
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()).hash(&mut details);
            }
        }
        Some(Self { len, details: details.finish() })
    }
}

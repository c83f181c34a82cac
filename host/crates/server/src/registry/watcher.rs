//! Following the scripts folders.
//!
//! The system's events only say when to look, and which files are still open for writing. What has
//! changed is found by comparing the folders with the last look, so a rename, a new symlink or a
//! lost event needs no case of its own. Without an event there is still a look each second.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant, SystemTime};

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use retick_core::toml_file::FileError;
use retick_library::files::{File, Files, Found, Key, Role};
use retick_script::Limits;

const POLL: Duration = Duration::from_secs(1);
/// How long a file must stay the same before it is read. A script or a pack shows when it is cut
/// short, but the first half of any other file may well be valid.
const QUIET_IF_SELF_CHECKING: Duration = Duration::from_millis(20);
const QUIET: Duration = Duration::from_millis(500);
/// How long a file may be missing and not count as removed.
const GRACE: Duration = Duration::from_millis(1500);
/// Files that are saved together are taken together, but none waits longer than this for the rest.
const MAX_HOLD: Duration = Duration::from_secs(3);
/// A file that is open for writing is read all the same after this long without a write.
const MAX_OPEN: Duration = Duration::from_secs(60);

pub struct Watcher {
    roots: Vec<PathBuf>,
    /// The server's own writing is of no interest.
    data: PathBuf,
    limits: Limits,
    events: Option<RecommendedWatcher>,
    writers: Arc<Mutex<HashMap<PathBuf, Writer>>>,
    watched: HashMap<PathBuf, Option<Stamp>>,
    /// By the position of the root, and the path.
    known: BTreeMap<(usize, PathBuf), Entry>,
    /// How long the last look took.
    cost: Duration,
}

struct Writer {
    heard_at: Instant,
    /// A file that has only been created may be a link, which nobody will close.
    has_written: bool,
}

struct Entry {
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
    modified: Option<SystemTime>,
    inode_and_change: (u64, i64, i64),
}

impl Watcher {
    /// `wake` gets a message when it is time for a [`look`](Self::look).
    pub fn new(roots: &[PathBuf], data: &Path, limits: Limits, wake: SyncSender<()>) -> Self {
        let writers = Arc::<Mutex<HashMap<_, _>>>::default();
        let heard = writers.clone();
        let hear = move |event: notify::Result<notify::Event>| {
            if event.map_or(true, |event| note(&mut heard.lock(), &event)) {
                let _ = wake.try_send(());
            }
        };
        let events = (!roots.is_empty()).then(|| notify::recommended_watcher(hear)).transpose();
        let events = events.inspect_err(|error| {
            tracing::warn!("the folders are only looked at once a second: {error}")
        });
        Self {
            roots: roots.into(),
            data: fs::canonicalize(data).unwrap_or(data.into()),
            limits,
            events: events.ok().flatten(),
            writers,
            watched: HashMap::new(),
            known: BTreeMap::new(),
            cost: Duration::ZERO,
        }
    }

    /// Every file as it is now.
    pub fn first_look(&mut self) -> Result<Files, FileError> {
        self.search(Instant::now())?;
        Ok(self.take(self.known.keys().cloned().collect()))
    }

    /// Every file, if some have changed and are whole. One that is still being written is given as
    /// it was before.
    pub fn look(&mut self) -> Result<Option<Files>, FileError> {
        let now = Instant::now();
        let searched = self.search(now);
        self.cost = now.elapsed();
        searched?;
        self.writers
            .lock()
            .retain(|_, writer| now.saturating_duration_since(writer.heard_at) < MAX_OPEN);
        let closed =
            self.known.iter().filter_map(|(place, entry)| Some((place, entry.due?, entry)));
        let closed = closed.filter(|(place, _, entry)| !self.is_open(&place.1, entry));
        let (ready, restless): (Vec<_>, Vec<_>) = closed.partition(|(_, due, _)| *due <= now);
        if !ready.iter().any(|(_, due, _)| restless.is_empty() || now - *due >= MAX_HOLD) {
            return Ok(None);
        }
        let ready = ready.into_iter().map(|(place, ..)| place.clone()).collect();
        Ok(Some(self.take(ready)))
    }

    /// How long to wait for a message before the next look.
    pub fn patience(&self) -> Duration {
        let now = Instant::now();
        // A file may have come due during the last look.
        let coming = self
            .known
            .values()
            .filter_map(|entry| entry.due)
            .filter(|due| *due + self.cost * 2 + QUIET_IF_SELF_CHECKING > now);
        coming
            .map(|due| due.saturating_duration_since(now))
            .fold(POLL.max(self.cost * 50), Duration::min)
    }

    /// How long to rest between two looks, however many events come.
    pub fn rest(&self) -> Duration {
        self.cost * 2 + Duration::from_millis(2)
    }

    fn search(&mut self, now: Instant) -> Result<(), FileError> {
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
                stamps.insert((root, path.clone()), Stamp::of(&path).unwrap_or_default());
                self.known.entry((root, path)).or_insert(Entry {
                    key,
                    stamp: None,
                    due: Some(now),
                    file: None,
                });
            }
        }
        for (place, entry) in &mut self.known {
            let stamp = stamps.get(place).copied();
            if stamp != entry.stamp {
                let wait = match (stamp, entry.key.role) {
                    (None | Some(Stamp { len: 0, .. }), _) => GRACE,
                    (_, Role::Script | Role::Pack) => QUIET_IF_SELF_CHECKING,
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
        let wanted: HashMap<_, _> = real
            .map(|folder| (Stamp::of(&folder), folder))
            .map(|(stamp, folder)| (folder, stamp))
            .collect();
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

    fn is_open(&self, path: &Path, entry: &Entry) -> bool {
        let Ok(real) = fs::canonicalize(path) else { return false };
        let is_empty = entry.stamp.is_some_and(|stamp| stamp.len == 0);
        self.writers.lock().get(&real).is_some_and(|writer| writer.has_written || is_empty)
    }

    fn take(&mut self, places: Vec<(usize, PathBuf)>) -> Files {
        for place in places {
            let Some(entry) = self.known.get_mut(&place).filter(|entry| entry.stamp.is_some())
            else {
                self.known.remove(&place);
                continue;
            };
            let file = File::read(&place.1, entry.key.role, &self.limits);
            // If it changed while it was read, the next look finds that.
            if Stamp::of(&place.1).or(Some(Stamp::default())) == entry.stamp {
                entry.file = Some(file);
                entry.due = None;
            }
        }
        let mut layers = vec![Files::default(); self.roots.len()];
        for ((root, _), entry) in &self.known {
            if let Some(file) = &entry.file {
                layers[*root].add(entry.key.clone(), file.clone());
            }
        }
        let mut files = Files::default();
        for layer in layers {
            files.overlay(layer);
        }
        files
    }
}

/// Keeps track of who is writing, and says whether the event calls for a look.
fn note(writers: &mut HashMap<PathBuf, Writer>, event: &notify::Event) -> bool {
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
                    Writer { heard_at: Instant::now(), has_written: is_write },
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
        let metadata = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let inode_and_change = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode_and_change = Default::default();
        Some(Self { len: metadata.len(), modified: metadata.modified().ok(), inode_and_change })
    }
}

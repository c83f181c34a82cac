//! The scripts, variants and maps that new matches get, and their earlier versions.
//!
//! Changes come from the `watcher`, from the admin, and from the `meter` when a script keeps
//! faulting. The `editor` puts each through a `trial`, records those that pass in the `ledger`, and
//! publishes the new library of the `state`.

mod audit;
mod editor;
mod error;
mod inventory;
mod ledger;
mod meter;
mod state;
mod trial;
mod watcher;

use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Weak};

pub use audit::{Actor, Audit, AuditEntry};
use editor::Editor;
pub(crate) use error::ChangeError;
pub use inventory::{FileEntry, Inventory, VariantEntry};
pub use ledger::{VERSIONS, Version, VersionFolder};
pub use meter::{FaultRecord, Meter, Usage, UsageStats};
use parking_lot::{Mutex, MutexGuard};
use retick_core::text::{printable, unknown};
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_library::files::{File, Files, Key, Role};
use retick_library::pack::Pack;
use retick_library::{Library, source_file};
use retick_lobby::host::MatchId;
use retick_script::{Engine, EngineOptions, Limits, check_name};
use retick_sim::ScriptUse;
use state::RegistryState;
use tokio::sync::{broadcast, watch};
use watcher::Watcher;

use crate::matches::runner::STACK_BYTES;
use crate::{Config, ServerError};

/// The library and its versions. A method that changes something waits for its own trial, and for
/// no other.
pub struct ScriptRegistry {
    state: Arc<Mutex<RegistryState>>,
    published: Arc<Published>,
    limits: Limits,
    /// Wakes the thread that watches the folders and answers alarms.
    wake: SyncSender<()>,
}

/// What can be read without the state's lock.
struct Published {
    library: watch::Sender<Arc<Library>>,
    inventory: Mutex<Arc<Inventory>>,
    /// The files that are on trial.
    checking: Mutex<Vec<Weak<[String]>>>,
    readings: Arc<Mutex<UsageStats>>,
    audit: Audit,
    recalls: broadcast::Sender<ScriptUse>,
}

impl Published {
    /// Lists these files as on trial, until the result is dropped.
    fn list_as_checking(&self, keys: &[Key]) -> Arc<[String]> {
        let names: Arc<[String]> = keys.iter().map(Key::to_string).collect();
        let mut trials = self.checking.lock();
        trials.retain(|trial| trial.strong_count() > 0);
        trials.push(Arc::downgrade(&names));
        names
    }
}

impl ScriptRegistry {
    /// Refuses a ledger that cannot be read, and a `queue.favourite` that names no variant. It
    /// changes nothing.
    pub fn check(config: &Config) -> Result<(), FileError> {
        let engine = Engine::new(EngineOptions::default())
            .map_err(|error| FileError::general(error.to_string()))?;
        let version_folder = VersionFolder::new(&config.data);
        let mut files = version_folder.files_in_use(&version_folder.load()?, &config.limits);
        files.overlay(Files::read_all(&config.scripts, &config.limits)?);
        let named = Library::new(&engine, files, None).check_variant_name(&config.favourite);
        named.map_err(|why| FileError::new("`queue.favourite`", why))
    }

    pub fn open(engine: &Engine, config: &Config) -> Result<Self, ServerError> {
        // One waiting message is enough, as each wake-up deals with all that there is.
        let (wake, woken) = sync_channel(1);
        let mut watcher =
            Watcher::new(&config.scripts, &config.data, *engine.limits(), wake.clone());
        let folders = watcher.first_scan()?;
        let published = Arc::new(Published {
            library: watch::Sender::new(Arc::new(Library::builtin(engine))),
            inventory: Mutex::default(),
            checking: Mutex::default(),
            readings: Arc::default(),
            audit: Audit::open(&config.data),
            recalls: broadcast::Sender::new(16),
        });
        let state = Arc::new(Mutex::new(RegistryState::open(
            engine,
            VersionFolder::new(&config.data),
            published.clone(),
        )?));
        let mut editor = Editor::lock(&state);
        editor.sync_with_folders(folders);
        editor.is_live = true;
        editor.publish();
        for problem in &editor.library.problems() {
            tracing::warn!("{problem}");
        }
        if let Err(error) = editor.library.variant(&config.favourite) {
            tracing::warn!("`queue.favourite` has no effect: {error}");
        }
        drop(editor);

        // The thread ends once the registry has been dropped.
        let weak = Arc::downgrade(&state);
        let thread_published = published.clone();
        let thread = std::thread::Builder::new().name("registry".into()).stack_size(STACK_BYTES);
        thread.spawn(move || watch_folders(&weak, &thread_published, watcher, &woken))?;
        Ok(Self { state, published, limits: *engine.limits(), wake })
    }

    /// The library for new matches, with every script compiled. A running match keeps the one that
    /// it began with.
    pub fn library(&self) -> Arc<Library> {
        self.published.library.borrow().clone()
    }

    /// Receives each new library.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Library>> {
        self.published.library.subscribe()
    }

    /// Receives each script that has been reverted for its faults.
    pub fn recalls(&self) -> broadcast::Receiver<ScriptUse> {
        self.published.recalls.subscribe()
    }

    pub fn meter(&self, id: MatchId) -> Meter {
        Meter::new(id, self.published.readings.clone(), self.wake.clone())
    }

    pub fn readings(&self) -> MutexGuard<'_, UsageStats> {
        self.published.readings.lock()
    }

    pub fn inventory(&self) -> Arc<Inventory> {
        self.published.inventory.lock().clone()
    }

    /// The files that are on trial now.
    pub fn checking(&self) -> Vec<String> {
        let trials = self.published.checking.lock();
        trials.iter().filter_map(Weak::upgrade).flat_map(|names| names.to_vec()).collect()
    }

    /// Whether what has been uploaded would still be there after a restart.
    pub fn check_storage(&self) -> std::io::Result<()> {
        let state = self.state.lock();
        state.version_folder.check(&state.ledger)
    }

    pub fn audit(&self) -> &Audit {
        &self.published.audit
    }

    /// Takes a file as the new version of its name. Like the other changes, it says what was done,
    /// or why not.
    pub fn upload(&self, name: &str, bytes: Arc<[u8]>) -> Result<String, ChangeError> {
        let origin = printable(name, 200);
        let file = match source_file::language_of(file_name(name)) {
            Some(_) => File::of_source(origin, file_name(name), &bytes),
            None => File::new(origin, Ok(bytes.clone())),
        };
        let key = self.key_for(name, &file, &bytes);
        let key = key.inspect_err(|why| {
            self.audit().note(Actor::Admin, "take an upload", Some(&why.to_string()))
        })?;
        Editor::lock(&self.state).upload(key, file)
    }

    /// Goes to a version by its number, or else to the one before. Version 0 is the built-in one,
    /// or none.
    pub fn revert(&self, name: &str, number: Option<u32>) -> Result<String, ChangeError> {
        let key = self.find(name)?;
        Editor::lock(&self.state).revert(&key, number)
    }

    pub fn switch(&self, variant: &str, on: bool) -> Result<String, ChangeError> {
        self.state.lock().switch(&fold_name(variant), on)
    }

    /// The file that the admin means by `script/grapple`, `grapple.wasm`, `grapple.lua` or `grapple`.
    fn find(&self, name: &str) -> Result<Key, ChangeError> {
        let name = fold_name(name);
        let inventory = self.inventory();
        let kept = || {
            inventory.files.iter().filter(|file| !file.versions.is_empty()).map(|file| &file.key)
        };
        let as_source = source_file::language_of(Path::new(&name)).and(Key::of(Path::new(&name)));
        let is_tiled = Role::by_extension(Path::new(&name)) == Some(Role::Map);
        let as_map = Key::of(&Path::new("maps").join(&name)).filter(|_| is_tiled);
        let is_meant = |key: &&Key| {
            let path = key.path();
            as_source.as_ref() == Some(key)
                || as_map.as_ref() == Some(key)
                || [&key.name, &key.to_string(), &path, path.rsplit('/').next().unwrap_or(&path)]
                    .contains(&name.as_str())
        };
        match kept().filter(is_meant).collect::<Vec<_>>()[..] {
            [key] => Ok(key.clone()),
            [] => {
                let names = kept().map(|key| key.name.as_str());
                Err(ChangeError::UnknownName(unknown("file with versions named", &name, names)))
            }
            [first, second, ..] => Err(ChangeError::AmbiguousName(first.clone(), second.clone())),
        }
    }

    /// An upload has no folder to say what it is. A pack says its own name, and a map has a size.
    fn key_for(&self, name: &str, file: &File, bytes: &[u8]) -> Result<Key, ChangeError> {
        let path = file_name(name);
        let is_map = || {
            let table = TomlFile::new(name, bytes).and_then(|file| file.parse::<toml::Table>(&[]));
            table.is_ok_and(|table| table.contains_key("size") || table.contains_key("starts"))
        };
        let library = self.library();
        let key_in = |folder: &str| Key::of(&Path::new(folder).join(path));
        let is_declared = key_in("assets").is_some_and(|key| {
            library.compiled().any(|(_, script)| script.manifest.assets.contains(&key.name))
        });
        // A map looks among the tilesets first, so an asset would not replace such an image.
        let is_tileset = key_in("tilesets").is_some_and(|key| library.file(&key).is_some());
        let folder = match Role::by_extension(path) {
            Some(Role::Asset) if is_tileset && !is_declared => "tilesets",
            Some(Role::Asset) => "assets",
            Some(Role::Variant) if is_declared || name.starts_with("assets/") => "assets",
            Some(Role::Tileset) => "tilesets",
            Some(Role::Map) => "maps",
            Some(Role::Script) => "",
            Some(Role::Variant) if is_map() || name.starts_with("maps/") => "maps",
            _ => "variants",
        };
        let origin = file.origin.clone();
        let Some(mut key) = key_in(folder) else {
            return Err(ChangeError::UnknownKind { origin });
        };
        let limit_bytes = key.role.limit_bytes(&self.limits);
        if bytes.len() > limit_bytes {
            return Err(ChangeError::TooLarge { origin, limit_bytes });
        }
        if key.role == Role::Pack {
            key.name = Pack::read(file, &self.limits)?.label.name;
        }
        check_name(&key.name).map_err(|error| ChangeError::BadName { origin, error })?;
        Ok(key)
    }
}

/// The name of an upload may be a path on the admin's machine, with either kind of separator.
fn file_name(name: &str) -> &Path {
    Path::new(name.rsplit(['/', '\\']).next().unwrap_or(name))
}

/// Follows the folders and answers alarms, for as long as there is a registry.
fn watch_folders(
    state: &Weak<Mutex<RegistryState>>,
    published: &Published,
    mut watcher: Watcher,
    woken: &Receiver<()>,
) {
    let mut last_error = None;
    loop {
        let _ = woken.recv_timeout(watcher.poll_timeout());
        let Some(state) = state.upgrade() else { return };
        let alarms = std::mem::take(&mut published.readings.lock().alarms);
        for alarm in alarms {
            let is_reverted = Editor::lock(&state).revert_for_alarm(&alarm);
            if is_reverted {
                let _ = published.recalls.send(alarm.script);
            }
        }
        // While a folder cannot be read, everything stays as it is.
        let scanned = watcher.scan();
        if scanned.as_ref().err() != last_error.as_ref() {
            last_error = scanned.as_ref().err().cloned();
            state.lock().set_folder_problems(last_error.iter().cloned().collect());
        }
        if let Ok(Some(folders)) = scanned {
            Editor::lock(&state).sync_with_folders(folders);
        }
        std::thread::sleep(watcher.min_pause());
    }
}

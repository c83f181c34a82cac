//! Threads that fetch files by hash and compile scripts, which takes too long for any other.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use retick_core::content::{Content, ContentHash, ScriptHash};
use retick_core::text::printable;
use retick_script::{Engine, Script, ScriptError};
use retick_sim::{FormatError, Launch, LaunchError, MatchError, Save};

use crate::cluster::log::DamagedLog;
use crate::cluster::valkey::{ValkeyClient, ValkeyConnection, ValkeyError};
use crate::matches::runner::STACK_BYTES;

/// Why a match, a swap or a script cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Valkey(#[from] ValkeyError),
    #[error("the store has no sound copy of the file {0}")]
    MissingFile(ContentHash),
    #[error("the store has no log of it")]
    NoLog,
    #[error(transparent)]
    Log(#[from] DamagedLog),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    Compile(#[from] ScriptError),
    #[error("script `{name}`: {cause}")]
    Script { name: String, cause: Box<LoadError> },
    #[error(transparent)]
    Recording(#[from] FormatError),
    #[error(transparent)]
    Swap(#[from] MatchError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the node has a bug")]
    Panic,
}

impl LoadError {
    /// The text for the log and the lobby. It may quote a script, so it is cut short and made
    /// printable.
    pub fn reason(&self) -> String {
        printable(&self.to_string(), 300)
    }
}

type Job = Box<dyn FnOnce(&mut Fetcher) + Send>;

/// One thread, which does its jobs in order.
pub struct Loader(Sender<Job>);

/// The files that something on this node still holds.
#[derive(Clone, Default)]
pub struct FileCache(Arc<Mutex<HashMap<ContentHash, Weak<[u8]>>>>);

/// What a loader's jobs work with.
pub struct Fetcher {
    pub engine: Engine,
    valkey: ValkeyClient,
    /// It lasts for one job, so that none begins with a connection that has gone stale.
    connection: Option<ValkeyConnection>,
    cache: FileCache,
}

/// Files, with the scripts among them kept compiled.
#[derive(Default)]
pub struct LoadedFiles {
    pub content: Content,
    scripts: Vec<Arc<Script>>,
}

impl Loader {
    pub fn spawn(
        engine: &Engine,
        valkey: &ValkeyClient,
        cache: &FileCache,
    ) -> std::io::Result<Self> {
        let (sender, jobs) = channel::<Job>();
        let mut fetcher = Fetcher {
            engine: engine.clone(),
            valkey: valkey.clone(),
            connection: None,
            cache: cache.clone(),
        };
        let thread = std::thread::Builder::new().name("loader".into()).stack_size(STACK_BYTES);
        thread.spawn(move || {
            for job in jobs {
                job(&mut fetcher);
            }
        })?;
        Ok(Self(sender))
    }

    /// Queues `work`, and calls `done` with its result on the loader's thread.
    pub fn run<T: 'static>(
        &self,
        work: impl FnOnce(&mut Fetcher) -> Result<T, LoadError> + Send + 'static,
        done: impl FnOnce(Result<T, LoadError>) + Send + 'static,
    ) {
        // The thread ends only after this is dropped.
        let _ = self.0.send(Box::new(move |fetcher: &mut Fetcher| {
            let result =
                catch_unwind(AssertUnwindSafe(|| work(fetcher))).unwrap_or(Err(LoadError::Panic));
            fetcher.connection = None;
            done(result);
        }));
    }
}

impl Fetcher {
    fn connection(&mut self) -> Result<&mut ValkeyConnection, LoadError> {
        let connection = self.connection.take().map_or_else(|| self.valkey.connect(), Ok)?;
        Ok(self.connection.insert(connection))
    }

    pub fn file(&mut self, hash: ContentHash) -> Result<Arc<[u8]>, LoadError> {
        if let Some(file) = self.cache.0.lock().get(&hash).and_then(Weak::upgrade) {
            return Ok(file);
        }
        let file: Arc<[u8]> =
            self.connection()?.file(hash)?.ok_or(LoadError::MissingFile(hash))?.into();
        let mut cache = self.cache.0.lock();
        cache.retain(|_, file| file.strong_count() > 0);
        cache.insert(hash, Arc::downgrade(&file));
        Ok(file)
    }

    /// Adds a script, compiled at a priority that leaves running matches alone.
    pub fn script(&mut self, files: &mut LoadedFiles, hash: ContentHash) -> Result<(), LoadError> {
        let file = self.file(hash)?;
        let engine = &self.engine;
        let script = match engine.compiled(ScriptHash(hash)) {
            Some(script) => script,
            None => engine.in_background(|| engine.script(&file))?,
        };
        files.scripts.push(script);
        files.content.insert_hashed(hash, file);
        Ok(())
    }

    /// All that a launch needs.
    pub fn launch_files(&mut self, launch: &Launch) -> Result<LoadedFiles, LoadError> {
        launch.check()?;
        let mut files = LoadedFiles::default();
        for hash in launch.content() {
            files.content.insert_hashed(hash, self.file(hash)?);
        }
        for script in &launch.scripts {
            self.script(&mut files, script.hash.0).map_err(|cause| LoadError::Script {
                name: script.name.clone(),
                cause: cause.into(),
            })?;
        }
        Ok(files)
    }

    pub fn log(&mut self, match_name: &str) -> Result<Option<Vec<u8>>, LoadError> {
        Ok(self.connection()?.log(match_name)?)
    }

    /// A match's latest save, if Valkey has a sound one.
    pub fn save(&mut self, match_name: &str) -> Result<Option<Save>, LoadError> {
        Ok(self.connection()?.save(match_name)?.and_then(|bytes| Save::from_bytes(&bytes).ok()))
    }
}

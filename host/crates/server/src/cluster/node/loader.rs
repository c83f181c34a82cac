//! Threads that fetch files by hash and compile scripts, which takes too long for any other.

use std::collections::HashMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use retick_core::content::{Content, ContentHash};
use retick_core::text::printable;
use retick_script::{Engine, Script};
use retick_sim::{Launch, Save};

use crate::cluster::valkey::{ValkeyClient, ValkeyConnection};
use crate::matches::runner::STACK_BYTES;

pub type Failure = Box<dyn Error>;

type Job = Box<dyn FnOnce(&mut Fetcher) + Send>;

/// One thread, which does its jobs in order.
pub struct Loader(Sender<Job>);

/// The files that something on this node still holds.
#[derive(Clone, Default)]
pub struct FileCache(Arc<Mutex<HashMap<ContentHash, Weak<[u8]>>>>);

pub struct Fetcher {
    pub engine: Engine,
    valkey: ValkeyClient,
    /// It lasts for one job, so that none begins with a connection that has gone stale.
    session: Option<ValkeyConnection>,
    shelf: FileCache,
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
        shelf: &FileCache,
    ) -> std::io::Result<Self> {
        let (sender, jobs) = channel::<Job>();
        let mut fetcher = Fetcher {
            engine: engine.clone(),
            valkey: valkey.clone(),
            session: None,
            shelf: shelf.clone(),
        };
        let thread = std::thread::Builder::new().name("loader".into()).stack_size(STACK_BYTES);
        thread.spawn(move || jobs.into_iter().for_each(|job| job(&mut fetcher)))?;
        Ok(Self(sender))
    }

    pub fn run<T: 'static>(
        &self,
        work: impl FnOnce(&mut Fetcher) -> Result<T, Failure> + Send + 'static,
        done: impl FnOnce(Result<T, String>) + Send + 'static,
    ) {
        // The thread ends only after this is dropped.
        let _ = self.0.send(Box::new(move |fetcher: &mut Fetcher| {
            let result = catch_unwind(AssertUnwindSafe(|| work(fetcher)))
                .unwrap_or(Err("the node has a bug".into()));
            fetcher.session = None;
            done(result.map_err(|error| printable(&error.to_string(), 300)));
        }));
    }
}

impl Fetcher {
    fn session(&mut self) -> Result<&mut ValkeyConnection, Failure> {
        let session = self.session.take().map_or_else(|| self.valkey.connect(), Ok)?;
        Ok(self.session.insert(session))
    }

    pub fn file(&mut self, hash: ContentHash) -> Result<Arc<[u8]>, Failure> {
        if let Some(file) = self.shelf.0.lock().get(&hash).and_then(Weak::upgrade) {
            return Ok(file);
        }
        let missing = || format!("the store has no sound copy of the file {hash}");
        let file: Arc<[u8]> = self.session()?.file(hash)?.ok_or_else(missing)?.into();
        let mut shelf = self.shelf.0.lock();
        shelf.retain(|_, file| file.strong_count() > 0);
        shelf.insert(hash, Arc::downgrade(&file));
        Ok(file)
    }

    /// Adds a script, compiled at a priority that leaves running matches alone.
    pub fn script(&mut self, stock: &mut LoadedFiles, hash: ContentHash) -> Result<(), Failure> {
        let file = self.file(hash)?;
        let engine = &self.engine;
        let compile = || engine.in_background(|| engine.script(&file));
        stock.scripts.push(
            engine.compiled(retick_core::content::ScriptHash(hash)).map_or_else(compile, Ok)?,
        );
        stock.content.insert_hashed(hash, file);
        Ok(())
    }

    /// All that a launch needs.
    pub fn stock(&mut self, launch: &Launch) -> Result<LoadedFiles, Failure> {
        launch.check().map_err(|error| error.to_string())?;
        let mut stock = LoadedFiles::default();
        for hash in launch.content() {
            stock.content.insert_hashed(hash, self.file(hash)?);
        }
        for script in &launch.scripts {
            self.script(&mut stock, script.hash.0)
                .map_err(|why| format!("script `{}`: {why}", script.name))?;
        }
        Ok(stock)
    }

    pub fn log(&mut self, match_name: &str) -> Result<Option<Vec<u8>>, Failure> {
        Ok(self.session()?.log(match_name)?)
    }

    /// A match's latest save, if the store has a sound one.
    pub fn save(&mut self, match_name: &str) -> Result<Option<Save>, Failure> {
        Ok(self.session()?.save(match_name)?.and_then(|bytes| Save::from_bytes(&bytes).ok()))
    }
}

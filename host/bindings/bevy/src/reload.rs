//! Swaps a mod into a local match when one of its files is saved.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bevy_ecs::prelude::*;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use retick::client::ClientError;
use retick::{Content, Engine, FileError, Launch, Library, MatchError, Swap, SwapChange};

use crate::session::report;
use crate::{RetickError, Session};

/// An editor saves in several steps, so the folder is read only once it has been quiet this long.
const QUIET_TIME: Duration = Duration::from_millis(100);

/// Insert it beside a [local](Session::local) session, and each save of a script or an asset in
/// the folder is swapped into the running match.
#[derive(Resource)]
pub struct ModWatcher {
    engine: Engine,
    folder: PathBuf,
    /// Set by the watcher's thread.
    has_changed: Arc<AtomicBool>,
    last_change: Option<Instant>,
    /// Compiling can take seconds, so it has a thread, and the match goes on meanwhile.
    job: Option<JoinHandle<Result<Option<Swap>, ReloadError>>>,
    _watcher: RecommendedWatcher,
}

/// A saved mod is being swapped in. [`MatchLoaded`](crate::MatchLoaded) follows with its frame.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct ModReloaded {
    /// What the swap keeps, resets and drops.
    pub plan: Vec<SwapChange>,
}

/// Why a mod was not reloaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReloadError {
    /// The folder cannot be watched.
    #[error("cannot watch {}: {cause}", folder.display())]
    Watch {
        /// The folder.
        folder: PathBuf,
        /// What the system said.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A file has a mistake.
    #[error(transparent)]
    File(#[from] FileError),
    /// The new scripts do not suit the running match.
    #[error(transparent)]
    Match(#[from] MatchError),
    /// The client refuses the swap, as it does for a server's match.
    #[error(transparent)]
    Client(#[from] ClientError),
}

impl ModWatcher {
    /// Watches the folder that the match's [`Library`] was loaded from.
    pub fn new(engine: &Engine, folder: impl AsRef<Path>) -> Result<Self, ReloadError> {
        let folder = folder.as_ref();
        let has_changed = Arc::new(AtomicBool::new(false));
        let flag = has_changed.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            // Reading the folder makes events too. An error may hide a change, so it counts as one.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                flag.store(true, Ordering::Relaxed);
            }
        };
        let failed = |cause| ReloadError::Watch { folder: folder.into(), cause: Box::new(cause) };
        let mut watcher = notify::recommended_watcher(handler).map_err(failed)?;
        watcher.watch(folder, RecursiveMode::Recursive).map_err(failed)?;
        Ok(Self {
            engine: engine.clone(),
            folder: folder.into(),
            has_changed,
            last_change: None,
            job: None,
            _watcher: watcher,
        })
    }

    /// Starts a job if one is due, and gives the swap of one that has finished.
    fn poll(&mut self, session: &mut Session) -> Result<Option<Swap>, ReloadError> {
        if self.has_changed.swap(false, Ordering::Relaxed) {
            self.last_change = Some(Instant::now());
        }
        if let Some(job) = self.job.take_if(|job| job.is_finished()) {
            return job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        let is_due = self.last_change.is_some_and(|time| time.elapsed() >= QUIET_TIME);
        if is_due
            && self.job.is_none()
            && let Some(game) = session.client().game()
        {
            self.last_change = None;
            let engine = self.engine.clone();
            let folder = self.folder.clone();
            let running = game.launch().clone();
            let content = game.content().clone();
            self.job = Some(thread::spawn(move || prepare(&engine, &folder, &running, content)));
        }
        Ok(None)
    }
}

/// A swap to the scripts that are in the folder now, unless the match has those already.
fn prepare(
    engine: &Engine,
    folder: &Path,
    running: &Launch,
    mut content: Content,
) -> Result<Option<Swap>, ReloadError> {
    let library = Library::load(engine, &[folder])?;
    let variant = library.variant(&running.variant)?;
    let wanted = variant.launch_for(running.players.len(), running.seed)?;
    if wanted.scripts == running.scripts && wanted.assets == running.assets {
        return Ok(None);
    }
    // A swap needs the files of both the old scripts and the new.
    for bytes in wanted.content().into_iter().filter_map(|hash| library.content().get(hash)) {
        content.insert(bytes.clone());
    }
    Ok(Some(Swap::new(engine, running, &wanted, &content)?))
}

pub(crate) fn reload(
    mut session: ResMut<Session>,
    mut watcher: ResMut<ModWatcher>,
    mut reloads: MessageWriter<ModReloaded>,
    mut errors: MessageWriter<RetickError>,
) {
    let swap = match watcher.poll(&mut session) {
        Ok(Some(swap)) => swap,
        Ok(None) => return,
        Err(error) => return report(&mut errors, error),
    };
    match session.client().swap(&swap) {
        Ok(()) => {
            reloads.write(ModReloaded { plan: swap.plan().into() });
        }
        Err(error) => report(&mut errors, ReloadError::from(error)),
    }
}

//! What a machine's matches share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use retick_core::semaphore::Semaphore;
use retick_script::Engine;
use retick_sim::MatchOptions;

use super::pool::Pool;
use crate::http::page::Assets;
use crate::matches::results::Outbox;
use crate::metrics::Metrics;
use crate::storage::Syncer;
use crate::storage::recordings::RecordingFolder;
use crate::{Config, ServerError, storage};

/// The options of a match on a server.
pub fn match_options() -> MatchOptions {
    let mut options = MatchOptions::default();
    // A server never rolls back, and keeps past frames only for out-of-sync reports, so a match
    // that changes much may keep fewer.
    options.history = 0;
    options.history_bytes = 64 << 20;
    // Forks would take a match to threads where it is neither measured nor kept from the others.
    options.fork_above_fuel = None;
    options
}

const LEAST_AUTOSAVE: Duration = Duration::from_secs(1);

pub struct MatchServices {
    pub engine: Engine,
    pub assets: Assets,
    pub archive: RecordingFolder,
    pub metrics: Metrics,
    pub pool: Pool,
    pub outbox: Arc<Outbox>,
    pub lease: Lease,
    /// A trial run takes memory before anyone knows how much, so only a few run at once.
    pub trial_runs: Semaphore,
    pub data: PathBuf,
    pub(super) syncer: Syncer,
    pub(super) autosave: Option<Duration>,
    pub(super) reconnect: Duration,
}

/// Until when a node's lease holds, and so until when its matches cannot have been given to
/// another. Clones share it.
#[derive(Clone, Default)]
pub struct Lease(Arc<Mutex<Option<Instant>>>);

impl MatchServices {
    pub fn new(
        config: &Config,
        engine: Engine,
        metrics: Metrics,
    ) -> Result<Arc<Self>, ServerError> {
        Ok(Arc::new(Self {
            engine,
            assets: Assets::default(),
            archive: RecordingFolder::new(config)?,
            pool: Pool::new(&config.frames, config.max_matches, metrics.pool.clone())?,
            metrics,
            outbox: Arc::new(Outbox::open(&config.data)?),
            lease: Lease::default(),
            trial_runs: Semaphore::new(config.frames.cores),
            data: config.data.clone(),
            syncer: Syncer::spawn()?,
            autosave: Some(config.autosave)
                .filter(|time| !time.is_zero())
                .map(|time| time.max(LEAST_AUTOSAVE)),
            reconnect: config.reconnect,
        }))
    }

    /// Whether matches can write what they must. It also writes again the results that could not be
    /// written.
    pub fn check_storage(&self) -> Result<(), String> {
        let flushed = self.outbox.flush();
        storage::check_folders(&self.data).map_err(|error| error.to_string())?;
        flushed.map_err(|error| format!("results cannot be written: {}", error.kind()))
    }
}

impl Lease {
    pub fn renew(&self, until: Instant) {
        *self.0.lock() = Some(until);
    }

    /// A server without a cluster has no lease to lose.
    pub fn is_lost(&self) -> bool {
        self.0.lock().is_some_and(|until| Instant::now() >= until)
    }
}

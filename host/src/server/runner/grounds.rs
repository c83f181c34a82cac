//! What a machine's matches share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::pool::Pool;
use crate::semaphore::Semaphore;
use crate::server::archive::Archive;
use crate::server::data::{self, Syncer};
use crate::server::metrics::Metrics;
use crate::server::page::Assets;
use crate::server::results::Outbox;
use crate::server::{Config, ServerError, lock};
use crate::{Engine, MatchOptions};

/// Forks would take a match to threads where it is neither measured nor kept from the others. A server never rolls
/// back, and keeps past frames only for out-of-sync reports, so a match that changes much may keep fewer.
pub const MATCH_OPTIONS: MatchOptions =
    MatchOptions { history: 0, history_bytes: 64 << 20, fork_above_fuel: None, measure: false };

const LEAST_AUTOSAVE: Duration = Duration::from_secs(1);

pub struct Grounds {
    pub engine: Engine,
    pub assets: Assets,
    pub archive: Archive,
    pub metrics: Metrics,
    pub pool: Pool,
    pub outbox: Arc<Outbox>,
    pub contact: Contact,
    /// A rehearsal takes memory before anyone knows how much, so only a few run at once.
    pub rehearsals: Semaphore,
    pub data: PathBuf,
    pub(super) syncer: Syncer,
    pub(super) autosave: Option<Duration>,
    pub(super) reconnect: Duration,
}

/// Until when a node's lease holds, and so until when its matches cannot have been given to another. Clones share it.
#[derive(Clone, Default)]
pub struct Contact(Arc<Mutex<Option<Instant>>>);

impl Grounds {
    pub fn new(config: &Config, engine: Engine, metrics: Metrics) -> Result<Arc<Self>, ServerError> {
        Ok(Arc::new(Self {
            engine,
            assets: Assets::default(),
            archive: Archive::new(config)?,
            pool: Pool::new(&config.frames, config.max_matches, metrics.pool.clone())?,
            metrics,
            outbox: Arc::new(Outbox::open(&config.data)?),
            contact: Contact::default(),
            rehearsals: Semaphore::new(config.frames.cores),
            data: config.data.clone(),
            syncer: Syncer::spawn()?,
            autosave: Some(config.autosave).filter(|time| !time.is_zero()).map(|time| time.max(LEAST_AUTOSAVE)),
            reconnect: config.reconnect,
        }))
    }

    /// Whether matches can write what they must. It also writes again the results that could not be written.
    pub fn check_storage(&self) -> Result<(), String> {
        let flushed = self.outbox.flush();
        data::check_folders(&self.data)?;
        flushed.map_err(|error| format!("results cannot be written: {}", error.kind()))
    }
}

impl Contact {
    pub fn renew(&self, until: Instant) {
        *lock(&self.0) = Some(until);
    }

    /// A server without a cluster has no lease to lose.
    pub fn is_lost(&self) -> bool {
        lock(&self.0).is_some_and(|until| Instant::now() >= until)
    }
}

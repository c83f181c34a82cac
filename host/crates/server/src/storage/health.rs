//! Whether the data folder still keeps what is written to it.

use std::convert::Infallible;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{POSTINGS, SAVES};
use crate::matches::results::RESULTS;
use crate::registry::VERSIONS;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Anyone may ask for a check, so one that is this new is not made again.
const MAX_AGE: Duration = Duration::from_millis(50);

/// More than a transaction takes, since a disk with a few blocks left is as good as full.
static PROBE: [u8; 64 << 10] = [0; _];

/// Each may be a volume of its own.
const FOLDERS: [&str; 6] = ["launches", POSTINGS, "recordings", RESULTS, SAVES, VERSIONS];

/// Says what is wrong, if anything is.
type Check = dyn Fn() -> Option<String> + Send + Sync;

/// A folder that takes no write.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("the data folder cannot be written: {0}")]
    Data(io::ErrorKind),
    #[error("the folder `{name}` cannot be written: {cause}")]
    Subfolder { name: &'static str, cause: io::ErrorKind },
}

/// Runs a check of the storage, and remembers its outcome. Clones share that.
#[derive(Clone)]
pub struct Health {
    check: Arc<Check>,
    /// Checks wait here, so that they cannot take a thread each.
    checked_at: Arc<tokio::sync::Mutex<Option<Instant>>>,
    trouble: Arc<Mutex<Option<String>>>,
}

impl Health {
    /// The check's error is shown to anyone, so it must name files only from the data folder down.
    pub fn new<E: Display>(check: impl Fn() -> Result<(), E> + Send + Sync + 'static) -> Self {
        let check = move || check().err().map(|error| error.to_string());
        Self { check: Arc::new(check), checked_at: Arc::default(), trouble: Arc::default() }
    }

    /// What the latest check has found wrong.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    /// What is wrong now. Each change is logged.
    pub async fn check(&self) -> Option<String> {
        let mut checked_at = self.checked_at.clone().lock_owned().await;
        if checked_at.is_none_or(|at| at.elapsed() >= MAX_AGE) {
            let health = self.clone();
            // The lock goes with the check, which runs on even if whoever asked has gone.
            let _ = tokio::task::spawn_blocking(move || {
                health.record((health.check)());
                *checked_at = Some(Instant::now());
            })
            .await;
        }
        self.trouble()
    }

    /// Checks now and then, for as long as it is polled.
    pub async fn watch(&self) -> Infallible {
        loop {
            self.check().await;
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    }

    fn record(&self, found: Option<String>) {
        let before = std::mem::replace(&mut *self.trouble.lock(), found.clone());
        if found == before {
            return;
        }
        match found {
            Some(trouble) => tracing::error!("storage is failing: {trouble}"),
            None => tracing::info!("storage works again"),
        }
    }
}

/// Makes sure that the data folder, and each part of it that has been made, takes a write.
pub fn check_folders(data: &Path) -> Result<(), FolderError> {
    probe(data).map_err(FolderError::Data)?;
    for name in FOLDERS.into_iter().filter(|name| data.join(name).symlink_metadata().is_ok()) {
        probe(&data.join(name)).map_err(|cause| FolderError::Subfolder { name, cause })?;
    }
    Ok(())
}

/// Writes a file that nobody sees, and that is gone afterwards. The error's own text would give the
/// path away.
pub fn probe(folder: &Path) -> Result<(), io::ErrorKind> {
    tempfile::tempfile_in(folder)
        .and_then(|mut file| file.write_all(&PROBE))
        .map_err(|error| error.kind())
}

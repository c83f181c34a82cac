//! The scripts, variants and maps that new matches get.

use std::sync::Arc;

use tokio::sync::watch;

use super::{Config, ServerError};
use crate::{Engine, Library};

pub struct Depot {
    current: watch::Sender<Arc<Library>>,
}

impl Depot {
    pub fn open(engine: &Engine, config: &Config) -> Result<Self, ServerError> {
        let library = Library::load(engine, &config.scripts)?;
        for problem in library.problems() {
            tracing::warn!("{problem}");
        }
        Ok(Self { current: watch::Sender::new(Arc::new(library)) })
    }

    /// The library for new matches, with every script compiled. A running match keeps the one that it began with.
    pub fn library(&self) -> Arc<Library> {
        self.current.borrow().clone()
    }

    /// Tells of each new library.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Library>> {
        self.current.subscribe()
    }
}

//! The way of scenes to a single page, on the thread that makes them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Demand, Scene, SceneSink};

/// Holds the newest scene.
#[derive(Default)]
pub struct Mailbox {
    newest: Mutex<Option<Arc<Scene>>>,
    wants_own_components: AtomicBool,
}

impl Mailbox {
    pub fn newest(&self) -> Option<Arc<Scene>> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Has the game's own components and events put in later scenes.
    pub fn include_own_components(&self) {
        self.wants_own_components.store(true, Ordering::Relaxed);
    }
}

impl SceneSink for Mailbox {
    fn replace(&self, scene: Option<Arc<Scene>>) {
        *self.newest.lock().unwrap_or_else(PoisonError::into_inner) = scene;
    }

    fn demand(&self) -> Demand {
        Demand::Views
    }

    fn wants_own_components(&self) -> bool {
        self.wants_own_components.load(Ordering::Relaxed)
    }
}

//! Rewriting each core module once.
//!
//! All scripts of a language have the same interpreter, and rewriting that would be most of the
//! time from a save to the match.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use retick_core::content::ContentHash;

use crate::ScriptError;
use crate::module_state::ModuleState;
use crate::rewrite::rewrite;

/// A core module as the host runs it.
pub struct Rewritten {
    pub bytes: Vec<u8>,
    pub state: ModuleState,
}

/// The modules of one component, which a [`RewriteCache`] finds for as long as this is held.
pub type RewrittenModules = Vec<Arc<Rewritten>>;

/// Rewritten modules, by the hash of the original. Weak, so that only an interpreter's are kept.
#[derive(Default)]
pub struct RewriteCache(Mutex<HashMap<ContentHash, Weak<Rewritten>>>);

impl RewriteCache {
    pub fn rewrite(&self, module: &[u8]) -> Result<Arc<Rewritten>, ScriptError> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let hash = ContentHash::of(module);
        if let Some(rewritten) = known().get(&hash).and_then(Weak::upgrade) {
            return Ok(rewritten);
        }
        let state = ModuleState::of(module)?;
        let rewritten = Arc::new(Rewritten { bytes: rewrite(module, &state)?, state });
        let mut known = known();
        known.retain(|_, module| module.strong_count() > 0);
        known.insert(hash, Arc::downgrade(&rewritten));
        Ok(rewritten)
    }
}

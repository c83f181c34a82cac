//! The compiler of scripts.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::path::Path;

use retick::{Engine, EngineOptions, Limits};

use crate::RetickStatus;
use crate::arguments::optional_text;
use crate::error::{Error, create, free};

/// Compiles scripts, and sets their limits. One is enough for a program.
pub struct RetickEngine(pub(crate) Engine);

/// How an engine runs scripts. All zeros is the default.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickEngineOptions {
    /// A folder in which to keep compiled code between runs, or NULL. Whoever can write there can
    /// run code in this process.
    pub cache_folder: *const c_char,
    /// Allows scripts more than any server does. Set it for clients that join and for peers, so
    /// that they find no fault where the authority found none.
    pub loose_limits: bool,
}

/// Creates an engine. `options` may be NULL.
///
/// Ownership: free `*out` with retick_engine_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_engine_new(
    options: Option<&RetickEngineOptions>,
    out: Option<&mut MaybeUninit<*mut RetickEngine>>,
) -> RetickStatus {
    create(out, || {
        let given = options.copied().unwrap_or_default();
        // SAFETY: the header's contract.
        let cache_folder = unsafe { optional_text(given.cache_folder, "cache_folder") }?;
        let mut options = EngineOptions::default();
        if given.loose_limits {
            options.limits = Limits::LOOSE;
        }
        let engine = match cache_folder {
            Some(folder) => Engine::with_cache(options, Path::new(folder)),
            None => Engine::new(options),
        };
        engine.map(RetickEngine).map_err(|error| Error::new(RetickStatus::System, error))
    })
}

/// Frees an engine, or does nothing with NULL. What was made from it goes on working.
///
/// Ownership: takes `engine`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_engine_free(engine: Option<Box<RetickEngine>>) {
    free(engine);
}

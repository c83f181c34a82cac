//! An engine on wasmtime, with threads. A browser has neither.

use std::path::Path;

use retick_runtime::Runtime;
use retick_wasmtime::Wasmtime;

use super::Engine;
use crate::{Limits, inspect};

/// Background threads run scripts too, and a script's calls use the stack of its thread.
const BACKGROUND_STACK_BYTES: usize = 8 << 20;
/// At the lowest priority of all, a machine that is busy with other things would never finish.
const BACKGROUND_NICENESS: i32 = 10;

/// How to set up an [`Engine`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct EngineOptions {
    /// What each script may use.
    pub limits: Limits,
    /// Keep scripts' memories on the heap, as systems other than Linux do. Checksums are the same.
    pub portable: bool,
}

impl EngineOptions {
    /// These options with other [`limits`](Self::limits).
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}

impl Engine {
    /// Sets up the compiler and chooses how to hold scripts' memories, which it logs.
    pub fn new(options: EngineOptions) -> std::io::Result<Self> {
        Self::build(options, None)
    }

    /// An engine that keeps about 512 MiB of compiled code in `compiled` under a folder, and so
    /// compiles a script once for all runs. Whoever can write there can run native code in this
    /// process. If the folder cannot be made, that is logged and nothing is kept.
    pub fn with_cache(options: EngineOptions, folder: &Path) -> std::io::Result<Self> {
        // The cache deletes files that it does not know, so it gets a folder to itself.
        let folder = std::path::absolute(folder.join("compiled"))?;
        Self::build(options, Some(&folder))
    }

    fn build(options: EngineOptions, cache: Option<&Path>) -> std::io::Result<Self> {
        let EngineOptions { mut limits, portable } = options;
        limits.memory_bytes = limits.memory_bytes.min(Limits::MAX.memory_bytes);
        let runtime = Wasmtime::new(&retick_wasmtime::Options {
            features: inspect::CORE_FEATURES,
            memory_bytes: limits.memory_bytes,
            stack_bytes: limits.stack_bytes,
            portable,
            cache,
        })?;
        tracing::info!("{}", runtime.tracking());
        Ok(Self::with_runtime(Box::new(runtime), limits))
    }

    /// Does some work, and any compiling that it needs, on threads of lower priority than running
    /// matches. It waits for the result.
    pub fn in_background<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        // The threads that this one starts to compile on inherit its priority.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .thread_name(|_| "background".into())
            .stack_size(BACKGROUND_STACK_BYTES)
            .start_handler(|_| give_way(BACKGROUND_NICENESS));
        match pool.build() {
            Ok(pool) => pool.install(work),
            Err(_) => work(),
        }
    }
}

/// Lowers this thread's priority. Elsewhere than on Linux, the call would lower the whole
/// process's.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn give_way(niceness: i32) {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(niceness) {
        tracing::debug!("a thread that is to give way keeps its priority: {error}");
    }
}

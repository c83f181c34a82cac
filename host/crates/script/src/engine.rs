//! Compiling scripts, once each.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use retick_core::content::{ContentHash, ScriptHash};
use retick_core::text::printable;
use retick_runtime::{Runtime, Tracking};
use retick_wasmtime::Wasmtime;

use crate::complexity::Complexity;
use crate::journal::Image;
use crate::sandbox::{Program, Sandbox};
use crate::systems::{Entry, FastPath};
use crate::wit::Manifest;
use crate::wit::definition::Game;
use crate::wit::exports::{Define, Describe};
use crate::wit::types::Value;
use crate::{Kind, Limits, ScriptError, inspect, link, manifest, nesting};

/// Background threads run scripts too, and a script's calls use the stack of its thread.
const BACKGROUND_STACK_BYTES: usize = 8 << 20;
/// At the lowest priority of all, a machine that is busy with other things would never finish.
const BACKGROUND_NICENESS: i32 = 10;

/// Scripts that bring an interpreter are larger than this.
const SLOW_TO_COMPILE_BYTES: usize = 4 << 20;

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

/// Compiles and runs scripts. Make one for the process: clones, and the matches made with them,
/// share each script's compiled code and initial memory.
#[derive(Clone)]
pub struct Engine(Arc<EngineState>);

struct EngineState {
    runtime: Box<dyn Runtime>,
    limits: Limits,
    /// Weak, so that a script's code is freed once no library or match uses it.
    scripts: Mutex<HashMap<ScriptHash, Weak<Script>>>,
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

    /// An engine on another runtime than wasmtime, such as the fake one of the fuzz targets.
    #[doc(hidden)]
    pub fn with_runtime(runtime: Box<dyn Runtime>, limits: Limits) -> Self {
        Self(Arc::new(EngineState { runtime, limits, scripts: Mutex::default() }))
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

    /// What each script may use.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// How it holds scripts' memories.
    pub fn tracking(&self) -> &Tracking {
        self.0.runtime.tracking()
    }

    /// The script in a component. It is compiled unless something still holds it.
    #[doc(hidden)]
    pub fn script(&self, component: &[u8]) -> Result<Arc<Script>, ScriptError> {
        let component = inspect::to_component(component, self.limits())?;
        let hash = ScriptHash(ContentHash::of(&component));
        if let Some(script) = self.compiled(hash) {
            return Ok(script);
        }
        // The lock is not held while compiling, which can take a minute. Two threads may then
        // compile the same script, which only wastes time.
        let script = Arc::new(self.compile(&component, hash)?);
        let mut scripts = self.0.scripts.lock().unwrap_or_else(PoisonError::into_inner);
        scripts.retain(|_, script| script.strong_count() > 0);
        scripts.insert(hash, Arc::downgrade(&script));
        Ok(script)
    }

    /// The script with this hash, if something holds it compiled.
    #[doc(hidden)]
    pub fn compiled(&self, hash: ScriptHash) -> Option<Arc<Script>> {
        self.0.scripts.lock().unwrap_or_else(PoisonError::into_inner).get(&hash)?.upgrade()
    }

    fn compile(&self, component: &[u8], hash: ScriptHash) -> Result<Script, ScriptError> {
        // Inspection comes first, as the later steps assume a valid component.
        let kind = inspect::inspect(component)?;
        let complexity = Complexity::check(component)?;
        nesting::check(component)?;
        let (plan, linkage) = link::link(component)?;
        if component.len() > SLOW_TO_COMPILE_BYTES {
            tracing::info!(
                "loading a script of {} MiB, which may take a minute the first time",
                component.len() >> 20
            );
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let code = self.0.runtime.compile(plan, complexity.threads(cores));
        let code = code.map_err(|error| ScriptError::Invalid(printable(&error.0, 1000)))?;
        let program = Arc::new(Program::new(code, linkage, self.0.limits));

        let mut sandbox = Sandbox::new(&program)?;
        // The images are taken before `describe` runs, since a match never makes that call.
        let images = (0..sandbox.memories())
            .map(|index| Arc::new(Image::of(sandbox.memory(index))))
            .collect();
        let mut manifest = manifest::empty();
        if kind != Kind::Scoring {
            // This refuses an export that is missing or of the wrong type now, and not in a match.
            Entry::of(&program, FastPath::Allowed)?;
            manifest = sandbox.ask::<Describe>(())?;
            manifest::check(&manifest, kind)
                .map_err(|error| ScriptError::Declaration(error.to_string()))?;
        }
        Ok(Script { hash, kind, manifest, program, images })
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

/// A compiled script and what it declares.
pub struct Script {
    pub hash: ScriptHash,
    pub kind: Kind,
    /// It has been validated. A scoring script's is empty.
    pub manifest: Manifest,
    pub(super) program: Arc<Program>,
    /// Each memory as instantiation leaves it, which is the same every time.
    pub(super) images: Vec<Arc<Image>>,
}

impl Script {
    /// The size of its memories before its first frame.
    pub fn memory_bytes(&self) -> usize {
        self.images.iter().map(|image| image.len()).sum()
    }

    /// Asks a variant script for its game.
    pub fn define(&self, parameters: &[Value]) -> Result<Game, DefineError> {
        let mut sandbox = Sandbox::new(&self.program)?;
        sandbox.ask::<Define>((parameters,))?.map_err(DefineError::Refused)
    }
}

/// Why a variant script gave no game.
#[derive(Debug, thiserror::Error)]
pub enum DefineError {
    /// The call failed.
    #[error(transparent)]
    Failed(#[from] ScriptError),
    /// The script refused, with this message.
    #[error("{0}")]
    Refused(String),
}

//! Compiling scripts, once each.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use retick_core::content::{ContentHash, ScriptHash};
use retick_core::semaphore::Semaphore;
use retick_core::text::printable;
use wasmtime::component::{Component, Linker};
use wasmtime::{Cache, CacheConfig, Config, OperatorCost, WasmFeatures};

use crate::complexity::Complexity;
use crate::journal::Image;
use crate::sandbox::{Context, Program, Sandbox};
use crate::wit::Manifest;
use crate::wit::definition::Game;
use crate::wit::types::Value;
use crate::{Kind, Limits, ScriptError, imports, inspect, manifest, memory, rewrite};

/// Background threads run scripts too, and a script's calls use the stack of its thread.
const BACKGROUND_STACK_BYTES: usize = 8 << 20;
/// At the lowest priority of all, a machine that is busy with other things would never finish.
const BACKGROUND_NICENESS: i32 = 10;

/// How many scripts are compiled at once. Each may take much memory.
const MAX_COMPILING: usize = 3;

/// Scripts that bring an interpreter are larger than this.
const SLOW_TO_COMPILE_BYTES: usize = 4 << 20;

/// How to set up an [`Engine`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct EngineOptions {
    /// What each script may use.
    pub limits: Limits,
    /// Use the portable snapshots even where the kernel could track writes. Checksums are the same.
    pub portable: bool,
}

impl EngineOptions {
    /// These options with other [`limits`](Self::limits).
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}

/// How snapshots find the pages that a script changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tracking {
    /// The kernel names the pages that were written.
    Kernel,
    /// Every page is compared.
    Portable {
        /// Why the kernel is not asked.
        reason: String,
    },
}

impl fmt::Display for Tracking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel => write!(formatter, "snapshots use kernel write tracking"),
            Self::Portable { reason } => {
                write!(formatter, "snapshots compare every page ({reason})")
            }
        }
    }
}

/// Compiles and runs scripts. Make one for the process: clones, and the matches made with them,
/// share each script's compiled code and initial memory.
#[derive(Clone)]
pub struct Engine(Arc<EngineState>);

struct EngineState {
    linker: Linker<Context>,
    limits: Limits,
    tracking: Tracking,
    compiling: Semaphore,
    /// Weak, so that a script's code is freed once no library or match uses it.
    scripts: Mutex<HashMap<ScriptHash, Weak<Script>>>,
}

impl Engine {
    /// Sets up the compiler and chooses how to track writes, which it logs.
    pub fn new(options: EngineOptions) -> std::io::Result<Self> {
        Self::build(options, None)
    }

    /// An engine that keeps about 512 MiB of compiled code in `compiled` under a folder, and so
    /// compiles a script once for all runs. Whoever can write there can run native code in this
    /// process. If the folder cannot be made, that is logged and nothing is kept.
    pub fn with_cache(options: EngineOptions, folder: &Path) -> std::io::Result<Self> {
        // wasmtime deletes files that it does not know, so it gets a folder to itself.
        let folder = std::path::absolute(folder.join("compiled"))?;
        let mut config = CacheConfig::new();
        // Compressing harder later would take a core for many seconds while matches run.
        config
            .with_directory(&folder)
            .with_baseline_compression_level(1)
            .with_optimized_compression_level(1);
        let cache = Cache::new(config)
            .inspect_err(|error| tracing::warn!("compiled code is not kept: {error:#}"));
        Self::build(options, cache.ok())
    }

    fn build(options: EngineOptions, cache: Option<Cache>) -> std::io::Result<Self> {
        // Growing memory leaves compiled code, and takes as long as a call to the host.
        let costs = OperatorCost { MemoryGrow: 200, ..OperatorCost::new() };
        // These are free to make up for the instructions that `floats` adds. A script cannot do
        // unpaid work with them, since each `select` needs a condition that is paid for.
        let costs = OperatorCost {
            F32Const: 0,
            F64Const: 0,
            V128Const: 0,
            LocalTee: 0,
            Select: 0,
            ..costs
        };
        // NaNs are made canonical by our own rewriting, which is faster than the compiler's.
        let mut config = Config::new();
        config
            .wasm_features(WasmFeatures::all(), false)
            .wasm_features(inspect::FEATURES, true)
            .consume_fuel(true)
            .operator_cost(costs)
            .relaxed_simd_deterministic(true)
            .cache(cache)
            .max_wasm_stack(options.limits.stack_bytes);
        let tracking = memory::configure(&mut config, options.portable);
        tracing::info!("{tracking}");

        let linker = wasmtime::Engine::new(&config).and_then(|engine| imports::linker(&engine));
        let linker = linker.map_err(|error| std::io::Error::other(format!("{error:#}")))?;
        let compiling = Semaphore::new(MAX_COMPILING);
        Ok(Self(Arc::new(EngineState {
            linker,
            limits: options.limits,
            tracking,
            compiling,
            scripts: Mutex::default(),
        })))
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

    /// How snapshots find changed pages.
    pub fn tracking(&self) -> &Tracking {
        &self.0.tracking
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

    fn compile(&self, original: &[u8], hash: ScriptHash) -> Result<Script, ScriptError> {
        let describe = |error: wasmtime::Error| printable(&format!("{error:#}"), 1000);
        // Inspection comes first, as the later steps assume a valid component.
        let (kind, types) = inspect::inspect(original)?;
        let complexity = Complexity::check(original)?;
        let (rewritten, slots) = rewrite::rewrite(original, &types)?;
        if original.len() > SLOW_TO_COMPILE_BYTES {
            tracing::info!(
                "loading a script of {} MiB, which may take a minute the first time",
                original.len() >> 20
            );
        }
        let component = self
            .generate_code(&rewritten, complexity)
            .map_err(|error| ScriptError::Invalid(describe(error)))?;
        let linked = self
            .0
            .linker
            .instantiate_pre(&component)
            .map_err(|error| ScriptError::Foreign(describe(error)))?;
        let program = Program::new(linked, slots, self.0.limits);

        let mut sandbox = Sandbox::new(&program)?;
        // The images are taken before `describe` runs, since a match never makes that call.
        let images = (0..sandbox.memories())
            .map(|index| Arc::new(Image::of(sandbox.memory(index))))
            .collect();
        let mut manifest = manifest::empty();
        if kind != Kind::Scoring {
            // This refuses a `run` that is missing or of the wrong type now, and not in a match.
            sandbox.systems()?;
            manifest = sandbox.ask("systems", "describe", ())?;
            manifest::check(&manifest, kind)
                .map_err(|error| ScriptError::Declaration(error.to_string()))?;
        }
        Ok(Script { hash, kind, manifest, program, images })
    }

    /// wasmtime compiles on the current rayon pool. Each script gets a pool of its own, so that a
    /// small one does not wait behind a large one, and neither holds up systems that fork.
    fn generate_code(
        &self,
        component: &[u8],
        complexity: Complexity,
    ) -> wasmtime::Result<Component> {
        let _permit = self.0.compiling.acquire();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(complexity.threads(cores))
            .thread_name(|index| format!("compile-{index}"))
            .build()?;
        // Block on a channel, and not in `install`. There, a thread of another rayon pool would run
        // other jobs while it waited, and one of those might wait for a second permit.
        let (sender, compiled) = std::sync::mpsc::channel();
        pool.in_place_scope(|scope| {
            scope
                .spawn(move |_| _ = sender.send(Component::new(self.0.linker.engine(), component)));
            compiled.recv()?
        })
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
    pub(super) program: Program,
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
        let answer: Result<Game, String> = sandbox.ask("definition", "define", (parameters,))?;
        answer.map_err(DefineError::Refused)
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

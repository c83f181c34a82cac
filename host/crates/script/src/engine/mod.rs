//! Compiling scripts, once each.

#[cfg(not(target_family = "wasm"))]
pub mod native;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use retick_core::content::{ContentHash, ScriptHash};
use retick_core::text::printable;
use retick_runtime::marks::BLOCK;
use retick_runtime::{Runtime, Tracking};

use crate::complexity::Complexity;
use crate::journal::Image;
use crate::link::{Linked, RewriteCache, RewrittenModules};
use crate::sandbox::{Program, Sandbox};
use crate::source::BuiltinInterpreters;
use crate::systems::{Entry, FastPath};
use crate::wit::Manifest;
use crate::wit::definition::Game;
use crate::wit::exports::{Define, Describe};
use crate::wit::types::Value;
use crate::{Kind, Limits, ScriptError, Threads, inspect, link, manifest, nesting, source};

/// Python's interpreter is larger than this.
const SLOW_TO_COMPILE_BYTES: usize = 4 << 20;

/// Compiles and runs scripts. Make one for the process: clones, and the matches made with them,
/// share each script's compiled code and initial memory.
#[derive(Clone)]
pub struct Engine {
    state: Arc<EngineState>,
    threads: Option<Arc<dyn Threads>>,
}

struct EngineState {
    runtime: Box<dyn Runtime>,
    limits: Limits,
    /// Weak, so that a script's code is freed once no library or match uses it.
    scripts: Mutex<HashMap<ScriptHash, Weak<Script>>>,
    rewritten: RewriteCache,
    interpreters: BuiltinInterpreters,
}

impl Engine {
    /// An engine on another runtime than wasmtime, such as a browser's.
    #[doc(hidden)]
    pub fn with_runtime(runtime: Box<dyn Runtime>, limits: Limits) -> Self {
        let state = EngineState {
            runtime,
            limits,
            scripts: Mutex::default(),
            rewritten: RewriteCache::default(),
            interpreters: BuiltinInterpreters::default(),
        };
        Self { state: Arc::new(state), threads: None }
    }

    /// This engine, with matches that run systems side by side on these threads and not on rayon's.
    /// Compiling still starts threads of its own, which end with it.
    #[must_use]
    pub fn with_threads(self, threads: impl Threads + 'static) -> Self {
        Self { threads: Some(Arc::new(threads)), ..self }
    }

    #[doc(hidden)]
    pub fn threads(&self) -> Option<&dyn Threads> {
        self.threads.as_deref()
    }

    /// What each script may use.
    pub fn limits(&self) -> &Limits {
        &self.state.limits
    }

    /// How it holds scripts' memories.
    pub fn tracking(&self) -> &Tracking {
        self.state.runtime.tracking()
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
        let mut scripts = self.state.scripts.lock().unwrap_or_else(PoisonError::into_inner);
        scripts.retain(|_, script| script.strong_count() > 0);
        scripts.insert(hash, Arc::downgrade(&script));
        Ok(script)
    }

    /// The script with this hash, if something holds it compiled.
    #[doc(hidden)]
    pub fn compiled(&self, hash: ScriptHash) -> Option<Arc<Script>> {
        self.state.scripts.lock().unwrap_or_else(PoisonError::into_inner).get(&hash)?.upgrade()
    }

    pub(crate) fn interpreters(&self) -> &BuiltinInterpreters {
        &self.state.interpreters
    }

    /// Compiles a component that has passed inspection.
    pub(crate) fn program(
        &self,
        component: &[u8],
    ) -> Result<(Arc<Program>, RewrittenModules), ScriptError> {
        let complexity = Complexity::check(component)?;
        nesting::check(component)?;
        let Linked { plan, linkage, modules } = link::link(component, &self.state.rewritten)?;
        // Modules that something else holds too have been compiled already.
        let new_modules = modules.iter().filter(|module| Arc::strong_count(module) == 1);
        if new_modules.map(|module| module.bytes.len()).sum::<usize>() > SLOW_TO_COMPILE_BYTES {
            tracing::info!(
                "loading a script of {} MiB, which may take a minute the first time",
                component.len() >> 20
            );
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let code = self.state.runtime.compile(plan, complexity.threads(cores));
        let code = code.map_err(|error| ScriptError::Invalid(printable(&error.0, 1000)))?;
        let program = Program::new(code, linkage, self.state.limits, source::texts_of(component));
        Ok((Arc::new(program), modules))
    }

    fn compile(&self, component: &[u8], hash: ScriptHash) -> Result<Script, ScriptError> {
        // Inspection comes first, as the later steps assume a valid component.
        let kind = inspect::inspect(component)?.kind()?;
        let (program, _) = self.program(component)?;

        let mut sandbox = Sandbox::new(&program)?;
        // The images are taken before `describe` runs, since a match never makes that call.
        let image =
            |memory| Image::of(sandbox.blocks(memory, 0..sandbox.memory_len(memory) / BLOCK));
        let images = (0..sandbox.memories()).map(image).map(Arc::new).collect();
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

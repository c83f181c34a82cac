//! Taking a component apart into core modules, and a plan for linking them.
//!
//! `wasmtime-environ` flattens the component, and writes the adapters through which the parts of a
//! composed one call each other. It calls itself internal, so only this module names it.

mod functions;
mod instances;
mod rewritten;
mod types;

use retick_core::text::{printable, size};
use retick_runtime::Plan;
use wasmparser::Validator;
use wasmtime_environ::component::{ComponentTypesBuilder, Translator};
use wasmtime_environ::{ScopeVec, Tunables};

use crate::ScriptError;
use crate::abi::Lifted;
use crate::host::HostFunction;
use crate::inspect::FEATURES;
use instances::Linker;
pub use rewritten::{RewriteCache, RewrittenModules};

/// The most code that may be generated for calls between parts. The limits on a script's own code
/// do not see it.
const MAX_ADAPTER_BYTES: usize = 2 << 20;

/// A component that has been taken apart.
pub struct Linked {
    pub plan: Plan,
    pub linkage: Linkage,
    pub modules: RewrittenModules,
}

/// What the host must know about a plan to run it. Each list but `exports` matches the plan's.
#[derive(Default)]
pub struct Linkage {
    pub host_functions: Vec<HostFunction>,
    /// One for each function in the WIT's table of exports.
    pub exports: Vec<Result<Lifted, Misfit>>,
    pub memories: usize,
    pub globals: Vec<Global>,
    /// Whether it has the clock and the random state of WASI 0.2.
    pub uses_wasi: bool,
}

/// A mutable global.
#[derive(Clone, Copy)]
pub struct Global {
    /// How many 64-bit slots it takes in a snapshot.
    pub slots: usize,
    /// Whether any code can set it after start-up. Dynamic linking leaves thousands of addresses in
    /// mutable globals, which a snapshot then need not read again.
    pub is_variable: bool,
}

/// Why a function of a script cannot be called.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Misfit {
    #[error("is missing")]
    Missing,
    #[error("has the wrong type: {0}")]
    WrongType(#[from] types::Mismatch),
}

/// Takes apart a component that has passed inspection.
pub fn link(component: &[u8], cache: &RewriteCache) -> Result<Linked, ScriptError> {
    // The translator asserts what holds for wasmtime's settings, and ours differ.
    let linked = std::panic::catch_unwind(|| translate_and_link(component, cache));
    linked.unwrap_or_else(|_| unsupported("parts that the host cannot connect"))
}

fn translate_and_link(component: &[u8], cache: &RewriteCache) -> Result<Linked, ScriptError> {
    // Only this setting affects the adapters. With it, they would track asynchronous tasks.
    let tunables = Tunables { concurrency_support: false, ..Tunables::default_u32() };
    let mut validator = Validator::new_with_features(FEATURES);
    let mut types = ComponentTypesBuilder::new(&validator);
    let adapters = ScopeVec::new();
    let (translation, modules) = Translator::new(&tunables, &mut validator, &mut types, &adapters)
        .translate(component)
        .map_err(|error| ScriptError::Invalid(printable(&format!("{error:#}"), 1000)))?;
    // The modules are those of the file, and then the adapters.
    let module_bytes: usize = modules.values().map(|module| module.wasm.len()).sum();
    if module_bytes > component.len() + MAX_ADAPTER_BYTES {
        let most = size(MAX_ADAPTER_BYTES);
        return Err(ScriptError::TooComplex(format!(
            "its parts need more than {most} of adapters"
        )));
    }
    let (types, _) = types.finish(&translation.component);
    Linker::new(&translation, &modules, &types, cache).link()
}

fn unsupported<T>(what: &str) -> Result<T, ScriptError> {
    Err(ScriptError::Unsupported(format!("{what}. Link its parts into one module")))
}

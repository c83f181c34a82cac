//! The native [`Runtime`]: core modules on wasmtime, in memories that the host owns.
//!
//! Its `unsafe` code is in `calls` and `memory`.

mod calls;
mod compiler;
mod memory;
mod program;
mod vm;

use std::io;
use std::path::Path;

use retick_runtime::marks::MAX_MEMORY_BYTES;
use retick_runtime::{CompileError, Plan, Program, Runtime, Tracking};
use wasmtime::{Cache, CacheConfig, Config, OperatorCost, WasmFeatures};

use crate::compiler::Compiler;
use crate::program::Linked;

/// How to set up a [`Wasmtime`].
pub struct Options<'a> {
    /// The proposals that modules may use.
    pub features: WasmFeatures,
    /// The most that all the memories of a guest may have together, up to
    /// [`MAX_MEMORY_BYTES`].
    pub memory_bytes: usize,
    /// The native stack that one call may use.
    pub stack_bytes: usize,
    /// Whether to keep memories on the heap, even where the kernel could guard and share them.
    pub portable: bool,
    /// Where to keep compiled code between runs. wasmtime deletes files there that it does not
    /// know.
    pub cache: Option<&'a Path>,
}

/// wasmtime, set up to be deterministic and to count fuel.
pub struct Wasmtime {
    compiler: Compiler,
    memory_bytes: usize,
    tracking: Tracking,
}

impl Wasmtime {
    pub fn new(options: &Options<'_>) -> io::Result<Self> {
        assert!(options.memory_bytes <= MAX_MEMORY_BYTES, "a larger memory would lack marks");
        // NaNs are made canonical by our own rewriting, which is faster than the compiler's.
        let mut config = Config::new();
        config
            .wasm_features(WasmFeatures::all(), false)
            .wasm_features(options.features, true)
            .consume_fuel(true)
            .operator_cost(fuel_costs())
            .relaxed_simd_deterministic(true)
            .cache(options.cache.and_then(open_cache))
            .max_wasm_stack(options.stack_bytes);
        let tracking = memory::configure(&mut config, options.portable);
        let engine = wasmtime::Engine::new(&config)
            .map_err(|error| io::Error::other(format!("{error:#}")))?;
        Ok(Self { compiler: Compiler::new(engine), memory_bytes: options.memory_bytes, tracking })
    }
}

impl Runtime for Wasmtime {
    fn compile(&self, plan: Plan, threads: usize) -> Result<Box<dyn Program>, CompileError> {
        let modules = self.compiler.compile(&plan.modules, threads)?;
        let linked = Linked::new(self.compiler.engine(), modules, plan, self.memory_bytes)?;
        Ok(Box::new(linked))
    }

    fn tracking(&self) -> &Tracking {
        &self.tracking
    }
}

fn fuel_costs() -> OperatorCost {
    OperatorCost {
        // Growing memory leaves compiled code, and takes as long as a call to the host.
        MemoryGrow: 200,
        // These are free to make up for the instructions that canonical NaNs add. A script cannot
        // do unpaid work with them, since each `select` needs a condition that is paid for.
        F32Const: 0,
        F64Const: 0,
        V128Const: 0,
        LocalTee: 0,
        Select: 0,
        // This makes up for the write barrier. Compiled code only gives the value another name.
        LocalSet: 0,
        ..OperatorCost::new()
    }
}

fn open_cache(folder: &Path) -> Option<Cache> {
    let mut config = CacheConfig::new();
    // Compressing harder later would take a core for many seconds while matches run.
    config
        .with_directory(folder)
        .with_baseline_compression_level(1)
        .with_optimized_compression_level(1);
    let cache = Cache::new(config);
    cache.inspect_err(|error| tracing::warn!("compiled code is not kept: {error:#}")).ok()
}

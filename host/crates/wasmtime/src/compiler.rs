//! Compiling core modules, once each.
//!
//! Scripts in an interpreted language differ only in a few small modules and in their initial
//! memory. So code is shared by module, in this process as well as in wasmtime's cache on disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak, mpsc};

use retick_core::content::ContentHash;
use retick_core::semaphore::Semaphore;
use retick_runtime::CompileError;
use wasmtime::{Engine, Module};

/// How many scripts are compiled at once. Each may take much memory.
const MAX_COMPILING: usize = 3;

/// Empty until the module is compiled. A second script that needs it meanwhile waits for it.
type Slot = OnceLock<Result<Module, CompileError>>;

pub struct Compiler {
    engine: Engine,
    compiling: Semaphore,
    /// Weak, so that a module's code is freed with the last script that uses it.
    slots: Mutex<HashMap<ContentHash, Weak<Slot>>>,
}

/// A compiled module, which other scripts can find for as long as this is held.
pub struct SharedModule {
    pub module: Module,
    _slot: Arc<Slot>,
}

impl Compiler {
    pub fn new(engine: Engine) -> Self {
        Self { engine, compiling: Semaphore::new(MAX_COMPILING), slots: Mutex::default() }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Compiles the modules of one script on so many threads.
    ///
    /// wasmtime compiles on the current rayon pool. Each script gets a pool of its own, so that a
    /// small one does not wait behind a large one, and neither holds up systems that fork.
    pub fn compile(
        &self,
        modules: &[Vec<u8>],
        threads: usize,
    ) -> Result<Vec<SharedModule>, CompileError> {
        let _permit = self.compiling.acquire();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("compile-{index}"))
            .build()
            .map_err(|error| CompileError(error.to_string()))?;
        // Block on a channel, and not in `install`. There, a thread of another rayon pool would run
        // other jobs while it waited, and one of those might wait for a second permit.
        let (sender, compiled) = mpsc::channel();
        pool.in_place_scope(|scope| {
            // One module at a time, so that a thread that fills a slot never waits for another.
            let compile_all = || modules.iter().map(|bytes| self.module(bytes)).collect();
            scope.spawn(move |_| _ = sender.send(compile_all()));
            compiled.recv().map_err(|error| CompileError(error.to_string()))?
        })
    }

    fn module(&self, bytes: &[u8]) -> Result<SharedModule, CompileError> {
        let slot = self.slot(ContentHash::of(bytes));
        let compiled = slot.get_or_init(|| {
            Module::from_binary(&self.engine, bytes)
                .map_err(|error| CompileError(format!("{error:#}")))
        });
        Ok(SharedModule { module: compiled.clone()?, _slot: slot })
    }

    fn slot(&self, hash: ContentHash) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = slots.get(&hash).and_then(Weak::upgrade) {
            return slot;
        }
        slots.retain(|_, slot| slot.strong_count() > 0);
        let slot = Arc::default();
        slots.insert(hash, Arc::downgrade(&slot));
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An empty module, which a custom section with this name makes different from others.
    fn module(name: u8) -> Vec<u8> {
        [b"\0asm\x01\0\0\0", &[0, 2, 1, name][..]].concat()
    }

    #[test]
    fn scripts_share_the_modules_that_they_have_in_common() {
        let compiler = Compiler::new(Engine::default());
        let first = compiler.compile(&[module(b'a'), module(b'b')], 1).unwrap();
        let second = compiler.compile(&[module(b'a'), module(b'c')], 1).unwrap();
        assert!(Module::same(&first[0].module, &second[0].module));
        assert!(!Module::same(&first[1].module, &second[1].module));

        drop((first, second));
        let _third = compiler.compile(&[module(b'd')], 1).unwrap();
        assert_eq!(compiler.slots.lock().unwrap().len(), 1);
    }
}

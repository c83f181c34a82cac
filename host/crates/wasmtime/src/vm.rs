//! A running guest: a wasmtime store, within its limits.

use std::io;
use std::ops::Range;

use retick_runtime::marks::{self, HEADER_BYTES};
use retick_runtime::{Cause, Guest, Host, Trap, Vm};
use wasmtime::{AsContextMut, Caller, Global, Memory, ResourceLimiter, Store, Val, bail};

use crate::calls::{Function, LentHost, to_trap};
use crate::memory::OwnedMemory;

const MAX_TABLE_ELEMENTS: usize = 1_000_000;

/// What a store knows of its guest. The lists have the indexes of the plan's.
pub struct State {
    pub host: Option<LentHost>,
    /// Each is `None` until its instance has been created.
    pub functions: Vec<Option<Function>>,
    pub memories: Vec<OwnedMemory>,
    /// wasmtime's names for them, through which they are grown.
    pub memory_handles: Vec<Memory>,
    pub globals: Vec<Global>,
    pub limiter: Limiter,
}

impl State {
    pub fn new(functions: usize, max_memory_bytes: usize) -> Self {
        Self {
            host: None,
            functions: vec![None; functions],
            memories: Vec::new(),
            memory_handles: Vec::new(),
            globals: Vec::new(),
            limiter: Limiter { max_memory_bytes, memory_bytes: 0, table_elements: 0 },
        }
    }
}

/// A store, or the access to one that a host function has.
pub struct Context<S>(pub S);

/// wasmtime's own trait for both cannot lend their data for as long as they are borrowed.
pub trait HasState: AsContextMut<Data = State> {
    fn state(&self) -> &State;
    fn state_mut(&mut self) -> &mut State;
}

impl HasState for Store<State> {
    fn state(&self) -> &State {
        self.data()
    }

    fn state_mut(&mut self) -> &mut State {
        self.data_mut()
    }
}

impl HasState for Caller<'_, State> {
    fn state(&self) -> &State {
        self.data()
    }

    fn state_mut(&mut self) -> &mut State {
        self.data_mut()
    }
}

impl<S: HasState> Guest for Context<S> {
    fn call(
        &mut self,
        function: usize,
        arguments: &[u64],
        host: Option<&mut dyn Host>,
    ) -> Result<u64, Trap> {
        let function = self.0.state().functions[function];
        // Validation lets a module import only what refers to instances before it.
        function.expect("its instance exists").call(&mut self.0, arguments, host)
    }

    fn bytes(&self, memory: usize, range: Range<usize>) -> Option<&[u8]> {
        self.0.state().memories.get(memory)?.bytes().get(range)
    }

    fn bytes_mut(&mut self, memory: usize, range: Range<usize>) -> Option<&mut [u8]> {
        let (header, bytes) = self.0.state_mut().memories.get_mut(memory)?.parts_mut();
        let bytes = bytes.get_mut(range.clone())?;
        marks::set(header, range);
        Some(bytes)
    }

    fn fuel(&self) -> u64 {
        self.0.as_context().get_fuel().expect("the engine counts fuel")
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.0.as_context_mut().set_fuel(fuel).expect("the engine counts fuel");
    }
}

impl Vm for Context<Store<State>> {
    fn memory_len(&self, memory: usize) -> usize {
        self.0.data().memories[memory].bytes().len()
    }

    fn unmarked_mut(&mut self, memory: usize, range: Range<usize>) -> &mut [u8] {
        let (_, bytes) = self.0.data_mut().memories[memory].parts_mut();
        &mut bytes[range]
    }

    fn marks(&mut self, memory: usize) -> &mut [u8] {
        let (header, _) = self.0.data_mut().memories[memory].parts_mut();
        header
    }

    fn grow(&mut self, memory: usize, pages: usize) -> Result<(), Trap> {
        let memory = self.0.data().memory_handles[memory];
        memory.grow(&mut self.0, pages as u64).map_err(to_trap)?;
        Ok(())
    }

    fn global(&mut self, global: usize) -> u128 {
        let global = self.0.data().globals[global];
        match global.get(&mut self.0) {
            Val::I32(value) => value.cast_unsigned().into(),
            Val::I64(value) => value.cast_unsigned().into(),
            Val::F32(bits) => bits.into(),
            Val::F64(bits) => bits.into(),
            Val::V128(value) => value.as_u128(),
            _ => unreachable!("a plan lists no global that holds a reference"),
        }
    }

    fn set_global(&mut self, global: usize, bits: u128) {
        let global = self.0.data().globals[global];
        let value = match global.get(&mut self.0) {
            Val::I32(_) => Val::I32(bits as i32),
            Val::I64(_) => Val::I64(bits as i64),
            Val::F32(_) => Val::F32(bits as u32),
            Val::F64(_) => Val::F64(bits as u64),
            _ => Val::V128(bits.into()),
        };
        global.set(&mut self.0, value).expect("a plan lists only mutable globals of numbers");
    }
}

/// Counts the memory and the tables of all of a guest's instances.
pub struct Limiter {
    max_memory_bytes: usize,
    memory_bytes: usize,
    table_elements: usize,
}

impl ResourceLimiter for Limiter {
    /// Going past the limit traps. Were `memory.grow` to fail instead, a script could carry on, and
    /// differ from its copy on a machine with a looser limit.
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        // The script's own maximum is the same on every machine, so here `memory.grow` may fail.
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        // The header of a new memory is not the script's.
        let added = desired - current.max(HEADER_BYTES);
        self.memory_bytes = self.memory_bytes.saturating_add(added);
        if self.memory_bytes > self.max_memory_bytes {
            return Err(Trap::from(Cause::MemoryLimit).into());
        }
        Ok(true)
    }

    /// The same holds when it is the host that has no memory left.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if error.is::<io::Error>() { Err(error) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        if self.table_elements > MAX_TABLE_ELEMENTS {
            bail!("has more than {MAX_TABLE_ELEMENTS} table elements");
        }
        Ok(true)
    }
}

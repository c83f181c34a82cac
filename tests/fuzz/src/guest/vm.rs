//! One fake guest: a memory, and calls that make the fuzzer's moves.

use std::ops::Range;
use std::sync::Arc;

use retick_runtime::marks::{self, BLOCK, PAGE};
use retick_runtime::{Cause, Guest, Host, Number, Trap, Vm};

use super::image::{BUFFER, HEAP, RUN_RESULT};
use super::moves::{self, Move};
use super::{Function, Linked};

const MAX_MEMORY_BYTES: usize = 4 * PAGE;

pub struct FakeVm {
    linked: Arc<Linked>,
    /// Of this type so that it is aligned as the host expects.
    memory: Vec<u128>,
    marks: Vec<u8>,
    /// Where the input in the transfer buffer ends.
    input_end: usize,
    /// Where the allocator's next block begins.
    heap: u64,
    fuel: u64,
}

impl FakeVm {
    pub(super) fn new(linked: Arc<Linked>, fuel: u64) -> Self {
        let mut memory = vec![0; linked.image.bytes.len() / size_of::<u128>()];
        bytemuck::cast_slice_mut(&mut memory).copy_from_slice(&linked.image.bytes);
        let marks = vec![0; MAX_MEMORY_BYTES / BLOCK + 1];
        Self { linked, memory, marks, input_end: 0, heap: HEAP.into(), fuel }
    }

    /// `cabi_realloc`. It does not notice when it runs past the memory, which the host must.
    fn allocate(&mut self, bytes: u64) -> u64 {
        if let Some(address) = moves::bad_block() {
            return address.into();
        }
        let block = self.heap;
        self.heap = (block + bytes).next_multiple_of(8);
        block
    }

    /// Makes moves until one ends the call.
    pub(super) fn make_moves(
        &mut self,
        valid_result: u32,
        host: &mut dyn Host,
    ) -> Result<u64, Trap> {
        loop {
            match moves::next() {
                Move::Return => return Ok(valid_result.into()),
                Move::ReturnValue(value) => return Ok(value.into()),
                Move::ReturnCommands(words) => {
                    self.write(self.input_end, bytemuck::cast_slice(&words));
                    return Ok(words.len() as u64);
                }
                Move::Trap => return Err(Trap::new("gave up")),
                Move::Call { import, arguments } => self.call_import(import, arguments, host)?,
                Move::Store { word, value } => {
                    self.write(4 * usize::from(word), &value.to_le_bytes());
                }
                Move::Write { address, bytes } => self.write(address.into(), &bytes),
                Move::Grow => self.grow(0, 1)?,
                Move::BadBlock { .. } => unreachable!("the queue takes these out"),
            }
        }
    }

    fn call_import(
        &mut self,
        import: u8,
        mut arguments: Vec<u64>,
        host: &mut dyn Host,
    ) -> Result<(), Trap> {
        let Some(&function) = self.linked.imports.get(usize::from(import)) else { return Ok(()) };
        // An engine passes only arguments of the import's core type.
        let parameters = &self.linked.host_functions[function].parameters;
        arguments.resize(parameters.len(), 0);
        for (argument, parameter) in arguments.iter_mut().zip(parameters) {
            if matches!(parameter, Number::I32 | Number::F32) {
                *argument &= u64::from(u32::MAX);
            }
        }
        host.call(function, self, &arguments).map(drop)
    }

    /// Does nothing if the bytes do not fit.
    fn write(&mut self, address: usize, bytes: &[u8]) {
        if let Some(room) = self.bytes_mut(0, address..address + bytes.len()) {
            room.copy_from_slice(bytes);
        }
    }
}

impl Guest for FakeVm {
    fn call(
        &mut self,
        function: usize,
        arguments: &[u64],
        host: Option<&mut dyn Host>,
    ) -> Result<u64, Trap> {
        let valid_result = match self.linked.functions[function] {
            Function::Allocator => return Ok(self.allocate(arguments[3])),
            Function::PostReturn => {
                self.heap = HEAP.into();
                return Ok(0);
            }
            Function::Run | Function::RunWithLists => {
                // Its systems write all their columns, so it may return those that it was given.
                // They come after the system, the tick, and the address and length of the entities.
                let columns = [arguments[4] as u32, arguments[5] as u32];
                self.write(RUN_RESULT as usize, bytemuck::bytes_of(&columns));
                RUN_RESULT
            }
            Function::Reserve => return Ok(moves::bad_block().unwrap_or(BUFFER).into()),
            Function::RunInBuffer => {
                self.input_end = BUFFER as usize + 4 * arguments[3] as usize;
                0
            }
            Function::Export(result) => result,
        };
        self.make_moves(valid_result, host.ok_or(Cause::ForbiddenImport)?)
    }

    fn bytes(&self, _memory: usize, range: Range<usize>) -> Option<&[u8]> {
        bytemuck::cast_slice(&self.memory).get(range)
    }

    fn bytes_mut(&mut self, memory: usize, range: Range<usize>) -> Option<&mut [u8]> {
        self.bytes(memory, range.clone())?;
        marks::set(&mut self.marks, range.clone());
        Some(self.unmarked_mut(memory, range))
    }

    fn fuel(&self) -> u64 {
        self.fuel
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.fuel = fuel;
    }
}

impl Vm for FakeVm {
    fn memory_len(&self, _memory: usize) -> usize {
        size_of_val(&self.memory[..])
    }

    fn unmarked_mut(&mut self, _memory: usize, range: Range<usize>) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.memory)[range]
    }

    fn grow(&mut self, memory: usize, pages: usize) -> Result<(), Trap> {
        let bytes = self.memory_len(memory) + pages * PAGE;
        if bytes > MAX_MEMORY_BYTES {
            return Err(Cause::MemoryLimit.into());
        }
        self.memory.resize(bytes / size_of::<u128>(), 0);
        Ok(())
    }

    fn marks(&mut self, _memory: usize) -> &mut [u8] {
        &mut self.marks
    }

    fn global(&mut self, _global: usize) -> u128 {
        0
    }

    fn set_global(&mut self, _global: usize, _bits: u128) {}
}

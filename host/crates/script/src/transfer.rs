//! The transfer buffer: a part of a script's memory through which a system gets its input.
//!
//! Snapshots leave it out, or they would hold each column a second time. That is sound only because
//! every call finds the same in it on every machine: its input, and then zeros.

use std::ops::Range;

use retick_runtime::marks::{self, BLOCK};
use retick_runtime::{Trap, Vm};

/// The room for commands that the contract promises after the input.
const COMMAND_BYTES: usize = 4 * 1024;

/// Where a script's buffer is. Until it has reserved one, that is empty.
#[derive(Clone, PartialEq)]
pub struct Buffer {
    pub memory: usize,
    pub blocks: Range<usize>,
}

impl Buffer {
    /// The buffer that a script has reserved, unless its address is bad.
    pub fn new(vm: &dyn Vm, memory: usize, address: usize, bytes: usize) -> Result<Self, Trap> {
        if !address.is_multiple_of(BLOCK) {
            return Err(Trap::new(format!(
                "put its transfer buffer at {address:#x}, which is not a multiple of {BLOCK}"
            )));
        }
        let buffer = Self { memory, blocks: address / BLOCK..(address + bytes) / BLOCK };
        if !buffer.lies_in(vm) {
            return Err(Trap::new(format!(
                "put its transfer buffer of {bytes} bytes at {address:#x}, out of bounds"
            )));
        }
        Ok(buffer)
    }

    /// Reads what [`to_slot`](Self::to_slot) gave.
    pub fn from_slot(memory: usize, slot: u64) -> Self {
        Self { memory, blocks: slot as u32 as usize..(slot >> 32) as usize }
    }

    /// Its place, for a snapshot.
    pub fn to_slot(&self) -> u64 {
        self.blocks.start as u64 | (self.blocks.end as u64) << 32
    }

    pub fn lies_in(&self, vm: &dyn Vm) -> bool {
        let memory_blocks = vm.memory(self.memory).len() / BLOCK;
        self.blocks.start <= self.blocks.end && self.blocks.end <= memory_blocks
    }

    pub fn addresses(&self) -> Range<usize> {
        self.blocks.start * BLOCK..self.blocks.end * BLOCK
    }

    /// The size of a new buffer, if this one is too small for an input.
    pub fn growth_for(&self, input_bytes: usize) -> Option<usize> {
        let needed = input_bytes + COMMAND_BYTES;
        // The extra quarter keeps a column that grows row by row from moving it in every frame.
        (self.addresses().len() < needed).then(|| (needed + needed / 4).next_multiple_of(BLOCK))
    }

    /// Marks all of it as written. While it is the buffer, the next call then clears all of it.
    pub fn mark_all(&self, vm: &mut dyn Vm) {
        marks::set(vm.marks(self.memory), self.addresses());
    }

    /// Makes it ordinary memory again, which must be the same on every machine.
    pub fn release(&self, vm: &mut dyn Vm) {
        vm.memory_mut(self.memory)[self.addresses()].fill(0);
        self.mark_all(vm);
    }

    /// Writes the parts of an input one after another, and clears what earlier calls have left
    /// after them. `written` is a list to work in.
    pub fn fill<'a>(
        &self,
        vm: &mut dyn Vm,
        parts: impl Iterator<Item = &'a [u32]>,
        input_bytes: usize,
        written: &mut Vec<usize>,
    ) {
        let start = self.addresses().start;
        let end = start + input_bytes;
        let header = vm.marks(self.memory);
        marks::set(header, start..end);
        written.clear();
        marks::take(header, end.div_ceil(BLOCK)..self.blocks.end, written);

        let memory = vm.memory_mut(self.memory);
        let mut rest: &mut [u32] = bytemuck::cast_slice_mut(&mut memory[start..end]);
        for part in parts {
            let (own, after) = rest.split_at_mut(part.len());
            own.copy_from_slice(part);
            rest = after;
        }
        memory[end..end.next_multiple_of(BLOCK)].fill(0);
        for block in written {
            memory[*block * BLOCK..][..BLOCK].fill(0);
        }
    }

    pub fn words<'a>(&self, vm: &'a dyn Vm) -> &'a [u32] {
        bytemuck::cast_slice(&vm.memory(self.memory)[self.addresses()])
    }
}

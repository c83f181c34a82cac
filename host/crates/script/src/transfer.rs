//! The transfer buffer: a part of a script's memory through which a system gets its input.
//!
//! Snapshots leave it out, or they would hold each column a second time. That is sound only because
//! every call finds the same in it on every machine: its input, and then zeros.
//!
//! A column is often in the buffer already, from the call before. It is then not copied again.

use std::mem;
use std::ops::Range;

use retick_runtime::marks::{self, BLOCK};
use retick_runtime::{Trap, Vm};

/// The room for commands that the contract promises after the input.
const COMMAND_BYTES: usize = 4 * 1024;

const BLOCK_WORDS: usize = BLOCK / 4;

/// Where the host has a part of an input. Parts of the same source and length must be equal.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    /// Any number that tells the host's lists apart.
    pub list: usize,
    /// It rises with each change to the list.
    pub version: u64,
    /// Where the part begins in the list.
    pub start: usize,
}

/// What a buffer is known to hold, apart from its marked blocks. It only saves work, and so is in
/// no snapshot.
#[derive(Default)]
pub struct Contents {
    parts: Vec<Part>,
    /// The length of the latest input. After it there are zeros.
    input_words: usize,
    /// A list to work in.
    written: Vec<Range<usize>>,
}

/// A part of the latest input.
#[derive(Clone, Default)]
struct Part {
    /// In words from the start of the buffer.
    place: Range<usize>,
    source: Option<Source>,
    /// Whether the source was copied from it after the call. Even its marked blocks are then right.
    is_stored: bool,
}

impl Contents {
    /// Notes that the host has copied a part, as the call has left it, to this source.
    pub fn note_stored(&mut self, nth: usize, source: Option<Source>) {
        if let Some(part) = self.parts.get_mut(nth) {
            part.source = source;
            part.is_stored = true;
        }
    }

    /// Makes the next call copy all of its input.
    pub fn forget_parts(&mut self) {
        self.parts.clear();
    }
}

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
        let memory_blocks = vm.memory_len(self.memory) / BLOCK;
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
        vm.unmarked_mut(self.memory, self.addresses()).fill(0);
        self.mark_all(vm);
    }

    /// Writes the parts of an input one after another, and clears what earlier calls have left
    /// after them. `sources` is empty, or has one item for each part.
    pub fn fill<'a>(
        &self,
        vm: &mut dyn Vm,
        parts: impl Iterator<Item = &'a [u32]>,
        input_words: usize,
        sources: &[Option<Source>],
        contents: &mut Contents,
    ) {
        let Contents { parts: held, written, .. } = contents;
        written.clear();
        marks::take(vm.marks(self.memory), self.blocks.clone(), written);
        let first_word = |block| (block - self.blocks.start) * BLOCK_WORDS;
        let written = written.iter().map(|run| first_word(run.start)..first_word(run.end));
        // The buffer may have moved and shrunk in a rewind. All of its blocks are marked then.
        let last_end = mem::replace(&mut contents.input_words, input_words)
            .clamp(input_words, first_word(self.blocks.end));
        let used_words = written.clone().next_back().map_or(0, |run| run.end).max(last_end);
        let start = self.addresses().start;
        let used = vm.unmarked_mut(self.memory, start..start + 4 * used_words);
        let words: &mut [u32] = bytemuck::cast_slice_mut(used);

        held.resize(sources.len(), Part::default());
        let mut end = 0;
        for (nth, part) in parts.enumerate() {
            let place = end..end + part.len();
            end = place.end;
            let source = sources.get(nth).copied().flatten();
            let new = Part { place: place.clone(), source, is_stored: false };
            match held.get_mut(nth).map(|held| mem::replace(held, new)) {
                Some(old) if source.is_some() && old.source == source && old.place == place => {
                    if !old.is_stored {
                        for run in written.clone() {
                            copy_overlap(words, run, part, place.start);
                        }
                    }
                    debug_assert!(words[place] == *part);
                }
                _ => words[place].copy_from_slice(part),
            }
        }

        words[end..last_end].fill(0);
        for run in written.filter(|run| run.end > last_end) {
            words[run.start.max(last_end)..run.end].fill(0);
        }
    }

    /// Some of its words, if it has them.
    pub fn words<'a>(&self, vm: &'a dyn Vm, words: Range<usize>) -> Option<&'a [u32]> {
        if words.end > self.blocks.len() * BLOCK_WORDS {
            return None;
        }
        let start = self.addresses().start;
        let bytes = vm.bytes(self.memory, start + 4 * words.start..start + 4 * words.end)?;
        Some(bytemuck::cast_slice(bytes))
    }
}

/// Copies as much of a part that begins at `start` as lies within a run of words.
fn copy_overlap(words: &mut [u32], run: Range<usize>, part: &[u32], start: usize) {
    let from = run.start.max(start);
    let to = run.end.min(start + part.len());
    if from < to {
        words[from..to].copy_from_slice(&part[from - start..to - start]);
    }
}

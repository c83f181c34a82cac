//! Running a system, through `systems.run` or one of the fast paths.

use retick_core::text::size;
use retick_runtime::{Cause, Trap};

use crate::abi::Lifted;
use crate::host::charge;
use crate::sandbox::{Program, Sandbox};
use crate::transfer::{Buffer, Contents, Source};
use crate::wit::exports::{Reserve, Run, RunInBuffer, RunWithLists};
use crate::{ScriptError, World};

/// Clearing memory is much faster than the instructions that fuel counts.
const CLEARED_BYTES_PER_FUEL: usize = 32;

/// Whether a match lets its scripts take the fast path.
#[derive(Clone, Copy, PartialEq)]
pub enum FastPath {
    Allowed,
    Ignored,
}

/// What a system is called with.
#[derive(Clone, Copy, Default)]
pub struct SystemArguments<'a> {
    /// The system's index in the script's manifest.
    pub system: u32,
    pub tick: u32,
    pub entities: &'a [u32],
    /// The entities' rows, for each column of the system's tuple.
    pub columns: &'a [&'a [u32]],
    /// Only the fast path passes these.
    pub extras: &'a [u32],
    /// Where the entities come from, and then each column. Without these, all is copied.
    pub sources: &'a [Option<Source>],
}

/// Where a system has left the rows of its tuple.
#[derive(Debug)]
pub enum Returned {
    /// These are the columns that it writes, unless it is at fault.
    Lists(Vec<Vec<u32>>),
    /// They are where they were in [`Instance::buffer`](crate::Instance::buffer).
    InBuffer,
}

/// The exports through which a script's systems are run.
#[derive(Clone, Copy)]
pub enum Entry {
    Plain(Lifted),
    Lists(Lifted),
    Buffer { reserve: Lifted, run: Lifted, memory: usize },
}

impl Entry {
    /// The fastest that the script has and may use.
    pub fn of(program: &Program, fast_path: FastPath) -> Result<Self, ScriptError> {
        let plain = program.export::<Run>()?;
        if fast_path == FastPath::Ignored {
            return Ok(Self::Plain(plain));
        }
        if program.exports::<RunInBuffer>() {
            return Ok(Self::Buffer {
                reserve: program.export::<Reserve>()?,
                run: program.export::<RunInBuffer>()?,
                memory: plain.options.memory.expect("a valid function with lists has a memory"),
            });
        }
        if program.exports::<RunWithLists>() {
            return Ok(Self::Lists(program.export::<RunWithLists>()?));
        }
        Ok(Self::Plain(plain))
    }

    pub fn is_fast(self) -> bool {
        !matches!(self, Self::Plain(_))
    }

    /// The transfer buffer that this slot describes, if there is one on this path.
    pub fn buffer(self, slot: u64) -> Option<Buffer> {
        let Self::Buffer { memory, .. } = self else { return None };
        Some(Buffer::from_slot(memory, slot))
    }
}

/// One call of a system, which may move the transfer buffer.
pub struct SystemCall<'a, 'w> {
    pub sandbox: &'a mut Sandbox,
    pub world: &'a mut (dyn World + 'w),
    pub contents: &'a mut Contents,
}

/// The place of the transfer buffer is the first of a sandbox's notes.
pub const BUFFER_NOTE: usize = 0;

impl SystemCall<'_, '_> {
    pub fn run(mut self, entry: Entry, arguments: SystemArguments<'_>) -> Result<Returned, Trap> {
        let SystemArguments { system, tick, entities, columns, extras, sources } = arguments;
        match entry {
            Entry::Plain(run) => {
                let parameters = (system, tick, entities, columns);
                let written = self.sandbox.call::<Run>(run, Some(self.world), &parameters)?;
                Ok(Returned::Lists(written))
            }
            Entry::Lists(run) => {
                let parameters = (system, tick, entities, columns, extras);
                let (written, commands) =
                    self.sandbox.call::<RunWithLists>(run, Some(self.world), &parameters)?;
                self.world.apply(&commands)?;
                charge(self.sandbox.vm_mut(), self.world.take_cost())?;
                Ok(Returned::Lists(written))
            }
            Entry::Buffer { reserve, run, memory } => {
                let parts = [entities].into_iter().chain(columns.iter().copied()).chain([extras]);
                let input = parts.clone().map(<[u32]>::len).sum::<usize>();
                let buffer = self.buffer_for(4 * input, reserve, memory)?;
                // The script pays as if all of it were cleared, which is the same on every machine.
                let clearing = buffer.addresses().len() / CLEARED_BYTES_PER_FUEL;
                charge(self.sandbox.vm_mut(), clearing as u64)?;
                buffer.fill(self.sandbox.vm_mut(), parts, input, sources, self.contents);
                let parameters = (system, tick, entities.len() as u32, input as u32);
                let words = self.sandbox.call::<RunInBuffer>(run, Some(self.world), &parameters)?;
                if words > 0 {
                    self.apply_in_buffer(&buffer, input, words as usize)?;
                }
                Ok(Returned::InBuffer)
            }
        }
    }

    /// The transfer buffer, after the script has made it large enough for an input.
    fn buffer_for(
        &mut self,
        input_bytes: usize,
        reserve: Lifted,
        memory: usize,
    ) -> Result<Buffer, Trap> {
        let old = Buffer::from_slot(memory, self.sandbox.notes()[BUFFER_NOTE]);
        let Some(bytes) = old.growth_for(input_bytes) else { return Ok(old) };
        let words = u32::try_from(bytes / 4).map_err(|_| Cause::MemoryLimit)?;
        old.release(self.sandbox.vm_mut());
        self.contents.forget_parts();
        let address = self.sandbox.call::<Reserve>(reserve, None, &(words,))?;
        let new = Buffer::new(self.sandbox.vm(), memory, address as usize, bytes)?;
        new.mark_all(self.sandbox.vm_mut());
        self.sandbox.notes_mut()[BUFFER_NOTE] = new.to_slot();
        Ok(new)
    }

    /// Carries out the commands that take so many words after the input.
    fn apply_in_buffer(&mut self, buffer: &Buffer, input: usize, words: usize) -> Result<(), Trap> {
        let place = input..input.saturating_add(words);
        let Some(commands) = buffer.words(self.sandbox.vm(), place) else {
            return Err(Trap::new(format!(
                "returned {words} words of commands, which is more than its transfer buffer has"
            )));
        };
        let limit_bytes = self.sandbox.program().limits().output_bytes;
        if size_of_val(commands) > limit_bytes {
            let limit = size(limit_bytes);
            return Err(Trap::new(format!("returned more than the limit of {limit} of commands")));
        }
        self.world.apply(commands)?;
        charge(self.sandbox.vm_mut(), self.world.take_cost())
    }
}

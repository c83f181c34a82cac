//! A script in a match: a sandbox that can be rewound to its recent snapshots.

use std::ops::Range;
use std::sync::Arc;

use retick_runtime::marks::{self, BLOCK};

use crate::journal::{Depth, Journal, Place};
use crate::sandbox::Sandbox;
use crate::systems::{BUFFER_NOTE, Entry, SystemCall};
use crate::transfer::{Buffer, Contents, Source};
use crate::{
    Explanation, FastPath, Item, LogLevel, Returned, Script, ScriptError, SystemArguments, World,
    handover,
};

/// What a match remembers about one system on the fast path. It rolls back with the script.
pub type Notes = [u64; 3];

/// A running script with a journal of its recent states.
///
/// The journal's regions are the memories in order, and then the globals.
pub struct Instance {
    script: Arc<Script>,
    sandbox: Sandbox,
    fast_path: FastPath,
    entry: Entry,
    journal: Journal,
    state: InstanceState,
    buffer_contents: Contents,
    // Scratch lists, kept so that a frame does not allocate them.
    written: Vec<Range<usize>>,
    touched: Vec<Place>,
}

/// How the sandbox relates to the journal.
#[derive(Clone, Copy, PartialEq)]
enum InstanceState {
    /// It is as the journal's latest version has it.
    Committed,
    /// It has run since.
    Ran,
    /// It trapped, perhaps in the middle of a call between its parts, and so is replaced.
    Trapped,
}

/// The result of running one system.
pub struct CallOutcome {
    pub result: Result<Returned, Box<Explanation>>,
    pub fuel_left: u64,
    pub lines: Vec<(LogLevel, String)>,
}

impl Instance {
    /// A fresh instance, or one in the state that [`regions`](Self::regions) gave.
    pub fn new(
        script: Arc<Script>,
        fast_path: FastPath,
        depth: Depth,
        saved: Option<&[Vec<u8>]>,
    ) -> Result<Self, ScriptError> {
        let entry = Entry::of(&script.program, fast_path)?;
        let mut sandbox = fresh_sandbox(&script, entry)?;
        let memories = sandbox.memories();
        let mut journal =
            Journal::new(script.images.iter().cloned().chain([Arc::default()]), depth);
        // A fresh memory equals its image, so only its length needs recording.
        for (memory, image) in script.images.iter().enumerate() {
            journal.resize(memory, image.len());
        }
        journal.record_all(memories, bytemuck::cast_slice(sandbox.globals()));
        let state = InstanceState::Committed;
        let mut instance = Self {
            script,
            sandbox,
            fast_path,
            entry,
            journal,
            state,
            buffer_contents: Contents::default(),
            written: Vec::new(),
            touched: Vec::new(),
        };

        if let Some(saved) = saved {
            if saved.len() != memories + 1
                || saved[memories].len() != instance.journal.len(memories)
            {
                let cause = "the snapshot has other memories or globals than the script".into();
                return Err(ScriptError::Failed { call: "a restore", cause });
            }
            for (region, bytes) in saved.iter().enumerate() {
                instance.journal.record_all(region, bytes);
            }
            instance.overwrite_fresh()?;
        }
        instance.journal.seal_as_first();
        Ok(instance)
    }

    /// A second instance in the state of the latest snapshot, with no earlier ones.
    pub fn fork(&self, depth: Depth) -> Result<Self, ScriptError> {
        let mut copy = Self::new(self.script.clone(), self.fast_path, depth, None)?;
        copy.journal = self.journal.fork(depth);
        copy.overwrite_fresh()?;
        Ok(copy)
    }

    /// Asks for the private state that it keeps across a swap. The inner error is a fault of the
    /// script, and the outer one a failure to rewind it.
    pub fn save(&mut self) -> Result<Result<Vec<Item>, ScriptError>, ScriptError> {
        // This call too must find the same in the transfer buffer on every machine.
        if let Some(buffer) = self.transfer_buffer() {
            buffer.release(self.sandbox.vm_mut());
        }
        let items = handover::save(&mut self.sandbox);
        self.state = if items.is_ok() { InstanceState::Ran } else { InstanceState::Trapped };
        // The call has changed the script's memory outside a frame, which must not last.
        self.rewind(0)?;
        Ok(items)
    }

    /// Gives a fresh instance the private state of the script's previous version. The inner error
    /// is a fault of the script, after which it is fresh again.
    pub fn load(&mut self, items: &[Item]) -> Result<Result<(), ScriptError>, ScriptError> {
        let loaded = handover::load(&mut self.sandbox, items);
        if loaded.is_ok() {
            self.state = InstanceState::Ran;
            self.commit();
        } else {
            self.state = InstanceState::Trapped;
            self.rewind(0)?;
        }
        self.journal.seal_as_first();
        Ok(loaded)
    }

    /// Runs one system with so much fuel. After a fault, only [`rewind`](Self::rewind) may follow.
    pub fn run(
        &mut self,
        world: &mut dyn World,
        fuel: u64,
        arguments: SystemArguments<'_>,
    ) -> CallOutcome {
        let result = self.sandbox.begin_system(world, fuel, arguments.tick).and_then(|()| {
            let contents = &mut self.buffer_contents;
            SystemCall { sandbox: &mut self.sandbox, world, contents }.run(self.entry, arguments)
        });
        self.state = if result.is_ok() { InstanceState::Ran } else { InstanceState::Trapped };
        CallOutcome {
            fuel_left: self.sandbox.fuel(),
            lines: self.sandbox.take_lines(),
            // This comes last, as it may call the script again for its stack.
            result: result.map_err(|trap| self.sandbox.explain(&trap).into()),
        }
    }

    /// Some words of the latest call's input, as it has left them in the transfer buffer.
    pub fn buffer(&self, words: Range<usize>) -> &[u32] {
        let buffer = self.transfer_buffer().expect("the call was made through a buffer");
        buffer.words(self.sandbox.vm(), words).expect("its input lies within it")
    }

    /// Notes that a column of the latest call has been copied from the transfer buffer to this
    /// source, so that the next call need not copy it back.
    pub fn note_stored(&mut self, column: usize, source: Option<Source>) {
        // The entities come first.
        self.buffer_contents.note_stored(1 + column, source);
    }

    /// The notes on a system, if the script takes the fast path.
    pub fn notes(&self, system: u32) -> Option<Notes> {
        self.sandbox.notes().get(notes_start(system)..)?.first_chunk().copied()
    }

    /// Replaces the notes on the system that has just run, if it has any.
    pub fn set_notes(&mut self, system: u32, notes: Notes) {
        let slots = self.sandbox.notes_mut().get_mut(notes_start(system)..);
        if let Some(slots) = slots.and_then(<[u64]>::first_chunk_mut) {
            *slots = notes;
        }
    }

    /// Takes a snapshot.
    pub fn commit(&mut self) {
        // A script that has not run is not scanned. It still gets a version, so that all journals
        // of a match count frames alike.
        if self.state != InstanceState::Committed {
            for memory in 0..self.memories() {
                self.take_written(memory);
                self.journal.resize(memory, self.sandbox.memory_len(memory));
                for blocks in &self.written {
                    let live = self.sandbox.blocks(memory, blocks.clone());
                    self.journal.record_blocks(memory, blocks.start, live);
                }
            }
            let globals_region = self.memories();
            self.journal.record_all(globals_region, bytemuck::cast_slice(self.sandbox.globals()));
            self.state = InstanceState::Committed;
        }
        self.journal.seal();
    }

    /// Returns to the state so many snapshots before the latest, and drops what came after.
    pub fn rewind(&mut self, back: usize) -> Result<(), ScriptError> {
        let memories = self.memories();
        self.journal.rewind(back, &mut self.touched);
        self.buffer_contents.forget_parts();

        // Memory cannot shrink, so undoing growth takes a new instance, as does a trap.
        let grew =
            (0..memories).any(|memory| self.sandbox.memory_len(memory) != self.journal.len(memory));
        if grew || self.state == InstanceState::Trapped {
            // Should the rest fail, the next rewind must come this way again.
            self.state = InstanceState::Trapped;
            self.sandbox = fresh_sandbox(&self.script, self.entry)?;
            return self.overwrite_fresh();
        }

        let ran = self.state == InstanceState::Ran;
        if ran {
            // The journal knows nothing of what was written since the last commit.
            for memory in 0..memories {
                self.take_written(memory);
                let blocks = self.written.drain(..).flatten();
                self.touched.extend(blocks.map(|index| Place { region: memory, index }));
            }
        }
        for &place in self.touched.iter().filter(|place| place.region < memories) {
            self.sandbox.restore(&self.journal, place);
        }
        if ran || self.touched.iter().any(|place| place.region == memories) {
            let last_buffer = self.transfer_buffer();
            self.restore_globals();
            self.undo_buffer_move(last_buffer);
        }
        self.state = InstanceState::Committed;
        Ok(())
    }

    /// The size of all its memories.
    pub fn memory_bytes(&self) -> usize {
        (0..self.memories()).map(|memory| self.sandbox.memory_len(memory)).sum()
    }

    /// About the most memory that it takes, with its snapshots.
    pub fn footprint(&self) -> usize {
        self.journal.footprint()
    }

    /// How many snapshots before the latest it can return to.
    pub fn retained(&self) -> usize {
        self.journal.retained()
    }

    /// The hash of the state so many snapshots before the latest.
    pub fn checksum(&mut self, back: usize) -> u64 {
        self.journal.checksum(back)
    }

    /// The whole state so many snapshots before the latest.
    pub fn regions(&self, back: usize) -> Vec<Vec<u8>> {
        self.journal.read_all(back)
    }

    /// Flips bits in the last byte of its first memory, to cause a desync on purpose. A script
    /// seldom uses that byte.
    pub fn tamper(&mut self, mask: u8) {
        if self.memories() > 0
            && let Some(last) = self.sandbox.memory_len(0).checked_sub(1)
            && let Some([byte]) = self.sandbox.vm_mut().bytes_mut(0, last..last + 1)
        {
            *byte ^= mask;
            self.buffer_contents.forget_parts();
            self.state = InstanceState::Ran;
        }
    }

    /// The number of memories, which is also the journal's region for the globals.
    fn memories(&self) -> usize {
        self.sandbox.memories()
    }

    fn transfer_buffer(&self) -> Option<Buffer> {
        self.entry.buffer(*self.sandbox.notes().get(BUFFER_NOTE)?)
    }

    /// After a rewind to before the transfer buffer moved, makes its later place state again.
    fn undo_buffer_move(&mut self, later: Option<Buffer>) {
        let Some((later, now)) = later.zip(self.transfer_buffer()) else { return };
        if later == now {
            return;
        }
        for index in later.blocks {
            self.sandbox.restore(&self.journal, Place { region: later.memory, index });
        }
        now.mark_all(self.sandbox.vm_mut());
    }

    /// Lists in `written` the blocks of a memory that may have changed since this was last done.
    /// Those of the transfer buffer are left out.
    fn take_written(&mut self, memory: usize) {
        self.written.clear();
        let blocks = self.sandbox.memory_len(memory) / BLOCK;
        let buffer = self.transfer_buffer().filter(|buffer| buffer.memory == memory);
        let left_out = buffer.map_or(0..0, |buffer| buffer.blocks);
        let header = self.sandbox.vm_mut().marks(memory);
        marks::take(header, 0..left_out.start, &mut self.written);
        marks::take(header, left_out.end..blocks, &mut self.written);
    }

    /// Brings a sandbox that has never run to the journal's latest version.
    fn overwrite_fresh(&mut self) -> Result<(), ScriptError> {
        for memory in 0..self.memories() {
            self.sandbox.grow(memory, self.journal.len(memory))?;
            for place in self.journal.changed(memory) {
                self.sandbox.restore(&self.journal, place);
            }
        }
        self.restore_globals();
        if let Some(buffer) = self.transfer_buffer() {
            // A snapshot may come from anywhere.
            if !buffer.lies_in(self.sandbox.vm()) {
                let cause = "its transfer buffer lies outside its memory".into();
                return Err(ScriptError::Failed { call: "a restore", cause });
            }
            buffer.mark_all(self.sandbox.vm_mut());
        }
        self.state = InstanceState::Committed;
        Ok(())
    }

    fn restore_globals(&mut self) {
        let bytes = self.journal.read(0, self.memories());
        let slots: Vec<u64> = bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned).collect();
        self.sandbox.set_globals(&slots);
    }
}

fn fresh_sandbox(script: &Script, entry: Entry) -> Result<Sandbox, ScriptError> {
    let systems = script.manifest.systems.len() as u32;
    let notes = if entry.is_fast() { notes_start(systems) } else { 0 };
    let mut sandbox = Sandbox::new(&script.program)?.with_notes(notes);
    // What start-up printed was logged when the script was loaded.
    sandbox.take_lines();
    Ok(sandbox)
}

/// Where a system's [`Notes`] begin among those of the sandbox.
fn notes_start(system: u32) -> usize {
    BUFFER_NOTE + 1 + system as usize * size_of::<Notes>() / size_of::<u64>()
}

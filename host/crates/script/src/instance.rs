//! A script in a match: a sandbox whose recent states can be brought back.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::imports::{LogLevel, World};
use crate::journal::{BLOCK, Depth, Journal, Place};
use crate::rearm::Rearm;
use crate::sandbox::{Run, Sandbox, explain};
use crate::{Item, Script, ScriptError, handover};

/// The smallest page that a kernel tracks.
const PAGE: usize = 4096;

/// The journal's regions are the memories in order, and then the globals.
pub struct Instance {
    script: Arc<Script>,
    sandbox: Sandbox,
    run: Run<'static>,
    journal: Journal,
    rearm: Vec<Rearm>,
    condition: InstanceState,
    ranges: Vec<Range<usize>>,
    touched: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq)]
enum InstanceState {
    /// It is as the journal's latest version has it.
    Committed,
    /// It has run since.
    Ran,
    /// It trapped, and wasmtime will not enter it again.
    Trapped,
}

/// What came of one call.
pub struct CallOutcome<W> {
    pub world: Box<W>,
    /// The written columns, or the cause of the fault.
    pub result: Result<Vec<Vec<u32>>, String>,
    pub fuel_left: u64,
    pub lines: Vec<(LogLevel, String)>,
}

impl Instance {
    /// A fresh instance, or one in the state that [`regions`](Self::regions) gave.
    pub fn new(
        script: Arc<Script>,
        depth: Depth,
        state: Option<&[Vec<u8>]>,
    ) -> Result<Self, ScriptError> {
        let mut sandbox = Sandbox::new(&script.program)?;
        // What start-up printed was logged when the script was loaded.
        sandbox.store().data_mut().lines.take();
        let run = sandbox.systems()?;
        let memories = sandbox.memories();
        let mut journal =
            Journal::new(script.images.iter().cloned().chain([Arc::default()]), depth);
        for (memory, image) in script.images.iter().enumerate() {
            journal.resize(memory, image.len());
        }
        journal.record_all(memories, bytemuck::cast_slice(sandbox.globals()?));
        let rearm = (0..memories).map(|_| Rearm::default()).collect();
        let condition = InstanceState::Committed;
        let mut instance = Self {
            script,
            sandbox,
            run,
            journal,
            rearm,
            condition,
            ranges: Vec::new(),
            touched: Vec::new(),
        };

        if let Some(state) = state {
            if state.len() != memories + 1
                || state[memories].len() != instance.journal.len(memories)
            {
                let cause = "the snapshot has other memories or globals than the script".into();
                return Err(ScriptError::Failed { call: "a restore", cause });
            }
            for (region, bytes) in state.iter().enumerate() {
                instance.journal.record_all(region, bytes);
            }
            instance.overwrite_fresh()?;
        }
        instance.journal.seal_as_first();
        Ok(instance)
    }

    /// A second instance in the state of the latest snapshot, with no earlier ones.
    pub fn fork(&self, depth: Depth) -> Result<Self, ScriptError> {
        let mut twin = Self::new(self.script.clone(), depth, None)?;
        twin.journal = self.journal.fork(depth);
        twin.overwrite_fresh()?;
        Ok(twin)
    }

    /// The private state that it keeps. Afterwards it is as in the latest snapshot.
    /// The inner error is the script's own fault.
    pub fn save(&mut self) -> Result<Result<Vec<Item>, ScriptError>, ScriptError> {
        let items = handover::save(&mut self.sandbox);
        self.condition = if items.is_ok() { InstanceState::Ran } else { InstanceState::Trapped };
        self.rewind(0).map(|()| items)
    }

    /// Gives a fresh instance its last version's private state. After the inner error it is still
    /// fresh.
    pub fn load(&mut self, items: &[Item]) -> Result<Result<(), ScriptError>, ScriptError> {
        let loaded = handover::load(&mut self.sandbox, items);
        self.condition = if loaded.is_ok() { InstanceState::Ran } else { InstanceState::Trapped };
        if loaded.is_ok() { self.commit() } else { self.rewind(0) }?;
        self.journal.seal_as_first();
        Ok(loaded)
    }

    /// Runs one system with so much fuel. After a fault, only [`rewind`](Self::rewind) may follow.
    pub fn run<W: World>(
        &mut self,
        world: Box<W>,
        fuel: u64,
        arguments: (u32, u32, &[u32], &[&[u32]]),
    ) -> CallOutcome<W> {
        let run: Run<'_> = self.run;
        let store = self.sandbox.store();
        store.data_mut().world = Some(world);
        store.data_mut().panic = None;
        let result = store.set_fuel(fuel).and_then(|()| run.call(&mut *store, arguments));
        let result = result.map(|(columns,)| columns).map_err(|error| explain(&error, store));
        self.condition = if result.is_ok() { InstanceState::Ran } else { InstanceState::Trapped };

        let world: Box<dyn Any> = store.data_mut().world.take().expect("it was just put there");
        CallOutcome {
            world: world.downcast().expect("it is the one that was put there"),
            result,
            fuel_left: store.get_fuel().unwrap_or(0),
            lines: store.data_mut().lines.take(),
        }
    }

    /// Takes a snapshot.
    pub fn commit(&mut self) -> Result<(), ScriptError> {
        if self.condition != InstanceState::Committed {
            for (memory, rearm) in self.rearm.iter_mut().enumerate() {
                let live = self.sandbox.memory(memory);
                self.journal.resize(memory, live.len());
                self.sandbox.written(memory, rearm.begin(live.len() / PAGE), &mut self.ranges);
                for page in pages(&self.ranges) {
                    let changed = blocks_of(page)
                        .filter(|block| self.journal.record((memory, *block), live))
                        .count();
                    rearm.candidate(page, changed > 0);
                }
                rearm.end();
            }
            self.journal
                .record_all(self.rearm.len(), bytemuck::cast_slice(self.sandbox.globals()?));
            self.condition = InstanceState::Committed;
        }
        self.journal.seal();
        Ok(())
    }

    /// Returns to the state so many snapshots before the latest, and drops what came after.
    pub fn rewind(&mut self, back: usize) -> Result<(), ScriptError> {
        let memories = self.rearm.len();
        self.journal.rewind(back, &mut self.touched);

        // Memory cannot shrink, so undoing growth takes a new instance, as does a trap.
        let grew = (0..memories)
            .any(|memory| self.sandbox.memory(memory).len() != self.journal.len(memory));
        if grew || self.condition == InstanceState::Trapped {
            self.condition = InstanceState::Trapped;
            self.sandbox = Sandbox::new(&self.script.program)?;
            self.sandbox.store().data_mut().lines.take();
            self.run = self.sandbox.systems()?;
            return self.overwrite_fresh();
        }

        let ran = self.condition == InstanceState::Ran;
        for memory in (0..memories).filter(|_| ran) {
            self.sandbox.written(memory, false, &mut self.ranges);
            let live = self.sandbox.memory(memory);
            self.touched.extend(
                pages(&self.ranges)
                    .flat_map(blocks_of)
                    .map(|block| (memory, block))
                    .filter(|place| !self.journal.matches(*place, live)),
            );
        }
        for &place in self.touched.iter().filter(|(region, _)| *region < memories) {
            self.journal.restore(place, self.sandbox.memory_mut(place.0));
        }
        if ran || self.touched.iter().any(|(region, _)| *region == memories) {
            self.restore_globals()?;
        }
        self.condition = InstanceState::Committed;
        Ok(())
    }

    /// The size of all its memories.
    pub fn memory_bytes(&self) -> usize {
        (0..self.rearm.len()).map(|memory| self.sandbox.memory(memory).len()).sum()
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

    /// Changes the last byte of its first memory, which a script seldom has in use.
    pub fn tamper(&mut self, mask: u8) {
        if let Some(byte) = self.rearm.first().and_then(|_| self.sandbox.memory_mut(0).last_mut()) {
            *byte ^= mask;
            self.condition = InstanceState::Ran;
        }
    }

    /// Brings a sandbox that has never run to the journal's latest version.
    fn overwrite_fresh(&mut self) -> Result<(), ScriptError> {
        for memory in 0..self.rearm.len() {
            self.sandbox.grow(memory, self.journal.len(memory))?;
            for place in self.journal.changed(memory) {
                self.journal.restore(place, self.sandbox.memory_mut(memory));
            }
        }
        self.restore_globals()?;
        self.condition = InstanceState::Committed;
        Ok(())
    }

    fn restore_globals(&mut self) -> Result<(), ScriptError> {
        let bytes = self.journal.read(0, self.rearm.len());
        self.sandbox.set_globals(
            &bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned).collect::<Vec<u64>>(),
        )
    }
}

fn pages(ranges: &[Range<usize>]) -> impl Iterator<Item = usize> {
    ranges.iter().flat_map(|range| range.start / PAGE..range.end / PAGE)
}

fn blocks_of(page: usize) -> Range<usize> {
    page * PAGE / BLOCK..(page + 1) * PAGE / BLOCK
}

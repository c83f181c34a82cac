//! One running copy of a script, within its limits.

use std::ops::Range;
use std::sync::Arc;

use retick_core::text::{printable, size};
use retick_runtime::marks::{BLOCK, PAGE};
use retick_runtime::{self as runtime, Cause, Trap, Vm};

use crate::abi::{Export, Lifted};
use crate::explanation::{Explanation, SourceTexts};
use crate::host::{Imports, Logger, WasiState};
use crate::journal::{Journal, Place};
use crate::link::{Linkage, Misfit};
use crate::wit::exports::Frames;
use crate::wit::{EXPORTS, TestMatch, World};
use crate::{Limits, LogLevel, ScriptError};

/// The fuel with which a script that has trapped lists its stack.
const STACK_FUEL: u64 = 50_000_000;

/// A script ready to be instantiated.
pub struct Program {
    code: Box<dyn runtime::Program>,
    linkage: Linkage,
    limits: Limits,
    sources: SourceTexts,
    /// Where each mutable global is in a snapshot.
    slots: Vec<Range<usize>>,
    /// The globals that can change after start-up.
    variable_globals: Vec<usize>,
}

impl Program {
    pub fn new(
        code: Box<dyn runtime::Program>,
        linkage: Linkage,
        limits: Limits,
        sources: SourceTexts,
    ) -> Self {
        let mut slots = Vec::new();
        let mut variable_globals = Vec::new();
        let mut next = 0;
        for (index, global) in linkage.globals.iter().enumerate() {
            slots.push(next..next + global.slots);
            next += global.slots;
            if global.is_variable {
                variable_globals.push(index);
            }
        }
        Self { code, linkage, limits, sources, slots, variable_globals }
    }

    /// The source files that it was made from, if it holds them.
    pub fn sources(&self) -> &SourceTexts {
        &self.sources
    }

    /// How a message names the limit on its fuel.
    fn frame_budget(&self) -> String {
        format!("{} a frame", self.limits.fuel)
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Whether it has this function at all, even of the wrong type.
    pub fn exports<E: Export>(&self) -> bool {
        !matches!(self.linkage.exports[E::INDEX], Err(Misfit::Missing))
    }

    /// How it implements an export, or why it does not.
    pub fn export<E: Export>(&self) -> Result<Lifted, ScriptError> {
        self.linkage.exports[E::INDEX].clone().map_err(|misfit| {
            ScriptError::Foreign(format!("its export `{}` {misfit}", EXPORTS[E::INDEX]))
        })
    }

    /// The slots after those of the globals, which hold [`WasiState`] if the script has it.
    fn wasi_slots(&self) -> Range<usize> {
        let start = self.slots.last().map_or(0, |slots| slots.end);
        start..start + if self.linkage.uses_wasi { 2 } else { 0 }
    }
}

/// The instances of a script's core modules, with all that the host keeps for them.
///
/// After a trap it may be in any state, and is of no more use.
pub struct Sandbox {
    program: Arc<Program>,
    vm: Box<dyn Vm>,
    logger: Logger,
    wasi: WasiState,
    /// The mutable globals as they were last read or set, in 64-bit slots. Those of WASI follow,
    /// and then the notes.
    globals: Vec<u64>,
}

impl Sandbox {
    pub fn new(program: &Arc<Program>) -> Result<Self, ScriptError> {
        let mut logger = Logger::default();
        let mut wasi = WasiState::INITIAL;
        let mut imports = imports(program, None, &mut logger, &mut wasi);
        let vm = program.code.instantiate(&mut imports, program.limits.fuel).map_err(|trap| {
            let cause = describe(&trap, &program.frame_budget(), &program.limits);
            let cause = without_stack(logger.panic.take(), cause, &trap);
            ScriptError::Failed { call: "start-up", cause }
        })?;
        let globals = vec![0; program.wasi_slots().end];
        let mut sandbox = Self { program: program.clone(), vm, logger, wasi, globals };
        for (global, slots) in program.slots.iter().enumerate() {
            read_global(&mut *sandbox.vm, global, &mut sandbox.globals[slots.clone()]);
        }
        Ok(sandbox)
    }

    /// Adds so many slots of *notes*, in which the host keeps what it must roll back with the
    /// script. They begin as zeros.
    pub fn with_notes(mut self, slots: usize) -> Self {
        self.globals.resize(self.program.wasi_slots().end + slots, 0);
        self
    }

    pub fn notes(&self) -> &[u64] {
        &self.globals[self.program.wasi_slots().end..]
    }

    pub fn notes_mut(&mut self) -> &mut [u64] {
        &mut self.globals[self.program.wasi_slots().end..]
    }

    pub fn vm(&self) -> &dyn Vm {
        &*self.vm
    }

    pub fn vm_mut(&mut self) -> &mut dyn Vm {
        &mut *self.vm
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Calls an export outside a frame, and logs what the script has said.
    pub fn ask<E: Export>(
        &mut self,
        parameters: E::Parameters<'_>,
    ) -> Result<E::Output, ScriptError> {
        self.ask_within::<E>(self.program.limits.fuel, parameters)
    }

    /// The same with so much fuel.
    pub fn ask_within<E: Export>(
        &mut self,
        fuel: u64,
        parameters: E::Parameters<'_>,
    ) -> Result<E::Output, ScriptError> {
        let function = self.program.export::<E>()?;
        let name = EXPORTS[E::INDEX].name;
        self.vm.set_fuel(fuel);
        let result = self.call::<E>(function, None, &parameters);
        for (level, line) in self.take_lines() {
            level.log(name, &line);
        }
        result.map_err(|trap| {
            let program = self.program.clone();
            let cause = self.explain_in(&trap, &format!("{fuel} a call"), &program.sources);
            ScriptError::Failed { call: name, cause: cause.to_string() }
        })
    }

    /// Prepares for the calls that run one system.
    pub fn begin_system(
        &mut self,
        world: &mut dyn World,
        fuel: u64,
        tick: u32,
    ) -> Result<(), Trap> {
        self.vm.set_fuel(fuel);
        if self.program.linkage.uses_wasi {
            self.wasi = WasiState::for_system(world, tick)?;
        }
        Ok(())
    }

    /// Calls an export with the fuel that is left.
    pub fn call<E: Export>(
        &mut self,
        function: Lifted,
        world: Option<&mut (dyn World + '_)>,
        parameters: &E::Parameters<'_>,
    ) -> Result<E::Output, Trap> {
        self.logger.panic = None;
        let mut imports = imports(&self.program, world, &mut self.logger, &mut self.wasi);
        let limit_bytes = self.program.limits.output_bytes;
        function.call::<E>(&mut *self.vm, &mut imports, parameters, limit_bytes)
    }

    /// Like [`call`](Self::call), for a unit test.
    pub fn call_as_test<E: Export>(
        &mut self,
        function: Lifted,
        game: &mut dyn TestMatch,
        parameters: &E::Parameters<'_>,
    ) -> Result<E::Output, Trap> {
        let mut imports = imports(&self.program, None, &mut self.logger, &mut self.wasi);
        imports.test_match = Some(game);
        let limit_bytes = self.program.limits.output_bytes;
        function.call::<E>(&mut *self.vm, &mut imports, parameters, limit_bytes)
    }

    pub fn set_fuel(&mut self, fuel: u64) {
        self.vm.set_fuel(fuel);
    }

    /// What the latest call has left of its fuel.
    pub fn fuel(&self) -> u64 {
        self.vm.fuel()
    }

    /// What the script has logged and printed since this was last called.
    pub fn take_lines(&mut self) -> Vec<(LogLevel, String)> {
        self.logger.lines.take()
    }

    /// Says why the latest call failed.
    pub fn explain(&mut self, trap: &Trap) -> Explanation {
        let program = self.program.clone();
        self.explain_in(trap, &program.frame_budget(), &program.sources)
    }

    /// The same for a call with another budget of fuel, or with other source files. It uses the
    /// script's own words if that left any.
    pub fn explain_in(&mut self, trap: &Trap, budget: &str, sources: &SourceTexts) -> Explanation {
        let own_words = self.logger.panic.take();
        let cause = describe(trap, budget, &self.program.limits);
        let Ok(function) = self.program.export::<Frames>() else {
            return Explanation::plain(without_stack(own_words, cause, trap));
        };
        // The instance may be in any state, so this may trap too. There is then no stack to show.
        self.vm.set_fuel(STACK_FUEL);
        let frames = self.call::<Frames>(function, None, &()).unwrap_or_default();
        Explanation::located(&own_words.unwrap_or(cause), frames, sources)
    }

    /// All of its state but its memories, as 64-bit slots.
    pub fn globals(&mut self) -> &[u64] {
        for &global in &self.program.variable_globals {
            let slots = self.program.slots[global].clone();
            read_global(&mut *self.vm, global, &mut self.globals[slots]);
        }
        if let [now_nanos, random] = &mut self.globals[self.program.wasi_slots()] {
            *now_nanos = self.wasi.now_nanos;
            *random = self.wasi.random;
        }
        &self.globals
    }

    /// Overwrites what [`globals`](Self::globals) gives, with as many slots.
    pub fn set_globals(&mut self, wanted: &[u64]) {
        // Reading them first shows which differ, and most do not.
        if self.globals() == wanted {
            return;
        }
        for (global, slots) in self.program.slots.iter().enumerate() {
            let wanted = &wanted[slots.clone()];
            let known = &mut self.globals[slots.clone()];
            if known != wanted {
                let high = wanted.get(1).copied().unwrap_or(0);
                self.vm.set_global(global, u128::from(wanted[0]) | u128::from(high) << 64);
                read_global(&mut *self.vm, global, known);
            }
        }
        if let [now_nanos, random] = wanted[self.program.wasi_slots()] {
            self.wasi = WasiState { now_nanos, random };
        }
        let notes = &wanted[self.program.wasi_slots().end..];
        self.notes_mut().copy_from_slice(notes);
    }

    /// Grows a memory to exactly this length.
    pub fn grow(&mut self, memory: usize, len: usize) -> Result<(), ScriptError> {
        let pages = len.saturating_sub(self.memory_len(memory)) / PAGE;
        let cause = match self.vm.grow(memory, pages) {
            Ok(()) if self.memory_len(memory) == len => return Ok(()),
            Err(trap) if *trap.cause() == Cause::MemoryLimit => {
                describe(&trap, &self.program.frame_budget(), &self.program.limits)
            }
            _ => format!("its memory cannot have {len} bytes"),
        };
        Err(ScriptError::Failed { call: "a restore", cause })
    }

    pub fn memories(&self) -> usize {
        self.program.linkage.memories
    }

    pub fn memory_len(&self, memory: usize) -> usize {
        self.vm.memory_len(memory)
    }

    /// Some blocks that a memory has.
    pub fn blocks(&self, memory: usize, blocks: Range<usize>) -> &[u8] {
        let addresses = blocks.start * BLOCK..blocks.end * BLOCK;
        self.vm.bytes(memory, addresses).expect("callers stay within the memory")
    }

    /// Overwrites a block with the journal's latest version of it.
    pub fn restore(&mut self, journal: &Journal, place: Place) {
        let block = journal.block(place);
        // A rewind may list a block that is now past the memory's end.
        if !block.is_empty() {
            let start = place.index * BLOCK;
            self.vm.unmarked_mut(place.region, start..start + block.len()).copy_from_slice(block);
        }
    }
}

fn imports<'a, 'w>(
    program: &'a Program,
    world: Option<&'a mut (dyn World + 'w)>,
    logger: &'a mut Logger,
    wasi: &'a mut WasiState,
) -> Imports<'a, 'w> {
    let functions = &program.linkage.host_functions;
    Imports {
        functions,
        world,
        test_match: None,
        logger,
        wasi,
        limit_bytes: program.limits.output_bytes,
    }
}

/// Copies a global into its one or two slots, the low half first.
fn read_global(vm: &mut dyn Vm, global: usize, slots: &mut [u64]) {
    let bits = vm.global(global);
    slots[0] = bits as u64;
    if let Some(high) = slots.get_mut(1) {
        *high = (bits >> 64) as u64;
    }
}

/// A trap in words. `budget` names the limit on the call's fuel.
fn describe(trap: &Trap, budget: &str, limits: &Limits) -> String {
    let cause = match trap.cause() {
        Cause::OutOfFuel => format!("{trap} (the limit is {budget})"),
        Cause::MemoryLimit => format!("{trap} of {}", size(limits.memory_bytes)),
        _ => trap.to_string(),
    };
    printable(&cause, 1000)
}

/// The message for a script that cannot list its stack. The name of the WebAssembly function is then
/// the best that there is.
fn without_stack(own_words: Option<String>, cause: String, trap: &Trap) -> String {
    // A toolchain's own adapters mean nothing to the script's author.
    let function = trap.function().filter(|name| !name.starts_with("adapter "));
    match (own_words, function) {
        (Some(message), _) => format!("panicked: {message}"),
        (None, Some(name)) => format!("{cause}, in `{}`", printable(name, 500)),
        (None, None) => cause,
    }
}

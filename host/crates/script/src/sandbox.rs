//! One running copy of a script, within its limits.

use std::ops::Range;
use std::sync::OnceLock;

use retick_core::text::{printable, size};
use wasmtime::component::{ComponentNamedList, InstancePre, Lift, Lower, TypedFunc};
use wasmtime::{ResourceLimiter, Store, Trap, WasmBacktrace, bail};

use crate::imports::World;
use crate::inspect::VERSION;
use crate::lines::Lines;
use crate::memory::{OwnedStore, Template};
use crate::{Limits, ScriptError, rewrite};

const WASM_PAGE: usize = 1 << 16;
const MAX_TABLE_ELEMENTS: usize = 1_000_000;
/// For our own appended functions, which have no loops.
const HELPER_FUEL: u64 = 1 << 40;

/// A script ready to be instantiated.
pub struct Program {
    pub linked: InstancePre<Context>,
    /// How many 64-bit slots its mutable globals take.
    pub slots: usize,
    pub limits: Limits,
    /// Each memory as instantiation leaves it, which is the same every time.
    templates: OnceLock<Vec<Option<Template>>>,
}

impl Program {
    pub fn new(linked: InstancePre<Context>, slots: usize, limits: Limits) -> Self {
        Self { linked, slots, limits, templates: OnceLock::new() }
    }
}

/// What the imports can reach.
pub struct Context {
    /// The match, during a frame.
    pub world: Option<Box<dyn World>>,
    pub lines: Lines,
    /// The message that the script gave before it trapped.
    pub panic: Option<String>,
    /// The mutable globals as of the last sync.
    pub globals: Vec<u64>,
    limits: Limits,
    memory_bytes: usize,
    table_elements: usize,
}

/// The type of the exports [`rewrite::SET`] and [`rewrite::GROW`].
type ExportPair = TypedFunc<(u32, u64), ()>;
/// The export `systems.run`.
pub type Run<'a> = TypedFunc<(u32, u32, &'a [u32], &'a [&'a [u32]]), (Vec<Vec<u32>>,)>;

/// An instance with a wasmtime `Store` of its own, since a trap makes a whole `Store` unusable.
pub struct Sandbox {
    owned: OwnedStore<Context>,
    instance: wasmtime::component::Instance,
    sync: TypedFunc<(), ()>,
    set: ExportPair,
    grow: ExportPair,
}

impl Sandbox {
    pub fn new(program: &Program) -> Result<Self, ScriptError> {
        let Program { linked, slots, limits, templates } = program;
        let context = Context {
            world: None,
            lines: Lines::default(),
            panic: None,
            globals: vec![0; *slots],
            limits: *limits,
            memory_bytes: 0,
            table_elements: 0,
        };
        let mut store = Store::new(linked.engine(), context);
        store.limiter(|context| context);
        // This bounds how much wasmtime copies out of the script for one call.
        store.set_hostcall_fuel(limits.output_bytes);
        let (mut owned, parts) = OwnedStore::instantiate(store, |store| {
            store.set_fuel(limits.fuel)?;
            let instance = linked.instantiate(&mut *store)?;
            let sync = instance.get_typed_func(&mut *store, rewrite::SYNC)?;
            let set = instance.get_typed_func(&mut *store, rewrite::SET)?;
            let grow = instance.get_typed_func(store, rewrite::GROW)?;
            wasmtime::error::Ok((instance, sync, set, grow))
        });
        let (instance, sync, set, grow) =
            parts.map_err(|error| failed("start-up", &error, owned.store()))?;
        // The first instance makes the templates, and every instance then shares their pages.
        let templates = templates.get_or_init(|| owned.templates());
        let no_room = |error| ScriptError::Failed {
            call: "start-up",
            cause: format!("no room for its memory: {error}"),
        };
        Ok(Self { owned: owned.share(templates).map_err(no_room)?, instance, sync, set, grow })
    }

    pub fn store(&mut self) -> &mut Store<Context> {
        self.owned.store()
    }

    /// Looks up the export `systems.run`.
    pub fn systems(&mut self) -> Result<Run<'static>, ScriptError> {
        self.export("systems", "run")
    }

    /// Calls an export that has one result, outside a frame. After an error the sandbox is of no
    /// more use.
    pub fn ask<P, R>(
        &mut self,
        interface: &str,
        call: &'static str,
        parameters: P,
    ) -> Result<R, ScriptError>
    where
        P: ComponentNamedList + Lower,
        R: Lift + 'static,
    {
        self.call(interface, call, parameters).map(|(result,)| result)
    }

    /// As [`ask`](Self::ask), with the list of results.
    pub fn call<P, R>(
        &mut self,
        interface: &str,
        call: &'static str,
        parameters: P,
    ) -> Result<R, ScriptError>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift + 'static,
    {
        let function = self.export::<P, R>(interface, call)?;
        let store = self.store();
        let fuel = store.data().limits.fuel;
        let result = store.set_fuel(fuel).and_then(|()| function.call(&mut *store, parameters));
        for (level, line) in store.data_mut().lines.take() {
            level.log(call, &line);
        }
        result.map_err(|error| failed(call, &error, store))
    }

    /// Whether it exports this interface of the contract.
    pub fn exports(&mut self, interface: &str) -> bool {
        let instance = self.instance;
        instance
            .get_export_index(self.store(), None, &format!("retick:rules/{interface}@{VERSION}"))
            .is_some()
    }

    fn export<P, R>(&mut self, interface: &str, name: &str) -> Result<TypedFunc<P, R>, ScriptError>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift,
    {
        let instance = self.instance;
        let store = self.store();
        let misfit =
            |why: String| ScriptError::Foreign(format!("its export `{interface}.{name}` {why}"));
        let index = instance
            .get_export_index(&mut *store, None, &format!("retick:rules/{interface}@{VERSION}"))
            .and_then(|parent| instance.get_export_index(&mut *store, Some(&parent), name))
            .ok_or_else(|| misfit("is missing".into()))?;
        let function = instance.get_typed_func(store, index);
        function.map_err(|error| {
            misfit(format!("has the wrong type: {}", printable(&format!("{error:#}"), 500)))
        })
    }

    /// The mutable globals, one word for each slot.
    pub fn globals(&mut self) -> Result<&[u64], ScriptError> {
        let sync = self.sync;
        self.help(|store| sync.call(store, ()))?;
        Ok(&self.owned.data().globals)
    }

    /// Overwrites the mutable globals.
    pub fn set_globals(&mut self, wanted: &[u64]) -> Result<(), ScriptError> {
        // Sync first, so that only the slots that differ need a call.
        self.globals()?;
        let set = self.set;
        for (slot, &bits) in wanted.iter().enumerate() {
            let known = &mut self.store().data_mut().globals[slot];
            if *known != bits {
                *known = bits;
                self.help(|store| set.call(store, (slot as u32, bits)))?;
            }
        }
        Ok(())
    }

    /// Grows a memory to exactly this length.
    pub fn grow(&mut self, memory: usize, len: usize) -> Result<(), ScriptError> {
        let grow = self.grow;
        let pages = len.saturating_sub(self.memory(memory).len()) / WASM_PAGE;
        self.help(|store| grow.call(store, (memory as u32, pages as u64)))?;
        // The helper ignores a failure of `memory.grow`, so the length is the only sign of one.
        if self.memory(memory).len() == len {
            return Ok(());
        }
        Err(ScriptError::Failed {
            call: "a restore",
            cause: format!("its memory cannot have {len} bytes"),
        })
    }

    /// Calls a function that the rewriting has added, with ample fuel.
    fn help(
        &mut self,
        call: impl FnOnce(&mut Store<Context>) -> wasmtime::Result<()>,
    ) -> Result<(), ScriptError> {
        let store = self.store();
        store
            .set_fuel(HELPER_FUEL)
            .and_then(|()| call(store))
            .map_err(|error| failed("a snapshot", &error, store))
    }

    pub fn memories(&self) -> usize {
        self.owned.memories()
    }

    pub fn memory(&self, index: usize) -> &[u8] {
        self.owned.memory(index)
    }

    pub fn memory_mut(&mut self, index: usize) -> &mut [u8] {
        self.owned.memory_mut(index)
    }

    pub fn written(&self, index: usize, rearm: bool, ranges: &mut Vec<Range<usize>>) {
        self.owned.written(index, rearm, ranges);
    }
}

fn failed(call: &'static str, error: &wasmtime::Error, store: &mut Store<Context>) -> ScriptError {
    ScriptError::Failed { call, cause: explain(error, store) }
}

/// Says why a call failed, in the script's own words if it left any.
pub fn explain(error: &wasmtime::Error, store: &mut Store<Context>) -> String {
    let Context { panic, limits, .. } = store.data_mut();
    if let Some(message) = panic.take() {
        return format!("panicked: {message}");
    }
    let cause = match (error.downcast_ref::<Trap>(), error.root_cause().to_string()) {
        (Some(Trap::OutOfFuel), _) => {
            format!("ran out of fuel (the limit is {} a frame)", limits.fuel)
        }
        (Some(Trap::StackOverflow), _) => "overflowed its stack".into(),
        (Some(Trap::MemoryOutOfBounds), _) => {
            "accessed memory out of bounds, or overflowed its stack there".into()
        }
        // This is no `Trap`, so it is recognised by its text.
        (_, cause) if cause.contains("fuel allocated for hostcalls") => {
            format!("passed the host more than the limit of {}", size(limits.output_bytes))
        }
        (_, cause) => cause,
    };
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    // A toolchain's own adapters mean nothing to the script's author.
    let function = frames
        .first()
        .and_then(|frame| frame.func_name())
        .filter(|name| !name.starts_with("adapter "));
    let place = function.map(|name| format!(", in `{name}`"));
    printable(&(cause + &place.unwrap_or_default()), 1000)
}

impl ResourceLimiter for Context {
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
        self.memory_bytes = self.memory_bytes.saturating_add(desired - current);
        if self.memory_bytes > self.limits.memory_bytes {
            bail!("asked for more memory than the limit of {}", size(self.limits.memory_bytes));
        }
        Ok(true)
    }

    /// The same holds when it is the host that has no memory left.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if error.is::<std::io::Error>() { Err(error) } else { Ok(()) }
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

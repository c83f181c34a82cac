//! A script as it comes, on wasmtime's component runtime.

#![allow(unsafe_code, reason = "that runtime gives no access to memories, so we supply them")]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

use retick_script::Limits;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Instance, InstancePre, Linker, Val};
use wasmtime::{Config, Engine, LinearMemory, MemoryCreator, MemoryType, Result, Store, ensure};

use crate::world::Exchange;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .memory_init_cow(false)
        .memory_reservation(0)
        .memory_guard_size(0)
        .with_host_memory(Arc::new(Creator));
    Engine::new(&config).unwrap()
});

/// The calls that the script is expected to make, with their answers.
type Expected = VecDeque<Exchange>;

pub fn compile(bytes: &[u8]) -> InstancePre<Expected> {
    let component = Component::new(&ENGINE, bytes).unwrap();
    let mut linker = Linker::<Expected>::new(&ENGINE);
    for (interface, import) in component.component_type().imports(&ENGINE) {
        let ComponentItem::ComponentInstance(functions) = import.ty else { continue };
        let mut instance = linker.instance(interface).unwrap();
        for (name, item) in functions.exports(&ENGINE) {
            if !matches!(item.ty, ComponentItem::ComponentFunc(_)) {
                continue;
            }
            let is_log = interface.starts_with("retick:rules/log@");
            let called = name.to_owned();
            let defined = instance.func_new(name, move |mut store, _, arguments, results| {
                if is_log {
                    return Ok(());
                }
                // A panic, since an error would pass for a trap of the script.
                let expected = store.data_mut().pop_front().expect("ours made no such call");
                assert_eq!((&called, arguments), (&expected.name, &expected.arguments[..]));
                results.fill(expected.answer);
                Ok(())
            });
            defined.unwrap();
        }
    }
    linker.instantiate_pre(&component).unwrap()
}

pub struct Reference {
    store: Store<Expected>,
    instance: Instance,
    memories: Vec<Bytes>,
}

impl Reference {
    pub fn new(compiled: &InstancePre<Expected>) -> Self {
        let mut store = Store::new(&ENGINE, Expected::new());
        store.set_fuel(Limits::DEFAULT.fuel).unwrap();
        let instance = compiled.instantiate(&mut store).unwrap();
        Self { store, instance, memories: CREATED.take() }
    }

    /// Calls `INTERFACE.FUNCTION`, which must make exactly these calls in turn.
    pub fn call(&mut self, name: &str, arguments: &[Val], calls: Vec<Exchange>) -> Result<Val> {
        let (interface, name) = name.split_once('.').unwrap();
        let interface = format!("retick:rules/{interface}@1.0.0");
        let parent = self.instance.get_export_index(&mut self.store, None, &interface);
        let index = self.instance.get_export_index(&mut self.store, parent.as_ref(), name);
        let function = self.instance.get_func(&mut self.store, index.unwrap()).unwrap();
        let mut results = vec![Val::Bool(false); function.ty(&self.store).results().len()];

        *self.store.data_mut() = calls.into();
        self.store.set_fuel(Limits::DEFAULT.fuel)?;
        function.call(&mut self.store, arguments, &mut results)?;
        assert!(self.store.data().is_empty(), "ours made more calls: {:?}", self.store.data());
        Ok(results.pop().unwrap_or(Val::Tuple(Vec::new())))
    }

    pub fn memories(&self) -> Vec<Vec<u8>> {
        let copy = |memory: &Bytes| bytemuck::cast_slice(&memory.0.lock().unwrap()).to_vec();
        self.memories.iter().map(copy).collect()
    }
}

thread_local! {
    static CREATED: RefCell<Vec<Bytes>> = const { RefCell::new(Vec::new()) };
}

/// One memory, in words so that it is aligned.
#[derive(Clone, Default)]
struct Bytes(Arc<Mutex<Vec<u128>>>);

// SAFETY: the list holds `byte_size` bytes, and moves only when it grows.
unsafe impl LinearMemory for Bytes {
    fn byte_size(&self) -> usize {
        size_of_val(&self.0.lock().unwrap()[..])
    }

    fn byte_capacity(&self) -> usize {
        self.byte_size()
    }

    fn grow_to(&mut self, bytes: usize) -> Result<()> {
        ensure!(bytes <= Limits::DEFAULT.memory_bytes, "too much memory");
        self.0.lock().unwrap().resize(bytes / size_of::<u128>(), 0);
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.lock().unwrap().as_mut_ptr().cast()
    }
}

struct Creator;

// SAFETY: the engine is set up for memories that have no guard and may move.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        _: Option<usize>,
        _: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let mut memory = Bytes::default();
        memory.grow_to(minimum).unwrap();
        CREATED.with_borrow_mut(|created| created.push(memory.clone()));
        Ok(Box::new(memory))
    }
}

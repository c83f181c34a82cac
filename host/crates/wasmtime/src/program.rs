//! Linking a plan's compiled modules, and creating its instances.

use std::sync::OnceLock;

use retick_runtime::{CompileError, Export, Host, Item, Plan, Program, Trap, Vm};
use wasmtime::{Engine, Extern, Func, Instance, ModuleExport, Store};

use crate::calls::{self, Function, HostFunctionType};
use crate::compiler::SharedModule;
use crate::memory::{self, OwnedMemory, Template};
use crate::vm::{Context, State};

/// A plan in which every name has been looked up, since a rollback may instantiate it again.
pub struct Linked {
    engine: Engine,
    modules: Vec<SharedModule>,
    instances: Vec<Step>,
    host_functions: Vec<HostFunctionType>,
    functions: Vec<Source>,
    memories: Vec<Source>,
    globals: Vec<Source>,
    memory_bytes: usize,
    /// Each memory as instantiation leaves it, which is the same every time.
    templates: OnceLock<Vec<Option<Template>>>,
}

/// How to create one instance.
struct Step {
    module: usize,
    imports: Vec<Source>,
}

/// Where an [`Item`] comes from.
enum Source {
    Export { instance: usize, export: ModuleExport },
    HostFunction(usize),
}

/// What has been created so far.
struct Created {
    host_functions: Vec<Func>,
    instances: Vec<Instance>,
}

impl Linked {
    pub fn new(
        engine: &Engine,
        modules: Vec<SharedModule>,
        plan: Plan,
        memory_bytes: usize,
    ) -> Result<Self, CompileError> {
        let find_export = |Export { instance, name }: &Export| {
            let module = &modules[plan.instances[*instance].module].module;
            let export = module
                .get_export_index(name)
                .ok_or_else(|| CompileError(format!("a module does not export `{name}`")))?;
            Ok(Source::Export { instance: *instance, export })
        };
        let find_item = |item: &Item| match item {
            Item::Export(export) => find_export(export),
            Item::HostFunction(index) => Ok(Source::HostFunction(*index)),
        };

        let mut instances = Vec::new();
        for instance in &plan.instances {
            let imports = instance.imports.iter().map(find_item).collect::<Result<_, _>>()?;
            instances.push(Step { module: instance.module, imports });
        }
        let functions = plan.functions.iter().map(find_item).collect::<Result<_, _>>()?;
        let memories = plan.memories.iter().map(find_export).collect::<Result<_, _>>()?;
        let globals = plan.globals.iter().map(find_export).collect::<Result<_, _>>()?;
        let host_functions = plan
            .host_functions
            .into_iter()
            .map(|signature| HostFunctionType::new(engine, signature))
            .collect();
        Ok(Self {
            engine: engine.clone(),
            modules,
            instances,
            host_functions,
            functions,
            memories,
            globals,
            memory_bytes,
            templates: OnceLock::new(),
        })
    }

    fn create_instances(&self, store: &mut Store<State>, host: &mut dyn Host) -> Result<(), Trap> {
        let host_functions = self.host_functions.iter().enumerate();
        let host_functions = host_functions.map(|(index, ty)| ty.create(store, index)).collect();
        let mut created = Created { host_functions, instances: Vec::new() };

        for step in &self.instances {
            let imports = step.imports.iter().filter_map(|source| created.get(store, source));
            let imports: Vec<_> = imports.collect();
            let module = &self.modules[step.module].module;
            let (instance, memories) = memory::created_by(|| {
                calls::with_host(store, Some(host), |store| Instance::new(store, module, &imports))
            });
            created.instances.push(instance?);
            store.data_mut().memories.extend(memories);
            // The next instance's start function may call the host, which then needs these.
            self.find_functions(store, &created)?;
        }
        for source in &self.memories {
            let memory = created.get(store, source).and_then(Extern::into_memory);
            store.data_mut().memory_handles.extend(memory);
        }
        for source in &self.globals {
            let global = created.get(store, source).and_then(Extern::into_global);
            store.data_mut().globals.extend(global);
        }
        Ok(())
    }

    /// Adds to the store's state the functions that the instances so far export.
    fn find_functions(&self, store: &mut Store<State>, created: &Created) -> Result<(), Trap> {
        for (index, source) in self.functions.iter().enumerate() {
            if store.data().functions[index].is_none()
                && let Some(Extern::Func(function)) = created.get(store, source)
            {
                store.data_mut().functions[index] = Some(Function::new(store, function)?);
            }
        }
        Ok(())
    }
}

impl Created {
    /// The item, unless its instance is still to come.
    fn get(&self, store: &mut Store<State>, source: &Source) -> Option<Extern> {
        match source {
            Source::HostFunction(index) => Some(self.host_functions[*index].into()),
            Source::Export { instance, export } => {
                self.instances.get(*instance)?.get_module_export(store, export)
            }
        }
    }
}

impl Program for Linked {
    fn instantiate(&self, host: &mut dyn Host, fuel: u64) -> Result<Box<dyn Vm>, Trap> {
        // Each guest has a store of its own, since a store frees nothing until it is dropped.
        let state = State::new(self.functions.len(), self.memory_bytes);
        let mut store = Store::new(&self.engine, state);
        store.limiter(|state| &mut state.limiter);
        store.set_fuel(fuel).expect("the engine counts fuel");
        self.create_instances(&mut store, host)?;

        // The first guest makes the templates, and every guest then shares their pages.
        let memories = &mut store.data_mut().memories;
        let templates =
            self.templates.get_or_init(|| memories.iter().map(OwnedMemory::template).collect());
        for (memory, template) in memories.iter_mut().zip(templates) {
            if let Some(template) = template {
                let no_room = |error| Trap::new(format!("no room for its memory: {error}"));
                memory.share(template).map_err(no_room)?;
            }
        }
        Ok(Box::new(Context(store)))
    }
}

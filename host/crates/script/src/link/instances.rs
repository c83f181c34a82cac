//! Following a flattened component's steps, and noting the instances and the state that they make.

use std::collections::HashMap;
use std::sync::Arc;

use retick_runtime::{Export, Instantiation, Item, Plan};
use wasm_encoder::{
    ConstExpr, ExportKind, ExportSection, GlobalSection, GlobalType, Module, ValType,
};
use wasmtime_environ::component::{
    ComponentTranslation, ComponentTypes, CoreDef, CoreExport, ExportItem, GlobalInitializer,
    InstantiateModule, RuntimeComponentInstanceIndex, RuntimeImportIndex, TrampolineIndex,
};
use wasmtime_environ::{EntityIndex, ModuleTranslation, PrimaryMap, StaticModuleIndex};

use super::rewritten::{RewriteCache, Rewritten};
use super::{Global, Linkage, Linked, unsupported};
use crate::ScriptError;
use crate::rewrite::{global_name, memory_name};

const MAX_SLOTS: usize = 10_000;
const MAX_MEMORIES: usize = 16;

/// The export of [`flag_module`].
const FLAG: &str = "may-leave";

type Modules<'a> = PrimaryMap<StaticModuleIndex, ModuleTranslation<'a>>;

/// Builds a plan and its linkage. Numbers without a type of their own are indexes into the plan.
pub struct Linker<'a> {
    pub translation: &'a ComponentTranslation,
    pub types: &'a ComponentTypes,
    sources: &'a Modules<'a>,
    cache: &'a RewriteCache,
    pub plan: Plan,
    pub linkage: Linkage,
    modules: HashMap<StaticModuleIndex, LinkedModule>,
    flags: HashMap<RuntimeComponentInstanceIndex, Export>,
    pub host_functions: HashMap<TrampolineIndex, usize>,
    // The translation numbers each of these kinds in the order of its steps.
    instances: Vec<LinkedInstance>,
    pub imports: Vec<RuntimeImportIndex>,
    pub memories: Vec<usize>,
    pub reallocs: Vec<usize>,
    pub post_returns: Vec<usize>,
}

struct LinkedModule {
    index: usize,
    rewritten: Arc<Rewritten>,
    export_names: HashMap<EntityIndex, String>,
}

/// An instance, with its memories and globals by their indexes in its module.
struct LinkedInstance {
    index: usize,
    module: StaticModuleIndex,
    memories: Vec<usize>,
    /// `None` for one that is no part of the state.
    globals: Vec<Option<usize>>,
}

impl<'a> Linker<'a> {
    pub fn new(
        translation: &'a ComponentTranslation,
        sources: &'a Modules<'a>,
        types: &'a ComponentTypes,
        cache: &'a RewriteCache,
    ) -> Self {
        Self {
            translation,
            types,
            sources,
            cache,
            plan: Plan::default(),
            linkage: Linkage::default(),
            modules: HashMap::new(),
            flags: HashMap::new(),
            host_functions: HashMap::new(),
            instances: Vec::new(),
            imports: Vec::new(),
            memories: Vec::new(),
            reallocs: Vec::new(),
            post_returns: Vec::new(),
        }
    }

    pub fn link(mut self) -> Result<Linked, ScriptError> {
        for step in &self.translation.component.initializers {
            self.follow(step)?;
        }
        self.link_exports()?;
        self.linkage.memories = self.plan.memories.len();
        let modules = self.modules.into_values().map(|module| module.rewritten).collect();
        Ok(Linked { plan: self.plan, linkage: self.linkage, modules })
    }

    fn follow(&mut self, step: &GlobalInitializer) -> Result<(), ScriptError> {
        match step {
            GlobalInitializer::InstantiateModule(InstantiateModule::Static(module, imports), _) => {
                self.instantiate(*module, imports)?;
                self.check_limits()?;
            }
            GlobalInitializer::LowerImport { import, .. } => self.imports.push(*import),
            GlobalInitializer::ExtractMemory(memory) => {
                let (instance, index) = self.resolve(&memory.export)?;
                self.memories.push(instance.memories[index.as_u32() as usize]);
            }
            GlobalInitializer::ExtractRealloc(realloc) => {
                let function = self.function(&realloc.def)?;
                self.reallocs.push(function);
            }
            GlobalInitializer::ExtractPostReturn(post_return) => {
                let function = self.function(&post_return.def)?;
                self.post_returns.push(function);
            }
            // Inspection has refused all that leads to these.
            _ => return unsupported("resources, callbacks or imported modules"),
        }
        Ok(())
    }

    fn instantiate(
        &mut self,
        module: StaticModuleIndex,
        imports: &[CoreDef],
    ) -> Result<(), ScriptError> {
        self.add_module(module)?;
        let items = imports.iter().map(|import| self.item(import)).collect::<Result<_, _>>()?;
        let index = self.plan.instances.len();
        let mut instance =
            LinkedInstance { index, module, memories: Vec::new(), globals: Vec::new() };
        // A module numbers what it imports before what it defines.
        for import in imports {
            self.inherit(import, &mut instance)?;
        }

        let LinkedModule { index: module, rewritten, .. } = &self.modules[&module];
        let state = &rewritten.state;
        self.plan.instances.push(Instantiation { module: *module, imports: items });
        for &memory in &state.memories {
            instance.memories.push(self.plan.memories.len());
            self.plan.memories.push(Export { instance: index, name: memory_name(memory) });
        }
        instance.globals.resize(state.global_count, None);
        for global in &state.mutable_globals {
            instance.globals[global.index as usize] = Some(self.plan.globals.len());
            self.plan.globals.push(Export { instance: index, name: global_name(global.index) });
            self.linkage.globals.push(Global { slots: global.slots, is_variable: false });
        }
        for &assigned in &state.assigned_globals {
            if let Some(global) = instance.globals[assigned as usize] {
                self.linkage.globals[global].is_variable = true;
            }
        }
        self.instances.push(instance);
        Ok(())
    }

    /// Notes which of the plan's memories or globals an import is, if it is either.
    fn inherit(&self, import: &CoreDef, instance: &mut LinkedInstance) -> Result<(), ScriptError> {
        match import {
            CoreDef::Export(export) => match self.resolve(export)? {
                (owner, EntityIndex::Memory(memory)) => {
                    instance.memories.push(owner.memories[memory.as_u32() as usize]);
                }
                (owner, EntityIndex::Global(global)) => {
                    instance.globals.push(owner.globals[global.as_u32() as usize]);
                }
                _ => {}
            },
            CoreDef::InstanceFlags(_) => instance.globals.push(None),
            _ => {}
        }
        Ok(())
    }

    fn add_module(&mut self, module: StaticModuleIndex) -> Result<(), ScriptError> {
        if self.modules.contains_key(&module) {
            return Ok(());
        }
        let source = &self.sources[module];
        let rewritten = self.cache.rewrite(source.wasm)?;
        let export_names = source.module.exports.iter();
        let export_names = export_names
            .map(|(name, entity)| (*entity, source.module.strings[*name].to_owned()))
            .collect();
        let index = self.plan.modules.len();
        self.plan.modules.push(rewritten.bytes.clone());
        self.modules.insert(module, LinkedModule { index, rewritten, export_names });
        Ok(())
    }

    fn check_limits(&self) -> Result<(), ScriptError> {
        let slots: usize = self.linkage.globals.iter().map(|global| global.slots).sum();
        let problem = if slots > MAX_SLOTS {
            format!("more than {MAX_SLOTS} mutable globals. Keep them in memory")
        } else if self.plan.memories.len() > MAX_MEMORIES {
            format!("more than {MAX_MEMORIES} memories. Link it with one")
        } else {
            return Ok(());
        };
        Err(ScriptError::Unsupported(problem))
    }

    /// Adds a function to those that the host calls.
    pub fn function(&mut self, definition: &CoreDef) -> Result<usize, ScriptError> {
        let item = self.item(definition)?;
        self.plan.functions.push(item);
        Ok(self.plan.functions.len() - 1)
    }

    fn item(&mut self, definition: &CoreDef) -> Result<Item, ScriptError> {
        match definition {
            CoreDef::Export(export) => {
                let (instance, entity) = self.resolve(export)?;
                let name = self.modules[&instance.module].export_names[&entity].clone();
                Ok(Item::Export(Export { instance: instance.index, name }))
            }
            CoreDef::Trampoline(index) => self.host_function(*index).map(Item::HostFunction),
            CoreDef::InstanceFlags(component) => Ok(Item::Export(self.flag(*component))),
            CoreDef::UnsafeIntrinsic(intrinsic) => {
                self.intrinsic(*intrinsic).map(Item::HostFunction)
            }
            CoreDef::TaskMayBlock => unsupported("asynchronous adapters"),
        }
    }

    fn resolve<T: Copy>(
        &self,
        export: &CoreExport<T>,
    ) -> Result<(&LinkedInstance, T), ScriptError> {
        let ExportItem::Index(index) = export.item else { return unsupported("imported modules") };
        Ok((&self.instances[export.instance.as_u32() as usize], index))
    }

    /// The global that says whether a part of a composed component may call another. Adapters clear
    /// it while they run that part's allocator. It is set between calls, so no snapshot needs it.
    fn flag(&mut self, component: RuntimeComponentInstanceIndex) -> Export {
        let Plan { modules, instances, .. } = &mut self.plan;
        let create = || {
            instances.push(Instantiation { module: modules.len(), imports: Vec::new() });
            modules.push(flag_module());
            Export { instance: instances.len() - 1, name: FLAG.into() }
        };
        self.flags.entry(component).or_insert_with(create).clone()
    }
}

/// A module that has nothing but one global, which is set.
fn flag_module() -> Vec<u8> {
    let mut globals = GlobalSection::new();
    let ty = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
    globals.global(ty, &ConstExpr::i32_const(1));
    let mut exports = ExportSection::new();
    exports.export(FLAG, ExportKind::Global, 0);
    let mut module = Module::new();
    module.section(&globals).section(&exports);
    module.finish()
}

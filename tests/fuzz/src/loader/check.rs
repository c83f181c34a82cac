//! A runtime that checks what the loader hands to it, in place of compiling it.

use retick_runtime::{
    CompileError, Export, Item, MAX_PARAMETERS, Plan, Program, Runtime, Tracking,
};
use wasmparser::Validator;
use wasmparser::types::{EntityType, Types};

/// The error with which every script that gets this far is refused.
pub const CHECKED: &str = "its plan is sound";

/// The errors of a module that left no room for the exports or the locals that the rewriter adds.
/// The compiler refuses it, which harms nobody.
const NO_ROOM: [&str; 2] = ["duplicate export name `retick:", "too many locals"];

pub struct CheckingRuntime;

impl Runtime for CheckingRuntime {
    fn compile(&self, plan: Plan, _threads: usize) -> Result<Box<dyn Program>, CompileError> {
        let modules = plan.modules.iter().map(|module| validate(module));
        let modules = modules.collect::<Result<Vec<_>, _>>()?;
        check_links(&plan, &modules);
        Err(CompileError(CHECKED.into()))
    }

    fn tracking(&self) -> &Tracking {
        &Tracking::Kernel
    }
}

/// The module was valid before it was rewritten, and so must be now.
fn validate(module: &[u8]) -> Result<Types, CompileError> {
    match Validator::new().validate_all(module) {
        Ok(types) => Ok(types),
        Err(error) if NO_ROOM.iter().any(|start| error.message().starts_with(start)) => {
            Err(CompileError(error.to_string()))
        }
        Err(error) => panic!("a rewritten module is not valid: {error}"),
    }
}

/// Checks what a runtime takes on trust: that each index and name in the plan finds something.
fn check_links(plan: &Plan, modules: &[Types]) {
    let type_of = |export: &Export| {
        let module = modules[plan.instances[export.instance].module].as_ref();
        let found = module.core_exports().unwrap().find(|(name, _)| *name == export.name);
        found.expect("the plan names a missing export").1
    };
    for (index, instance) in plan.instances.iter().enumerate() {
        for import in &instance.imports {
            match import {
                Item::Export(export) => {
                    assert!(export.instance < index, "an instance needs a later one");
                    type_of(export);
                }
                Item::HostFunction(function) => assert!(*function < plan.host_functions.len()),
            }
        }
    }
    for function in &plan.functions {
        if let Item::Export(export) = function {
            assert!(matches!(type_of(export), EntityType::Func(_)));
        }
    }
    for memory in &plan.memories {
        assert!(matches!(type_of(memory), EntityType::Memory(_)));
    }
    for global in &plan.globals {
        assert!(matches!(type_of(global), EntityType::Global(global) if global.mutable));
    }
    for signature in &plan.host_functions {
        assert!(signature.parameters.len() <= MAX_PARAMETERS);
    }
}

//! Running scripts on the browser's own WebAssembly engine.
//!
//! A plan's modules are `adapt`ed, since a browser counts no fuel and has no deterministic mode.
//! Values cross through the `exchange` by way of generated `trampolines`, because JavaScript would
//! change the bits of a NaN and cannot hold a vector. JavaScript only instantiates, catches traps,
//! and copies between memories: see `host/web/worker/runtime.js`.

mod adapt;
mod exchange;
mod js;
mod survey;
mod trampolines;
mod vm;

use std::sync::Arc;

use retick_runtime::{
    CompileError, Export, Host, Item, Plan, Program, Runtime, Tracking, Trap, Vm,
};
use retick_script::{Engine, Limits};
use serde::Serialize;
use survey::Survey;
use vm::BrowserVm;
use wasm_encoder::FuncType;

/// An engine whose scripts run in this browser.
pub fn engine(limits: Limits) -> Engine {
    let tracking = Tracking::Portable { reason: "the browser holds them".into() };
    Engine::with_runtime(Box::new(Browser { memory_bytes: limits.memory_bytes, tracking }), limits)
}

struct Browser {
    memory_bytes: usize,
    tracking: Tracking,
}

struct BrowserProgram {
    compiled: js::Program,
    /// The number of parameters of each of [`Plan::host_functions`].
    import_arities: Arc<[usize]>,
}

/// A plan without its code, as JavaScript is given it. An item is the index of an instance and the
/// name of its export.
#[derive(Serialize)]
struct Links {
    instances: Vec<(usize, Vec<Source>)>,
    functions: Vec<Source>,
    memories: Vec<Source>,
    globals: Vec<Source>,
}

/// Without an instance, it is an export of the trampolines for calls.
type Source = (Option<usize>, String);

impl Runtime for Browser {
    fn compile(&self, plan: Plan, _threads: usize) -> Result<Box<dyn Program>, CompileError> {
        let surveys = plan.modules.iter().map(|module| Survey::of(module));
        let surveys: Vec<_> = surveys.collect::<Result<_, _>>().map_err(compile_error)?;
        let survey_of = |export: &Export| &surveys[plan.instances[export.instance].module];
        let missing = |export: &Export| compile_error(format!("a module lacks `{}`", export.name));

        let imports: Vec<_> = plan.host_functions.iter().map(trampolines::function_type).collect();
        let mut functions: Vec<FuncType> = Vec::new();
        for item in &plan.functions {
            functions.push(match item {
                Item::HostFunction(index) => imports[*index].clone(),
                Item::Export(export) => {
                    survey_of(export).function_type(&export.name).ok_or_else(|| missing(export))?
                }
            });
        }
        let mut globals = Vec::new();
        for export in &plan.globals {
            globals
                .push(survey_of(export).global_type(&export.name).ok_or_else(|| missing(export))?);
        }

        let links = serde_json::to_string(&Links::of(&plan)).map_err(compile_error)?;
        let calls = trampolines::for_calls(&imports, &functions);
        let compiled = exchange::with_support(|support| {
            js::Program::new(support, &links, &calls, &trampolines::for_globals(&globals))
        });
        let compiled = compiled.map_err(|error| CompileError(js::describe(&error)))?;
        for (module, survey) in plan.modules.iter().zip(&surveys) {
            let module = adapt::adapt(module, survey, self.memory_bytes).map_err(compile_error)?;
            compiled.add_module(&module).map_err(|error| CompileError(js::describe(&error)))?;
        }
        let import_arities = imports.iter().map(|ty| ty.params().len()).collect();
        Ok(Box::new(BrowserProgram { compiled, import_arities }))
    }

    fn tracking(&self) -> &Tracking {
        &self.tracking
    }
}

impl Program for BrowserProgram {
    fn instantiate(&self, host: &mut dyn Host, fuel: u64) -> Result<Box<dyn Vm>, Trap> {
        let guest = js::Guest::new(&self.compiled);
        Ok(Box::new(BrowserVm::start(guest, self.import_arities.clone(), host, fuel)?))
    }
}

impl Links {
    fn of(plan: &Plan) -> Self {
        let export = |export: &Export| (Some(export.instance), export.name.clone());
        let items = |items: &[Item]| {
            let source = |item: &Item| match item {
                Item::Export(item) => export(item),
                Item::HostFunction(index) => (None, trampolines::import_name(*index)),
            };
            items.iter().map(source).collect()
        };
        Self {
            instances: plan
                .instances
                .iter()
                .map(|step| (step.module, items(&step.imports)))
                .collect(),
            functions: items(&plan.functions),
            memories: plan.memories.iter().map(export).collect(),
            globals: plan.globals.iter().map(export).collect(),
        }
    }
}

fn compile_error(error: impl ToString) -> CompileError {
    CompileError(error.to_string())
}

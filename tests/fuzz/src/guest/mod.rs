//! A runtime that runs no code. Its guests do what the fuzzer says, so nothing has to be compiled.
//!
//! A guest that is told nothing behaves well: its memory begins with a valid result for each
//! export, and its allocator works.

mod image;
mod moves;
mod vm;

use std::sync::Arc;

use retick_runtime::{
    CompileError, Export, Host, Item, Plan, Program, Runtime, Signature, Tracking, Trap, Vm,
};

pub use image::{Image, SCRATCH};
pub use moves::{Move, play};
use vm::FakeVm;
use wit_component::StringEncoding;

/// It takes the components that `wit-component` makes of one core module, and composed ones.
pub struct FakeRuntime {
    /// That of all its scripts, as a plan does not say.
    pub encoding: StringEncoding,
}

impl Runtime for FakeRuntime {
    fn compile(&self, plan: Plan, _threads: usize) -> Result<Box<dyn Program>, CompileError> {
        let is_composed = plan.memories.len() > 1;
        let imports = if is_composed {
            // Most of these are for its adapters, which get their arguments from the script.
            (0..plan.host_functions.len()).collect()
        } else {
            imports(&plan).ok_or_else(|| CompileError("its imports cannot be found".into()))?
        };
        let image = Image::new(self.encoding);
        let functions = plan.functions.iter().map(|item| Function::of(item, &image)).collect();
        let host_functions = plan.host_functions;
        let linked = Linked { image, is_composed, imports, host_functions, functions };
        Ok(Box::new(FakeProgram(Arc::new(linked))))
    }

    fn tracking(&self) -> &Tracking {
        &Tracking::Kernel
    }
}

struct FakeProgram(Arc<Linked>);

impl Program for FakeProgram {
    fn instantiate(&self, host: &mut dyn Host, fuel: u64) -> Result<Box<dyn Vm>, Trap> {
        let mut vm = FakeVm::new(self.0.clone(), fuel);
        if self.0.is_composed {
            vm.make_moves(0, host)?;
        }
        Ok(Box::new(vm))
    }
}

/// What a guest needs of its plan.
struct Linked {
    image: Image,
    /// Such a guest makes its moves as it starts, and its parts share one memory.
    is_composed: bool,
    /// For each import of the module, an index into `host_functions`.
    imports: Vec<usize>,
    host_functions: Vec<Signature>,
    /// One for each of the plan's functions.
    functions: Vec<Function>,
}

/// A function that the host calls.
#[derive(Clone, Copy)]
enum Function {
    Allocator,
    PostReturn,
    /// `systems.run`, whose valid result depends on its arguments.
    Run,
    RunWithLists,
    Reserve,
    RunInBuffer,
    /// Any other export, with the address of its valid result.
    Export(u32),
}

impl Function {
    fn of(item: &Item, image: &Image) -> Self {
        let name = match item {
            Item::Export(export) => export.name.as_str(),
            Item::HostFunction(_) => "",
        };
        match name.split_once('#') {
            _ if name == "cabi_realloc" => Self::Allocator,
            _ if name.starts_with("cabi_post_") => Self::PostReturn,
            Some((_, "run")) => Self::Run,
            Some((_, "run-with-lists")) => Self::RunWithLists,
            Some((_, "reserve")) => Self::Reserve,
            Some((_, "run-in-buffer")) => Self::RunInBuffer,
            Some((_, function)) => Self::Export(image.result_of(function)),
            None => Self::Export(image::ZEROS),
        }
    }
}

/// The host function behind each import of the module that has the memory.
///
/// An import that needs that memory cannot be made before the module. So `wit-component` gives the
/// module a *shim*, named by a number, and a later module takes the host functions in that order.
fn imports(plan: &Plan) -> Option<Vec<usize>> {
    let [Export { instance: main, .. }] = plan.memories[..] else { return None };
    let behind_shim = |name: &str| {
        let later = plan.instances.get(main + 1)?;
        later.imports.get(name.parse::<usize>().ok()?)
    };
    let host_function = |item: &Item| {
        let item = match item {
            Item::Export(shim) => behind_shim(&shim.name)?,
            direct => direct,
        };
        match item {
            Item::HostFunction(index) => Some(*index),
            Item::Export(_) => None,
        }
    };
    plan.instances[main].imports.iter().map(host_function).collect()
}

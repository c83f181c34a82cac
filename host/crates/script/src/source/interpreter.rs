//! Joining source files to an interpreter.

use std::sync::Arc;

use retick_core::text::printable;
use retick_runtime::marks::BLOCK;
use wasm_encoder::ComponentSection;

use super::image::{self, Counts};
use super::{Product, Sources};
use crate::link::RewrittenModules;
use crate::sandbox::{Program, Sandbox};
use crate::wit::exports::LoadSource;
use crate::wit::loader::Outcome;
use crate::{Engine, ScriptError, inspect};

/// The fuel for compiling a script's source and running its top level. That happens once, so it
/// does not depend on the limit for a frame.
pub const LOAD_FUEL: u64 = 4_000_000_000;

/// A file as `load-source` takes it.
pub type File = crate::wit::loader::File;

/// A compiled component that exports `loader`.
pub struct Interpreter {
    component: Arc<[u8]>,
    program: Arc<Program>,
    counts: Counts,
    /// The interfaces that it exports, each with the position of its name.
    exports: Vec<(String, usize)>,
    /// Held so that the scripts that are made with it need not be rewritten.
    _modules: RewrittenModules,
}

/// Why some sources gave no component.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    /// Usually this is a mistake in the source.
    #[error(transparent)]
    Failed(#[from] ScriptError),
    #[error("the interpreter was built without the modules {}", printable(&.0.join(", "), 200))]
    NeedsModules(Vec<String>),
    #[error("its top level uses files, which only the interpreter's own build has")]
    NeedsFileSystem,
}

impl Interpreter {
    pub fn new(engine: &Engine, component: Arc<[u8]>) -> Result<Self, ScriptError> {
        let counts = Counts::of(&inspect::inspect(&component)?.types);
        let (program, modules) = engine.program(&component)?;
        let exports = image::find_exports(&component)?;
        Ok(Self { component, program, counts, exports, _modules: modules })
    }

    /// The component that these sources give, for an interpreter that has its SDK built in.
    pub fn join(&self, sources: &Sources) -> Result<Vec<u8>, JoinError> {
        let file = |(path, text): (&String, &String)| File {
            path: path.clone(),
            contents: text.as_bytes().into(),
        };
        self.join_files(sources, &sources.texts.iter().map(file).collect::<Vec<_>>())
    }

    /// Loads `files`, which are the sources as the interpreter can read them. Equal arguments give
    /// equal bytes, since loading is as deterministic as any other call.
    pub(super) fn join_files(
        &self,
        sources: &Sources,
        files: &[File],
    ) -> Result<Vec<u8>, JoinError> {
        let mut sandbox = Sandbox::new(&self.program)?;
        let before = memory_of(&sandbox).to_vec();
        let entries: Vec<_> = sources.entries.iter().map(String::as_str).collect();
        let function = self.program.export::<LoadSource>()?;
        sandbox.set_fuel(LOAD_FUEL);
        let outcome =
            sandbox.call::<LoadSource>(function, None, &(files, &entries, sources.product));
        for (level, line) in sandbox.take_lines() {
            level.log(entries.first().unwrap_or(&"source"), &line);
        }
        let product = match outcome {
            Ok(Outcome::Loaded(product)) => product,
            Ok(Outcome::NeedsModules(names)) => return Err(JoinError::NeedsModules(names)),
            Ok(Outcome::NeedsFileSystem) => return Err(JoinError::NeedsFileSystem),
            Err(trap) => {
                let budget = format!("{LOAD_FUEL} for loading");
                let explanation = sandbox.explain_in(&trap, &budget, &sources.texts);
                return Err(ScriptError::Source(explanation.to_string()).into());
            }
        };

        let mut component = self.component.to_vec();
        for (interface, position) in &self.exports {
            if !is_exported(interface, product) {
                image::hide_export(&mut component, *position);
            }
        }
        // Only the memory need be written. An interpreter's globals, such as its stack pointer,
        // are back where they began once a call has returned.
        image::append_memory(&mut component, self.counts, &before, memory_of(&sandbox));
        for section in sources.sections() {
            section.append_to_component(&mut component);
        }
        Ok(component)
    }
}

fn memory_of(sandbox: &Sandbox) -> &[u8] {
    sandbox.blocks(0, 0..sandbox.memory_len(0) / BLOCK)
}

/// Whether a product has one of the interfaces that an interpreter exports.
fn is_exported(interface: &str, product: Product) -> bool {
    match interface {
        "call-stack" => true,
        "systems" | "list-call" | "handover" => {
            matches!(product, Product::Ability | Product::Variant)
        }
        "definition" | "matchmaking" => product == Product::Variant,
        "scorer" => product == Product::Scoring,
        "test-suite" => product == Product::Tests,
        _ => false,
    }
}

//! WASI preview 1, answered inside the guest.
//!
//! Go reads the clock in `cabi_realloc`, which may call no import. So each WASI import becomes a
//! function of the module itself. Two new globals hold the time and the random state, and a wrapper
//! round each export that runs a system sets them from the tick and the seed.

mod answers;

use std::convert::Infallible;

use answers::{INITIAL_GLOBALS, Links};
pub use answers::{SEEKING, SeekError};
use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{
    CodeSection, ConstExpr, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    GlobalSection, GlobalType, ImportSection, Module, SectionId, TypeSection, ValType,
};
use wasmparser::types::Types;
use wasmparser::{ExternalKind, Parser, Payload, TypeRef};

use crate::ScriptError;
use crate::inspect::{VERSION, foreign_import, interface, validate};

pub const MODULE: &str = "wasi_snapshot_preview1";
/// The interfaces of the contract that the answers call.
pub const INTERFACES: [&str; 2] = ["context", "log"];

/// Every clock reads the start of the year 2000 at tick 0. Go refuses a clock that reads 0.
pub const EPOCH_NANOS: u64 = 946_684_800_000_000_000;
pub const NANOS_PER_MS: u64 = 1_000_000;
/// Random bytes come from SplitMix64. This is added to its state for each byte.
pub const SPLITMIX_STEP: u64 = 0x9e37_79b9_7f4a_7c15;
/// The shift and the factor of each round that mixes that state.
pub const SPLITMIX_ROUNDS: [(u32, u64); 2] =
    [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];

/// Those calls in the order of [`Links`], with their core types. The last two need a frame.
const CALLS: [(&str, &str, &[ValType], &[ValType]); 4] = [
    ("log", "print", &[ValType::I32; 3], &[]),
    ("log", "panic", &[ValType::I32; 2], &[]),
    ("context", "frame-ms", &[], &[ValType::I32]),
    ("context", "seed", &[], &[ValType::I64]),
];

/// The exports that run a system, each with its interface and the number of its core parameters.
const RUNS: [(&str, &str, u32); 3] = [
    ("systems", "run", 6),
    ("list-call", "run-with-lists", 8),
    ("buffer-call", "run-in-buffer", 4),
];

/// Replaces a valid module's WASI imports by functions of its own.
pub fn answer(module: &[u8], types: &Types, seek_error: SeekError) -> Result<Vec<u8>, ScriptError> {
    let mut imported = Vec::new();
    let mut runs = Vec::new();
    let mut function_types = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    let TypeRef::Func(ty) = import.ty else {
                        return Err(foreign_import(&format!("{}.{}", import.module, import.name)));
                    };
                    imported.push(import);
                    function_types.push(ty);
                }
            }
            Payload::FunctionSection(section) => {
                function_types.extend(section.into_iter().collect::<Result<Vec<_>, _>>()?);
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let export = export?;
                    if export.kind == ExternalKind::Func
                        && let Some(parameters) = parameters_of_run(export.name)?
                    {
                        runs.push((export, parameters));
                    }
                }
            }
            _ => {}
        }
    }

    // Functions are numbered: the imports that stay, ours, the module's own, the answers, the
    // wrappers.
    let kept: Vec<_> = imported.iter().filter(|import| import.module != MODULE).collect();
    let mut added = Vec::new();
    let mut calls = [0; CALLS.len()];
    // A scoring script has no `run` to wrap, and so needs only the calls of `log`.
    let needed = if runs.is_empty() { 2 } else { 4 };
    for (nth, (owner, name, ..)) in CALLS.iter().enumerate().take(needed) {
        let known = kept
            .iter()
            .position(|import| import.name == *name && interface(import.module) == Ok(Some(owner)));
        calls[nth] = known.unwrap_or(kept.len() + added.len()) as u32;
        if known.is_none() {
            added.push(nth);
        }
    }
    let [print, panic, frame_ms, seed] = calls;
    let counts = types.as_ref();
    let links = Links {
        seek_error,
        print,
        panic,
        frame_ms,
        seed,
        now: counts.global_count(),
        random: counts.global_count() + 1,
    };
    let first_own = kept.len() + added.len();
    let first_answer = first_own + function_types.len() - imported.len();

    let mut places = Vec::new();
    let mut appended = Vec::new();
    for (import, &ty) in imported.iter().zip(&function_types) {
        if import.module == MODULE {
            places.push(first_answer + appended.len());
            let signature = types[counts.core_type_at_in_module(ty)].unwrap_func();
            appended.push((ty, links.answer(import.name, signature)?));
        } else {
            // It moves down by the number of WASI imports that came before it.
            places.push(places.len() - appended.len());
        }
    }
    places.extend(first_own..first_answer);
    let mut wrappers = Vec::new();
    for (run, parameters) in runs {
        let index = run.index as usize;
        wrappers.push((run.name, (first_answer + appended.len()) as u32));
        appended.push((function_types[index], links.wrapper(places[index] as u32, parameters)));
    }

    let first_type = counts.core_type_count_in_module();
    let mut rewriter = Rewriter { places, added, first_type, appended, wrappers };
    let mut output = Module::new();
    let rewritten = rewriter.parse_core_module(&mut output, Parser::new(0), module);
    rewritten.map_err(|error| {
        ScriptError::Invalid(retick_core::text::printable(&error.to_string(), 500))
    })?;
    let output = output.finish();
    // The added code assumes a memory and the usual signatures. Validation shows if that was wrong.
    let why = "it has no memory, or an import or export of the wrong type for WASI or retick:rules";
    validate(&output).map_err(|_| ScriptError::Foreign(why.into()))?;
    Ok(output)
}

/// The number of an export's core parameters, if it is one of the [`RUNS`].
fn parameters_of_run(export: &str) -> Result<Option<u32>, ScriptError> {
    let Some((owner, function)) = export.split_once('#') else { return Ok(None) };
    let owner = interface(owner)?;
    let run =
        RUNS.iter().find(|(interface, name, _)| owner == Some(interface) && function == *name);
    Ok(run.map(|(.., parameters)| *parameters))
}

/// Copies a module, renumbering its functions and adding ours.
struct Rewriter<'a> {
    /// Each function's new index.
    places: Vec<usize>,
    /// The [`CALLS`] that the module does not import already.
    added: Vec<usize>,
    first_type: u32,
    /// New functions, with their types.
    appended: Vec<(u32, Function)>,
    /// The name of each of the [`RUNS`], and the index of the wrapper that it is to point to.
    wrappers: Vec<(&'a str, u32)>,
}

type Reencoded<T = ()> = Result<T, reencode::Error>;

fn add_globals(globals: &mut GlobalSection) {
    for initial in INITIAL_GLOBALS {
        let ty = GlobalType { val_type: ValType::I64, mutable: true, shared: false };
        globals.global(ty, &ConstExpr::i64_const(initial));
    }
}

impl Reencode for Rewriter<'_> {
    type Error = Infallible;

    /// Only a name section can be out of range.
    fn function_index(&mut self, function: u32) -> Reencoded<u32> {
        Ok(self.places.get(function as usize).map_or(function, |place| *place as u32))
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: wasmparser::TypeSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_type_section(self, types, section)?;
        for (.., parameters, results) in CALLS {
            types.ty().function(parameters.iter().copied(), results.iter().copied());
        }
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: wasmparser::ImportSectionReader<'_>,
    ) -> Reencoded {
        for import in section.into_imports() {
            let import = import?;
            if import.module != MODULE {
                imports.import(import.module, import.name, self.entity_type(import.ty)?);
            }
        }
        for &nth in &self.added {
            let (owner, name, ..) = CALLS[nth];
            let ty = EntityType::Function(self.first_type + nth as u32);
            imports.import(&format!("retick:rules/{owner}@{VERSION}"), name, ty);
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_function_section(self, functions, section)?;
        for (ty, _) in &self.appended {
            functions.function(*ty);
        }
        Ok(())
    }

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: wasmparser::GlobalSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_global_section(self, globals, section)?;
        add_globals(globals);
        Ok(())
    }

    /// Adds a global section to a module that has none.
    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Reencoded {
        if before == Some(SectionId::Export) && after != Some(SectionId::Global) {
            let mut globals = GlobalSection::new();
            add_globals(&mut globals);
            module.section(&globals);
        }
        Ok(())
    }

    fn parse_export(
        &mut self,
        exports: &mut ExportSection,
        export: wasmparser::Export<'_>,
    ) -> Reencoded {
        match self.wrappers.iter().find(|(name, _)| *name == export.name) {
            Some(&(name, wrapper)) => _ = exports.export(name, ExportKind::Func, wrapper),
            None => utils::parse_export(self, exports, export)?,
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: wasmparser::CodeSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_code_section(self, code, section)?;
        for (_, body) in &self.appended {
            code.function(body);
        }
        Ok(())
    }

    /// Debug information gives offsets, which have moved.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: wasmparser::CustomSectionReader<'_>,
    ) -> Reencoded {
        if section.name().starts_with(".debug_") {
            Ok(())
        } else {
            utils::parse_custom_section(self, module, section)
        }
    }
}

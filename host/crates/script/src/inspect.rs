//! Finding out what a file is, and refusing what cannot be run or snapshotted.

use std::borrow::Cow;

use wasmparser::types::Types;
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentType, Operator, Parser, Payload, Validator,
    WasmFeatures,
};

use crate::{Limits, ScriptError, module};

/// The version of the contract in `wit/`.
pub const VERSION: &str = "1.0.0";
const PACKAGE: &str = "retick:rules/";

/// The proposals that scripts may use. Each is deterministic and leaves no state outside memories
/// and number globals.
pub const CORE_FEATURES: WasmFeatures = WasmFeatures::WASM2
    .difference(WasmFeatures::GC_TYPES)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::TAIL_CALL);
/// Some toolchains link the built-ins for asynchronous tasks into every component. A script may
/// have them, and faults if it calls one.
pub const FEATURES: WasmFeatures =
    CORE_FEATURES.union(WasmFeatures::COMPONENT_MODEL).union(WasmFeatures::CM_ASYNC);

/// The packages of WASI 0.2.
const WASI_PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

/// Proposals that toolchains often switch on, each with its name and advice for the author.
const REFUSED_FEATURES: [(WasmFeatures, &str, &str); 4] = [
    (
        WasmFeatures::THREADS,
        "threads or atomics",
        "Build it for one thread, without `-pthread` or `+atomics`",
    ),
    (
        WasmFeatures::EXCEPTIONS.union(WasmFeatures::LEGACY_EXCEPTIONS),
        "exception handling",
        "Build it with `-fno-exceptions` and without `setjmp`, or with `panic = \"abort\"`",
    ),
    (
        WasmFeatures::GC_TYPES.union(WasmFeatures::GC).union(WasmFeatures::FUNCTION_REFERENCES),
        "GC types",
        "Use a compiler that keeps its heap in linear memory",
    ),
    (WasmFeatures::MEMORY64, "64-bit memory", "Build it for wasm32"),
];

// Advice for the author of a script that is refused.
const TABLES: &str = "Link it statically, and keep function pointers in memory";
const SEGMENTS: &str = "Link it without shared memory, so that its segments are active";
const RESOURCES: &str = "Define no resource. Those of WASI may be used";

/// Which WIT world a script implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ability,
    Variant,
    Scoring,
}

impl Kind {
    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Ability => "an ability script",
            Self::Variant => "a variant script",
            Self::Scoring => "a scoring script",
        }
    }
}

/// The component in a file: the file itself, or its core module wrapped.
pub fn to_component<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Cow<'a, [u8]>, ScriptError> {
    if bytes.len() > limits.file_bytes {
        return Err(ScriptError::TooLarge { limit_bytes: limits.file_bytes });
    }
    match bytes {
        [] => Err(ScriptError::NotWasm("it is empty".into())),
        _ if Parser::is_component(bytes) => Ok(bytes.into()),
        _ if module::can_wrap(bytes) => module::wrap(bytes).map(Cow::Owned),
        // The magic number is right, but the version is neither a module's nor a component's.
        [0, b'a', b's', b'm', a, b, c, d, ..] => {
            let version = u32::from_le_bytes([*a, *b, *c, *d]);
            Err(ScriptError::Invalid(format!(
                "its binary format has the unknown version {version:#x}"
            )))
        }
        _ if b"\0asm".starts_with(&bytes[..bytes.len().min(4)]) => {
            Err(ScriptError::Truncated(bytes.len()))
        }
        _ => Err(ScriptError::NotWasm(format!(
            "it begins with \"{}\"",
            bytes[..bytes.len().min(16)].escape_ascii()
        ))),
    }
}

/// A component that the host can run and snapshot.
pub struct Inspected<'a> {
    pub types: Types,
    imports: Vec<&'a str>,
    /// The interfaces of the contract that it exports.
    exports: Vec<&'a str>,
}

impl Inspected<'_> {
    /// Its world, if it is a script.
    pub fn kind(&self) -> Result<Kind, ScriptError> {
        let kind = match ["systems", "definition", "scorer"]
            .map(|name| self.exports.contains(&name))
        {
            [true, false, false] => Kind::Ability,
            [true, true, false] => Kind::Variant,
            [false, false, true] => Kind::Scoring,
            _ => {
                let reason = "its exports are not those of the `ability`, `variant` or `scoring` \
                              world of retick:rules";
                return Err(ScriptError::Foreign(reason.into()));
            }
        };
        for import in &self.imports {
            check_import(import)?;
        }
        Ok(kind)
    }
}

/// Validates a component, and refuses one with state that a snapshot would miss.
pub fn inspect(component: &[u8]) -> Result<Inspected<'_>, ScriptError> {
    let types = validate(component)?;
    // 1 is the component itself, and more is a module or a component within it.
    let mut depth = 0;
    let mut exports = Vec::new();
    let mut imports = Vec::new();
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.extend(interface(export?.name.name)?);
                }
            }
            payload => check_state(payload)?,
        }
    }
    Ok(Inspected { types, imports, exports })
}

/// The name of an interface of the contract, or `None` if this is something else.
pub(super) fn interface(name: &str) -> Result<Option<&str>, ScriptError> {
    let Some(rest) = name.strip_prefix(PACKAGE) else { return Ok(None) };
    let (interface, version) = rest.split_once('@').unwrap_or((rest, "(no version)"));
    let major_minor = |version: &str| {
        let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
        Some((numbers.next()??, numbers.next()??))
    };
    match (major_minor(version), major_minor(VERSION)) {
        // A minor version only adds to the contract, so scripts for an older one still fit.
        (Some((major, minor)), Some((our_major, our_minor)))
            if major == our_major && minor <= our_minor =>
        {
            Ok(Some(interface))
        }
        _ => Err(ScriptError::WrongVersion(retick_core::text::printable(version, 40))),
    }
}

fn check_import(name: &str) -> Result<(), ScriptError> {
    if interface(name)?.is_some() || is_wasi(name) { Ok(()) } else { Err(foreign_import(name)) }
}

/// Whether this is the name of an interface of WASI 0.2.
pub(super) fn is_wasi(name: &str) -> bool {
    let package = name.strip_prefix("wasi:").and_then(|rest| rest.split_once('/'));
    package
        .is_some_and(|(package, rest)| WASI_PACKAGES.contains(&package) && rest.contains("@0.2."))
}

/// The error for an import from outside the contract.
pub(super) fn foreign_import(name: &str) -> ScriptError {
    let remedy = if name.starts_with("wasi") {
        "Build a component for WASI 0.2, or a core module for WASI preview 1"
    } else {
        "Link what defines it into the script, or remove the code that calls it"
    };
    ScriptError::Foreign(format!(
        "it imports `{}`, but scripts have no files or network, only retick:rules. {remedy}",
        retick_core::text::printable(name, 100)
    ))
}

pub(super) fn refuse_async<T>() -> Result<T, ScriptError> {
    refuse("asynchronous component functions", "Generate its bindings without `async`")
}

fn refuse<T>(what: &str, remedy: &str) -> Result<T, ScriptError> {
    Err(ScriptError::Unsupported(format!("{what}. {remedy}")))
}

/// Validates a module or a component against [`FEATURES`], and says as exactly as it can why not.
pub(super) fn validate(bytes: &[u8]) -> Result<Types, ScriptError> {
    let with = |features| Validator::new_with_features(features).validate_all(bytes);
    let error = match with(FEATURES) {
        Ok(types) => return Ok(types),
        Err(error) => error,
    };
    if with(WasmFeatures::all()).is_err() {
        return Err(if is_cut_short(bytes) {
            ScriptError::Truncated(bytes.len())
        } else {
            error.into()
        });
    }
    // It is valid with every proposal on. Switching each off in turn shows which it needs.
    let needed = REFUSED_FEATURES
        .iter()
        .find(|(features, ..)| with(WasmFeatures::all() - *features).is_err());
    let (name, remedy) = match needed {
        Some(&(_, name, remedy)) => (name, remedy),
        None => {
            ("a WebAssembly proposal that this host leaves off", "Build it for WebAssembly 2.0")
        }
    };
    Err(ScriptError::Unsupported(format!("{name}: {error}. {remedy}")))
}

/// Whether the last section claims more bytes than there are.
fn is_cut_short(bytes: &[u8]) -> bool {
    // After the 8-byte header, each section is an id, a size and that many bytes.
    let mut reader = wasmparser::BinaryReader::new(&bytes[8..], 8);
    while reader.read_u8().is_ok() {
        if reader.read_var_u32().and_then(|size| reader.read_bytes(size as usize)).is_err() {
            return true;
        }
    }
    false
}

/// Refuses state that lies outside memories and number globals.
fn check_state(payload: Payload<'_>) -> Result<(), ScriptError> {
    match payload {
        Payload::CodeSectionEntry(body) => {
            for operator in body.get_operators_reader()?.into_iter_with_offsets() {
                let (operator, offset) = operator?;
                let (what, remedy) = match operator {
                    Operator::TableSet { .. } => ("table mutation (`table.set`", TABLES),
                    Operator::TableGrow { .. } => ("table mutation (`table.grow`", TABLES),
                    Operator::TableFill { .. } => ("table mutation (`table.fill`", TABLES),
                    Operator::TableCopy { .. } => ("table mutation (`table.copy`", TABLES),
                    Operator::TableInit { .. } => ("table mutation (`table.init`", TABLES),
                    Operator::ElemDrop { .. } => ("dropped segments (`elem.drop`", SEGMENTS),
                    Operator::DataDrop { .. } => ("dropped segments (`data.drop`", SEGMENTS),
                    _ => continue,
                };
                return refuse(&format!("{what} at offset {offset:#x})"), remedy);
            }
        }
        Payload::GlobalSection(globals) => {
            for global in globals {
                let ty = global?.ty;
                if ty.mutable && ty.content_type.is_reference_type() {
                    return refuse(
                        "a mutable reference global",
                        "Keep an index into a table in a number instead",
                    );
                }
            }
        }
        Payload::ComponentTypeSection(types) => {
            for ty in types {
                if let ComponentType::Resource { .. } = ty? {
                    return refuse("resource handles", RESOURCES);
                }
            }
        }
        Payload::ComponentCanonicalSection(functions) => {
            for function in functions {
                if let CanonicalFunction::Lift { options, .. }
                | CanonicalFunction::Lower { options, .. } = function?
                    && options.contains(&CanonicalOption::Async)
                {
                    return refuse_async();
                }
            }
        }
        _ => {}
    }
    Ok(())
}

#[doc(hidden)]
impl From<wasmparser::BinaryReaderError> for ScriptError {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Invalid(retick_core::text::printable(&error.to_string(), 500))
    }
}

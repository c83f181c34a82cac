//! Rewriting a component so that the host can reach its mutable globals and grow its memories.
//!
//! wasmtime's component API exposes neither. So each core module is made to export them, and one
//! appended module imports them all and offers three functions:
//!
//! - [`SYNC`] calls the import [`CHANGED`] for each slot that differs from when it last looked;
//! - [`SET`] overwrites a slot;
//! - [`GROW`] adds pages to a memory.
//!
//! A slot is 64 bits of a global, numbered by instance and index. Nothing that is added here is
//! stored in a snapshot, so this rewriting is free to change.

use wasm_encoder::{
    Alias, BlockType, CanonicalFunctionSection, CodeSection, ComponentAliasSection,
    ComponentExportKind, ComponentExportSection, ComponentImportSection, ComponentSection,
    ComponentSectionId, ComponentTypeRef, ComponentTypeSection, ConstExpr, Encode, EntityType,
    ExportKind, ExportSection, Function, FunctionSection, GlobalSection, GlobalType, ImportSection,
    InstanceSection, MemoryType, Module, ModuleArg, ModuleSection, PrimitiveValType, RawSection,
    SectionId, TypeSection, ValType,
};
use wasmparser::types::Types;
use wasmparser::{BinaryReader, Instance, Parser, Payload, TypeRef};

use crate::{ScriptError, floats, segments};

pub const CHANGED: &str = "retick-global-changed";
pub const SYNC: &str = "retick-sync-globals";
pub const SET: &str = "retick-set-global";
pub const GROW: &str = "retick-grow-memory";

const MAX_SLOTS: usize = 10_000;
pub const MAX_MEMORIES: usize = 16;

/// The mutable globals and the memories that a core module defines, by index.
#[derive(Default)]
struct Owned {
    globals: Vec<(u32, ValType)>,
    memories: Vec<u32>,
}

/// Rewrites a component that has passed inspection. Returns it with its number of slots.
pub fn rewrite(component: &[u8], types: &Types) -> Result<(Vec<u8>, usize), ScriptError> {
    // The first 8 bytes are the magic number and the version.
    let mut output = component[..8].to_vec();
    let mut modules = Vec::new();
    // The core instances, each with its module unless it only gathers exports.
    let mut instances = Vec::new();
    for (id, mut data) in sections(component)? {
        // Custom sections do not affect the code, and so should not keep a file from being found in
        // the compile cache.
        if id == ComponentSectionId::CoreCustom as u8 {
            continue;
        }
        let exposed;
        if id == ComponentSectionId::CoreModule as u8 {
            let owned = owned_by(data)?;
            exposed = expose(data, &owned)?;
            data = &exposed;
            modules.push(owned);
        } else if id == ComponentSectionId::CoreInstance as u8 {
            for instance in wasmparser::InstanceSectionReader::new(BinaryReader::new(data, 0))? {
                instances.push(match instance? {
                    Instance::Instantiate { module_index, .. } => Some(module_index as usize),
                    Instance::FromExports(_) => None,
                });
            }
        }
        RawSection { id, data }.append_to_component(&mut output);
    }
    // An import, export or alias of a module takes an index too, so `modules` would be misnumbered.
    if modules.len() != types.as_ref().module_count() as usize {
        return Err(ScriptError::Unsupported(
            "a core module that is imported, exported or aliased. Link it statically".into(),
        ));
    }
    let owners: Vec<(u32, &Owned)> = (0..)
        .zip(instances)
        .filter_map(|(instance, module)| Some((instance, &modules[module?])))
        .filter(|(_, owned)| !owned.globals.is_empty() || !owned.memories.is_empty())
        .collect();

    let mut slots = 0;
    for (_, ty) in owners.iter().flat_map(|(_, owned)| &owned.globals) {
        slots += usize::from(lanes(*ty));
        if slots > MAX_SLOTS {
            return Err(ScriptError::Unsupported(format!(
                "more than {MAX_SLOTS} mutable globals. Keep them in memory"
            )));
        }
    }
    if owners.iter().map(|(_, owned)| owned.memories.len()).sum::<usize>() > MAX_MEMORIES {
        return Err(ScriptError::Unsupported(format!(
            "more than {MAX_MEMORIES} memories. Link it with one"
        )));
    }
    append_helper(&mut output, types, &owners);
    Ok((output, slots))
}

/// The id and the contents of each top-level section.
fn sections(binary: &[u8]) -> Result<Vec<(u8, &[u8])>, ScriptError> {
    let mut reader = BinaryReader::new(&binary[8..], 8);
    let mut sections = Vec::new();
    while !reader.eof() {
        let id = reader.read_u8()?;
        let size = reader.read_var_u32()?;
        sections.push((id, reader.read_bytes(size as usize)?));
    }
    Ok(sections)
}

fn owned_by(module: &[u8]) -> Result<Owned, ScriptError> {
    let mut owned = Owned::default();
    // Imports come first in each index space, so the module's own items are numbered after them.
    let mut imported_globals = 0;
    let mut imported_memories = 0;
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    match import?.ty {
                        TypeRef::Global(_) => imported_globals += 1,
                        TypeRef::Memory(_) => imported_memories += 1,
                        _ => {}
                    }
                }
            }
            Payload::MemorySection(memories) => {
                owned.memories.extend((imported_memories..).take(memories.count() as usize))
            }
            Payload::GlobalSection(globals) => {
                for (index, global) in (imported_globals..).zip(globals) {
                    let ty = global?.ty;
                    if ty.mutable
                        && let Ok(value) = ValType::try_from(ty.content_type)
                    {
                        owned.globals.push((index, value));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(owned)
}

fn global_name(index: u32) -> String {
    format!("retick:global:{index}")
}

fn memory_name(index: u32) -> String {
    format!("retick:memory:{index}")
}

/// The module with an export for everything that it owns, with canonical NaNs, and with fewer data
/// segments.
fn expose(module: &[u8], owned: &Owned) -> Result<Vec<u8>, ScriptError> {
    const EXPORTS: u8 = SectionId::Export as u8;
    let mut sections = sections(module)?;
    // Every section with a higher id comes after the exports, but for tags, which are refused.
    let place = sections.iter().position(|(id, _)| *id >= EXPORTS).unwrap_or(sections.len());
    if sections.get(place).is_none_or(|(id, _)| *id != EXPORTS) {
        // An empty section is only a count of 0.
        sections.insert(place, (EXPORTS, &[0]));
    }
    let mut old = BinaryReader::new(sections[place].1, 0);
    let mut exports = Vec::new();
    let count = old.read_var_u32()? as usize + owned.globals.len() + owned.memories.len();
    count.encode(&mut exports);
    exports.extend(old.read_bytes(old.bytes_remaining())?);
    let globals =
        owned.globals.iter().map(|(index, _)| (global_name(*index), ExportKind::Global, index));
    let memories =
        owned.memories.iter().map(|index| (memory_name(*index), ExportKind::Memory, index));
    for (name, kind, index) in globals.chain(memories) {
        name.encode(&mut exports);
        kind.encode(&mut exports);
        index.encode(&mut exports);
    }
    sections[place].1 = &exports;

    let mut output = Module::new();
    let code = floats::canonical_code(module)?;
    let merged = segments::merge(module)?;
    for (id, data) in sections {
        match &merged {
            Some(merged) if id == SectionId::Data as u8 => output.section(merged),
            _ if id == SectionId::Code as u8 => output.section(&RawSection { id, data: &code }),
            _ => output.section(&RawSection { id, data }),
        };
    }
    Ok(output.finish())
}

/// How many slots a global of this type takes.
fn lanes(ty: ValType) -> u8 {
    if ty == ValType::V128 { 2 } else { 1 }
}

/// The module that implements [`SYNC`], [`SET`] and [`GROW`] for these core instances.
fn helper_module(owners: &[(u32, &Owned)]) -> Module {
    let mut imports = ImportSection::new();
    imports.import("host", CHANGED, EntityType::Function(0));
    let mut globals = Vec::new();
    let mut memories = 0;
    for (instance, owned) in owners {
        for &(index, val_type) in &owned.globals {
            let ty = GlobalType { val_type, mutable: true, shared: false };
            imports.import(&instance.to_string(), &global_name(index), ty);
            globals.push(val_type);
        }
        for &index in &owned.memories {
            // With these limits, the import matches a memory of any size.
            let ty = MemoryType {
                minimum: 0,
                maximum: None,
                memory64: false,
                shared: false,
                page_size_log2: None,
            };
            imports.import(&instance.to_string(), &memory_name(index), ty);
            memories += 1;
        }
    }

    // An instruction names its global or memory by a constant, so each function is a list of `if`s.
    // A global of the helper's own holds each slot's bits as the host last saw them.
    let mut last_seen = GlobalSection::new();
    let mut sync = Function::new([(1, ValType::I64)]);
    let mut set = Function::new([]);
    let mut grow = Function::new([]);
    let slots = (0..)
        .zip(&globals)
        .flat_map(|(global, ty)| (0..lanes(*ty)).map(move |lane| (global, *ty, lane)));
    for (slot, (global, ty, lane)) in (0..).zip(slots) {
        let seen = globals.len() as u32 + last_seen.len();
        last_seen.global(
            GlobalType { val_type: ValType::I64, mutable: true, shared: false },
            &ConstExpr::i64_const(0),
        );
        let mut sync = sync.instructions();
        let mut set = set.instructions();
        sync.global_get(global);
        set.local_get(0)
            .i32_const(slot)
            .i32_eq()
            .if_(BlockType::Empty)
            .local_get(1)
            .global_set(seen);
        // `sync` turns the global's value into 64 bits, and `set` turns 64 bits into a value.
        match ty {
            ValType::I32 => (sync.i64_extend_i32_u(), set.local_get(1).i32_wrap_i64()),
            ValType::F32 => (
                sync.i32_reinterpret_f32().i64_extend_i32_u(),
                set.local_get(1).i32_wrap_i64().f32_reinterpret_i32(),
            ),
            ValType::F64 => (sync.i64_reinterpret_f64(), set.local_get(1).f64_reinterpret_i64()),
            ValType::V128 => (
                sync.i64x2_extract_lane(lane),
                set.global_get(global).local_get(1).i64x2_replace_lane(lane),
            ),
            _ => (&mut sync, set.local_get(1)),
        };
        sync.local_tee(0).global_get(seen).i64_ne().if_(BlockType::Empty);
        sync.local_get(0).global_set(seen).i32_const(slot).local_get(0).call(0).end();
        set.global_set(global).return_().end();
    }
    for memory in 0..memories {
        let mut grow = grow.instructions();
        grow.local_get(0).i32_const(memory as i32).i32_eq().if_(BlockType::Empty);
        grow.local_get(1).i32_wrap_i64().memory_grow(memory).drop().end();
    }

    let mut types = TypeSection::new();
    let mut functions = FunctionSection::new();
    let mut exports = ExportSection::new();
    let mut code = CodeSection::new();
    types.ty().function([ValType::I32, ValType::I64], []);
    types.ty().function([], []);
    // Function 0 is the import.
    for (index, (name, ty, mut body)) in
        (1..).zip([(SYNC, 1, sync), (SET, 0, set), (GROW, 0, grow)])
    {
        body.instructions().end();
        functions.function(ty);
        exports.export(name, ExportKind::Func, index);
        code.function(&body);
    }
    let mut module = Module::new();
    module
        .section(&types)
        .section(&imports)
        .section(&functions)
        .section(&last_seen)
        .section(&exports)
        .section(&code);
    module
}

/// Appends the helper and wires it up. Each new item takes the next index of its kind.
fn append_helper(output: &mut Vec<u8>, types: &Types, owners: &[(u32, &Owned)]) {
    let counts = types.as_ref();
    let with_pair = counts.component_type_count();
    let plain = counts.component_type_count() + 1;
    let imported = counts.component_function_count();
    let lowered = counts.function_count();
    let host = counts.core_instance_count();
    let helper = counts.core_instance_count() + 1;

    let mut signatures = ComponentTypeSection::new();
    signatures
        .function()
        .params([("index", PrimitiveValType::U32), ("value", PrimitiveValType::U64)])
        .result(None);
    signatures.function().params::<_, PrimitiveValType>([]).result(None);
    signatures.append_to_component(output);
    ComponentImportSection::new()
        .import(CHANGED, ComponentTypeRef::Func(with_pair))
        .append_to_component(output);
    CanonicalFunctionSection::new().lower(imported, []).append_to_component(output);
    ModuleSection(&helper_module(owners)).append_to_component(output);

    let mut arguments = vec![("host".to_owned(), ModuleArg::Instance(host))];
    arguments.extend(
        owners.iter().map(|(instance, _)| (instance.to_string(), ModuleArg::Instance(*instance))),
    );
    InstanceSection::new()
        .export_items([(CHANGED, ExportKind::Func, lowered)])
        .instantiate(counts.module_count(), arguments)
        .append_to_component(output);

    let mut aliases = ComponentAliasSection::new();
    let mut lifts = CanonicalFunctionSection::new();
    let mut exports = ComponentExportSection::new();
    // Offset 0 is taken by the import and by its lowering.
    for (offset, (name, ty)) in (1..).zip([(SYNC, plain), (SET, with_pair), (GROW, with_pair)]) {
        aliases.alias(Alias::CoreInstanceExport { instance: helper, kind: ExportKind::Func, name });
        lifts.lift(lowered + offset, ty, []);
        exports.export(name, ComponentExportKind::Func, imported + offset, None);
    }
    aliases.append_to_component(output);
    lifts.append_to_component(output);
    exports.append_to_component(output);
}

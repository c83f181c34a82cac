//! Writing an instance's memory back into its component.
//!
//! The component's own modules stay as they are, so their compiled code is shared by every script
//! of that interpreter. Two small modules are added: one grows the memory, and the next overwrites
//! the blocks that have changed.

use std::ops::Range;

use retick_runtime::marks::{BLOCK, PAGE};
use wasm_encoder::{
    CodeSection, ComponentSection, ConstExpr, DataSection, ExportKind, Function, FunctionSection,
    ImportSection, InstanceSection, MemoryType, Module, ModuleArg, ModuleSection, StartSection,
    TypeSection,
};
use wasmparser::types::Types;
use wasmparser::{Parser, Payload};

use crate::ScriptError;
use crate::inspect::interface;

/// Each data segment costs the compiler time, so runs of changed blocks that are at most this far
/// apart become one.
const MAX_GAP_BYTES: usize = 8 * BLOCK;

/// How many core modules and instances a component has. Those that are added come after them.
#[derive(Clone, Copy)]
pub struct Counts {
    modules: u32,
    instances: u32,
}

impl Counts {
    pub fn of(types: &Types) -> Self {
        let types = types.as_ref();
        Self { modules: types.module_count(), instances: types.core_instance_count() }
    }
}

/// Adds to a component, so that its first memory begins as `after` and no longer as `before`.
pub fn append_memory(component: &mut Vec<u8>, counts: Counts, before: &[u8], after: &[u8]) {
    let added = [grower((after.len() - before.len()) / PAGE), writer(before, after)];
    let mut instances = InstanceSection::new();
    instances.export_items([("memory", ExportKind::Memory, 0)]);
    for (index, module) in (counts.modules..).zip(&added) {
        ModuleSection(module).append_to_component(component);
        instances.instantiate(index, [("", ModuleArg::Instance(counts.instances))]);
    }
    instances.append_to_component(component);
}

/// A module that imports a memory, and nothing else.
fn memory_import() -> ImportSection {
    let any_memory = MemoryType {
        minimum: 0,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    let mut imports = ImportSection::new();
    imports.import("", "memory", any_memory);
    imports
}

/// A module's data is written before its start function runs, so growing needs a module of its own.
fn grower(pages: usize) -> Module {
    let mut types = TypeSection::new();
    types.ty().function([], []);
    let mut functions = FunctionSection::new();
    functions.function(0);
    let mut grow = Function::new([]);
    grow.instructions().i32_const(pages as i32).memory_grow(0).drop().end();
    let mut code = CodeSection::new();
    code.function(&grow);

    let mut module = Module::new();
    module.section(&types).section(&memory_import()).section(&functions);
    module.section(&StartSection { function_index: 0 }).section(&code);
    module
}

fn writer(before: &[u8], after: &[u8]) -> Module {
    let mut data = DataSection::new();
    for run in changed_runs(before, after) {
        data.active(0, &ConstExpr::i32_const(run.start as i32), after[run].iter().copied());
    }
    let mut module = Module::new();
    module.section(&memory_import()).section(&data);
    module
}

fn changed_runs(before: &[u8], after: &[u8]) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for (start, block) in (0..).step_by(BLOCK).zip(after.chunks(BLOCK)) {
        let end = start + BLOCK;
        // What has been added to a memory begins as zeros.
        if block == before.get(start..end).unwrap_or(&[0; BLOCK]) {
            continue;
        }
        match runs.last_mut() {
            Some(last) if start - last.end <= MAX_GAP_BYTES => last.end = end,
            _ => runs.push(start..end),
        }
    }
    runs
}

/// Each interface of the contract that a component exports, with the position of its full name.
pub fn find_exports(component: &[u8]) -> Result<Vec<(String, usize)>, ScriptError> {
    let mut found = Vec::new();
    for payload in Parser::new(0).parse_all(component) {
        let Payload::ComponentExportSection(section) = payload? else { continue };
        for export in section {
            let name = export?.name.name;
            if let Some(interface) = interface(name)? {
                // The parser lends the name out of the component itself.
                found.push((interface.into(), name.as_ptr().addr() - component.as_ptr().addr()));
            }
        }
    }
    Ok(found)
}

/// Takes an export out of the contract, by its name's position. Removing it would renumber all that
/// comes after it. So its package gets another name of the same length.
pub fn hide_export(component: &mut [u8], position: usize) {
    component[position..][.."retick".len()].copy_from_slice(b"hidden");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_changes_share_a_segment_and_new_zeros_need_none() {
        let before = vec![1; 32 * BLOCK];
        let mut after = [&before[..], &[0; 32 * BLOCK]].concat();
        for block in [2, 5, 20, 40] {
            after[block * BLOCK + 7] ^= 1;
        }
        let runs = changed_runs(&before, &after);
        let blocks: Vec<_> = runs.iter().map(|run| run.start / BLOCK..run.end / BLOCK).collect();
        assert_eq!(blocks, [2..6, 20..21, 40..41]);
    }
}

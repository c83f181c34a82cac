//! Rewriting a core module so that the host can reach its state, and so that it is deterministic.
//!
//! Nothing that is added here is stored in a snapshot, so this rewriting is free to change.

use wasm_encoder::{Encode, ExportKind, Module, RawSection, SectionId};
use wasmparser::BinaryReader;

use crate::module_state::ModuleState;
use crate::{ScriptError, barrier, floats, segments};

const EXPORTS: u8 = SectionId::Export as u8;

/// The name under which a rewritten module exports one of its mutable globals.
pub fn global_name(index: u32) -> String {
    format!("retick:global:{index}")
}

/// The name under which a rewritten module exports one of its memories.
pub fn memory_name(index: u32) -> String {
    format!("retick:memory:{index}")
}

/// The module with an export for all of its state, with canonical NaNs, with fewer data
/// segments, and with a write barrier.
pub fn rewrite(module: &[u8], state: &ModuleState) -> Result<Vec<u8>, ScriptError> {
    let mut sections = sections(module)?;
    // Every section with a higher id comes after the exports, but for tags, which are refused.
    let place = sections.iter().position(|(id, _)| *id >= EXPORTS).unwrap_or(sections.len());
    if sections.get(place).is_none_or(|(id, _)| *id != EXPORTS) {
        // An empty section is only a count of 0.
        sections.insert(place, (EXPORTS, &[0]));
    }
    let exports = with_state_exported(sections[place].1, state)?;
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
    barrier::insert(&output.finish())
}

/// The id and the contents of each section.
fn sections(module: &[u8]) -> Result<Vec<(u8, &[u8])>, ScriptError> {
    // The first 8 bytes are the magic number and the version.
    let mut reader = BinaryReader::new(&module[8..], 8);
    let mut sections = Vec::new();
    while !reader.eof() {
        let id = reader.read_u8()?;
        let size = reader.read_var_u32()?;
        sections.push((id, reader.read_bytes(size as usize)?));
    }
    Ok(sections)
}

/// The contents of an export section, with the module's memories and mutable globals added.
fn with_state_exported(section: &[u8], state: &ModuleState) -> Result<Vec<u8>, ScriptError> {
    let mut old = BinaryReader::new(section, 0);
    let count = old.read_var_u32()? as usize + state.mutable_globals.len() + state.memories.len();
    let mut exports = Vec::new();
    count.encode(&mut exports);
    exports.extend(old.read_bytes(old.bytes_remaining())?);
    let mut add = |name: String, kind: ExportKind, index: u32| {
        name.encode(&mut exports);
        kind.encode(&mut exports);
        index.encode(&mut exports);
    };
    for global in &state.mutable_globals {
        add(global_name(global.index), ExportKind::Global, global.index);
    }
    for &memory in &state.memories {
        add(memory_name(memory), ExportKind::Memory, memory);
    }
    Ok(exports)
}

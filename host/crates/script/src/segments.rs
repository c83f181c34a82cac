//! Joining data segments that lie close together.
//!
//! wasmtime compiles code to copy each segment, which takes over 20 KiB of memory apiece. Go's
//! linker starts a new segment after every few zeros, and so gives tens of thousands.

use wasm_encoder::{ConstExpr, DataSection};
use wasmparser::{Data, DataKind, Operator, Parser, Payload, TypeRef};

use crate::ScriptError;

/// Segments that are at most this far apart are joined, with zeros between them.
const MAX_GAP_BYTES: usize = 256;

/// A data section that gives the module the same memory in fewer segments, if it is certain to.
///
/// That needs a memory of the module's own, which starts as zeros, and segments at fixed addresses
/// that do not overlap, and that no instruction names.
pub fn merge(module: &[u8]) -> Result<Option<DataSection>, ScriptError> {
    let mut placed = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    if matches!(import?.ty, TypeRef::Memory(_)) {
                        return Ok(None);
                    }
                }
            }
            // Without this section, code cannot refer to a segment by its index.
            Payload::DataCountSection { .. } => return Ok(None),
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let Some(address) = fixed_address(&segment) else { return Ok(None) };
                    placed.push((address, segment.data));
                }
            }
            _ => {}
        }
    }
    placed.sort_by_key(|(address, _)| *address);
    let mut runs: Vec<(usize, Vec<u8>)> = Vec::new();
    for (address, data) in placed {
        match runs.last_mut() {
            // Where segments overlap, their order decides the bytes, and the sort has lost it.
            Some((start, bytes)) if address < *start + bytes.len() => return Ok(None),
            Some((start, bytes)) if address <= *start + bytes.len() + MAX_GAP_BYTES => {
                bytes.resize(address - *start, 0);
                bytes.extend(data);
            }
            _ => runs.push((address, data.to_vec())),
        }
    }
    let mut section = DataSection::new();
    for (start, bytes) in runs {
        section.active(0, &ConstExpr::i32_const(start as i32), bytes);
    }
    Ok(Some(section))
}

/// Where an active segment of the first memory begins, if that is a constant.
fn fixed_address(segment: &Data<'_>) -> Option<usize> {
    let DataKind::Active { memory_index: 0, offset_expr } = &segment.kind else { return None };
    let mut operators = offset_expr.get_operators_reader();
    match (operators.read().ok()?, operators.read().ok()?) {
        (Operator::I32Const { value }, Operator::End) => usize::try_from(value).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(fields: &str) -> Option<Vec<u8>> {
        let section = merge(&wat::parse_str(format!("(module {fields})")).unwrap()).unwrap()?;
        let mut module = wasm_encoder::Module::new();
        module.section(&section);
        Some(module.finish())
    }

    #[test]
    fn near_segments_are_joined_and_far_ones_are_not() {
        let split =
            r#"(data (i32.const 11) "b") (data (i32.const 999) "c") (data (i32.const 8) "a")"#;
        let joined = r#"(module (data (i32.const 8) "a\00\00b") (data (i32.const 999) "c"))"#;
        assert_eq!(merged(&format!("(memory 1) {split}")), Some(wat::parse_str(joined).unwrap()));
    }

    #[test]
    fn nothing_is_joined_where_that_could_change_the_memory() {
        for fields in [
            r#"(import "a" "b" (memory 1)) (data (i32.const 8) "a") (data (i32.const 11) "b")"#,
            r#"(memory 1) (data (i32.const 8) "abcd") (data (i32.const 9) "x")"#,
            r#"(memory 1) (data (i32.const 8) "a") (data "passive")"#,
            r#"(memory 1) (data (offset (i32.add (i32.const 8) (i32.const 1))) "a")"#,
            r#"(memory 1) (func (memory.init 0 (i32.const 0) (i32.const 0) (i32.const 0)))
               (data (i32.const 8) "a")"#,
        ] {
            assert_eq!(merged(fields), None, "{fields}");
        }
    }
}

//! Mends a leak in what componentize-py makes.
//!
//! Its runtime takes a block for every list and string that crosses the component's boundary, and
//! frees only those that are not empty. Most calls pass some empty ones, so a long match would run
//! out of memory.

use wasm_encoder::{
    CodeSection, ComponentSection, ComponentSectionId, InstructionSink, Module, RawSection,
};
use wasmparser::{
    BinaryReader, CodeSectionReader, ExternalKind, FunctionBody, Parser, Payload, Result, TypeRef,
};

/// The component, with allocators that take no block for nothing.
pub fn without_empty_blocks(component: &[u8]) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload?;
        match (&payload, payload.as_section()) {
            (Payload::Version { range, .. }, _) => {
                output.extend(if depth == 0 { &component[range.clone()] } else { &[] });
                depth += 1;
            }
            (Payload::End(_), _) => depth -= 1,
            (_, Some((id, range))) if depth == 1 => {
                let is_module = id == ComponentSectionId::CoreModule as u8;
                let data = component.get(range).unwrap_or_default();
                let mended = is_module.then(|| mend_module(data)).transpose()?;
                RawSection { id, data: mended.as_deref().unwrap_or(data) }
                    .append_to_component(&mut output);
            }
            _ => {}
        }
    }
    Ok(output)
}

fn mend_module(module: &[u8]) -> Result<Vec<u8>> {
    let mut output = Module::new();
    let mut imported = 0;
    let mut allocator = None;
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let data = module.get(range).unwrap_or_default();
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::ExportSection(exports) => {
                let mut functions = exports
                    .into_iter()
                    .flatten()
                    .filter(|export| export.kind == ExternalKind::Func);
                allocator = functions
                    .find(|export| export.name == "cabi_realloc")
                    .map(|export| export.index);
            }
            Payload::CodeSectionStart { .. } if allocator.is_some() => {
                let mut code = CodeSection::new();
                for (index, body) in
                    (imported..).zip(CodeSectionReader::new(BinaryReader::new(data, 0))?)
                {
                    let body = body?;
                    let guarded = (Some(index) == allocator).then(|| guarded(&body)).transpose()?;
                    code.raw(guarded.as_deref().unwrap_or(body.as_bytes()));
                }
                output.section(&code);
                continue;
            }
            _ => {}
        }
        output.section(&RawSection { id, data });
    }
    Ok(output.finish())
}

/// Begins `cabi_realloc(old, old_size, align, size)` with
/// `if (old == 0 && size == 0) return align`.
fn guarded(body: &FunctionBody<'_>) -> Result<Vec<u8>> {
    let locals_bytes =
        body.get_binary_reader_for_operators()?.original_position() - body.range().start;
    let (locals, operators) = body.as_bytes().split_at(locals_bytes);
    let mut output = locals.to_vec();
    let mut code = InstructionSink::new(&mut output);
    code.local_get(0)
        .local_get(3)
        .i32_or()
        .i32_eqz()
        .if_(wasm_encoder::BlockType::Empty)
        .local_get(2)
        .return_()
        .end();
    output.extend(operators);
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allocator_alone_gets_a_guard() {
        let component = |guard: &str| {
            let text = format!(
                r#"(component (component (core module)) (core module (func))
                    (core module (import "a" "b" (func)) (import "a" "c" (global i32)) (func nop)
                        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (local i64)
                            {guard} i32.const 8)))"#
            );
            wat::parse_str(text).unwrap()
        };
        let guard = "local.get 0 local.get 3 i32.or i32.eqz if local.get 2 return end";
        assert_eq!(without_empty_blocks(&component("")).unwrap(), component(guard));
        assert!(without_empty_blocks(&component("")[..60]).is_err());
    }
}

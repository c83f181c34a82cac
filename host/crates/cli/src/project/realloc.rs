//! Patches a memory leak in the components that componentize-py makes.
//!
//! Its runtime allocates a block for every list and string that crosses the component's boundary,
//! and frees only those that are not empty. Most calls pass some empty ones, so a long match would
//! run out of memory.

use wasm_encoder::{
    CodeSection, ComponentSection, ComponentSectionId, InstructionSink, Module, RawSection,
};
use wasmparser::{
    BinaryReader, CodeSectionReader, ExternalKind, FunctionBody, Parser, Payload, Result, TypeRef,
};

/// The component, with allocators that allocate nothing for a size of zero.
pub(crate) fn without_empty_blocks(component: &[u8]) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    // The parser also walks into nested modules and components. Only the outermost sections are
    // written, since each of them holds what is nested in it.
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload?;
        match (&payload, payload.as_section()) {
            (Payload::Version { range, .. }, _) => {
                if depth == 0 {
                    output.extend(&component[range.clone()]);
                }
                depth += 1;
            }
            (Payload::End(_), _) => depth -= 1,
            (_, Some((id, range))) if depth == 1 => {
                let is_module = id == ComponentSectionId::CoreModule as u8;
                let data = component.get(range).unwrap_or_default();
                let patched = if is_module { Some(patch_module(data)?) } else { None };
                RawSection { id, data: patched.as_deref().unwrap_or(data) }
                    .append_to_component(&mut output);
            }
            _ => {}
        }
    }
    Ok(output)
}

fn patch_module(module: &[u8]) -> Result<Vec<u8>> {
    let mut output = Module::new();
    let mut imported_functions = 0;
    let mut allocator = None;
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let data = module.get(range).unwrap_or_default();
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    imported_functions += u32::from(matches!(import?.ty, TypeRef::Func(_)));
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
            // A module's exports come before its code, so the allocator is known by this point.
            Payload::CodeSectionStart { .. } if allocator.is_some() => {
                let mut code = CodeSection::new();
                let bodies = CodeSectionReader::new(BinaryReader::new(data, 0))?;
                // Imported functions take the first indices, and have no bodies.
                for (index, body) in (imported_functions..).zip(bodies) {
                    let body = body?;
                    if Some(index) == allocator {
                        code.raw(&with_guard(&body)?);
                    } else {
                        code.raw(body.as_bytes());
                    }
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
/// `if (old == 0 && size == 0) return align`. That address is aligned and not null, which is all
/// that an empty list needs.
fn with_guard(body: &FunctionBody<'_>) -> Result<Vec<u8>> {
    // The guard has to follow the declarations of the locals.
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
                        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
                            (local i64)
                            {guard} i32.const 8)))"#
            );
            wat::parse_str(text).unwrap()
        };
        let guard = "local.get 0 local.get 3 i32.or i32.eqz if local.get 2 return end";
        assert_eq!(without_empty_blocks(&component("")).unwrap(), component(guard));
        assert!(without_empty_blocks(&component("")[..60]).is_err());
    }
}

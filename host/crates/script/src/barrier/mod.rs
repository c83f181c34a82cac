//! The write barrier: making a module mark each block of memory that it writes to.
//!
//! The [`marks`](retick_runtime::marks) are in a header at the start of the memory itself, since
//! not every browser has multiple memories. Each of the module's own addresses moves up by the size
//! of that header. For loads and stores this only changes the constant offset in the instruction.
//! That offset is added without wrapping, so a script has no way to reach the header.

mod function;
mod marked;

use retick_runtime::marks::{HEADER_BYTES, HEADER_PAGES};
use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{CodeSection, ConstExpr, DataSection, MemArg, MemoryType, Module, TypeSection};
use wasmparser::{
    CustomSectionReader, Data, DataKind, FunctionBody, FunctionSectionReader, Operator, Parser,
    TypeSectionReader,
};

use crate::ScriptError;

/// All that a 32-bit address reaches.
const MAX_PAGES: u64 = 1 << 16;

type Reencoded<T = ()> = Result<T, reencode::Error>;

/// The module with the barrier. It must be valid.
pub fn insert(module: &[u8]) -> Result<Vec<u8>, ScriptError> {
    let mut output = Module::new();
    Barrier::default()
        .parse_core_module(&mut output, Parser::new(0), module)
        .map_err(|error| ScriptError::Invalid(error.to_string()))?;
    Ok(output.finish())
}

/// Where an address of the script's is in the whole memory. One that would wrap stays out of
/// bounds.
fn past_header(address: u32) -> u32 {
    address.saturating_add(HEADER_BYTES as u32)
}

#[derive(Default)]
struct Barrier {
    /// How many parameters each type has.
    parameters: Vec<u32>,
    /// The type of each function that the module defines.
    function_types: Vec<u32>,
}

impl Reencode for Barrier {
    type Error = std::convert::Infallible;

    fn memory_type(&mut self, ty: wasmparser::MemoryType) -> Reencoded<MemoryType> {
        let with_header = |pages: u64| MAX_PAGES.min(pages + HEADER_PAGES as u64);
        Ok(MemoryType {
            minimum: with_header(ty.initial),
            maximum: ty.maximum.map(with_header),
            ..utils::memory_type(self, ty)
        })
    }

    fn mem_arg(&mut self, argument: wasmparser::MemArg) -> Reencoded<MemArg> {
        let offset = past_header(argument.offset as u32).into();
        Ok(MemArg { offset, ..utils::mem_arg(self, argument)? })
    }

    fn parse_data(&mut self, section: &mut DataSection, segment: Data<'_>) -> Reencoded {
        let DataKind::Active { memory_index, offset_expr } = &segment.kind else {
            return utils::parse_data(self, section, segment);
        };
        let mut operators = offset_expr.get_operators_reader();
        let address = match (operators.read()?, operators.read()?) {
            (Operator::I32Const { value }, Operator::End) => {
                ConstExpr::i32_const(past_header(value.cast_unsigned()).cast_signed())
            }
            // If this sum wraps, the segment only sets or clears marks before any is read.
            _ => {
                let address = self.const_expr(offset_expr.clone())?;
                address.with_i32_const(HEADER_BYTES as i32).with_i32_add()
            }
        };
        section.active(*memory_index, &address, segment.data.iter().copied());
        Ok(())
    }

    fn parse_type_section(
        &mut self,
        section: &mut TypeSection,
        types: TypeSectionReader<'_>,
    ) -> Reencoded {
        for ty in types.clone().into_iter_err_on_gc_types() {
            self.parameters.push(ty?.params().len() as u32);
        }
        utils::parse_type_section(self, section, types)
    }

    fn parse_function_section(
        &mut self,
        section: &mut wasm_encoder::FunctionSection,
        types: FunctionSectionReader<'_>,
    ) -> Reencoded {
        self.function_types = types.clone().into_iter().collect::<Result<_, _>>()?;
        utils::parse_function_section(self, section, types)
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody<'_>) -> Reencoded {
        let ty = self.function_types[code.len() as usize];
        let parameters = self.parameters[ty as usize];
        code.function(&function::rewrite(self, &body, parameters)?);
        Ok(())
    }

    /// No index changes, so names are copied unread. A damaged one is then no error.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader<'_>,
    ) -> Reencoded {
        module.section(&self.custom_section(section)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests;

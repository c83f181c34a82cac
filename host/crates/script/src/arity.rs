//! How many values an instruction takes and gives, for analyses that follow the operand stack.

use wasmparser::{
    BlockType, ContType, FrameKind, FuncType, ModuleArity, Operator, RefType, SubType,
};

/// The numbers of an instruction's operands and results. It is `None` for those whose numbers
/// depend on the module, such as calls.
pub fn arity(operator: &Operator<'_>) -> Option<(usize, usize)> {
    let (operands, results) = operator.operator_arity(&NoModule)?;
    Some((operands as usize, results as usize))
}

/// Knows nothing of the module.
struct NoModule;

impl ModuleArity for NoModule {
    fn sub_type_at(&self, _: u32) -> Option<&SubType> {
        None
    }

    fn tag_type_arity(&self, _: u32) -> Option<(u32, u32)> {
        None
    }

    fn type_index_of_function(&self, _: u32) -> Option<u32> {
        None
    }

    fn func_type_of_cont_type(&self, _: &ContType) -> Option<&FuncType> {
        None
    }

    fn sub_type_of_ref_type(&self, _: &RefType) -> Option<&SubType> {
        None
    }

    fn control_stack_height(&self) -> u32 {
        1
    }

    fn label_block(&self, _: u32) -> Option<(BlockType, FrameKind)> {
        None
    }
}

//! Making NaNs canonical wherever their bits could be seen.
//!
//! Processors agree on which results are NaN, and differ in a NaN's bits. Replacing it after every
//! operation, as wasmtime can, takes several times as long as the arithmetic. But arithmetic and
//! comparisons treat every NaN alike, so only a result that may reach something else, such as a
//! store, a call or a cast, needs replacing. A script cannot tell the two apart.

use std::collections::HashMap;
use std::mem;

use wasm_encoder::{Encode, Ieee32, Ieee64, InstructionSink, ValType};
use wasmparser::{FuncType, FunctionBody, Operator, Parser, Payload, Result};

use crate::arity::arity;

/// The canonical NaNs: positive and quiet, with no payload.
const NAN_32: u32 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8 << 48;

/// How an instruction interprets a value.
#[derive(Clone, Copy)]
enum Shape {
    F32,
    F64,
    F32x4,
    F64x2,
    /// Any use that could tell one NaN from another.
    Bits,
}

impl Shape {
    fn flag(self) -> u8 {
        1 << self as u8
    }
}

/// The contents of a valid core module's code section, with canonical NaNs.
pub fn canonical_code(module: &[u8]) -> Result<Vec<u8>> {
    let mut parameters = Vec::new();
    let mut functions = Vec::new().into_iter();
    let mut code = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::TypeSection(types) => {
                let count = |ty: Result<FuncType>| Ok(ty?.params().len() as u32);
                parameters = types.into_iter_err_on_gc_types().map(count).collect::<Result<_>>()?;
            }
            Payload::FunctionSection(types) => {
                functions = types.into_iter().collect::<Result<Vec<_>>>()?.into_iter()
            }
            Payload::CodeSectionStart { count, .. } => count.encode(&mut code),
            Payload::CodeSectionEntry(body) => {
                let ty = functions.next().expect("a valid module has a type for each body");
                let exposed = Flow::of(&body)?.exposed();
                if exposed.is_empty() {
                    body.as_bytes().encode(&mut code);
                } else {
                    patch(&body, parameters[ty as usize], &exposed)?.encode(&mut code);
                }
            }
            _ => {}
        }
    }
    Ok(code)
}

/// A body that replaces a NaN on top of the stack at each of these offsets in the module.
fn patch(body: &FunctionBody<'_>, parameters: u32, places: &[(usize, Shape)]) -> Result<Vec<u8>> {
    let bytes = body.as_bytes();
    let start = body.range().start;
    let locals = body.get_locals_reader()?;
    let mut output = Vec::new();
    let mut done = body.get_operators_reader()?.original_position() - start;
    // Three scratch locals go after the function's own, so that no index changes.
    (locals.get_count() + 3).encode(&mut output);
    output.extend(&bytes[locals.original_position() - start..done]);
    let mut first_scratch = parameters;
    for group in locals {
        let (count, _) = group?;
        first_scratch += count;
    }
    for ty in [ValType::F32, ValType::F64, ValType::V128] {
        1u32.encode(&mut output);
        ty.encode(&mut output);
    }
    for &(offset, shape) in places {
        output.extend(&bytes[done..offset - start]);
        done = offset - start;
        let mut code = InstructionSink::new(&mut output);
        // Both vector shapes use the `v128` local.
        let local = first_scratch + (shape as u32).min(2);
        // This emits `x == x ? x : NAN`, as only a NaN differs from itself.
        code.local_tee(local);
        match shape {
            Shape::F32 => code.f32_const(Ieee32::new(NAN_32)),
            Shape::F64 => code.f64_const(Ieee64::new(NAN_64)),
            Shape::F32x4 => code.v128_const(bytemuck::cast([NAN_32; 4])),
            _ => code.v128_const(bytemuck::cast([NAN_64; 2])),
        };
        code.local_get(local).local_get(local);
        // On x86-64, `>=` takes one branch where `==` takes two.
        match shape {
            Shape::F32 => code.f32_ge().select(),
            Shape::F64 => code.f64_ge().select(),
            Shape::F32x4 => code.f32x4_eq().v128_bitselect(),
            _ => code.f64x2_eq().v128_bitselect(),
        };
    }
    output.extend(&bytes[done..]);
    Ok(output)
}

/// A result of arithmetic, a choice between two values, or whatever a local holds when control has
/// just changed.
#[derive(Default)]
struct Node {
    /// The flags of the shapes that instructions interpret it as.
    used_as: u8,
    /// The nodes that it may be a copy of.
    sources: Vec<usize>,
}

/// An instruction that may produce a NaN.
struct FloatResult {
    node: usize,
    /// The offset in the module just after the instruction.
    end: usize,
    shape: Shape,
}

/// A node, or `None` for a value that is the same on every machine already.
type Value = Option<usize>;

/// Where the results of one function's arithmetic go. It is exact between two changes of control.
/// Past one, a value in a local may reach every read of that local, and one on the stack counts as
/// seen.
#[derive(Default)]
struct Flow {
    nodes: Vec<Node>,
    results: Vec<FloatResult>,
    stack: Vec<Value>,
    /// The locals that were set since the last change of control.
    assigned: HashMap<u32, Value>,
    /// The node of each local.
    locals: HashMap<u32, usize>,
}

impl Flow {
    fn of(body: &FunctionBody<'_>) -> Result<Self> {
        let mut flow = Self::default();
        let mut operators = body.get_operators_reader()?;
        // Most functions have no arithmetic in floats. For those, this quick scan reaches the end,
        // and the analysis below is skipped.
        let mut ahead = operators.clone();
        let mut may_make_nan = false;
        while !may_make_nan && !ahead.eof() {
            may_make_nan = matches!(arithmetic(&ahead.read()?), Some((_, Some(_))));
        }
        while may_make_nan && !operators.eof() {
            let operator = operators.read()?;
            flow.follow(&operator, operators.original_position());
        }
        Ok(flow)
    }

    /// Applies one instruction to the model of the stack and the locals.
    fn follow(&mut self, operator: &Operator<'_>, end: usize) {
        use Operator::*;
        match *operator {
            LocalGet { local_index } => {
                let value = match self.assigned.get(&local_index) {
                    Some(&value) => value,
                    None => Some(self.local(local_index)),
                };
                self.stack.push(value);
            }
            LocalSet { local_index } => {
                let value = self.stack.pop().flatten();
                self.assigned.insert(local_index, value);
            }
            LocalTee { local_index } => {
                let value = self.stack.last().copied().flatten();
                self.assigned.insert(local_index, value);
            }
            Drop => _ = self.stack.pop(),
            // These keep a NaN a NaN, and pass its other bits on.
            F32Neg | F32Abs | F64Neg | F64Abs => {}
            // The second operand's sign can be seen, even if it is a NaN. The first passes through.
            F32Copysign | F64Copysign => self.take(1, Shape::Bits),
            Select | TypedSelect { .. } => {
                self.take(1, Shape::Bits);
                let sources =
                    [self.stack.pop(), self.stack.pop()].into_iter().flatten().flatten().collect();
                self.stack.push(Some(self.nodes.len()));
                self.nodes.push(Node { used_as: 0, sources });
            }
            Block { .. }
            | Loop { .. }
            | If { .. }
            | Else
            | End
            | Br { .. }
            | BrIf { .. }
            | BrTable { .. } => {
                self.change_control();
            }
            _ => {
                // Calls and returns have no arity here, and count as changes of control.
                let Some((operands, results)) = arity(operator) else {
                    return self.change_control();
                };
                let (operand, result) = arithmetic(operator).unwrap_or((Shape::Bits, None));
                self.take(operands, operand);
                let mut value = None;
                if let Some(shape) = result {
                    let node = self.nodes.len();
                    self.nodes.push(Node::default());
                    self.results.push(FloatResult { node, end, shape });
                    value = Some(node);
                }
                self.stack.extend((0..results).map(|_| value));
            }
        }
    }

    /// The node that stands for every value which a local may hold after a change of control.
    fn local(&mut self, index: u32) -> usize {
        *self.locals.entry(index).or_insert_with(|| {
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        })
    }

    /// Pops operands, and notes how they are interpreted. Those that are not on the stack were
    /// there before a change of control, and so count as seen already.
    fn take(&mut self, count: usize, shape: Shape) {
        for node in self.stack.drain(self.stack.len().saturating_sub(count)..).flatten() {
            self.nodes[node].used_as |= shape.flag();
        }
    }

    fn change_control(&mut self) {
        self.take(usize::MAX, Shape::Bits);
        for (index, value) in mem::take(&mut self.assigned) {
            let local = self.local(index);
            self.nodes[local].sources.extend(value);
        }
    }

    /// The results that may be interpreted as another shape than their own, in order of offset.
    fn exposed(mut self) -> Vec<(usize, Shape)> {
        let sources: Vec<_> =
            self.nodes.iter_mut().map(|node| mem::take(&mut node.sources)).collect();
        // Spread each use back to the nodes that the value may have come from, until nothing
        // changes. Flags are only ever added, so this ends even where loops make cycles.
        let mut changed: Vec<_> = (0..self.nodes.len()).collect();
        while let Some(node) = changed.pop() {
            for &source in &sources[node] {
                let both = self.nodes[node].used_as | self.nodes[source].used_as;
                if self.nodes[source].used_as != both {
                    self.nodes[source].used_as = both;
                    changed.push(source);
                }
            }
        }
        let exposed = self
            .results
            .iter()
            .filter(|result| self.nodes[result.node].used_as & !result.shape.flag() != 0);
        exposed.map(|result| (result.end, result.shape)).collect()
    }
}

/// For an instruction that treats all NaNs alike: the shape of its operands, and that of its result
/// if it can be a NaN.
#[rustfmt::skip]
fn arithmetic(operator: &Operator<'_>) -> Option<(Shape, Option<Shape>)> {
    use Operator::*;
    use Shape::*;
    Some(match operator {
        F32Add | F32Sub | F32Mul | F32Div | F32Min | F32Max | F32Sqrt | F32Ceil | F32Floor
        | F32Trunc | F32Nearest => (F32, Some(F32)),
        F64Add | F64Sub | F64Mul | F64Div | F64Min | F64Max | F64Sqrt | F64Ceil | F64Floor
        | F64Trunc | F64Nearest => (F64, Some(F64)),
        F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Min | F32x4Max | F32x4Sqrt | F32x4Ceil
        | F32x4Floor | F32x4Trunc | F32x4Nearest | F32x4RelaxedMadd | F32x4RelaxedNmadd
        | F32x4RelaxedMin | F32x4RelaxedMax => (F32x4, Some(F32x4)),
        F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Min | F64x2Max | F64x2Sqrt | F64x2Ceil
        | F64x2Floor | F64x2Trunc | F64x2Nearest | F64x2RelaxedMadd | F64x2RelaxedNmadd
        | F64x2RelaxedMin | F64x2RelaxedMax => (F64x2, Some(F64x2)),
        F64PromoteF32 => (F32, Some(F64)),
        F32DemoteF64 => (F64, Some(F32)),
        F64x2PromoteLowF32x4 => (F32x4, Some(F64x2)),
        F32x4DemoteF64x2Zero => (F64x2, Some(F32x4)),
        F32Eq | F32Ne | F32Lt | F32Gt | F32Le | F32Ge | I32TruncF32S | I32TruncF32U | I64TruncF32S
        | I64TruncF32U | I32TruncSatF32S | I32TruncSatF32U | I64TruncSatF32S | I64TruncSatF32U
            => (F32, None),
        F64Eq | F64Ne | F64Lt | F64Gt | F64Le | F64Ge | I32TruncF64S | I32TruncF64U | I64TruncF64S
        | I64TruncF64U | I32TruncSatF64S | I32TruncSatF64U | I64TruncSatF64S | I64TruncSatF64U
            => (F64, None),
        F32x4Eq | F32x4Ne | F32x4Lt | F32x4Gt | F32x4Le | F32x4Ge | I32x4TruncSatF32x4S
        | I32x4TruncSatF32x4U => (F32x4, None),
        F64x2Eq | F64x2Ne | F64x2Lt | F64x2Gt | F64x2Le | F64x2Ge | I32x4TruncSatF64x2SZero
        | I32x4TruncSatF64x2UZero => (F64x2, None),
        _ => return None,
    })
}

#[cfg(test)]
mod tests;

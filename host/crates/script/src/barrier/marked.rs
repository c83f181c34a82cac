//! Finding the stores whose mark is sure to be set already.
//!
//! Most stores go to the fields of a struct or to a function's stack frame, so they differ from an
//! earlier one only by a small constant. The host clears marks only between calls into the
//! script. So if the earlier store has always run by then, its mark serves both.

use std::ops::Range;

use retick_runtime::marks::BLOCK;
use wasmparser::{FunctionBody, MemArg, Operator, Result};

use crate::arity::arity;

/// How many marks are remembered. Without a limit, searching them would take quadratic time.
const MAX_MARKS: usize = 16;

/// A value on the operand stack that is known to be some base plus a constant, with wrapping.
#[derive(Clone, Copy)]
struct Sum {
    base: Base,
    constant: i32,
}

#[derive(Clone, Copy, PartialEq)]
enum Base {
    Zero,
    /// What a local held after so many of its assignments, counted in the order of the code.
    Local {
        index: u32,
        assignments: u32,
    },
}

#[derive(Clone, Copy, Default)]
struct Local {
    /// How many lie before the current instruction.
    assignments: u32,
    is_assigned_in_loop: bool,
}

/// A mark that is set on every path to the current instruction.
struct Mark {
    memory: u32,
    address: Sum,
    /// The bytes that it is sure to stand for, counted from that address.
    reach: Range<i64>,
    /// How many blocks were open when it was set.
    depth: usize,
}

impl Mark {
    fn covers(&self, address: Sum, access: MemArg) -> bool {
        // The mark's own address was in bounds. So if this distance wraps, the new store traps.
        let distance = address.constant.wrapping_sub(self.address.constant);
        let start = i64::from(distance) + access.offset as i64;
        let end = start + size_of_access(access) as i64;
        self.memory == access.memory
            && self.address.base == address.base
            && self.reach.start <= start
            && end <= self.reach.end
    }
}

/// The bytes that a load or a store covers.
pub fn size_of_access(access: MemArg) -> usize {
    1 << access.max_align
}

/// Follows one function, instruction by instruction.
#[derive(Default)]
pub struct Marked {
    /// By index, as far as any is assigned.
    locals: Vec<Local>,
    /// The top of the operand stack, back to the last call or change of control.
    stack: Vec<Option<Sum>>,
    /// Oldest first.
    marks: Vec<Mark>,
    depth: usize,
}

impl Marked {
    /// Stands before the first instruction of a function.
    pub fn new(body: &FunctionBody<'_>) -> Result<Self> {
        let mut marked = Self::default();
        // For each open block, whether it is a loop or inside one.
        let mut open = Vec::new();
        for operator in body.get_operators_reader()? {
            let is_in_loop = open.last() == Some(&true);
            match operator? {
                Operator::Block { .. } | Operator::If { .. } => open.push(is_in_loop),
                Operator::Loop { .. } => open.push(true),
                Operator::End => _ = open.pop(),
                Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                    let index = local_index as usize;
                    if marked.locals.len() <= index {
                        marked.locals.resize(index + 1, Local::default());
                    }
                    marked.locals[index].is_assigned_in_loop |= is_in_loop;
                }
                _ => {}
            }
        }
        Ok(marked)
    }

    /// Notes that the next instruction is a store. Returns whether it needs a mark of its own.
    pub fn note_store(&mut self, access: MemArg) -> bool {
        let [.., Some(address), _] = self.stack[..] else { return true };
        if self.marks.iter().any(|mark| mark.covers(address, access)) {
            return false;
        }
        if self.marks.len() < MAX_MARKS {
            // The address may be the last byte of its block, and the mark stands for the next too.
            let start = (access.offset as usize / BLOCK * BLOCK) as i64;
            let reach = start..start + 1 + BLOCK as i64;
            self.marks.push(Mark { memory: access.memory, address, reach, depth: self.depth });
        }
        true
    }

    /// The last operand of the next instruction, if it is a constant.
    pub fn constant_on_top(&self) -> Option<u32> {
        match self.stack.last() {
            Some(Some(Sum { base: Base::Zero, constant })) => Some(constant.cast_unsigned()),
            _ => None,
        }
    }

    /// Moves past an instruction.
    pub fn follow(&mut self, operator: &Operator<'_>) {
        use Operator::*;
        match *operator {
            I32Const { value } => self.stack.push(Some(Sum { base: Base::Zero, constant: value })),
            I32Add => self.add(),
            LocalGet { local_index } => self.push_local(local_index),
            LocalSet { local_index } => self.assign(local_index),
            LocalTee { local_index } => {
                self.assign(local_index);
                self.push_local(local_index);
            }
            Block { .. } | If { .. } => self.enter_block(),
            Loop { .. } => {
                // On later rounds, such a local may hold what is assigned further down.
                self.forget_locals(|_, local| local.is_assigned_in_loop);
                self.enter_block();
            }
            Else => self.leave_branch(),
            End => {
                self.leave_branch();
                // The function's own end closes no block.
                self.depth = self.depth.saturating_sub(1);
            }
            Br { .. } | BrIf { .. } | BrTable { .. } => self.stack.clear(),
            _ => match arity(operator) {
                Some((operands, results)) => {
                    self.stack.truncate(self.stack.len().saturating_sub(operands));
                    self.stack.resize(self.stack.len() + results, None);
                }
                None => self.stack.clear(),
            },
        }
    }

    fn push_local(&mut self, index: u32) {
        let assignments = self.locals.get(index as usize).map_or(0, |local| local.assignments);
        self.stack.push(Some(Sum { base: Base::Local { index, assignments }, constant: 0 }));
    }

    fn add(&mut self) {
        let right = self.stack.pop().flatten();
        let left = self.stack.pop().flatten();
        let sum = left.zip(right).filter(|(_, right)| right.base == Base::Zero);
        self.stack.push(sum.map(|(left, right)| Sum {
            base: left.base,
            constant: left.constant.wrapping_add(right.constant),
        }));
    }

    fn assign(&mut self, assigned: u32) {
        self.stack.pop();
        self.locals[assigned as usize].assignments += 1;
        // They are of little use now, and others need the room.
        self.forget_locals(|index, _| index == assigned);
    }

    /// Forgets the marks whose addresses came from some locals.
    fn forget_locals(&mut self, is_forgotten: impl Fn(u32, Local) -> bool) {
        self.marks.retain(|mark| {
            let Base::Local { index, .. } = mark.address.base else { return true };
            !self.locals.get(index as usize).is_some_and(|local| is_forgotten(index, *local))
        });
    }

    fn enter_block(&mut self) {
        self.stack.clear();
        self.depth += 1;
    }

    /// What follows can be reached without the marks that were set in the current block.
    fn leave_branch(&mut self) {
        self.stack.clear();
        self.marks.retain(|mark| mark.depth < self.depth);
    }
}

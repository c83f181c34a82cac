//! The instructions that the barrier puts round those of one function.

use retick_runtime::marks::{BLOCK, BLOCK_BITS, HEADER_BYTES, HEADER_PAGES};
use wasm_encoder::reencode::Reencode;
use wasm_encoder::{BlockType, Function, Instruction, InstructionSink, MemArg, ValType};
use wasmparser::{FunctionBody, Operator};

use super::marked::{Marked, size_of_access};
use super::{Barrier, Reencoded};

/// The locals that the barrier adds after the function's own.
#[derive(Clone, Copy)]
enum Scratch {
    Address,
    Length,
    // One for a value of each type.
    I32,
    I64,
    F32,
    F64,
    V128,
}

/// The type of each [`Scratch`].
const SCRATCH_TYPES: [ValType; 7] = {
    use ValType::*;
    [I32, I32, I32, I64, F32, F64, V128]
};

/// A function with so many parameters, with the barrier.
pub(super) fn rewrite(
    barrier: &mut Barrier,
    body: &FunctionBody<'_>,
    parameters: u32,
) -> Reencoded<Function> {
    let mut locals = Vec::new();
    let mut first_scratch = parameters;
    for group in body.get_locals_reader()? {
        let (count, ty) = group?;
        locals.push((count, barrier.val_type(ty)?));
        first_scratch += count;
    }
    locals.extend(SCRATCH_TYPES.map(|ty| (1, ty)));

    let marked = Marked::new(body)?;
    let mut writer = Writer { function: Function::new(locals), first_scratch, marked };
    for operator in body.get_operators_reader()? {
        let operator = operator?;
        writer.write(&operator, &barrier.instruction(operator.clone())?);
        writer.marked.follow(&operator);
    }
    Ok(writer.function)
}

struct Writer {
    function: Function,
    first_scratch: u32,
    marked: Marked,
}

impl Writer {
    /// Writes `instruction`, which is `operator` with its offset moved, and what must go round it.
    fn write(&mut self, operator: &Operator<'_>, instruction: &Instruction<'_>) {
        use Operator::*;
        match *operator {
            I32Store { memarg } | I32Store8 { memarg } | I32Store16 { memarg } => {
                self.store(instruction, memarg, Scratch::I32);
            }
            I64Store { memarg }
            | I64Store8 { memarg }
            | I64Store16 { memarg }
            | I64Store32 { memarg } => self.store(instruction, memarg, Scratch::I64),
            F32Store { memarg } => self.store(instruction, memarg, Scratch::F32),
            F64Store { memarg } => self.store(instruction, memarg, Scratch::F64),
            V128Store { memarg }
            | V128Store8Lane { memarg, .. }
            | V128Store16Lane { memarg, .. }
            | V128Store32Lane { memarg, .. }
            | V128Store64Lane { memarg, .. } => self.store(instruction, memarg, Scratch::V128),
            MemoryCopy { dst_mem, src_mem } => self.bulk_write(instruction, dst_mem, Some(src_mem)),
            MemoryFill { mem } | MemoryInit { mem, .. } => self.bulk_write(instruction, mem, None),
            MemorySize { mem } => {
                self.code().memory_size(mem).i32_const(HEADER_PAGES as i32).i32_sub();
            }
            MemoryGrow { mem } => self.grow(mem),
            _ => _ = self.function.instruction(instruction),
        }
    }

    /// A store, whose operands are an address and a value of this type.
    fn store(&mut self, instruction: &Instruction<'_>, access: wasmparser::MemArg, ty: Scratch) {
        if !self.marked.note_store(access) {
            self.function.instruction(instruction);
            return;
        }

        let address = self.local(Scratch::Address);
        let value = self.local(ty);
        self.code().local_set(value).local_tee(address).local_get(value);
        // The mark comes second. An address that is out of bounds has trapped by then, so the mark
        // is sure to land in the header.
        self.function.instruction(instruction);
        self.push_block(Scratch::Address);
        // The whole blocks of the store's offset become the offset of the mark. What is left may
        // push the write into the next block, for which a mark stands too. A value whose offset
        // lies across a multiple of the block size may even reach the third.
        let mark = at(access.memory, access.offset >> BLOCK_BITS);
        let may_reach_third = access.offset as usize % BLOCK + size_of_access(access) > BLOCK + 1;
        if may_reach_third {
            self.code().i32_const(0x0101).i32_store16(mark);
        } else {
            self.code().i32_const(1).i32_store8(mark);
        }
    }

    /// An instruction whose operands are an address in `memory`, a source and a length. The source
    /// is an address too, if it has a memory.
    fn bulk_write(
        &mut self,
        instruction: &Instruction<'_>,
        memory: u32,
        source_memory: Option<u32>,
    ) {
        let known_length = self.marked.constant_on_top();
        let [address, source, length] =
            [Scratch::Address, Scratch::I32, Scratch::Length].map(|scratch| self.local(scratch));
        self.code().local_set(length).local_set(source).local_set(address);

        self.push_past_header(address, memory);
        match source_memory {
            Some(memory) => self.push_past_header(source, memory),
            None => _ = self.code().local_get(source),
        }
        self.code().local_get(length);
        self.function.instruction(instruction);

        // One mark is enough for most writes, and costs far less than a fill.
        self.push_block(Scratch::Address);
        self.code().i32_const(1).i32_store8(at(memory, 0));
        if known_length.is_some_and(|length| length as usize <= BLOCK) {
            return;
        }
        self.code().local_get(length).i32_const(BLOCK as i32).i32_gt_u().if_(BlockType::Empty);
        self.push_block(Scratch::Address);
        self.code().i32_const(1).i32_add().i32_const(1);
        self.push_block(Scratch::Length);
        self.code().memory_fill(memory).end();
    }

    /// Gives the old size without the header, or -1 if the memory cannot grow.
    fn grow(&mut self, memory: u32) {
        let old_pages = self.local(Scratch::I32);
        let mut code = self.code();
        code.memory_grow(memory).local_tee(old_pages).i32_const(HEADER_PAGES as i32).i32_sub();
        code.i32_const(-1);
        code.local_get(old_pages).i32_const(-1).i32_ne().select();
    }

    /// Pushes the address in a local, moved past the header.
    fn push_past_header(&mut self, address: u32, memory: u32) {
        let mut code = self.code();
        // This sum could wrap into the header. Loading the byte before the address traps first if
        // the address is out of bounds, as the instruction itself would have.
        code.local_get(address).i32_load8_u(at(memory, HEADER_BYTES as u64 - 1)).drop();
        code.local_get(address).i32_const(HEADER_BYTES as i32).i32_add();
    }

    /// Pushes the number of bytes in a local, in whole blocks.
    fn push_block(&mut self, bytes: Scratch) {
        let bytes = self.local(bytes);
        self.code().local_get(bytes).i32_const(BLOCK_BITS as i32).i32_shr_u();
    }

    fn local(&self, scratch: Scratch) -> u32 {
        self.first_scratch + scratch as u32
    }

    fn code(&mut self) -> InstructionSink<'_> {
        self.function.instructions()
    }
}

/// An access that is not moved past the header.
fn at(memory_index: u32, offset: u64) -> MemArg {
    MemArg { offset, align: 0, memory_index }
}

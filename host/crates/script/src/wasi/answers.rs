//! The code that stands in for each WASI function.

use retick_core::text::printable;
use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};
use wasmparser::FuncType;
use wasmparser::ValType::{I32, I64};

use super::{EPOCH_NANOS, NANOS_PER_MS, SPLITMIX_ROUNDS, SPLITMIX_STEP};
use crate::ScriptError;

/// The first values of the two added globals: the time, and the random state.
pub const INITIAL_GLOBALS: [i64; 2] = [EPOCH_NANOS as i64, 0];

// WASI's error numbers.
const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const NOT_IMPLEMENTED: i32 = 52;
const CANNOT_SEEK: i32 = 70;
/// WASI's file type for a terminal.
const CHARACTER_DEVICE: i64 = 2;
/// To read and to write. A device that cannot seek is a terminal, which libc flushes line by line.
const TERMINAL_RIGHTS: i64 = 1 << 1 | 1 << 6;

/// The functions that move to, or work at, an offset in a file.
pub const SEEKING: [&str; 4] = ["fd_pread", "fd_pwrite", "fd_seek", "fd_tell"];

/// What the standard streams answer to [`SEEKING`].
#[derive(Clone, Copy, PartialEq)]
pub enum SeekError {
    /// `ESPIPE`, as a terminal does. A library then falls back to plain writes.
    CannotSeek,
    /// `EBADF`, as in the components that version 0.1.0 made.
    BadDescriptor,
}

/// The indexes of the imports and globals that the answers use.
pub struct Links {
    pub seek_error: SeekError,
    pub print: u32,
    pub panic: u32,
    pub frame_ms: u32,
    pub seed: u32,
    pub now: u32,
    pub random: u32,
}

/// An access to the first memory, at this offset from the address on the stack.
fn at(offset: u64) -> MemArg {
    MemArg { offset, align: 0, memory_index: 0 }
}

impl Links {
    /// Sets the clock and the random state, and passes so many arguments on to an export that runs a
    /// system.
    pub fn wrapper(&self, run: u32, arguments: u32) -> Function {
        let mut function = Function::new([]);
        let mut code = function.instructions();
        // Argument 1 is the tick.
        code.local_get(1).i64_extend_i32_u().call(self.frame_ms).i64_extend_i32_u().i64_mul();
        code.i64_const(NANOS_PER_MS as i64)
            .i64_mul()
            .i64_const(EPOCH_NANOS as i64)
            .i64_add()
            .global_set(self.now);
        // Inverted, so that these are not the numbers that an SDK draws from the same seed.
        code.call(self.seed).i64_const(-1).i64_xor().global_set(self.random);
        for argument in 0..arguments {
            code.local_get(argument);
        }
        code.call(run).end();
        function
    }

    /// The function that replaces one WASI import.
    pub fn answer(&self, name: &str, ty: &FuncType) -> Result<Function, ScriptError> {
        // Scratch locals for `random_get` and `fd_write`, numbered after the parameters.
        let mut function = Function::new([(1, ValType::I64), (1, ValType::I32)]);
        let code = &mut function.instructions();
        let errno = match (name, ty.params(), ty.results()) {
            ("args_sizes_get" | "environ_sizes_get", [I32, I32], [I32]) => {
                code.local_get(0)
                    .i32_const(0)
                    .i32_store(at(0))
                    .local_get(1)
                    .i32_const(0)
                    .i32_store(at(0));
                SUCCESS
            }
            ("args_get" | "environ_get" | "sched_yield", _, [I32]) => SUCCESS,
            ("clock_res_get", [I32, I32], [I32]) => {
                code.local_get(1).i64_const(NANOS_PER_MS as i64).i64_store(at(0));
                SUCCESS
            }
            ("clock_time_get", [I32, I64, I32], [I32]) => {
                code.local_get(2).global_get(self.now).i64_store(at(0));
                SUCCESS
            }
            ("random_get", [I32, I32], [I32]) => self.random_get(code),
            ("fd_write", [I32, I32, I32, I32], [I32]) => self.fd_write(code),
            ("fd_fdstat_get", [I32, I32], [I32]) => {
                refuse_other_descriptors(code);
                for (offset, value) in [(0, CHARACTER_DEVICE), (8, TERMINAL_RIGHTS), (16, 0)] {
                    code.local_get(1).i64_const(value).i64_store(at(offset));
                }
                SUCCESS
            }
            ("poll_oneoff", [I32, I32, I32, I32], [I32]) => self.poll_oneoff(code),
            (_, [I32, ..], [I32])
                if SEEKING.contains(&name) && self.seek_error == SeekError::CannotSeek =>
            {
                refuse_other_descriptors(code);
                CANNOT_SEEK
            }
            ("proc_exit", _, []) => self.trap(code, "it exited"),
            (_, _, [I32])
                if ["fd_", "path_", "sock_"].iter().any(|family| name.starts_with(family)) =>
            {
                BAD_DESCRIPTOR
            }
            ("proc_raise", _, [I32]) => NOT_IMPLEMENTED,
            _ => {
                let name = printable(name, 80);
                return Err(ScriptError::Foreign(format!(
                    "it imports `{name}` as {ty}, which WASI preview 1 lacks"
                )));
            }
        };
        if !ty.results().is_empty() {
            code.i32_const(errno);
        }
        code.end();
        Ok(function)
    }

    /// One step of SplitMix64 for each byte.
    fn random_get(&self, code: &mut InstructionSink<'_>) -> i32 {
        let buffer = 0;
        let left = 1;
        let bits = 2;
        repeat(code, left, |code| {
            code.global_get(self.random).i64_const(SPLITMIX_STEP.cast_signed()).i64_add();
            code.global_set(self.random).local_get(buffer).global_get(self.random);
            for (shift, factor) in SPLITMIX_ROUNDS {
                code.local_tee(bits).local_get(bits).i64_const(shift.into()).i64_shr_u().i64_xor();
                code.i64_const(factor.cast_signed()).i64_mul();
            }
            code.i64_const(56).i64_shr_u().i64_store8(at(0));
            code.local_get(buffer).i32_const(1).i32_add().local_set(buffer);
        });
        SUCCESS
    }

    /// Descriptors 1 and 2 are also the numbers of the levels `info` and `warn`.
    fn fd_write(&self, code: &mut InstructionSink<'_>) -> i32 {
        let descriptor = 0;
        let piece = 1;
        let left = 2;
        let result = 3;
        let total = 5;
        // As an unsigned number, `descriptor - 1 > 1` holds for all but 1 and 2.
        code.local_get(descriptor).i32_const(1).i32_sub().i32_const(1).i32_gt_u();
        code.if_(BlockType::Empty).i32_const(BAD_DESCRIPTOR).return_().end();
        // Each piece is an `iovec`: an address and a length, of 4 bytes each.
        repeat(code, left, |code| {
            code.local_get(descriptor)
                .local_get(piece)
                .i32_load(at(0))
                .local_get(piece)
                .i32_load(at(4))
                .call(self.print);
            code.local_get(total).local_get(piece).i32_load(at(4)).i32_add().local_set(total);
            code.local_get(piece).i32_const(8).i32_add().local_set(piece);
        });
        code.local_get(result).local_get(total).i32_store(at(0));
        SUCCESS
    }

    /// A wait of less than the clock's resolution is over at once, as Go's collector needs. Any
    /// other is a fault.
    fn poll_oneoff(&self, code: &mut InstructionSink<'_>) -> i32 {
        let subscription = 0;
        let event = 1;
        let result = 3;
        // Offsets within a subscription. Any kind but 0 waits for a descriptor, not for a clock.
        let kind = 8;
        let timeout = 24;
        code.local_get(subscription).i32_load8_u(at(kind));
        code.local_get(subscription)
            .i64_load(at(timeout))
            .i64_const(NANOS_PER_MS as i64)
            .i64_ge_u()
            .i32_or();
        code.if_(BlockType::Empty);
        self.trap(
            code,
            "a script cannot sleep: return, and go on at a later tick, as with `rt_waited` in C",
        );
        code.end();
        // The event is the subscription's own number, and zeros for success and for a clock.
        code.local_get(event).local_get(subscription).i64_load(at(0)).i64_store(at(0));
        code.local_get(event)
            .i64_const(0)
            .i64_store(at(8))
            .local_get(result)
            .i32_const(1)
            .i32_store(at(0));
        SUCCESS
    }

    /// Emits a panic with this message. The message goes over the start of the memory, which the
    /// trap is about to discard.
    fn trap(&self, code: &mut InstructionSink<'_>, message: &str) -> i32 {
        for (offset, byte) in (0..).zip(message.bytes()) {
            code.i32_const(0).i32_const(byte.into()).i32_store8(at(offset));
        }
        code.i32_const(0).i32_const(message.len() as i32).call(self.panic).unreachable();
        NOT_IMPLEMENTED
    }
}

/// Returns an error unless the first argument is one of the three standard streams.
fn refuse_other_descriptors(code: &mut InstructionSink<'_>) {
    code.local_get(0).i32_const(2).i32_gt_u();
    code.if_(BlockType::Empty).i32_const(BAD_DESCRIPTOR).return_().end();
}

/// Runs `body` while counting a local down to 0.
fn repeat(
    code: &mut InstructionSink<'_>,
    counter: u32,
    body: impl FnOnce(&mut InstructionSink<'_>),
) {
    code.block(BlockType::Empty).loop_(BlockType::Empty).local_get(counter).i32_eqz().br_if(1);
    body(code);
    code.local_get(counter).i32_const(1).i32_sub().local_set(counter).br(0).end().end();
}

//! WASI 0.2, with the answers that [preview 1](crate::wasi) gets.
//!
//! Guests keep handles from one call to the next, so a table of them would have to be in every
//! snapshot. Here each handle is a constant that says what it stands for, and dropping one does
//! nothing. The only state is the clock and the random generator.

use std::borrow::Cow;

use retick_core::text::size;

use super::wasi_wit::Wasi;
use super::wasi_wit::streams::StreamError;
use super::wasi_wit::wall_clock::Datetime;
use super::{ImportError, ImportResult, Logger, Metered};
use crate::abi::Handle;
use crate::wasi::{EPOCH_NANOS, NANOS_PER_MS, SPLITMIX_ROUNDS, SPLITMIX_STEP};
use crate::wit::log::Level;
use crate::wit::{Log, World};

// No handle may be 0.
const STDIN: Handle = Handle(1);
const STDOUT: Handle = Handle(2);
const STDERR: Handle = Handle(3);
const TERMINAL: Handle = Handle(4);
/// Something to wait for that has happened.
const READY: Handle = Handle(5);
/// A time that is at least a millisecond away. Time stands still during a call, so it never comes.
const LATER: Handle = Handle(6);

const NANOS_PER_SECOND: u64 = 1_000_000_000;
/// What a stream says that it takes in one write. It takes more too.
const WRITE_BYTES: u64 = 1 << 20;
/// What a random byte costs, in fuel.
const RANDOM_BYTE_FUEL: u64 = 16;

/// The part of a script's state that WASI 0.2 keeps in the host.
#[derive(Clone, Copy)]
pub struct WasiState {
    pub now_nanos: u64,
    pub random: u64,
}

impl WasiState {
    pub const INITIAL: Self = Self { now_nanos: EPOCH_NANOS, random: 0 };

    /// The state in which a system starts.
    pub fn for_system(world: &mut dyn World, tick: u32) -> ImportResult<Self> {
        let elapsed_ms = u64::from(tick) * u64::from(world.frame_ms()?);
        Ok(Self {
            now_nanos: elapsed_ms.wrapping_mul(NANOS_PER_MS).wrapping_add(EPOCH_NANOS),
            // Inverted, so that these are not the numbers that an SDK draws from the same seed.
            random: !world.seed()?,
        })
    }

    /// One step of SplitMix64.
    fn random_byte(&mut self) -> u8 {
        self.random = self.random.wrapping_add(SPLITMIX_STEP);
        let mut bits = self.random;
        for (shift, factor) in SPLITMIX_ROUNDS {
            bits = (bits ^ bits >> shift).wrapping_mul(factor);
        }
        (bits >> 56) as u8
    }
}

/// Answers one call.
pub struct Answers<'a> {
    state: &'a mut WasiState,
    logger: &'a mut Logger,
    limit_bytes: usize,
    cost: u64,
}

impl<'a> Answers<'a> {
    pub fn new(state: &'a mut WasiState, logger: &'a mut Logger, limit_bytes: usize) -> Self {
        Self { state, logger, limit_bytes, cost: 0 }
    }
}

impl Metered for Answers<'_> {
    fn take_cost(&mut self) -> u64 {
        std::mem::take(&mut self.cost) + self.logger.take_cost()
    }
}

/// What an operation on a stream gives.
type Streamed<T> = ImportResult<Result<T, StreamError>>;

impl Wasi for Answers<'_> {
    fn environment_get_environment(&mut self) -> ImportResult<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn environment_get_arguments(&mut self) -> ImportResult<Vec<String>> {
        Ok(Vec::new())
    }

    fn environment_initial_cwd(&mut self) -> ImportResult<Option<String>> {
        Ok(None)
    }

    fn preopens_get_directories(&mut self) -> ImportResult<Vec<(Handle, String)>> {
        Ok(Vec::new())
    }

    fn exit_exit(&mut self, _: Result<(), ()>) -> ImportResult<()> {
        Err(ImportError::new("it exited"))
    }

    fn stdin_get_stdin(&mut self) -> ImportResult<Handle> {
        Ok(STDIN)
    }

    fn stdout_get_stdout(&mut self) -> ImportResult<Handle> {
        Ok(STDOUT)
    }

    fn stderr_get_stderr(&mut self) -> ImportResult<Handle> {
        Ok(STDERR)
    }

    // The three are terminals, which libc flushes line by line.

    fn terminal_stdin_get_terminal_stdin(&mut self) -> ImportResult<Option<Handle>> {
        Ok(Some(TERMINAL))
    }

    fn terminal_stdout_get_terminal_stdout(&mut self) -> ImportResult<Option<Handle>> {
        Ok(Some(TERMINAL))
    }

    fn terminal_stderr_get_terminal_stderr(&mut self) -> ImportResult<Option<Handle>> {
        Ok(Some(TERMINAL))
    }

    fn input_stream_read(&mut self, _: Handle, _: u64) -> Streamed<Cow<'_, [u8]>> {
        Ok(Err(StreamError::Closed))
    }

    fn input_stream_blocking_read(&mut self, stream: Handle, len: u64) -> Streamed<Cow<'_, [u8]>> {
        self.input_stream_read(stream, len)
    }

    fn input_stream_subscribe(&mut self, _: Handle) -> ImportResult<Handle> {
        Ok(READY)
    }

    fn output_stream_check_write(&mut self, _: Handle) -> Streamed<u64> {
        Ok(Ok(WRITE_BYTES))
    }

    fn output_stream_write(&mut self, stream: Handle, bytes: &[u8]) -> Streamed<()> {
        let level = match stream {
            STDOUT => Level::Info,
            STDERR => Level::Warn,
            _ => return Ok(Err(StreamError::Closed)),
        };
        self.logger.print(level, bytes).map(Ok)
    }

    fn output_stream_blocking_write_and_flush(
        &mut self,
        stream: Handle,
        bytes: &[u8],
    ) -> Streamed<()> {
        self.output_stream_write(stream, bytes)
    }

    fn output_stream_flush(&mut self, _: Handle) -> Streamed<()> {
        Ok(Ok(()))
    }

    fn output_stream_blocking_flush(&mut self, _: Handle) -> Streamed<()> {
        Ok(Ok(()))
    }

    fn output_stream_subscribe(&mut self, _: Handle) -> ImportResult<Handle> {
        Ok(READY)
    }

    fn pollable_ready(&mut self, pollable: Handle) -> ImportResult<bool> {
        Ok(pollable == READY)
    }

    fn pollable_block(&mut self, pollable: Handle) -> ImportResult<()> {
        self.poll_poll(vec![pollable]).map(drop)
    }

    fn poll_poll(&mut self, pollables: Vec<Handle>) -> ImportResult<Cow<'_, [u32]>> {
        self.cost += pollables.len() as u64;
        let ready = (0..).zip(pollables).filter(|(_, pollable)| *pollable == READY);
        let ready: Vec<u32> = ready.map(|(index, _)| index).collect();
        if ready.is_empty() {
            let message = "a script cannot sleep: return, and go on at a later tick";
            return Err(ImportError::new(message));
        }
        Ok(ready.into())
    }

    fn monotonic_clock_now(&mut self) -> ImportResult<u64> {
        Ok(self.state.now_nanos)
    }

    fn monotonic_clock_resolution(&mut self) -> ImportResult<u64> {
        Ok(NANOS_PER_MS)
    }

    fn monotonic_clock_subscribe_instant(&mut self, nanos: u64) -> ImportResult<Handle> {
        self.monotonic_clock_subscribe_duration(nanos.saturating_sub(self.state.now_nanos))
    }

    /// A wait of less than the clock's resolution is over at once, as Go's collector needs.
    fn monotonic_clock_subscribe_duration(&mut self, nanos: u64) -> ImportResult<Handle> {
        Ok(if nanos < NANOS_PER_MS { READY } else { LATER })
    }

    fn wall_clock_now(&mut self) -> ImportResult<Datetime> {
        Ok(datetime(self.state.now_nanos))
    }

    fn wall_clock_resolution(&mut self) -> ImportResult<Datetime> {
        Ok(datetime(NANOS_PER_MS))
    }

    fn random_get_random_bytes(&mut self, len: u64) -> ImportResult<Cow<'_, [u8]>> {
        if len > self.limit_bytes as u64 {
            let limit = size(self.limit_bytes);
            return Err(ImportError::new(format!("asked for more than {limit} of random bytes")));
        }
        self.cost += RANDOM_BYTE_FUEL * len;
        Ok((0..len).map(|_| self.state.random_byte()).collect())
    }

    fn random_get_random_u64(&mut self) -> ImportResult<u64> {
        Ok(u64::from_le_bytes(std::array::from_fn(|_| self.state.random_byte())))
    }

    fn insecure_get_insecure_random_bytes(&mut self, len: u64) -> ImportResult<Cow<'_, [u8]>> {
        self.random_get_random_bytes(len)
    }

    fn insecure_get_insecure_random_u64(&mut self) -> ImportResult<u64> {
        self.random_get_random_u64()
    }

    fn insecure_seed_insecure_seed(&mut self) -> ImportResult<(u64, u64)> {
        Ok((self.random_get_random_u64()?, self.random_get_random_u64()?))
    }
}

fn datetime(nanos: u64) -> Datetime {
    Datetime { seconds: nanos / NANOS_PER_SECOND, nanoseconds: (nanos % NANOS_PER_SECOND) as u32 }
}

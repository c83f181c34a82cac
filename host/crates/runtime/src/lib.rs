//! What Retick needs of a WebAssembly engine.
//!
//! An engine sees only core modules, numbers and bytes. `retick-script` takes a component apart
//! into a [`Plan`], and does the canonical ABI itself. So every engine makes the same calls to a
//! script's allocator, and ends up with the same bytes in its memory.
//!
//! Values cross as `u64`s that hold their bits. The upper half of a 32-bit value is unspecified.
//! Addresses and sizes are as the script sees them, without the header that holds the [`marks`].
//!
//! A browser cannot lend a guest's memory, and copies what is asked for. So the host asks for no
//! more than it needs.

pub mod marks;
mod plan;
mod trap;

use std::fmt;
use std::ops::Range;

pub use plan::{Export, Instantiation, Item, MAX_PARAMETERS, Number, Plan, Signature};
pub use trap::{Cause, Trap};

/// A WebAssembly engine.
pub trait Runtime: Send + Sync {
    /// Compiles a plan's modules, with at most so many functions in the compiler at once.
    fn compile(&self, plan: Plan, threads: usize) -> Result<Box<dyn Program>, CompileError>;

    /// How it holds the memories of its guests.
    fn tracking(&self) -> &Tracking;
}

/// A compiled [`Plan`].
pub trait Program: Send + Sync {
    /// Creates the plan's instances in order, and runs their start functions with so much fuel.
    fn instantiate(&self, host: &mut dyn Host, fuel: u64) -> Result<Box<dyn Vm>, Trap>;
}

/// The functions that a guest imports.
pub trait Host {
    /// Answers a call of one of [`Plan::host_functions`]. Without a result, the value is ignored.
    fn call(
        &mut self,
        function: usize,
        guest: &mut dyn Guest,
        arguments: &[u64],
    ) -> Result<u64, Trap>;
}

/// The instances of a plan, as far as a call in either direction needs them.
pub trait Guest {
    /// Calls one of [`Plan::functions`]. Without a `host`, it traps if it calls an import.
    fn call(
        &mut self,
        function: usize,
        arguments: &[u64],
        host: Option<&mut dyn Host>,
    ) -> Result<u64, Trap>;

    /// Some bytes of one of [`Plan::memories`], if it has them. They are aligned like their
    /// address, up to 16 bytes.
    fn bytes(&self, memory: usize, range: Range<usize>) -> Option<&[u8]>;

    /// As [`bytes`](Self::bytes), for writing. It marks them.
    fn bytes_mut(&mut self, memory: usize, range: Range<usize>) -> Option<&mut [u8]>;

    /// The fuel that is left.
    fn fuel(&self) -> u64;

    fn set_fuel(&mut self, fuel: u64);
}

/// The instances of a plan between calls, when their state can be saved and restored.
pub trait Vm: Guest + Send {
    /// The size of one of [`Plan::memories`].
    fn memory_len(&self, memory: usize) -> usize;

    /// Some bytes that a memory has, for writes that leave no mark.
    fn unmarked_mut(&mut self, memory: usize, range: Range<usize>) -> &mut [u8];

    /// The [`marks`] of a memory: at least one for each of its blocks, and one more.
    fn marks(&mut self, memory: usize) -> &mut [u8];

    /// Adds so many WebAssembly pages to a memory.
    fn grow(&mut self, memory: usize, pages: usize) -> Result<(), Trap>;

    /// The bits of one of [`Plan::globals`], extended with zeros.
    fn global(&mut self, global: usize) -> u128;

    /// Sets a global to as many of these bits as it has.
    fn set_global(&mut self, global: usize, bits: u128);
}

/// Why an engine did not compile a plan.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(pub String);

/// What keeps track of a script's memory: of its bounds, and of the pages that instances share.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tracking {
    /// The kernel guards its end, and copies a shared page when an instance writes to it.
    Kernel,
    /// Compiled code checks each address, and every instance has all its pages to itself.
    Portable {
        /// Why the kernel is not asked.
        reason: String,
    },
}

impl fmt::Display for Tracking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel => write!(formatter, "the kernel guards and shares scripts' memories"),
            Self::Portable { reason } => {
                write!(
                    formatter,
                    "scripts' memories are on the heap, with bounds checks ({reason})"
                )
            }
        }
    }
}

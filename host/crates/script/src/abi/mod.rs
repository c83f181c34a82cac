//! The component model's canonical ABI: how WIT values cross into and out of a core module.
//!
//! To *lower* a value is to give it to the guest, and to *lift* it is to take it from there. A
//! value crosses either *flat*, as the arguments or the result of a core function, or in the
//! guest's memory. Each type says once how it crosses, and [`Writer`] and [`Reader`] know the
//! difference.
//!
//! Checksums cover the guest's memory. So the calls to its allocator, their order, and the padding
//! that is left unwritten are all part of the simulation, and must never change. The tests in
//! `tests/oracle` compare them with wasmtime's component runtime.

mod calls;
mod macros;
mod reader;
mod strings;
mod types;
mod values;
mod writer;

pub use calls::{Export, ImportCall, Lifted, Signature};
pub(crate) use macros::{enumeration, flags, record, variant};
pub use reader::Reader;
pub use strings::Encoding;
pub use types::{Layout, Type, WitType};
pub use values::{Handle, Lift, Lower};
pub use writer::Writer;

/// The *canonical options* of one function: what a component tells the host to use for its values.
#[derive(Clone, Copy)]
pub struct Options {
    /// An index into the plan's memories.
    pub memory: Option<usize>,
    /// The guest's allocator, as an index into the plan's functions.
    pub realloc: Option<usize>,
    pub encoding: Encoding,
}

//! Game rules as WebAssembly components, with exact rollback.

#![warn(missing_docs)]

pub mod log;
pub mod net;
pub mod session;

//! What every other crate builds on: the match log, files by hash, and safe handling of untrusted
//! text and files.

#[cfg(target_endian = "big")]
compile_error!("snapshots and checksums take words as little-endian bytes");

pub mod content;
pub mod disk;
pub mod log;
pub mod profile;
pub mod rate_limit;
pub mod semaphore;
pub mod text;
pub mod toml_file;

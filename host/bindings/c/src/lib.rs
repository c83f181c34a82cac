//! Retick as a C library, over the public API of the `retick` crate.
//!
//! The comments on public items become those of `include/retick.h`, so they are written for C.
//! The rules that hold for every function open that header, and are kept in `cbindgen.toml`.
//!
//! A handle or a struct that C passes by pointer arrives as an `Option` of a reference, which has
//! the same ABI. So only the functions that follow a string, an array or a private pointer are
//! `unsafe`.

#![allow(unsafe_code, reason = "this crate is the boundary with C")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all functions")]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

// The header has the functions in this order, which the blank lines keep rustfmt from sorting.
mod arguments;
mod borrowed;
mod error;
mod input;

pub mod engine;
pub mod library;

pub mod game;

pub mod client;
pub mod picture;

pub mod world;

pub mod rows;

mod native;
pub mod packet;

pub mod authority;
pub mod peer;

pub use borrowed::{RetickBytes, RetickEntities, RetickText};
pub use error::{RetickStatus, retick_last_error};
pub use input::{RetickAction, RetickChoice, RetickFrameLog};
pub use native::RetickNative;

/// The version of the header's structs and functions. It rises when a program that was built with
/// an earlier header could no longer use the library.
pub const RETICK_ABI_VERSION: u32 = 1;

/// Stands for a seat where there is none, such as a spectator's.
pub const RETICK_NO_SEAT: u8 = 255;

/// The RETICK_ABI_VERSION of the library. Check it if you load the library at run time.
///
/// Ownership: none. Threads: shared.
#[unsafe(no_mangle)]
pub extern "C" fn retick_abi_version() -> u32 {
    RETICK_ABI_VERSION
}

/// The compiler checks what the header promises about threads.
///
/// cbindgen:ignore
const _: () = {
    const fn is_shared<T: Send + Sync>() {}
    const fn can_move<T: Send>() {}
    is_shared::<engine::RetickEngine>();
    is_shared::<library::RetickLibrary>();
    is_shared::<retick::Schema>();
    can_move::<game::RetickMatch>();
    can_move::<client::RetickClient>();
    can_move::<authority::RetickAuthority>();
    can_move::<peer::RetickPeer>();
};

//! `malloc` and its kin, on dlmalloc.
//!
//! The allocator of Zig's C library rounds each block up to a power of two, and takes 64 KiB for
//! each size. That would double a script's memory.
//!
//! # Safety
//!
//! Each function has the contract of its namesake in C. A script has one thread.

#![no_std]
#![allow(clippy::missing_safety_doc)]

use core::ptr;

use dlmalloc::Dlmalloc;

static mut HEAP: Dlmalloc = Dlmalloc::new();

fn heap() -> *mut Dlmalloc {
    &raw mut HEAP
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn malloc(bytes: usize) -> *mut u8 {
    unsafe { (*heap()).c_malloc(bytes) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn calloc(count: usize, item_bytes: usize) -> *mut u8 {
    let Some(bytes) = count.checked_mul(item_bytes) else { return ptr::null_mut() };
    unsafe { (*heap()).calloc(bytes, 1) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn realloc(block: *mut u8, bytes: usize) -> *mut u8 {
    unsafe { (*heap()).c_realloc(block, bytes) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn free(block: *mut u8) {
    unsafe { (*heap()).c_free(block) }
}

/// QuickJS adds these up to know when to collect garbage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn malloc_usable_size(block: *mut usize) -> usize {
    // The word before a block has its size with that word, and three bits of flags. The crate does
    // not promise this, so its version is pinned.
    if block.is_null() { 0 } else { (unsafe { *block.sub(1) } & !7) - size_of::<usize>() }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    core::arch::wasm32::unreachable()
}

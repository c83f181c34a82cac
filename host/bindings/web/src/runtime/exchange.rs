//! The place in our own memory through which values and fuel pass, and the way of a guest's calls
//! back to the host.

#![allow(unsafe_code, reason = "a browser calls an import with no context but our statics")]

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use retick_runtime::MAX_PARAMETERS;
use wasm_bindgen::prelude::*;

use super::js;

/// The fuel, and then the values. The support module and the trampolines read and write it, behind
/// the compiler's back, which only atomics allow.
static EXCHANGE: [AtomicU64; 1 + MAX_PARAMETERS] = [const { AtomicU64::new(0) }; _];

/// Answers the import with this index, and says whether the guest may go on.
type Answer<'a> = dyn FnMut(usize) -> bool + 'a;

thread_local! {
    static SUPPORT: js::Support = js::Support::new(
        include_bytes!(concat!(env!("OUT_DIR"), "/support.wasm")),
        wasm_bindgen::exports(),
        EXCHANGE.as_ptr().expose_provenance(),
    );

    /// That of the innermost running call.
    static ANSWER: Cell<Option<NonNull<Answer<'static>>>> = const { Cell::new(None) };
}

pub fn with_support<T>(work: impl FnOnce(&js::Support) -> T) -> T {
    SUPPORT.with(work)
}

/// Where a value is, for a trampoline. The result of a call takes the place of the first.
pub fn address_of_value(nth: usize) -> u64 {
    EXCHANGE[1 + nth].as_ptr().expose_provenance() as u64
}

pub fn value(nth: usize) -> u64 {
    EXCHANGE[1 + nth].load(Relaxed)
}

pub fn set_value(nth: usize, bits: u64) {
    EXCHANGE[1 + nth].store(bits, Relaxed);
}

/// It is negative once a guest has run out.
pub fn fuel() -> i64 {
    EXCHANGE[0].load(Relaxed).cast_signed()
}

pub fn set_fuel(fuel: u64) {
    EXCHANGE[0].store(fuel, Relaxed);
}

/// Runs guest code, whose imports `answer` answers.
pub fn with_answer<T>(answer: &mut Answer<'_>, run: impl FnOnce() -> T) -> T {
    // SAFETY: this only erases the lifetime. The pointer is gone again when this function returns,
    // and a panic ends the worker.
    let answer = unsafe {
        std::mem::transmute::<NonNull<Answer<'_>>, NonNull<Answer<'static>>>(answer.into())
    };
    ANSWER.set(Some(answer));
    let result = run();
    // The browser can throw through our own code too, and leaves that half done.
    assert!(ANSWER.take().is_some(), "a script used up the stack, and then called the host");
    result
}

/// The support module imports this.
#[wasm_bindgen]
pub fn answer_import(index: usize) -> bool {
    let Some(mut answer) = ANSWER.take() else { return false };
    // SAFETY: `with_answer` is still running, so the closure is alive. The only pointer to it has
    // been taken, so guest code that it runs cannot borrow it again.
    let may_go_on = unsafe { answer.as_mut() }(index);
    ANSWER.set(Some(answer));
    may_go_on
}

/// The support module imports this and the next, as WebAssembly has no fused multiply-add.
#[wasm_bindgen]
pub fn fused32(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

#[wasm_bindgen]
pub fn fused64(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}

//! Checks what C passes in. Each error names the argument.

use std::ffi::{CStr, c_char};

use crate::error::{Error, Result};

/// Refuses a null pointer.
pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Error::invalid(format_args!("`{name}` is NULL")))
}

/// A string that may be null.
///
/// # Safety
/// Unless it is null, `pointer` leads to bytes that end with a zero, and that outlive the result.
pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Result<Option<&'a str>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    let bytes = unsafe { CStr::from_ptr(pointer) }.to_bytes();
    utf8(bytes, name).map(Some)
}

/// A string that may not be null.
///
/// # Safety
/// As for [`optional_text`].
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    required(unsafe { optional_text(pointer, name) }?, name)
}

pub(crate) fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| {
        Error::invalid(format_args!("`{name}` is not UTF-8, at byte {}", error.valid_up_to()))
    })
}

/// An array, which may be null if it is empty.
///
/// # Safety
/// Unless it is null, `pointer` leads to `count` items that outlive the result.
pub(crate) unsafe fn list<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if pointer.is_null() {
        return Err(Error::invalid(format_args!("`{name}` is NULL, but its count is {count}")));
    }
    // A negative number that C has converted ends up here.
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Error::invalid(format_args!("the count of `{name}` is too large: {count}")));
    }
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// One item of a list of `what`.
pub(crate) fn item<'a, T>(items: &'a [T], index: usize, what: &str) -> Result<&'a T> {
    let count = items.len();
    let missing = || Error::not_found(format_args!("there is no {what} {index}, of {count}"));
    items.get(index).ok_or_else(missing)
}

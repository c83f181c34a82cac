//! Text and arrays that C reads in place.

use std::ffi::c_char;

use retick::Entity;

use crate::arguments::list;
use crate::error::Result;

/// Borrowed UTF-8 that does not end with a zero byte. Print it with "%.*s".
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RetickText {
    /// The first byte.
    pub data: *const c_char,
    /// The number of bytes.
    pub length: usize,
}

impl RetickText {
    pub(crate) fn new(text: &str) -> Self {
        // An empty Rust string points nowhere, which `printf` and `memcmp` do not allow.
        let data = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
        Self { data, length: text.len() }
    }
}

impl Default for RetickText {
    fn default() -> Self {
        Self::new("")
    }
}

/// Borrowed bytes.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickBytes {
    /// The first byte.
    pub data: *const u8,
    /// The number of bytes.
    pub length: usize,
}

impl RetickBytes {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), length: bytes.len() }
    }

    /// # Safety
    /// Unless `data` is null, it leads to `length` bytes that outlive the result.
    pub(crate) unsafe fn read<'a>(self, name: &str) -> Result<&'a [u8]> {
        // SAFETY: the caller's promise.
        unsafe { list(self.data, self.length, name) }
    }
}

/// Borrowed entity ids, in rising order.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickEntities {
    /// The first id.
    pub ids: *const u32,
    /// The number of ids.
    pub count: usize,
}

impl RetickEntities {
    pub(crate) fn new(entities: &[Entity]) -> Self {
        Self { ids: entities.as_ptr(), count: entities.len() }
    }
}

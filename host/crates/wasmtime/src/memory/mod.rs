//! Guest memory that the host owns, so that it can share its pages and ask which were written.
//!
//! This is the only module with system-specific code. [`linux`] reserves address space and has the
//! kernel track writes. The fallback, [`portable`], needs only the allocator.

#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux;
mod portable;

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use retick_runtime::Tracking;
use wasmtime::{Config, LinearMemory, MemoryCreator, MemoryType};

/// One linear memory.
///
/// # Safety
/// `base` must be aligned to 16 bytes and valid for `len` bytes until the next `grow`, and new
/// bytes must be zero.
pub unsafe trait Pages: Send + Sync {
    fn base(&self) -> *mut u8;
    fn len(&self) -> usize;
    /// How far it can grow without moving.
    fn capacity(&self) -> usize;
    fn grow(&self, len: usize) -> std::io::Result<()>;
    /// Lists byte ranges that cover every write since the last call with `rearm`.
    fn written(&self, rearm: bool, ranges: &mut Vec<Range<usize>>);

    /// Makes a template from `bytes`, which are this memory's contents. It is `None` if pages
    /// cannot be shared, or if all of them are zeros.
    fn template(&self, _bytes: &[u8]) -> Option<Template> {
        None
    }

    /// Replaces its first pages by copy-on-write pages of a template, which count as unwritten.
    /// After an error the memory must not be used.
    fn adopt(&self, _: &Template) -> std::io::Result<()> {
        Ok(())
    }
}

/// The initial contents of a memory, in pages that any number of instances can share.
#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), allow(dead_code))]
pub struct Template {
    file: File,
    len: usize,
}

/// Why the kernel does not track writes.
#[derive(Debug, thiserror::Error)]
#[allow(dead_code, reason = "each system has only some of the causes")]
enum TrackingError {
    #[error("the portable path was asked for")]
    NotWanted,
    #[error("write tracking needs 64-bit Linux")]
    OtherSystem,
    #[error("userfaultfd is refused: {0}")]
    Userfaultfd(std::io::Error),
    #[error("asynchronous write protection needs Linux 6.7: {0}")]
    OldKernel(std::io::Error),
    #[error("/proc/self/pagemap: {0}")]
    Pagemap(std::io::Error),
    #[error("write tracking does not work here: {0}")]
    Probe(std::io::Error),
}

/// Makes an empty memory.
type Allocate = dyn Fn() -> std::io::Result<Arc<dyn Pages>> + Send + Sync;

/// Makes the host the owner of every memory of an engine with this configuration. Unless told to be
/// `portable` it tries the kernel's write tracking. It returns which of the two is in use.
pub fn configure(config: &mut Config, portable: bool) -> Tracking {
    let kernel = if portable { Err(TrackingError::NotWanted) } else { kernel(config) };
    let (allocate, tracking) = match kernel {
        Ok(allocate) => (allocate, Tracking::Kernel),
        Err(why) => (portable::configure(config), Tracking::Portable { reason: why.to_string() }),
    };
    // Our memories have no guard in front, and share their initial pages through `Template`.
    config
        .memory_init_cow(false)
        .guard_before_linear_memory(false)
        .with_host_memory(Arc::new(Creator(allocate)));
    tracking
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
use linux::configure as kernel;

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn kernel(_: &mut Config) -> Result<Box<Allocate>, TrackingError> {
    Err(TrackingError::OtherSystem)
}

thread_local! {
    /// wasmtime does not say which store a memory is for, but creates it on the instantiating
    /// thread.
    static CREATED: RefCell<Vec<Arc<dyn Pages>>> = const { RefCell::new(Vec::new()) };
}

/// The hook through which wasmtime asks the host for a memory.
struct Creator(Box<Allocate>);

// SAFETY: each `configure` sets the reservation and guard that its `Pages` then provide.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        _: Option<usize>,
        _: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let pages = self.0().and_then(|pages| pages.grow(minimum).map(|()| pages));
        let pages = pages.map_err(|error| format!("no room for a script's memory: {error}"))?;
        CREATED.with_borrow_mut(|created| created.push(pages.clone()));
        Ok(Box::new(BorrowedMemory(pages)))
    }
}

/// wasmtime's handle to a memory. The store's state holds the other.
struct BorrowedMemory(Arc<dyn Pages>);

// SAFETY: `Pages` promises the same.
unsafe impl LinearMemory for BorrowedMemory {
    fn byte_size(&self) -> usize {
        self.0.len()
    }

    fn byte_capacity(&self) -> usize {
        self.0.capacity()
    }

    fn grow_to(&mut self, len: usize) -> wasmtime::Result<()> {
        Ok(self.0.grow(len)?)
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.base()
    }
}

/// Also returns the memories that `instantiate` creates, in order of creation.
pub fn created_by<R>(instantiate: impl FnOnce() -> R) -> (R, Vec<Arc<dyn Pages>>) {
    // Drop any memories that an earlier instantiation on this thread has left behind.
    CREATED.take();
    let result = instantiate();
    (result, CREATED.take())
}

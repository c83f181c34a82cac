//! Guest memory that the host owns, so that instances can share its pages.
//!
//! This is the only module with system-specific code. [`linux`] reserves address space and maps
//! shared pages into it. The fallback, [`portable`], needs only the allocator.

#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux;
mod portable;

use std::cell::RefCell;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use retick_runtime::Tracking;
use retick_runtime::marks::HEADER_BYTES;
use wasmtime::{Config, LinearMemory, MemoryCreator, MemoryType};

/// One linear memory.
///
/// # Safety
/// `base` must be aligned to 16 bytes and valid for `len` bytes until the next `grow`, and new
/// bytes must be zero.
unsafe trait Pages: Send + Sync {
    fn base(&self) -> *mut u8;
    fn len(&self) -> usize;
    /// How far it can grow without moving.
    fn capacity(&self) -> usize;
    fn grow(&self, len: usize) -> std::io::Result<()>;

    /// Makes a template from `bytes`, which are this memory's contents. It is `None` if pages
    /// cannot be shared, or if all of them are zeros.
    fn template(&self, _bytes: &[u8]) -> Option<Template> {
        None
    }

    /// Replaces its first pages by copy-on-write pages of a template. After an error the memory
    /// must not be used.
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

/// Why memories are on the heap.
#[derive(Debug, thiserror::Error)]
#[allow(dead_code, reason = "each system has only some of the causes")]
enum TrackingError {
    #[error("the portable path was asked for")]
    NotWanted,
    #[error("sharing pages needs 64-bit Linux")]
    OtherSystem,
    #[error("address space cannot be reserved: {0}")]
    Reserve(std::io::Error),
}

/// Makes an empty memory.
type Allocate = dyn Fn() -> std::io::Result<Box<dyn Pages>> + Send + Sync;

/// Makes the host the owner of every memory of an engine with this configuration. Unless told to be
/// `portable` it tries the kernel's mappings. It returns which of the two is in use.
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
    static CREATED: RefCell<Vec<OwnedMemory>> = const { RefCell::new(Vec::new()) };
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
        let base = AtomicPtr::new(pages.base());
        let memory = Arc::new(SharedMemory { pages, base, len: AtomicUsize::new(minimum) });
        CREATED.with_borrow_mut(|created| created.push(OwnedMemory(memory.clone())));
        Ok(Box::new(BorrowedMemory(memory)))
    }
}

/// A memory, with a copy of its place that takes no virtual call to read. Each value that crosses
/// the boundary needs that.
struct SharedMemory {
    pages: Box<dyn Pages>,
    base: AtomicPtr<u8>,
    len: AtomicUsize,
}

/// wasmtime's handle to a memory.
struct BorrowedMemory(Arc<SharedMemory>);

// SAFETY: `Pages` promises the same.
unsafe impl LinearMemory for BorrowedMemory {
    fn byte_size(&self) -> usize {
        self.0.pages.len()
    }

    fn byte_capacity(&self) -> usize {
        self.0.pages.capacity()
    }

    fn grow_to(&mut self, len: usize) -> wasmtime::Result<()> {
        let memory = &self.0;
        let grown = memory.pages.grow(len);
        memory.base.store(memory.pages.base(), Relaxed);
        memory.len.store(memory.pages.len(), Relaxed);
        Ok(grown?)
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.pages.base()
    }
}

/// The host's handle to a memory. It must be kept in the data of the store that has the memory.
/// Guest code runs only through `&mut` of that store, so borrows of this then keep the host and the
/// guest from touching the memory at once.
pub struct OwnedMemory(Arc<SharedMemory>);

impl OwnedMemory {
    #[inline]
    fn whole(&self) -> &[u8] {
        // SAFETY: valid by `Pages`. Writing or growing needs the store mutably.
        unsafe { std::slice::from_raw_parts(self.0.base.load(Relaxed), self.0.len.load(Relaxed)) }
    }

    /// The bytes that the script sees.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.whole()[HEADER_BYTES..]
    }

    /// The header, and the bytes that the script sees.
    #[inline]
    pub fn parts_mut(&mut self) -> (&mut [u8], &mut [u8]) {
        // SAFETY: valid by `Pages`. Every other access goes through the store, which is borrowed.
        let whole = unsafe {
            std::slice::from_raw_parts_mut(self.0.base.load(Relaxed), self.0.len.load(Relaxed))
        };
        whole.split_at_mut(HEADER_BYTES)
    }

    /// A template of it as it is now, where pages can be shared.
    pub fn template(&self) -> Option<Template> {
        self.0.pages.template(self.whole())
    }

    /// Has it share the pages of a template, whose bytes it already has.
    pub fn share(&mut self, template: &Template) -> std::io::Result<()> {
        self.0.pages.adopt(template)
    }
}

/// Also returns the memories that `instantiate` creates, in order of creation.
pub fn created_by<R>(instantiate: impl FnOnce() -> R) -> (R, Vec<OwnedMemory>) {
    // Drop any memories that an earlier instantiation on this thread has left behind.
    CREATED.take();
    let result = instantiate();
    (result, CREATED.take())
}

//! Guest memory on the heap, for any system. Compiled code checks bounds.

use std::alloc::{self, Layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{io, ptr};

use wasmtime::Config;

use super::{Allocate, Pages};

const ALIGN: usize = 16;

/// Sets an engine up for memories that have no guard and may move as they grow.
pub fn configure(config: &mut Config) -> Box<Allocate> {
    config
        .memory_reservation(0)
        .memory_guard_size(0)
        .memory_reservation_for_growth(0)
        .memory_may_move(true);
    Box::new(|| {
        // Even an empty slice needs a pointer that is aligned and not null.
        let base = AtomicPtr::new(ptr::without_provenance_mut(ALIGN));
        Ok(Box::new(Heap { base, len: AtomicUsize::new(0), capacity: AtomicUsize::new(0) }))
    })
}

/// The fields are atomic only to be shared: the store that owns them orders every access.
struct Heap {
    base: AtomicPtr<u8>,
    len: AtomicUsize,
    capacity: AtomicUsize,
}

impl Heap {
    fn free(&self) {
        if let Ok(layout) = Layout::from_size_align(self.capacity(), ALIGN)
            && layout.size() > 0
        {
            // SAFETY: `grow` allocated `base` with this layout, and callers do not use it again.
            unsafe { alloc::dealloc(self.base(), layout) }
        }
    }
}

// SAFETY: `base` is a zeroed allocation of `capacity` bytes, and `len` never exceeds that or
// shrinks.
unsafe impl Pages for Heap {
    fn base(&self) -> *mut u8 {
        self.base.load(Relaxed)
    }

    fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    fn grow(&self, len: usize) -> io::Result<()> {
        if len > self.capacity() {
            // Doubling keeps a script that grows a page at a time from copying the rest each time.
            let layout = Layout::from_size_align(len.max(self.capacity() * 2), ALIGN)
                .map_err(io::Error::other)?;
            // SAFETY: the size is above 0, as `len` exceeds the capacity.
            let base = unsafe { alloc::alloc_zeroed(layout) };
            if base.is_null() {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            // SAFETY: the allocations are distinct, and both hold the old length.
            unsafe { ptr::copy_nonoverlapping(self.base(), base, self.len()) };
            self.free();
            self.base.store(base, Relaxed);
            self.capacity.store(layout.size(), Relaxed);
        }
        self.len.fetch_max(len, Relaxed);
        Ok(())
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.free();
    }
}

//! Guest memory in reserved address space, whose initial pages instances share.
//!
//! A template is a file in memory that is mapped privately, so the kernel copies a page only when
//! it is written.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use retick_runtime::marks::PAGE;
use wasmtime::Config;

use super::{Allocate, Pages, Template, TrackingError};

/// All that a 32-bit address reaches, so that compiled code needs no bounds checks.
const RESERVATION: usize = 1 << 32;
/// Inaccessible space after the reservation, which catches an address plus a constant offset.
const GUARD: usize = 32 << 20;

/// Pieces of a template that are all zeros take no room.
const PIECE: usize = 4096;

/// Sets an engine up for reserved memories. After an error the configuration is unchanged.
pub fn configure(config: &mut Config) -> Result<Box<Allocate>, TrackingError> {
    // A limit on the process's address space would refuse every memory.
    Mapping::new().map_err(TrackingError::Reserve)?;
    config
        .memory_reservation(RESERVATION as u64)
        .memory_guard_size(GUARD as u64)
        .memory_may_move(false);
    Ok(Box::new(|| Ok(Box::new(Mapping::new()?))))
}

fn template_of(bytes: &[u8]) -> io::Result<Template> {
    // SAFETY: the name is a C string.
    let fd = checked(unsafe { libc::memfd_create(c"retick-script".as_ptr(), libc::MFD_CLOEXEC) })?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(fd) };
    file.set_len(bytes.len() as u64)?;
    for (offset, piece) in (0..).step_by(PIECE).zip(bytes.chunks(PIECE)) {
        if !is_blank(piece) {
            file.write_all_at(piece, offset)?;
        }
    }
    Ok(Template { file, len: bytes.len() })
}

fn is_blank(piece: &[u8]) -> bool {
    piece == [0; PIECE]
}

/// Reserved address space, of which the first `len` bytes are accessible.
struct Mapping {
    address: usize,
    len: AtomicUsize,
}

impl Mapping {
    fn new() -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let base = unsafe {
            libc::mmap(std::ptr::null_mut(), RESERVATION + GUARD, libc::PROT_NONE, flags, -1, 0)
        };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { address: base.expose_provenance(), len: AtomicUsize::new(0) })
    }
}

// SAFETY: the mapping is page-aligned, never moves, and is accessible and at first zero up to
// `len`.
unsafe impl Pages for Mapping {
    fn base(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    fn capacity(&self) -> usize {
        RESERVATION
    }

    fn grow(&self, len: usize) -> io::Result<()> {
        let old = self.len();
        if len > RESERVATION {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        if len > old {
            // SAFETY: the range lies within the reservation, and was not accessible before.
            checked(unsafe {
                libc::mprotect(
                    self.base().add(old).cast(),
                    len - old,
                    libc::PROT_READ | libc::PROT_WRITE,
                )
            })?;
            self.len.store(len, Relaxed);
        }
        Ok(())
    }

    fn template(&self, bytes: &[u8]) -> Option<Template> {
        // The zeros at the end are left out, since untouched anonymous pages take no room either.
        let last_used = bytes.chunks(PIECE).rposition(|piece| !is_blank(piece))?;
        // A WebAssembly page is a whole number of system pages.
        let len = ((last_used + 1) * PIECE).next_multiple_of(PAGE);
        template_of(&bytes[..len])
            .inspect_err(|error| tracing::warn!("a script's instances share no memory: {error}"))
            .ok()
    }

    fn adopt(&self, template: &Template) -> io::Result<()> {
        let len = template.len;
        let fd = template.file.as_raw_fd();
        if len > self.len() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
        // SAFETY: it replaces accessible pages of our own mapping with as many, and the file is
        // never written again.
        let base = unsafe { libc::mmap(self.base().cast(), len, access, flags, fd, 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping from `new`, and its last owner is going.
        unsafe { libc::munmap(self.base().cast(), RESERVATION + GUARD) };
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

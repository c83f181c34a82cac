//! Guest memory whose writes the kernel tracks, on Linux 6.7 and later.
//!
//! Pages are write-protected through an asynchronous userfaultfd: the kernel lifts the protection
//! itself at the first write, with no signal or handler thread. The `PAGEMAP_SCAN` ioctl then lists
//! the unprotected pages, and can protect them again in the same pass.
//!
//! A template is a file in memory that is mapped privately, so the kernel copies a page only when
//! it is written.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use wasmtime::Config;

use super::{Allocate, Pages, Template, TrackingError};

/// All that a 32-bit address reaches, so that compiled code needs no bounds checks.
const RESERVATION: usize = 1 << 32;
/// Inaccessible space after the reservation, which catches an address plus a constant offset.
const GUARD: usize = 32 << 20;
/// A WebAssembly page, which is a whole number of system pages.
const WASM_PAGE: usize = 1 << 16;

/// Pieces of a template that are all zeros take no room.
const PIECE: usize = 4096;

// From the kernel's linux/userfaultfd.h and linux/fs.h.
const UFFD_USER_MODE_ONLY: libc::c_int = 1;
const UFFD_API: u64 = 0xaa;
const UFFD_FEATURE_WP_UNPOPULATED: u64 = 1 << 13;
const UFFD_FEATURE_WP_ASYNC: u64 = 1 << 15;
const UFFDIO_API: u32 = 0xc018_aa3f;
const UFFDIO_REGISTER: u32 = 0xc020_aa00;
const UFFDIO_REGISTER_MODE_WP: u64 = 2;
const UFFDIO_WRITEPROTECT: u32 = 0xc018_aa06;
const UFFDIO_WRITEPROTECT_MODE_WP: u64 = 1;
const PAGEMAP_SCAN: u32 = 0xc060_6610;
const PM_SCAN_WP_MATCHING: u64 = 1;
const PM_SCAN_CHECK_WPASYNC: u64 = 2;
const PAGE_IS_WRITTEN: u64 = 2;

/// The kernel's `struct pm_scan_arg`.
#[repr(C)]
#[derive(Default)]
struct ScanArgument {
    size: u64,
    flags: u64,
    start: u64,
    end: u64,
    walk_end: u64,
    vec: u64,
    vec_len: u64,
    max_pages: u64,
    category_inverted: u64,
    category_mask: u64,
    category_anyof_mask: u64,
    return_mask: u64,
}

/// Sets an engine up for tracked memories. After an error the configuration is unchanged.
pub fn configure(config: &mut Config) -> Result<Box<Allocate>, TrackingError> {
    let kernel = Arc::new(Kernel::open()?);
    probe(&kernel, false).map_err(TrackingError::Probe)?;
    // Tracking may work for anonymous pages and not for those of a file, so each is tested.
    let sharing = probe(&kernel, true)
        .inspect_err(|error| tracing::warn!("scripts share no memory: {error}"));
    let shares = sharing.is_ok();
    config
        .memory_reservation(RESERVATION as u64)
        .memory_guard_size(GUARD as u64)
        .memory_may_move(false);
    Ok(Box::new(move || Ok(Box::new(Mapping::new(kernel.clone(), shares)?))))
}

/// Sandboxes may accept the calls and track nothing, so see that one write is found, and only that.
fn probe(kernel: &Arc<Kernel>, shares: bool) -> io::Result<()> {
    let mapping = Mapping::new(kernel.clone(), shares)?;
    mapping.grow(3 * WASM_PAGE)?;
    if shares {
        mapping.adopt(&template_of(&vec![2; 2 * WASM_PAGE])?)?;
    }
    // SAFETY: within the three pages just made accessible. Reading a page must neither count nor
    // hide a write.
    unsafe {
        let first = mapping.base();
        let second = mapping.base().add(WASM_PAGE);
        second.write_volatile(first.read_volatile() + second.read_volatile() + 1);
    }
    let mut found = Vec::new();
    // The first scan protects the page again, so the second must add nothing.
    mapping.scan(true, &mut found)?;
    mapping.scan(true, &mut found)?;
    match &found[..] {
        [range] if range.start == WASM_PAGE && range.end <= 2 * WASM_PAGE => Ok(()),
        _ => Err(io::Error::other("a trial write was not reported")),
    }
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

/// The descriptors that all memories of an engine share.
struct Kernel {
    faults: OwnedFd,
    pagemap: File,
}

impl Kernel {
    fn open() -> Result<Self, TrackingError> {
        // SAFETY: the call takes flags alone. User mode is what a process without privileges may
        // track.
        let fd =
            unsafe { libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC | UFFD_USER_MODE_ONLY) };
        let fd = checked(fd as libc::c_int).map_err(TrackingError::Userfaultfd)?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        let faults = unsafe { OwnedFd::from_raw_fd(fd) };
        let mut api = [UFFD_API, UFFD_FEATURE_WP_ASYNC | UFFD_FEATURE_WP_UNPOPULATED, 0];
        // SAFETY: `struct uffdio_api` is three words: version, features, ioctls.
        unsafe { ioctl(&faults, UFFDIO_API, &mut api) }.map_err(TrackingError::OldKernel)?;
        let pagemap = File::open("/proc/self/pagemap").map_err(TrackingError::Pagemap)?;
        Ok(Self { faults, pagemap })
    }
}

/// Reserved address space, of which the first `len` bytes are accessible.
struct Mapping {
    kernel: Arc<Kernel>,
    address: usize,
    len: AtomicUsize,
    /// Whether writes to shared pages are known to be tracked.
    shares: bool,
}

impl Mapping {
    fn new(kernel: Arc<Kernel>, shares: bool) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let base = unsafe {
            libc::mmap(std::ptr::null_mut(), RESERVATION + GUARD, libc::PROT_NONE, flags, -1, 0)
        };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mapping =
            Self { kernel, address: base.expose_provenance(), len: AtomicUsize::new(0), shares };
        // If this fails, dropping `mapping` unmaps it.
        mapping.register(RESERVATION + GUARD)?;
        Ok(mapping)
    }

    /// Lets writes to the first `len` bytes be tracked.
    fn register(&self, len: usize) -> io::Result<()> {
        // SAFETY: advice on our own mapping. A huge page would report 512 pages for one write, and
        // the call fails only on kernels that have none.
        unsafe { libc::madvise(self.base().cast(), len, libc::MADV_NOHUGEPAGE) };
        let mut register = [self.address as u64, len as u64, UFFDIO_REGISTER_MODE_WP, 0];
        // SAFETY: `struct uffdio_register` is four words: start, length, mode, ioctls.
        unsafe { ioctl(&self.kernel.faults, UFFDIO_REGISTER, &mut register) }.map(drop)
    }

    /// Protected from the start, new pages are not reported until they are really written.
    fn protect(&self, range: Range<usize>) -> io::Result<()> {
        let mut protect =
            [(self.address + range.start) as u64, range.len() as u64, UFFDIO_WRITEPROTECT_MODE_WP];
        // SAFETY: `struct uffdio_writeprotect` is three words: start, length, mode.
        unsafe { ioctl(&self.kernel.faults, UFFDIO_WRITEPROTECT, &mut protect) }.map(drop)
    }

    /// Appends the ranges that have been written. With `rearm`, it protects them again.
    fn scan(&self, rearm: bool, ranges: &mut Vec<Range<usize>>) -> io::Result<()> {
        let mut found = [MaybeUninit::<[u64; 3]>::uninit(); 256];
        let mut argument = ScanArgument {
            size: size_of::<ScanArgument>() as u64,
            flags: PM_SCAN_CHECK_WPASYNC | if rearm { PM_SCAN_WP_MATCHING } else { 0 },
            start: self.address as u64,
            end: (self.address + self.len()) as u64,
            vec: found.as_mut_ptr().expose_provenance() as u64,
            vec_len: found.len() as u64,
            category_mask: PAGE_IS_WRITTEN,
            return_mask: PAGE_IS_WRITTEN,
            ..ScanArgument::default()
        };
        // The kernel stops when `found` is full, and says in `walk_end` how far it got.
        while argument.start < argument.end {
            // SAFETY: `ScanArgument` is `struct pm_scan_arg`, and `vec` has room for `vec_len`
            // regions.
            let count = unsafe { ioctl(&self.kernel.pagemap, PAGEMAP_SCAN, &mut argument) }?;
            for region in &found[..count as usize] {
                // SAFETY: the kernel filled in this many.
                let [start, end, _] = unsafe { region.assume_init() };
                ranges.push(start as usize - self.address..end as usize - self.address);
            }
            argument.start = argument.walk_end;
        }
        Ok(())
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
            self.protect(old..len)?;
            self.len.store(len, Relaxed);
        }
        Ok(())
    }

    fn written(&self, rearm: bool, ranges: &mut Vec<Range<usize>>) {
        if self.scan(rearm, ranges).is_err() {
            // Naming every page is slow, but never wrong.
            ranges.clear();
            ranges.push(0..self.len());
        }
    }

    fn template(&self, bytes: &[u8]) -> Option<Template> {
        if !self.shares {
            return None;
        }
        // The zeros at the end are left out, since untouched anonymous pages take no room either.
        let last_used = bytes.chunks(PIECE).rposition(|piece| !is_blank(piece))?;
        let len = ((last_used + 1) * PIECE).next_multiple_of(WASM_PAGE);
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
        // The new mapping has neither the registration nor the protection of the one it replaced.
        self.register(len)?;
        self.protect(0..len)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping from `new`, and its last owner is going.
        unsafe { libc::munmap(self.base().cast(), RESERVATION + GUARD) };
    }
}

/// # Safety
/// `T` must be laid out as the request expects, and any address in it must be valid for that use.
unsafe fn ioctl<T>(fd: &impl AsRawFd, request: u32, argument: &mut T) -> io::Result<libc::c_int> {
    // SAFETY: by the caller.
    checked(unsafe { libc::ioctl(fd.as_raw_fd(), request as _, std::ptr::from_mut(argument)) })
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

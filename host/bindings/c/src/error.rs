//! Turns errors and panics into a status and a message, so that neither reaches C.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use retick::client::ClientError;
use retick::net::{InputError, NetError, SeatError};
use retick::{FileError, FormatError, MatchError};

use crate::arguments::required;

/// How a call went.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetickStatus {
    /// It succeeded.
    Ok = 0,
    /// An argument is NULL, not UTF-8 or out of range. Nothing has changed.
    InvalidArgument = 1,
    /// Nothing has that name or index.
    NotFound = 2,
    /// A folder, script, map, variant or saved match cannot be used.
    File = 3,
    /// The match cannot start, step, go back to that frame or load that state.
    Match = 4,
    /// A server cannot be joined, or a match between machines cannot go on.
    Network = 5,
    /// The player cannot do that now, for example before they have their seat.
    Refused = 6,
    /// The system cannot run scripts.
    System = 7,
    /// A bug in Retick. Free the handle, and do nothing else with it.
    Panic = 8,
}

pub(crate) struct Error {
    status: RetickStatus,
    message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(status: RetickStatus, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(RetickStatus::InvalidArgument, message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(RetickStatus::NotFound, message)
    }

    fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let literal = payload.downcast_ref::<&str>().copied();
        let cause = formatted.or(literal).unwrap_or("unknown");
        Self::new(RetickStatus::Panic, format_args!("a bug in Retick: {cause}"))
    }
}

/// Gives each of the library's errors its status.
macro_rules! statuses {
    ($($error:ty => $status:ident,)*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::new(RetickStatus::$status, error)
            }
        }
    )*};
}

statuses! {
    ClientError => Network,
    FileError => File,
    FormatError => File,
    InputError => Refused,
    MatchError => Match,
    NetError => Network,
    SeatError => InvalidArgument,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's latest failed call failed, or "" if none has. It ends with a zero byte.
///
/// Ownership: borrowed until another call fails on this thread. Threads: each has its own.
#[unsafe(no_mangle)]
pub extern "C" fn retick_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a C function.
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> RetickStatus {
    // A panic may leave a handle half changed, which is why `Panic` says to free it.
    let error = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return RetickStatus::Ok,
        Ok(Err(error)) => error,
        Err(payload) => Error::of_panic(&*payload),
    };
    let message = CString::new(error.message.replace('\0', "\\0")).unwrap_or_default();
    // This fails only in a thread that is ending, which then gets the status alone.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    error.status
}

/// Runs the body of a C function that gives a value through `out`.
pub(crate) fn fill<T: Default>(
    out: Option<&mut MaybeUninit<T>>,
    body: impl FnOnce() -> Result<T>,
) -> RetickStatus {
    guard(|| {
        let out = required(out, "out")?.write(T::default());
        *out = body()?;
        Ok(())
    })
}

/// Runs the body of a C function that gives a new handle through `out`.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    body: impl FnOnce() -> Result<T>,
) -> RetickStatus {
    fill(out, || Ok(Box::into_raw(Box::new(body()?))))
}

/// Drops a handle. That runs code too, which might panic.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|message| message.to_str().unwrap().into())
    }

    #[test]
    fn a_panic_becomes_a_status_and_leaves_no_handle() {
        let mut out = MaybeUninit::new(std::ptr::dangling_mut::<u8>());
        let frame = 7;
        let status = create(Some(&mut out), || panic!("frame {frame}\0 is lost"));
        assert_eq!(status, RetickStatus::Panic);
        assert_eq!(last_error(), "a bug in Retick: frame 7\\0 is lost");
        // SAFETY: it was initialised above.
        assert!(unsafe { out.assume_init() }.is_null());
    }

    #[test]
    fn a_panic_while_freeing_stays_inside() {
        struct Broken;
        impl Drop for Broken {
            fn drop(&mut self) {
                panic!("in a destructor");
            }
        }
        free(Some(Box::new(Broken)));
        assert_eq!(last_error(), "a bug in Retick: in a destructor");
    }
}

//! Lines for the host's log. Each is written once, however often its frame is run.
//!
//! ```no_run
//! # use retick_sdk::prelude::*;
//! # let count = 3;
//! log::info!("{count} crates left");
//! ```
//!
//! In WebAssembly the standard library prints to nowhere. `#[macro_use] extern crate retick_sdk;`
//! at the top of a crate makes its `println!`, `eprintln!` and `dbg!` write lines here.

use std::sync::Once;

#[doc(hidden)]
pub use host::{Level as __Level, write as __write};

use crate::bindings::log as host;

macro_rules! level {
    ($(#[$doc:meta])* $name:ident, $exported:ident, $level:ident, $d:tt) => {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $exported {
            ($d($d format:tt)*) => { $crate::log::__write($crate::log::__Level::$level, &format!($d($d format)*)) };
        }
        $(#[$doc])*
        #[doc(inline)]
        pub use $exported as $name;
    };
}

level!(
    /// Logs detail for finding a fault.
    debug, __log_debug, Debug, $
);
level!(
    /// Logs normal operation.
    info, __log_info, Info, $
);
level!(
    /// Logs that something is wrong.
    warn, __log_warn, Warn, $
);

#[doc(hidden)]
#[macro_export]
macro_rules! println {
    () => { $crate::log::info!("") };
    ($($format:tt)*) => { $crate::log::info!($($format)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! eprintln {
    () => { $crate::log::warn!("") };
    ($($format:tt)*) => { $crate::log::warn!($($format)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! dbg {
    () => { $crate::log::warn!("[{}:{}]", file!(), line!()) };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                $crate::log::warn!("[{}:{}] {} = {:?}", file!(), line!(), stringify!($value), &value);
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value)),+) };
}

/// Sends the message and place of any later panic to the host, for its fault report.
pub(crate) fn report_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().unwrap_or("panicked");
            match panic.location() {
                // The standard library's own words, from a place that says nothing to a script's
                // author.
                _ if message.starts_with("time not implemented") => host::panic(
                    "a script has no wall clock: use `world.tick()`, and add a `Duration` to it",
                ),
                _ if message == "can't sleep" => {
                    host::panic("a script cannot sleep: await `me.wait()` in an ability")
                }
                Some(place) => {
                    host::panic(&format!("{message} (at {}:{})", place.file(), place.line()))
                }
                None => host::panic(message),
            }
        }));
    });
}

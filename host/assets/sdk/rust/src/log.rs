//! Lines for the host's log. Each is written once, however often its frame is run.
//!
//! ```no_run
//! # use retick_sdk::prelude::*;
//! # let count = 3;
//! log::info!("{count} crates left");
//! ```

use std::sync::Once;

use crate::bindings::log as host;

#[doc(hidden)]
pub use host::{Level as __Level, write as __write};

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

/// Sends the message and place of any later panic to the host, for its fault report.
pub(crate) fn report_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().unwrap_or("panicked");
            match panic.location() {
                Some(place) => host::panic(&format!("{message} (at {}:{})", place.file(), place.line())),
                None => host::panic(message),
            }
        }));
    });
}

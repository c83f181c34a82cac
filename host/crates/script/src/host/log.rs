//! The interface `log`, which a script may call at any time.
//!
//! The cost of a line does not depend on whether anyone reads it, and neither does the script's
//! memory.

use std::borrow::Cow;

use retick_core::text::printable;

use super::{ImportResult, Metered};
use crate::lines::{Lines, MAX_LINE_BYTES};
use crate::wit::{Log, log};

/// What a byte of a line costs, in fuel.
const BYTE_FUEL: usize = 16;

/// What a script has said during one call.
#[derive(Default)]
pub struct Logger {
    pub lines: Lines,
    /// The message that it gave before it trapped.
    pub panic: Option<String>,
    cost: usize,
}

impl Logger {
    /// Makes a message safe to log, and charges for that.
    fn line(&mut self, message: &str) -> String {
        let line = printable(message, MAX_LINE_BYTES);
        self.cost += message.len() + BYTE_FUEL * line.len();
        line
    }
}

impl Metered for Logger {
    fn take_cost(&mut self) -> u64 {
        std::mem::take(&mut self.cost) as u64
    }
}

impl Log for Logger {
    fn write(&mut self, level: log::Level, message: Cow<'_, str>) -> ImportResult<()> {
        let line = self.line(&message);
        self.lines.push(level.into(), line);
        Ok(())
    }

    fn print(&mut self, level: log::Level, bytes: &[u8]) -> ImportResult<()> {
        self.cost += BYTE_FUEL * bytes.len();
        self.lines.print(level.into(), bytes);
        Ok(())
    }

    fn panic(&mut self, message: Cow<'_, str>) -> ImportResult<()> {
        self.panic = Some(self.line(&message));
        Ok(())
    }
}

/// How much a script's log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogLevel {
    /// Detail for finding a fault.
    Debug,
    /// Normal operation.
    Info,
    /// Something is wrong.
    Warn,
}

impl LogLevel {
    /// Passes a script's line on to `tracing`.
    #[doc(hidden)]
    pub fn log(self, source: impl std::fmt::Display, line: &str) {
        match self {
            Self::Debug => tracing::debug!(target: "script", "{source}: {line}"),
            Self::Info => tracing::info!(target: "script", "{source}: {line}"),
            Self::Warn => tracing::warn!(target: "script", "{source}: {line}"),
        }
    }
}

#[doc(hidden)]
impl From<log::Level> for LogLevel {
    fn from(level: log::Level) -> Self {
        match level {
            log::Level::Debug => Self::Debug,
            log::Level::Info => Self::Info,
            log::Level::Warn => Self::Warn,
        }
    }
}

//! Why a script cannot be used.

use retick_core::text::size;

use crate::inspect::VERSION;

/// Why a script was refused, or failed outside a match.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScriptError {
    /// The file is over the limit.
    #[error("the file is larger than the limit of {}", size(*.limit_bytes))]
    TooLarge {
        /// The limit.
        limit_bytes: usize,
    },
    /// Its code is past one of the limits that bound the cost of compiling it.
    #[error("its code is too large to compile: {0}")]
    TooComplex(String),
    /// The file is something else.
    #[error("this is not a WebAssembly file: {0}")]
    NotWasm(String),
    /// The file ends early.
    #[error("the file is truncated: it ends after {0} bytes, in the middle of a section")]
    Truncated(usize),
    /// The file does not validate or compile.
    #[error("the WebAssembly is not valid: {0}")]
    Invalid(String),
    /// It is WebAssembly for some other purpose, or does not fit the contract.
    #[error("this is not a Retick script: {0}")]
    Foreign(String),
    /// It was built against a contract that this host does not have.
    #[error("it was built for retick:rules@{0}, and this host has retick:rules@{VERSION}")]
    WrongVersion(String),
    /// It keeps state where a snapshot would miss it.
    #[error("it cannot be snapshotted, because it uses {0}")]
    Unsupported(String),
    /// What it declares makes no sense.
    #[error("its declarations are not valid: {0}")]
    Declaration(String),
    /// Its source has a mistake. The text names the file and the line, and may go on with the lines
    /// around it and a stack trace.
    #[error("{0}")]
    Source(String),
    /// It trapped or went past a limit.
    #[error("it failed in {call}: {cause}")]
    Failed {
        /// What the host had asked of it.
        call: &'static str,
        /// What went wrong.
        cause: String,
    },
}

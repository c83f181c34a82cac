//! Loading, rewriting, sandboxing and snapshotting one component. It knows no game.

mod abi;
mod arity;
mod barrier;
mod complexity;
mod engine;
mod error;
mod explanation;
mod floats;
mod handover;
mod host;
mod inspect;
mod instance;
pub mod journal;
mod limits;
mod lines;
mod link;
mod manifest;
mod matchmaker;
mod module;
mod module_state;
mod nesting;
mod rewrite;
mod sandbox;
mod scorer;
mod segments;
pub mod source;
mod suite;
mod systems;
mod threads;
mod transfer;
mod wasi;

#[cfg(not(target_family = "wasm"))]
pub use engine::native::{EngineOptions, give_way};
pub use engine::{DefineError, Engine, Script};
pub use error::ScriptError;
pub use explanation::{Excerpt, Explanation, write_trace};
pub use handover::{Item, fits};
pub use host::{ImportError, ImportResult, LogLevel, Metered};
pub use inspect::{Kind, to_component};
pub use instance::{Instance, Notes};
pub use limits::Limits;
pub use manifest::{NameError, check_name, width};
pub use matchmaker::{Division, Matchmaker};
pub use module::earlier_component;
pub use retick_runtime::Tracking;
pub use scorer::{Attribute, Candidate, Comparison, Condition, Mode, Operand, Scorer};
pub use suite::{TestOutcome, TestSuite};
pub use systems::{FastPath, Returned, SystemArguments};
pub use threads::{Job, Threads};
pub use transfer::Source;
pub use wit::World;

/// What is generated from `wit/`, the contract between the host and scripts.
pub mod wit {
    include!(concat!(env!("OUT_DIR"), "/contract.rs"));

    pub use declarations::*;
}

//! Loading, rewriting, sandboxing and snapshotting one component. It knows no game.

mod complexity;
mod engine;
mod error;
mod floats;
mod handover;
mod imports;
mod inspect;
mod instance;
pub mod journal;
mod limits;
mod lines;
mod manifest;
mod memory;
mod module;
mod rearm;
mod rewrite;
mod sandbox;
mod scorer;
mod segments;
mod wasi;

pub use engine::{DefineError, Engine, EngineOptions, Script, Tracking, give_way};
pub use error::ScriptError;
pub use handover::{Item, fits};
pub use imports::{ImportError, ImportResult, LogLevel, World};
pub use inspect::{Kind, to_component};
pub use instance::{CallError, Instance, SystemArguments};
pub use limits::Limits;
pub use manifest::{NameError, check_name, width};
pub use scorer::{Attribute, Candidate, Comparison, Condition, Mode, Operand, Scorer};

/// The types that are generated from `wit/`, the contract between the host and scripts.
pub mod wit {
    #[allow(dead_code)]
    mod generated {
        include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
    }

    pub use generated::exports::retick::rules::{definition, handover, scorer};
    pub use generated::retick::rules::declarations::*;
    pub use generated::retick::rules::{log, players, space, types};
}

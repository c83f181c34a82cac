//! Loading, rewriting, sandboxing and snapshotting one component. It knows no game.

mod complexity;
mod engine;
mod error;
mod floats;
mod handover;
mod imports;
mod inspect;
mod instance;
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

pub(crate) use engine::Script;
#[cfg(feature = "server")]
pub(crate) use engine::give_way;
pub use engine::{Engine, EngineOptions, Tracking};
pub use error::ScriptError;
pub(crate) use handover::{Item, fits};
pub use imports::LogLevel;
pub(crate) use imports::{Answer, World};
pub(crate) use inspect::{Kind, to_component};
pub(crate) use instance::Instance;
pub use limits::Limits;
pub(crate) use manifest::{check_name, width};
#[cfg(feature = "server")]
pub(crate) use module::WIT;
pub use scorer::{Attribute, Candidate, Comparison, Condition, Mode, Operand, Scorer};

/// The types of the contract.
pub(crate) mod wit {
    #[allow(dead_code)]
    mod generated {
        wasmtime::component::bindgen!({
            path: "assets/wit",
            additional_derives: [PartialEq],
            inline: "
                package retick:host;
                world all {
                    include retick:rules/%variant@1.0.0;
                    include retick:rules/scoring@1.0.0;
                    include retick:rules/keeper@1.0.0;
                }",
        });
    }

    pub use generated::exports::retick::rules::{definition, handover, scorer};
    pub use generated::retick::rules::{declarations::*, log, players, space, types};
}

//! Refusing what a system has not declared.

use retick_script::{ImportError, ImportResult};

use crate::Schema;
use crate::plan::IndexSet;

/// Something that a system must declare before it may do it.
#[derive(Clone, Copy)]
pub struct Access {
    /// What the system is about to do, for the error message.
    pub action: &'static str,
    /// The option that declares it, which has the same name in every SDK.
    pub option: &'static str,
}

impl Access {
    pub const READ: Self = Self { action: "read the component", option: "reads" };
    pub const WRITE: Self = Self { action: "write the component", option: "writes" };
    pub const POST: Self = Self { action: "post the effect", option: "posts" };
    // The message puts backticks round the option, so the inner ones make it two.
    pub const HANDLE: Self = Self { action: "handle the effect", option: "adjusts` or `resolves" };
    pub const OBSERVE: Self = Self { action: "observe the effect", option: "observes" };
    pub const SPAWN: Self = Self { action: "spawn entities", option: "spawns" };
    pub const DESPAWN: Self = Self { action: "despawn entities", option: "despawns" };
    pub const DRIVE: Self = Self { action: "drive controls", option: "drives" };
    pub const REFEREE: Self = Self { action: "referee", option: "referees" };
}

pub fn refuse<T>(message: impl Into<String>) -> ImportResult<T> {
    Err(ImportError::new(message))
}

/// Turns an index in the script's manifest into the match's index.
pub fn lookup(noun: &str, links: &[usize], local: u32) -> ImportResult<usize> {
    match links.get(local as usize) {
        Some(index) => Ok(*index),
        None => refuse(format!("it has declared no {noun} with the index {local}")),
    }
}

/// Passes the index of a component or an effect through, if it is among the permitted.
pub fn permit(
    permitted: &IndexSet,
    index: usize,
    access: Access,
    schema: &Schema,
) -> ImportResult<usize> {
    if permitted.has(index) {
        Ok(index)
    } else {
        Err(undeclared(&format!("{} `{}`", access.action, schema.name), access.option))
    }
}

pub fn undeclared(action: &str, option: &str) -> ImportError {
    ImportError::new(format!(
        "it has not declared that it may {action}: add `{option}` to the system"
    ))
}

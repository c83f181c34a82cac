//! The private state that one version of a script passes to the next.

use crate::sandbox::Sandbox;
use crate::wit::exports::{Load, Save};
pub use crate::wit::handover::Item;
use crate::{Script, ScriptError};

const MAX_ITEMS: usize = 1024;
const MAX_NAME_BYTES: usize = 200;

/// Whether a version that keeps the `wanted` items accepts this one: its name and type must match.
pub fn fits(item: &Item, wanted: &[Item]) -> bool {
    wanted.iter().any(|wanted| wanted.name == item.name && wanted.shape == item.shape)
}

impl Script {
    /// The items that a fresh instance saves, which shows what this version keeps across a swap.
    pub fn kept(&self) -> Result<Vec<Item>, ScriptError> {
        save(&mut Sandbox::new(&self.program)?)
    }
}

pub(super) fn save(sandbox: &mut Sandbox) -> Result<Vec<Item>, ScriptError> {
    // The interface is optional.
    if !sandbox.program().exports::<Save>() {
        return Ok(Vec::new());
    }
    let items = sandbox.ask::<Save>(())?;
    if items.len() > MAX_ITEMS || items.iter().any(|item| item.name.len() > MAX_NAME_BYTES) {
        let cause = format!(
            "it may give {MAX_ITEMS} items at most, with names of up to {MAX_NAME_BYTES} bytes"
        );
        return Err(ScriptError::Failed { call: "save", cause });
    }
    Ok(items)
}

pub(super) fn load(sandbox: &mut Sandbox, items: &[Item]) -> Result<(), ScriptError> {
    sandbox.ask::<Load>((items,))
}

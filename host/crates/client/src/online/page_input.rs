//! Controls as a page sends them, for the programs that stand in for one.

use retick_core::log::{Action, Frame};
use retick_session::Controls;
use serde_json::{Value, json};

/// `seen` is the frame of the latest view.
pub fn input_request(controls: &Controls, seen: Frame) -> Value {
    let held: Value = controls.held.iter().map(action_json).collect();
    let presses: Value = controls.presses.iter().map(action_json).collect();
    json!({ "type": "input", "held": held, "presses": presses, "seen": seen })
}

fn action_json(action: &Action) -> Value {
    json!({
        "control": action.control,
        "at": action.at.to_units(),
        "origin": action.origin.map(|origin| origin.to_units()),
    })
}

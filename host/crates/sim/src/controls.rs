//! The controls of a match, and their state in a frame.

use retick_core::log::{Action, Input};
use retick_script::wit;
use retick_script::wit::players::ControlState;
use serde::{Deserialize, Serialize};

use crate::map::vec2;

/// How a control is operated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ControlKind {
    /// A button, active while it is down.
    Hold,
    /// A direction of length 0 to 1.
    Stick,
    /// A point on the map.
    Pointer,
    /// A button, active for one frame each time it goes down, with the point aimed at.
    Press,
    /// An area dragged out on the map, active for one frame.
    Drag,
}

impl ControlKind {
    /// Whether its actions go in [`Input::held`], rather than [`Input::presses`].
    pub fn is_held(self) -> bool {
        matches!(self, Self::Hold | Self::Stick | Self::Pointer)
    }
}

/// Something that a player operates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Control {
    /// The name that scripts share it by. It is empty where a swap has taken a control away, so
    /// that the others keep their positions.
    pub name: String,
    /// How it is operated.
    pub kind: ControlKind,
    /// What players read.
    pub label: String,
    /// Its keys as browsers name them, or `MouseLeft`, `MouseMiddle` and `MouseRight`.
    /// A stick has them in fours: up, left, down, right.
    pub keys: Vec<String>,
}

impl Control {
    pub(super) fn new(declared: &wit::Control) -> Self {
        let kind = match declared.kind {
            wit::ControlKind::Hold => ControlKind::Hold,
            wit::ControlKind::Stick => ControlKind::Stick,
            wit::ControlKind::Pointer => ControlKind::Pointer,
            wit::ControlKind::Press => ControlKind::Press,
            wit::ControlKind::Drag => ControlKind::Drag,
        };
        Self {
            name: declared.name.clone(),
            kind,
            label: declared.label.clone(),
            keys: declared.keys.clone(),
        }
    }

    /// A placeholder for a control that a swap has removed.
    pub(super) fn vacant() -> Self {
        Self {
            name: String::new(),
            kind: ControlKind::Press,
            label: String::new(),
            keys: Vec::new(),
        }
    }

    /// The state of this control when operated with these finite points. What its kind has no use
    /// for is zero, and a stick is cut to length 1, whoever sent it.
    pub(super) fn operated(&self, at: [f32; 2], origin: [f32; 2]) -> ControlState {
        let (at, origin) = match self.kind {
            ControlKind::Hold => ([0.0; 2], [0.0; 2]),
            ControlKind::Stick => {
                // In doubles, the squares of finite floats cannot overflow.
                let [x, y] = at.map(f64::from);
                let length = (x * x + y * y).sqrt().max(1.0);
                ([(x / length) as f32, (y / length) as f32], [0.0; 2])
            }
            ControlKind::Pointer | ControlKind::Press => (at, [0.0; 2]),
            ControlKind::Drag => (at, origin),
        };
        ControlState { active: true, at: vec2(at), origin: vec2(origin) }
    }
}

/// The state of a control that is not being operated.
pub(super) const IDLE: ControlState = {
    let zero = wit::types::Vec2 { x: 0.0, y: 0.0 };
    ControlState { active: false, at: zero, origin: zero }
};

/// Sets one seat's states, which are idle, from its input.
pub(super) fn read_input(controls: &[Control], input: &Input, states: &mut [ControlState]) {
    for (actions, held) in [(&input.held, true), (&input.presses, false)] {
        for Action { control: index, at, origin } in actions {
            let index = usize::from(*index);
            // Inputs come from the network, so a bad action is skipped, and is never an error.
            if let Some(control) = controls.get(index)
                && control.kind.is_held() == held
                && !states[index].active
            {
                states[index] = control.operated(at.to_units(), origin.unwrap_or(*at).to_units());
            }
        }
    }
}

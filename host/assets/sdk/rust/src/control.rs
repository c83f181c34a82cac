//! Controls that a script declares, and their state in a frame.

use crate::Vec2;
use crate::bindings::declarations::{self, ControlKind};

/// Something that a player operates. Declare it with [`Rules::control`](crate::Rules::control) or
/// [`Rules::ability`](crate::Rules::ability). Scripts that use one name share it.
///
/// ```
/// # use retick_sdk::prelude::*;
/// const SHOUT: Control = Control::press("shout").label("Shout").keys(&["KeyT"]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Control {
    pub(crate) name: &'static str,
    kind: ControlKind,
    label: &'static str,
    keys: &'static [&'static str],
}

impl Control {
    const fn new(name: &'static str, kind: ControlKind) -> Self {
        Self { name, kind, label: "", keys: &[] }
    }

    /// A button, active while it is down.
    pub const fn hold(name: &'static str) -> Self {
        Self::new(name, ControlKind::Hold)
    }

    /// A button, active for one frame each time it goes down, with the point aimed at.
    pub const fn press(name: &'static str) -> Self {
        Self::new(name, ControlKind::Press)
    }

    /// A direction of length 0 to 1. Its keys come in fours: up, left, down, right.
    pub const fn stick(name: &'static str) -> Self {
        Self::new(name, ControlKind::Stick)
    }

    /// A point on the map.
    pub const fn pointer(name: &'static str) -> Self {
        Self::new(name, ControlKind::Pointer)
    }

    /// An area dragged out on the map, active for one frame when it is released.
    pub const fn drag(name: &'static str) -> Self {
        Self::new(name, ControlKind::Drag)
    }

    /// Sets what players read.
    pub const fn label(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    /// Sets its keys, as browsers name them (`KeyQ`, `Space`), or `MouseLeft`, `MouseMiddle` and
    /// `MouseRight`.
    pub const fn keys(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }

    pub(crate) fn declaration(&self) -> declarations::Control {
        declarations::Control {
            name: self.name.into(),
            kind: self.kind,
            label: self.label.into(),
            keys: self.keys.iter().map(|key| (*key).into()).collect(),
        }
    }
}

/// A control in this frame. The default is an idle one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ControlState {
    /// Whether it is being operated.
    pub active: bool,
    /// A stick's direction, the point of a pointer or a press, or where a drag ended.
    pub at: Vec2,
    /// Where a drag began.
    pub origin: Vec2,
}

impl ControlState {
    /// A button that is down.
    pub const DOWN: Self = Self::at(Vec2::ZERO);

    /// An active control with this direction or point.
    pub const fn at(at: Vec2) -> Self {
        Self { active: true, at, origin: Vec2::ZERO }
    }
}

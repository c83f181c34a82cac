//! Keys and mouse buttons, and the names that scripts know them by.

use bevy_input::keyboard::KeyCode;
use bevy_input::mouse::MouseButton;

/// A key or a mouse button.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputButton {
    /// A key, by its place on the keyboard.
    Key(KeyCode),
    /// A mouse button.
    Mouse(MouseButton),
}

impl InputButton {
    /// The button that a script means by one of a control's [`keys`](retick::Control::keys).
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "MouseLeft" => Some(Self::Mouse(MouseButton::Left)),
            "MouseMiddle" => Some(Self::Mouse(MouseButton::Middle)),
            "MouseRight" => Some(Self::Mouse(MouseButton::Right)),
            _ => key_code(name).map(Self::Key),
        }
    }
}

impl From<KeyCode> for InputButton {
    fn from(key: KeyCode) -> Self {
        Self::Key(key)
    }
}

impl From<MouseButton> for InputButton {
    fn from(button: MouseButton) -> Self {
        Self::Mouse(button)
    }
}

/// Scripts name keys as browsers do, and so does Bevy. But it cannot parse them without reflection.
fn key_code(name: &str) -> Option<KeyCode> {
    macro_rules! find_among {
        ($($key:ident)*) => {
            match name {
                $(stringify!($key) => Some(KeyCode::$key),)*
                _ => None,
            }
        };
    }
    find_among! {
        KeyA KeyB KeyC KeyD KeyE KeyF KeyG KeyH KeyI KeyJ KeyK KeyL KeyM
        KeyN KeyO KeyP KeyQ KeyR KeyS KeyT KeyU KeyV KeyW KeyX KeyY KeyZ
        Digit0 Digit1 Digit2 Digit3 Digit4 Digit5 Digit6 Digit7 Digit8 Digit9
        ArrowUp ArrowLeft ArrowDown ArrowRight Home End PageUp PageDown Insert Delete
        Space Enter Tab Backspace Escape CapsLock ContextMenu Pause PrintScreen ScrollLock
        ShiftLeft ShiftRight ControlLeft ControlRight AltLeft AltRight
        Backquote Backslash BracketLeft BracketRight Comma Equal Minus Period Quote Semicolon Slash
        IntlBackslash IntlRo IntlYen F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12
        Numpad0 Numpad1 Numpad2 Numpad3 Numpad4 Numpad5 Numpad6 Numpad7 Numpad8 Numpad9 NumLock
        NumpadAdd NumpadSubtract NumpadMultiply NumpadDivide NumpadDecimal NumpadEnter
    }
}

//! Turns Bevy's input into the match's controls.

use std::collections::HashMap;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode;
use bevy_input::mouse::MouseButton;
use bevy_math::Vec2;
use retick::net::Controls;
use retick::{Action, Control, ControlKind, Point};

use crate::{InputButton, Session};

/// A stick's buttons come in fours: up, left, down and right. On the map, y grows downwards.
const STICK_DIRECTIONS: [Vec2; 4] = [Vec2::NEG_Y, Vec2::NEG_X, Vec2::Y, Vec2::X];

/// Which buttons operate which controls. At first each has the keys that its script declares.
#[derive(Resource, Debug, Default)]
pub struct Bindings {
    /// Ignores the keyboard and the mouse's buttons, as while the player types or is in a menu.
    pub is_suspended: bool,
    chosen: HashMap<String, Vec<InputButton>>,
}

impl Bindings {
    /// Gives a control these buttons in place of its own. A stick takes them in fours: up, left,
    /// down and right.
    pub fn bind(&mut self, control: &str, buttons: impl IntoIterator<Item: Into<InputButton>>) {
        self.chosen.insert(control.into(), buttons.into_iter().map(Into::into).collect());
    }

    /// A key of an unknown name leaves a gap, so that a stick's other keys keep their directions.
    fn buttons(&self, control: &Control) -> Vec<Option<InputButton>> {
        match self.chosen.get(&control.name) {
            Some(chosen) => chosen.iter().copied().map(Some).collect(),
            None => control.keys.iter().map(|name| InputButton::from_name(name)).collect(),
        }
    }
}

/// The input that only your game knows: the aim, and what a gamepad or a touch screen does.
#[derive(Resource, Debug, Default)]
pub struct PlayerInput {
    /// The point of the map that the player aims at, which takes your camera to work out. It
    /// operates every `pointer` control, and goes with each press and drag of a button.
    pub aim: Option<Vec2>,
    gestures: Vec<(String, Gesture)>,
}

impl PlayerInput {
    /// Operates a control for one picture, in place of its buttons. `at` is a stick's direction or
    /// a point of the map. A name that the match does not have is ignored.
    pub fn operate(&mut self, control: &str, at: Vec2) {
        self.gestures.push((control.into(), Gesture::at(at)));
    }

    /// Operates a `drag` control, between two points of the map.
    pub fn drag(&mut self, control: &str, from: Vec2, to: Vec2) {
        self.gestures.push((control.into(), Gesture { at: to, origin: Some(from) }));
    }
}

/// An [`Action`] that has no control yet.
#[derive(Clone, Copy, Debug)]
struct Gesture {
    at: Vec2,
    origin: Option<Vec2>,
}

impl Gesture {
    fn at(at: Vec2) -> Self {
        Self { at, origin: None }
    }

    fn action(self, control: u8) -> Action {
        let point = |units: Vec2| Point::from_units(units.to_array());
        Action { control, at: point(self.at), origin: self.origin.map(point) }
    }
}

/// The keyboard and the mouse, which an app without Bevy's `InputPlugin` lacks.
#[derive(SystemParam)]
pub(crate) struct Devices<'w, 's> {
    bindings: Res<'w, Bindings>,
    keys: Option<Res<'w, ButtonInput<KeyCode>>>,
    mouse: Option<Res<'w, ButtonInput<MouseButton>>>,
    /// Where each drag that is under way began, by the name of its control.
    drag_origins: Local<'s, HashMap<String, Vec2>>,
}

#[derive(Clone, Copy, Default)]
struct ButtonState {
    is_down: bool,
    went_down: bool,
}

impl ButtonState {
    fn of<T: Copy + Eq + std::hash::Hash + Send + Sync>(input: &ButtonInput<T>, button: T) -> Self {
        Self { is_down: input.pressed(button), went_down: input.just_pressed(button) }
    }

    /// A quick tap goes down and up between two pictures, and still counts.
    fn is_active(&self) -> bool {
        self.is_down || self.went_down
    }
}

impl Devices<'_, '_> {
    fn state(&self, button: Option<InputButton>) -> ButtonState {
        match (button, &self.keys, &self.mouse) {
            _ if self.bindings.is_suspended => ButtonState::default(),
            (Some(InputButton::Key(key)), Some(keys), _) => ButtonState::of(keys, key),
            (Some(InputButton::Mouse(button)), _, Some(mouse)) => ButtonState::of(mouse, button),
            _ => ButtonState::default(),
        }
    }

    fn read(&mut self, control: &Control, aim: Option<Vec2>) -> Option<Gesture> {
        let buttons = self.bindings.buttons(control);
        let states: Vec<_> = buttons.into_iter().map(|button| self.state(button)).collect();
        let went_down = states.iter().any(|state| state.went_down);
        match control.kind {
            ControlKind::Hold => {
                states.iter().any(ButtonState::is_active).then_some(Gesture::at(Vec2::ZERO))
            }
            ControlKind::Stick => stick_direction(&states).map(Gesture::at),
            ControlKind::Pointer => aim.map(Gesture::at),
            ControlKind::Press => went_down.then_some(Gesture::at(aim.unwrap_or_default())),
            ControlKind::Drag => {
                if went_down && let Some(aim) = aim {
                    self.drag_origins.insert(control.name.clone(), aim);
                }
                if states.iter().any(|state| state.is_down) {
                    return None;
                }
                let origin = self.drag_origins.remove(&control.name)?;
                // A drag that a menu interrupts is dropped.
                let at = aim.filter(|_| !self.bindings.is_suspended)?;
                Some(Gesture { at, origin: Some(origin) })
            }
            _ => None,
        }
    }
}

fn stick_direction(states: &[ButtonState]) -> Option<Vec2> {
    let mut sum = Vec2::ZERO;
    for (first, direction) in STICK_DIRECTIONS.into_iter().enumerate() {
        if states.iter().skip(first).step_by(4).any(ButtonState::is_active) {
            sum += direction;
        }
    }
    sum.try_normalize()
}

pub(crate) fn send_controls(
    session: Option<ResMut<Session>>,
    mut input: ResMut<PlayerInput>,
    mut devices: Devices,
) {
    // They are taken even without a seat, or they would pile up for the next match.
    let gestures = std::mem::take(&mut input.gestures);
    let Some(mut session) = session else { return };
    let Some(picture) = session.picture().filter(|picture| picture.seat().is_some()) else {
        return;
    };

    let mut controls = Controls::default();
    for (index, control) in (0..=u8::MAX).zip(picture.controls()) {
        let actions =
            if control.kind.is_held() { &mut controls.held } else { &mut controls.presses };
        let from_buttons = devices.read(control, input.aim);
        let count_before = actions.len();
        for (_, gesture) in gestures.iter().filter(|(name, _)| *name == control.name) {
            actions.push(gesture.action(index));
        }
        if actions.len() == count_before {
            actions.extend(from_buttons.map(|gesture| gesture.action(index)));
        }
    }
    session.client().handle_controls(&controls);
}

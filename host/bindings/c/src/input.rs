//! What players do, converted between C's flat lists and the library's inputs.

use std::ffi::c_char;

use retick::net::{Controls, Motion};
use retick::{
    Action, Choice, Control, ControlKind, Entry, FrameLog, Input, MAX_CHOICE_BYTES, Match, Point,
    Seat,
};

use crate::arguments::{list, required, text, utf8};
use crate::error::{Error, Result};

/// One control being operated.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickAction {
    /// Who operates it. Only a RetickFrameLog uses this.
    pub seat: u8,
    /// The control's `index`.
    pub control: u8,
    /// A stick's direction, the point of a pointer or a press, or where a drag ended.
    pub at: [f32; 2],
    /// Where a drag began.
    pub origin: [f32; 2],
}

/// What a player has chosen, such as a button or a card. It is never predicted.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RetickChoice {
    /// Who chose. Only a RetickFrameLog uses this.
    pub seat: u8,
    /// The entity that was chosen, or 0 for none.
    pub entity: u32,
    /// The `index` field of its `view.button` or `view.pick`, or any number that the game knows.
    pub index: u32,
    /// What was typed: up to 64 bytes of UTF-8, and a zero byte.
    pub text: [c_char; 65],
}

/// What all seats do in one frame.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickFrameLog {
    /// The controls that are active. The others are idle.
    pub actions: *const RetickAction,
    /// The number of actions.
    pub action_count: usize,
    /// The choices, in order.
    pub choices: *const RetickChoice,
    /// The number of choices.
    pub choice_count: usize,
}

impl RetickAction {
    /// Adds this to the list of `input` that its control's kind belongs in.
    fn add_to(&self, input: &mut Input, controls: &[Control]) -> Result<()> {
        let index = self.control;
        let Some(control) = controls.get(usize::from(index)) else {
            let count = controls.len();
            return Err(Error::invalid(format_args!("there is no control {index}, of {count}")));
        };
        if !self.at.iter().chain(&self.origin).all(|number| number.is_finite()) {
            let name = &control.name;
            return Err(Error::invalid(format_args!("the point of `{name}` is not finite")));
        }
        let origin = (control.kind == ControlKind::Drag).then(|| Point::from_units(self.origin));
        let action = Action { control: index, at: Point::from_units(self.at), origin };
        if control.kind.is_held() {
            input.held.push(action);
        } else {
            input.presses.push(action);
        }
        Ok(())
    }

    /// The actions in a log that the match obeys.
    pub(crate) fn all_in(log: &FrameLog, controls: &[Control]) -> Vec<Self> {
        let mut actions = Vec::new();
        for (seat, input) in (0..).zip(&log.inputs) {
            let first = actions.len();
            for (listed, is_held) in [(&input.held, true), (&input.presses, false)] {
                for Action { control, at, origin } in listed.iter().copied() {
                    // A peer can send any action, in either list and any number of times.
                    let known = controls.get(usize::from(control));
                    let fits = known.is_some_and(|known| known.kind.is_held() == is_held);
                    let repeats = actions[first..].iter().any(|own: &Self| own.control == control);
                    if fits && !repeats {
                        let origin = origin.unwrap_or(at).to_units();
                        actions.push(Self { seat, control, at: at.to_units(), origin });
                    }
                }
            }
        }
        actions
    }
}

impl RetickChoice {
    fn read(&self) -> Result<Choice> {
        let bytes = self.text.map(|letter| letter as u8);
        let Some(length) = bytes.iter().position(|byte| *byte == 0) else {
            return Err(Error::invalid("`choice.text` does not end with a zero byte"));
        };
        let text = utf8(&bytes[..length], "choice.text")?;
        Ok(Choice::new(self.entity, self.index).with_text(text))
    }

    /// The choices in a log.
    pub(crate) fn all_in(log: &FrameLog) -> Vec<Self> {
        let mut choices = Vec::new();
        for entry in &log.entries {
            let Entry::Choice { seat, choice } = entry else { continue };
            let length = choice.text.floor_char_boundary(MAX_CHOICE_BYTES);
            let mut text = [0; MAX_CHOICE_BYTES + 1];
            for (letter, byte) in text.iter_mut().zip(choice.text[..length].bytes()) {
                *letter = byte as c_char;
            }
            choices.push(Self { seat: seat.0, entity: choice.entity, index: choice.index, text });
        }
        choices
    }
}

impl RetickFrameLog {
    /// # Safety
    /// Its arrays are valid or null.
    pub(crate) unsafe fn read(&self, game: &Match) -> Result<FrameLog> {
        let seats = game.players().len();
        let mut log = FrameLog { inputs: vec![Input::default(); seats], entries: Vec::new() };
        // SAFETY: the caller's promise.
        for action in unsafe { list(self.actions, self.action_count, "log.actions") }? {
            let seat = seat_of(action.seat, seats)?;
            action.add_to(&mut log.inputs[seat.index()], game.controls())?;
        }
        // SAFETY: the caller's promise.
        for choice in unsafe { list(self.choices, self.choice_count, "log.choices") }? {
            let seat = seat_of(choice.seat, seats)?;
            log.entries.push(Entry::Choice { seat, choice: choice.read()? });
        }
        Ok(log)
    }
}

/// Checks that a match of so many seats has this one.
pub(crate) fn seat_of(seat: u8, seats: usize) -> Result<Seat> {
    if usize::from(seat) >= seats {
        return Err(Error::invalid(format_args!("there is no seat {seat}, of {seats}")));
    }
    Ok(Seat(seat))
}

/// One player's controls.
///
/// # Safety
/// Unless it is null, `actions` leads to `count` of them.
pub(crate) unsafe fn read_controls(
    actions: *const RetickAction,
    count: usize,
    controls: &[Control],
) -> Result<Controls> {
    let mut input = Input::default();
    // SAFETY: the caller's promise.
    for action in unsafe { list(actions, count, "actions") }? {
        action.add_to(&mut input, controls)?;
    }
    Ok(input.into())
}

pub(crate) fn read_choice(choice: Option<&RetickChoice>) -> Result<Motion> {
    Ok(Motion::Choose(required(choice, "choice")?.read()?))
}

/// # Safety
/// Unless it is null, `line` ends with a zero byte.
pub(crate) unsafe fn read_chat(line: *const c_char, team_only: bool) -> Result<Motion> {
    // SAFETY: the caller's promise.
    let line = unsafe { text(line, "line") }?.to_owned();
    Ok(if team_only { Motion::SayToTeam(line) } else { Motion::Say(line) })
}

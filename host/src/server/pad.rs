//! A page's controls, between its socket, which writes when it likes, and a match, which reads once a frame.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::log::{Action, Frame, Input};

/// Further presses are dropped. No hand gets this far ahead of the frames.
const MAX_WAITING_PRESSES: usize = 128;

/// Clones share the controls.
#[derive(Clone, Default)]
pub struct Pad(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    held: Vec<Action>,
    /// Controls that went down since the last frame. They count for one even if they are up again.
    tapped: Vec<Action>,
    /// Each with the frame that was on screen.
    presses: VecDeque<(Action, Frame)>,
    /// The frame on screen at the latest input, until a frame has taken it.
    seen: Option<Frame>,
    behind: u8,
}

impl Pad {
    /// Replaces the held controls, and adds presses.
    pub fn operate(
        &self,
        held: impl IntoIterator<Item = Action>,
        presses: impl IntoIterator<Item = Action>,
        seen: Frame,
    ) {
        let mut state = self.state();
        let before = std::mem::take(&mut state.held);
        for action in held {
            if !has(&before, &action) {
                add(&mut state.tapped, action);
            }
            add(&mut state.held, action);
        }
        let room = MAX_WAITING_PRESSES - state.presses.len();
        state.presses.extend(presses.into_iter().take(room).map(|press| (press, seen)));
        state.seen = Some(seen);
    }

    /// The input for a frame. A second press of one control waits for the next, and so do all after it.
    pub fn take(&self, frame: Frame) -> Input {
        let mut state = self.state();
        let behind = |seen: Frame| frame.since(seen).unwrap_or(0).try_into().unwrap_or(u8::MAX);
        if let Some(seen) = state.seen.take() {
            state.behind = behind(seen);
        }
        let mut input = Input { held: state.held.clone(), presses: Vec::new(), behind: state.behind };
        state.tapped.drain(..).for_each(|action| add(&mut input.held, action));
        while let Some((press, seen)) = state.presses.pop_front_if(|(press, _)| !has(&input.presses, press)) {
            input.presses.push(press);
            input.behind = behind(seen);
        }
        input
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn has(actions: &[Action], action: &Action) -> bool {
    actions.iter().any(|other| other.control == action.control)
}

fn add(actions: &mut Vec<Action>, action: Action) {
    if !has(actions, &action) {
        actions.push(action);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::Point;

    fn action(control: u8, x: i32) -> Action {
        Action { control, at: Point { x, y: 0 }, origin: None }
    }

    #[test]
    fn held_controls_repeat_until_others_arrive() {
        let pad = Pad::default();
        pad.operate([action(0, 1)], [], Frame(3));
        pad.operate([action(0, 2), action(0, 9)], [], Frame(4));
        let expected = Input { held: vec![action(0, 2)], presses: Vec::new(), behind: 6 };
        assert_eq!([pad.take(Frame(10)), pad.take(Frame(11))], [expected.clone(), expected]);
        pad.operate([], [], Frame(12));
        assert_eq!(pad.take(Frame(12)), Input::default());
    }

    #[test]
    fn a_tap_between_two_frames_counts_for_one() {
        let pad = Pad::default();
        pad.operate([action(1, 0)], [], Frame(0));
        pad.operate([], [], Frame(0));
        assert_eq!([pad.take(Frame(0)).held, pad.take(Frame(1)).held], [vec![action(1, 0)], vec![]]);
    }

    #[test]
    fn each_press_lands_once_and_in_order_with_the_frame_that_was_seen() {
        let pad = Pad::default();
        pad.operate([], [action(1, 1), action(2, 2), action(1, 3), action(3, 4)], Frame(5));
        let frames = [10, 11, 12].map(|frame| pad.take(Frame(frame))).map(|input| (input.presses, input.behind));
        assert_eq!(frames, [(vec![action(1, 1), action(2, 2)], 5), (vec![action(1, 3), action(3, 4)], 6), (vec![], 5)]);
    }

    #[test]
    fn claims_and_floods_are_bounded() {
        let pad = Pad::default();
        pad.operate([], [], Frame(u32::MAX));
        assert_eq!(pad.take(Frame(1000)).behind, 0);
        pad.operate([], vec![action(0, 0); 1000], Frame(0));
        assert_eq!(pad.take(Frame(1000)).behind, u8::MAX);
        assert_eq!((0..1000).flat_map(|_| pad.take(Frame(1000)).presses).count(), MAX_WAITING_PRESSES - 1);
    }
}

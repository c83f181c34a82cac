//! Turns what a player does, whenever it arrives, into exactly one input for each frame.

use std::collections::VecDeque;

use retick_core::log::{Action, Frame, Input};

/// The most controls that a seat holds at once. Further ones are ignored.
pub const MAX_HELD: usize = 32;

/// The most presses of a seat in one frame. Further ones wait for the next.
pub const MAX_PRESSES: usize = 16;

/// The most presses of a seat that wait for a frame.
pub const MAX_WAITING_PRESSES: usize = 4096;

/// What a player is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Controls {
    /// The controls that are active now. They stay so until the next call says otherwise.
    pub held: Vec<Action>,
    /// The presses since the last call. Each lands on exactly one frame, in order.
    pub presses: Vec<Action>,
    /// The frame on the player's screen, if that is older than the one this machine offers to draw.
    pub seen: Option<Frame>,
}

impl Controls {
    /// Controls from a player who sees what this machine offers to draw.
    pub fn new(held: Vec<Action>, presses: Vec<Action>) -> Self {
        Self { held, presses, seen: None }
    }
}

impl From<Input> for Controls {
    fn from(input: Input) -> Self {
        Self { held: input.held, presses: input.presses, seen: None }
    }
}

/// Why controls were not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// They come from a spectator, or from someone who does not hold the seat at present.
    #[error("controls need a seat in the match")]
    NotSeated,
    /// More than 4,096 presses would be waiting for a frame.
    #[error("more than {MAX_WAITING_PRESSES} presses are waiting for a frame")]
    TooManyPresses,
}

/// One seat's controls that have not been made into inputs yet.
#[derive(Debug, Default)]
pub struct ControlQueue {
    held: Vec<Action>,
    /// Controls that went down since the last frame. They count for one even if they are up again.
    taps: Vec<Action>,
    /// Each with the frame that the player saw when making it.
    presses: VecDeque<(Action, Frame)>,
    /// The frame that the player sees, if controls have come since the last input was taken.
    seen: Option<Frame>,
    /// How many frames the player's screen lags by, as last computed.
    behind: u8,
}

impl ControlQueue {
    /// Replaces the held controls and queues the presses. `seen` is the frame on the player's
    /// screen.
    pub fn push(
        &mut self,
        held: &[Action],
        presses: &[Action],
        seen: Frame,
    ) -> Result<(), InputError> {
        if self.presses.len() + presses.len() > MAX_WAITING_PRESSES {
            return Err(InputError::TooManyPresses);
        }
        self.presses.extend(presses.iter().map(|&press| (press, seen)));
        let before = std::mem::take(&mut self.held);
        add_new(&mut self.held, held);
        add_new(&mut self.taps, self.held.iter().filter(|action| !has_control(&before, action)));
        self.seen = Some(seen);
        Ok(())
    }

    /// Says which frame is on screen, unless controls have named one since the last input. An idle
    /// seat keeps its `behind`, since a change would only make everyone else roll back.
    pub(super) fn assume_seen(&mut self, seen: Frame) {
        if !self.held.is_empty() {
            self.seen.get_or_insert(seen);
        }
    }

    /// Forgets the controls that have gone down and come up again.
    pub(super) fn forget_taps(&mut self) {
        self.taps.clear();
    }

    /// Moves another queue's presses behind its own.
    pub(super) fn take_presses_from(&mut self, other: &mut Self) {
        self.presses.append(&mut other.presses);
    }

    /// Makes the input for `frame`.
    pub fn take(&mut self, frame: Frame, max_behind: u8) -> Input {
        let behind = |seen: Frame| frame.since(seen).unwrap_or(0).min(max_behind.into()) as u8;
        if let Some(seen) = self.seen.take() {
            self.behind = behind(seen);
        }
        let mut input = Input {
            held: self.held.clone(),
            presses: Vec::new(),
            // A press is judged against the frame that the player saw when making it.
            behind: self.presses.front().map_or(self.behind, |&(_, seen)| behind(seen)),
        };
        add_new(&mut input.held, &std::mem::take(&mut self.taps));
        // An input has one press of each control and names one frame as seen. A press that does not
        // fit waits, and so do all later ones, to keep their order.
        while let Some(&(press, seen)) = self.presses.front()
            && behind(seen) == input.behind
            && !has_control(&input.presses, &press)
            && input.presses.len() < MAX_PRESSES
        {
            input.presses.push(press);
            self.presses.pop_front();
        }
        input
    }
}

fn has_control(actions: &[Action], action: &Action) -> bool {
    actions.iter().any(|other| other.control == action.control)
}

/// Appends the actions whose controls are not yet in `held`, up to [`MAX_HELD`].
fn add_new<'a>(held: &mut Vec<Action>, actions: impl IntoIterator<Item = &'a Action>) {
    for action in actions {
        if held.len() < MAX_HELD && !has_control(held, action) {
            held.push(*action);
        }
    }
}

#[cfg(test)]
mod tests {
    use retick_core::log::Point;

    use super::*;

    fn action(control: u8, x: i32) -> Action {
        Action { control, at: Point { x, y: 0 }, origin: None }
    }

    #[test]
    fn held_controls_repeat_and_presses_do_not() {
        let mut queue = ControlQueue::default();
        queue.push(&[action(0, 5)], &[action(1, 7)], Frame(6)).unwrap();
        let first = queue.take(Frame(10), 14);
        assert_eq!(
            first,
            Input { held: vec![action(0, 5)], presses: vec![action(1, 7)], behind: 4 }
        );
        assert_eq!(queue.take(Frame(11), 14), first.repeated());
    }

    #[test]
    fn late_presses_land_in_order_and_name_the_frame_that_each_saw() {
        let mut queue = ControlQueue::default();
        queue.push(&[], &[action(1, 1), action(2, 2), action(1, 3)], Frame(10)).unwrap();
        queue.push(&[], &[action(2, 4)], Frame(15)).unwrap();
        let landed = [20, 21, 22, 23]
            .map(|frame| queue.take(Frame(frame), 14))
            .map(|input| (input.presses, input.behind));
        assert_eq!(landed[0], (vec![action(1, 1), action(2, 2)], 10));
        assert_eq!(landed[1], (vec![action(1, 3)], 11));
        assert_eq!(landed[2], (vec![action(2, 4)], 7));
        assert_eq!(landed[3].0, []);
    }

    #[test]
    fn the_frame_seen_is_clamped_at_both_ends() {
        let mut queue = ControlQueue::default();
        queue.push(&[], &[action(1, 0)], Frame(0)).unwrap();
        assert_eq!(queue.take(Frame(1000), 14).behind, 14);
        queue.push(&[], &[action(1, 0)], Frame(u32::MAX)).unwrap();
        assert_eq!(queue.take(Frame(1001), 14).behind, 0);
    }

    #[test]
    fn a_button_tapped_between_two_frames_is_held_for_one() {
        let mut queue = ControlQueue::default();
        queue.push(&[action(3, 0)], &[], Frame(0)).unwrap();
        queue.push(&[], &[], Frame(0)).unwrap();
        assert_eq!(queue.take(Frame(1), 14).held, [action(3, 0)]);
        assert_eq!(queue.take(Frame(2), 14).held, []);
    }

    #[test]
    fn limits_hold_whatever_is_pushed() {
        let mut queue = ControlQueue::default();
        let all: Vec<_> = (0..=255).map(|control| action(control, 0)).collect();
        for _ in 0..MAX_WAITING_PRESSES / all.len() {
            queue.push(&all, &all, Frame(0)).unwrap();
        }
        assert_eq!(queue.push(&[], &all[..1], Frame(0)), Err(InputError::TooManyPresses));
        let input = queue.take(Frame(0), 14);
        assert_eq!((input.held.len(), input.presses.len()), (MAX_HELD, MAX_PRESSES));
    }
}

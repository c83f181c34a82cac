//! Checks that every press which a player makes reaches the log once, and in order.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use retick_core::log::{Action, FrameLog, Seat};
use retick_session::Connection;

/// What became of the presses of a [`Trial`](super::Trial).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Presses {
    /// Those that are in the log, once and in order.
    pub landed: u64,
    /// Those that are still on their way.
    pub waiting: u64,
    /// Those that were on their way when their connection ended.
    pub abandoned: u64,
    /// Those that a later press passed, and those in the log that nobody made or that came twice.
    pub wrong: u64,
}

/// Matches the presses that were made with those in the log.
#[derive(Debug, Default)]
pub(super) struct PressTracker {
    waiting: BTreeMap<Seat, VecDeque<(Connection, Action)>>,
    closed: BTreeSet<Connection>,
    /// Seats whose presses go into a log that the authority does not run.
    split: BTreeSet<Seat>,
    settled: Presses,
}

impl PressTracker {
    pub(super) fn made(&mut self, seat: Seat, connection: Connection, presses: &[Action]) {
        if self.closed.contains(&connection) {
            self.settled.abandoned += presses.len() as u64;
        } else if !self.split.contains(&seat) {
            self.waiting
                .entry(seat)
                .or_default()
                .extend(presses.iter().map(|&press| (connection, press)));
        }
    }

    pub(super) fn logged(&mut self, log: &FrameLog) {
        for (seat, waiting) in &mut self.waiting {
            for press in log.inputs.get(seat.index()).into_iter().flat_map(|input| &input.presses) {
                match waiting.iter().position(|(_, made)| made == press) {
                    Some(passed) => {
                        waiting.drain(..=passed);
                        self.settled.landed += 1;
                        self.settled.wrong += passed as u64;
                    }
                    None => self.settled.wrong += 1,
                }
            }
        }
    }

    pub(super) fn closed(&mut self, connection: Connection) {
        self.closed.insert(connection);
        for waiting in self.waiting.values_mut() {
            let before = waiting.len();
            waiting.retain(|&(on, _)| on != connection);
            self.settled.abandoned += (before - waiting.len()) as u64;
        }
    }

    pub(super) fn split(&mut self, seat: Seat) {
        self.split.insert(seat);
        self.waiting.remove(&seat);
    }

    pub(super) fn presses(&self) -> Presses {
        Presses {
            waiting: self.waiting.values().map(|waiting| waiting.len() as u64).sum(),
            ..self.settled
        }
    }
}

#[cfg(test)]
mod tests {
    use retick_core::log::Input;

    use super::*;

    #[test]
    fn skipped_and_repeated_presses_are_wrong_and_those_of_a_closed_connection_are_abandoned() {
        let press = |control| Action { control, ..Action::default() };
        let frame = |control| FrameLog {
            inputs: vec![Input { presses: vec![press(control)], ..Input::default() }],
            entries: Vec::new(),
        };
        let mut press_tracker = PressTracker::default();
        press_tracker.made(Seat(0), Connection(0), &[1, 2, 3, 4].map(press));
        for log in &[1, 3, 3].map(frame) {
            press_tracker.logged(log);
        }
        assert_eq!(
            press_tracker.presses(),
            Presses { landed: 2, waiting: 1, abandoned: 0, wrong: 2 }
        );
        press_tracker.closed(Connection(0));
        press_tracker.made(Seat(0), Connection(0), &[press(5)]);
        assert_eq!(
            press_tracker.presses(),
            Presses { landed: 2, waiting: 0, abandoned: 2, wrong: 2 }
        );
    }
}

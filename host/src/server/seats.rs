//! Where each frame's log comes from.

use super::pad::Pad;
use crate::Launch;
use crate::log::{Entry, Frame, FrameLog, Input, LeaveReason, Seat};

/// Something that the lobby has decided about a seat.
pub enum Change {
    /// A person takes it, or carries on with another page.
    Sit {
        name: String,
        pad: Pad,
    },
    Stand(LeaveReason),
}

pub struct Seats {
    /// One for each seat that a person holds.
    pads: Vec<Option<Pad>>,
    entries: Vec<Entry>,
}

impl Seats {
    pub fn new(count: usize) -> Self {
        Self { pads: vec![None; count], entries: Vec::new() }
    }

    pub fn change(&mut self, seat: Seat, change: Change) {
        let place = &mut self.pads[seat.index()];
        let entry = match change {
            Change::Sit { name, pad } => place.replace(pad).is_none().then_some(Entry::Join { seat, name }),
            Change::Stand(reason) => place.take().map(|_| Entry::Leave { seat, reason }),
        };
        self.entries.extend(entry);
    }

    /// Puts those who have joined so far into a launch, in place of the log.
    pub fn write_into(&mut self, launch: &mut Launch) {
        self.entries.retain(|entry| {
            let Entry::Join { seat, name } = entry else { return true };
            let player = &mut launch.players[seat.index()];
            (player.name, player.computer) = (name.clone(), false);
            false
        });
    }

    /// Whether a join or a leave waits for the next frame.
    pub fn has_news(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Everything that happens in a frame. It never waits for a page.
    pub fn collect(&mut self, frame: Frame) -> FrameLog {
        let inputs = self.pads.iter().map(|pad| pad.as_ref().map_or_else(Input::default, |pad| pad.take(frame)));
        FrameLog { inputs: inputs.collect(), entries: std::mem::take(&mut self.entries) }
    }
}

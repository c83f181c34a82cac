//! Who holds each seat, and the log entries that say so.

use super::Connection;
use super::controls::ControlQueue;
use crate::log::{Entry, LeaveReason, MAX_NAME_BYTES, Seat};

#[derive(Debug, Default)]
pub(super) enum Holder {
    #[default]
    Nobody,
    /// The launch names a person who has not come yet.
    Awaited,
    Local(ControlQueue),
    Remote(Connection),
}

#[derive(Debug, Default)]
pub(super) struct SeatState {
    pub(super) holder: Holder,
    /// Whether the match has a person here, after the frames so far.
    logged: bool,
    /// What the next frame is to say, in this order. However often people come and go, that is all.
    leaving: Option<LeaveReason>,
    joining: Option<String>,
}

impl SeatState {
    pub(super) fn awaited() -> Self {
        Self { holder: Holder::Awaited, logged: true, ..Self::default() }
    }

    /// Whether the match will have a person here in the next frame.
    pub(super) fn is_present(&self) -> bool {
        self.joining.is_some() || self.logged && self.leaving.is_none()
    }

    pub(super) fn join(&mut self, name: &str) {
        if !self.is_present() {
            self.joining = Some(name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned());
        }
    }

    pub(super) fn leave(&mut self, reason: LeaveReason) {
        self.holder = Holder::Nobody;
        self.joining = None;
        if self.logged {
            self.leaving.get_or_insert(reason);
        }
    }

    pub(super) fn write_entries(&mut self, seat: Seat, entries: &mut Vec<Entry>) {
        self.logged = self.is_present();
        entries.extend(self.leaving.take().map(|reason| Entry::Leave { seat, reason }));
        entries.extend(self.joining.take().map(|name| Entry::Join { seat, name }));
    }
}

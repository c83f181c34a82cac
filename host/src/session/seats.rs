//! Who holds each seat, and the log entries that say so.

use std::time::Duration;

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
    /// That of the latest person to sit here.
    pub(super) name: String,
    /// Whether the others have been told that this person's connection was lost, and nothing since.
    pub(super) is_missed: bool,
    pub(super) muted: bool,
    pub(super) chat: Allowance,
    pub(super) decisions: Allowance,
}

/// Lets six things through at once, and then one a second.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Allowance {
    /// When it is whole again.
    whole_at: Duration,
    warned: bool,
}

impl Allowance {
    const COST: Duration = Duration::from_secs(1);
    const BURST: u32 = 6;

    /// An error says whether this is the first refusal since something was let through.
    pub(super) fn take(&mut self, now: Duration) -> Result<(), bool> {
        let whole_at = self.whole_at.max(now) + Self::COST;
        if whole_at > now + Self::COST * Self::BURST {
            return Err(!std::mem::replace(&mut self.warned, true));
        }
        *self = Self { whole_at, warned: false };
        Ok(())
    }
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
        if !self.is_present() || self.name.is_empty() {
            self.name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
        }
        if !self.is_present() {
            self.joining = Some(self.name.clone());
        }
    }

    /// The same person, without their hold on the seat.
    pub(super) fn copy(&self) -> Self {
        Self { holder: Holder::Nobody, joining: self.joining.clone(), name: self.name.clone(), ..*self }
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

//! Who holds each seat, and the log entries that say so.

use std::time::Duration;

use retick_core::log::{Choice, Entry, LeaveReason, MAX_CHOICE_BYTES, MAX_NAME_BYTES, Seat};
use retick_core::rate_limit::RateLimiter;

use crate::controls::ControlQueue;
use crate::{Connection, Refusal};

/// The most choices of one seat in a frame.
const MAX_CHOICES: usize = 8;

/// Where a seat's inputs come from.
#[derive(Debug, Default)]
pub(super) enum Holder {
    #[default]
    Nobody,
    /// The launch names a person who has not come yet.
    Awaited,
    Local(ControlQueue),
    Remote(Connection),
}

/// One seat of one game.
#[derive(Debug, Default)]
pub(super) struct SeatState {
    pub(super) holder: Holder,
    /// The peer that the page of a local holder runs.
    pub(super) page_peer: Option<Connection>,
    /// Whether the match has a person here, after the frames so far.
    logged: bool,
    /// The entries for the next frame: a leave, and then a join. However often people come and go
    /// between two frames, these two say it all.
    leaving: Option<LeaveReason>,
    joining: Option<String>,
    /// The choices for the next frame.
    choices: Vec<Choice>,
    /// The name of the latest person to sit here.
    pub(super) name: String,
    /// Whether the others have been told that this person's connection was lost, and nothing since.
    pub(super) is_reported_lost: bool,
    /// Without one, the seat is a team by itself.
    pub(super) team: Option<u32>,
    pub(super) muted: bool,
    pub(super) chat: Throttle,
    pub(super) decisions: Throttle,
    pub(super) choosing: ChoiceThrottle,
}

/// Limits what a player asks of the match to six requests at once, and then one a second.
#[derive(Clone, Copy, Debug)]
pub(super) struct Throttle {
    limiter: RateLimiter,
    is_warned: bool,
}

/// The same for choices, of which a player may make ten a second.
#[derive(Clone, Copy, Debug)]
pub(super) struct ChoiceThrottle(pub Throttle);

/// What a [`Throttle`] makes of a request.
pub(super) enum Throttled {
    No,
    /// The first refusal since a request was let through.
    Newly,
    Still,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { limiter: RateLimiter::new(6, Duration::from_secs(1)), is_warned: false }
    }
}

impl Default for ChoiceThrottle {
    fn default() -> Self {
        let limiter = RateLimiter::new(MAX_CHOICES as u32, Duration::from_millis(100));
        Self(Throttle { limiter, is_warned: false })
    }
}

impl Throttle {
    pub(super) fn count(&mut self, now: Duration) -> Throttled {
        let was_warned = self.is_warned;
        self.is_warned = !self.limiter.try_spend(now);
        match (self.is_warned, was_warned) {
            (false, _) => Throttled::No,
            (true, false) => Throttled::Newly,
            (true, true) => Throttled::Still,
        }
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

    /// Seats a person, unless the seat has one already.
    pub(super) fn join(&mut self, name: &str) {
        // A person whom the launch names is present from the start, but has no name here until they
        // connect.
        if !self.is_present() || self.name.is_empty() {
            self.name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
        }
        if !self.is_present() {
            self.joining = Some(self.name.clone());
        }
    }

    pub(super) fn choose(&mut self, choice: &Choice) -> Result<(), Refusal> {
        if choice.text.len() > MAX_CHOICE_BYTES {
            return Err(Refusal::ChoiceTooLong);
        }
        // They pile up while the match stands still.
        if self.choices.len() == MAX_CHOICES {
            return Err(Refusal::TooFast);
        }
        self.choices.push(choice.clone());
        Ok(())
    }

    /// A copy for a game that splits off, with the same person and no holder.
    pub(super) fn copy(&self) -> Self {
        Self {
            holder: Holder::Nobody,
            page_peer: None,
            joining: self.joining.clone(),
            choices: self.choices.clone(),
            name: self.name.clone(),
            ..*self
        }
    }

    pub(super) fn leave(&mut self, reason: LeaveReason) {
        self.holder = Holder::Nobody;
        self.joining = None;
        self.choices.clear();
        // Someone whose join never reached the log needs no leave.
        if self.logged {
            self.leaving.get_or_insert(reason);
        }
    }

    /// Moves the pending leave, join and choices into the entries of a frame.
    pub(super) fn write_entries(&mut self, seat: Seat, entries: &mut Vec<Entry>) {
        self.logged = self.is_present();
        entries.extend(self.leaving.take().map(|reason| Entry::Leave { seat, reason }));
        entries.extend(self.joining.take().map(|name| Entry::Join { seat, name }));
        entries.extend(self.choices.drain(..).map(|choice| Entry::Choice { seat, choice }));
    }
}

//! The seats of one running match: who has a right to each, and which pages play and watch.

use std::time::Duration;

use retick_core::log::Seat;

use crate::host::{Attendance, Claim, HostCommand, MatchId};
use crate::output::Outputs;
use crate::{Notice, VisitId, secrets};

/// Each change tells the match's host, and the pages that it affects.
pub(crate) struct Seats {
    id: MatchId,
    seats: Vec<SeatState>,
    watchers: Vec<VisitId>,
    /// Whether a person has ever had a seat. A match of computer players alone plays on.
    was_reserved: bool,
}

struct SeatState {
    team: u32,
    holder: Option<Holder>,
}

struct Holder {
    claim: Claim,
    page: Option<VisitId>,
    /// What the host last said. A node's word counts, as a page plays there on a socket of its own.
    reported: Option<Attendance>,
}

impl Holder {
    fn attendance(&self) -> Attendance {
        let assumed = if self.page.is_some() { Attendance::Page } else { Attendance::Expected };
        self.reported.unwrap_or(assumed)
    }
}

impl Seats {
    pub fn new(id: MatchId, teams: &[u32]) -> Self {
        let seats = teams.iter().map(|team| SeatState { team: *team, holder: None }).collect();
        Self { id, seats, watchers: Vec::new(), was_reserved: false }
    }

    fn held(&self) -> impl Iterator<Item = (Seat, &Holder)> {
        (0..=u8::MAX)
            .zip(&self.seats)
            .filter_map(|(seat, state)| Some((Seat(seat), state.holder.as_ref()?)))
    }

    fn holder_mut(&mut self, seat: Seat) -> Option<&mut Holder> {
        self.seats.get_mut(seat.index())?.holder.as_mut()
    }

    /// Every claim whose token still works.
    pub fn claims(&self) -> impl Iterator<Item = (Seat, &Claim)> {
        self.held().map(|(seat, holder)| (seat, &holder.claim))
    }

    /// The claims of the seats that are not free for newcomers.
    pub fn holders(&self) -> impl Iterator<Item = (Seat, &Claim)> {
        self.claims().filter(|(seat, _)| self.is_taken(*seat))
    }

    pub fn attendance(&self, seat: Seat) -> Option<Attendance> {
        Some(self.seats.get(seat.index())?.holder.as_ref()?.attendance())
    }

    fn is_taken(&self, seat: Seat) -> bool {
        self.attendance(seat).is_some_and(|attendance| attendance != Attendance::Overdue)
    }

    pub fn free_seats(&self, team: u32) -> impl Iterator<Item = Seat> {
        let seats = (0..=u8::MAX).map(Seat).zip(&self.seats);
        seats
            .filter(move |(seat, state)| state.team == team && !self.is_taken(*seat))
            .map(|(seat, _)| seat)
    }

    pub fn with_token(&self, token: &str) -> Option<Seat> {
        self.claims()
            .find(|(_, claim)| secrets::are_equal(&claim.token, token))
            .map(|(seat, _)| seat)
    }

    /// Whether a report about this booking is about the seat's present holder.
    pub fn has_booking(&self, seat: Seat, booking: &str) -> bool {
        self.claims().any(|(held, claim)| held == seat && claim.booking_id() == booking)
    }

    pub fn of_page(&self, visit: VisitId) -> Option<Seat> {
        self.held().find(|(_, holder)| holder.page == Some(visit)).map(|(seat, _)| seat)
    }

    pub fn is_anyone_connected(&self) -> bool {
        self.held().any(|(_, holder)| holder.attendance().is_connected())
    }

    /// Whether it has had people, and none of them is left or expected.
    pub fn is_deserted(&self) -> bool {
        self.was_reserved && self.holders().next().is_none()
    }

    pub fn is_watched_by(&self, visit: VisitId) -> bool {
        self.watchers.contains(&visit)
    }

    /// The visits that play or watch.
    pub fn pages(&self) -> impl Iterator<Item = VisitId> {
        self.held().filter_map(|(_, holder)| holder.page).chain(self.watchers.iter().copied())
    }

    pub fn reserve(&mut self, seat: Seat, claim: Claim, kept_for: Duration, outputs: &mut Outputs) {
        // On a node a page can be overdue, if only its socket to the lobby is open.
        self.remove_page(seat, "you no longer have this seat", outputs);
        let Some(state) = self.seats.get_mut(seat.index()) else { return };
        state.holder = Some(Holder { claim: claim.clone(), page: None, reported: None });
        self.was_reserved = true;
        outputs.host(self.id, HostCommand::Reserve { seat, claim, kept_for });
    }

    /// Gives a seat that is held to a page, and gives the claim for the caller to update. A peer,
    /// or a page that still has the seat, loses it.
    pub fn attach_page(
        &mut self,
        seat: Seat,
        visit: VisitId,
        outputs: &mut Outputs,
    ) -> Option<&mut Claim> {
        let id = self.id;
        let holder = self.holder_mut(seat)?;
        outputs.host(id, HostCommand::AttachPage(visit, Some(seat)));
        if let Some(former) = holder.page.replace(visit).filter(|former| *former != visit) {
            outputs.host(id, HostCommand::DetachPage(former));
            outputs.notify(former, Notice::Ended("your seat is now in another tab".into()));
        }
        // The seat must not go to a newcomer before the host has seen the page.
        holder.reported.take_if(|reported| *reported == Attendance::Overdue);
        Some(&mut holder.claim)
    }

    /// `is_page` is false for a program, which needs no word of where the match is.
    pub fn add_watcher(&mut self, visit: VisitId, is_page: bool, outputs: &mut Outputs) {
        self.watchers.push(visit);
        if is_page {
            outputs.host(self.id, HostCommand::AttachPage(visit, None));
        }
    }

    pub fn remove_watcher(&mut self, visit: VisitId, outputs: &mut Outputs) {
        if self.is_watched_by(visit) {
            self.watchers.retain(|watcher| *watcher != visit);
            outputs.host(self.id, HostCommand::DetachPage(visit));
        }
    }

    /// Takes the page out of a seat, which stays its holder's, and gives the page.
    pub fn detach_page(&mut self, seat: Seat, outputs: &mut Outputs) -> Option<VisitId> {
        let visit = self.holder_mut(seat)?.page.take()?;
        outputs.host(self.id, HostCommand::DetachPage(visit));
        Some(visit)
    }

    fn remove_page(&mut self, seat: Seat, reason: &str, outputs: &mut Outputs) {
        if let Some(visit) = self.detach_page(seat, outputs) {
            outputs.notify(visit, Notice::Ended(reason.into()));
        }
    }

    /// Makes a seat's token void, and gives the page that had the seat.
    pub fn free(&mut self, seat: Seat, outputs: &mut Outputs) -> Option<VisitId> {
        // This goes first, or the host would take the page's going for a lost connection.
        outputs.host(self.id, HostCommand::Free(seat));
        let page = self.detach_page(seat, outputs);
        self.seats.get_mut(seat.index())?.holder = None;
        page
    }

    pub fn take_report(&mut self, seat: Seat, attendance: Attendance, outputs: &mut Outputs) {
        let Some(holder) = self.holder_mut(seat) else { return };
        let before = holder.reported.replace(attendance);
        // A node goes on saying `Peer` until a page that has taken the seat gets there, so only a
        // change counts.
        if attendance == Attendance::Peer && before != Some(Attendance::Peer) {
            holder.claim.is_native = true;
            self.remove_page(seat, "your seat is now in the native client", outputs);
        }
    }
}

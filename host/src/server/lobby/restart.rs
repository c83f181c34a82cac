//! Takes up the matches that a crash has interrupted, under their names and with their tokens.

use std::error::Error;
use std::time::Duration;

use super::Lobby;
use super::matches::Ledger;
use crate::log::{LeaveReason, Seat};
use crate::server::depot::Actor;
use crate::server::resume::{self, Interrupted, Note, Probation};
use crate::server::room::Room;
use crate::server::runner::{Origin, Plan, Runner};
use crate::server::view;
use crate::session::Patience;

impl Lobby {
    pub(super) fn resume_matches(&mut self) {
        for note in resume::left_over(&self.shared.config.data) {
            let ledger: Result<Ledger, _> = note.read().and_then(|text| Ok(serde_json::from_str(&text)?));
            match ledger {
                // It is left alone, as it may be of a later version.
                Err(error) => tracing::error!("{} cannot be resumed: {error}", note.folder().display()),
                Ok(ledger) if self.is_decided(&ledger.listing.name) => note.remove(),
                Ok(ledger) => match self.read_interrupted(&note, &ledger) {
                    Ok((found, probation)) => self.resume_match(ledger, found, probation),
                    Err(why) => {
                        self.give_up_match(&ledger, &why.to_string());
                        note.remove();
                    }
                },
            }
        }
    }

    /// Whether a match has a result, in the database or on its way there.
    pub(super) fn is_decided(&self, match_name: &str) -> bool {
        let is_on_its_way =
            self.shared.grounds.outbox.pending().iter().any(|finished| finished.record.name == match_name);
        is_on_its_way || self.shared.store.has_result(match_name).unwrap_or(false)
    }

    fn read_interrupted(&self, note: &Note, ledger: &Ledger) -> Result<(Interrupted, Probation), Box<dyn Error>> {
        let (grounds, probation) = (&self.shared.grounds, Probation::begin(note.folder())?);
        let found = Interrupted::read(&grounds.data, &grounds.archive, note.folder())?;
        if found.launch.players.len() != ledger.listing.seats {
            return Err("its note is of another match".into());
        }
        Ok((found, probation))
    }

    fn resume_match(&mut self, mut ledger: Ledger, found: Interrupted, probation: Probation) {
        let (id, (outlet, feed), grounds) = (self.next_match(), view::channel(), &self.shared.grounds);
        let teams: Vec<_> = found.launch.players.iter().map(|player| player.team).collect();
        let (record, memory) = (ledger.record(&found.launch, Duration::ZERO), grounds.pool.memory().reserve_anyway(0));
        let entrants: Vec<_> = record.entrants.iter().map(|entrant| Seat(entrant.seat)).collect();
        let (origin, meter) = (Origin::Interrupted(found.into(), Some(probation)), Some(self.shared.depot.meter(id)));
        let runner =
            Runner::spawn(grounds, Plan { id, origin, record, fence: None, memory, outlet, meter }, self.ear(id));
        let mut room = Room::new(ledger.listing.name.clone(), teams.iter().copied(), runner, feed);
        let until = self.now() + self.shared.config.reconnect.max(Patience::default().start);
        ledger.reserve_seats(&mut room, until);
        // The log may not reach as far as the note, which knows who has left for good.
        for seat in entrants.into_iter().filter(|seat| seat.index() < teams.len()) {
            if room.attendance(seat).is_none() {
                room.vacate(seat, LeaveReason::Quit, until);
            }
        }
        room.begin();
        self.follow(id, room, ledger);
    }

    fn give_up_match(&mut self, ledger: &Ledger, why: &str) {
        let (name, claims) = (&ledger.listing.name, ledger.claims());
        let what = format!("gave up the match {name} of `{}` after a crash, as {why}", ledger.listing.variant);
        self.shared.depot.audit().note(Actor::Server, &what, None);
        let reason = format!("the server has restarted and given the match up, as {why}; no rating changes");
        self.losses.add(name.clone(), reason, &claims, claims.iter().filter_map(|claim| claim.player).collect());
    }
}

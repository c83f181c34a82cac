//! Takes up the matches that a crash has interrupted, under their names and with their tokens.

use std::error::Error;
use std::time::Duration;

use retick_core::log::{LeaveReason, Seat};
use retick_session::Patience;

use super::Lobby;
use super::matches::Ledger;
use crate::matches::resume::{Interrupted, Probation, ResumeFile};
use crate::matches::room::Attendees;
use crate::matches::runner::{Origin, Runner, RunnerSpec};
use crate::matches::{resume, view};
use crate::registry::Actor;

impl Lobby {
    pub(super) fn resume_matches(&mut self) {
        for note in resume::left_over(&self.shared.config.data) {
            let ledger: Result<Ledger, _> =
                note.read().and_then(|text| Ok(serde_json::from_str(&text)?));
            match ledger {
                // It is left alone, as it may be of a later version.
                Err(error) => {
                    tracing::error!("{} cannot be resumed: {error}", note.folder().display())
                }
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
        let is_on_its_way = self
            .shared
            .services
            .outbox
            .pending()
            .iter()
            .any(|finished| finished.record.name == match_name);
        is_on_its_way || self.shared.database.has_result(match_name).unwrap_or(false)
    }

    fn read_interrupted(
        &self,
        note: &ResumeFile,
        ledger: &Ledger,
    ) -> Result<(Interrupted, Probation), Box<dyn Error>> {
        let services = &self.shared.services;
        let probation = Probation::begin(note.folder())?;
        let found = Interrupted::read(&services.data, &services.archive, note.folder())?;
        if found.launch.players.len() != ledger.listing.seats {
            return Err("its note is of another match".into());
        }
        Ok((found, probation))
    }

    fn resume_match(&mut self, mut ledger: Ledger, found: Interrupted, probation: Probation) {
        let id = self.next_match();
        let (outlet, feed) = view::channel();
        let services = &self.shared.services;
        let teams: Vec<_> = found.launch.players.iter().map(|player| player.team).collect();
        let record = ledger.record(&found.launch, Duration::ZERO);
        let memory = services.pool.memory().reserve_anyway(0);
        let entrants: Vec<_> = record.entrants.iter().map(|entrant| Seat(entrant.seat)).collect();
        let origin = Origin::Interrupted(found.into(), Some(probation));
        let meter = Some(self.shared.registry.meter(id));
        let runner = Runner::spawn(
            services,
            RunnerSpec { id, origin, record, fence: None, memory, outlet, meter },
            self.ear(id),
        );
        let mut room =
            Attendees::new(ledger.listing.name.clone(), teams.iter().copied(), runner, feed);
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
        let name = &ledger.listing.name;
        let claims = ledger.claims();
        let what = format!(
            "gave up the match {name} of `{}` after a crash, as {why}",
            ledger.listing.variant
        );
        self.shared.registry.audit().note(Actor::Server, &what, None);
        let reason =
            format!("the server has restarted and given the match up, as {why}; no rating changes");
        self.losses.add(
            name.clone(),
            reason,
            &claims,
            claims.iter().filter_map(|claim| claim.player).collect(),
        );
    }
}

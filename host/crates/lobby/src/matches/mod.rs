//! Players in running matches: taking a seat, getting it back, watching and leaving, and what the
//! hosts report.

mod running;

use std::time::Duration;

use retick_core::log::{LeaveReason, MAX_SEATS, Seat};
use retick_core::profile::Profile;
use retick_core::text::printable;
use retick_queue::{Member, PlayerId, Ticket};
pub(crate) use running::{Matches, RunningMatch};

use crate::admin::{AdminReply, Launched, LaunchedSeat, RequestId};
use crate::host::{Claim, HostCommand, HostEvent, MatchId, RecoveredMatch, RecoveredState};
use crate::launches::Formed;
use crate::people::guest_name;
use crate::record::Checkpoint;
use crate::storage::StorageRequest;
use crate::{Lobby, Notice, Output};

const TOKEN_DIGITS: usize = 32;

/// How long a match that was started by hand waits for the first of its people.
const FIRST_ARRIVAL: Duration = Duration::from_secs(600);

/// Why a peer is not let into a match.
#[derive(Debug, thiserror::Error)]
pub enum PeerRefusal {
    #[error("there is no match `{0}`; it may be over")]
    NoMatch(String),
    /// The match was lost, for this reason.
    #[error("{0}")]
    Lost(String),
    #[error("the token is for no seat of this match")]
    WrongToken,
}

impl Lobby {
    /// The match that a peer names, and the seat that its token opens. A spectator has no token.
    pub fn route_peer(
        &self,
        match_name: &str,
        token: Option<&str>,
    ) -> Result<(MatchId, Option<Seat>), PeerRefusal> {
        let Some(id) = self.matches.named(match_name) else {
            return Err(match self.losses.of_match(match_name) {
                Some(reason) => PeerRefusal::Lost(reason.into()),
                None => PeerRefusal::NoMatch(printable(match_name, 80)),
            });
        };
        let seats = &self.matches[&id].seats;
        let seat = token.map(|token| seats.with_token(token).ok_or(PeerRefusal::WrongToken));
        Ok((id, seat.transpose()?))
    }

    /// The mod that a running match is of.
    pub fn mod_of_match(&self, id: MatchId) -> Option<&str> {
        Some(&self.matches.get(&id)?.checkpoint.game.mod_name)
    }

    pub(crate) fn add_match(
        &mut self,
        id: MatchId,
        checkpoint: Checkpoint,
        teams: &[u32],
    ) -> &mut RunningMatch {
        self.outputs.storage(StorageRequest::LoadPastLengths(id, checkpoint.game.clone()));
        self.matches.entry(id).or_insert(RunningMatch::new(id, checkpoint, teams, self.now.elapsed))
    }

    pub(crate) fn seat_formed_match(&mut self, id: MatchId, formed: Formed) {
        for (seat, player) in (0..=u8::MAX).map(Seat).zip(formed.seats) {
            if let Some(player) = player {
                self.give_seat(id, seat, player, None);
            }
        }
        if let Some(running) = self.matches.get_mut(&id) {
            running.tickets = formed.tickets.into();
        }
        self.outputs.host(id, HostCommand::Begin);
    }

    /// Keeps each person's seat in a match from a launch file, and gives the admin the tokens. The
    /// match begins when its people have come.
    pub(crate) fn reserve_seats_by_hand(&mut self, id: MatchId, request: RequestId) {
        let Some(running) = self.matches.get_mut(&id) else { return };
        let mut seats = Vec::new();
        for entrant in &running.checkpoint.entrants {
            let seat = Seat(entrant.seat);
            let token = self.secrets.hex(TOKEN_DIGITS);
            let claim = Claim {
                name: entrant.name.clone(),
                token: token.clone(),
                player: None,
                is_native: false,
                profile: None,
            };
            running.seats.reserve(seat, claim, FIRST_ARRIVAL, &mut self.outputs);
            seats.push(LaunchedSeat { seat, name: entrant.name.clone(), token });
        }
        let launched = Launched { name: running.name().into(), seats };
        self.outputs.push(Output::AdminReply(request, Ok(AdminReply::Launched(launched))));
    }

    pub(crate) fn recover_match(&mut self, recovered: RecoveredMatch) {
        let RecoveredMatch { id, mut checkpoint, state } = recovered;
        let claims = std::mem::take(&mut checkpoint.claims);
        let (teams, kept_for, is_decided, stopping) = match state {
            RecoveredState::Running { teams, kept_for, is_decided, stopping } => {
                (teams, kept_for, is_decided, stopping)
            }
            RecoveredState::GivenUp(why) => {
                let reason = format!(
                    "the server has restarted and given the match up, as {why}; no rating changes"
                );
                let claims: Vec<_> = claims.into_iter().map(|(_, claim)| claim).collect();
                let players = claims.iter().filter_map(|claim| claim.player).collect();
                return self.losses.add(checkpoint.listing.name, reason, claims, players);
            }
        };
        // A crash may have come between the checkpoints of a player's old match and their new one.
        for (_, claim) in claims.iter().filter(|(_, claim)| !is_decided && !claim.is_native) {
            if let Some(player) = claim.player {
                self.free_kept_seats(player, None);
            }
        }
        self.add_match(id, checkpoint, &teams).is_decided = is_decided;
        let Some(running) = self.matches.get_mut(&id) else { return };
        for (seat, claim) in claims.into_iter().filter(|(seat, _)| seat.index() < teams.len()) {
            // The holder may come back by the token alone, and never greet the lobby.
            let person = claim.player.and_then(|player| self.people.get(&player));
            let is_muted = person.is_some_and(|person| person.is_muted(self.now.unix_ms));
            running.seats.reserve(seat, claim, kept_for, &mut self.outputs);
            self.outputs.host(id, HostCommand::Mute(seat, is_muted));
        }
        // The match's log may not reach as far as the checkpoint, which knows who has left for
        // good.
        for seat in running.checkpoint.entrants.iter().map(|entrant| Seat(entrant.seat)) {
            if seat.index() < teams.len() && running.seats.attendance(seat).is_none() {
                running.seats.free(seat, &mut self.outputs);
            }
        }
        if stopping.is_some() {
            running.stop(stopping, &mut self.outputs);
        }
    }

    pub(crate) fn drop_in(&mut self, id: u64, ticket: &Ticket, teams: &[u32]) {
        let id = MatchId(id);
        for (member, team) in ticket.members.iter().zip(teams) {
            match self.matches.get(&id).and_then(|running| running.seats.free_seats(*team).next()) {
                Some(seat) => {
                    let profile = self.newcomer_profile(id, ticket, member);
                    self.give_seat(id, seat, member.id, profile);
                }
                None => self.turn_away(&[member.id], "the match is full"),
            }
        }
    }

    /// What a member of a ticket brings to a running match.
    fn newcomer_profile(&self, id: MatchId, ticket: &Ticket, member: &Member) -> Option<Profile> {
        let variant = &self.matches.get(&id)?.checkpoint.game.variant;
        let listing =
            self.queue.offer().listings().iter().find(|listing| listing.name == *variant)?;
        let mut profile = member.profile(listing);
        // The parties of a launch have numbers below the most seats, and a ticket its leader's id.
        let party = (ticket.id.0 as u32).saturating_add(MAX_SEATS as u32);
        profile.party = (ticket.members.len() > 1).then_some(party);
        Some(profile)
    }

    /// Ends a player's wait with a seat.
    fn give_seat(&mut self, id: MatchId, seat: Seat, player: PlayerId, profile: Option<Profile>) {
        let waiting_since = self.people.get(&player).and_then(|person| person.record.waiting_since);
        self.clear_wait(player);
        self.forget_last_result(player);
        self.stop_watching(player);
        self.free_kept_seats(player, None);
        let Some(running) = self.matches.get_mut(&id) else { return };
        let Some(person) = self.people.get(&player) else { return };
        let Some(visit) = person.visit else { return };

        // The launch has the name under which the match was formed, which may have changed since.
        let entrant = running
            .checkpoint
            .entrants
            .iter()
            .find(|entrant| entrant.seat == seat.0 && entrant.player == Some(player));
        let name = entrant.map_or(&person.record.name, |entrant| &entrant.name).clone();
        let claim = Claim {
            name,
            token: self.secrets.hex(TOKEN_DIGITS),
            player: Some(player),
            is_native: visit.is_native,
            profile,
        };
        running.seats.reserve(seat, claim, visit.time_to_arrive, &mut self.outputs);
        running
            .checkpoint
            .waits
            .insert(seat.0, waiting_since.map_or(0, |since| self.now.unix_ms - since));
        self.enter_seat(id, seat, player);
        self.send_mute_to_matches(player);
    }

    /// Someone who takes a seat gives up any other that was kept for their page to reconnect to. A
    /// seat that a peer plays stays the peer's.
    fn free_kept_seats(&mut self, player: PlayerId, except: Option<(MatchId, Seat)>) {
        for (id, running) in self.matches.iter_mut().filter(|(_, running)| !running.is_decided) {
            let is_other = |seat, claim: &Claim| !claim.is_native && except != Some((*id, seat));
            running.free_seats_of(player, is_other, &mut self.outputs);
        }
    }

    /// Puts a player's page in a seat that is held, or gives them the token for their peer.
    fn enter_seat(&mut self, id: MatchId, seat: Seat, player: PlayerId) {
        let Some(visit) = self.people.visit_of(player) else { return };
        let Some(running) = self.matches.get_mut(&id) else { return };
        let match_name = running.name().to_owned();
        let notice = if visit.is_native {
            let Some((_, claim)) = running.seats.claims().find(|(held, _)| *held == seat) else {
                return;
            };
            let is_secret = running.checkpoint.listing.secret;
            Notice::Booked { match_name, is_secret, token: claim.token.clone(), seat }
        } else {
            let Some(claim) = running.seats.attach_page(seat, visit.id, &mut self.outputs) else {
                return;
            };
            claim.is_native = false;
            claim.player = Some(player);
            Notice::Seated { id, match_name, token: claim.token.clone(), seat }
        };
        self.outputs.notify(visit.id, notice);
    }

    pub(crate) fn resume(&mut self, player: PlayerId, token: &str) {
        let Some(visit) = self.people.visit_of(player) else { return };
        if let Some(reason) = self.losses.of_seat(token) {
            // A lost match has put its players back in the queue, and asking for it must not undo
            // that.
            self.outputs.notify(visit.id, Notice::Ended(reason.into()));
            if self.people.is_ready(player) {
                self.send_queued(player);
            }
            return;
        }
        let found = self.matches.seat_with_token(token);
        let has_it =
            found.is_some_and(|(id, seat)| self.matches[&id].seats.of_page(visit.id) == Some(seat));
        if !has_it {
            self.give_up(player);
        }
        match found {
            Some((id, seat)) => {
                if !visit.is_native {
                    self.free_kept_seats(player, found);
                }
                self.enter_seat(id, seat, player);
                self.take_seat_name(player);
            }
            None => {
                let reason = "your match is over, or your seat has gone to someone else";
                self.outputs.notify(visit.id, Notice::Ended(reason.into()));
            }
        }
        self.send_mute_to_matches(player);
    }

    /// A newcomer who opens a seat's link goes by the seat's name in the lobby too.
    fn take_seat_name(&mut self, player: PlayerId) {
        let Some(name) = self.matches.seats_of(player).next().map(|held| held.claim.name.clone())
        else {
            return;
        };
        let own = &self.people[&player].record.name;
        if *own == guest_name(player) && *own != name {
            self.assign_name(player, &name);
            self.save(player);
            self.introduce(player);
        }
    }

    /// Gives someone who has closed their page, and opened another, the seat that is kept for them.
    pub(crate) fn reclaim_seat(&mut self, player: PlayerId) {
        let kept = self
            .matches
            .seats_of(player)
            .find(|held| !held.claim.is_native && !held.running.is_decided);
        if let Some(token) = kept.map(|held| held.claim.token.clone()) {
            self.resume(player, &token);
        }
    }

    pub(crate) fn watch(&mut self, player: PlayerId, name: &str) {
        self.leave_seat(player, LeaveReason::Quit);
        let Some(visit) = self.people.visit_of(player) else { return };
        let Some(running) = self.matches.named(name).and_then(|id| self.matches.get_mut(&id))
        else {
            return self.outputs.notify(visit.id, Notice::Ended("that match is over".into()));
        };
        running.seats.add_watcher(visit.id, !visit.is_native, &mut self.outputs);
        self.outputs.notify(
            visit.id,
            Notice::Watching {
                id: running.id,
                is_secret: running.checkpoint.listing.secret,
                match_name: running.name().into(),
            },
        );
    }

    pub(crate) fn stop_watching(&mut self, player: PlayerId) {
        let Some(visit) = self.people.visit_of(player) else { return };
        for running in self.matches.values_mut() {
            running.seats.remove_watcher(visit.id, &mut self.outputs);
        }
    }

    /// Takes a player's page out of any match that it plays or watches. After a lost connection the
    /// seat is kept.
    pub(crate) fn leave_seat(&mut self, player: PlayerId, reason: LeaveReason) {
        self.stop_watching(player);
        let Some(visit) = self.people.visit_of(player) else { return };
        for running in self.matches.values_mut() {
            let Some(seat) = running.seats.of_page(visit.id) else { continue };
            if reason == LeaveReason::Quit {
                running.seats.free(seat, &mut self.outputs);
            } else {
                running.seats.detach_page(seat, &mut self.outputs);
            }
        }
    }

    /// Tells a player's matches whether they may chat.
    pub(crate) fn send_mute_to_matches(&mut self, player: PlayerId) {
        let is_muted =
            self.people.get(&player).is_some_and(|person| person.is_muted(self.now.unix_ms));
        for held in self.matches.seats_of(player) {
            let is_muted = is_muted || held.running.muted_seats.contains_key(&held.seat);
            self.outputs.host(held.running.id, HostCommand::Mute(held.seat, is_muted));
        }
    }

    pub(crate) fn handle_host_event(&mut self, id: MatchId, event: HostEvent) {
        let Some(running) = self.matches.get_mut(&id) else { return };
        let seats = &mut running.seats;
        match event {
            HostEvent::Attendance { seat, booking, attendance } => {
                if seats.has_booking(seat, &booking) {
                    seats.take_report(seat, attendance, &mut self.outputs);
                }
            }
            HostEvent::SeatGivenUp { seat, booking, reason } => {
                if seats.has_booking(seat, &booking)
                    && let Some(page) = seats.free(seat, &mut self.outputs)
                {
                    self.outputs.notify(page, Notice::Ended(reason.into()));
                }
            }
            HostEvent::Referral(visit, referral) => {
                if seats.pages().any(|page| page == visit) {
                    self.outputs.notify(visit, referral);
                }
            }
            HostEvent::Progress { progress, out } => {
                running.progress = progress;
                running.players_out = out;
            }
            HostEvent::TakesNewcomers(takes) => running.host_takes_newcomers = takes,
            HostEvent::Decided => running.is_decided = true,
            HostEvent::Over(reason) => self.close_match(id, &reason),
            HostEvent::Lost { reason, is_variant_at_fault } => {
                self.lose_match(id, &reason, is_variant_at_fault)
            }
        }
    }

    /// Forgets a match that has ended, and tells its pages.
    pub(crate) fn close_match(&mut self, id: MatchId, reason: &str) {
        let Some(running) = self.matches.remove(&id) else { return };
        let reason = running.stop_reason.as_deref().unwrap_or(reason);
        for page in running.seats.pages() {
            self.outputs.notify(page, Notice::Ended(reason.into()));
        }
    }
}

//! Between people and the queue: tickets go in, and what the queue decides comes out.

use std::time::Duration;

use retick_core::log::LeaveReason;
use retick_queue::{
    Event, MAX_DEADLINE, Member, Offer, Order, PlayerId, Ticket, TicketError, TicketId,
};

use super::Lobby;
use crate::drain;
use crate::http::protocol::{LobbyEvent, PlayRequest, TicketForm};
use crate::storage::database::now_ms;

/// The name of the setting that holds the numbers of the variants.
pub const MENU: &str = "menu";

/// Someone who joins a room directly waits at least this long for it to fill.
const LEAST_IN_ROOM: Duration = Duration::from_secs(30);

impl Lobby {
    pub(super) fn play(&mut self, id: PlayerId, application: PlayRequest) {
        self.stand(id, LeaveReason::Quit);
        self.hand_in(id, application, true);
    }

    pub(super) fn prefer(&mut self, id: PlayerId, application: PlayRequest) {
        self.hand_in(id, application, false);
    }

    /// Queues with a ticket and the games that `!play` has named, and then says what the player's
    /// ticket is.
    pub(super) fn apply(&mut self, id: PlayerId, games: Option<&str>, mut ticket: TicketForm) {
        match games.map(|games| self.menu.play(games, self.queue.offer())).transpose() {
            Err(error) => self.note(id, error.to_string()),
            Ok(order) => {
                ticket.variants = order.map_or(ticket.variants, |order| order.variants);
                self.play(id, PlayRequest { ticket, ..PlayRequest::default() });
                self.give_up_bookings(id);
            }
        }
        self.introduce(id);
    }

    /// Someone who waits again keeps no seat in a match that nobody has come to, or they could fill
    /// the server with such.
    fn give_up_bookings(&mut self, id: PlayerId) {
        let is_waiting = self.people.get(&id).is_some_and(|person| person.is_ready);
        for live in self.matches.values_mut().filter(|live| is_waiting && !live.room.is_lively()) {
            let own = live
                .room
                .claims()
                .find(|(_, claim)| claim.player == Some(id))
                .map(|(seat, _)| seat);
            if let Some(seat) = own {
                live.room.vacate(seat, LeaveReason::Quit, Duration::ZERO);
            }
        }
    }

    pub(super) fn take_name(&mut self, id: PlayerId, name: &str) {
        self.rename(id, name);
        self.save(id);
        if self.people.get(&id).is_some_and(|person| person.ticket.is_some()) {
            // During a ready check the ticket cannot change, and keeps the old name.
            let _ = self.enqueue(id, false);
        }
    }

    /// A change that is refused leaves the ticket as it was.
    fn hand_in(
        &mut self,
        id: PlayerId,
        PlayRequest { name, variant, mut ticket }: PlayRequest,
        plays: bool,
    ) {
        ticket.variants.extend(variant);
        let is_renamed = !name.is_empty() && self.rename(id, &name);
        let Some(person) = self.people.get_mut(&id) else { return };
        let was_ready = person.is_ready;
        let since = person.record.waiting_since;
        let former = std::mem::replace(&mut person.record.ticket, ticket);
        if plays {
            person.is_ready = true;
            person.record.waiting_since = since.or(Some(now_ms()));
        }
        let is_starting = self.is_starting(id);
        let joins_room = plays && self.people[&id].record.ticket.room.is_some();
        let taken =
            self.order(&self.people[&id].record.ticket).and_then(|_| match plays || was_ready {
                true if joins_room && self.group(id).first() != Some(&id) => {
                    Err("your party plays its leader's game, so only they can join a room".into())
                }
                true if !was_ready && self.shared.drain.is_on() => Err(drain::REFUSAL.into()),
                true if !is_starting => {
                    self.enqueue(id, true).map_err(|reason| self.share_refusal(id, &reason))
                }
                _ => Ok(()),
            });
        if let Some(person) = self.people.get_mut(&id).filter(|_| taken.is_err()) {
            person.is_ready = was_ready;
            person.record.waiting_since = since;
            person.record.ticket = former;
        }
        self.save(id);
        match taken {
            Err(reason) if plays && !was_ready => self.tell(id, LobbyEvent::Refused { reason }),
            Err(reason) => self.note(id, format!("nothing has changed: {reason}")),
            Ok(()) if plays && !self.is_starting(id) => {
                self.tell(id, LobbyEvent::Queued { full: self.free_places() == 0 })
            }
            Ok(()) => {}
        }
        if is_renamed {
            self.introduce(id);
        }
    }

    pub(super) fn stop_waiting(&mut self, id: PlayerId) {
        if self.forget_wait(id) {
            self.requeue(id);
        }
    }

    /// It says whether there was a wait to forget.
    pub(super) fn forget_wait(&mut self, id: PlayerId) -> bool {
        let Some(person) =
            self.people.get_mut(&id).filter(|person| person.record.waiting_since.is_some())
        else {
            return false;
        };
        person.is_ready = false;
        person.record.waiting_since = None;
        person.record.ticket.room = None;
        self.save(id);
        true
    }

    /// Brings the queue up to date with a player and their party, after a change that is not to
    /// their ticket.
    pub(super) fn requeue(&mut self, id: PlayerId) {
        self.abandon_launches(id);
        if let Err(reason) = self.enqueue(id, false) {
            self.turn_away(&self.group(id), &reason);
        }
    }

    pub(super) fn turn_away(&mut self, group: &[PlayerId], reason: &str) {
        for id in group {
            self.take_out(*id);
            if self.forget_wait(*id) {
                self.tell(*id, LobbyEvent::Refused { reason: reason.into() });
            }
        }
    }

    /// Puts a player's group in the queue if all of it is ready, and otherwise takes it out. The
    /// leader's ticket is checked against the offer only if a member has just handed theirs in.
    fn enqueue(&mut self, id: PlayerId, is_handed_in: bool) -> Result<(), String> {
        let group = self.group(id);
        let now = self.now();
        if !group.contains(&id) {
            self.take_out(id);
        }
        let is_free = |id: &PlayerId| self.people[id].is_ready && !self.is_starting(*id);
        let Some(leader) =
            group.first().filter(|_| group.iter().all(is_free)).map(|id| &self.people[id].record)
        else {
            for id in &group {
                self.take_out(*id);
            }
            return Ok(());
        };
        let since = group
            .iter()
            .filter_map(|id| self.people[id].record.waiting_since)
            .max()
            .unwrap_or_default();
        let ticket_of = |id: PlayerId, members: &[PlayerId], order| {
            let members = members.iter().map(|id| self.member(*id)).collect();
            let waited = Duration::from_millis((now_ms() - since).max(0) as u64);
            {
                let mut ticket = Ticket::new(TicketId(id.0), members, order);
                ticket.waited = waited;
                ticket
            }
        };
        if leader.party.as_ref().is_some_and(|party| party.private) {
            // The leader chooses the game. A ticket each lets them be on different teams.
            let mut order = self.order(&leader.ticket)?;
            order.never_alone = false;
            let tickets: Vec<_> =
                group.iter().map(|id| ticket_of(*id, &[*id], order.clone())).collect();
            for id in &group {
                self.take_out(*id);
            }
            if self.free_places() == 0 {
                return Err(
                    "the server is running as many matches as it allows; try again soon".into()
                );
            }
            return match self.queue.arrange(&tickets, now) {
                // A party that is ready and has no ticket is tried again whenever the board is
                // drawn.
                Err(TicketError::Unscored) => Ok(()),
                start => self.launch(&start.map_err(|error| error.to_string())?, true),
            };
        }

        let ticket = ticket_of(leader.id, &group, self.order(&leader.ticket)?);
        let own = ticket.id;
        for member in &group {
            if self.people[member].ticket != Some(own) {
                self.take_out(*member);
            }
        }
        let taken = if is_handed_in {
            self.queue.join(ticket, now)
        } else {
            self.queue.restore(ticket, now)
        };
        taken.map_err(|error| error.to_string())?;
        for (id, person) in &mut self.people {
            person.ticket = if group.contains(id) {
                Some(own)
            } else {
                person.ticket.filter(|other| *other != own)
            };
        }
        self.board.forget(own);
        Ok(())
    }

    /// Takes the ticket that a player is on out of the queue.
    pub(super) fn take_out(&mut self, id: PlayerId) {
        if let Some(ticket) = self.people.get(&id).and_then(|person| person.ticket) {
            self.queue.cancel(ticket, self.now());
            self.release(ticket);
        }
    }

    /// The queue no longer has this ticket.
    fn release(&mut self, ticket: TicketId) {
        for person in self.people.values_mut() {
            person.ticket.take_if(|own| *own == ticket);
        }
        self.board.forget(ticket);
    }

    fn member(&self, id: PlayerId) -> Member {
        let ratings =
            self.shared.database.ratings(id).inspect_err(|error| tracing::error!("{error}"));
        {
            let mut member = Member::new(id, &self.people[&id].record.name);
            member.ratings = ratings.unwrap_or_default();
            member
        }
    }

    pub(super) fn order(&self, form: &TicketForm) -> Result<Order, String> {
        let deadline =
            form.deadline.map_or(Ok(self.shared.config.deadline), Duration::try_from_secs_f64);
        let deadline = deadline.ok().filter(|deadline| *deadline <= MAX_DEADLINE);
        let deadline = deadline.ok_or("the deadline is a number of seconds, from 0 to a year")?;
        let TicketForm { variants, sizes, extras, wishes, fill, never_alone, room, .. } =
            form.clone();
        let mut manner = Order::default();
        manner.deadline = deadline;
        manner.fill = fill;
        manner.never_alone = never_alone;
        manner.drop_in = fill;
        Ok(match room {
            Some(_) => {
                let mut order = manner;
                order.room = room;
                order.deadline = deadline.max(LEAST_IN_ROOM);
                order
            }
            None => {
                let always_ready = wishes.is_empty() && !variants.is_empty();
                {
                    let mut order = manner;
                    order.variants = variants;
                    order.sizes = sizes;
                    order.extras = extras;
                    order.wishes = wishes;
                    order.always_ready = always_ready;
                    order
                }
            }
        })
    }

    /// How many more matches may start.
    pub(super) fn free_places(&self) -> usize {
        if self.shared.drain.is_on() {
            return 0;
        }
        let promised = self.starting.len().max(self.trial_runs);
        if let Some(room) = self.room_on_nodes() {
            return room.saturating_sub(promised);
        }
        let by_number =
            self.shared.config.max_matches.saturating_sub(self.matches.len() + promised);
        by_number.min(self.shared.services.pool.room(promised))
    }

    /// Does all that the queue wants done.
    pub(super) fn place(&mut self) {
        loop {
            let now = self.now();
            let running = if self.queue.waiting() > 0 && !self.shared.drain.is_on() {
                self.running()
            } else {
                Vec::new()
            };
            let Some(event) = self.queue.poll(now, &running, self.free_places()) else { return };
            self.board.is_stale = true;
            match event {
                Event::Start(start) => {
                    for ticket in &start.tickets {
                        self.release(ticket.id);
                    }
                    if let Err(reason) = self.launch(&start, false) {
                        let people: Vec<_> =
                            start.seats.iter().flatten().map(|member| member.id).collect();
                        self.fail_launch(&start.game.variant, &people, false, &reason);
                    }
                }
                Event::DropIn { into, ticket, teams } => {
                    self.release(ticket.id);
                    self.drop_in(into, &ticket, &teams);
                }
                Event::ReadyCheck { game, players, until } => {
                    let word = LobbyEvent::ReadyCheck {
                        game,
                        seconds: until.saturating_sub(now).as_secs_f64(),
                    };
                    for id in players {
                        self.tell(id, word.clone());
                    }
                }
                Event::Declined { player, until, .. } => {
                    self.declined(player, until.saturating_sub(now))
                }
                Event::CalledOff(tickets) => {
                    for id in tickets.into_iter().flat_map(|ticket| self.on_ticket(ticket)) {
                        self.note(
                            id,
                            "that match is off, and you have kept your place in the queue",
                        );
                        self.tell(id, LobbyEvent::Queued { full: false });
                    }
                }
                _ => {}
            }
        }
    }

    fn declined(&mut self, id: PlayerId, penalty: Duration) {
        let others = self.group(id).into_iter().filter(|other| *other != id);
        for other in others {
            self.tell(other, LobbyEvent::Queued { full: false });
        }
        // Someone whose connection was lost keeps their waiting time.
        if self.people.get(&id).is_some_and(|person| person.is_ready) {
            self.stop_waiting(id);
            let seconds = penalty.as_secs_f64().ceil();
            let reason = format!(
                "you did not accept the match, and will not be offered another for {seconds} seconds"
            );
            self.tell(id, LobbyEvent::Refused { reason });
        }
    }

    pub(super) fn on_ticket(&self, ticket: TicketId) -> Vec<PlayerId> {
        self.people
            .iter()
            .filter(|(_, person)| person.ticket == Some(ticket))
            .map(|(id, _)| *id)
            .collect()
    }

    /// Offers what the registry has now. Tickets keep their place.
    pub(super) fn follow_library(&mut self) {
        self.library = self.shared.registry.library();
        if let Some(cluster) = &self.cluster {
            cluster.dispatch.publish(self.library.clone());
        }
        let attributes = self.start_scoring().unwrap_or_else(|error| {
            tracing::warn!("players cannot state wishes: {error}");
            Vec::new()
        });
        for (ticket, text) in self.queue.set_offer_deferred(
            Offer::of(self.library.variants()),
            attributes,
            self.now(),
        ) {
            for id in self.on_ticket(ticket) {
                self.note(id, &text);
            }
        }
        if self.menu.update(self.queue.offer())
            && let Err(error) = self.shared.database.set(MENU, &self.menu)
        {
            tracing::error!("{error}");
        }
        let offer = crate::lobby::offer::offer(&self.library, &self.queue, &self.menu);
        tracing::info!(
            "variants: {}",
            offer.variants.iter().map(|card| &*card.name).collect::<Vec<_>>().join(", ")
        );
        self.board.show_offer(offer);
    }
}

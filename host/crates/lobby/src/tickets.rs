//! Between people and the queue: tickets go in, and what the queue decides comes out.

use std::sync::Arc;
use std::time::Duration;

use retick_core::log::LeaveReason;
use retick_queue::{
    Event, MAX_DEADLINE, Member, Offer, OptionsByVariant, Order, PlayerId, Ticket, TicketError,
    TicketId,
};

use crate::protocol::{GameOffer, LobbyEvent, PlayRequest, TicketForm, VariantCard};
use crate::storage::StorageRequest;
use crate::{Games, Lobby, Output};

/// What someone is told who asks for a match while the server drains.
pub const DRAINING: &str = "the server is about to stop, and starts no more matches";

/// Someone who joins a room directly waits at least this long for it to fill.
const LEAST_IN_ROOM: Duration = Duration::from_secs(30);

/// Why a ticket is not taken.
#[derive(Debug, thiserror::Error)]
enum TicketRefusal {
    #[error("the deadline is a number of seconds, from 0 to a year")]
    Deadline,
    #[error("your party plays its leader's game, so only they can join a room")]
    NotLeader,
    #[error("{DRAINING}")]
    Draining,
    #[error("the server is running as many matches as it allows; try again soon")]
    Full,
    #[error(transparent)]
    Queue(#[from] TicketError),
    /// One of the others, in the words for a member of a party.
    #[error("{0}")]
    ForParty(String),
}

/// How a ticket comes to the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Submission {
    /// A member has just filled it in, so it is checked against the games on offer.
    New,
    /// It was accepted before, and keeps its place even if a game that it names has gone.
    Restored,
}

impl Lobby {
    pub(crate) fn play(&mut self, player: PlayerId, request: PlayRequest) {
        self.leave_seat(player, LeaveReason::Quit);
        self.submit(player, request, true);
    }

    pub(crate) fn prefer(&mut self, player: PlayerId, request: PlayRequest) {
        self.submit(player, request, false);
    }

    /// Queues with a ticket and the games that `!play` has named, and then says what the player's
    /// ticket is.
    pub(crate) fn play_by_chat(
        &mut self,
        player: PlayerId,
        games: Option<&str>,
        mut ticket: TicketForm,
    ) {
        match games.map(|games| self.menu.play(games, self.queue.offer())).transpose() {
            Err(error) => self.note(player, error.to_string()),
            Ok(order) => {
                // Picks are made by `!pick`, and stay from one ticket to the next.
                if let Some(person) = self.people.get(&player) {
                    ticket.options = person.record.ticket.options.clone();
                }
                if let Some(order) = order {
                    ticket.variants = order.variants;
                }
                self.play(player, PlayRequest { ticket, ..PlayRequest::default() });
                // Or someone could fill the server with matches that nobody comes to.
                if self.people.is_ready(player) {
                    self.matches.free_unattended_seats(player, &mut self.outputs);
                }
            }
        }
        self.introduce(player);
    }

    pub(crate) fn rename_on_ticket(&mut self, player: PlayerId, name: &str) {
        self.rename(player, name);
        self.save(player);
        if self.people.get(&player).is_some_and(|person| person.ticket.is_some()) {
            // During a ready check the ticket cannot change, and keeps the old name.
            let _ = self.enqueue(player, Submission::Restored);
        }
    }

    /// Changes a player's name and ticket. A change that is refused leaves the ticket as it was.
    fn submit(&mut self, player: PlayerId, request: PlayRequest, wants_to_play: bool) {
        let PlayRequest { name, variant, mut ticket } = request;
        ticket.variants.extend(variant);
        self.drop_stale_options(player, &mut ticket.options);
        let has_other_name = !name.is_empty() && self.rename(player, &name);
        let Some(person) = self.people.get_mut(&player) else { return };

        let was_ready = person.is_ready;
        let former_since = person.record.waiting_since;
        let former_ticket = std::mem::replace(&mut person.record.ticket, ticket);
        if wants_to_play {
            person.is_ready = true;
            person.record.waiting_since.get_or_insert(self.now.unix_ms);
        }
        let taken = self.try_ticket(player, wants_to_play, was_ready);
        if let Some(person) = self.people.get_mut(&player).filter(|_| taken.is_err()) {
            person.is_ready = was_ready;
            person.record.waiting_since = former_since;
            person.record.ticket = former_ticket;
        }
        self.save(player);

        match taken {
            Err(refusal) if wants_to_play && !was_ready => {
                self.send_to(player, LobbyEvent::Refused { reason: refusal.to_string() })
            }
            Err(refusal) => self.note(player, format!("nothing has changed: {refusal}")),
            Ok(()) if wants_to_play && !self.launches.has_player(player) => {
                self.send_queued(player)
            }
            Ok(()) => {}
        }
        if has_other_name {
            self.introduce(player);
        }
    }

    /// Drops the picks that a player made earlier, and that their game no longer takes. Otherwise a
    /// ticket that is sent back as it was would be refused.
    fn drop_stale_options(&self, player: PlayerId, options: &mut OptionsByVariant) {
        let Some(person) = self.people.get(&player) else { return };
        let earlier = &person.record.ticket.options;
        options.retain(|variant, picks| {
            let own = [(variant.clone(), picks.clone())].into();
            earlier.get(variant) != Some(picks) || self.queue.offer().check_options(&own).is_ok()
        });
    }

    /// Carries out `!pick GAME OPTION CHOICES`, or without those lists what can be picked.
    pub(crate) fn pick_by_chat(&mut self, player: PlayerId, text: &str) {
        let Some(person) = self.people.get(&player) else { return };
        let mut ticket = person.record.ticket.clone();
        let text = text.to_lowercase();
        let mut words =
            text.split([' ', ',', '=']).filter(|word| !word.is_empty()).map(str::to_owned);
        let Some((variant, option)) = words.next().zip(words.next()) else {
            return self.note(player, list_options(self.queue.offer()));
        };
        let picks: Vec<_> = words.collect();
        let confirmation = format!("your {option} in {variant} is now {}", picks.join(", "));
        let picked = [(variant.clone(), [(option.clone(), picks.clone())].into())].into();
        if let Err(error) = self.queue.offer().check_options(&picked) {
            return self.note(player, error.to_string());
        }
        ticket.options.entry(variant).or_default().insert(option, picks);
        self.prefer(player, PlayRequest { ticket, ..PlayRequest::default() });
        self.note(player, confirmation);
        self.introduce(player);
    }

    /// Checks the ticket that a player now has, and brings the queue up to date if they wait.
    fn try_ticket(
        &mut self,
        player: PlayerId,
        wants_to_play: bool,
        was_ready: bool,
    ) -> Result<(), TicketRefusal> {
        let form = &self.people[&player].record.ticket;
        self.order(form)?;
        self.queue.offer().check_options(&form.options)?;
        if !wants_to_play && !was_ready {
            return Ok(());
        }
        if wants_to_play && form.room.is_some() && !self.is_leader(player) {
            return Err(TicketRefusal::NotLeader);
        }
        if !was_ready && self.is_draining {
            return Err(TicketRefusal::Draining);
        }
        if self.launches.has_player(player) {
            // The new ticket counts only if that launch fails.
            return Ok(());
        }
        self.enqueue(player, Submission::New).map_err(|refusal| {
            TicketRefusal::ForParty(self.share_refusal(player, &refusal.to_string()))
        })
    }

    pub(crate) fn send_queued(&mut self, player: PlayerId) {
        self.send_to(player, LobbyEvent::Queued { full: self.free_places() == 0 });
    }

    pub(crate) fn stop_waiting(&mut self, player: PlayerId) {
        if self.clear_wait(player) {
            self.requeue(player);
        }
    }

    /// Forgets that a player waits, and says whether they did. It leaves the queue alone.
    pub(crate) fn clear_wait(&mut self, player: PlayerId) -> bool {
        let Some(person) = self.people.get_mut(&player) else { return false };
        if person.record.waiting_since.take().is_none() {
            return false;
        }
        person.is_ready = false;
        person.record.ticket.room = None;
        self.save(player);
        true
    }

    /// Brings the queue up to date with a player and their party, after a change that is not to
    /// their ticket.
    pub(crate) fn requeue(&mut self, player: PlayerId) {
        if !self.people.is_ready(player) {
            self.cancel_launches_of(player);
        }
        if let Err(refusal) = self.enqueue(player, Submission::Restored) {
            self.turn_away(&self.group(player), &refusal.to_string());
        }
    }

    /// Puts people whose match is off back in the queue, with the time that they have waited.
    pub(crate) fn send_back(&mut self, players: &[PlayerId], text: &str) {
        for player in players {
            self.note(*player, text);
            self.send_to(*player, LobbyEvent::Queued { full: false });
        }
        for player in players {
            self.requeue(*player);
        }
    }

    /// Takes people out of the queue, and tells them why.
    pub(crate) fn turn_away(&mut self, players: &[PlayerId], reason: &str) {
        for player in players {
            self.cancel_ticket(*player);
            if self.clear_wait(*player) {
                self.send_to(*player, LobbyEvent::Refused { reason: reason.into() });
            }
        }
    }

    /// Puts a player's group in the queue if all of it is ready, and otherwise takes it out.
    fn enqueue(&mut self, player: PlayerId, submission: Submission) -> Result<(), TicketRefusal> {
        let group = self.group(player);
        if !group.contains(&player) {
            self.cancel_ticket(player);
        }
        let Some(&leader) = group.first() else { return Ok(()) };
        let is_free =
            |member: &PlayerId| self.people.is_ready(*member) && !self.launches.has_player(*member);
        if !group.iter().all(is_free) {
            for member in group {
                self.cancel_ticket(member);
            }
            return Ok(());
        }

        // The leader chooses the game.
        let record = &self.people[&leader].record;
        let order = self.order(&record.ticket)?;
        if record.party.as_ref().is_some_and(|party| party.private) {
            return self.launch_private_room(&group, order);
        }
        let ticket = self.ticket(&group, order, self.waited(&group));
        let id = ticket.id;
        for member in &group {
            if self.people[member].ticket != Some(id) {
                self.cancel_ticket(*member);
            }
        }
        match submission {
            Submission::New => {
                // Each member's picks were checked when they were made, and may be stale by now.
                self.queue.check_order(&ticket)?;
                self.queue.restore(ticket, self.now.elapsed)?
            }
            Submission::Restored => self.queue.restore(ticket, self.now.elapsed)?,
        }
        // The ticket that it replaces may have had other members.
        self.forget_ticket(id);
        for member in &group {
            if let Some(person) = self.people.get_mut(member) {
                person.ticket = Some(id);
            }
        }
        Ok(())
    }

    /// A private room never waits in the queue, which only chooses its game and its teams.
    fn launch_private_room(
        &mut self,
        group: &[PlayerId],
        mut order: Order,
    ) -> Result<(), TicketRefusal> {
        order.never_alone = false;
        // A ticket each lets them be on different teams.
        let waited = self.waited(group);
        let tickets: Vec<_> =
            group.iter().map(|member| self.ticket(&[*member], order.clone(), waited)).collect();
        for member in group {
            self.cancel_ticket(*member);
        }
        if self.free_places() == 0 {
            return Err(TicketRefusal::Full);
        }
        match self.queue.arrange(&tickets, self.now.elapsed) {
            Ok(start) => self.launch(start, true),
            // `queue_held_parties` tries again once the wishes are scored.
            Err(TicketError::Unscored) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// A group has waited since its last member pressed Play.
    fn waited(&self, group: &[PlayerId]) -> Duration {
        let since =
            group.iter().filter_map(|member| self.people[member].record.waiting_since).max();
        Duration::from_millis((self.now.unix_ms - since.unwrap_or_default()).max(0) as u64)
    }

    /// A ticket has the id of its first member.
    fn ticket(&self, members: &[PlayerId], order: Order, waited: Duration) -> Ticket {
        let member = |player: &PlayerId| {
            let person = &self.people[player];
            let mut member = Member::new(*player, &person.record.name);
            member.ratings = person.ratings.clone();
            member.options = person.record.ticket.options.clone();
            member
        };
        let mut ticket =
            Ticket::new(TicketId(members[0].0), members.iter().map(member).collect(), order);
        ticket.waited = waited;
        ticket
    }

    fn order(&self, form: &TicketForm) -> Result<Order, TicketRefusal> {
        let deadline = match form.deadline {
            Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            None => Some(self.options.deadline),
        };
        let deadline =
            deadline.filter(|deadline| *deadline <= MAX_DEADLINE).ok_or(TicketRefusal::Deadline)?;
        let mut order = if form.room.is_some() {
            // A room takes the place of the ticks and the wishes.
            let TicketForm { room, fill, never_alone, .. } = form.clone();
            TicketForm { room, fill, never_alone, ..TicketForm::default() }
                .into_order(deadline.max(LEAST_IN_ROOM))
        } else {
            form.clone().into_order(deadline)
        };
        order.drop_in = order.fill;
        // Someone who has only ticked games knows what they will get, and needs no ready check.
        order.always_ready = order.wishes.is_empty() && !order.variants.is_empty();
        Ok(order)
    }

    /// Takes the ticket that a player is on out of the queue.
    fn cancel_ticket(&mut self, player: PlayerId) {
        if let Some(ticket) = self.people.get(&player).and_then(|person| person.ticket) {
            self.queue.cancel(ticket, self.now.elapsed);
            self.forget_ticket(ticket);
        }
    }

    /// The queue no longer has this ticket.
    fn forget_ticket(&mut self, ticket: TicketId) {
        for person in self.people.values_mut().filter(|person| person.ticket == Some(ticket)) {
            person.ticket = None;
        }
        self.board.forget_ticket(ticket);
    }

    /// How many more matches may start.
    pub(crate) fn free_places(&self) -> usize {
        if self.is_draining {
            0
        } else {
            self.capacity.saturating_sub(self.launches.places_taken())
        }
    }

    /// Does all that the queue wants done.
    pub(crate) fn poll_queue(&mut self) {
        let now = self.now.elapsed;
        loop {
            let can_drop_in = self.queue.waiting() > 0 && !self.is_draining;
            let running = if can_drop_in { self.matches.for_queue(now) } else { Vec::new() };
            let Some(event) = self.queue.poll(now, &running, self.free_places()) else { return };
            self.board.is_stale = true;
            self.handle_queue_event(event);
        }
    }

    fn handle_queue_event(&mut self, event: Event) {
        let now = self.now.elapsed;
        match event {
            Event::Start(start) => {
                for ticket in &start.tickets {
                    self.forget_ticket(ticket.id);
                }
                self.launch(start, false);
            }
            Event::DropIn { into, ticket, teams } => {
                self.forget_ticket(ticket.id);
                self.drop_in(into, &ticket, &teams);
            }
            Event::ReadyCheck { game, players, until } => {
                let seconds = until.saturating_sub(now).as_secs_f64();
                for player in players {
                    self.send_to(player, LobbyEvent::ReadyCheck { game: game.clone(), seconds });
                }
            }
            Event::Declined { player, until, .. } => {
                self.handle_decline(player, until.saturating_sub(now))
            }
            Event::CalledOff(tickets) => {
                for ticket in tickets {
                    for player in self.people.on_ticket(ticket) {
                        self.note(
                            player,
                            "that match is off, and you have kept your place in the queue",
                        );
                        self.send_to(player, LobbyEvent::Queued { full: false });
                    }
                }
            }
            _ => {}
        }
    }

    fn handle_decline(&mut self, player: PlayerId, penalty: Duration) {
        for other in self.group(player) {
            // Someone who has only just joined the party has not pressed Play.
            if other != player && self.people.is_ready(other) {
                self.send_to(other, LobbyEvent::Queued { full: false });
            }
        }
        // Someone whose connection was lost keeps their waiting time.
        if self.people.is_ready(player) {
            self.stop_waiting(player);
            let seconds = penalty.as_secs_f64().ceil();
            let reason = format!(
                "you did not accept the match, and will not be offered another for {seconds} seconds"
            );
            self.send_to(player, LobbyEvent::Refused { reason });
        }
    }

    pub(crate) fn set_games(&mut self, games: Games) {
        let Games { offer, attributes, cards, sizes } = games;
        for (ticket, text) in self.queue.set_offer_deferred(offer, attributes, self.now.elapsed) {
            for player in self.people.on_ticket(ticket) {
                self.note(player, &text);
            }
        }
        let offer = self.queue.offer();
        if self.menu.update(offer) {
            self.outputs.storage(StorageRequest::SaveMenu(self.menu.clone()));
        }
        let numbered = self.menu.entries(offer).into_iter().filter_map(|(number, name)| {
            let card = cards.iter().find(|card| card.name == name)?;
            Some(VariantCard { number, ..card.clone() })
        });
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let shown = Arc::new(GameOffer {
            variants: numbered.collect(),
            attributes: self.queue.attributes().to_vec(),
            maps: owned(offer.maps()),
            mods: owned(offer.mods()),
            sizes,
            extras: owned(offer.extras()),
        });
        let names: Vec<_> = shown.variants.iter().map(|card| card.name.as_str()).collect();
        tracing::info!("variants: {}", names.join(", "));
        self.board.set_offer(shown.clone());
        self.outputs.push(Output::Offer(shown));
    }
}

/// The answer to `!pick` alone.
fn list_options(offer: &Offer) -> String {
    let mut forms = Vec::new();
    for listing in offer.listings() {
        for option in &listing.options {
            let count = option.default.len();
            let choices = option.choices.join(", ");
            forms.push(format!(
                "`!pick {} {}` and {count} of: {choices}",
                listing.name, option.name
            ));
        }
    }
    if forms.is_empty() { "no game has anything to pick".into() } else { forms.join("; ") }
}

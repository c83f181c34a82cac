//! Turns a scenario's people into tickets.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use retick_core::log::MAX_NAME_BYTES;
use retick_core::text::printable;
use retick_core::toml_file::{FileError, TomlFile};
use retick_queue::{Member, Order, PlayerId, Queue, Rating, Status, Ticket, TicketId, Wish};

use super::scenario::Text;
use super::world::{Arrival, Behaviour};

/// Makes tickets, and has the queue validate each. Errors name their line in the scenario.
pub(crate) struct TicketBuilder {
    pub(crate) source: TomlFile,
    pub(crate) queue: Queue,
    players: HashMap<String, PlayerId>,
    /// The warnings that have been logged, so that none is repeated.
    warned: HashSet<String>,
}

impl TicketBuilder {
    pub(crate) fn new(source: TomlFile, queue: Queue) -> Self {
        Self { source, queue, players: HashMap::new(), warned: HashSet::new() }
    }

    /// A person, who is the same wherever their name comes up.
    pub(crate) fn member(&mut self, name: &str, rating: Option<f64>) -> Member {
        let name = printable(name.trim(), MAX_NAME_BYTES);
        let next = PlayerId(self.players.len() as u64);
        let mut member = Member::new(*self.players.entry(name.clone()).or_insert(next), name);
        if let Some(mean) = rating {
            let mods = self.queue.offer().mods().into_iter();
            member.ratings =
                mods.map(|name| (name.into(), Rating { mean, ..Rating::default() })).collect();
        }
        member
    }

    pub(crate) fn order(&mut self, text: Option<&Text>) -> Result<Order, FileError> {
        let Some(text) = text else { return Ok(Order::default()) };
        let order: Order =
            text.get_ref().parse().map_err(|error| self.refuse(text.span(), error))?;
        self.try_order(order.clone(), text.span())?;
        Ok(order)
    }

    pub(crate) fn wish(&mut self, text: &str, place: Range<usize>) -> Result<Wish, FileError> {
        let wish: Wish = text.parse().map_err(|error| self.refuse(place.clone(), error))?;
        let mut order = Order::default();
        order.wishes = vec![wish.clone()];
        self.try_order(order, place)?;
        Ok(wish)
    }

    pub(crate) fn arrival(
        &mut self,
        at: Duration,
        members: Vec<Member>,
        order: Order,
        behaviour: Behaviour,
        place: Range<usize>,
    ) -> Result<Arrival, FileError> {
        let ticket = Ticket::new(TicketId(members[0].id.0), members, order);
        let status = self.try_ticket(ticket.clone(), place)?;
        for note in status.iter().flat_map(|status| &status.notes) {
            if self.warned.insert(note.clone()) {
                tracing::warn!("{note}");
            }
        }
        let max_points = status.and_then(|status| status.max_points);
        Ok(Arrival { at, ticket, behaviour, max_points })
    }

    fn try_order(&mut self, order: Order, place: Range<usize>) -> Result<(), FileError> {
        let ticket = Ticket::new(TicketId(0), vec![Member::new(PlayerId(0), "")], order);
        self.try_ticket(ticket, place)?;
        Ok(())
    }

    /// Puts a ticket in the queue and takes it out again, so that a mistake is found before the run
    /// and with its line.
    fn try_ticket(
        &mut self,
        ticket: Ticket,
        place: Range<usize>,
    ) -> Result<Option<Status>, FileError> {
        let id = ticket.id;
        let now = Duration::ZERO;
        self.queue.join(ticket, now).map_err(|error| self.refuse(place, error))?;
        let status = self.queue.explain(id, now);
        self.queue.cancel(id, now);
        Ok(status)
    }

    fn refuse(&self, place: Range<usize>, error: retick_queue::TicketError) -> FileError {
        self.source.error(place, &error.to_string())
    }
}

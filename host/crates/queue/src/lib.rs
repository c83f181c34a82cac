//! Turns tickets into matches. It has no socket or clock: tickets and the time go in, and events
//! come out.
//!
//! The games on offer form a grid (`offer`): a row, or *shape*, for each line-up of each variant,
//! and a column for each map. A ticket's wishes give it points for every cell (`terms`, `profile`),
//! and it accepts those that reach its threshold, which falls with time. The `pool` indexes tickets
//! by what they accept. Each `pass` plans games around the tickets that have changed (`plan`), and
//! then holds each for more players (`hold`) or starts it (`ready_check`).
//!
//! `retick::queue` re-exports the stable part, and has an example.

mod boxes;
mod catalogue;
mod deferred;
mod evaluator;
mod event;
mod exact;
mod explain;
mod fill;
mod hold;
mod import;
mod launch_file;
mod menu;
mod offer;
mod order_text;
mod pass;
mod plan;
mod pool;
mod profile;
mod rating;
mod ready_check;
mod rooms;
mod seating;
mod team_hook;
mod terms;
mod ticket;
mod wish;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

pub use boxes::{Layout, LayoutError, ParseTeamModeError, TeamMode};
pub use catalogue::{Catalogue, MapEntry};
pub use event::{Event, Running, Start, time_left};
pub use explain::{Nearest, Status};
use hold::Hold;
pub use import::MAX_BYTES as MAX_CATALOGUE_BYTES;
pub use launch_file::LaunchFile;
pub use menu::Menu;
pub use offer::{Game, Listing, Offer};
use pool::{Entry, Pool, Time, time};
pub use rating::{Rating, RatingWindow};
use ready_check::{Penalty, Proposal};
use retick_core::text::printable;
pub use retick_library::PlayerOption;
pub use retick_script::{Attribute, Candidate, Comparison, Condition, Operand, Scorer};
pub use rooms::{Room, RoomId};
use terms::Terms;
pub use terms::{Rater, ScoringQuery, Shares};
pub use ticket::{
    MAX_DEADLINE, MAX_WISHES, Member, OptionsByVariant, Order, PlayerId, Size, Ticket, TicketError,
    TicketId,
};
pub use wish::{MAX_WEIGHT, Need, Wish};

/// The people who wait for a match.
///
/// After any change, and at [`next_poll`](Self::next_poll), call [`poll`](Self::poll) until it
/// gives nothing. The time is from any fixed moment, and must not go back.
pub struct Queue {
    options: QueueOptions,
    terms: Terms,
    pool: Pool,
    /// The ticket of everyone who waits, or is being asked whether they are ready.
    players: HashMap<PlayerId, TicketId>,
    /// Ready games that wait for more players. Their tickets are in the pool.
    holds: Vec<Hold>,
    /// Games that are about to start, oldest first. Their tickets are not in the pool.
    proposals: VecDeque<Proposal>,
    penalties: HashMap<PlayerId, Penalty>,
    /// The variants that start no match for now, and until when.
    suspended: Vec<(String, Time)>,
    /// The tickets for which a running match has yet to be sought, oldest first.
    to_drop_in: BTreeSet<(Time, TicketId)>,
    /// The tickets for which a game with computer players has yet to be sought, oldest first.
    to_fill: BTreeSet<(Time, TicketId)>,
    /// The tickets with wishes that have yet to be scored, in the order of their turns.
    to_score: VecDeque<TicketId>,
    /// What the latest call of [`arrange`](Self::arrange) that had to wait was waiting for.
    to_arrange: Option<ScoringQuery>,
    events: VecDeque<Event>,
    /// Changes when the running matches do, in a way that matters.
    running_hash: u64,
    /// Whether the server had no room for a match at the last poll.
    is_full: bool,
    next_full_pass: Time,
    matches_formed: u64,
    passes: u64,
}

/// How a [`Queue`] behaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueueOptions {
    /// The longest that a ready game is held for others. 30 s by default.
    pub hold: Duration,
    /// How long a ready game that could be bigger waits for people to join its room. None by
    /// default.
    pub room_wait: Duration,
    /// How long people have to say that they are ready. By default they are not asked.
    pub ready_check: Option<Duration>,
    /// How long someone who declines is not matched. It doubles with each time, up to 16-fold. 60 s
    /// by default.
    pub penalty: Duration,
    /// The variant that wins a tie.
    pub favourite: Option<String>,
    /// The most tickets that may wait. 100,000 by default.
    pub max_tickets: usize,
    /// How many games a second the scoring script may be asked about. A wish that is new costs
    /// every game on offer, and past the rate its ticket is not matched until its turn has come. By
    /// default every wish is scored at once.
    pub scoring_rate: Option<u32>,
    /// Breaks other ties, and seeds the matches.
    pub seed: u64,
}

impl Default for QueueOptions {
    fn default() -> Self {
        Self {
            hold: Duration::from_secs(30),
            room_wait: Duration::ZERO,
            ready_check: None,
            penalty: Duration::from_secs(60),
            favourite: None,
            max_tickets: 100_000,
            scoring_rate: None,
            seed: 0,
        }
    }
}

impl Queue {
    /// An empty queue. Without a rater there is nothing to wish for.
    pub fn new(offer: Offer, rater: Option<Box<dyn Rater>>, options: QueueOptions) -> Self {
        Self {
            terms: Terms::new(&offer, rater, options.scoring_rate),
            pool: Pool::new(offer),
            options,
            players: HashMap::new(),
            holds: Vec::new(),
            proposals: VecDeque::new(),
            penalties: HashMap::new(),
            suspended: Vec::new(),
            to_drop_in: BTreeSet::new(),
            to_fill: BTreeSet::new(),
            to_score: VecDeque::new(),
            to_arrange: None,
            events: VecDeque::new(),
            running_hash: 0,
            is_full: false,
            next_full_pass: 0,
            matches_formed: 0,
            passes: 0,
        }
    }

    /// The games on offer.
    pub fn offer(&self) -> &Offer {
        &self.pool.offer
    }

    /// What can be wished for.
    pub fn attributes(&self) -> &[Attribute] {
        self.terms.attributes()
    }

    /// How many tickets wait, or are being asked whether they are ready.
    pub fn waiting(&self) -> usize {
        self.pool.len()
            + self.proposals.iter().map(|proposal| proposal.entries.len()).sum::<usize>()
    }

    /// How many times the queue has looked for games.
    #[doc(hidden)]
    pub fn passes(&self) -> u64 {
        self.passes
    }

    /// A ticket that is in the queue, with the time that it has waited by now.
    pub fn ticket(&self, id: TicketId, now: Duration) -> Option<Ticket> {
        self.entry(id).map(|entry| entry.ticket_at(time(now)))
    }

    /// Takes a ticket. If one with its id waits already, this one replaces it and keeps its waiting
    /// time, unless it is refused. A wish for a map or a mod that is not on offer is no fault: it
    /// earns nothing, and its [`Status`] says so.
    pub fn join(&mut self, ticket: Ticket, now: Duration) -> Result<(), TicketError> {
        self.check_order(&ticket)?;
        for member in &ticket.members {
            self.pool.offer.check_options(&member.options)?;
        }
        self.restore(ticket, now)
    }

    /// Refuses what [`join`](Self::join) would, but for its members' options.
    #[doc(hidden)]
    pub fn check_order(&self, ticket: &Ticket) -> Result<(), TicketError> {
        ticket.check_limits()?;
        self.terms.check(&ticket.order, &self.pool.offer)
    }

    /// Takes a ticket that was accepted once, after a restart or a match that could not start. It
    /// may name what is no longer on offer.
    pub fn restore(&mut self, ticket: Ticket, now: Duration) -> Result<(), TicketError> {
        ticket.check_limits()?;
        let now = time(now);
        let earlier = self.pool.slot(ticket.id);
        if earlier.is_none() && self.proposed(ticket.id).is_some() {
            return Err(TicketError::Matched);
        }
        if earlier.is_none() && self.pool.len() >= self.options.max_tickets {
            return Err(TicketError::Full(self.options.max_tickets));
        }
        for (index, member) in ticket.members.iter().enumerate() {
            let is_elsewhere =
                self.players.get(&member.id).is_some_and(|other| *other != ticket.id);
            if is_elsewhere || ticket.members[..index].iter().any(|other| other.id == member.id) {
                return Err(TicketError::Twice(printable(
                    &member.name,
                    retick_core::log::MAX_NAME_BYTES,
                )));
            }
        }
        let profile = self.terms.profile(&ticket, &self.pool.offer, &[], now);
        let mut entry = Entry::new(ticket, profile, now);
        if let Some(slot) = earlier {
            let earlier = self.withdraw(slot);
            entry.since = earlier.since.min(entry.since);
            entry.held_since = earlier.held_since;
            entry.passed_over = earlier.passed_over;
        }
        self.admit(entry, now);
        Ok(())
    }

    /// Takes a ticket out, if it is there. During a ready check, that declines for those on it who
    /// have not answered.
    pub fn cancel(&mut self, id: TicketId, now: Duration) {
        if let Some(slot) = self.pool.slot(id) {
            self.withdraw(slot);
        } else {
            self.cancel_proposed(id, time(now));
        }
    }

    /// Starts no match of a variant before a time, as when its script has failed to set one up.
    pub fn suspend(&mut self, variant: &str, until: Duration, now: Duration) {
        self.suspended.retain(|(name, _)| name != variant);
        self.suspended.push((variant.into(), time(until)));
        self.call_off_where(|game| game.variant == variant, time(now));
        self.apply_suspensions();
    }

    /// Replaces the games and the scoring script. Tickets keep their place and their orders. It
    /// returns what to tell those whose orders name something that has now gone. Suspensions end.
    pub fn set_offer(
        &mut self,
        offer: Offer,
        rater: Option<Box<dyn Rater>>,
        now: Duration,
    ) -> Vec<(TicketId, String)> {
        let terms = Terms::new(&offer, rater, self.options.scoring_rate);
        self.replace_offer(offer, terms, time(now))
    }

    fn replace_offer(&mut self, offer: Offer, terms: Terms, now: Time) -> Vec<(TicketId, String)> {
        // Proposals and holds name games by their cell, which means nothing in the new offer.
        self.call_off_where(|_| true, now);
        self.holds.clear();
        self.suspended.clear();
        self.to_score.clear();
        self.to_arrange = None;
        self.terms = terms;
        let mut news = Vec::new();
        let old_pool = std::mem::replace(&mut self.pool, Pool::new(offer));
        for mut entry in old_pool.into_entries() {
            let profile = self.terms.profile(&entry.ticket, &self.pool.offer, &[], now);
            let fresh = profile.notes.iter().filter(|note| !entry.profile.notes.contains(note));
            news.extend(fresh.map(|note| (entry.ticket.id, note.clone())));
            entry.profile = profile;
            self.admit(entry, now);
        }
        news
    }

    /// A ticket in the pool or in a proposal.
    fn entry(&self, id: TicketId) -> Option<&Entry> {
        let proposed = || {
            self.proposals
                .iter()
                .flat_map(|proposal| &proposal.entries)
                .find(|entry| entry.ticket.id == id)
        };
        self.pool.slot(id).map(|slot| &self.pool[slot]).or_else(proposed)
    }

    /// Puts a ticket in the pool, with any penalty that its members have.
    fn admit(&mut self, mut entry: Entry, now: Time) {
        let ids = || entry.ticket.members.iter().map(|member| member.id);
        self.players.extend(ids().map(|id| (id, entry.ticket.id)));
        let penalties = ids().filter_map(|id| self.penalties.get(&id));
        entry.blocked_until = penalties.map(|penalty| penalty.until).max().unwrap_or(Time::MIN);
        if self.pool.len() == 0 {
            self.next_full_pass = now.saturating_add(pass::FULL_PASS_EVERY);
        }
        if !entry.profile.is_finished() {
            self.to_score.push_back(entry.ticket.id);
        }
        self.pool.insert(entry, now);
    }

    /// Gives tickets their turns at the scoring script, for as long as its rate allows.
    fn score(&mut self, now: Time) {
        while let Some(slot) = self.to_score.front().and_then(|id| self.pool.slot(*id))
            && self.terms.resume_at().is_some_and(|resume_at| resume_at <= now)
        {
            self.rescore(slot, now);
        }
    }

    /// Brings a ticket's points up to date. If it has more wishes to be scored, it waits behind the
    /// other tickets.
    fn rescore(&mut self, slot: pool::Slot, now: Time) {
        let mut entry = self.withdraw(slot);
        entry.profile =
            self.terms.profile(&entry.ticket, &self.pool.offer, &entry.profile.terms, now);
        self.admit(entry, now);
    }

    /// Takes a ticket out of the pool for good. A game that was held with it, or for it, is looked
    /// at again.
    fn withdraw(&mut self, slot: pool::Slot) -> Entry {
        let entry = self.pool.remove(slot);
        self.forget(&entry.ticket);
        self.to_score.retain(|id| *id != entry.ticket.id);
        if self.holds.iter().any(|hold| hold.concerns(entry.ticket.id)) {
            self.reconsider_holds();
        }
        entry
    }

    /// Frees a ticket's members to be on another.
    fn forget(&mut self, ticket: &Ticket) {
        for member in &ticket.members {
            self.players.remove(&member.id);
        }
    }
}

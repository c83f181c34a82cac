//! Asks the scoring script about each distinct wish once, caches its answers, and builds tickets'
//! profiles from them.

use std::collections::HashMap;
use std::sync::Arc;

use retick_core::rate_limit::RateLimiter;
use retick_core::text::{letters, printable, same_name, unknown};
use retick_script::{
    Attribute, Candidate, Comparison, Condition, Mode, Operand, Scorer, ScriptError,
};

use crate::offer::{Cell, RANKED};
use crate::pool::{Time, duration};
use crate::profile::{Profile, Term, WHOLE, is_barred};
use crate::rooms::is_in_room;
use crate::{Offer, Order, Size, Ticket, TicketError, Wish};

/// The candidates in one call, so that its fuel does not depend on the size of the offer.
const BATCH: usize = 512;
/// The cache is emptied when it has this many answers. Tickets keep those that they use.
const MAX_CACHED: usize = 4096;
/// Scoring may run this far ahead of its rate.
const LEAD: Time = 250_000_000;

/// What the queue needs of a scoring script.
pub trait Rater: Send {
    /// What can be wished for.
    fn attributes(&self) -> &[Attribute];

    /// How far each candidate grants a wish for the attribute with this index, from 0 to 1.
    fn rate(
        &mut self,
        attribute: usize,
        condition: &Condition,
        games: &[Candidate],
    ) -> Result<Vec<f32>, ScriptError>;
}

impl Rater for Scorer {
    fn attributes(&self) -> &[Attribute] {
        Scorer::attributes(self)
    }

    fn rate(
        &mut self,
        attribute: usize,
        condition: &Condition,
        games: &[Candidate],
    ) -> Result<Vec<f32>, ScriptError> {
        Scorer::rate(self, attribute, condition, games)
    }
}

/// The scoring script and its answers for one offer. A [`Term`] is the answer to one wish.
pub(crate) struct Terms {
    attributes: Vec<Attribute>,
    /// Without one, the caller answers each [`ScoringQuery`] in its own time.
    rater: Option<Box<dyn Rater>>,
    candidates: Arc<[Candidate]>,
    /// The proper spelling of each map, by its name or its title without case or spaces.
    maps: HashMap<String, String>,
    /// By the attribute's index and the condition. A fault is kept too, so that it costs its fuel
    /// once.
    cache: HashMap<(usize, String), Option<Arc<Term>>>,
    /// Counts each wish that the script is asked about, at the time that all the games cost.
    limiter: RateLimiter,
    is_rate_limited: bool,
}

/// A wish as the script sees it, with the games that it is to be asked about.
#[derive(Clone, Debug)]
pub struct ScoringQuery {
    pub attribute: usize,
    condition: Condition,
    candidates: Arc<[Candidate]>,
}

/// How far each game grants a wish, in thousandths.
pub type Shares = Vec<i16>;

impl ScoringQuery {
    /// Asks the script. This is all of scoring that can take long.
    pub fn run(&self, rater: &mut dyn Rater) -> Result<Shares, ScriptError> {
        let mut shares = Vec::with_capacity(self.candidates.len());
        for batch in self.candidates.chunks(BATCH) {
            let rated = rater.rate(self.attribute, &self.condition, batch)?;
            // A list of the wrong length is padded or cut, so that the shares stay in line with the
            // games.
            let rated = rated.into_iter().chain(std::iter::repeat(0.0));
            shares.extend(
                rated
                    .take(batch.len())
                    .map(|share| (share.clamp(0.0, 1.0) * WHOLE as f32).round() as i16),
            );
        }
        Ok(shares)
    }

    fn key(&self) -> (usize, String) {
        // A condition may hold a float, which cannot be hashed.
        (self.attribute, format!("{:?}", self.condition))
    }
}

impl PartialEq for ScoringQuery {
    fn eq(&self, other: &Self) -> bool {
        (self.attribute, &self.condition) == (other.attribute, &other.condition)
            && Arc::ptr_eq(&self.candidates, &other.candidates)
    }
}

/// What a wish asks the script.
enum Question {
    Ask(usize, Condition),
    /// It names a map or a mod that no game has, as this says.
    Absent(String),
}

/// What is known of one wish.
enum Answer {
    Scored(Arc<Term>),
    /// The script has failed on it.
    Failed,
    /// The script has yet to be asked this.
    Awaited(ScoringQuery),
}

impl Terms {
    pub fn new(
        offer: &Offer,
        rater: Option<Box<dyn Rater>>,
        games_per_second: Option<u32>,
    ) -> Self {
        // Later entries overwrite earlier ones. So a name wins over a title, and of equal titles
        // the first.
        let titles = offer
            .maps
            .iter()
            .rev()
            .map(|map| (without_case_or_spaces(&map.title), map.name.clone()));
        let maps = titles
            .chain(
                offer.maps.iter().map(|map| (without_case_or_spaces(&map.name), map.name.clone())),
            )
            .collect();
        let candidates: Arc<[_]> = offer.cells().map(|cell| offer.candidate(cell)).collect();
        let game_time = games_per_second.map_or(0, |rate| 1_000_000_000 / Time::from(rate.max(1)));
        let wish_time = game_time * candidates.len() as Time;
        // The allowance is `LEAD`, which is a time and not a number of wishes, so it is not the
        // burst.
        let limiter = RateLimiter::new(1, duration(wish_time));
        let attributes = rater.as_ref().map_or_else(Vec::new, |rater| rater.attributes().to_vec());
        Self {
            attributes,
            rater,
            candidates,
            maps,
            cache: HashMap::new(),
            limiter,
            is_rate_limited: wish_time > 0,
        }
    }

    /// Terms that never call the script, and wait for [`cache_answer`](Self::cache_answer).
    pub fn deferred(offer: &Offer, attributes: Vec<Attribute>) -> Self {
        Self { attributes, ..Self::new(offer, None, None) }
    }

    /// Whether a query is about the present games.
    pub fn is_current(&self, query: &ScoringQuery) -> bool {
        Arc::ptr_eq(&self.candidates, &query.candidates)
    }

    /// When to go on with wishes that have had to wait for the rate, unless the caller does the
    /// scoring. By then half of [`LEAD`] is free, so that one poll can score several.
    pub fn resume_at(&self) -> Option<Time> {
        self.rater.as_ref().map(|_| self.caught_up_at() - LEAD / 2)
    }

    /// When the rate will have caught up with the scoring so far.
    fn caught_up_at(&self) -> Time {
        self.limiter.next_allowed_at().as_nanos() as Time
    }

    pub fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    /// Refuses an order that names an attribute, a variant, an extra or a room that there is not.
    pub fn check(&self, order: &Order, offer: &Offer) -> Result<(), TicketError> {
        for wish in &order.wishes {
            self.question(wish, offer)?;
        }
        match unknown_filters(order, offer).into_iter().next() {
            Some(why) => Err(TicketError::Unknown(why)),
            None => Ok(()),
        }
    }

    /// What each game is worth to a ticket. `known` has the terms of an earlier profile for the
    /// same order and offer. If a wish must wait to be scored, the profile is unfinished, and rules
    /// out every game.
    pub fn profile(
        &mut self,
        ticket: &Ticket,
        offer: &Offer,
        known: &[Option<Arc<Term>>],
        now: Time,
    ) -> Profile {
        let mut notes = unknown_filters(&ticket.order, offer);
        let mut terms = Vec::with_capacity(ticket.order.wishes.len());
        let mut awaited = None;
        for (index, wish) in ticket.order.wishes.iter().enumerate() {
            let (term, trouble) = match self.question(wish, offer) {
                Ok(Question::Ask(..)) if known.get(index).is_some_and(Option::is_some) => {
                    (known[index].clone(), None)
                }
                Ok(Question::Ask(attribute, condition)) => {
                    match self.term(attribute, condition, offer, now) {
                        Answer::Scored(term) => (Some(term), None),
                        Answer::Failed => (None, Some("the scoring script fails on it".into())),
                        Answer::Awaited(query) => {
                            awaited.get_or_insert(query);
                            (None, None)
                        }
                    }
                }
                Ok(Question::Absent(why)) => (Some(Arc::new(Term::Never)), Some(why)),
                Err(error) => (None, Some(error.to_string())),
            };
            let effect = if term.is_none() && wish.need.is_some() {
                "rules out every game"
            } else {
                "meets no game"
            };
            if let Some(why) = trouble {
                notes.push(format!("`{}` {effect}, as {why}", printable(&wish.to_string(), 120)));
            }
            terms.push(term);
        }
        let order = &ticket.order;
        let is_scored = awaited.is_none();
        let allows_map = |map: usize| {
            order
                .room
                .as_ref()
                .and_then(|room| room.map())
                .is_none_or(|name| name == offer.maps[map].name)
        };
        let shapes: Vec<_> = (0..offer.shapes.len())
            .map(|shape| is_scored && allows(ticket, offer, shape))
            .collect();
        if shapes.contains(&true) && shapes.contains(&false) {
            notes.extend(unmet_names(order, &terms, offer, &shapes));
        }
        let wishes = &order.wishes;
        let mut profile =
            Profile::new(offer, wishes, terms, notes, |shape| shapes[shape], allows_map);
        // A party means to be on one team, unless a filter or a wish asks for a free-for-all.
        if ticket.members.len() > 1 && !order.sizes.contains(&Size::Ffa) {
            let has_teams =
                |shape: usize| shapes[shape] && offer.shapes[shape].line_up.mode != Mode::Ffa;
            let terms = profile.terms.clone();
            let notes = profile.notes.clone();
            let together = Profile::new(offer, wishes, terms, notes, has_teams, allows_map);
            if !is_barred(together.max) && together.max == profile.max {
                profile = together;
            }
        }
        profile.awaited = awaited;
        profile
    }

    /// Translates a wish into what the script is asked.
    fn question(&self, wish: &Wish, offer: &Offer) -> Result<Question, TicketError> {
        let attributes = self.attributes();
        let exact = attributes.iter().position(|known| known.name == wish.attribute);
        let Some(index) = exact.or_else(|| {
            attributes.iter().position(|known| same_name(&known.name, &wish.attribute))
        }) else {
            let names = attributes.iter().map(|known| known.name.as_str());
            return Err(TicketError::Unknown(unknown("attribute", &wish.attribute, names)));
        };
        let comparison = wish.comparison.unwrap_or(Comparison::Equal);
        let name = |noun: &str| {
            let name = wish.name.clone().or(wish.number.map(|number| number.to_string()));
            let problem = || wish.refuse(format!("needs `=` and the name of a {noun}"));
            name.filter(|_| comparison == Comparison::Equal).ok_or_else(problem)
        };
        let condition = match attributes[index].operand {
            Operand::None if wish.name.is_none() && wish.number.is_none() => Condition::None,
            Operand::None => return Err(wish.refuse("takes no comparison")),
            Operand::Number => match wish.number.or_else(|| wish.name.as_ref()?.parse().ok()) {
                Some(number) if f64::is_finite(number) => Condition::Number(comparison, number),
                _ => return Err(wish.refuse("needs a comparison and a number, such as `>= 4`")),
            },
            Operand::MapName => {
                let name = name("map")?;
                match self.maps.get(&without_case_or_spaces(&name)) {
                    Some(known) => Condition::Name(known.clone()),
                    None => return Ok(Question::Absent(unknown("map", &name, offer.maps()))),
                }
            }
            Operand::ModName => {
                let name = name("mod")?;
                match offer.listings().iter().find(|listing| same_name(&listing.mod_name, &name)) {
                    Some(listing) => Condition::Name(listing.mod_name.clone()),
                    None => return Ok(Question::Absent(unknown("mod", &name, offer.mods()))),
                }
            }
            _ => return Err(wish.refuse("is of a kind that the queue does not know")),
        };
        Ok(Question::Ask(index, condition))
    }

    /// The answer to a query, from the cache or from the script.
    fn term(&mut self, attribute: usize, condition: Condition, offer: &Offer, now: Time) -> Answer {
        let query = ScoringQuery { attribute, condition, candidates: self.candidates.clone() };
        if let Some(term) = self.cache.get(&query.key()) {
            return term.clone().map_or(Answer::Failed, Answer::Scored);
        }
        if self.is_rate_limited && self.caught_up_at() > now + LEAD {
            return Answer::Awaited(query);
        }
        let Some(rater) = self.rater.as_deref_mut() else { return Answer::Awaited(query) };
        self.limiter.spend(duration(now));
        let answer = query.run(rater);
        self.cache_answer(&query, answer, offer).map_or(Answer::Failed, Answer::Scored)
    }

    /// Caches the script's answer to a query.
    pub fn cache_answer(
        &mut self,
        query: &ScoringQuery,
        answer: Result<Shares, ScriptError>,
        offer: &Offer,
    ) -> Option<Arc<Term>> {
        if self.cache.len() >= MAX_CACHED {
            self.cache.clear();
        }
        let term = match answer {
            Ok(shares) => Some(Arc::new(Term::new(offer, offer.cells().zip(shares).collect()))),
            Err(error) => {
                tracing::warn!("the scoring script has failed on a wish: {error}");
                None
            }
        };
        self.cache.insert(query.key(), term.clone());
        term
    }
}

/// Whether a ticket's filters allow a shape, and its party fits in it.
fn allows(ticket: &Ticket, offer: &Offer, index: usize) -> bool {
    let order = &ticket.order;
    let listing = offer.listing(index);
    let shape = &offer.shapes[index];
    let party = ticket.members.len() as u32;
    // A party would be opponents in these, who could give each other rating.
    let are_opponents =
        shape.line_up.mode == Mode::Duel || shape.line_up.mode == Mode::Ffa && listing.ranked;
    let has_extra = |name: &str| listing.all_extras().any(|extra| same_name(extra, name));
    if party != 1 && (are_opponents || shape.seat_groups.iter().all(|seats| *seats < party)) {
        return false;
    }
    (order.variants.is_empty() || order.variants.iter().any(|name| same_name(name, &listing.name)))
        && (order.sizes.is_empty() || order.sizes.contains(&Size::of(&shape.line_up)))
        && order.extras.iter().all(|(name, on)| has_extra(name) == *on)
        && order
            .room
            .as_ref()
            .is_none_or(|room| room.has_line_up(&listing.name, shape.line_up.mode))
}

/// A note for each wish for a map or a mod that is on offer, but in none of the `shapes` that the
/// filters allow.
fn unmet_names(
    order: &Order,
    terms: &[Option<Arc<Term>>],
    offer: &Offer,
    shapes: &[bool],
) -> Vec<String> {
    let is_unmet = |(wish, term): &(&Wish, &Option<Arc<Term>>)| match term.as_deref() {
        None | Some(Term::Never) => false,
        Some(_) if wish.name.is_none() || wish.weight <= 0 => false,
        Some(term) => !offer.cells().any(|cell| shapes[cell.shape] && term.share(cell) > 0),
    };
    let unmet = order.wishes.iter().zip(terms).filter(is_unmet);
    unmet
        .map(|(wish, _)| {
            format!(
                "`{}` meets none of the games that are ticked",
                printable(&wish.to_string(), 120)
            )
        })
        .collect()
}

/// A note for each variant, extra or room that an order names and that is not on offer.
fn unknown_filters(order: &Order, offer: &Offer) -> Vec<String> {
    let variants = || offer.listings().iter().map(|listing| listing.name.as_str());
    let extras =
        || offer.listings().iter().flat_map(|listing| listing.all_extras()).chain([RANKED]);
    let lost = order.variants.iter().filter(|name| !variants().any(|known| same_name(known, name)));
    let mut notes: Vec<_> = lost.map(|name| unknown("game", name, variants())).collect();
    let lost = order.extras.keys().filter(|name| !extras().any(|known| same_name(known, name)));
    notes.extend(lost.map(|name| unknown("extra", name, offer.extras())));
    let lost = order
        .room
        .iter()
        .filter(|room| !offer.cells().any(|cell: Cell| is_in_room(offer, cell, room)));
    notes.extend(lost.map(|room| format!("there is no room `{}`", printable(&room.0, 200))));
    notes
}

fn without_case_or_spaces(name: &str) -> String {
    letters(name).collect()
}

//! Asks a variant's script whether a group can play, and on which teams.
//!
//! The planner asks about many groups, and waits for each answer. So answers are kept, and the
//! script has an allowance of fuel. While that is spent, a group that is new counts as refused. A
//! script that faults is left out for a while, and the queue divides its teams by itself.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use retick_core::text::printable;
use retick_library::{Divider, Entrant};

use crate::offer::Shape;
use crate::pool::{Entry, Time};
use crate::rating::total;
use crate::seating::{balance, can_seat_without_hook};
use crate::{Listing, Offer};

/// About a tenth of a core.
const FUEL_PER_SECOND: i64 = 200_000_000;
/// The most that is saved up, which bounds the time of one pass.
const MAX_ALLOWANCE: i64 = FUEL_PER_SECOND / 2;
/// What the queue's own work for a question is worth.
const QUESTION_FUEL: i64 = 100_000;
/// How soon the queue looks again after the allowance was spent.
pub(crate) const RETRY: Time = 500_000_000;
const REST_AFTER_FAULT: Time = 60_000_000_000;
/// The answers are forgotten when there are so many.
const MAX_ANSWERS: usize = 16_384;
/// The most groups that are tried for one game, and the most steps in finding them.
const MAX_TRIES: u32 = 64;
const MAX_STEPS: u32 = 20_000;
/// Tickets whose ratings are within the same band of this width count as alike in that search.
const RATING_BAND: f64 = 5.0;

/// A variant's hook, with what it has answered. Clones share it.
#[derive(Clone)]
pub struct TeamHook(Arc<Mutex<HookState>>);

struct HookState {
    divider: Arc<Divider>,
    answers: HashMap<Question, Answer>,
    allowance: i64,
    /// The time of the latest poll.
    now: Time,
    rests_until: Time,
    /// Whether a question has gone unasked for lack of fuel.
    is_behind: bool,
}

/// The sizes of the teams, and each ticket in the order of [`in_order`].
type Question = (Vec<u32>, Vec<Vec<Person>>);
/// A person's picks, and the bits of their rating.
type Person = (Vec<Vec<String>>, u32);

#[derive(Clone)]
pub(crate) enum Answer {
    /// Each person's team, with the tickets in the order of [`in_order`].
    Teams(Vec<u32>),
    /// What the group lacks.
    Refused(Arc<str>),
    /// The hook rests, so any division will do.
    Indifferent,
    /// The allowance is spent.
    Unasked,
}

impl Answer {
    pub fn allows(&self) -> bool {
        matches!(self, Self::Teams(_) | Self::Indifferent)
    }
}

impl TeamHook {
    pub(crate) fn new(divider: Arc<Divider>) -> Self {
        Self(Arc::new(Mutex::new(HookState {
            divider,
            answers: HashMap::new(),
            allowance: MAX_ALLOWANCE,
            now: 0,
            rests_until: Time::MIN,
            is_behind: false,
        })))
    }

    fn state(&self) -> MutexGuard<'_, HookState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the fuel that the time since the last call has earned.
    pub(crate) fn follow_clock(&self, now: Time) {
        let mut state = self.state();
        let elapsed_ms = (now - state.now).clamp(0, 1_000_000_000) / 1_000_000;
        if elapsed_ms > 0 || now < state.now {
            state.allowance =
                MAX_ALLOWANCE.min(state.allowance + elapsed_ms * (FUEL_PER_SECOND / 1000));
            state.now = now;
        }
    }

    /// Whether some group has gone unasked about since the last call.
    pub(crate) fn take_is_behind(&self) -> bool {
        std::mem::take(&mut self.state().is_behind)
    }

    /// The answer about tickets that fit the shape's seats.
    pub(crate) fn ask(&self, offer: &Offer, shape: usize, entries: &[&Entry]) -> Answer {
        let listing = offer.listing(shape);
        let own = &offer.shapes[shape];
        let (entries, people): (Vec<_>, Vec<_>) = in_order(listing, entries).into_iter().unzip();
        let question = (own.line_up.teams.clone(), people);
        let mut state = self.state();
        if let Some(answer) = state.answers.get(&question) {
            return answer.clone();
        }
        if state.now < state.rests_until {
            return Answer::Indifferent;
        }
        if state.allowance <= 0 {
            state.is_behind = true;
            return Answer::Unasked;
        }
        match state.run(own, &entrants(offer, shape, &entries)) {
            Ok(answer) => {
                if state.answers.len() == MAX_ANSWERS {
                    state.answers.clear();
                }
                state.answers.insert(question, answer.clone());
                answer
            }
            Err(why) => {
                tracing::warn!(
                    "the team hook of `{}` is left out for a minute: {why}",
                    listing.name
                );
                state.rests_until = state.now + REST_AFTER_FAULT;
                Answer::Indifferent
            }
        }
    }
}

impl HookState {
    /// Calls the script. An error is a fault of it.
    fn run(&mut self, shape: &Shape, entrants: &[Entrant]) -> Result<Answer, String> {
        let sizes = &shape.line_up.teams;
        let division = self.divider.divide(sizes, entrants).map_err(|error| error.to_string())?;
        self.allowance -= QUESTION_FUEL + division.fuel as i64;
        let teams = match division.teams {
            Ok(teams) => teams,
            Err(lack) => {
                return Ok(Answer::Refused(
                    printable(lack.trim().trim_end_matches('.'), 200).into(),
                ));
            }
        };
        let people_on = |team: u32| teams.iter().filter(|own| **own == team).count() as u32;
        let fits = teams.len() == entrants.len()
            && teams.iter().all(|team| {
                sizes.get(*team as usize).is_some_and(|seats| people_on(*team) <= *seats)
            });
        if !fits {
            return Err(format!(
                "its answer does not put {} people on teams of {sizes:?}",
                entrants.len()
            ));
        }
        // The members of a party are next to each other.
        let is_split = |pair: usize| {
            let party = entrants[pair].profile.party;
            party.is_some()
                && party == entrants[pair - 1].profile.party
                && teams[pair] != teams[pair - 1]
        };
        if shape.seat_groups.len() > 1 && (1..teams.len()).any(is_split) {
            return Err("it has split a party".into());
        }
        Ok(Answer::Teams(teams))
    }
}

impl fmt::Debug for TeamHook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("TeamHook")
    }
}

/// Tickets with what the hook learns of them. They are sorted by that, so groups that look alike to
/// it make one question.
pub(crate) fn in_order<'a>(
    listing: &Listing,
    entries: &[&'a Entry],
) -> Vec<(&'a Entry, Vec<Person>)> {
    let mut sorted: Vec<_> = entries.iter().map(|entry| (*entry, people(listing, entry))).collect();
    sorted.sort_by(|(_, a), (_, b)| a.cmp(b));
    sorted
}

fn people(listing: &Listing, entry: &Entry) -> Vec<Person> {
    let profiles = entry.ticket.members.iter().map(|member| member.profile(listing));
    profiles
        .map(|it| (it.options.into_values().collect(), it.rating.unwrap_or(0.0).to_bits()))
        .collect()
}

fn entrants(offer: &Offer, shape: usize, entries: &[&Entry]) -> Vec<Entrant> {
    let is_one_group = offer.shapes[shape].seat_groups.len() == 1;
    let mut entrants = Vec::new();
    for ((party, entry), seat_group) in (0..).zip(entries).zip(balance(offer, shape, entries)) {
        for member in &entry.ticket.members {
            let mut profile = member.profile(offer.listing(shape));
            profile.party = (entry.size() > 1).then_some(party);
            let has_own_team = is_one_group && offer.shapes[shape].line_up.teams.len() > 1;
            let team = if has_own_team { entrants.len() } else { seat_group };
            entrants.push(Entrant { profile, team: team as u32 });
        }
    }
    entrants
}

/// As [`pick`](crate::seating::pick), for a game with a hook. It gives up after a few groups, but
/// tries no two that look alike.
pub(crate) fn pick_with_hook(
    hook: &TeamHook,
    offer: &Offer,
    shape: usize,
    entries: &[&Entry],
    must: usize,
    at: Time,
) -> Option<Vec<usize>> {
    let listing = offer.listing(shape);
    let seats = offer.shapes[shape].seats;
    // The positions of the tickets that look alike, for each kind in the order of its first.
    let mut kinds = Vec::<Vec<usize>>::new();
    let mut known = HashMap::new();
    for (position, entry) in entries.iter().enumerate().skip(must) {
        let mut picks: Vec<_> =
            people(listing, entry).into_iter().map(|(picks, _)| picks).collect();
        picks.sort();
        let band = (total(entry, listing) / f64::from(entry.size()) / RATING_BAND).round() as i64;
        let kind = *known.entry((picks, band)).or_insert(kinds.len());
        kinds.resize(kinds.len().max(kind + 1), Vec::new());
        kinds[kind].push(position);
    }
    let free = seats.checked_sub(entries[..must].iter().map(|entry| entry.size()).sum())?;
    let mut search = Search {
        hook,
        offer,
        shape,
        entries,
        at,
        chosen: (0..must).collect(),
        tries: MAX_TRIES,
        steps: MAX_STEPS,
    };
    search.fill(&kinds, free).then(|| {
        search.chosen.sort_unstable();
        search.chosen
    })
}

/// A backtracking search for how many tickets to take of each kind.
struct Search<'a> {
    hook: &'a TeamHook,
    offer: &'a Offer,
    shape: usize,
    entries: &'a [&'a Entry],
    at: Time,
    chosen: Vec<usize>,
    tries: u32,
    steps: u32,
}

impl Search<'_> {
    fn fill(&mut self, kinds: &[Vec<usize>], free: u32) -> bool {
        let group: Vec<_> = self.chosen.iter().map(|position| self.entries[*position]).collect();
        if self.tries == 0
            || self.steps == 0
            || !can_seat_without_hook(self.offer, self.shape, &group, self.at)
        {
            return false;
        }
        self.steps -= 1;
        if free == 0 {
            self.tries -= 1;
            return self.hook.ask(self.offer, self.shape, &group).allows();
        }
        for (index, alike) in kinds.iter().enumerate() {
            let size = self.entries[alike[0]].size();
            // Taking the most first keeps to the order of the tickets, if the hook allows that.
            for count in (1..=alike.len().min((free / size) as usize)).rev() {
                self.chosen.extend(&alike[..count]);
                if self.fill(&kinds[index + 1..], free - size * count as u32) {
                    return true;
                }
                self.chosen.truncate(self.chosen.len() - count);
            }
            if self.tries == 0 || self.steps == 0 {
                break;
            }
        }
        false
    }
}

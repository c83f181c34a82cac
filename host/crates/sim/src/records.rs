//! Players' records: whose profile each seat has, and the *closing frame* in which scripts change
//! them.
//!
//! A *person* is a number. Those of the launch have their seat's, and newcomers the next ones.

use std::collections::BTreeMap;

use retick_core::log::{FrameLog, Seat};
use retick_core::profile::{MAX_TALLIES, MAX_TALLY, Profile, Record, check_key};
use retick_core::text::printable;
use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::{Event, Fault, Match, MatchError, Row};

/// The effect that tells scripts how the match has ended for a person.
pub const VERDICT: &str = "retick.verdict";
pub const VERDICT_SHAPE: &str = "{source: entity, person: uint, seat: uint, ending: uint}";
/// The event by which they change a record.
pub const REMEMBER: &str = "retick.remember";
pub const REMEMBER_SHAPE: &str = "{person: uint, name: text×8, update: uint, amount: int}";

/// The most profiles that a match takes after its start.
const MAX_NEWCOMERS: usize = 192;
/// The value of the field `update` that raises a number. Any other adds to it.
const RAISE: u32 = 1;

/// Someone who has taken a seat since the start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Newcomer {
    seat: Seat,
    profile: Profile,
}

/// The values of a verdict's field `ending`.
#[derive(Clone, Copy)]
enum Ending {
    Undecided,
    Won,
    Drew,
    Lost,
    Forfeited,
}

/// How a match has ended, as its host sees it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Conclusion {
    /// Each team's rank, as in an [`Outcome`](crate::Outcome). It is empty if nobody has won.
    pub ranks: Vec<u32>,
    /// The seats whose players left before the end.
    pub forfeits: Vec<Seat>,
    /// The seats whose players are missing through no fault of their own.
    pub excused: Vec<Seat>,
}

/// What a closing frame has given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settlement {
    /// One for each person whose record changes.
    pub updates: Vec<RecordUpdate>,
    /// The scripts that the frame ran without.
    pub faults: Vec<Fault>,
}

/// What a match does to one person's record. It holds changes and not values, so the updates of
/// matches that overlap can be applied one after another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecordUpdate {
    /// The seat that they had.
    pub seat: Seat,
    /// As in their [`Profile`].
    pub owner: Option<String>,
    changes: BTreeMap<String, Change>,
}

/// Any additions and raises in a row come to one addition and then one raise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Change {
    add: i64,
    at_least: Option<i64>,
}

impl RecordUpdate {
    /// Changes a record, and returns the names that it has no room for.
    pub fn apply(&self, record: &mut Record) -> Vec<&str> {
        let mut left_out = Vec::new();
        for (name, Change { add, at_least }) in &self.changes {
            if record.len() >= MAX_TALLIES && !record.contains_key(name) {
                left_out.push(name.as_str());
                continue;
            }
            let value = record.entry(name.clone()).or_default();
            let raised = value.saturating_add(*add).max(at_least.unwrap_or(i64::MIN));
            *value = raised.clamp(-MAX_TALLY, MAX_TALLY);
        }
        left_out
    }
}

/// Takes the profile of someone who comes into a seat.
pub fn admit(state: &mut State, seat: Seat, profile: &Profile) {
    if seat.index() >= state.core.players.len() || profile.check().is_err() {
        return;
    }
    let newcomers = &mut state.core.newcomers;
    // Someone who has gone is kept only for the sake of their verdict.
    if state.setup.plan.verdict.is_none() {
        newcomers.retain(|earlier| earlier.seat != seat);
    }
    if newcomers.len() < MAX_NEWCOMERS {
        newcomers.push(Newcomer { seat, profile: profile.clone() });
    }
}

/// Whether these could have been admitted. A snapshot may come from anywhere.
pub fn are_valid(newcomers: &[Newcomer], seats: usize) -> bool {
    let is_valid = |it: &Newcomer| it.seat.index() < seats && it.profile.check().is_ok();
    newcomers.len() <= MAX_NEWCOMERS && newcomers.iter().all(is_valid)
}

impl State {
    /// The latest person to take a seat.
    fn person_in(&self, seat: Seat) -> usize {
        let newcomer = self.core.newcomers.iter().rposition(|newcomer| newcomer.seat == seat);
        newcomer.map_or(seat.index(), |index| self.core.players.len() + index)
    }

    /// A person's seat and profile.
    fn person(&self, person: usize) -> Option<(Seat, &Profile)> {
        match person.checked_sub(self.core.players.len()) {
            None => Some((Seat(person as u8), self.setup.launch.profile(Seat(person as u8)))),
            Some(index) => self.core.newcomers.get(index).map(|it| (it.seat, &it.profile)),
        }
    }

    /// The profile of the latest person to take a seat.
    pub fn profile(&self, seat: Seat) -> &Profile {
        let person = self.person(self.person_in(seat));
        person.map_or(self.setup.launch.profile(seat), |(_, profile)| profile)
    }

    /// Refuses a row of [`REMEMBER`] that could not be stored. `earlier` are the call's events.
    pub fn check_remembered(&self, row: Row<'_>, earlier: &[Event]) -> Result<(), String> {
        let verdicts = self.setup.plan.verdict.map(|verdict| &self.queues[verdict]);
        if verdicts.is_none_or(|queue| queue.pending.is_empty() && queue.applied.is_empty()) {
            return Err(format!("a record can be changed only once `{VERDICT}` has come"));
        }
        let number = row.uint("person").unwrap_or_default();
        let (_, profile) =
            self.person(number as usize).ok_or(format!("there is no person {number}"))?;
        let name = row.text("name").unwrap_or_default();
        check_key(&name).map_err(|error| format!("`{}`: {error}", printable(&name, 80)))?;

        let earlier = earlier.iter().filter(|event| event.schema.name == REMEMBER).map(Event::row);
        let own = earlier.filter(|row| row.uint("person") == Some(number));
        let mut names: Vec<_> = profile.record.keys().cloned().collect();
        for name in own.filter_map(|row| row.text("name")).chain([name]) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        if names.len() > MAX_TALLIES {
            return Err(format!("a record has at most {MAX_TALLIES} numbers"));
        }
        Ok(())
    }

    /// A row of [`VERDICT`] for everyone who has been in the match.
    fn verdicts(&self, conclusion: &Conclusion) -> Vec<u32> {
        let people = (0..).map_while(|person| Some((person, self.person(person)?.0)));
        let mut rows = Vec::new();
        for (person, seat) in people {
            let at_start = self.setup.launch.players.get(person);
            if at_start.is_some_and(|player| player.computer) {
                continue;
            }
            let ending = if self.person_in(seat) == person {
                conclusion.ending(seat, self.core.players[seat.index()].team)
            } else {
                Ending::Forfeited
            };
            rows.extend([0, person as u32, seat.0.into(), ending as u32]);
        }
        rows
    }
}

impl Conclusion {
    fn ending(&self, seat: Seat, team: u32) -> Ending {
        let winners = self.ranks.iter().filter(|rank| **rank == 0).count();
        match self.ranks.get(team as usize) {
            _ if self.forfeits.contains(&seat) => Ending::Forfeited,
            _ if self.excused.contains(&seat) => Ending::Undecided,
            None => Ending::Undecided,
            Some(0) if winners == 1 => Ending::Won,
            Some(0) => Ending::Drew,
            Some(_) => Ending::Lost,
        }
    }
}

impl Match {
    /// What the latest player to take a seat has brought.
    pub fn profile(&self, seat: Seat) -> &Profile {
        self.live.state.profile(seat)
    }

    /// Whether a script waits for verdicts, and so may change records.
    pub fn keeps_records(&self) -> bool {
        self.live.state.setup.plan.verdict.is_some()
    }

    /// How the game itself says that the match stands. Those who are gone have forfeited.
    pub fn conclusion(&self) -> Conclusion {
        let seats = (0..).map(Seat).zip(self.players());
        let gone = seats.filter(|(_, player)| player.left.is_some());
        Conclusion {
            ranks: self.outcome().map(|outcome| outcome.ranks.clone()).unwrap_or_default(),
            forfeits: gone.map(|(seat, _)| seat).collect(),
            excused: Vec::new(),
        }
    }

    /// Runs the *closing frame*, in which scripts are given each person's verdict and change their
    /// records. That frame is then undone, so it is in no log, and the match can go on.
    ///
    /// Call it once for a match, however that has ended, and store the updates with its result.
    pub fn settle(&mut self, conclusion: &Conclusion) -> Result<Settlement, MatchError> {
        if !self.keeps_records() {
            return Ok(Settlement::default());
        }
        self.live.state.scratch.retiring.clear();
        self.live.state.scratch.verdicts = self.live.state.verdicts(conclusion);
        let report = self.run_until_no_fault(&FrameLog::default());
        self.live.state.scratch.verdicts.clear();
        self.live.rewind(0)?;
        let report = report?;

        let mut updates = BTreeMap::<u32, RecordUpdate>::new();
        let rows =
            report.events.iter().filter(|event| event.schema.name == REMEMBER).map(Event::row);
        for row in rows {
            let person = row.uint("person").unwrap_or_default();
            let Some((seat, profile)) = self.live.state.person(person as usize) else { continue };
            let update = updates.entry(person).or_insert_with(|| RecordUpdate {
                seat,
                owner: profile.owner.clone(),
                changes: BTreeMap::new(),
            });
            update
                .changes
                .entry(row.text("name").unwrap_or_default())
                .or_default()
                .follow_with(row);
        }
        Ok(Settlement { updates: updates.into_values().collect(), faults: report.faults })
    }
}

impl Change {
    /// Adds the step that a row of [`REMEMBER`] asks for.
    fn follow_with(&mut self, row: Row<'_>) {
        let amount = i64::from(row.int("amount").unwrap_or_default());
        if row.uint("update") == Some(RAISE) {
            self.at_least = self.at_least.max(Some(amount));
        } else {
            self.add += amount;
            self.at_least = self.at_least.map(|least| least + amount);
        }
    }
}

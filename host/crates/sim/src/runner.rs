//! Calling one system with its tuple. That only reads the state, so it may be on any thread.

use std::time::Instant;

use retick_core::text::size;
use retick_script::{Explanation, Instance, LogLevel, Returned, Source, SystemArguments};

use crate::call::Call;
use crate::extras::{Requests, Sleep};
use crate::join::{Join, PerColumn};
use crate::output::Output;
use crate::plan::System;
use crate::state::State;
use crate::{Column, Cost};

/// A smaller tuple is copied to a script sooner than we could find that it is there already.
const MIN_TRACKED_ENTITIES: usize = 256;

/// A script in a match.
pub struct LoadedScript {
    pub instance: Instance,
    /// Whether it takes part in this attempt.
    pub active: bool,
    /// The fuel that it used in the latest frame.
    pub spent: u64,
    /// What is left of its fuel for this frame.
    pub fuel: u64,
    /// What each of its systems used when it last ran.
    pub fuel_used: Vec<u64>,
    /// What the latest call has asked for. This and the rest are kept from call to call, so that a
    /// frame does not allocate them.
    pub output: Output,
    /// Where the entities of the latest call's tuple are.
    join: Join,
    extras: Vec<u32>,
    sources: Vec<Option<Source>>,
}

/// What a system did wrong.
#[derive(Debug, thiserror::Error)]
pub enum SystemError {
    #[error(transparent)]
    Trapped(#[from] Box<Explanation>),
    #[error("it returned columns of {found:?} words, and was to return {expected:?}")]
    WrongColumns { found: Vec<usize>, expected: Vec<usize> },
    #[error("it has more entities than the limit of {limit}")]
    TooManyEntities { limit: usize },
    #[error("it took the match's components past the limit of {}", size(*.limit_bytes))]
    StoreFull { limit_bytes: usize },
}

impl From<SystemError> for Explanation {
    fn from(error: SystemError) -> Self {
        match error {
            SystemError::Trapped(explanation) => *explanation,
            other => Self::plain(other.to_string()),
        }
    }
}

/// A call that has returned. The rest of what it did is in its [`LoadedScript`].
pub struct Finished {
    pub system: usize,
    pub result: Result<Returned, SystemError>,
    pub lines: Vec<(LogLevel, String)>,
    pub cost: Option<Cost>,
}

impl LoadedScript {
    pub fn new(instance: Instance, systems: usize) -> Self {
        Self {
            instance,
            active: true,
            spent: 0,
            fuel: 0,
            fuel_used: vec![0; systems],
            output: Output::default(),
            join: Join::default(),
            extras: Vec::new(),
            sources: Vec::new(),
        }
    }

    /// Whether one of its systems is known to have nothing to do.
    pub fn is_asleep(&self, state: &State, system: &System) -> bool {
        let requests = self.instance.notes(system.index).map(Requests::from_notes);
        requests.is_some_and(|requests| requests.sleep.lasts(state, system))
    }

    /// Runs one of its systems, unless that waits for rows and has none.
    pub fn call(&mut self, state: &State, index: usize, measure: bool) -> Option<Finished> {
        let began = measure.then(Instant::now);
        let system = &state.setup.plan.systems[index];
        let requests = self.instance.notes(system.index).map(Requests::from_notes);
        let mut columns = PerColumn::new();
        for column in &system.columns {
            columns.push(&state.columns[column.component]);
        }
        let entities = self.join.find(&columns);
        // The tuple is paid for, so that many systems over a large one cannot hold the host for
        // long.
        let smallest = columns.iter().map(|column| column.entities().len()).min().unwrap_or(0);
        let mut fuel = self.fuel.saturating_sub((columns.len() * smallest) as u64);
        let waits_for_rows = requests.is_some_and(|requests| requests.sleep == Sleep::UntilRows);
        // With no fuel left, the call goes ahead, and faults.
        if waits_for_rows && entities.is_empty() && fuel > 0 {
            self.fuel = fuel;
            return None;
        }

        let mut gathered = PerColumn::new();
        for (nth, column) in columns.iter().enumerate() {
            gathered.push(self.join.gather(nth, column));
        }
        let mut rows = PerColumn::new();
        for column in &gathered {
            rows.push(&**column);
            fuel = fuel.saturating_sub(column.len() as u64);
        }
        if let Some(requests) = requests {
            requests.write_extras(state, system, &mut self.extras);
            fuel = fuel.saturating_sub(self.extras.len() as u64);
        }

        self.find_sources(system, &columns);

        let mut world = Call::new(state, system, requests.unwrap_or_default(), &mut self.output);
        let arguments = SystemArguments {
            system: system.index,
            tick: state.core.tick,
            entities: &entities,
            columns: &rows,
            extras: &self.extras,
            sources: &self.sources,
        };
        let ran = self.instance.run(&mut world, fuel, arguments);
        self.instance.set_notes(system.index, world.requests.to_notes());
        let fuel_used = self.fuel - ran.fuel_left;
        self.fuel_used[system.index as usize] = fuel_used;
        self.fuel = ran.fuel_left;

        let result = ran.result.map_err(SystemError::from).and_then(|returned| {
            if let Returned::Lists(lists) = &returned {
                check_returned(system, &rows, lists)?;
            }
            Ok(returned)
        });
        let cost = began.map(|began| Cost {
            script: system.script as u8,
            system: system.name.clone(),
            fuel: fuel_used,
            time: began.elapsed(),
            memory_bytes: self.instance.memory_bytes(),
        });
        Some(Finished { system: index, result, lines: ran.lines, cost })
    }

    /// Stores the columns that the latest call has written.
    pub fn store_tuple(&mut self, state: &mut State, system: &System, returned: &Returned) {
        let columns = system.columns.iter().enumerate();
        match returned {
            Returned::Lists(lists) => {
                let written = columns.filter(|(_, column)| column.is_written);
                for ((nth, column), rows) in written.zip(lists) {
                    self.join.scatter(nth, state.column_mut(column.component), rows);
                }
            }
            Returned::InBuffer => {
                // The rows come after the entities' ids.
                let mut start = self.join.len();
                for (nth, column) in columns {
                    let words = self.join.len() * state.columns[column.component].schema().words;
                    if column.is_written {
                        let stored = state.column_mut(column.component);
                        self.join.scatter(nth, stored, self.instance.buffer(start..start + words));
                        let source = self.source_of_rows(system, nth, stored);
                        self.instance.note_stored(nth, source);
                    }
                    start += words;
                }
            }
        }
    }

    /// Lists where the parts of a large tuple come from: its entities, and then each column.
    fn find_sources(&mut self, system: &System, columns: &[&Column]) {
        self.sources.clear();
        if self.join.len() < MIN_TRACKED_ENTITIES {
            return;
        }
        // Any column that has the entities side by side will do for them.
        let entities = columns.iter().enumerate().find_map(|(nth, column)| {
            let start = self.join.start_of_run(nth)?;
            let list = 2 * system.columns[nth].component;
            Some(Source { list, version: column.ids.version(), start })
        });
        self.sources.push(entities);
        for (nth, column) in columns.iter().enumerate() {
            self.sources.push(self.source_of_rows(system, nth, column));
        }
    }

    /// Rows that had to be gathered have no source.
    fn source_of_rows(&self, system: &System, nth: usize, column: &Column) -> Option<Source> {
        let start = self.join.start_of_run(nth)?;
        // Each column is two lists: its ids, and its rows.
        let list = 2 * system.columns[nth].component + 1;
        Some(Source { list, version: column.rows.version(), start })
    }
}

/// Checks that a system has returned each column that it writes, at the length that it was given.
fn check_returned(
    system: &System,
    given: &[&[u32]],
    returned: &[Vec<u32>],
) -> Result<(), SystemError> {
    let written = system.columns.iter().zip(given).filter(|(column, _)| column.is_written);
    let expected = written.map(|(_, rows)| rows.len());
    let found = returned.iter().map(Vec::len);
    if found.clone().eq(expected.clone()) {
        return Ok(());
    }
    // The script chooses how many it returns, so the message lists only the first.
    Err(SystemError::WrongColumns { found: found.take(16).collect(), expected: expected.collect() })
}

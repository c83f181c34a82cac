//! A system as the host calls it.

use crate::bindings::declarations;
use crate::{host, random, time};

/// A system's function. It gets the number of entities in its tuple, and words that hold their ids
/// and then each column.
pub type Body = Box<dyn FnMut(usize, &mut [u32])>;

/// One column of a tuple.
#[derive(Clone, Copy)]
pub struct ColumnShape {
    /// The words of a row.
    pub width: usize,
    pub is_written: bool,
}

pub struct Runner {
    body: Body,
    columns: &'static [ColumnShape],
    /// The words that each entity of its tuple takes, with its id.
    entity_words: usize,
    pub needs_rows: bool,
    pub needs_effects: bool,
    /// If there are any, some seat must operate one of them.
    pub needed_controls: Vec<u32>,
    handles: Vec<u32>,
    observes: Vec<u32>,
}

impl Runner {
    pub fn new(columns: &'static [ColumnShape], body: Body) -> Self {
        Self {
            body,
            columns,
            entity_words: 1 + columns.iter().map(|column| column.width).sum::<usize>(),
            needs_rows: false,
            needs_effects: false,
            needed_controls: Vec::new(),
            handles: Vec::new(),
            observes: Vec::new(),
        }
    }

    /// Tells it what has been declared of its system.
    pub fn declared_as(&mut self, system: &declarations::System) {
        self.handles.clone_from(&system.handles);
        self.observes.clone_from(&system.observes);
    }

    /// The words of a tuple of so many entities.
    pub fn tuple_words(&self, entities: usize) -> usize {
        entities * self.entity_words
    }

    /// Runs it on a tuple that is laid out as in the transfer buffer.
    pub fn run(&mut self, tick: u32, entities: usize, tuple: &mut [u32]) {
        time::begin_call(tick);
        random::begin_call();
        host::begin_call();
        // The host may call a system that has asked to sleep, so the needs are checked here too.
        if self.needs_rows {
            host::sleep_until_rows();
            if entities == 0 {
                return;
            }
        }
        if self.needs_effects {
            host::sleep_until_effects();
            if !self.has_effects() {
                return;
            }
        }
        if !self.needed_controls.is_empty() {
            host::sleep_until_controls(&self.needed_controls);
            if self.needed_controls.iter().all(|control| host::operating(*control) == 0) {
                return;
            }
        }
        (self.body)(entities, tuple);
    }

    /// Runs it as `systems.run` asks, and returns the columns that it writes.
    pub fn run_plain(&mut self, tick: u32, ids: &[u32], columns: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
        let mut tuple = Vec::with_capacity(self.tuple_words(ids.len()));
        tuple.extend_from_slice(ids);
        for column in columns {
            tuple.extend_from_slice(&column);
        }
        self.run(tick, ids.len(), &mut tuple);

        let mut written = Vec::new();
        let mut rest = &tuple[ids.len()..];
        for column in self.columns {
            let (rows, later) = rest.split_at(ids.len() * column.width);
            if column.is_written {
                written.push(rows.to_vec());
            }
            rest = later;
        }
        written
    }

    fn has_effects(&self) -> bool {
        self.handles.iter().any(|effect| !host::pending(*effect).is_empty())
            || self.observes.iter().any(|effect| !host::applied(*effect).is_empty())
    }
}

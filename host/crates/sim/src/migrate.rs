//! Carrying the host's state from one ruleset to the next, by name.

use std::ops::Range;

use crate::column::MATCH_ENTITY;
use crate::plan::Component;
use crate::state::{ScriptHealth, State};
use crate::{Column, Event, Field, FieldKind, Ruleset, Schema};

/// What becomes of a field's value.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldMigration {
    Same,
    /// Numbers change their kind, and a field of another size is cut or filled up from its default.
    Converted,
    Lost,
}

pub fn carry(old: &Field, new: &Field) -> FieldMigration {
    let is_number =
        |field: &Field| matches!(field.kind, FieldKind::Int | FieldKind::Uint | FieldKind::Float);
    match (old.kind == new.kind, old.words == new.words) {
        (true, true) => FieldMigration::Same,
        (true, false) => FieldMigration::Converted,
        (false, _) if is_number(old) && is_number(new) => FieldMigration::Converted,
        (false, _) => FieldMigration::Lost,
    }
}

/// The position of the old component whose rows a new one takes over.
pub fn forebear(component: &Component, old: &Ruleset) -> Option<usize> {
    let same = |known: &Component| {
        known.schema.name == component.schema.name && known.singleton == component.singleton
    };
    old.setting.plan.components.iter().position(same)
}

pub fn state(old: &State, from: &Ruleset, to: &Ruleset) -> State {
    let mut new = State::new(to.setting.clone());
    let retiring = from.retiring(to);
    let standing = |name: &str| match from.script(name) {
        Some(last) if retiring.contains(&last) => {
            ScriptHealth { started: old.core.scripts[last].started, ..ScriptHealth::default() }
        }
        Some(last) => old.core.scripts[last].clone(),
        None => ScriptHealth::default(),
    };
    new.core = old.core.clone();
    new.core.scripts = to.launch().scripts.iter().map(|used| standing(&used.name)).collect();

    // What a script created goes with it, since nothing else might ever destroy it.
    let heirs: Vec<_> = from.launch().scripts.iter().map(|used| to.script(&used.name)).collect();
    let mut orphans = Vec::new();
    for (&entity, &script) in old
        .entities
        .entities()
        .iter()
        .zip(old.entities.words())
        .filter(|(id, _)| **id != MATCH_ENTITY)
    {
        match heirs.get(script as usize).copied().flatten() {
            Some(heir) => new.entities.push(entity, &[heir as u32]),
            None => orphans.push(entity),
        }
    }
    new.columns = columns(&old.columns, from, to);
    for column in &mut new.columns {
        column.remove(&orphans);
    }

    for ((ring, component), now) in
        new.history.iter_mut().zip(&to.setting.plan.components).zip(&new.columns)
    {
        let past = forebear(component, from).map_or(&[][..], |last| &old.history[last]);
        for (slot, place) in ring.iter_mut().enumerate() {
            *place = past.get(slot).map_or_else(|| now.clone(), |past| column(past, component));
        }
    }
    for (queue, effect) in new.queues.iter_mut().zip(&to.setting.plan.effects) {
        let mut known = old.queues.iter().zip(&from.setting.plan.effects);
        let Some((last, was)) = known.find(|(_, known)| known.schema.name == effect.schema.name)
        else {
            continue;
        };
        let fit = RowMigration::new(&was.schema, &effect.schema, &effect.initial);
        let most = crate::frame::MAX_WAITING_WORDS / effect.schema.words;
        for (to, from) in [
            (&mut queue.posted, &last.posted),
            (&mut queue.backlog, &last.backlog),
            (&mut queue.applied, &last.applied),
        ] {
            for row in from.chunks_exact(was.schema.words).take(most) {
                fit.append(row, to.edit());
            }
        }
    }
    new
}

/// The size that [`State::store_bytes`] would have.
pub fn store_bytes(old: &State, from: &Ruleset, to: &Ruleset) -> usize {
    let bytes = |component: &Component| {
        let rows = forebear(component, from).map_or(1, |last| old.columns[last].entities().len());
        let copies = if component.rewound { usize::from(to.setting.max_behind()) + 2 } else { 1 };
        4 * rows * (1 + component.schema.words) * copies
    };
    to.setting.plan.components.iter().map(bytes).sum()
}

pub fn columns(old: &[Column], from: &Ruleset, to: &Ruleset) -> Vec<Column> {
    let migrated = |component: &Component| match forebear(component, from) {
        Some(last) => column(&old[last], component),
        None => component.first_column(),
    };
    to.setting.plan.components.iter().map(migrated).collect()
}

fn column(old: &Column, component: &Component) -> Column {
    let mut new = Column::new(component.schema.clone());
    let fit = RowMigration::new(old.schema(), &component.schema, &component.initial);
    new.ids.edit().extend_from_slice(old.entities());
    for (_, row) in old.rows() {
        fit.append(row.words(), new.rows.edit());
    }
    new
}

/// Gives the events of the frame of a swap their new positions, and drops those whose kind has
/// changed.
pub fn events(events: &mut Vec<Event>, to: &Ruleset) {
    events.retain_mut(|event| {
        to.setting
            .plan
            .events
            .iter()
            .position(|schema| *schema == event.schema)
            .map(|kind| event.kind = kind)
            .is_some()
    });
}

/// How rows of one schema become rows of another.
struct RowMigration<'a> {
    initial: &'a [u32],
    moves: Vec<[(FieldKind, Range<usize>); 2]>,
}

impl<'a> RowMigration<'a> {
    fn new(old: &Schema, new: &Schema, initial: &'a [u32]) -> Self {
        let moves = new.layout().filter_map(|(field, to)| {
            let (was, from) = old.layout().find(|(was, _)| was.name == field.name)?;
            (carry(was, field) != FieldMigration::Lost)
                .then_some([(was.kind, from), (field.kind, to)])
        });
        Self { initial, moves: moves.collect() }
    }

    fn append(&self, old: &[u32], rows: &mut Vec<u32>) {
        let start = rows.len();
        rows.extend_from_slice(self.initial);
        for [(was, from), (kind, to)] in &self.moves {
            let new = &mut rows[start..][to.clone()];
            if *kind == FieldKind::Text {
                new.fill(0);
            }
            for (new, old) in new.iter_mut().zip(&old[from.clone()]) {
                *new = convert(*old, *was, *kind);
            }
        }
    }
}

/// The nearest number of another kind.
fn convert(word: u32, from: FieldKind, to: FieldKind) -> u32 {
    let number = match from {
        _ if from == to => return word,
        FieldKind::Float => f64::from(f32::from_bits(word)).round(),
        FieldKind::Int => word.cast_signed().into(),
        _ => word.into(),
    };
    match to {
        FieldKind::Float => (number as f32).to_bits(),
        FieldKind::Int => (number as i32).cast_unsigned(),
        _ => number as u32,
    }
}

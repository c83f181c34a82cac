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

/// What becomes of a value when its field changes from `old` to `new`.
pub fn field_migration(old: &Field, new: &Field) -> FieldMigration {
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
pub fn predecessor(component: &Component, old: &Ruleset) -> Option<usize> {
    let same = |known: &Component| {
        known.schema.name == component.schema.name && known.singleton == component.singleton
    };
    old.setup.plan.components.iter().position(same)
}

/// The host's state under the next ruleset.
pub fn state(old: &State, from: &Ruleset, to: &Ruleset) -> State {
    let mut new = State::new(to.setup.clone());
    let retiring = from.retiring(to);
    let health = |name: &str| match from.script(name) {
        // A new version starts with no faults, but does not run `setup` again.
        Some(last) if retiring.contains(&last) => {
            ScriptHealth { started: old.core.scripts[last].started, ..ScriptHealth::default() }
        }
        Some(last) => old.core.scripts[last].clone(),
        None => ScriptHealth::default(),
    };
    new.core = old.core.clone();
    new.core.scripts = to.launch().scripts.iter().map(|used| health(&used.name)).collect();

    // The entities of a script that is dropped are destroyed, since nothing else might ever destroy
    // it.
    let successors: Vec<_> =
        from.launch().scripts.iter().map(|used| to.script(&used.name)).collect();
    let mut orphans = Vec::new();
    let creators = old.entities.entities().iter().zip(old.entities.words());
    // `State::new` has added the match's own entity.
    for (&entity, &script) in creators.filter(|(id, _)| **id != MATCH_ENTITY) {
        match successors.get(script as usize).copied().flatten() {
            Some(successor) => new.entities.push(entity, &[successor as u32]),
            None => orphans.push(entity),
        }
    }
    new.columns = columns(&old.columns, from, to);
    for column in &mut new.columns {
        column.remove(&orphans);
    }
    history(old, &mut new, from, to);
    effects(old, &mut new, from, to);
    new
}

/// Fills the rings of past columns. `new` must have its present columns already.
fn history(old: &State, new: &mut State, from: &Ruleset, to: &Ruleset) {
    for ((ring, component), now) in
        new.history.iter_mut().zip(&to.setup.plan.components).zip(&new.columns)
    {
        let past = predecessor(component, from).map_or(&[][..], |last| &old.history[last]);
        for (slot, place) in ring.iter_mut().enumerate() {
            *place = match past.get(slot) {
                Some(past) => column(past, component),
                // It was not rewound before, so its present stands in for its past.
                None => now.clone(),
            };
        }
    }
}

/// Carries over the rows that wait in each effect's queues.
fn effects(old: &State, new: &mut State, from: &Ruleset, to: &Ruleset) {
    for (queue, effect) in new.queues.iter_mut().zip(&to.setup.plan.effects) {
        let mut known = old.queues.iter().zip(&from.setup.plan.effects);
        let Some((last, was)) = known.find(|(_, known)| known.schema.name == effect.schema.name)
        else {
            continue;
        };
        let migration = RowMigration::new(&was.schema, &effect.schema, &effect.initial);
        // Rows may have become wider, and must still fit within the limit.
        let most = crate::frame::MAX_WAITING_WORDS / effect.schema.words;
        for (to, from) in [
            (&mut queue.posted, &last.posted),
            (&mut queue.backlog, &last.backlog),
            (&mut queue.applied, &last.applied),
        ] {
            for row in from.chunks_exact(was.schema.words).take(most) {
                migration.append(row, to.edit());
            }
        }
    }
}

/// The size that [`State::store_bytes`] would have.
pub fn store_bytes(old: &State, from: &Ruleset, to: &Ruleset) -> usize {
    let bytes = |component: &Component| {
        let rows =
            predecessor(component, from).map_or(1, |last| old.columns[last].entities().len());
        // A rewound component has its present column and a ring of `max_behind + 1`.
        let copies = if component.rewound { usize::from(to.setup.max_behind()) + 2 } else { 1 };
        4 * rows * (1 + component.schema.words) * copies
    };
    to.setup.plan.components.iter().map(bytes).sum()
}

/// Columns in the order and with the fields of the next ruleset.
pub fn columns(old: &[Column], from: &Ruleset, to: &Ruleset) -> Vec<Column> {
    let migrated = |component: &Component| match predecessor(component, from) {
        Some(last) => column(&old[last], component),
        None => component.first_column(),
    };
    to.setup.plan.components.iter().map(migrated).collect()
}

fn column(old: &Column, component: &Component) -> Column {
    let mut new = Column::new(component.schema.clone());
    let migration = RowMigration::new(old.schema(), &component.schema, &component.initial);
    new.ids.edit().extend_from_slice(old.entities());
    for (_, row) in old.rows() {
        migration.append(row.words(), new.rows.edit());
    }
    new
}

/// Gives the events of the frame of a swap their new positions, and drops those whose kind has
/// changed.
pub fn events(events: &mut Vec<Event>, to: &Ruleset) {
    let schemas = &to.setup.plan.events;
    events.retain_mut(|event| {
        let Some(kind) = schemas.iter().position(|schema| *schema == event.schema) else {
            return false;
        };
        event.kind = kind;
        true
    });
}

/// How rows of one schema become rows of another.
struct RowMigration<'a> {
    initial: &'a [u32],
    moves: Vec<FieldMove>,
}

/// A field that both schemas have, with its kind and its place in each.
struct FieldMove {
    old_kind: FieldKind,
    old_place: Range<usize>,
    new_kind: FieldKind,
    new_place: Range<usize>,
}

impl<'a> RowMigration<'a> {
    fn new(old: &Schema, new: &Schema, initial: &'a [u32]) -> Self {
        let mut moves = Vec::new();
        for (field, new_place) in new.layout() {
            if let Some((was, old_place)) = old.layout().find(|(was, _)| was.name == field.name)
                && field_migration(was, field) != FieldMigration::Lost
            {
                moves.push(FieldMove {
                    old_kind: was.kind,
                    old_place,
                    new_kind: field.kind,
                    new_place,
                });
            }
        }
        Self { initial, moves }
    }

    /// Appends the new form of one old row.
    fn append(&self, old: &[u32], rows: &mut Vec<u32>) {
        let start = rows.len();
        rows.extend_from_slice(self.initial);
        for field in &self.moves {
            let new = &mut rows[start..][field.new_place.clone()];
            // In a longer field, the end of the default text would otherwise follow the old text.
            if field.new_kind == FieldKind::Text {
                new.fill(0);
            }
            for (new, old) in new.iter_mut().zip(&old[field.old_place.clone()]) {
                *new = convert(*old, field.old_kind, field.new_kind);
            }
        }
    }
}

/// The nearest number of another kind.
fn convert(word: u32, from: FieldKind, to: FieldKind) -> u32 {
    if from == to {
        return word;
    }
    let number = match from {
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

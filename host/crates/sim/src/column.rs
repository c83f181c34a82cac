//! One component's rows, contiguous and in order of entity.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use crate::Schema;

/// An entity's id. Ids rise in order of creation. 1 is the match itself, which holds the
/// singletons.
pub type Entity = u32;

/// The entity that stands for the match itself.
pub(super) const MATCH_ENTITY: Entity = 1;

/// Words that remember whether they were borrowed for writing since the last snapshot.
#[derive(Clone, Debug, Default)]
pub(super) struct Words {
    words: Vec<u32>,
    dirty: bool,
    /// How often they have been borrowed for writing.
    version: u64,
}

impl Words {
    /// Borrows the words for writing, and marks them for the next snapshot.
    pub fn edit(&mut self) -> &mut Vec<u32> {
        self.dirty = true;
        self.edit_unmarked()
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn take_dirty(&mut self) -> bool {
        std::mem::take(&mut self.dirty)
    }

    /// Borrows the words without marking them, for restoring what a snapshot already holds.
    pub fn edit_unmarked(&mut self) -> &mut Vec<u32> {
        self.version += 1;
        &mut self.words
    }
}

impl Deref for Words {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.words
    }
}

/// Rows to set, by their offset in some buffer, or with `None` to remove.
pub(super) type Changes = BTreeMap<Entity, Option<usize>>;

/// Every entity that has one component, in rising order, with its rows.
#[derive(Clone, Debug)]
pub struct Column {
    schema: Arc<Schema>,
    pub(super) ids: Words,
    pub(super) rows: Words,
}

impl Column {
    /// A column that belongs to no match, such as one from a view. Its entities must rise, and
    /// each must have a whole row.
    #[doc(hidden)]
    pub fn from_rows(schema: Arc<Schema>, entities: Vec<Entity>, words: Vec<u32>) -> Self {
        let ids = Words { words: entities, ..Words::default() };
        Self { schema, ids, rows: Words { words, ..Words::default() } }
    }

    /// The component's name and fields.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The entities.
    pub fn entities(&self) -> &[Entity] {
        &self.ids
    }

    /// Their rows, back to back.
    pub fn words(&self) -> &[u32] {
        &self.rows
    }

    /// Each entity with its row.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (Entity, Row<'_>)> {
        self.ids
            .iter()
            .enumerate()
            .map(|(index, id)| (*id, Row::new(&self.schema, self.row(index))))
    }

    /// One entity's row.
    pub fn get(&self, entity: Entity) -> Option<Row<'_>> {
        Some(Row::new(&self.schema, self.row(self.index_of(entity)?)))
    }

    pub(super) fn new(schema: Arc<Schema>) -> Self {
        Self { schema, ids: Words::default(), rows: Words::default() }
    }

    pub(super) fn index_of(&self, entity: Entity) -> Option<usize> {
        self.ids.binary_search(&entity).ok()
    }

    pub(super) fn row(&self, index: usize) -> &[u32] {
        &self.rows[index * self.schema.words..][..self.schema.words]
    }

    pub(super) fn bytes(&self) -> usize {
        4 * (self.ids.len() + self.rows.len())
    }

    /// Whether it is in order and has a whole row for each entity, as one from a file may not be.
    pub(super) fn is_valid(&self) -> bool {
        self.ids.is_sorted_by(|a, b| a < b) && self.rows.len() == self.ids.len() * self.schema.words
    }

    /// Adds an entity that is newer than all the others.
    pub(super) fn push(&mut self, entity: Entity, row: &[u32]) {
        self.ids.edit().push(entity);
        self.rows.edit().extend_from_slice(row);
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        // The entities seldom change, and a list that is not marked costs the snapshot nothing.
        if *self.ids != *other.ids {
            (*other.ids).clone_into(self.ids.edit());
        }
        (*other.rows).clone_into(self.rows.edit());
    }

    /// Sets and removes rows. New entities are merged in order, in one pass over what follows the
    /// first.
    pub(super) fn apply(&mut self, changes: &Changes, buffer: &[u32]) {
        let width = self.schema.words;
        let mut added = Vec::new();
        let mut removed = Vec::new();
        for (&entity, offset) in changes {
            match (self.index_of(entity), offset.map(|offset| &buffer[offset..][..width])) {
                (Some(index), Some(row)) => {
                    self.rows.edit()[index * width..][..width].copy_from_slice(row)
                }
                (Some(_), None) => removed.push(entity),
                (None, Some(row)) => added.push((entity, row)),
                (None, None) => {}
            }
        }
        self.remove(&removed);
        if added.is_empty() {
            return;
        }
        let ids = self.ids.edit();
        let rows = self.rows.edit();
        let mut end = ids.len();
        ids.resize(end + added.len(), 0);
        rows.resize(ids.len() * width, 0);
        // From the back, so that each stretch of old rows moves only once: up by the number of new
        // entities that come before it.
        for (earlier, (entity, row)) in added.into_iter().enumerate().rev() {
            let start = ids[..end].partition_point(|id| *id < entity);
            let place = start + earlier;
            ids.copy_within(start..end, place + 1);
            rows.copy_within(start * width..end * width, (place + 1) * width);
            ids[place] = entity;
            rows[place * width..][..width].copy_from_slice(row);
            end = start;
        }
    }

    /// Removes these entities, where it has them. They must be in rising order, with no duplicates.
    pub(super) fn remove(&mut self, entities: &[Entity]) {
        let gaps: Vec<_> = entities.iter().filter_map(|entity| self.index_of(*entity)).collect();
        if gaps.is_empty() {
            return;
        }
        let width = self.schema.words;
        let ids = self.ids.edit();
        let rows = self.rows.edit();
        // The stretch after each gap moves down by the number of gaps up to there.
        for (earlier, gap) in gaps.iter().enumerate() {
            let end = gaps.get(earlier + 1).copied().unwrap_or(ids.len());
            ids.copy_within(gap + 1..end, gap - earlier);
            rows.copy_within((gap + 1) * width..end * width, (gap - earlier) * width);
        }
        ids.truncate(ids.len() - gaps.len());
        rows.truncate(ids.len() * width);
    }
}

/// One component or event, read by field name. A field that is missing or too short gives `None`.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    schema: &'a Schema,
    words: &'a [u32],
}

impl<'a> Row<'a> {
    pub(super) fn new(schema: &'a Schema, words: &'a [u32]) -> Self {
        Self { schema, words }
    }

    /// All its words.
    pub fn words(self) -> &'a [u32] {
        self.words
    }

    /// A field's words.
    pub fn field(self, name: &str) -> Option<&'a [u32]> {
        self.words.get(self.schema.find(name)?)
    }

    /// A `uint`, `flag` or `entity` field.
    pub fn uint(self, name: &str) -> Option<u32> {
        self.field(name)?.first().copied()
    }

    /// An `int` field.
    pub fn int(self, name: &str) -> Option<i32> {
        self.uint(name).map(u32::cast_signed)
    }

    /// A `float` field.
    pub fn float(self, name: &str) -> Option<f32> {
        self.uint(name).map(f32::from_bits)
    }

    /// A `float` field of two words.
    pub fn point(self, name: &str) -> Option<[f32; 2]> {
        Some(self.field(name)?.first_chunk()?.map(f32::from_bits))
    }

    /// A `text` field.
    pub fn text(self, name: &str) -> Option<String> {
        let text = String::from_utf8_lossy(bytemuck::cast_slice(self.field(name)?));
        Some(text.trim_end_matches('\0').into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(2),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn it_agrees_with_a_sorted_map(
            words in 0..3usize,
            batches in prop::collection::vec(
                prop::collection::btree_map(0..40u32, prop::option::of(0..50usize), 0..20),
                1..8,
            ),
        ) {
            let buffer: Vec<u32> = (100..160).collect();
            let mut column = Column::new(Arc::new(Schema::unnamed(words)));
            let mut model = BTreeMap::new();
            for changes in batches {
                column.apply(&changes, &buffer);
                for (entity, offset) in changes {
                    match offset {
                        Some(offset) => model.insert(entity, &buffer[offset..][..words]),
                        None => model.remove(&entity),
                    };
                }
                prop_assert!(column.is_valid());
                let rows: Vec<_> = column.rows().map(|(id, row)| (id, row.words())).collect();
                prop_assert_eq!(rows, Vec::from_iter(model.clone()));
            }
        }
    }
}

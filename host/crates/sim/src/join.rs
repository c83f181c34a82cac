//! A system's tuple: the entities that have all of some components, and their rows.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{Column, Entity};

/// One item for each column of a tuple. Most tuples are short, and then it allocates nothing.
pub type PerColumn<T> = SmallVec<[T; 8]>;

/// Where the entities of a tuple are in each of its columns.
#[derive(Default)]
pub struct Join {
    /// How many there are.
    len: usize,
    columns: Vec<Indexes>,
}

/// The positions of a tuple's entities in one column.
enum Indexes {
    /// Side by side, which is the usual case. The rows then go to the script without gathering.
    Run(Range<usize>),
    Apart(Vec<u32>),
}

impl Indexes {
    /// The place of these entities in a column, if it has them all with no other between.
    fn run(column: &Column, entities: &[Entity]) -> Option<Self> {
        let Some(first) = entities.first() else { return Some(Self::Run(0..0)) };
        let start = column.index_of(*first)?;
        let found = column.entities().get(start..start + entities.len())?;
        // Two checks save most long comparisons. The smallest column is compared with itself, and
        // ids without a gap are the same if the last ones are.
        let last = entities[entities.len() - 1];
        let has_no_gap = (last - first) as usize == entities.len() - 1;
        let is_same = std::ptr::eq(found, entities)
            || if has_no_gap { found.last() == Some(&last) } else { found == entities };
        is_same.then(|| Self::Run(start..start + entities.len()))
    }
}

impl Join {
    /// Finds the entities that are in all of the columns, and where they are in each.
    pub fn find<'a>(&mut self, columns: &[&'a Column]) -> Cow<'a, [Entity]> {
        let smallest = columns
            .iter()
            .map(|column| column.entities())
            .min_by_key(|ids| ids.len())
            .unwrap_or(&[]);
        // If every column has the smallest one as a run, that is the answer, and nothing is copied.
        self.columns.clear();
        self.columns.extend(columns.iter().map_while(|column| Indexes::run(column, smallest)));
        if self.columns.len() == columns.len() {
            self.len = smallest.len();
            return smallest.into();
        }
        let mut entities = smallest.to_vec();
        for column in columns {
            if Indexes::run(column, &entities).is_none() {
                let mut cursor = Cursor { ids: column.entities(), next: 0 };
                entities.retain(|entity| cursor.seek(*entity).is_some());
            }
        }
        let indexes = |column: &&Column| {
            Indexes::run(column, &entities).unwrap_or_else(|| {
                let mut cursor = Cursor { ids: column.entities(), next: 0 };
                Indexes::Apart(
                    entities
                        .iter()
                        .map(|id| cursor.seek(*id).expect("the rest were dropped"))
                        .collect(),
                )
            })
        };
        self.columns.clear();
        self.columns.extend(columns.iter().map(indexes));
        self.len = entities.len();
        entities.into()
    }

    /// How many entities the tuple has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// The index of the tuple's first entity in its `nth` column, if the rest follow without a gap.
    pub fn start_of_run(&self, nth: usize) -> Option<usize> {
        match self.columns.get(nth)? {
            Indexes::Run(run) => Some(run.start),
            Indexes::Apart(_) => None,
        }
    }

    /// The tuple's rows of its `nth` column.
    pub fn gather<'a>(&self, nth: usize, column: &'a Column) -> Cow<'a, [u32]> {
        let width = column.schema().words;
        match &self.columns[nth] {
            Indexes::Run(run) => column.words()[run.start * width..run.end * width].into(),
            Indexes::Apart(indexes) => {
                let mut rows = Vec::with_capacity(indexes.len() * width);
                for (start, count) in runs(indexes) {
                    rows.extend_from_slice(&column.words()[start * width..][..count * width]);
                }
                rows.into()
            }
        }
    }

    /// Stores rows that have the length that `gather` gave.
    pub fn scatter(&self, nth: usize, column: &mut Column, rows: &[u32]) {
        let width = column.schema().words;
        if rows.is_empty() {
            return;
        }
        match &self.columns[nth] {
            Indexes::Run(run) => {
                column.rows.edit()[run.start * width..run.end * width].copy_from_slice(rows)
            }
            Indexes::Apart(indexes) => {
                let mut rows = rows;
                for (start, count) in runs(indexes) {
                    let (run, rest) = rows.split_at(count * width);
                    column.rows.edit()[start * width..][..run.len()].copy_from_slice(run);
                    rows = rest;
                }
            }
        }
    }
}

/// The start and length of each stretch of consecutive indexes.
fn runs(indexes: &[u32]) -> impl Iterator<Item = (usize, usize)> {
    indexes.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0] as usize, run.len()))
}

/// Finds entities in a sorted list. They must be asked for in rising order.
pub struct Cursor<'a> {
    pub ids: &'a [Entity],
    pub next: usize,
}

impl Cursor<'_> {
    /// The entity's index, if the list has it.
    pub fn seek(&mut self, entity: Entity) -> Option<u32> {
        if *self.ids.get(self.next)? < entity {
            // Ids are distinct, so the entity is no further away than the difference.
            let reach = (entity - self.ids[self.next]) as usize;
            let ahead = &self.ids[self.next..];
            self.next += ahead[..ahead.len().min(reach)].partition_point(|id| *id < entity);
        }
        if *self.ids.get(self.next)? != entity {
            return None;
        }
        self.next += 1;
        Some(self.next as u32 - 1)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Arc;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Schema;

    fn ids() -> impl Strategy<Value = BTreeSet<u32>> {
        prop_oneof![
            prop::collection::btree_set(0..24u32, 0..24),
            (0..12u32, 8..24u32).prop_map(|(from, to)| (from..to).collect())
        ]
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_tuple_is_the_intersection(sets in prop::collection::vec(ids(), 1..4)) {
            let mut columns: Vec<_> = sets.iter().map(|set| {
                let mut column = Column::new(Arc::new(Schema::unnamed(2)));
                for id in set {
                    column.push(*id, &[*id, 0]);
                }
                column
            }).collect();
            let expected: Vec<_> =
                (0..24).filter(|id| sets.iter().all(|set| set.contains(id))).collect();
            let mut join = Join::default();
            let entities = join.find(&columns.iter().collect::<Vec<_>>());
            prop_assert_eq!(&*entities, &expected);
            for (nth, column) in columns.iter_mut().enumerate() {
                let marked = |mark| expected.iter().flat_map(|id| [*id, mark]).collect::<Vec<_>>();
                prop_assert_eq!(join.gather(nth, column).to_vec(), marked(0));
                join.scatter(nth, column, &marked(1));
                for (id, row) in column.rows() {
                    prop_assert!(row.words() == [id, u32::from(expected.contains(&id))]);
                }
            }
        }
    }
}

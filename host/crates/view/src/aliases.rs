//! The ids by which one page knows the entities of a match with secrets.
//!
//! True ids would show how many entities have been created unseen, and would let a card be followed
//! through a shuffle. So each page counts the entities as they come into its view, and one that
//! leaves and comes back is new to it.

use std::sync::Arc;

use retick_sim::{Entity, FieldKind, Schema};

use crate::rows::Rows;

#[derive(Default)]
pub struct Aliases {
    /// Each entity in view with its alias, in rising order of the entities.
    known: Vec<(Entity, u32)>,
    last: u32,
}

impl Aliases {
    /// The true entity that a page means, if it is still in view.
    pub fn entity(&self, alias: u32) -> Option<Entity> {
        self.known.iter().find(|(_, known)| *known == alias).map(|(entity, _)| *entity)
    }

    /// It is 0, which stands for none, if the entity is not in view.
    fn alias(&self, entity: Entity) -> u32 {
        let found = self.known.binary_search_by_key(&entity, |(known, _)| *known);
        found.map_or(0, |index| self.known[index].1)
    }

    /// Takes the columns that the page may see, and gives them with its own ids.
    pub fn rename(&mut self, schemas: &[Schema], columns: &[Arc<Rows>]) -> Vec<Arc<Rows>> {
        let mut in_view: Vec<_> = columns.iter().flat_map(|rows| &rows.entities).copied().collect();
        in_view.sort_unstable();
        in_view.dedup();
        let mut known = Vec::with_capacity(in_view.len());
        for entity in in_view {
            let mut alias = self.alias(entity);
            if alias == 0 {
                self.last += 1;
                alias = self.last;
            }
            known.push((entity, alias));
        }
        self.known = known;
        schemas
            .iter()
            .zip(columns)
            .map(|(schema, rows)| self.rename_rows(schema, rows).into())
            .collect()
    }

    fn rename_rows(&self, schema: &Schema, rows: &Rows) -> Rows {
        let mut sorted: Vec<_> =
            rows.iter().map(|(entity, row)| (self.alias(entity), row)).collect();
        sorted.sort_unstable_by_key(|(alias, _)| *alias);
        let mut renamed = Rows::default();
        for (alias, row) in sorted {
            let start = renamed.words.len();
            renamed.push(alias, row);
            self.rename_fields(schema, &mut renamed.words[start..]);
        }
        renamed
    }

    /// Replaces the entities that a row refers to.
    pub fn rename_fields(&self, schema: &Schema, row: &mut [i32]) {
        for (_, place) in schema.layout().filter(|(field, _)| field.kind == FieldKind::Entity) {
            for word in &mut row[place] {
                *word = self.alias(word.cast_unsigned()).cast_signed();
            }
        }
    }
}

//! What differs between two pictures.

use retick_sim::Entity;
use retick_view::Rows;

/// How one component differs from the last picture. Each list is in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The entities that have gained it.
    pub added: Vec<Entity>,
    /// Those whose row is different.
    pub changed: Vec<Entity>,
    /// Those that have lost it, or are gone.
    pub removed: Vec<Entity>,
}

impl Changes {
    pub(crate) fn clear(&mut self) {
        self.added.clear();
        self.changed.clear();
        self.removed.clear();
    }

    /// Adds the differences. Both lists of entities rise, so one pass finds them all.
    pub(crate) fn compare(&mut self, old: &Rows, new: &Rows) {
        let mut old_rows = old.iter().peekable();
        for (entity, row) in new.iter() {
            while let Some((gone, _)) = old_rows.next_if(|(old, _)| *old < entity) {
                self.removed.push(gone);
            }
            match old_rows.next_if(|(old, _)| *old == entity) {
                None => self.added.push(entity),
                Some((_, old_row)) if old_row != row => self.changed.push(entity),
                Some(_) => {}
            }
        }
        self.removed.extend(old_rows.map(|(gone, _)| gone));
    }
}

//! Columns and events as pages get them, and who may see which.

use retick_core::log::{Frame, Seat};
use retick_sim::{Audience, Schema};

/// A column, with its entities in rising order.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub entities: Vec<u32>,
    pub words: Vec<i32>,
}

/// A cosmetic event, with its words packed.
#[derive(Clone)]
pub struct SceneEvent {
    pub frame: Frame,
    /// Its position in the set-up's events.
    pub kind: usize,
    pub words: Vec<i32>,
    /// The one seat that it is for.
    pub only: Option<u32>,
    pub secret: Option<Audience>,
}

impl Rows {
    /// Each entity with its row.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &[i32])> {
        let width = self.words.len().checked_div(self.entities.len()).unwrap_or(0);
        self.entities
            .iter()
            .enumerate()
            .map(move |(row, entity)| (*entity, &self.words[row * width..][..width]))
    }

    /// An entity's row.
    pub fn get(&self, entity: u32) -> Option<&[i32]> {
        let index = self.entities.binary_search(&entity).ok()?;
        let width = self.words.len() / self.entities.len();
        Some(&self.words[index * width..][..width])
    }

    /// A copy without these entities, which are in rising order.
    pub fn without(&self, hidden: &[u32]) -> Self {
        let mut kept = Self::default();
        for (entity, row) in self.iter().filter(|(entity, _)| hidden.binary_search(entity).is_err())
        {
            kept.push(entity, row);
        }
        kept
    }

    /// Adds an entity that is higher than all the others.
    pub fn push(&mut self, entity: u32, row: &[i32]) {
        self.entities.push(entity);
        self.words.extend(row);
    }
}

impl SceneEvent {
    pub fn is_for(&self, seat: Option<Seat>) -> bool {
        self.only.is_none_or(|only| seat.is_some_and(|seat| u32::from(seat.0) == only))
            && self.secret.is_none_or(|audience| audience.includes(seat))
    }
}

/// The seat in an event's field `only`, unless that is negative, which stands for everyone.
pub fn audience(schema: &Schema, words: &[u32]) -> Option<u32> {
    words.get(word_offset(schema, "only")?).copied().filter(|seat| seat.cast_signed() >= 0)
}

/// Where the field of this name begins in a row.
pub fn word_offset(schema: &Schema, name: &str) -> Option<usize> {
    let index = schema.fields.iter().position(|field| field.name == name && field.words > 0)?;
    Some(schema.fields[..index].iter().map(|field| field.words).sum())
}

/// Whether every page is sent the component or event with this name. All others are a game's own.
pub fn is_well_known(name: &str) -> bool {
    matches!(name, "position" | "owner")
        || name.starts_with("view.")
        || name.starts_with("ability.")
}

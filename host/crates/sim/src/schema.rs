//! The layout of components, effects and events.

use std::fmt;
use std::ops::Range;

use retick_script::wit;
use serde::{Deserialize, Serialize};

/// How the words of a field are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FieldKind {
    /// Signed integers.
    Int,
    /// Unsigned integers.
    Uint,
    /// The bits of `f32`s.
    Float,
    /// 0 or 1.
    Flag,
    /// Entity ids, or 0 for none.
    Entity,
    /// UTF-8 in little-endian order, padded with zero bytes.
    Text,
}

/// A named part of a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// How its words are read.
    pub kind: FieldKind,
    /// How many 32-bit words it takes.
    pub words: usize,
}

/// The name and fields of a component or an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Schema {
    /// The name that scripts share it by.
    pub name: String,
    /// Its fields, in the order that their words are stored.
    pub fields: Vec<Field>,
    /// The number of words in a row.
    pub words: usize,
}

impl Schema {
    pub(super) fn new(name: &str, fields: &[wit::Field]) -> Self {
        let field = |field: &wit::Field| Field {
            name: field.name.clone(),
            words: field.initial.len(),
            kind: match field.kind {
                wit::FieldKind::Int => FieldKind::Int,
                wit::FieldKind::Uint => FieldKind::Uint,
                wit::FieldKind::Float => FieldKind::Float,
                wit::FieldKind::Flag => FieldKind::Flag,
                wit::FieldKind::Entity => FieldKind::Entity,
                wit::FieldKind::Text => FieldKind::Text,
            },
        };
        Self {
            name: name.into(),
            fields: fields.iter().map(field).collect(),
            words: retick_script::width(fields),
        }
    }

    /// A schema with no name or fields, for rows that only the host reads.
    pub(super) fn unnamed(words: usize) -> Self {
        Self { name: String::new(), fields: Vec::new(), words }
    }

    /// Each field with its place in a row.
    pub fn layout(&self) -> impl Iterator<Item = (&Field, Range<usize>)> {
        self.fields.iter().scan(0, |start, field| {
            let place = *start..*start + field.words;
            *start = place.end;
            Some((field, place))
        })
    }

    /// A field's place in a row.
    pub fn find(&self, field: &str) -> Option<Range<usize>> {
        self.layout().find(|(found, _)| found.name == field).map(|(_, range)| range)
    }
}

/// Prints the fields, as in `{at: float×2, seat: uint}`.
impl fmt::Display for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = |Field { name, kind, words }: &Field| {
            let size = if *words == 1 { String::new() } else { format!("×{words}") };
            format!("{name}: {}{size}", format!("{kind:?}").to_lowercase())
        };
        write!(formatter, "{{{}}}", self.fields.iter().map(field).collect::<Vec<_>>().join(", "))
    }
}

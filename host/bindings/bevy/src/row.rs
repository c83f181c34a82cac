//! Reads the rows of a script's components and events as Rust structs.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_math::Vec2;
use retick::{Field, FieldKind, Schema};

use crate::ScriptEntity;

/// Declares a struct that mirrors the script's component or event of some name.
///
/// Fields are matched by name, with `_` for `-`. List those that you need, in any order.
/// [`FieldValue`] has their types.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// bevy_retick::script_row! {
///     #[derive(Component)]
///     pub struct Velocity as "velocity" { pub per_second: bevy_math::Vec2 }
/// }
/// ```
#[macro_export]
macro_rules! script_row {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $row:ident as $name:literal {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        $visibility struct $row {
            $($(#[$field_attribute])* $field_visibility $field: $type),*
        }

        impl $crate::ScriptRow for $row {
            const NAME: &'static str = $name;
            const FIELDS: &'static [$crate::WantedField] =
                &[$($crate::WantedField::new::<$type>(stringify!($field))),*];

            #[inline]
            fn read(_row: &mut $crate::RowReader<'_>) -> Self {
                Self { $($field: _row.field()),* }
            }
        }
    )*};
}

/// A struct that mirrors a script's component or event. [`script_row!`] implements it.
pub trait ScriptRow: Send + Sync + 'static {
    /// The name of the component or event.
    const NAME: &'static str;
    /// The fields that [`read`](Self::read) takes, in that order.
    const FIELDS: &'static [WantedField];

    /// Makes the struct from one row.
    fn read(row: &mut RowReader<'_>) -> Self;
}

/// A type that a field can be read as.
///
/// | Field | Type |
/// |---|---|
/// | `int`, `uint`, `float`, `flag` | `i32`, `u32`, `f32`, `bool` |
/// | `entity` | [`ScriptEntity`] |
/// | `text` | `String` |
/// | Two floats | `Vec2` |
/// | Several words | An array |
pub trait FieldValue {
    /// Whether a field of this kind and length can be read.
    fn fits(kind: FieldKind, words: usize) -> bool;

    /// Reads the words of a field that fits.
    fn read(words: &[u32]) -> Self;
}

macro_rules! one_word {
    ($type:ty, $kind:ident, $convert:expr) => {
        impl FieldValue for $type {
            fn fits(kind: FieldKind, words: usize) -> bool {
                kind == FieldKind::$kind && words == 1
            }

            #[inline]
            fn read(words: &[u32]) -> Self {
                $convert(words[0])
            }
        }
    };
}

one_word!(i32, Int, u32::cast_signed);
one_word!(u32, Uint, u32::from);
one_word!(f32, Float, f32::from_bits);
one_word!(bool, Flag, |word| word != 0);
one_word!(ScriptEntity, Entity, ScriptEntity);

impl<T: FieldValue, const N: usize> FieldValue for [T; N] {
    fn fits(kind: FieldKind, words: usize) -> bool {
        words == N && T::fits(kind, 1)
    }

    fn read(words: &[u32]) -> Self {
        std::array::from_fn(|index| T::read(&words[index..=index]))
    }
}

impl FieldValue for Vec2 {
    fn fits(kind: FieldKind, words: usize) -> bool {
        <[f32; 2]>::fits(kind, words)
    }

    #[inline]
    fn read(words: &[u32]) -> Self {
        Self::from_array(FieldValue::read(words))
    }
}

impl FieldValue for String {
    fn fits(kind: FieldKind, _words: usize) -> bool {
        kind == FieldKind::Text
    }

    fn read(words: &[u32]) -> Self {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Self::from_utf8_lossy(&bytes).trim_end_matches('\0').into()
    }
}

/// A field that a [`ScriptRow`] reads.
pub struct WantedField {
    name: &'static str,
    type_name: fn() -> &'static str,
    fits: fn(FieldKind, usize) -> bool,
}

impl WantedField {
    /// The field of this name, as a `T`.
    pub const fn new<T: FieldValue>(name: &'static str) -> Self {
        Self { name, type_name: std::any::type_name::<T>, fits: T::fits }
    }

    fn matches(&self, field: &Field) -> bool {
        // A field such as `type` is written `r#type` in Rust.
        let name = self.name.trim_start_matches("r#");
        field.name.replace('-', "_") == name && (self.fits)(field.kind, field.words)
    }
}

/// Gives a row's fields in the order of [`ScriptRow::FIELDS`].
pub struct RowReader<'a> {
    words: &'a [u32],
    places: &'a [Range<usize>],
}

impl RowReader<'_> {
    /// The next field. It panics unless `FIELDS` has one more, of this type.
    #[inline]
    pub fn field<T: FieldValue>(&mut self) -> T {
        let place = self.places.split_off_first().expect("`FIELDS` lists every field that is read");
        T::read(&self.words[place.clone()])
    }
}

/// A struct has a field that the script's component or event lacks, or has with another type.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{row}` wants the field `{field}: {field_type}`, but `{}` is {schema}", schema.name)]
pub struct LayoutError {
    row: &'static str,
    field: &'static str,
    field_type: &'static str,
    schema: Arc<Schema>,
}

/// Where `T`'s fields are in a row. Names are compared once for each schema, and not for each row.
#[derive(Resource)]
pub(crate) struct Layout<T: ScriptRow> {
    schema: Option<Arc<Schema>>,
    /// `None` if `T` does not fit the schema.
    places: Option<Vec<Range<usize>>>,
    row: PhantomData<T>,
}

impl<T: ScriptRow> Layout<T> {
    pub fn new() -> Self {
        Self { schema: None, places: None, row: PhantomData }
    }

    /// Gets ready to read rows of this schema. A misfit is an error only the first time.
    pub fn follow(&mut self, schema: &Arc<Schema>) -> Result<(), LayoutError> {
        if self.schema.as_ref() == Some(schema) {
            return Ok(());
        }
        self.schema = Some(schema.clone());
        self.places = None;
        let mut places = Vec::new();
        for wanted in T::FIELDS {
            let Some((_, place)) = schema.layout().find(|(field, _)| wanted.matches(field)) else {
                return Err(LayoutError {
                    row: std::any::type_name::<T>(),
                    field: wanted.name,
                    field_type: (wanted.type_name)(),
                    schema: schema.clone(),
                });
            };
            places.push(place);
        }
        self.places = Some(places);
        Ok(())
    }

    /// Reads a row of the schema that it follows, if `T` fits that.
    pub fn read(&self, words: &[u32]) -> Option<T> {
        let places = self.places.as_deref()?;
        Some(T::read(&mut RowReader { words, places }))
    }
}

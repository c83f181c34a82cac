//! Components and events, which are rows of 32-bit words, and the fields that name those words.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use retick::{Column, Event, Field, FieldKind, Schema};

use crate::arguments::{required, text};
use crate::error::{Error, Result, fill};
use crate::{RetickEntities, RetickStatus, RetickText};

/// The layout of a component or an event.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickSchema {
    /// The name that scripts know it by.
    pub name: RetickText,
    /// The number of words in a row.
    pub row_words: usize,
    /// The number of fields.
    pub field_count: usize,
    _schema: *const c_void,
}

/// How the words of a field are read.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum RetickFieldKind {
    /// uint32_t.
    #[default]
    Uint = 0,
    /// int32_t.
    Int = 1,
    /// The bits of a float. A point is two of them.
    Float = 2,
    /// 0 or 1.
    Flag = 3,
    /// An entity's id, or 0 for none.
    Entity = 4,
    /// Text, which retick_row_text reads.
    Text = 5,
}

/// A named part of a row.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickField {
    /// Its name.
    pub name: RetickText,
    /// The index of its first word in a row.
    pub offset: usize,
    /// The number of its words.
    pub words: usize,
    /// How they are read.
    pub kind: RetickFieldKind,
}

/// Every entity that has one component, with its row. It points into the match, and is no copy.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickColumn {
    /// The component.
    pub schema: RetickSchema,
    /// The entities.
    pub entities: RetickEntities,
    /// Their rows, back to back. That of `entities.ids[i]` begins at `i * schema.row_words`.
    pub words: *const u32,
}

/// Something to show or play once, such as a sound.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickEvent {
    /// Its kind.
    pub schema: RetickSchema,
    /// Its row.
    pub words: *const u32,
}

/// Finds a field by its name.
///
/// Ownership: `out->name` lasts as long as `schema`. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_schema_field(
    schema: Option<&RetickSchema>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<RetickField>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let schema = unsafe { source(schema) }?;
        // SAFETY: the header's contract.
        let name = unsafe { text(name, "name") }?;
        let found = schema.layout().find(|(field, _)| field.name == name);
        found.map(RetickField::new).ok_or_else(|| {
            Error::not_found(format_args!("`{}` has no field `{name}`, but {schema}", schema.name))
        })
    })
}

/// Gives the field at an index below `field_count`.
///
/// Ownership: `out->name` lasts as long as `schema`. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_schema_field_at(
    schema: Option<&RetickSchema>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickField>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let schema = unsafe { source(schema) }?;
        let missing = || Error::not_found(format_args!("`{}` has no field {index}", schema.name));
        schema.layout().nth(index).map(RetickField::new).ok_or_else(missing)
    })
}

/// An entity's row. It is NULL if the entity has none, or if `column` is NULL.
///
/// Ownership: the row lasts as long as `column`. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_column_row(
    column: Option<&RetickColumn>,
    entity: u32,
) -> *const u32 {
    let Some(column) = column.filter(|column| column.entities.count > 0) else {
        return ptr::null();
    };
    // SAFETY: `RetickColumn::new` took these from a slice, which the caller says is still there.
    let entities = unsafe { slice::from_raw_parts(column.entities.ids, column.entities.count) };
    match entities.binary_search(&entity) {
        Ok(index) => column.words.wrapping_add(index * column.schema.row_words),
        Err(_) => ptr::null(),
    }
}

/// The text in a field of a row, up to any byte that is not UTF-8. It is empty if either is NULL.
/// The field must be of that row's schema.
///
/// Ownership: the text lasts as long as `row`. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_row_text(
    row: *const u32,
    field: Option<&RetickField>,
) -> RetickText {
    let Some(field) = field.filter(|_| !row.is_null()) else { return RetickText::default() };
    // SAFETY: the caller says that the field lies within the row.
    let bytes = unsafe { slice::from_raw_parts(row.add(field.offset).cast(), 4 * field.words) };
    // A script can write any bytes. Zeros pad the text to the field's size.
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    RetickText::new(valid.trim_end_matches('\0'))
}

/// # Safety
/// The schema is all zeros, or what it was borrowed from has not changed.
unsafe fn source(schema: Option<&RetickSchema>) -> Result<&Schema> {
    let pointer = required(schema, "schema")?._schema.cast::<Schema>();
    // SAFETY: the caller's promise.
    unsafe { pointer.as_ref() }.ok_or_else(|| Error::invalid("`schema` is empty"))
}

impl RetickSchema {
    fn new(schema: &Schema) -> Self {
        Self {
            name: RetickText::new(&schema.name),
            row_words: schema.words,
            field_count: schema.fields.len(),
            _schema: ptr::from_ref(schema).cast(),
        }
    }
}

impl RetickField {
    fn new((field, place): (&Field, Range<usize>)) -> Self {
        let kind = match field.kind {
            FieldKind::Int => RetickFieldKind::Int,
            FieldKind::Float => RetickFieldKind::Float,
            FieldKind::Flag => RetickFieldKind::Flag,
            FieldKind::Entity => RetickFieldKind::Entity,
            FieldKind::Text => RetickFieldKind::Text,
            _ => RetickFieldKind::Uint,
        };
        Self { name: RetickText::new(&field.name), offset: place.start, words: place.len(), kind }
    }
}

impl RetickColumn {
    pub(crate) fn new(column: &Column) -> Self {
        Self {
            schema: RetickSchema::new(column.schema()),
            entities: RetickEntities::new(column.entities()),
            words: column.words().as_ptr(),
        }
    }
}

impl RetickEvent {
    pub(crate) fn new(event: &Event) -> Self {
        Self { schema: RetickSchema::new(&event.schema), words: event.words.as_ptr() }
    }
}

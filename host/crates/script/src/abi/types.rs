//! WIT types as constants, and how much room their values take.

/// A Rust type that stands for a WIT type.
pub trait WitType {
    const TYPE: Type;
    const LAYOUT: Layout;
}

/// A WIT type, with which the types in a component are compared.
#[derive(Clone, Copy)]
pub enum Type {
    /// No value: the result of a function that has none, or the payload of a case without one.
    Unit,
    Bool,
    U8,
    U32,
    U64,
    S64,
    F32,
    F64,
    String,
    /// A handle to any resource, owned or borrowed.
    Handle,
    List(&'static Type),
    Tuple(&'static [Type]),
    Record(&'static [(&'static str, Type)]),
    Variant(&'static [(&'static str, Type)]),
    Enum(&'static [&'static str]),
    Flags(&'static [&'static str]),
    Option(&'static Type),
    Result(&'static Type, &'static Type),
}

/// The room that a value takes.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Its bytes in memory, with padding.
    pub size: usize,
    pub align: usize,
    /// The number of core values that it is when flat.
    pub flat: usize,
}

impl Layout {
    /// A list or a string: an address and a length.
    pub const SLICE: Self = Self::record(&[Self::scalar(4), Self::scalar(4)]);

    pub const fn scalar(size: usize) -> Self {
        Self { size, align: size, flat: 1 }
    }

    /// Fields lie one after another, each aligned.
    pub const fn record(mut fields: &[Self]) -> Self {
        let mut record = Self { size: 0, align: 1, flat: 0 };
        while let [field, rest @ ..] = fields {
            record.size = record.size.next_multiple_of(field.align) + field.size;
            record.align = max(record.align, field.align);
            record.flat += field.flat;
            fields = rest;
        }
        record.size = record.size.next_multiple_of(record.align);
        record
    }

    /// The number of the case comes first, and then room for any of the payloads.
    pub const fn variant(mut payloads: &[Self]) -> Self {
        assert!(payloads.len() <= 256, "more cases need a wider discriminant");
        let mut room = Self::record(&[]);
        while let [payload, rest @ ..] = payloads {
            room.size = max(room.size, payload.size);
            room.align = max(room.align, payload.align);
            room.flat = max(room.flat, payload.flat);
            payloads = rest;
        }
        Self::record(&[Self::scalar(1), room])
    }
}

/// `Ord::max` cannot be called in a constant.
const fn max(one: usize, other: usize) -> usize {
    if one > other { one } else { other }
}

//! Typed data, and how it maps to the 32-bit words that the host stores.

use std::fmt;

use crate::{FieldKind, Rules, Vec2, World};

/// A thing in the match. The default is one that never exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity(pub(crate) u32);

impl Entity {
    pub(crate) const MATCH: Self = Self(1);
}

/// A player's place in the match, counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(pub u32);

/// A type that can be a field of a component, effect or event.
///
/// These are `i32`, `u32`, `f32`, `bool`, [`Vec2`], [`Entity`], [`Seat`], an `Option` of either,
/// [`Tick`](crate::Tick), [`Text`], [`SmallSet`](crate::SmallSet), colours, assets, arrays of all
/// these, and enums that derive it.
pub trait Field: Sized {
    /// How tools and pages read its words.
    const KIND: FieldKind;
    /// How many words it takes.
    const WORDS: usize;
    /// Reads it from exactly that many words.
    fn load(words: &[u32]) -> Self;
    /// Writes it to exactly that many words.
    fn store(&self, words: &mut [u32]);
}

/// The layout of a component, effect or event. Their derives implement it.
///
/// The name is the type's in kebab case, unless `#[retick(name = "…")]` gives another, and
/// so is each field's. Scripts that use one name share the data, so give private types a prefix,
/// as in `my-mod.charge`.
pub trait Row: Sized + 'static {
    /// The name that scripts share it by.
    const NAME: &'static str;
    #[doc(hidden)]
    const WORDS: usize;
    #[doc(hidden)]
    const FIELDS: &'static [(&'static str, FieldKind, usize)];
    #[doc(hidden)]
    fn load(words: &[u32]) -> Self;
    #[doc(hidden)]
    fn store(&self, words: &mut [u32]);
    #[doc(hidden)]
    fn with_words<R>(&self, then: impl FnOnce(&[u32]) -> R) -> R;
}

/// Data that entities carry.
///
/// ```
/// # use retick_sdk::prelude::*;
/// #[derive(Component, Default)]
/// #[retick(name = "frost.chilled")]
/// struct Chilled { until: Tick, slow: f32 }
///
/// #[derive(Component, Default)]
/// #[retick(name = "frost.weather", singleton)]
/// struct Weather { snowing: bool }
/// ```
pub trait Component: Row + Default {
    /// Whether it exists exactly once, starting from its default. See [`World::single`].
    const SINGLETON: bool;
}

/// A change that any system may post and that one system resolves.
/// Its first field is `source: Entity`.
///
/// ```
/// # use retick_sdk::prelude::*;
/// #[derive(Effect)]
/// #[retick(name = "frost.crack", budget = 4)]
/// struct Crack { source: Entity, at: Vec2 }
/// ```
pub trait Effect: Row {
    /// The most that are resolved in one frame. The rest wait their turn.
    const BUDGET: Option<u32>;
}

/// Something to show or play once, which has no bearing on the match.
pub trait Event: Row {}

/// A component, or a tuple of up to twelve.
pub trait Components {
    #[doc(hidden)]
    fn declare(rules: &mut Rules, indexes: &mut Vec<u32>);
    #[doc(hidden)]
    fn set_on(self, entity: Entity);
}

impl<C: Component> Components for C {
    fn declare(rules: &mut Rules, indexes: &mut Vec<u32>) {
        indexes.push(rules.declare_component::<C>(C::NAME));
    }

    #[track_caller]
    fn set_on(self, entity: Entity) {
        World::NOW.set_named(entity, C::NAME, &self);
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Components, $($rest: Components),*> Components for ($first, $($rest),*) {
            fn declare(rules: &mut Rules, indexes: &mut Vec<u32>) {
                $first::declare(rules, indexes);
                $($rest::declare(rules, indexes);)*
            }

            #[allow(non_snake_case)]
            #[track_caller]
            fn set_on(self, entity: Entity) {
                let ($first, $($rest),*) = self;
                $first.set_on(entity);
                $($rest.set_on(entity);)*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

/// Implements [`Field`] for a type of one word, from a function each way.
macro_rules! one_word {
    ($ty:ty, $kind:ident, $load:expr, $store:expr) => {
        impl $crate::Field for $ty {
            const KIND: $crate::FieldKind = $crate::FieldKind::$kind;
            const WORDS: usize = 1;

            #[inline]
            fn load(words: &[u32]) -> Self {
                let load: fn(u32) -> Self = $load;
                load(words[0])
            }

            #[inline]
            fn store(&self, words: &mut [u32]) {
                const STORE: fn($ty) -> u32 = $store;
                words[0] = STORE(*self);
            }
        }
    };
}
pub(crate) use one_word;

one_word!(u32, Uint, |word| word, |value| value);
one_word!(i32, Int, u32::cast_signed, i32::cast_unsigned);
one_word!(f32, Float, f32::from_bits, f32::to_bits);
one_word!(bool, Flag, |word| word != 0, u32::from);
one_word!(Entity, Entity, Entity, |entity| entity.0);
one_word!(Option<Entity>, Entity, |word| (word != 0).then_some(Entity(word)), |entity| entity
    .map_or(0, |e| e.0));
one_word!(Seat, Uint, Seat, |seat| seat.0);
one_word!(Option<Seat>, Int, |word| (word != u32::MAX).then_some(Seat(word)), |seat| seat
    .map_or(u32::MAX, |s| s.0));

impl<F: Field, const N: usize> Field for [F; N] {
    const KIND: FieldKind = F::KIND;
    const WORDS: usize = F::WORDS * N;

    #[inline]
    fn load(words: &[u32]) -> Self {
        std::array::from_fn(|index| F::load(&words[index * F::WORDS..][..F::WORDS]))
    }

    #[inline]
    fn store(&self, words: &mut [u32]) {
        for (item, words) in self.iter().zip(words.chunks_exact_mut(F::WORDS)) {
            item.store(words);
        }
    }
}

impl Field for Vec2 {
    const KIND: FieldKind = FieldKind::Float;
    const WORDS: usize = 2;

    #[inline]
    fn load(words: &[u32]) -> Self {
        Self::new(f32::from_bits(words[0]), f32::from_bits(words[1]))
    }

    #[inline]
    fn store(&self, words: &mut [u32]) {
        words[0] = self.x.to_bits();
        words[1] = self.y.to_bits();
    }
}

/// Text of at most `BYTES` bytes. Longer text is cut between characters.
/// Make one with `.into()` or [`text!`](crate::text).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Text<const BYTES: usize>([u8; BYTES]);

/// Formats a [`Text`], as `format!` does a `String`.
#[macro_export]
macro_rules! text {
    ($($format:tt)*) => { $crate::Text::from(format!($($format)*).as_str()) };
}

impl<const BYTES: usize> Text<BYTES> {
    /// The text without its padding.
    pub fn as_str(&self) -> &str {
        self.0.utf8_chunks().next().map_or("", |chunk| chunk.valid()).trim_end_matches('\0')
    }
}

impl<const BYTES: usize> Default for Text<BYTES> {
    fn default() -> Self {
        Self([0; BYTES])
    }
}

impl<const BYTES: usize> From<&str> for Text<BYTES> {
    fn from(text: &str) -> Self {
        let end = text.floor_char_boundary(BYTES);
        let mut bytes = [0; BYTES];
        bytes[..end].copy_from_slice(&text.as_bytes()[..end]);
        Self(bytes)
    }
}

impl<const BYTES: usize> fmt::Display for Text<BYTES> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

impl<const BYTES: usize> fmt::Debug for Text<BYTES> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

impl<const BYTES: usize> Field for Text<BYTES> {
    const KIND: FieldKind = FieldKind::Text;
    const WORDS: usize = BYTES.div_ceil(4);

    fn load(words: &[u32]) -> Self {
        Self(std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4]))
    }

    fn store(&self, words: &mut [u32]) {
        for (word, bytes) in words.iter_mut().zip(self.0.chunks(4)) {
            *word = bytes.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;
    use crate::{FieldKind, Row};

    #[derive(Field, Clone, Copy, Debug, Default, PartialEq)]
    enum Stance {
        #[default]
        Low,
        High,
    }

    #[derive(Component, Debug, Default, PartialEq)]
    struct SwordArm {
        reach: Vec2,
        last_blow: i32,
        stance: Stance,
        foe: Option<Entity>,
        motto: Text<5>,
    }

    #[test]
    fn a_struct_is_laid_out_field_by_field() {
        let arm = SwordArm {
            reach: vec2(1.0, -2.0),
            last_blow: -1,
            stance: Stance::High,
            foe: None,
            motto: "abcde".into(),
        };
        let words = arm.with_words(<[u32]>::to_vec);
        assert_eq!(words, [0x3f80_0000, 0xc000_0000, u32::MAX, 1, 0, 0x6463_6261, 0x65]);
        assert_eq!(SwordArm::load(&words), arm);
        assert_eq!(SwordArm::NAME, "sword-arm");
        assert_eq!(SwordArm::FIELDS[1], ("last-blow", FieldKind::Int, 1));
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(Text::<4>::from("aé€").as_str(), "aé");
    }
}

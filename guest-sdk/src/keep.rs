//! Private state that outlives a live swap.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use crate::bindings::handover::Item;
use crate::{Entity, Field, Seat, Text, Tick, Vec2};

/// A static that the script's next version takes over in a live swap. Other statics start afresh.
///
/// A struct is carried field by field, by name. A field that is new, or whose type has changed, has
/// its default.
///
/// ```
/// # use retick_sdk::prelude::*;
/// # use std::collections::HashMap;
/// #[derive(Keep, Default)]
/// struct Streaks { longest: u32, by_seat: HashMap<Seat, u32> }
///
/// static STREAKS: Kept<Streaks> = Kept::new("streaks");
///
/// fn rules(rules: &mut Rules) {
///     rules.keep(&STREAKS);
/// }
///
/// STREAKS.with(|streaks| streaks.longest += 1);
/// assert_eq!(STREAKS.with(|streaks| streaks.longest), 1);
/// ```
pub struct Kept<T> {
    name: &'static str,
    value: Mutex<Option<T>>,
}

impl<T: Default> Kept<T> {
    /// One with its default value, under the name that later versions know it by.
    pub const fn new(name: &'static str) -> Self {
        Self { name, value: Mutex::new(None) }
    }

    /// Reads or changes the value. `act` must not use this same static.
    pub fn with<R>(&self, act: impl FnOnce(&mut T) -> R) -> R {
        act(self.value.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default())
    }
}

/// A type that can be [`Kept`]: numbers, `bool`, `String`, [`Text`], [`Vec2`], [`Entity`],
/// [`Seat`], [`Tick`], enums that derive [`Field`], structs that derive this, and options, pairs,
/// arrays and collections of them.
pub trait Keep: Sized {
    #[doc(hidden)]
    fn shape() -> String;
    #[doc(hidden)]
    fn write(&self, bytes: &mut Vec<u8>);
    #[doc(hidden)]
    fn read(bytes: &mut &[u8]) -> Option<Self>;
    #[doc(hidden)]
    fn parts(&mut self, path: &str, visit: &mut dyn FnMut(&str, &mut dyn Part)) {
        visit(path, self);
    }
}

/// What is handed over as one item.
#[doc(hidden)]
pub trait Part {
    fn save(&self, name: &str) -> Item;
    fn load(&mut self, bytes: &[u8]);
}

impl<T: Keep> Part for T {
    fn save(&self, name: &str) -> Item {
        let mut data = Vec::new();
        self.write(&mut data);
        Item { name: name.into(), shape: T::shape(), data }
    }

    fn load(&mut self, mut bytes: &[u8]) {
        *self = T::read(&mut bytes)
            .expect("the last version's state does not have the shape that it claims");
    }
}

type Visitor = Box<dyn Fn(&mut dyn FnMut(&str, &mut dyn Part))>;

thread_local! {
    static KEPT: RefCell<Vec<(&'static str, Visitor)>> = const { RefCell::new(Vec::new()) };
}

pub fn register<T: Keep + Default>(kept: &'static Kept<T>) {
    KEPT.with_borrow_mut(|all| {
        all.retain(|(name, _)| *name != kept.name);
        all.push((kept.name, Box::new(|visit| kept.with(|value| value.parts(kept.name, visit)))));
    });
}

fn each_part(visit: &mut dyn FnMut(&str, &mut dyn Part)) {
    KEPT.with_borrow(|all| all.iter().for_each(|(_, visitor)| visitor(visit)));
}

pub fn save() -> Vec<Item> {
    let mut items = Vec::new();
    each_part(&mut |name, part| items.push(part.save(name)));
    items
}

pub fn load(items: &[Item]) {
    each_part(&mut |name, part| {
        items.iter().filter(|item| item.name == name).for_each(|item| part.load(&item.data))
    });
}

#[doc(hidden)]
pub fn shape_of_field<F: Field>() -> String {
    format!("{}x{}", F::KIND as u8, F::WORDS)
}

#[doc(hidden)]
pub fn write_field<F: Field>(field: &F, bytes: &mut Vec<u8>) {
    let mut words = vec![0; F::WORDS];
    field.store(&mut words);
    for word in &words {
        word.write(bytes);
    }
}

#[doc(hidden)]
pub fn read_field<F: Field>(bytes: &mut &[u8]) -> Option<F> {
    Some(F::load(&(0..F::WORDS).map(|_| u32::read(bytes)).collect::<Option<Vec<_>>>()?))
}

#[doc(hidden)]
#[macro_export]
macro_rules! __keep_field {
    ($ty:ty $(, $($generics:tt)*)?) => {
        impl<$($($generics)*)?> $crate::Keep for $ty {
            fn shape() -> String {
                $crate::__private::shape_of_field::<Self>()
            }
            fn write(&self, bytes: &mut Vec<u8>) {
                $crate::__private::write_field(self, bytes);
            }
            fn read(bytes: &mut &[u8]) -> Option<Self> {
                $crate::__private::read_field(bytes)
            }
        }
    };
}

__keep_field!(bool);
__keep_field!(Entity);
__keep_field!(Seat);
__keep_field!(Tick);
__keep_field!(Vec2);
__keep_field!(Text<BYTES>, const BYTES: usize);

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        impl Keep for $ty {
            fn shape() -> String {
                stringify!($ty).into()
            }

            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(bytes.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 f32 f64);

/// Every collection has the shape of a list, so that a script can change one for another.
macro_rules! collections {
    ($([$($generics:tt)*] $ty:ty, $item:ty, |$each:pat_param, $bytes:ident| $write:expr;)*) => {$(
        impl<$($generics)*> Keep for $ty {
            fn shape() -> String {
                format!("[{}]", <$item>::shape())
            }

            fn write(&self, $bytes: &mut Vec<u8>) {
                self.len().write($bytes);
                self.iter().for_each(|$each| $write);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                (0..usize::read(bytes)?).map(|_| <$item>::read(bytes)).collect()
            }
        }
    )*};
}

collections! {
    [T: Keep] Vec<T>, T, |item, bytes| item.write(bytes);
    [T: Keep] VecDeque<T>, T, |item, bytes| item.write(bytes);
    [T: Keep + Ord] BTreeSet<T>, T, |item, bytes| item.write(bytes);
    [T: Keep + Eq + Hash] HashSet<T>, T, |item, bytes| item.write(bytes);
    [K: Keep + Ord, V: Keep] BTreeMap<K, V>, (K, V), |(key, value), bytes| write_pair(key, value, bytes);
    [K: Keep + Eq + Hash, V: Keep] HashMap<K, V>, (K, V), |(key, value), bytes| write_pair(key, value, bytes);
}

fn write_pair(first: &impl Keep, second: &impl Keep, bytes: &mut Vec<u8>) {
    first.write(bytes);
    second.write(bytes);
}

impl<A: Keep, B: Keep> Keep for (A, B) {
    fn shape() -> String {
        format!("({}, {})", A::shape(), B::shape())
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        write_pair(&self.0, &self.1, bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

impl<T: Keep, const N: usize> Keep for [T; N] {
    fn shape() -> String {
        format!("[{}; {N}]", T::shape())
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        for item in self {
            item.write(bytes);
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        (0..N).map(|_| T::read(bytes)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

impl<T: Keep> Keep for Option<T> {
    fn shape() -> String {
        format!("{}?", T::shape())
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        self.is_some().write(bytes);
        if let Some(value) = self {
            value.write(bytes);
        }
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        if bool::read(bytes)? { T::read(bytes).map(Some) } else { Some(None) }
    }
}

impl Keep for String {
    fn shape() -> String {
        "text".into()
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        self.len().write(bytes);
        bytes.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::read(bytes)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prelude::*;

    #[derive(Field, Clone, Copy, Debug, Default, PartialEq)]
    enum Mood {
        #[default]
        Calm,
        Cross,
    }

    #[derive(Keep, Clone, Debug, Default, PartialEq)]
    struct Grudge {
        foe: Option<Entity>,
        mood: Mood,
    }

    #[derive(Keep, Clone, Debug, Default, PartialEq)]
    struct Memory {
        worst: Grudge,
        by_seat: HashMap<Seat, Vec<Grudge>>,
        motto: String,
        path: [(Vec2, i64); 2],
    }

    #[test]
    fn a_struct_is_handed_over_field_by_field() {
        static MEMORY: Kept<Memory> = Kept::new("memory");
        let worst = Grudge { foe: Some(Entity(7)), mood: Mood::Cross };
        let by_seat = [(Seat(1), vec![Grudge::default(), worst.clone()])].into();
        let memory = Memory {
            worst,
            by_seat,
            motto: "né".into(),
            path: [(vec2(1.0, 2.0), -3), (Vec2::Y, 1 << 40)],
        };
        register(&MEMORY);
        MEMORY.with(|kept| *kept = memory.clone());
        let items = save();
        let names: Vec<_> = items.iter().map(|item| &item.name).collect();
        assert_eq!(
            names,
            [
                "memory.worst.foe",
                "memory.worst.mood",
                "memory.by-seat",
                "memory.motto",
                "memory.path"
            ]
        );

        MEMORY.with(std::mem::take);
        load(&items[1..]);
        let worst = Grudge { foe: None, ..memory.worst };
        assert_eq!(MEMORY.with(std::mem::take), Memory { worst, ..memory });
    }
}

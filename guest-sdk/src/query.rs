//! A system's tuple, as typed rows.

#![allow(unsafe_code, reason = "a query borrows its rows, and its type has no lifetime")]

use std::marker::PhantomData;
use std::{ptr, slice};

use crate::bindings::declarations::Column;
use crate::runner::ColumnShape;
use crate::{Component, Entity, Rules};

/// Every entity that has all the components of `T`, in order of creation.
///
/// `T` is a reference to a component or a tuple of up to eight, and the system's signature is its
/// declaration: `&mut` writes and `&` reads. The changes are stored when the system returns, so
/// until then [`World::get`](crate::World::get) gives the rows as the system found them.
///
/// ```
/// # use retick_sdk::prelude::*;
/// fn drift(world: World, bodies: &mut Query<(&mut Position, &Velocity)>) {
///     let dt = world.dt();
///     bodies.each(|_, (position, velocity)| position.at += velocity.per_second * dt);
/// }
/// ```
pub struct Query<T> {
    entities: &'static [u32],
    /// One after another.
    columns: &'static mut [u32],
    tuple: PhantomData<T>,
}

impl<T: Tuple> Query<T> {
    /// Lends a system the query over words that hold so many ids, and then each column.
    pub(crate) fn lend(entities: usize, words: &mut [u32], system: impl FnOnce(&mut Self)) {
        // SAFETY: the query ends with this function. A script cannot make another to swap it with,
        // and no method gives out a borrow for longer than that of the query.
        let words = unsafe { &mut *ptr::from_mut(words) };
        let (entities, columns) = words.split_at_mut(entities);
        system(&mut Self { entities, columns, tuple: PhantomData });
    }

    /// Calls `visit` for each entity.
    #[inline]
    pub fn each(&mut self, visit: impl FnMut(Entity, T::Item<'_>)) {
        T::each(self.entities, self.columns, visit);
    }

    /// Calls `visit` for one entity, if it is here.
    pub fn with<R>(&mut self, entity: Entity, visit: impl FnOnce(T::Item<'_>) -> R) -> Option<R> {
        let row = self.entities.binary_search(&entity.0).ok()?;
        Some(T::one(row, self.entities.len(), self.columns, visit))
    }

    /// The entities, without their rows.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = Entity> + use<'_, T> {
        self.entities.iter().copied().map(Entity)
    }
}

/// What a [`Query`] can ask for.
pub trait Tuple {
    /// The same references, for one entity.
    type Item<'a>;
    #[doc(hidden)]
    const COLUMNS: &'static [ColumnShape];
    #[doc(hidden)]
    fn declare(rules: &mut Rules) -> Vec<Column>;
    #[doc(hidden)]
    fn each(entities: &[u32], columns: &mut [u32], visit: impl FnMut(Entity, Self::Item<'_>));
    #[doc(hidden)]
    fn one<R>(
        row: usize,
        rows: usize,
        columns: &mut [u32],
        visit: impl FnOnce(Self::Item<'_>) -> R,
    ) -> R;
}

/// One member of a tuple: `&C` or `&mut C`.
pub trait Member {
    type Data: Component;
    type Item<'a>;
    const WRITE: bool;
    fn lend(data: &mut Self::Data) -> Self::Item<'_>;
}

impl<C: Component> Member for &C {
    type Data = C;
    type Item<'a> = &'a C;
    const WRITE: bool = false;

    fn lend(data: &mut C) -> &C {
        data
    }
}

impl<C: Component> Member for &mut C {
    type Data = C;
    type Item<'a> = &'a mut C;
    const WRITE: bool = true;

    fn lend(data: &mut C) -> &mut C {
        data
    }
}

/// Calls `$visit` with each member's row, taken from the words that its name is bound to.
macro_rules! visit_rows {
    ($($member:ident)+, |$item:ident| $visit:expr) => {{
        $(let mut $member = (<$member::Data as crate::Row>::load($member), $member);)+
        let $item = ($($member::lend(&mut $member.0)),+);
        let result = $visit;
        $(if $member::WRITE { crate::Row::store(&$member.0, $member.1) })+
        result
    }};
}

/// Zips some iterators, or gives the pattern that takes their items apart.
macro_rules! zipped {
    ($(@pattern)? $last:ident) => { $last };
    (@pattern $first:ident $($rest:ident)+) => { ($first, zipped!(@pattern $($rest)+)) };
    ($first:ident $($rest:ident)+) => { $first.zip(zipped!($($rest)+)) };
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@impl $first $($rest)*);
        tuples!($($rest)*);
    };
    (@impl $($member:ident)+) => {
        #[allow(non_snake_case, unused_parens)]
        impl<$($member: Member),+> Tuple for ($($member),+) {
            type Item<'a> = ($($member::Item<'a>),+);
            const COLUMNS: &'static [ColumnShape] = &[$(ColumnShape {
                width: <$member::Data as crate::Row>::WORDS,
                is_written: $member::WRITE,
            }),+];

            fn declare(rules: &mut Rules) -> Vec<Column> {
                vec![$(Column {
                    component: rules.declare_component::<$member::Data>(<$member::Data as crate::Row>::NAME),
                    write: $member::WRITE,
                }),+]
            }

            #[inline]
            fn each(entities: &[u32], mut columns: &mut [u32], mut visit: impl FnMut(Entity, Self::Item<'_>)) {
                // Zipped rows compile to a loop without bounds checks, which can be vectorised.
                $(let $member = take_rows::<$member::Data>(&mut columns, entities.len());)+
                for (entity, zipped!(@pattern $($member)+)) in entities.iter().zip(zipped!($($member)+)) {
                    visit_rows!($($member)+, |item| visit(Entity(*entity), item));
                }
            }

            fn one<R>(row: usize, rows: usize, mut columns: &mut [u32], visit: impl FnOnce(Self::Item<'_>) -> R) -> R {
                $(let $member = take_column::<$member::Data>(&mut columns, rows);)+
                $(let $member = &mut $member[row * <$member::Data as crate::Row>::WORDS..];)+
                visit_rows!($($member)+, |item| visit(item))
            }
        }
    };
}

tuples!(A B C D E F G H);

/// Takes the first column, which has so many rows, from some that lie one after another.
#[inline]
fn take_column<'a, C: Component>(columns: &mut &'a mut [u32], rows: usize) -> &'a mut [u32] {
    columns.split_off_mut(..rows * C::WORDS).expect("the host sends every column")
}

/// The same, row by row. `chunks_exact_mut` cannot do that for a marker, whose rows have no words.
#[inline]
fn take_rows<'a, C: Component>(
    columns: &mut &'a mut [u32],
    rows: usize,
) -> impl Iterator<Item = &'a mut [u32]> + use<'a, C> {
    let start = take_column::<C>(columns, rows).as_mut_ptr();
    // SAFETY: each row lies within the column, and is given out once.
    (0..rows)
        .map(move |row| unsafe { slice::from_raw_parts_mut(start.add(row * C::WORDS), C::WORDS) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::{Actor, Body, Owner};

    #[test]
    fn rows_are_changed_where_they_are() {
        let mut words = [4, 9, 0, 5, 1, 6, 0, 0];
        Query::<(&Owner, &mut Actor, &mut Body)>::lend(2, &mut words, |query| {
            query.each(|_, (owner, _, body)| body.radius = owner.team as f32);
            assert_eq!(query.with(Entity(9), |(_, _, body)| body.radius *= 2.0), Some(()));
            assert_eq!(query.with(Entity(5), |_| ()), None);
        });
        assert_eq!(words, [4, 9, 0, 5, 1, 6, 5f32.to_bits(), 12f32.to_bits()]);
    }
}

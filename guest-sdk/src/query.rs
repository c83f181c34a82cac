//! A system's tuple, as typed rows.

use std::marker::PhantomData;

use crate::bindings::declarations::Column;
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
    entities: Vec<u32>,
    columns: Vec<Vec<u32>>,
    tuple: PhantomData<T>,
}

impl<T: Tuple> Query<T> {
    pub(crate) fn new(entities: Vec<u32>, columns: Vec<Vec<u32>>) -> Self {
        Self { entities, columns, tuple: PhantomData }
    }

    /// Calls `visit` for each entity.
    #[inline]
    pub fn each(&mut self, visit: impl FnMut(Entity, T::Item<'_>)) {
        T::each(&self.entities, &mut self.columns, visit);
    }

    /// Calls `visit` for one entity, if it is here.
    pub fn with<R>(&mut self, entity: Entity, visit: impl FnOnce(T::Item<'_>) -> R) -> Option<R> {
        let row = self.entities.binary_search(&entity.0).ok()?;
        Some(T::one(row, &mut self.columns, visit))
    }

    /// The entities, without their rows.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = Entity> + use<'_, T> {
        self.entities.iter().copied().map(Entity)
    }

    pub(crate) fn into_written(mut self) -> Vec<Vec<u32>> {
        let mut written = T::WRITTEN.iter();
        self.columns.retain_mut(|column| {
            let words = written.next().copied().flatten();
            words.inspect(|words| column.truncate(words * self.entities.len())).is_some()
        });
        self.columns
    }
}

/// What a [`Query`] can ask for.
pub trait Tuple {
    /// The same references, for one entity.
    type Item<'a>;
    /// For each member that is written, its number of words.
    #[doc(hidden)]
    const WRITTEN: &'static [Option<usize>];
    #[doc(hidden)]
    fn declare(rules: &mut Rules) -> Vec<Column>;
    #[doc(hidden)]
    fn each(entities: &[u32], columns: &mut [Vec<u32>], visit: impl FnMut(Entity, Self::Item<'_>));
    #[doc(hidden)]
    fn one<R>(row: usize, columns: &mut [Vec<u32>], visit: impl FnOnce(Self::Item<'_>) -> R) -> R;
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
            const WRITTEN: &'static [Option<usize>] =
                &[$(if $member::WRITE { Some(<$member::Data as crate::Row>::WORDS) } else { None }),+];

            fn declare(rules: &mut Rules) -> Vec<Column> {
                vec![$(Column {
                    component: rules.declare_component::<$member::Data>(<$member::Data as crate::Row>::NAME),
                    write: $member::WRITE,
                }),+]
            }

            #[inline]
            fn each(entities: &[u32], columns: &mut [Vec<u32>], mut visit: impl FnMut(Entity, Self::Item<'_>)) {
                let [$($member),+] = columns else { unreachable!("the host sends every column") };
                // Zipped chunks compile to a loop without bounds checks, which can be vectorised.
                $(let $member = rows_of::<$member::Data>($member, entities.len());)+
                for (entity, zipped!(@pattern $($member)+)) in entities.iter().zip(zipped!($($member)+)) {
                    visit_rows!($($member)+, |item| visit(Entity(*entity), item));
                }
            }

            fn one<R>(row: usize, columns: &mut [Vec<u32>], visit: impl FnOnce(Self::Item<'_>) -> R) -> R {
                let [$($member),+] = columns else { unreachable!("the host sends every column") };
                $(let $member = &mut $member[row * <$member::Data as crate::Row>::WORDS..];)+
                visit_rows!($($member)+, |item| visit(item))
            }
        }
    };
}

tuples!(A B C D E F G H);

/// A column's rows. A marker's have no words, so it gets one of padding for each.
#[inline]
fn rows_of<C: Component>(
    column: &mut Vec<u32>,
    count: usize,
) -> std::slice::ChunksExactMut<'_, u32> {
    if C::WORDS == 0 {
        column.resize(count, 0);
    }
    column.chunks_exact_mut(C::WORDS.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::{Actor, Body, Owner};

    #[test]
    fn only_written_columns_go_back() {
        let columns = vec![vec![0, 5, 1, 6], vec![], vec![0, 0]];
        let mut query = Query::<(&Owner, &mut Actor, &mut Body)>::new(vec![4, 9], columns);
        query.each(|_, (owner, _, body)| body.radius = owner.team as f32);
        assert_eq!(query.with(Entity(9), |(_, _, body)| body.radius *= 2.0), Some(()));
        assert_eq!(query.with(Entity(5), |_| ()), None);
        assert_eq!(query.into_written(), [vec![], vec![5f32.to_bits(), 12f32.to_bits()]]);
    }
}

//! Naming those who may see a secret.

use crate::common::Secret;
use crate::{Field, FieldKind, Seat};

/// Some of the numbers from 0 to 63, such as seats or teams.
///
/// ```
/// # use retick_sdk::SmallSet;
/// let seats: SmallSet = [0, 40].into_iter().collect();
/// assert!(seats.with(3).without(0).iter().eq([3, 40]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SmallSet(u64);

impl SmallSet {
    /// No number.
    pub const EMPTY: Self = Self(0);
    /// Every number.
    pub const ALL: Self = Self(u64::MAX);

    /// The same set with this number too, which must be below 64.
    #[must_use]
    #[track_caller]
    pub const fn with(self, number: u32) -> Self {
        assert!(number < 64, "a set holds only the numbers from 0 to 63");
        Self(self.0 | 1 << number)
    }

    /// The same set without this number.
    #[must_use]
    pub const fn without(self, number: u32) -> Self {
        Self(self.0 & !1u64.unbounded_shl(number))
    }

    /// Whether it has this number.
    pub const fn contains(self, number: u32) -> bool {
        self.0.unbounded_shr(number) & 1 == 1
    }

    /// Its numbers, in rising order.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..64).filter(move |number| self.contains(*number))
    }
}

impl FromIterator<u32> for SmallSet {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        numbers.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl Field for SmallSet {
    const KIND: FieldKind = FieldKind::Uint;
    const WORDS: usize = 2;

    fn load(words: &[u32]) -> Self {
        Self(u64::from(words[0]) | u64::from(words[1]) << 32)
    }

    fn store(&self, words: &mut [u32]) {
        words[0] = self.0 as u32;
        words[1] = (self.0 >> 32) as u32;
    }
}

/// The default is a secret from everyone.
impl Secret {
    /// A secret that one seat sees.
    #[track_caller]
    pub const fn to_seat(seat: Seat) -> Self {
        Self { seats: SmallSet::EMPTY.with(seat.0), teams: SmallSet::EMPTY }
    }

    /// A secret that one team sees.
    #[track_caller]
    pub const fn to_team(team: u32) -> Self {
        Self { seats: SmallSet::EMPTY, teams: SmallSet::EMPTY.with(team) }
    }
}

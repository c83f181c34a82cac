//! What a player brings to a match.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The most options that a game has.
pub const MAX_OPTIONS: usize = 8;
/// The most that a player picks for one option.
pub const MAX_PICKS: usize = 64;
/// The most numbers in a record.
pub const MAX_TALLIES: usize = 32;
/// The longest name of an option, a choice or a number in a record, in bytes.
pub const MAX_KEY_BYTES: usize = 32;
/// No number in a record is further from 0, so that every language can hold it.
pub const MAX_TALLY: i64 = (1 << 53) - 1;
const MAX_OWNER_BYTES: usize = 64;

/// What a player has picked, by the name of the option.
pub type Options = BTreeMap<String, Vec<String>>;
/// The numbers that a mod keeps for one player from match to match, by name.
pub type Record = BTreeMap<String, i64>;

/// What a player brings to a match. Every machine that runs the match knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// What they have picked.
    pub options: Options,
    /// Their rating in the game's mod.
    pub rating: Option<f32>,
    /// A number that those who queued together have in common.
    pub party: Option<u32>,
    /// Their record in the game's mod.
    pub record: Record,
    /// Whose record it is, in up to 64 bytes. Scripts do not see this, and it comes back with the
    /// changes that they make.
    pub owner: Option<String>,
}

// A match takes no profile whose rating is NaN.
impl Eq for Profile {}

/// Why a profile is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProfileError {
    #[error("a player has at most {MAX_OPTIONS} options, each with at most {MAX_PICKS} picks")]
    Options,
    #[error("a record has at most {MAX_TALLIES} numbers, each within {MAX_TALLY} of 0")]
    Record,
    #[error(
        "the name of an option, a choice or a number in a record is 1 to {MAX_KEY_BYTES} of the \
         characters a-z, 0-9, `-`, `_` and `.`"
    )]
    Key,
    #[error("a rating is a finite number")]
    Rating,
    #[error("a record's owner is named in at most {MAX_OWNER_BYTES} bytes")]
    Owner,
}

impl Profile {
    /// Checks the limits, as a profile may come from a file or a packet.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), ProfileError> {
        let Self { options, rating, record, owner, .. } = self;
        if options.len() > MAX_OPTIONS || options.values().any(|picks| picks.len() > MAX_PICKS) {
            return Err(ProfileError::Options);
        }
        let is_too_far = |value: &i64| !(-MAX_TALLY..=MAX_TALLY).contains(value);
        if record.len() > MAX_TALLIES || record.values().any(is_too_far) {
            return Err(ProfileError::Record);
        }
        for key in options.keys().chain(options.values().flatten()).chain(record.keys()) {
            check_key(key)?;
        }
        if rating.is_some_and(|rating| !rating.is_finite()) {
            return Err(ProfileError::Rating);
        }
        if owner.as_ref().is_some_and(|owner| owner.len() > MAX_OWNER_BYTES) {
            return Err(ProfileError::Owner);
        }
        Ok(())
    }
}

/// Checks the name of an option, a choice or a number in a record.
pub fn check_key(key: &str) -> Result<(), ProfileError> {
    if crate::text::is_plain_name(key, MAX_KEY_BYTES) { Ok(()) } else { Err(ProfileError::Key) }
}

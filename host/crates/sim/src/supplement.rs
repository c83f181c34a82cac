//! The parts of a launch that most launches lack.

use retick_core::content::ContentHash;
use retick_core::log::Seat;
use retick_core::profile::Profile;
use serde::{Deserialize, Serialize};

use crate::Launch;

/// A launch is known by the hash of its bytes. So one that has none of this but a lineage is stored
/// as simulation version 1 stored it, which had only that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Supplement {
    /// Set if this is the launch of a swap.
    pub lineage: Option<Lineage>,
    /// By seat. Seats past the end have the default.
    pub profiles: Vec<Profile>,
    pub is_secret: bool,
    /// Whether a server shows the recording to its admin alone.
    pub hides_recording: bool,
}

/// Where the launch of a swap comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// The launch that the match began with.
    pub first: ContentHash,
    /// The launch that this one replaces.
    pub last: ContentHash,
    /// The names of its controls, which keep their positions.
    pub controls: Vec<String>,
}

/// postcard writes the first two cases as it does those of an `Option`.
#[derive(Serialize, Deserialize)]
enum Stored {
    Nothing,
    Lineage(Lineage),
    Whole(Option<Lineage>, Vec<Profile>, bool, bool),
}

impl From<Supplement> for Stored {
    fn from(supplement: Supplement) -> Self {
        let Supplement { lineage, profiles, is_secret, hides_recording } = supplement;
        if profiles.is_empty() && !is_secret && !hides_recording {
            lineage.map_or(Self::Nothing, Self::Lineage)
        } else {
            Self::Whole(lineage, profiles, is_secret, hides_recording)
        }
    }
}

impl From<Stored> for Supplement {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Nothing => Self::default(),
            Stored::Lineage(lineage) => Self { lineage: Some(lineage), ..Self::default() },
            Stored::Whole(lineage, profiles, is_secret, hides_recording) => {
                Self { lineage, profiles, is_secret, hides_recording }
            }
        }
    }
}

impl Launch {
    /// Whether its scripts keep secrets from players. No peer can then join the match, and its seed
    /// must be one that nobody can guess.
    pub fn is_secret(&self) -> bool {
        self.supplement.is_secret
    }

    /// What the player who begins in a seat brings.
    pub fn profile(&self, seat: Seat) -> &Profile {
        static EMPTY: std::sync::LazyLock<Profile> = std::sync::LazyLock::new(Profile::default);
        self.supplement.profiles.get(seat.index()).unwrap_or(&EMPTY)
    }

    /// The same, for changing. It begins with the defaults of the game's options.
    pub fn profile_mut(&mut self, seat: Seat) -> &mut Profile {
        let profiles = &mut self.supplement.profiles;
        if profiles.len() <= seat.index() {
            profiles.resize(seat.index() + 1, Profile::default());
        }
        &mut profiles[seat.index()]
    }

    /// What players know the match by. With the true id, they could test guesses at its secrets.
    #[doc(hidden)]
    pub fn public_id(&self) -> ContentHash {
        if !self.is_secret() {
            return self.id();
        }
        ContentHash::of(&crate::format::encode(&(&self.variant, &self.map, &self.players)))
    }
}

//! Who waits, and what they ask for.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use retick_core::log::MAX_SEATS;
use retick_core::profile::{Options, Profile};
use retick_core::text::same_name;
use retick_library::{LineUp, PlayerOption};
use retick_script::Mode;
use serde::{Deserialize, Serialize};

use crate::{Listing, Rating, RoomId, Wish};

/// The most wishes in an order, and the most variants, sizes or extras.
pub const MAX_WISHES: usize = 64;

/// The longest deadline.
pub const MAX_DEADLINE: Duration = Duration::from_secs(366 * 86_400);

/// Team games of up to so many seats are small.
const SMALL_TEAMS_SEATS: usize = 6;

/// Tells tickets apart. The caller chooses it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TicketId(pub u64);

/// Tells people apart, from one ticket to the next. The caller chooses it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PlayerId(pub u64);

/// A request for a match, from one person or from a party.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// Which ticket it is.
    pub id: TicketId,
    /// Who is on it. They get one match, and in a team game one team.
    pub members: Vec<Member>,
    /// What they all ask for.
    pub order: Order,
    /// How long it has waited already. It is up to date in a ticket that the queue gives back.
    #[serde(with = "seconds")]
    pub waited: Duration,
}

/// What a person has picked for each game, by the name of the variant.
pub type OptionsByVariant = BTreeMap<String, Options>;

/// A person on a ticket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Who.
    pub id: PlayerId,
    /// The name to show.
    pub name: String,
    /// By the name of the mod. Where there is none, a newcomer's applies.
    pub ratings: BTreeMap<String, Rating>,
    /// What they have picked. Options that are left out take their defaults.
    #[serde(default)]
    pub options: OptionsByVariant,
}

/// What someone asks of the queue. All but the wishes' weights and the deadline are filters, which
/// never relax.
///
/// It reads and prints as text, as in `FFA +4, water map forbidden, deadline 120`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Order {
    /// What would make a game better or worse.
    pub wishes: Vec<Wish>,
    /// How long the threshold takes to fall to 0.
    #[serde(with = "seconds")]
    pub deadline: Duration,
    /// The variants that will do, or none for any.
    pub variants: Vec<String>,
    /// The sizes that will do, or none for any.
    pub sizes: Vec<Size>,
    /// The extras that a variant must have, or must lack. `ranked` is one.
    pub extras: BTreeMap<String, bool>,
    /// The only room that will do, for someone who has joined it directly.
    pub room: Option<RoomId>,
    /// At the deadline, start with computer players in the spare seats.
    pub fill: bool,
    /// Never start a match whose other players are all computers.
    pub never_alone: bool,
    /// Take over a computer's seat in a running match, if its game is good enough.
    pub drop_in: bool,
    /// Count as ready without being asked.
    pub always_ready: bool,
}

/// The sizes of game that the simple mode tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Size {
    /// One against one.
    #[serde(rename = "1v1")]
    Duel,
    /// Teams, with up to six seats in all.
    SmallTeams,
    /// Teams, with more.
    BigTeams,
    /// Each against all.
    Ffa,
}

/// Why a ticket, or the text of an order, was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TicketError {
    /// As many tickets wait as are allowed.
    #[error("the queue is full, with {0} waiting; try again soon")]
    Full(usize),
    /// The ticket has been found a match, and cannot be changed now.
    #[error("a match has been found already; accept it or decline it")]
    Matched,
    /// Its wishes are new, and only some could be scored within the
    /// [rate](crate::QueueOptions::scoring_rate). Only [`arrange`](crate::Queue::arrange) gives
    /// this, and gets further with each call.
    #[error("the wishes are still being scored; try again in a moment")]
    Unscored,
    /// One of its members is on another ticket.
    #[error("{0} is in the queue already")]
    Twice(String),
    /// It names an attribute, a variant, an extra or a room that is not on offer.
    #[error("{0}")]
    Unknown(String),
    /// A wish has the wrong weight or form.
    #[error("the wish `{wish}` {problem}")]
    BadWish {
        /// The wish, as text.
        wish: String,
        /// What is wrong with it.
        problem: String,
    },
    /// It is past a limit, or makes no sense.
    #[error("{0}")]
    Invalid(String),
}

impl Ticket {
    /// A ticket that has not waited yet.
    pub fn new(id: TicketId, members: Vec<Member>, order: Order) -> Self {
        Self { id, members, order, waited: Duration::ZERO }
    }

    pub(super) fn check_limits(&self) -> Result<(), TicketError> {
        let Order { wishes, variants, sizes, extras, deadline, .. } = &self.order;
        let invalid = |why: String| Err(TicketError::Invalid(why));
        if !(1..=MAX_SEATS).contains(&self.members.len()) {
            return invalid(format!("a ticket is for 1 to {MAX_SEATS} people"));
        }
        let lengths = [wishes.len(), variants.len(), sizes.len(), extras.len()];
        if lengths.iter().any(|length| *length > MAX_WISHES) {
            return invalid(format!(
                "a ticket may have at most {MAX_WISHES} wishes, and as many ticks of each kind"
            ));
        }
        if *deadline > MAX_DEADLINE {
            return invalid("the deadline must be within a year".into());
        }
        let is_finite = |rating: &Rating| rating.mean.is_finite() && rating.deviation.is_finite();
        if !self.members.iter().flat_map(|member| member.ratings.values()).all(is_finite) {
            return invalid("a rating must be a finite number".into());
        }
        for wish in wishes {
            wish.check_limits()?;
        }
        Ok(())
    }
}

impl Member {
    /// A person with no ratings.
    pub fn new(id: PlayerId, name: impl Into<String>) -> Self {
        Self { id, name: name.into(), ratings: BTreeMap::new(), options: BTreeMap::new() }
    }

    /// What they bring to a game, but for their party and their record.
    #[doc(hidden)]
    pub fn profile(&self, listing: &Listing) -> Profile {
        self.profile_in(&listing.name, &listing.mod_name, &listing.options)
    }

    pub(crate) fn profile_in(
        &self,
        variant: &str,
        mod_name: &str,
        options: &[PlayerOption],
    ) -> Profile {
        let none = Options::new();
        let picks = self.options.iter().find(|(name, _)| same_name(name, variant));
        let mut profile = Profile::default();
        profile.options =
            PlayerOption::complete_leniently(options, picks.map_or(&none, |(_, picks)| picks));
        profile.rating = Some(self.rating(mod_name).mean as f32);
        profile
    }

    /// Their rating in a mod.
    pub fn rating(&self, mod_name: &str) -> Rating {
        self.ratings.get(mod_name).copied().unwrap_or_default()
    }
}

impl Default for Order {
    /// Any game with people alone, and a deadline of two minutes.
    fn default() -> Self {
        Self {
            wishes: Vec::new(),
            deadline: Duration::from_secs(120),
            variants: Vec::new(),
            sizes: Vec::new(),
            extras: BTreeMap::new(),
            room: None,
            fill: false,
            never_alone: false,
            drop_in: false,
            always_ready: false,
        }
    }
}

impl Size {
    /// Every size.
    #[doc(hidden)]
    pub const ALL: [Self; 4] = [Self::Duel, Self::SmallTeams, Self::BigTeams, Self::Ffa];

    /// The size of a line-up.
    pub fn of(line_up: &LineUp) -> Self {
        match line_up.mode {
            Mode::Duel => Self::Duel,
            Mode::Ffa => Self::Ffa,
            _ if line_up.seats() <= SMALL_TEAMS_SEATS => Self::SmallTeams,
            _ => Self::BigTeams,
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Duel => "1v1",
            Self::SmallTeams => "small teams",
            Self::BigTeams => "big teams",
            Self::Ffa => "ffa",
        })
    }
}

/// A duration as a number of seconds.
mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(duration.as_secs_f64())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
            .map_err(|_| serde::de::Error::custom("a time is a number of seconds, from 0"))
    }
}

//! What a variant asks of those who queue for it: their options, and a division into teams.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use retick_core::profile::{MAX_OPTIONS, MAX_PICKS, Options, Profile, ProfileError, check_key};
use retick_core::text::{printable, unknown};
use retick_core::toml_file::fold_name;
use retick_script::wit::matchmaking;
use retick_script::{Division, Matchmaker, ScriptError};
use serde::Serialize;

const MAX_CHOICES: usize = 256;

/// Something that each player picks before a match, such as a class, a role or a deck.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct PlayerOption {
    /// What scripts and tickets call it.
    pub name: String,
    /// What players read.
    pub label: String,
    /// What can be picked.
    pub choices: Vec<String>,
    /// The picks of someone who has made none. Everyone picks so many.
    pub default: Vec<String>,
    /// How often one player may pick the same choice.
    pub copies: u32,
}

/// Why some picks are refused, or a script's options are.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("{0}")]
    Unknown(String),
    #[error("the option `{option}` takes {wanted} of its choices, and not {found}")]
    Count { option: String, wanted: usize, found: usize },
    #[error("the option `{option}` takes at most {copies} of `{choice}`")]
    Copies { option: String, choice: String, copies: u32 },
    #[error("`{0}`: {1}")]
    Name(String, ProfileError),
    #[error(
        "a game has at most {MAX_OPTIONS} options, each with a name of its own, 1 to {MAX_CHOICES} \
         different choices and 1 to {MAX_PICKS} picks"
    )]
    Limits,
}

impl PlayerOption {
    /// The options that a script declares, if they are sound.
    pub(crate) fn declared(all: Vec<matchmaking::PlayerOption>) -> Result<Vec<Self>, OptionError> {
        let names: BTreeSet<_> = all.iter().map(|option| &option.name).collect();
        if all.len() > MAX_OPTIONS || names.len() < all.len() {
            return Err(OptionError::Limits);
        }
        all.into_iter().map(Self::checked).collect()
    }

    fn checked(declared: matchmaking::PlayerOption) -> Result<Self, OptionError> {
        let matchmaking::PlayerOption { name, label, choices, default, copies } = declared;
        if !(1..=MAX_CHOICES).contains(&choices.len())
            || !(1..=MAX_PICKS).contains(&default.len())
            || choices.iter().collect::<BTreeSet<_>>().len() < choices.len()
        {
            return Err(OptionError::Limits);
        }
        for key in choices.iter().chain([&name]) {
            check_key(key).map_err(|error| OptionError::Name(printable(key, 80), error))?;
        }
        let label = printable(if label.trim().is_empty() { &name } else { label.trim() }, 200);
        let mut option = Self { name, label, choices, default, copies };
        option.default = option.read(&option.default)?;
        Ok(option)
    }

    /// Picks as a person has typed them, in their proper spelling.
    fn read(&self, typed: &[String]) -> Result<Vec<String>, OptionError> {
        let option = || self.name.clone();
        if typed.len() != self.default.len() {
            let wanted = self.default.len();
            return Err(OptionError::Count { option: option(), wanted, found: typed.len() });
        }
        let picks: Vec<_> = typed.iter().map(|pick| fold_name(pick)).collect();
        for pick in &picks {
            if !self.choices.contains(pick) {
                let noun = format!("choice for `{}` named", self.name);
                let known = self.choices.iter().map(String::as_str);
                return Err(OptionError::Unknown(unknown(&noun, pick, known)));
            }
            if picks.iter().filter(|other| *other == pick).count() > self.copies as usize {
                let copies = self.copies;
                return Err(OptionError::Copies { option: option(), choice: pick.clone(), copies });
            }
        }
        Ok(picks)
    }

    /// What a player has typed for some of a game's options, with the defaults of the rest.
    #[doc(hidden)]
    pub fn complete(all: &[Self], typed: &Options) -> Result<Options, OptionError> {
        let mut options = Self::complete_leniently(all, &Options::new());
        for (name, picks) in typed {
            let Some(option) = all.iter().find(|option| option.name == fold_name(name)) else {
                let known = all.iter().map(|option| option.name.as_str());
                return Err(OptionError::Unknown(unknown("option", name, known)));
            };
            options.insert(option.name.clone(), option.read(picks)?);
        }
        Ok(options)
    }

    /// The same for picks that were accepted once. Those that the game no longer takes give way to
    /// the defaults.
    #[doc(hidden)]
    pub fn complete_leniently(all: &[Self], typed: &Options) -> Options {
        let picks = |option: &Self| {
            let own = typed.iter().find(|(name, _)| fold_name(name) == option.name);
            let own = own.and_then(|(_, picks)| option.read(picks).ok());
            (option.name.clone(), own.unwrap_or_else(|| option.default.clone()))
        };
        all.iter().map(picks).collect()
    }
}

/// A person whom the queue would put in a match.
pub struct Entrant {
    pub profile: Profile,
    /// The team that the queue would give them.
    pub team: u32,
}

/// A variant script's hook that divides people into teams.
pub struct Divider(Mutex<Matchmaker>);

impl Divider {
    pub(crate) fn new(matchmaker: Matchmaker) -> Self {
        Self(Mutex::new(matchmaker))
    }

    /// Asks the script. Its answer has not been checked.
    pub fn divide(&self, teams: &[u32], entrants: &[Entrant]) -> Result<Division, ScriptError> {
        let entrant = |Entrant { profile, team }: &Entrant| matchmaking::Entrant {
            profile: profile.into(),
            team: *team,
        };
        let entrants: Vec<_> = entrants.iter().map(entrant).collect();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).divide(teams, &entrants)
    }
}

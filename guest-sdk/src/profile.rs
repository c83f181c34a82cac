//! What players bring to a match, and what a game asks them to bring.

use crate::bindings::{matchmaking, profiles};

/// What a player has brought. Every machine that runs the match knows all of it.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Their rating in this mod, if they came through the queue. A newcomer's is 25.
    pub rating: Option<f32>,
    /// A number that those who queued together have in common.
    pub party: Option<u32>,
    options: Vec<profiles::Selection>,
    tallies: Vec<profiles::Tally>,
}

impl Profile {
    pub(crate) fn new(raw: profiles::Profile) -> Self {
        Self { rating: raw.rating, party: raw.party, options: raw.options, tallies: raw.tallies }
    }

    /// Their first pick for an option, or `""` if the game has no such option.
    pub fn option(&self, name: &str) -> &str {
        self.picks(name).first().map_or("", String::as_str)
    }

    /// All their picks for an option.
    pub fn picks(&self, name: &str) -> &[String] {
        let selection = self.options.iter().find(|selection| selection.name == name);
        selection.map_or(&[], |selection| &selection.picks)
    }

    /// A number of their record, as it was when they took the seat. One that it lacks counts as 0.
    pub fn tally(&self, name: &str) -> i64 {
        self.tallies.iter().find(|tally| tally.name == name).map_or(0, |tally| tally.value)
    }
}

/// Something that each player picks before a match, such as a class, a role or a deck. Add it with
/// [`Game::option`](crate::Game::option).
///
/// ```
/// # use retick_sdk::prelude::*;
/// let role = PlayerOption::new("role", "Role", &["fighter", "healer"], &["fighter"]);
/// let deck = PlayerOption::new("deck", "Deck", &["imp", "ogre"], &["imp", "imp", "ogre"]).copies(2);
/// ```
#[derive(Clone, Debug)]
pub struct PlayerOption(pub(crate) matchmaking::PlayerOption);

impl PlayerOption {
    /// An option with the label that players read. Everyone picks as many of the choices as
    /// `default_picks` has, and the computer picks just those.
    pub fn new(name: &str, label: &str, choices: &[&str], default_picks: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| (*name).into()).collect();
        Self(matchmaking::PlayerOption {
            name: name.into(),
            label: label.into(),
            choices: owned(choices),
            default: owned(default_picks),
            copies: 1,
        })
    }

    /// Sets how often one player may pick the same choice, which is once at first.
    pub fn copies(mut self, copies: u32) -> Self {
        self.0.copies = copies;
        self
    }
}

/// A person whom the queue would put in a match. See [`Game::divide`](crate::Game::divide).
#[derive(Clone, Debug, Default)]
pub struct Entrant {
    /// What they bring, without their record.
    pub profile: Profile,
    /// The team that the queue would give them, for even ratings.
    pub team: u32,
}

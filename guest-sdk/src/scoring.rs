//! Scoring scripts: what players can wish for, and how far a game grants each wish.
//!
//! ```
//! use retick_sdk::scoring::Attribute;
//!
//! retick_sdk::scoring!(attributes);
//!
//! fn attributes() -> Vec<Attribute> {
//!     vec![Attribute::plain("crowd", "The more players, the better", |game| game.players as f32 / 16.0)]
//! }
//! ```

pub use scorer::{Candidate, Comparison};

use crate::bindings::scorer::{self, Condition, Operand};

type Rate = Box<dyn Fn(&Condition, &Candidate) -> f32>;

/// Something about a game that players can wish for.
///
/// Each constructor takes a function that says how far a game grants the wish: a `bool`, or an
/// `f32` from 0 to 1 for partial points.
pub struct Attribute {
    name: &'static str,
    about: &'static str,
    operand: Operand,
    rate: Rate,
}

impl Attribute {
    /// An attribute that is wished for by its name alone.
    pub fn plain<S: Into<f32>>(
        name: &'static str,
        about: &'static str,
        rate: impl Fn(&Candidate) -> S + 'static,
    ) -> Self {
        Self {
            name,
            about,
            operand: Operand::None,
            rate: Box::new(move |_, game| rate(game).into()),
        }
    }

    /// An attribute that is compared with a number.
    pub fn number<S: Into<f32>>(
        name: &'static str,
        about: &'static str,
        rate: impl Fn(&Candidate, Comparison, f64) -> S + 'static,
    ) -> Self {
        let rate = move |condition: &Condition, game: &Candidate| match condition {
            Condition::Number((comparison, wished)) => rate(game, *comparison, *wished).into(),
            _ => 0.0,
        };
        Self { name, about, operand: Operand::Number, rate: Box::new(rate) }
    }

    /// An attribute that names a map.
    pub fn map<S: Into<f32>>(
        name: &'static str,
        about: &'static str,
        rate: impl Fn(&Candidate, &str) -> S + 'static,
    ) -> Self {
        Self { name, about, operand: Operand::MapName, rate: by_name(rate) }
    }

    /// An attribute that names a mod.
    pub fn mod_name<S: Into<f32>>(
        name: &'static str,
        about: &'static str,
        rate: impl Fn(&Candidate, &str) -> S + 'static,
    ) -> Self {
        Self { name, about, operand: Operand::ModName, rate: by_name(rate) }
    }

    pub(crate) fn declaration(&self) -> scorer::Attribute {
        scorer::Attribute {
            name: self.name.into(),
            about: self.about.into(),
            operand: self.operand,
        }
    }

    pub(crate) fn rate(&self, condition: &Condition, game: &Candidate) -> f32 {
        (self.rate)(condition, game).clamp(0.0, 1.0)
    }
}

fn by_name<S: Into<f32>>(rate: impl Fn(&Candidate, &str) -> S + 'static) -> Rate {
    Box::new(move |condition, game| match condition {
        Condition::Name(wished) => rate(game, wished).into(),
        _ => 0.0,
    })
}

impl Comparison {
    /// Whether a game's number relates to the wished one in this way.
    pub fn holds(self, actual: f64, wished: f64) -> bool {
        match self {
            Self::Less => actual < wished,
            Self::AtMost => actual <= wished,
            Self::Equal => actual == wished,
            Self::AtLeast => actual >= wished,
            Self::Greater => actual > wished,
        }
    }
}

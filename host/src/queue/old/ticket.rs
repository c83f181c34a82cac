//! What a person asks of the queue, and the points that each game earns from it.

use super::Game;
use crate::text::{printable, unknown};
use crate::{Attribute, Candidate, Condition, Operand, Scorer, ScriptError};

/// Weights run from minus this to this.
pub const MAX_WEIGHT: i64 = 10;

/// The most wishes on a ticket.
pub const MAX_WISHES: usize = 64;

pub use crate::queue::TicketId;

/// One person's request for a match.
#[derive(Clone, Debug, Default)]
pub struct Ticket {
    /// Which ticket it is.
    pub id: TicketId,
    /// The name to show.
    pub name: String,
    /// The only variant that will do.
    pub variant: Option<String>,
    /// What would make a game better or worse.
    pub wishes: Vec<Wish>,
    /// Never start a match with computer players alone.
    pub wait_for_person: bool,
}

/// Something that a person likes or dislikes in a game.
#[derive(Clone, Debug)]
pub struct Wish {
    /// The name of one of the scoring script's attributes, in any case.
    pub attribute: String,
    /// The rest of the wish, in the form that the attribute asks for.
    pub condition: Condition,
    /// The points that a game earns by granting it, from -10 to 10.
    pub weight: i64,
}

/// What the queue needs of a scoring script.
pub trait Rater: Send {
    /// What can be wished for.
    fn attributes(&self) -> &[Attribute];

    /// How far each candidate grants a wish for the attribute with this index, from 0 to 1.
    fn rate(&mut self, attribute: usize, condition: &Condition, games: &[Candidate]) -> Result<Vec<f32>, ScriptError>;
}

/// Why a ticket was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TicketError {
    /// As many tickets wait as are allowed.
    #[error("the queue is full, with {0} waiting; try again soon")]
    Full(usize),
    /// There is no game at all.
    #[error("this server has no games")]
    NoGames,
    /// It names a variant, an attribute, a map or a mod that is not on offer.
    #[error("{0}")]
    Unknown(String),
    /// It has more than [`MAX_WISHES`].
    #[error("a ticket may have at most {MAX_WISHES} wishes")]
    TooManyWishes,
    /// A wish has the wrong weight or condition.
    #[error("the wish for `{attribute}` {problem}")]
    BadWish {
        /// The wish's attribute.
        attribute: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Rater for Scorer {
    fn attributes(&self) -> &[Attribute] {
        Scorer::attributes(self)
    }

    fn rate(&mut self, attribute: usize, condition: &Condition, games: &[Candidate]) -> Result<Vec<f32>, ScriptError> {
        Scorer::rate(self, attribute, condition, games)
    }
}

impl Ticket {
    /// What each game earns, in thousandths. It rules out other variants, and games that earn less
    /// than nothing where some other does better.
    pub(super) fn points(
        &self,
        games: &[Game],
        rater: Option<&mut (dyn Rater + 'static)>,
    ) -> Result<Vec<Option<i64>>, TicketError> {
        if games.is_empty() {
            return Err(TicketError::NoGames);
        }
        if self.wishes.len() > MAX_WISHES {
            return Err(TicketError::TooManyWishes);
        }
        if let Some(variant) = &self.variant {
            find("variant", variant, games.iter().map(|game| game.candidate.variant.as_str()))?;
        }
        let attributes = rater.as_ref().map_or(&[][..], |rater| rater.attributes());
        let checked: Vec<_> = self.wishes.iter().map(|wish| wish.check(attributes, games)).collect::<Result<_, _>>()?;
        let rated = rater.filter(|_| !checked.is_empty()).and_then(|rater| {
            rate(&checked, games, rater)
                .inspect_err(|error| tracing::warn!("the scoring script is ignored for a ticket: {error}"))
                .ok()
        });
        let earned = rated.unwrap_or_else(|| vec![0; games.len()]);

        let allowed = |game: &Game| self.variant.as_ref().is_none_or(|variant| same(variant, &game.candidate.variant));
        let points: Vec<_> = games.iter().zip(earned).map(|(game, earned)| allowed(game).then_some(earned)).collect();
        let least = points.iter().flatten().max().map_or(0, |best| 0.min(*best));
        Ok(points.into_iter().map(|points| points.filter(|points| *points >= least)).collect())
    }
}

/// A wish whose attribute is known by its index.
struct Checked {
    attribute: usize,
    condition: Condition,
    weight: i64,
}

impl Wish {
    fn check(&self, attributes: &[Attribute], games: &[Game]) -> Result<Checked, TicketError> {
        let (attribute, name) = find("attribute", &self.attribute, attributes.iter().map(|known| known.name.as_str()))?;
        let bad = |problem: &str| TicketError::BadWish { attribute: printable(name, 80), problem: problem.into() };
        if !(-MAX_WEIGHT..=MAX_WEIGHT).contains(&self.weight) {
            return Err(bad(&format!(
                "has the weight {}, which is not from -{MAX_WEIGHT} to {MAX_WEIGHT}",
                self.weight
            )));
        }
        let candidates = games.iter().map(|game| &game.candidate);
        let condition = match (attributes[attribute].operand, &self.condition) {
            (Operand::None, Condition::None) => Condition::None,
            (Operand::Number, Condition::Number(_, number)) if number.is_finite() => self.condition.clone(),
            (Operand::MapName, Condition::Name(name)) => {
                Condition::Name(find("map", name, candidates.map(|game| game.map.as_str()))?.1.into())
            }
            (Operand::ModName, Condition::Name(name)) => {
                Condition::Name(find("mod", name, candidates.map(|game| game.mod_name.as_str()))?.1.into())
            }
            (Operand::None, _) => return Err(bad("takes no condition")),
            (Operand::Number, _) => return Err(bad("needs a comparison and a number")),
            (Operand::MapName, _) => return Err(bad("needs the name of a map")),
            (Operand::ModName, _) => return Err(bad("needs the name of a mod")),
        };
        Ok(Checked { attribute, condition, weight: self.weight })
    }
}

fn rate(wishes: &[Checked], games: &[Game], rater: &mut dyn Rater) -> Result<Vec<i64>, ScriptError> {
    let candidates: Vec<_> = games.iter().map(|game| game.candidate.clone()).collect();
    let mut points = vec![0; games.len()];
    for wish in wishes {
        for (points, share) in points.iter_mut().zip(rater.rate(wish.attribute, &wish.condition, &candidates)?) {
            *points += (share * 1000.0).round() as i64 * wish.weight;
        }
    }
    Ok(points)
}

/// The position and the proper spelling of a name.
fn find<'a>(
    noun: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<(usize, &'a str), TicketError> {
    known.clone().enumerate().find(|(_, known)| same(name, known)).ok_or_else(|| {
        let distinct: std::collections::BTreeSet<_> = known.collect();
        TicketError::Unknown(unknown(noun, name, distinct))
    })
}

/// Whether two names differ in case and spacing alone.
fn same(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !letter.is_whitespace()).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

//! A wish, and its form as text.

use std::fmt;
use std::str::FromStr;

use retick_core::text::printable;
use retick_script::Comparison;
use serde::{Deserialize, Serialize};

use crate::TicketError;

/// Weights run from minus this to this.
pub const MAX_WEIGHT: i64 = 10;

/// The longest name in a wish.
const MAX_NAME_BYTES: usize = 200;

/// Of two signs that begin at the same place the first in this list is taken, so `<=` must come
/// before `<`.
const COMPARISONS: [(&str, Comparison); 8] = [
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("≤", Comparison::AtMost),
    ("≥", Comparison::AtLeast),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
    ("=", Comparison::Equal),
];

/// Something that a person likes or dislikes in a game.
///
/// It reads and prints as text: `FFA +4`, `player count >= 8 +10`, `map = tabula -2` or
/// `mod = ca required`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "typescript", ts(optional_fields = nullable))]
#[serde(default)]
#[non_exhaustive]
pub struct Wish {
    /// The name of one of the scoring script's attributes, in any case and spacing.
    pub attribute: String,
    /// How the game's number must relate to [`number`](Self::number). Without one, they must be
    /// equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// For an attribute that is compared with a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<f64>,
    /// For an attribute that names a map or a mod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The points that a game earns by granting it, from -10 to 10.
    pub weight: i64,
    /// Makes it a filter as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub need: Option<Need>,
}

/// A mark that makes a wish a filter, which never relaxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Need {
    /// Only a game that grants the wish, at least in part, will do.
    Required,
    /// Only a game that does not grant it at all will do.
    Forbidden,
}

impl Wish {
    /// What is wished for, without the weight or the mark.
    pub fn subject(&self) -> String {
        let comparison = self.comparison.unwrap_or(Comparison::Equal);
        let sign = ["<", "<=", "=", ">=", ">"][comparison as usize];
        match (&self.name, self.number) {
            (Some(name), _) => format!("{} {sign} {name}", self.attribute),
            (None, Some(number)) => format!("{} {sign} {number}", self.attribute),
            (None, None) => self.attribute.clone(),
        }
    }

    pub(super) fn refuse(&self, problem: impl Into<String>) -> TicketError {
        refuse(&self.to_string(), problem)
    }

    pub(super) fn check_limits(&self) -> Result<(), TicketError> {
        if !(-MAX_WEIGHT..=MAX_WEIGHT).contains(&self.weight) {
            return Err(self.refuse(bad_weight(self.weight)));
        }
        if self.attribute.len().max(self.name.as_ref().map_or(0, String::len)) > MAX_NAME_BYTES {
            return Err(self.refuse(format!("has a name of more than {MAX_NAME_BYTES} bytes")));
        }
        if !self.number.is_none_or(f64::is_finite) {
            return Err(self.refuse("needs a finite number"));
        }
        Ok(())
    }
}

impl fmt::Display for Wish {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.subject())?;
        if self.weight != 0 || self.need.is_none() {
            write!(formatter, " {:+}", self.weight)?;
        }
        formatter.write_str(match self.need {
            None => "",
            Some(Need::Required) => " required",
            Some(Need::Forbidden) => " forbidden",
        })
    }
}

impl FromStr for Wish {
    type Err = TicketError;

    fn from_str(text: &str) -> Result<Self, TicketError> {
        // Word processors put these for a minus sign.
        let plain = text.trim().replace(['−', '–'], "-");
        let (rest, need) = split_need(&plain);
        let (subject, weight) = split_weight(rest, need.is_some());
        let weight = match weight {
            Some(weight) => {
                weight.parse().map_err(|_| refuse(text, bad_weight(printable(&weight, 24))))?
            }
            None if need.is_some() => 0,
            None => {
                return Err(refuse(
                    text,
                    "needs a weight such as +5 or -5, or `required` or `forbidden`",
                ));
            }
        };
        let mut wish = Self { attribute: subject.into(), weight, need, ..Self::default() };
        let signs = COMPARISONS
            .iter()
            .filter_map(|(sign, comparison)| Some((subject.find(sign)?, *sign, *comparison)));
        if let Some((at, sign, comparison)) = signs.min_by_key(|(at, ..)| *at) {
            let operand = subject[at + sign.len()..].trim();
            if operand.is_empty() {
                return Err(refuse(text, format!("has nothing after `{sign}`")));
            }
            // A name such as `007` or `1.10` must keep its spelling, and is read as a number where
            // one is needed.
            match operand.parse::<f64>() {
                Ok(number) if number.is_finite() && number.to_string() == operand => {
                    wish.number = Some(number)
                }
                _ => wish.name = Some(operand.into()),
            }
            wish.attribute = subject[..at].trim().into();
            wish.comparison =
                (comparison != Comparison::Equal || wish.name.is_none()).then_some(comparison);
        }
        if wish.attribute.is_empty() {
            return Err(refuse(text, "names no attribute"));
        }
        wish.check_limits()?;
        Ok(wish)
    }
}

/// Takes `required` or `forbidden` from either end.
fn split_need(text: &str) -> (&str, Option<Need>) {
    for (word, need) in [("required", Need::Required), ("forbidden", Need::Forbidden)] {
        let last = text.rsplit_once(char::is_whitespace).map(|(rest, last)| (last, rest));
        let mut ends = last.into_iter().chain(text.split_once(char::is_whitespace));
        if let Some((_, rest)) = ends.find(|(end, _)| end.eq_ignore_ascii_case(word)) {
            return (rest.trim(), Some(need));
        }
    }
    (text, None)
}

/// Takes the weight from the end. Where a wish may lack one, it is known by its sign and a space
/// before it, as names such as `moon-2` and `Tabula 6` end in numbers too.
fn split_weight(text: &str, is_optional: bool) -> (&str, Option<String>) {
    let before = text.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let digits = &text[before.len()..];
    let trimmed = before.trim_end();
    let (subject, sign) = match trimmed.strip_suffix(['+', '-']) {
        Some(subject) => (subject, &trimmed[subject.len()..]),
        None => (before, ""),
    };
    let stands_apart = subject.ends_with(char::is_whitespace);
    let is_operand = subject.trim_end().ends_with(['<', '=', '>', '≤', '≥']);
    let is_weight = match sign {
        "+" => true,
        "-" => stands_apart || !is_optional,
        _ => stands_apart && !is_optional && !is_operand,
    };
    if !is_weight || digits.is_empty() {
        return (text, None);
    }
    (subject.trim_end(), Some(format!("{sign}{digits}")))
}

fn bad_weight(weight: impl fmt::Display) -> String {
    format!(
        "has the weight {weight}, which is not a whole number from -{MAX_WEIGHT} to {MAX_WEIGHT}"
    )
}

fn refuse(wish: &str, problem: impl Into<String>) -> TicketError {
    TicketError::BadWish { wish: printable(wish.trim(), 120), problem: problem.into() }
}

//! Asking scoring scripts how well candidate games satisfy players' wishes.

use std::fmt;
use std::sync::Arc;

use retick_core::content::ScriptHash;
use retick_core::text::{printable, same_name};
use serde::{Deserialize, Serialize};

use crate::sandbox::Sandbox;
use crate::wit::exports::{Attributes, Rate};
use crate::wit::{scorer, types};
use crate::{Script, ScriptError};

const MAX_ATTRIBUTES: usize = 256;

/// How the seats of a game are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// One against one.
    #[serde(rename = "1v1")]
    Duel,
    /// Sides of several seats.
    Teams,
    /// Each against all.
    Ffa,
}

impl Mode {
    #[doc(hidden)]
    pub fn from_wit(mode: types::Mode) -> Self {
        match mode {
            types::Mode::Duel => Self::Duel,
            types::Mode::Teams => Self::Teams,
            types::Mode::Ffa => Self::Ffa,
        }
    }

    fn to_wit(self) -> types::Mode {
        match self {
            Self::Duel => types::Mode::Duel,
            Self::Teams => types::Mode::Teams,
            Self::Ffa => types::Mode::Ffa,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Duel => "1v1",
            Self::Teams => "teams",
            Self::Ffa => "ffa",
        })
    }
}

/// Something about a game that players can wish for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Attribute {
    /// What players read and type.
    pub name: String,
    /// One line of explanation.
    pub about: String,
    /// What a wish for it must add.
    pub operand: Operand,
}

/// What a wish says besides its attribute's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Operand {
    /// Nothing.
    None,
    /// A comparison with a number.
    Number,
    /// The name of a map.
    MapName,
    /// The name of a mod.
    ModName,
}

/// How a game's number must relate to a wish's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum Comparison {
    /// `<`
    #[serde(rename = "<")]
    Less,
    /// `<=`
    #[serde(rename = "<=")]
    AtMost,
    /// `=`
    #[serde(rename = "=", alias = "==")]
    Equal,
    /// `>=`
    #[serde(rename = ">=")]
    AtLeast,
    /// `>`
    #[serde(rename = ">")]
    Greater,
}

/// The rest of a wish, in the form that its attribute's [`Operand`] asks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Condition {
    /// Nothing more.
    None,
    /// A comparison with a number.
    Number(Comparison, f64),
    /// The name of a map or a mod.
    Name(String),
}

/// A game that the queue could start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// The variant's name.
    pub variant: String,
    /// The variant's mod.
    pub mod_name: String,
    /// How the seats are divided.
    pub mode: Mode,
    /// The number of seats.
    pub players: u32,
    /// The map's name.
    pub map: String,
    /// The map's tags, in lower case.
    pub map_tags: Vec<String>,
}

/// Running scoring scripts, from `Library::scorer`. Their attributes make one list.
pub struct Scorer {
    scripts: Vec<RunningScript>,
    attributes: Vec<Attribute>,
    /// For each attribute, its script's position in `scripts` and its own among that script's.
    origins: Vec<(usize, u32)>,
}

struct RunningScript {
    name: String,
    script: Arc<Script>,
    /// Dropped after a fault, so that the next call starts afresh.
    sandbox: Option<Sandbox>,
}

/// An attribute that is left out, as an earlier script has one that players would type alike.
#[derive(Debug, thiserror::Error)]
#[error("the attribute `{attribute}` is left out, as the script `{owner}` has one of that name")]
pub struct AttributeClash {
    attribute: String,
    owner: String,
}

impl Scorer {
    #[doc(hidden)]
    pub fn new(name: &str, script: Arc<Script>) -> Result<Self, ScriptError> {
        let mut scorer = Self { scripts: Vec::new(), attributes: Vec::new(), origins: Vec::new() };
        scorer.add(name, script)?;
        Ok(scorer)
    }

    /// Starts one more script, and adds its attributes. After an error nothing has changed.
    #[doc(hidden)]
    pub fn add(
        &mut self,
        name: &str,
        script: Arc<Script>,
    ) -> Result<Vec<AttributeClash>, ScriptError> {
        let mut sandbox = Sandbox::new(&script.program)?;
        let declared = sandbox.ask::<Attributes>(())?;
        if self.attributes.len() + declared.len() > MAX_ATTRIBUTES {
            return Err(ScriptError::Declaration(format!(
                "there are more than {MAX_ATTRIBUTES} attributes in all scoring scripts together"
            )));
        }
        let earlier_count = self.attributes.len();
        let mut clashes = Vec::new();
        for (index, attribute) in (0..).zip(declared.into_iter().map(Attribute::from_wit)) {
            let mut earlier = self.attributes[..earlier_count].iter();
            if let Some(known) = earlier.position(|known| same_name(&known.name, &attribute.name)) {
                let owner = self.script_of(known).0.to_owned();
                clashes.push(AttributeClash { attribute: attribute.name, owner });
            } else {
                self.attributes.push(attribute);
                self.origins.push((self.scripts.len(), index));
            }
        }
        self.scripts.push(RunningScript { name: name.into(), script, sandbox: Some(sandbox) });
        Ok(clashes)
    }

    /// The name and the hash of the script that has the attribute with this index.
    #[doc(hidden)]
    pub fn script_of(&self, attribute: usize) -> (&str, ScriptHash) {
        let running = &self.scripts[self.origins[attribute].0];
        (&running.name, running.script.hash)
    }

    /// What players can wish for.
    pub fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    /// How far each candidate grants a wish for the attribute with this index, from 0 to 1.
    /// After an error the scorer can still be used.
    pub fn rate(
        &mut self,
        attribute: usize,
        condition: &Condition,
        candidates: &[Candidate],
    ) -> Result<Vec<f32>, ScriptError> {
        let failed = |cause| ScriptError::Failed { call: "rate", cause };
        let Some(&(position, own_index)) = self.origins.get(attribute) else {
            return Err(failed(format!("there is no attribute {attribute}")));
        };
        let running = &mut self.scripts[position];
        let games: Vec<_> = candidates.iter().map(Candidate::to_wit).collect();
        // The sandbox is put back only if the call succeeds, since a trap makes it unusable.
        let mut sandbox = match running.sandbox.take() {
            Some(sandbox) => sandbox,
            None => Sandbox::new(&running.script.program)?,
        };
        let shares = sandbox.ask::<Rate>((own_index, condition.to_wit(), &games))?;
        running.sandbox = Some(sandbox);
        if shares.len() == games.len() && shares.iter().all(|share| (0.0..=1.0).contains(share)) {
            return Ok(shares);
        }
        let count = games.len();
        Err(failed(format!("it must return {count} numbers from 0 to 1, one for each candidate")))
    }
}

impl Attribute {
    fn from_wit(attribute: scorer::Attribute) -> Self {
        Self {
            name: printable(&attribute.name, 64),
            about: printable(&attribute.about, 200),
            operand: match attribute.operand {
                scorer::Operand::None => Operand::None,
                scorer::Operand::Number => Operand::Number,
                scorer::Operand::MapName => Operand::MapName,
                scorer::Operand::ModName => Operand::ModName,
            },
        }
    }
}

impl Condition {
    fn to_wit(&self) -> scorer::Condition {
        match self {
            Self::None => scorer::Condition::None,
            Self::Name(name) => scorer::Condition::Name(name.clone()),
            Self::Number(comparison, number) => {
                let comparison = match comparison {
                    Comparison::Less => scorer::Comparison::Less,
                    Comparison::AtMost => scorer::Comparison::AtMost,
                    Comparison::Equal => scorer::Comparison::Equal,
                    Comparison::AtLeast => scorer::Comparison::AtLeast,
                    Comparison::Greater => scorer::Comparison::Greater,
                };
                scorer::Condition::Number((comparison, *number))
            }
        }
    }
}

impl Candidate {
    fn to_wit(&self) -> scorer::Candidate {
        scorer::Candidate {
            variant_name: self.variant.clone(),
            mod_name: self.mod_name.clone(),
            mode: self.mode.to_wit(),
            players: self.players,
            map_name: self.map.clone(),
            map_tags: self.map_tags.clone(),
        }
    }
}

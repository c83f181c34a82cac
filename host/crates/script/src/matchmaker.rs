//! What a variant script asks of those who queue for it: options, and a division into teams.

use std::sync::Arc;

use retick_core::profile::Profile;

use crate::sandbox::{Program, Sandbox};
use crate::wit::exports::{Divide, GetTerms};
use crate::wit::matchmaking::{Entrant, Terms};
use crate::wit::profiles::{self, Selection, Tally};
use crate::wit::types::Value;
use crate::{Script, ScriptError};

/// The most fuel for one division, since the queue waits for it.
const DIVISION_FUEL: u64 = 20_000_000;

/// A variant script with its parameters, outside any match.
pub struct Matchmaker {
    program: Arc<Program>,
    parameters: Vec<Value>,
    /// An instance that has given its terms. There is none after a fault.
    sandbox: Option<Sandbox>,
}

/// A script's answer about one group.
pub struct Division {
    /// Each entrant's team, or what the group lacks.
    pub teams: Result<Vec<u32>, String>,
    pub fuel: u64,
}

impl Matchmaker {
    /// There is none for a script that does not export `matchmaking`.
    pub fn new(script: &Script, parameters: Vec<Value>) -> Option<Self> {
        let program = script.program.clone();
        program.exports::<GetTerms>().then_some(Self { program, parameters, sandbox: None })
    }

    pub fn terms(&self) -> Result<Terms, ScriptError> {
        self.start().map(|(_, terms)| terms)
    }

    fn start(&self) -> Result<(Sandbox, Terms), ScriptError> {
        let mut sandbox = Sandbox::new(&self.program)?;
        let terms = sandbox.ask::<GetTerms>((&self.parameters,))?;
        Ok((sandbox, terms))
    }

    /// Asks the script. Its answer has not been checked.
    pub fn divide(&mut self, teams: &[u32], entrants: &[Entrant]) -> Result<Division, ScriptError> {
        let mut sandbox = match self.sandbox.take() {
            Some(sandbox) => sandbox,
            None => self.start()?.0,
        };
        let teams = sandbox.ask_within::<Divide>(DIVISION_FUEL, (teams, entrants))?;
        let fuel = DIVISION_FUEL - sandbox.fuel();
        self.sandbox = Some(sandbox);
        Ok(Division { teams, fuel })
    }
}

impl From<&Profile> for profiles::Profile {
    fn from(profile: &Profile) -> Self {
        let selection = |(name, picks): (&String, &Vec<String>)| Selection {
            name: name.clone(),
            picks: picks.clone(),
        };
        let tally = |(name, value): (&String, &i64)| Tally { name: name.clone(), value: *value };
        Self {
            options: profile.options.iter().map(selection).collect(),
            rating: profile.rating,
            party: profile.party,
            tallies: profile.record.iter().map(tally).collect(),
        }
    }
}

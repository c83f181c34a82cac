//! `retick queue-sim`: runs the matchmaking queue on a scenario, in virtual time.
//!
//! A `scenario` file lists games and players, and each `population` in it generates more players.
//! The `world` feeds them to the real queue, and the `report` says how they fared.

mod population;
mod report;
mod scenario;
mod tickets;
mod world;

use std::path::PathBuf;

use anyhow::Result;
use scenario::Scenario;

use crate::Verdict;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The scenario: games, maps, and who arrives when
    file: PathBuf,
    /// A JSON list of further maps
    #[arg(long, value_name = "FILE")]
    maps: Option<PathBuf>,
    /// A folder over the built-in scripts, as for a scoring script of your own; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// Breaks ties and generates populations, in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let report = world::run(Scenario::load(arguments)?)?;
    crate::print(&report, arguments.json, report.to_string())?;
    Ok(Verdict::Fine)
}

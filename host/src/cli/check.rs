//! `retick check`.

use anyhow::{Result, bail};

use super::Verdict;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Result<Verdict> {
    bail!("`retick check` is not built yet")
}

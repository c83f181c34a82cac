//! `retick pack`.

use anyhow::{Result, bail};

use super::Verdict;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Result<Verdict> {
    bail!("`retick pack` is not built yet")
}

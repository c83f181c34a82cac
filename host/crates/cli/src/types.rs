//! `retick types`: writes TypeScript's types for a client of a variant.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use retick_script::{Engine, EngineOptions};

use crate::Verdict;
use crate::project::Game;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The variant that the client plays
    variant: String,
    /// The file to write, such as game.d.ts [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A folder of scripts, variants and maps; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let engine = Engine::new(EngineOptions::default())?;
    let game = Game::load(&engine, &arguments.scripts, &arguments.variant)?;
    let code = game.client_types();
    match &arguments.output {
        Some(path) => {
            fs::write(path, code).with_context(|| format!("cannot write {}", path.display()))?
        }
        None => io::stdout().write_all(code.as_bytes())?,
    }
    Ok(Verdict::Fine)
}

//! `retick dev`: plays a project against the computer, and swaps in new code whenever a file is
//! saved.
//!
//! The `builder` thread watches the files and compiles them. The `server` runs the match and its
//! page.

mod builder;
mod server;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use retick_server::Config;

use self::builder::Builder;
use crate::Verdict;
use crate::project::{Project, ScriptKind};

#[derive(clap::Args, Clone)]
pub(crate) struct Arguments {
    /// The project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The variant to try the script in [default: the project's own, or arena]
    #[arg(long = "for", value_name = "VARIANT")]
    game: Option<String>,
    /// A folder of scripts, maps and variant files, over the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// The number of seats, of which the computer has all but yours [default: the most that the
    /// game has, up to 4]
    #[arg(long, value_name = "N")]
    players: Option<usize>,
    /// The map [default: the game's first that has room]
    #[arg(long, value_name = "NAME")]
    map: Option<String>,
    /// Decides all randomness in the first match
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Where to serve the page, which has no password: HOST:PORT, or either alone
    #[arg(long, value_name = "ADDR", value_parser = Config::address)]
    #[arg(default_value = "127.0.0.1:7460")]
    listen: SocketAddr,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    ensure!(
        project.manifest.kind != ScriptKind::Scoring,
        "a scoring script plays no part in a match; try it with `retick check` or \
         `retick queue-sim`"
    );
    let engine = project.engine()?;
    let (server, builds) = server::start(&engine, arguments.listen)?;
    let builder = Builder::new(arguments.clone(), engine, project);
    std::thread::Builder::new().name("builder".into()).spawn(move || builder.watch(&builds))?;
    tracing::info!("open this address in a browser, save to rebuild, and press Ctrl-C to stop");
    writeln!(std::io::stdout(), "{}", server.port.url())?;
    tokio::runtime::Runtime::new()?.block_on(server.run())?;
    Ok(Verdict::Fine)
}

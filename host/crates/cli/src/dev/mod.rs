//! `retick dev`: plays a script against the computer, and swaps in new code whenever a file is
//! saved.
//!
//! The `builder` thread watches the files and compiles them. The `server` runs the match and its
//! page.

mod builder;
mod server;
mod subject;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use retick_server::Config;

use self::builder::Builder;
use self::subject::Subject;
use crate::Verdict;

#[derive(clap::Args, Clone)]
pub(crate) struct Arguments {
    /// A project, or a .lua, .js or .ts file
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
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
    let subject = Subject::open(&arguments.path)?;
    let tools = subject.toolbox()?;
    let (server, builds) = server::start(&tools.engine, arguments.listen)?;
    let builder = Builder::new(arguments.clone(), tools, subject);
    std::thread::Builder::new().name("builder".into()).spawn(move || builder.watch(&builds))?;
    tracing::info!("open this address in a browser, save to rebuild, and press Ctrl-C to stop");
    writeln!(std::io::stdout(), "{}", server.port.url())?;
    tokio::runtime::Runtime::new()?.block_on(server.run())?;
    Ok(Verdict::Fine)
}

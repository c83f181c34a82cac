//! `retick serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;

use super::node::StoreFlag;
use super::{Verdict, signals};
use crate::server::{Config, Server};
use crate::text::printable;

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// Where to serve the page, and peers over UDP: HOST:PORT, or either alone [default: 127.0.0.1:7450]
    #[arg(long, value_name = "ADDR", value_parser = Config::address)]
    listen: Option<SocketAddr>,
    /// The folder for the database, recordings and the certificate [default: retick-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A folder of scripts, variants, maps and assets to add to the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// A TOML file of settings, which these flags override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    store: StoreFlag,
    /// Start the match in a launch file, and print a link to each of its seats; may be repeated
    #[arg(long, value_name = "FILE")]
    launch: Vec<PathBuf>,
    /// Check the config and the files that it names, and do not start
    #[arg(long, conflicts_with = "launch")]
    check: bool,
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let mut config = arguments.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.data = arguments.data.unwrap_or(config.data);
    config.scripts.extend(arguments.scripts);
    arguments.store.apply(&mut config)?;
    if arguments.check {
        return check(&config);
    }
    #[cfg(target_os = "linux")]
    allow_more_files();
    let server = Server::new(config)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        // The handlers must be there before anyone has the address.
        let (drain, stop) = signals::install()?;
        let mut links = String::new();
        for file in &arguments.launch {
            let (watch, seats) = server.launch(file).await?;
            links.extend(seats.iter().map(|(name, link)| format!("{link} {}\n", printable(name, 80))));
            links += &format!("{watch}\n");
        }
        tracing::info!("ready: open this address in a browser, and press Ctrl-C to stop");
        write!(std::io::stdout(), "{}\n{links}", server.url())?;
        server.run(drain, stop).await.map_err(anyhow::Error::from)
    })?;
    Ok(Verdict::Fine)
}

fn check(config: &Config) -> Result<Verdict> {
    Server::check(config)?;
    tracing::debug!("{config:?}");
    let (peers, data) = (config.quic_listen.unwrap_or(config.listen), config.data.display());
    let (page, protocol) = (config.listen, if config.http.tls.is_some() { "HTTPS" } else { "HTTP" });
    let public = config.public_url.as_ref().map(|url| format!(", known as {url}")).unwrap_or_default();
    writeln!(std::io::stdout(), "fine: {protocol} on TCP {page}{public}; peers on UDP {peers}; data in {data}")?;
    Ok(Verdict::Fine)
}

/// Each connection and each recording is an open file, and the usual soft limit of 1,024 is too low for them.
#[cfg(target_os = "linux")]
pub fn allow_more_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

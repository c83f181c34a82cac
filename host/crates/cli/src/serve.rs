//! `retick serve`: runs the lobby, the page and the matches.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use retick_core::text::printable;
use retick_server::{Config, Server};

use crate::{Verdict, signals};

#[derive(clap::Args, Default)]
pub(crate) struct Arguments {
    /// Where to serve the page, and peers over UDP: HOST:PORT, or either alone [default:
    /// 127.0.0.1:7450]
    #[arg(long, value_name = "ADDR", value_parser = Config::address)]
    listen: Option<SocketAddr>,
    /// The folder for the database, recordings and the certificate [default: retick-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A folder of scripts, variants, maps and assets to add to the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,

    #[command(flatten)]
    config: ConfigFlags,
    /// Start the match in a launch file, and print a link to each of its seats; may be repeated
    #[arg(long, value_name = "FILE")]
    launch: Vec<PathBuf>,
    /// Check the config and the files that it names, and do not start
    #[arg(long, conflicts_with = "launch")]
    check: bool,
}

// The flags that `node` has too. This is no doc comment, as clap would take that for help text.
#[derive(clap::Args)]
pub(crate) struct ConfigFlags {
    /// A TOML file of settings, which the other flags override
    #[arg(long, value_name = "FILE", env = "RETICK_CONFIG")]
    config: Option<PathBuf>,
    /// The Valkey or Redis server that joins a lobby to its nodes: redis://[:PASSWORD@]HOST[:PORT],
    /// or rediss:// for TLS
    // It is parsed later, because clap's error would repeat a wrong URL with its password.
    #[arg(long, value_name = "URL", env = "RETICK_STORE", hide_env_values = true)]
    store: Option<String>,
}

/// For bare `retick`, where clap does not parse these flags and so does not read their variables.
impl Default for ConfigFlags {
    fn default() -> Self {
        Self {
            config: std::env::var_os("RETICK_CONFIG").map(Into::into),
            store: std::env::var("RETICK_STORE").ok(),
        }
    }
}

impl ConfigFlags {
    pub(crate) fn read(self) -> Result<Config> {
        let mut config = match &self.config {
            Some(path) => Config::read(path)?,
            None => Config::default(),
        };
        if let Some(text) = self.store.filter(|text| !text.trim().is_empty()) {
            config.cluster.store =
                Some(text.parse().map_err(|why| anyhow!("--store or RETICK_STORE {why}"))?);
        }
        Ok(config)
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<Verdict> {
    let mut config = arguments.config.read()?;
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.data = arguments.data.unwrap_or(config.data);
    config.scripts.extend(arguments.scripts);
    if arguments.check {
        return check(&config);
    }
    #[cfg(target_os = "linux")]
    raise_open_file_limit();
    let server = Server::new(config)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        // The handlers must be there before anyone has the address.
        let (drain, stop) = signals::install()?;
        let mut links = String::new();
        for file in &arguments.launch {
            let (watch, seats) = server.launch(file).await?;
            for (name, link) in &seats {
                links += &format!("{link} {}\n", printable(name, 80));
            }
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
    let peers = config.quic_listen.unwrap_or(config.listen);
    let data = config.data.display();
    let page = config.listen;
    let protocol = if config.http.tls.is_some() { "HTTPS" } else { "HTTP" };
    let public =
        config.public_url.as_ref().map(|url| format!(", known as {url}")).unwrap_or_default();
    writeln!(
        std::io::stdout(),
        "fine: {protocol} on TCP {page}{public}; peers on UDP {peers}; data in {data}"
    )?;
    Ok(Verdict::Fine)
}

/// Each connection and each recording is an open file, and the usual soft limit of 1,024 is too low
/// for them.
#[cfg(target_os = "linux")]
pub(crate) fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

//! `retick node`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::{Verdict, signals};
use crate::server::{Config, Node, node_name};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    store: StoreFlag,
    /// Where to take pages, and peers over UDP: HOST:PORT, or either alone [default: a free port of 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = Config::address)]
    listen: Option<SocketAddr>,
    /// Where players find this node, such as https://node1.play.example [default: the address that it listens on]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// What the admin sees this node as [default: its address]
    #[arg(long, value_parser = node_name)]
    name: Option<String>,
    /// The folder for saves, recordings, compiled scripts and the certificate [default: retick-node-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A TOML file of settings, as for `serve`, which these flags override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct StoreFlag {
    /// The Valkey or Redis server that joins a lobby to its nodes: redis://[:PASSWORD@]HOST[:PORT], or rediss:// for TLS
    // It is read later, as clap would repeat a wrong one, password and all.
    #[arg(long, value_name = "URL", env = "RETICK_STORE", hide_env_values = true)]
    store: Option<String>,
}

/// That of bare `retick`.
impl Default for StoreFlag {
    fn default() -> Self {
        Self { store: std::env::var("RETICK_STORE").ok() }
    }
}

impl StoreFlag {
    pub fn apply(self, config: &mut Config) -> Result<()> {
        if let Some(text) = self.store.filter(|text| !text.trim().is_empty()) {
            config.cluster.store = Some(text.parse().map_err(|why| anyhow!("--store or RETICK_STORE {why}"))?);
        }
        Ok(())
    }
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let mut config = arguments.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    // The usual port and folder are left to a lobby on the same machine.
    let usual = Config::default();
    if config.listen == usual.listen && config.public_url.is_none() && arguments.public_url.is_none() {
        config.listen.set_port(0);
    }
    if config.data == usual.data {
        config.data = "retick-node-data".into();
    }
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.data = arguments.data.unwrap_or(config.data);
    config.cluster.name = arguments.name.or(config.cluster.name);
    if let Some(url) = arguments.public_url {
        config.public_url = Some(url.trim().parse().map_err(|why| anyhow!("--public-url {why}"))?);
    }
    arguments.store.apply(&mut config)?;
    #[cfg(target_os = "linux")]
    super::serve::allow_more_files();
    tokio::runtime::Runtime::new()?.block_on(async {
        let ((drain, stop), node) = (signals::install()?, Node::new(config)?);
        tracing::info!("ready: press Ctrl-C to hand its matches to other nodes and stop");
        writeln!(std::io::stdout(), "{}", node.url())?;
        node.run(drain, stop).await?;
        Ok(Verdict::Fine)
    })
}

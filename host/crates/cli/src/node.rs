//! `retick node`: hosts matches for a lobby that runs elsewhere.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use retick_server::{Config, Node, node_name};

use crate::serve::ConfigFlags;
use crate::{Verdict, signals};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    config: ConfigFlags,
    /// Where to take pages, and peers over UDP: HOST:PORT, or either alone [default: a free port of
    /// 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = Config::address)]
    listen: Option<SocketAddr>,
    /// Where players find this node, such as https://node1.play.example [default: the address that
    /// it listens on]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// What the admin sees this node as [default: its address]
    #[arg(long, value_parser = node_name)]
    name: Option<String>,
    /// The folder for saves, recordings, compiled scripts and the certificate [default:
    /// retick-node-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<Verdict> {
    let mut config = arguments.config.read()?;
    // The default port and folder are left free for a lobby on the same machine. With a public URL
    // the port stays, because that URL has to lead to it.
    let defaults = Config::default();
    if config.listen == defaults.listen
        && config.public_url.is_none()
        && arguments.public_url.is_none()
    {
        config.listen.set_port(0);
    }
    if config.data == defaults.data {
        config.data = "retick-node-data".into();
    }
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.data = arguments.data.unwrap_or(config.data);
    config.cluster.node_name = arguments.name.or(config.cluster.node_name);
    if let Some(url) = arguments.public_url {
        config.public_url = Some(url.trim().parse().map_err(|why| anyhow!("--public-url {why}"))?);
    }
    #[cfg(target_os = "linux")]
    crate::serve::raise_open_file_limit();
    tokio::runtime::Runtime::new()?.block_on(async {
        // The handlers must be in place before anyone has the address.
        let (drain, stop) = signals::install()?;
        let node = Node::new(config)?;
        tracing::info!("ready: press Ctrl-C to hand its matches to other nodes and stop");
        writeln!(std::io::stdout(), "{}", node.url())?;
        node.run(drain, stop).await?;
        Ok(Verdict::Fine)
    })
}

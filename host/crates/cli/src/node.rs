//! `retick node`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use retick_server::{Config, Node, node_name};

use crate::serve::Source;
use crate::{Verdict, signals};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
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

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let mut config = arguments.source.read()?;
    // The usual port and folder are left to a lobby on the same machine.
    let usual = Config::default();
    if config.listen == usual.listen
        && config.public_url.is_none()
        && arguments.public_url.is_none()
    {
        config.listen.set_port(0);
    }
    if config.data == usual.data {
        config.data = "retick-node-data".into();
    }
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.data = arguments.data.unwrap_or(config.data);
    config.cluster.node_name = arguments.name.or(config.cluster.node_name);
    if let Some(url) = arguments.public_url {
        config.public_url = Some(url.trim().parse().map_err(|why| anyhow!("--public-url {why}"))?);
    }
    #[cfg(target_os = "linux")]
    crate::serve::allow_more_files();
    tokio::runtime::Runtime::new()?.block_on(async {
        let (drain, stop) = signals::install()?;
        let node = Node::new(config)?;
        tracing::info!("ready: press Ctrl-C to hand its matches to other nodes and stop");
        writeln!(std::io::stdout(), "{}", node.url())?;
        node.run(drain, stop).await?;
        Ok(Verdict::Fine)
    })
}

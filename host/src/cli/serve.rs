//! `retick serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::task::Poll;

use anyhow::Result;

use super::Verdict;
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
    /// Start the match in a launch file, and print a link to each of its seats; may be repeated
    #[arg(long, value_name = "FILE")]
    launch: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let mut config = arguments.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.data = arguments.data.unwrap_or(config.data);
    config.scripts.extend(arguments.scripts);
    let server = Server::new(config)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        // The first poll installs the handler, which must be there before anyone has the address.
        let mut interrupt = pin!(tokio::signal::ctrl_c());
        if let Poll::Ready(result) = std::future::poll_fn(|context| Poll::Ready(interrupt.as_mut().poll(context))).await
        {
            return Ok(result?);
        }
        let mut links = String::new();
        for file in &arguments.launch {
            let (watch, seats) = server.launch(file).await?;
            links.extend(seats.iter().map(|(name, link)| format!("{link} {}\n", printable(name, 80))));
            links += &format!("{watch}\n");
        }
        tracing::info!("ready: open this address in a browser, and press Ctrl-C to stop");
        write!(std::io::stdout(), "{}\n{links}", server.url())?;
        server.run(async { _ = interrupt.await }).await.map_err(anyhow::Error::from)
    })?;
    Ok(Verdict::Fine)
}

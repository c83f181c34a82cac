//! A server for one recording and nothing else.

use std::error::Error;
use std::fmt::Write;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use axum::serve::ListenerExt;

use super::shelf::{Shelf, Source, name_of};
use crate::server::link::{Gate, Traffic};
use crate::server::{Config, bind, page, reachable};

pub struct ReplayServer {
    listener: TcpListener,
    address: SocketAddr,
    routes: Router,
}

impl ReplayServer {
    /// Checks the file for damage, and takes the port.
    pub fn new(file: &Path, listen: SocketAddr) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let (shelf, name) = (Shelf(Source::File(file.into())), name_of(file));
        shelf.load(&name).map_err(|error| format!("{}: {error}", file.display()))?;
        let listener = bind(listen)?;
        let start = format!("watch?only&recording={}", escape(&name));
        let Config { max_connections, max_replays, .. } = Config::default();
        let routes = super::routes(shelf.0, Gate::new(max_connections, Traffic::default()), max_replays)
            .route("/", get(async move || Redirect::temporary(&start)))
            .fallback_service(page::routes(page::Assets::default()));
        Ok(Self { address: listener.local_addr()?, listener, routes })
    }

    /// Where a browser on this machine finds the page.
    pub fn url(&self) -> String {
        format!("http://{}/", reachable(self.address))
    }

    /// Serves on the current tokio runtime until it is dropped.
    pub async fn run(self) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, self.routes).await
    }
}

/// Text as a part of an address.
fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}

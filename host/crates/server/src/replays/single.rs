//! A server for one recording and nothing else.

use std::error::Error;
use std::fmt::Write;
use std::net::SocketAddr;
use std::path::Path;

use axum::Extension;
use axum::middleware::from_fn;
use axum::response::Redirect;
use axum::routing::get;

use super::catalogue::{ReplayCatalogue, Source, name_of};
use crate::Config;
use crate::http::access::Requester;
use crate::http::local::{LocalServer, Port, guard};
use crate::http::page;
use crate::http::page_socket::{SocketAcceptor, Traffic};

/// Checks the file for damage, and takes the port.
pub fn replay_server(
    file: &Path,
    listen: SocketAddr,
) -> Result<LocalServer, Box<dyn Error + Send + Sync>> {
    let catalogue = ReplayCatalogue(Source::File(file.into()));
    let name = name_of(file);
    catalogue
        .load(Requester::Admin, &name)
        .map_err(|error| format!("{}: {error}", file.display()))?;
    let start = format!("watch?only&recording={}", escape(&name));
    let Config { max_websockets, max_replays, .. } = Config::default();
    let routes = super::routes(
        catalogue.0,
        SocketAcceptor::new(max_websockets, Traffic::default()),
        max_replays,
    )
    .route("/", get(async move || Redirect::temporary(&start)))
    .fallback_service(page::routes(page::Assets::default()))
    .layer(Extension(Requester::Admin))
    .layer(from_fn(guard));
    Ok(LocalServer { port: Port::bind(listen)?, routes })
}

/// Percent-encodes text for a URL.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}

//! What the commands share that serve a page to the user's own browser: `join`, `dev` and
//! `replay --watch`.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;

use super::page_socket::is_own_origin;
use crate::{ServerError, bind, reachable};

/// A port that is taken before there is anything to serve on it.
pub struct Port {
    listener: TcpListener,
    pub address: SocketAddr,
}

pub struct LocalServer {
    pub port: Port,
    pub routes: Router,
}

impl Port {
    pub fn bind(address: SocketAddr) -> Result<Self, ServerError> {
        let listener = bind(address)?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { listener: self.listener.try_clone()?, address: self.address })
    }

    /// Where a browser on this machine finds the page.
    pub fn url(&self) -> String {
        format!("http://{}/", reachable(self.address))
    }
}

impl LocalServer {
    /// Serves on the current tokio runtime until it is dropped.
    pub async fn run(self) -> io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(self.port.listener)?;
        axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), self.routes).await
    }
}

/// Keeps other sites out of a page that has no password. One that points its own name at this
/// machine would pass a check of `Origin` alone.
pub async fn guard(request: Request, next: Next) -> Response {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_plain = |host: &str| {
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    };
    if is_own_origin(request.headers()) && host.is_some_and(|host| is_plain(host.host())) {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "Open this page by its IP address, or as localhost.\n").into_response()
}

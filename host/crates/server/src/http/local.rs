//! What the commands share that serve a page to the user's own browser: `join`, `dev` and
//! `replay --watch`.

use std::io;
use std::net::{SocketAddr, TcpListener};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;

use super::headers::{is_host_literal, is_own_origin};
use crate::ServerError;
use crate::sockets::{bind, reachable};

/// A port that is taken before there is anything to serve on it.
pub struct Port {
    listener: TcpListener,
    pub address: SocketAddr,
}

/// Routes on a port, with none of a public server's limits.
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
        // Views are small and urgent, and must not wait to be sent together.
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, self.routes).await
    }
}

/// Keeps other sites out of a page that has no password. One that points its own name at this
/// machine would pass a check of `Origin` alone.
pub async fn guard(request: Request, next: Next) -> Response {
    if is_own_origin(request.headers()) && is_host_literal(request.headers()) {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "Open this page by its IP address, or as localhost.\n").into_response()
}

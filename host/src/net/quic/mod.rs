//! A peer that plays on a Retick server, over QUIC. It needs the `client` feature.
//!
//! A [`Client`] is driven from a plain thread, such as a game's loop. Its sockets run on a thread of
//! their own. `examples/quic_peer.rs` shows the whole loop.

mod address;
mod client;
mod dial;
#[cfg(feature = "server")]
pub(crate) mod dummy;
pub(crate) mod line;
pub(crate) mod transport;

use std::io;

pub use address::{AddressError, JoinAddress, Pin};
pub use client::{Client, ClientOptions, Traffic};

use crate::session::Closed;

/// Why a [`Client`] could not join a match.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// The server's name has no address.
    #[error("cannot find the server {server}: {cause}")]
    Unknown {
        /// Its host and port.
        server: String,
        /// What the system said.
        cause: io::Error,
    },
    /// Nothing answered at this host and port.
    #[error("no answer from {0}; check that the server is running, and that UDP can reach that port")]
    Unreachable(String),
    /// The certificate is not the pinned one. The token has not been sent.
    #[error(
        "the certificate of {server} does not match the pin in the address; \
        ask for a new address if the server has changed it. Its pin is {found}"
    )]
    WrongPin {
        /// Its host and port.
        server: String,
        /// The pin of the certificate that it showed.
        found: Pin,
    },
    /// The server has as many connections as it allows.
    #[error("{0} has as many connections as it allows; try again soon")]
    Full(String),
    /// The QUIC handshake failed in another way.
    #[error("cannot connect to {server}: {cause}")]
    Handshake {
        /// Its host and port.
        server: String,
        /// What went wrong.
        cause: String,
    },
    /// The server refused the match, the token or this version, or went away.
    #[error(transparent)]
    Closed(#[from] Closed),
    /// The system refused a thread or a socket.
    #[error("cannot open a connection: {0}")]
    System(io::Error),
}

//! QUIC as the transport: a peer's [`Client`], and the parts that a server shares with it.

mod address;
mod client;
mod dial;
pub mod dummy;
pub mod line;
pub mod transport;

use std::io;

pub use address::{AddressError, JoinAddress, Pin};
pub use client::{Client, ClientOptions, Traffic};
use retick_session::Closed;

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
    #[error(
        "no answer from {0}; check that the server is running, and that UDP can reach that port"
    )]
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

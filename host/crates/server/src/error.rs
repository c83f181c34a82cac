//! The error of a server or a node as a whole.

use std::io;
use std::net::SocketAddr;

use retick_core::toml_file::FileError;

/// Why a server could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// Something else listens on the address.
    #[error(
        "{0} is in use, perhaps by another retick server; stop that, \
         or choose another port with --listen"
    )]
    Busy(SocketAddr),
    /// The address for peers cannot be used.
    #[error(
        "cannot listen for peers on UDP {0}: {1}; choose another port with --listen, \
         or `quic.listen` in the config"
    )]
    Udp(SocketAddr, io::Error),
    /// The address cannot be used for another reason.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// A folder of scripts, the database, a certificate or a key cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// A launch file cannot be started.
    #[error("{0}")]
    Launch(String),
    /// The system refused a thread, a socket or randomness.
    #[error(transparent)]
    System(#[from] io::Error),
}

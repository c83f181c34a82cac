//! Binding the ports that a server or a node listens on.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

use crate::{Config, ServerError};

pub fn bind(address: SocketAddr) -> Result<TcpListener, ServerError> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => ServerError::Busy(address),
        _ => ServerError::Listen(address, error),
    })
}

/// The TCP socket for pages and the UDP socket for peers, by default with the same port.
pub fn bind_both(config: &Config) -> Result<(TcpListener, UdpSocket), ServerError> {
    // A port that the system picks for TCP may be taken for UDP.
    let mut retries =
        if config.listen.port() == 0 && config.quic_listen.is_none() { 16 } else { 0 };
    loop {
        let listener = bind(config.listen)?;
        let address = config.quic_listen.unwrap_or(listener.local_addr()?);
        match UdpSocket::bind(address) {
            Ok(udp) => return Ok((listener, udp)),
            Err(error) if retries == 0 => return Err(ServerError::Udp(address, error)),
            Err(_) => retries -= 1,
        }
    }
}

/// Where this machine finds a socket that is bound to this address.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

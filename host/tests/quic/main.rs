//! Peers and a server as real processes, with real QUIC on loopback.
#![cfg(feature = "server")]

mod play;
mod recovery;
mod refusals;

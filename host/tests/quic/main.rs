//! Peers and a server as real processes, with real QUIC on loopback.
#![cfg(feature = "server")]

#[allow(dead_code, reason = "the server's own tests use the rest")]
#[path = "../server/harness.rs"]
mod harness;
mod play;
mod recovery;
mod refusals;
mod support;

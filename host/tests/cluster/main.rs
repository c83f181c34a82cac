//! A lobby, several nodes and a store, all real processes on loopback.
#![cfg(all(feature = "server", unix))]

#[path = "../admin/depot.rs"]
mod depot;
#[allow(dead_code, reason = "the server's own tests use the rest")]
#[path = "../server/harness.rs"]
mod harness;
#[allow(dead_code, reason = "the tests of peers use the rest")]
#[path = "../quic/support.rs"]
mod peers;
#[path = "../engine/support.rs"]
mod support;

mod failures;
mod play;
mod rig;

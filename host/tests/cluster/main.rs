//! A lobby, several nodes and a store, all real processes on loopback.
#![cfg(all(feature = "server", unix))]

#[path = "../admin/depot.rs"]
mod depot;
#[allow(dead_code, reason = "the server's own tests use the rest")]
#[path = "../server/harness.rs"]
mod harness;
#[path = "../hosting/issued.rs"]
mod issued;
#[allow(dead_code, reason = "the bot's own tests use the rest")]
#[path = "../bot/ngircd.rs"]
mod ngircd;
#[allow(dead_code, reason = "the tests of peers use the rest")]
#[path = "../quic/support.rs"]
mod peers;
#[path = "../engine/support.rs"]
mod support;

mod clients;
mod failures;
mod full_store;
mod play;
mod rig;

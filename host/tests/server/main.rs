//! `retick serve`, through its real sockets.
#![cfg(feature = "server")]

#[allow(dead_code, reason = "other suites use the rest")]
mod harness;
#[path = "../engine/support.rs"]
mod support;

mod duel;
mod durability;
mod launch;
mod lobby;
mod play;
mod queue;
mod ranked;
mod replays;
mod routes;
mod secrets;

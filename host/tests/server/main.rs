//! `retick serve`, through its real sockets.
#![cfg(feature = "server")]

#[allow(dead_code, reason = "other suites use the rest")]
mod harness;
mod launch;
mod lobby;
mod play;
mod queue;
mod replays;
mod routes;

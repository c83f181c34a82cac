//! `retick serve`, through its real sockets.
#![cfg(feature = "server")]

mod harness;
mod launch;
mod lobby;
mod play;
mod queue;
mod replays;
mod routes;

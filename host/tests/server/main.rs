//! `retick serve`, through its real sockets.
#![cfg(feature = "server")]

mod harness;
mod play;
mod replays;
mod routes;

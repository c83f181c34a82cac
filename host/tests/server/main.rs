//! `retick serve`, through its real sockets.
#![cfg(feature = "server")]

mod duel;
mod durability;
mod launch;
mod lobby;
mod play;
mod queue;
mod ranked;
mod replays;
mod results;
mod routes;
mod secrets;

//! Matches on other machines. The lobby and its nodes share nothing but a Valkey or Redis store, the `exchange`.
//!
//! For each match the lobby keeps a `posting`, and its `dispatcher` writes that to the store as a brief. The `node`
//! answers with a report. Both are whole states, not changes, so each side mends a store that has lost them by
//! writing them again. A `courier` thread does all the waiting for the store. Players bring a `ticket` to the node.
//! A match's `log` in the store lets it move to another.

mod courier;
mod dispatcher;
mod exchange;
mod hosts;
mod log;
mod lua;
mod node;
mod posting;
mod records;
mod ticket;

pub use dispatcher::{Dispatch, Event, Roll};
pub use hosts::NodeHosts;
pub use node::Node;
pub use posting::{Posting, Standing};
pub use records::{Phase, Report, Status};

use super::lobby::Caller;
use super::runner::Inbox;
use crate::net::Hello;
use crate::net::quic::JoinAddress;

/// How the reason ends when a match is lost and its players have their waiting time back.
pub const REQUEUED: &str = "you have kept your place in the queue";

/// The WebSocket of the machine whose routes are under this address.
pub fn socket_url(site: &str) -> String {
    format!("{}ws", site.replacen("http", "ws", 1))
}

/// Passes a peer on to a node, or without one has it ask the lobby again. Whatever else it says goes nowhere.
pub fn refer(mut caller: Caller, address: Option<JoinAddress>) -> Inbox {
    let address = address.map(|address| address.to_string());
    Hello::refer(address.as_deref()).into_iter().for_each(|transmit| caller.line.send(transmit));
    Inbox::new(drop)
}

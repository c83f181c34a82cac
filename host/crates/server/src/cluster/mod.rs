//! Matches on other machines. The lobby and its nodes share nothing but a Valkey or Redis store,
//! the `valkey`.
//!
//! For each match the lobby keeps a `remote_match`, and its `dispatcher` writes that to the store
//! as a spec. The `node` answers with a report. Both are whole states, not changes, so each side
//! mends a store that has lost them by writing them again. A `worker` thread does all the waiting
//! for the store. Players bring a `ticket` to the node. A match's `log` in the store lets it move
//! to another.

mod allowed_hosts;
mod cluster_host;
mod dispatcher;
mod log;
mod lua;
mod node;
mod records;
mod remote_match;
mod ticket;
mod valkey;
mod worker;

pub use allowed_hosts::NodeHosts;
pub(crate) use cluster_host::ClusterHost;
pub use cluster_host::{ClusterRow, NodeRow};
pub use node::Node;
use retick_net::Hello;
use retick_net::quic::JoinAddress;

use crate::matches::runner::MatchSender;
use crate::matches::seats::PeerConnection;

/// The WebSocket of the machine whose routes are under this address.
pub fn socket_url(site: &str) -> String {
    format!("{}ws", site.replacen("http", "ws", 1))
}

/// Passes a peer on to a node, or without one has it ask the lobby again. Whatever else it says
/// goes nowhere.
pub fn refer(mut caller: PeerConnection, address: Option<JoinAddress>) -> MatchSender {
    let address = address.map(|address| address.to_string());
    for transmit in Hello::refer(address.as_deref()) {
        caller.line.send(transmit);
    }
    MatchSender::new(drop)
}

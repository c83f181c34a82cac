//! Matches on other machines. The lobby and its nodes share nothing but a Valkey (or Redis) server.
//!
//! For each match the lobby keeps a `remote_match`, which its `dispatcher` writes to Valkey as a
//! *spec*. The `node` answers with a *report*. Both are whole states and not changes, so if Valkey
//! loses them, each side simply writes them again. Only `worker` threads wait for Valkey. Players
//! show the node a `ticket` that the lobby has signed. A match's `log` in Valkey lets another node
//! take it over.
//!
//! Each time that a match is given to a node, its *fence* (a fencing token) rises. Valkey takes a
//! node's writes only with the current fence, so a node that has lost a match cannot disturb its
//! successor.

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

pub(crate) use allowed_hosts::NodeHosts;
pub(crate) use cluster_host::ClusterHost;
pub use cluster_host::{ClusterRow, NodeRow};
pub use node::Node;
use retick_net::Hello;
use retick_net::quic::JoinAddress;

use crate::matches::runner::MatchSender;
use crate::matches::seats::PeerConnection;

/// The WebSocket of the machine whose routes are under this address.
pub(crate) fn socket_url(base_url: &str) -> String {
    // This also turns `https` into `wss`.
    format!("{}ws", base_url.replacen("http", "ws", 1))
}

/// Sends a peer the address of its node, or without one has it ask the lobby again. The sender that
/// is returned drops whatever else the peer sends.
pub(crate) fn refer(mut peer: PeerConnection, address: Option<JoinAddress>) -> MatchSender {
    let address = address.map(|address| address.to_string());
    for transmit in Hello::refer(address.as_deref()) {
        peer.line.send(transmit);
    }
    MatchSender::new(drop)
}

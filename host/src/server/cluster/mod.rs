//! Matches on other machines. The lobby and its nodes share nothing but a Valkey or Redis store, the `exchange`.
//!
//! For each match the lobby keeps a `posting`, and its `dispatcher` writes that to the store as a brief. The `node`
//! answers with a report. Both are whole states, not changes, so each side mends a store that has lost them by
//! writing them again. A `courier` thread does all the waiting for the store. Players bring a `ticket` to the node.

mod courier;
mod dispatcher;
mod exchange;
mod node;
mod posting;
mod records;
mod ticket;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;

pub use dispatcher::{Dispatch, Event, Roll};
pub use node::Node;
pub use posting::{Posting, Standing};
pub use records::{Outcome, Phase, Report, Status};

use super::Config;
use super::lobby::Caller;
use super::runner::Inbox;
use crate::net::Hello;
use crate::net::quic::JoinAddress;

/// How the reason ends when a match is lost and its players have their waiting time back.
pub const REQUEUED: &str = "you have kept your place in the queue";

/// Passes a peer on to a node, or without one has it ask the lobby again. Whatever else it says goes nowhere.
pub fn refer(mut caller: Caller, address: Option<JoinAddress>) -> Inbox {
    let address = address.map(|address| address.to_string());
    Hello::refer(address.as_deref()).into_iter().for_each(|transmit| caller.line.send(transmit));
    Inbox::new(drop)
}

/// Lets a page open a socket to any node, since nodes come and go while it is open.
pub fn allow_nodes(config: &Config, page: Router) -> Router {
    if config.cluster.store.is_some() { page.layer(map_response(widen_policy)) } else { page }
}

async fn widen_policy(mut response: Response) -> Response {
    if let Some(policy) = response.headers_mut().get_mut(header::CONTENT_SECURITY_POLICY)
        && let Ok(text) = policy.to_str()
        && let Ok(wider) = HeaderValue::try_from(text.replace("connect-src 'self'", "connect-src 'self' ws: wss:"))
    {
        *policy = wider;
    }
    response
}

//! Playing on a server. Only [`JoinOptions`] is public beyond Retick's own commands.

pub mod booking;
mod connector;
mod options;
pub mod page_input;
pub mod server_url;
mod source;
pub mod typed_url;
mod view_link;
mod view_socket;

pub use options::{JoinOptions, greeting, peer_options};
use retick_lobby::REQUEUED;
use retick_net::quic::{Client, Traffic};
use retick_screen::LineState;
use retick_session::Closed;
pub use view_link::ViewLink;

/// Whether some text is meant as a join address, however badly it is written.
pub fn is_join_address(text: &str) -> bool {
    text.to_ascii_lowercase().contains("retick:/")
}

/// The server's message, if the match was lost with its node and the player has their waiting time
/// back.
pub fn requeue_reason(closed: &Closed) -> Option<&str> {
    match closed {
        // `Closed` has no case for this, so it is recognised by the end of its text.
        Closed::Refused(why) if why.ends_with(REQUEUED) => Some(why),
        _ => None,
    }
}

pub fn line_state(client: &Client) -> LineState {
    let Traffic { sent, received, .. } = client.traffic();
    LineState { is_reconnecting: client.is_reconnecting(), sent, received }
}

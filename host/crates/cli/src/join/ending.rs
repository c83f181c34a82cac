//! How a peer's part in a match ended.

use retick_lobby::REQUEUED;
use retick_net::NetError;
use retick_session::Closed;

/// Why a peer left its match, and in what state.
pub(crate) struct Ending {
    pub(crate) reason: Result<Closed, NetError>,
    /// Whether it left with a state that is known to be wrong.
    pub(crate) is_out_of_sync: bool,
}

impl Ending {
    /// See [`requeue_reason`].
    pub(crate) fn requeue_reason(&self) -> Option<&str> {
        requeue_reason(self.reason.as_ref().ok()?)
    }
}

/// The server's message, if the match was lost with its node and the player has their waiting time
/// back.
pub(crate) fn requeue_reason(closed: &Closed) -> Option<&str> {
    match closed {
        // `Closed` has no case for this, so it is recognised by the end of its text.
        Closed::Refused(why) if why.ends_with(REQUEUED) => Some(why),
        _ => None,
    }
}

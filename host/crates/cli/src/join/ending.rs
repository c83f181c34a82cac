//! How a peer's part in a match ended.

use retick_client::online::requeue_reason;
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

//! When a live swap is made: once every peer has its scripts, or after a timeout.

use std::time::Duration;

use retick_core::log::FrameLog;
use retick_sim::{MatchError, Swap};

use super::{AuthorityDriver, PendingSwap};
use crate::Native;

/// How long a swap waits for peers to fetch and compile its scripts.
const SWAP_TIME_OUT: Duration = Duration::from_secs(30);

impl<N: Native> AuthorityDriver<N> {
    /// Swaps the scripts once every peer has fetched and compiled them, or after 30 seconds. A peer
    /// that is not ready by then connects again. It replaces a swap that still waits, and a load
    /// that changes the scripts drops it.
    pub fn swap(&mut self, swap: Swap) -> Result<(), MatchError> {
        self.reference.game.prepare(&swap)?;
        self.swap = Some(PendingSwap { swap, deadline: self.time.awake + SWAP_TIME_OUT });
        Ok(())
    }

    /// Offers peers the scripts that the match is about to need.
    pub(super) fn make_offers(&mut self) {
        let swapped = self.swap.as_ref().map(|pending| &pending.swap.ruleset);
        // A load goes first, since a swap waits for it.
        let Some(ruleset) = self.reference.picked_ruleset().or(swapped) else { return };
        for (connection, _) in self.session.connections() {
            if let Some(offer) = self.offers.make(connection, ruleset, self.settings.patience) {
                self.transmits.push_back((connection, offer));
            }
        }
    }

    /// The swap to make in a frame with this log, if one is due.
    pub(super) fn due_swap(&mut self, log: &FrameLog) -> Option<Swap> {
        let pending = self.swap.as_ref()?;
        let is_ready = |(connection, _)| self.offers.is_ready(connection, &pending.swap.ruleset);
        let is_due =
            self.time.awake >= pending.deadline || self.session.connections().all(is_ready);
        let is_loading = log.loads().is_some() || self.reference.picked_ruleset().is_some();
        if !is_due || is_loading {
            return None;
        }
        let swap = self.swap.take()?.swap;
        // The swap is checked again, since a load may have changed the scripts while it waited.
        if let Err(error) = self.reference.game.prepare(&swap) {
            tracing::warn!("{error}");
            return None;
        }
        Some(swap)
    }
}

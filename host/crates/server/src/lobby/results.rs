//! Stores results, and tells players of them.

use retick_queue::PlayerId;

use super::Lobby;
use crate::http::protocol::LobbyEvent;
use crate::matches::results::FinishedMatch;
use crate::storage::database::LastResult;

impl Lobby {
    /// Stores the results of this machine's matches, in order. What the database refuses waits for
    /// the next call.
    pub(super) fn store_own_results(&mut self) {
        let outbox = self.shared.services.outbox.clone();
        for finished in outbox.pending() {
            if !self.store_result(&finished) {
                return;
            }
            outbox.remove(&finished.id());
        }
    }

    /// It says whether the database now has a result for the match.
    pub(super) fn store_result(&mut self, finished: &FinishedMatch) -> bool {
        let name = &finished.record.name;
        match self.shared.database.finish_match(finished) {
            Ok(players) => {
                if self.delayed_results.remove(name) {
                    tracing::info!("the result of match {name} is stored now");
                }
                for (id, last) in players {
                    self.tell_result(id, last);
                }
                true
            }
            Err(error) => {
                if self.delayed_results.insert(name.clone()) {
                    tracing::error!(
                        "the result of match {name} cannot be stored yet, and is kept until it can: {error}"
                    );
                }
                false
            }
        }
    }

    /// Tells someone who has just come how their latest match ended, unless they have moved on from
    /// it.
    pub(super) fn repeat_last_result(&self, id: PlayerId) {
        match self.shared.database.last_result(id) {
            Ok(last) => {
                if let Some(last) = last {
                    self.tell_result(id, last);
                }
            }
            Err(error) => tracing::error!("{error}"),
        }
    }

    pub(super) fn forget_last_result(&self, id: PlayerId) {
        // At worst they are told of it once more.
        let _ = self.shared.database.forget_last_result(id);
    }

    fn tell_result(&self, id: PlayerId, LastResult { card, rating }: LastResult) {
        if let Some(change) = rating {
            self.tell(id, LobbyEvent::Rated(change));
        }
        self.tell(id, LobbyEvent::Result(card));
    }
}

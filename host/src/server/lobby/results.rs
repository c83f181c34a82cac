//! Stores results, and tells players of them.

use super::Lobby;
use crate::queue::PlayerId;
use crate::server::protocol::Word;
use crate::server::results::FinishedMatch;
use crate::server::store::LastResult;

impl Lobby {
    /// Stores the results of this machine's matches, in order. What the database refuses waits for the next call.
    pub(super) fn store_own_results(&mut self) {
        let outbox = self.shared.grounds.outbox.clone();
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
        match self.shared.store.finish_match(finished) {
            Ok(players) => {
                if self.delayed_results.remove(name) {
                    tracing::info!("the result of match {name} is stored now");
                }
                players.into_iter().for_each(|(id, last)| self.tell_result(id, last));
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

    /// Tells someone who has just come how their latest match ended, unless they have moved on from it.
    pub(super) fn repeat_last_result(&self, id: PlayerId) {
        match self.shared.store.last_result(id) {
            Ok(last) => last.into_iter().for_each(|last| self.tell_result(id, last)),
            Err(error) => tracing::error!("{error}"),
        }
    }

    pub(super) fn forget_last_result(&self, id: PlayerId) {
        // At worst they are told of it once more.
        let _ = self.shared.store.forget_last_result(id);
    }

    fn tell_result(&self, id: PlayerId, LastResult { card, rating }: LastResult) {
        rating.into_iter().for_each(|change| self.tell(id, Word::Rated(change)));
        self.tell(id, Word::Result(card));
    }
}

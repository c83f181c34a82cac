//! Scoring that the caller does on another thread, so that a slow script holds up only the tickets
//! that need it.

use std::time::Duration;

use retick_script::ScriptError;

use crate::pool::time;
use crate::terms::{ScoringQuery, Shares, Terms};
use crate::{Attribute, Offer, Queue, TicketId};

impl Queue {
    /// As [`set_offer`](Self::set_offer), for a script with these attributes that the queue never
    /// calls itself.
    #[doc(hidden)]
    pub fn set_offer_deferred(
        &mut self,
        offer: Offer,
        attributes: Vec<Attribute>,
        now: Duration,
    ) -> Vec<(TicketId, String)> {
        let terms = Terms::deferred(&offer, attributes);
        self.replace_offer(offer, terms, time(now))
    }

    /// What to ask the script next. Tickets take turns, a wish at a time.
    #[doc(hidden)]
    pub fn next_query(&mut self) -> Option<ScoringQuery> {
        self.to_arrange
            .take()
            .or_else(|| self.entry(*self.to_score.front()?)?.profile.awaited.clone())
    }

    /// Takes the script's answer, unless the offer has changed since it was asked.
    #[doc(hidden)]
    pub fn take_scores(
        &mut self,
        query: &ScoringQuery,
        answer: Result<Shares, ScriptError>,
        now: Duration,
    ) {
        if !self.terms.is_current(query) {
            return;
        }
        self.terms.keep(query, answer, &self.pool.offer);
        for id in self.to_score.clone() {
            let slot = self
                .pool
                .slot(id)
                .filter(|slot| self.pool[*slot].profile.awaited.as_ref() == Some(query));
            if let Some(slot) = slot {
                self.rescore(slot, time(now));
            }
        }
    }
}

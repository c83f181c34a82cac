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
        if let Some(query) = self.to_arrange.take() {
            return Some(query);
        }
        let id = *self.to_score.front()?;
        self.entry(id)?.profile.awaited.clone()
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
        self.terms.cache_answer(query, answer, &self.pool.offer);
        // Several tickets may await the same wish. Rescoring changes the list, hence the copy.
        for id in self.to_score.clone() {
            if let Some(slot) = self.pool.slot(id)
                && self.pool[slot].profile.awaited.as_ref() == Some(query)
            {
                self.rescore(slot, time(now));
            }
        }
    }
}

//! Hands the queue's wishes to the scoring script one at a time, so that none piles up for a ticket
//! that has gone.

use std::time::Duration;

use retick_queue::{Queue, ScoringQuery, Shares};
use retick_script::ScriptError;

use crate::output::Outputs;
use crate::{Lobby, Output};

/// A wish usually takes a moment to score. For so long no match is formed without its ticket, which
/// would lose the game that it wants to tickets that came after it.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Scoring {
    has_open_query: bool,
    /// Since when one query has followed another.
    busy_since: Option<Duration>,
}

impl Scoring {
    pub fn ask_next(&mut self, queue: &mut Queue, outputs: &mut Outputs, now: Duration) {
        if !self.has_open_query
            && let Some(query) = queue.next_query()
        {
            self.has_open_query = true;
            outputs.push(Output::Score(query));
        }
        self.busy_since = self.has_open_query.then(|| self.busy_since.unwrap_or(now));
    }

    /// Until when the queue waits for the script, if it does.
    pub fn waits_until(&self, now: Duration) -> Option<Duration> {
        self.busy_since.map(|since| since + GRACE).filter(|until| *until > now)
    }
}

impl Lobby {
    pub(crate) fn take_scores(
        &mut self,
        query: &ScoringQuery,
        answer: Result<Shares, ScriptError>,
    ) {
        self.scoring.has_open_query = false;
        self.queue.take_scores(query, answer, self.now.elapsed);
        // A private room has no ticket, and may have been waiting for this.
        self.queue_held_parties();
    }
}

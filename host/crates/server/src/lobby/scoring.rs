//! The thread that runs the scoring script, so that the lobby never waits for it.

use std::error::Error;
use std::io;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use retick_queue::{Attribute, Scorer, ScoringQuery};
use retick_script::give_way;

use super::{Lobby, LobbyHandle};
use crate::matches::runner::STACK_BYTES;

/// Players can keep the script busy, and that must not slow the matches.
const NICENESS: i32 = 5;

/// A wish usually takes a moment to score. For so long no match is formed without its ticket, which
/// would lose the game that it wants to tickets that came after it.
const GRACE: Duration = Duration::from_millis(500);

/// The thread ends when this is dropped.
pub struct ScoringThread(Sender<ScoringQuery>);

impl ScoringThread {
    fn spawn(mut scorer: Scorer, handle: LobbyHandle) -> io::Result<Self> {
        let (sender, queries) = channel::<ScoringQuery>();
        std::thread::Builder::new().name("scoring".into()).stack_size(STACK_BYTES).spawn(
            move || {
                give_way(NICENESS);
                for query in queries {
                    let answer = query.run(&mut scorer);
                    let attribute = scorer.attributes()[query.attribute].name.clone();
                    let hash = scorer.hash();
                    handle.post(move |lobby| {
                        if let Err(error) = &answer {
                            lobby.shared.registry.readings().scoring_fault(hash, &attribute, error);
                            lobby.shared.metrics.faults.inc();
                        }
                        lobby.is_scoring = false;
                        lobby.queue.take_scores(&query, answer, lobby.now());
                        // A private room has no ticket, and may have been waiting for this.
                        lobby.stop_waiting_for_absentees();
                    });
                }
            },
        )?;
        Ok(Self(sender))
    }
}

impl Lobby {
    /// Replaces the thread with one for the library's script, and gives what can be wished for.
    pub(super) fn start_scoring(&mut self) -> Result<Vec<Attribute>, Box<dyn Error>> {
        self.scoring = None;
        let scorer = self.library.scorer()?;
        let attributes = scorer.attributes().to_vec();
        self.scoring = Some(ScoringThread::spawn(scorer, self.handle.clone())?);
        Ok(attributes)
    }

    /// Hands the thread its next query. It has one at a time, so none piles up for a ticket that
    /// has gone.
    pub(super) fn score_next_wish(&mut self) {
        if let Some(ScoringThread(queries)) = self.scoring.as_ref().filter(|_| !self.is_scoring)
            && let Some(query) = self.queue.next_query()
        {
            self.is_scoring = queries.send(query).is_ok();
        }
        self.scoring_since = self.is_scoring.then(|| self.scoring_since.unwrap_or(self.now()));
    }

    /// Until when the queue waits for the thread, if it does.
    pub(super) fn scoring_grace(&self) -> Option<Duration> {
        self.scoring_since.map(|since| since + GRACE).filter(|until| *until > self.now())
    }
}

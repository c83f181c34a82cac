//! The thread that runs the scoring scripts, so that the lobby never waits for them.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use retick_library::Library;
use retick_lobby::Input;
use retick_queue::{Attribute, Scorer, ScoringQuery};
use retick_script::give_way;

use super::message::{Mailbox, Message};
use crate::ServerState;
use crate::matches::runner::STACK_BYTES;

/// Players can keep the script busy, and that must not slow the matches.
const NICENESS: i32 = 5;

/// The thread ends when this is dropped.
pub(super) struct ScoringThread(Sender<Work>);

enum Work {
    /// The script for the queries that follow.
    Use(Box<Scorer>),
    Score(ScoringQuery),
}

impl ScoringThread {
    pub fn spawn(shared: Arc<ServerState>, mailbox: Mailbox) -> io::Result<Self> {
        let (sender, work) = channel();
        let thread = std::thread::Builder::new().name("scoring".into()).stack_size(STACK_BYTES);
        thread.spawn(move || {
            give_way(NICENESS);
            let mut scorer = None;
            for work in work {
                match (work, &mut scorer) {
                    (Work::Use(next), _) => scorer = Some(next),
                    (Work::Score(query), Some(scorer)) => {
                        mailbox.send(Message::Input(score(&shared, scorer, query)))
                    }
                    // Without a script there are no attributes, and so no queries.
                    (Work::Score(_), None) => {}
                }
            }
        })?;
        Ok(Self(sender))
    }

    /// Goes on with the library's script, and gives what can be wished for.
    pub fn load(&mut self, library: &Library) -> Vec<Attribute> {
        match library.scorer() {
            Ok(scorer) => {
                let attributes = scorer.attributes().to_vec();
                self.send(Work::Use(scorer.into()));
                attributes
            }
            Err(error) => {
                tracing::warn!("players cannot state wishes: {error}");
                Vec::new()
            }
        }
    }

    /// The answer comes to the lobby's mailbox.
    pub fn score(&self, query: ScoringQuery) {
        self.send(Work::Score(query));
    }

    fn send(&self, work: Work) {
        // The thread ends only after this is dropped.
        let _ = self.0.send(work);
    }
}

fn score(shared: &ServerState, scorer: &mut Scorer, query: ScoringQuery) -> Input {
    let answer = query.run(scorer);
    if let Err(error) = &answer {
        shared.registry.readings().scoring_fault(scorer, query.attribute, error);
        shared.metrics.faults.inc();
    }
    Input::Scored(query, answer)
}

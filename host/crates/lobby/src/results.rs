//! Has results stored, and tells players of them.
//!
//! A host keeps a result and repeats it until it is acknowledged, which happens only once the
//! database has it. The database takes one result for each match. So any step may fail or be
//! repeated.

use retick_queue::PlayerId;

use crate::host::{HostCommand, ReportedResult};
use crate::protocol::LobbyEvent;
use crate::record::FinishedMatch;
use crate::storage::{LastResult, PlayerResult, StorageError, StorageRequest};
use crate::{Lobby, Output};

const DECIDED_BEFORE: &str = "the match had been decided before it moved, and that result stands";

impl Lobby {
    pub(crate) fn take_result(&mut self, reported: ReportedResult) {
        let ReportedResult { finished, is_from_former_host } = reported;
        let running =
            self.matches.values_mut().find(|running| running.name() == finished.record.name);
        if let Some(running) = running.filter(|running| !running.is_decided) {
            if is_from_former_host {
                if finished.is_doubtful {
                    // Some players may have gone with the match, and what they play there counts
                    // first. The result comes again, and is stored if that ends with none.
                    return;
                }
                running.stop(Some(DECIDED_BEFORE.into()), &mut self.outputs);
            }
            running.is_decided = true;
            self.outputs.host(running.id, HostCommand::MarkDecided);
        }
        self.outputs.storage(StorageRequest::StoreResult(finished));
    }

    pub(crate) fn finish_result(
        &mut self,
        finished: &FinishedMatch,
        stored: Result<Vec<PlayerResult>, StorageError>,
    ) {
        let name = &finished.record.name;
        let players = match stored {
            Ok(players) => players,
            Err(error) => {
                if self.delayed_results.insert(name.clone()) {
                    tracing::error!(
                        "the result of match {name} cannot be stored yet, and is kept until it can: {error}"
                    );
                }
                return;
            }
        };
        if self.delayed_results.remove(name) {
            tracing::info!("the result of match {name} is stored now");
        }
        for PlayerResult { player, result } in players {
            if let (Some(person), Some(change)) = (self.people.get_mut(&player), &result.rating) {
                person.ratings.insert(change.r#mod.clone(), change.after);
            }
            self.send_result(player, result);
        }
        self.outputs.push(Output::AcknowledgeResult(finished.id()));
    }

    pub(crate) fn send_result(&mut self, player: PlayerId, result: LastResult) {
        if let Some(change) = result.rating {
            self.send_to(player, LobbyEvent::Rated(change));
        }
        self.send_to(player, LobbyEvent::Result(result.card));
    }

    /// The player has moved on, and need not be told of their latest match at the next visit.
    pub(crate) fn forget_last_result(&mut self, player: PlayerId) {
        self.outputs.storage(StorageRequest::ForgetLastResult(player));
    }
}

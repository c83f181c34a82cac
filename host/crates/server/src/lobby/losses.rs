//! Matches that could not go on, remembered so that each of their players learns why.

use std::collections::VecDeque;

use retick_queue::PlayerId;

use super::{Lobby, Notice};
use crate::http::protocol::LobbyEvent;
use crate::matches::room::Claim;

const MAX_LOSSES: usize = 1024;

/// Newest first.
#[derive(Default)]
pub struct Losses(VecDeque<Loss>);

struct Loss {
    match_name: String,
    reason: String,
    tokens: Vec<blake3::Hash>,
    /// Those who were not here to be told.
    untold: Vec<PlayerId>,
}

impl Losses {
    pub fn add(
        &mut self,
        match_name: String,
        reason: String,
        claims: &[Claim],
        untold: Vec<PlayerId>,
    ) {
        let tokens = claims.iter().map(|claim| blake3::hash(claim.token.as_bytes())).collect();
        self.0.push_front(Loss { match_name, reason, tokens, untold });
        self.0.truncate(MAX_LOSSES);
    }

    /// Why the match of this name was lost, if it was.
    pub fn of_match(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|loss| loss.match_name.eq_ignore_ascii_case(name))
            .map(|loss| loss.reason.as_str())
    }

    fn of_seat(&self, token: &str) -> Option<&str> {
        let hash = blake3::hash(token.as_bytes());
        self.0.iter().find(|loss| loss.tokens.contains(&hash)).map(|loss| loss.reason.as_str())
    }
}

impl Lobby {
    /// Tells someone who has come back why their match is gone, if it was lost while they were
    /// away.
    pub(super) fn explain_loss(&mut self, id: PlayerId) {
        if let Some(loss) = self.losses.0.iter_mut().find(|loss| loss.untold.contains(&id)) {
            loss.untold.retain(|other| *other != id);
            let text = loss.reason.clone();
            self.note(id, text);
        }
    }

    /// Answers a page that asks for a seat of a lost match, without costing it its place, and says
    /// whether it did.
    pub(super) fn refuse_lost_seat(&self, id: PlayerId, token: &str) -> bool {
        let Some(reason) = self.losses.of_seat(token) else { return false };
        self.tell(id, Notice::Ended(reason.into()));
        if self.people.get(&id).is_some_and(|person| person.is_ready) {
            self.tell(id, LobbyEvent::Queued { full: self.free_places() == 0 });
        }
        true
    }
}

//! Matches that could not go on. Their players get their waiting time back, and learn why.

use std::collections::VecDeque;

use retick_queue::PlayerId;

use crate::host::{Claim, MatchId};
use crate::{Lobby, secrets};

/// How the reason ends when a match is lost and its players have their waiting time back.
pub const REQUEUED: &str = "you have kept your place in the queue";

const MAX_LOSSES: usize = 1024;

/// Newest first.
#[derive(Default)]
pub(crate) struct Losses(VecDeque<Loss>);

struct Loss {
    match_name: String,
    reason: String,
    token_hashes: Vec<blake3::Hash>,
    /// Those who were not here to be told.
    untold: Vec<PlayerId>,
}

impl Losses {
    pub fn add(
        &mut self,
        match_name: String,
        reason: String,
        claims: Vec<Claim>,
        untold: Vec<PlayerId>,
    ) {
        let token_hashes = claims.iter().map(|claim| secrets::hash(&claim.token)).collect();
        self.0.push_front(Loss { match_name, reason, token_hashes, untold });
        self.0.truncate(MAX_LOSSES);
    }

    /// Why the match of this name was lost, if it was.
    pub fn of_match(&self, name: &str) -> Option<&str> {
        let loss = self.0.iter().find(|loss| loss.match_name.eq_ignore_ascii_case(name))?;
        Some(&loss.reason)
    }

    /// Why the match of the seat with this token was lost, if it was.
    pub fn of_seat(&self, token: &str) -> Option<&str> {
        let hash = secrets::hash(token);
        let loss = self.0.iter().find(|loss| loss.token_hashes.contains(&hash))?;
        Some(&loss.reason)
    }
}

impl Lobby {
    /// Gives a match's people back the time that they had waited for it, and puts those who are
    /// here in the queue.
    pub(crate) fn lose_match(&mut self, id: MatchId, why: &str, is_variant_at_fault: bool) {
        let Some(running) = self.matches.get(&id) else { return };
        let match_name = running.name().to_owned();
        let variant = running.checkpoint.listing.variant.clone();
        let claims = running.seats.claims().map(|(_, claim)| claim.clone()).collect();
        let waits: Vec<_> = running
            .seats
            .holders()
            .filter_map(|(seat, claim)| {
                Some((claim.player?, *running.checkpoint.waits.get(&seat.0)?))
            })
            .collect();
        tracing::error!("match {match_name} is lost: {why}");
        if is_variant_at_fault {
            self.suspend_variant(&variant);
        }
        let reason =
            if waits.is_empty() { why.to_owned() } else { format!("{why}, and {REQUEUED}") };
        self.close_match(id, &reason);

        let mut present = Vec::new();
        let mut untold = Vec::new();
        for (player, waited_ms) in waits {
            let Some(person) = self.people.get_mut(&player) else { continue };
            // Someone who has moved on to the queue or to another match stays there.
            if person.is_ready || self.matches.has_seat(player) {
                continue;
            }
            person.record.waiting_since = Some(self.now.unix_ms - waited_ms);
            person.left_at = self.now.elapsed;
            person.is_ready = person.visit.is_some();
            if person.is_ready {
                present.push(player);
            } else {
                untold.push(player);
            }
            self.save(player);
        }
        self.send_back(&present, &reason);
        self.losses.add(match_name, reason, claims, untold);
    }

    /// Tells someone who has come back why their match is gone, if it was lost while they were
    /// away.
    pub(crate) fn explain_loss(&mut self, player: PlayerId) {
        if let Some(loss) = self.losses.0.iter_mut().find(|loss| loss.untold.contains(&player)) {
            loss.untold.retain(|other| *other != player);
            let reason = loss.reason.clone();
            self.note(player, reason);
        }
    }
}

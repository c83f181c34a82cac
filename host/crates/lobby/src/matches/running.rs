//! What the lobby knows of the matches that are running.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::Seat;
use retick_queue::{PlayerId, Running, Ticket, time_left};

use crate::host::{Claim, HostCommand, MatchId};
use crate::output::Outputs;
use crate::protocol::MatchListing;
use crate::record::Checkpoint;
use crate::seats::Seats;
use crate::{Now, VisitId};

#[derive(Default)]
pub(crate) struct Matches(BTreeMap<MatchId, RunningMatch>);

pub(crate) struct RunningMatch {
    pub id: MatchId,
    pub seats: Seats,
    /// As the host last got it.
    pub checkpoint: Checkpoint,
    /// Those that it was formed from.
    pub tickets: Arc<[Ticket]>,
    /// How long the latest matches of its game took.
    pub past_lengths: Vec<Duration>,
    opened_at: Duration,
    /// How far its script says that it has got, from 0 to 1.
    pub progress: f32,
    pub players_out: usize,
    pub host_takes_newcomers: bool,
    /// The seats without a player that an admin has muted, and until when.
    pub muted_seats: BTreeMap<Seat, i64>,
    pub is_decided: bool,
    is_stopping: bool,
    /// What its players are told at the end, in place of the host's reason.
    pub stop_reason: Option<String>,
}

/// A seat that a player holds.
pub(crate) struct HeldSeat<'a> {
    pub running: &'a RunningMatch,
    pub seat: Seat,
    pub claim: &'a Claim,
}

impl RunningMatch {
    pub fn new(id: MatchId, checkpoint: Checkpoint, teams: &[u32], now: Duration) -> Self {
        Self {
            id,
            seats: Seats::new(id, teams),
            checkpoint,
            tickets: Arc::default(),
            past_lengths: Vec::new(),
            opened_at: now,
            progress: 0.0,
            players_out: 0,
            host_takes_newcomers: true,
            muted_seats: BTreeMap::new(),
            is_decided: false,
            is_stopping: false,
            stop_reason: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.checkpoint.listing.name
    }

    pub fn is_open(&self) -> bool {
        !self.is_stopping
    }

    pub fn listing(&self) -> MatchListing {
        let people = self.seats.holders().map(|(_, claim)| claim.name.clone()).collect();
        MatchListing { people, ..self.checkpoint.listing.clone() }
    }

    /// What everyone is shown of it, while there is something to watch.
    pub fn public_listing(&self) -> Option<MatchListing> {
        let is_shown = self.is_open() && !self.is_decided && !self.checkpoint.private;
        is_shown.then(|| self.listing())
    }

    pub fn stop(&mut self, reason: Option<String>, outputs: &mut Outputs) {
        if reason.is_some() {
            self.stop_reason.clone_from(&reason);
        }
        if !self.is_stopping {
            self.is_stopping = true;
            outputs.host(self.id, HostCommand::Stop(reason));
        }
    }

    /// Frees those of a player's seats that fit a condition.
    pub fn free_seats_of(
        &mut self,
        player: PlayerId,
        is_meant: impl Fn(Seat, &Claim) -> bool,
        outputs: &mut Outputs,
    ) {
        let own = self
            .seats
            .claims()
            .filter(|(seat, claim)| claim.player == Some(player) && is_meant(*seat, claim));
        for seat in own.map(|(seat, _)| seat).collect::<Vec<_>>() {
            self.seats.free(seat, outputs);
        }
    }

    fn tick(&mut self, now: Now, outputs: &mut Outputs) {
        // A rated match goes on until its result, which depends on who left last.
        let awaits_result = self.checkpoint.rated && !self.is_decided;
        if self.seats.is_deserted() && !awaits_result {
            self.stop(None, outputs);
        }
        for (seat, _) in self.muted_seats.extract_if(.., |_, until| *until <= now.unix_ms) {
            outputs.host(self.id, HostCommand::Mute(seat, false));
        }
        self.update_checkpoint(outputs);
    }

    /// Gives the host a new checkpoint, if the claims have changed.
    pub fn update_checkpoint(&mut self, outputs: &mut Outputs) {
        let saved = self.checkpoint.claims.iter().map(|(seat, claim)| (*seat, claim));
        if !self.seats.claims().eq(saved) {
            self.checkpoint.claims =
                self.seats.claims().map(|(seat, claim)| (seat, claim.clone())).collect();
            outputs.host(self.id, HostCommand::Checkpoint(self.checkpoint.clone().into()));
        }
    }

    fn for_queue(&self, now: Duration) -> Running {
        let Checkpoint { game, takes_newcomers, rated, .. } = &self.checkpoint;
        let mut running = Running::new(self.id.0, game.clone(), self.tickets.clone());
        // Nobody is put in a match that everyone has left.
        let is_worth_joining = !self.is_decided && self.seats.is_anyone_connected();
        if *takes_newcomers && !rated && self.host_takes_newcomers && is_worth_joining {
            let teams = 0..game.teams.len() as u32;
            running.free = teams.map(|team| self.seats.free_seats(team).count() as u32).collect();
        }
        running.ends_in = self.ends_in(now);
        running
    }

    fn ends_in(&self, now: Duration) -> Option<Duration> {
        if self.is_decided {
            return Some(Duration::ZERO);
        }
        let elapsed = now - self.opened_at;
        let by_history =
            time_left(elapsed, &self.past_lengths, self.checkpoint.listing.seats, self.players_out);
        // Where neither past matches nor the players who are out say anything, the script's own
        // progress does.
        let by_progress = elapsed.as_secs_f32() * (1.0 - self.progress) / self.progress;
        by_history.or(Duration::try_from_secs_f32(by_progress).ok())
    }
}

impl Matches {
    pub fn tick(&mut self, now: Now, outputs: &mut Outputs) {
        for running in self.values_mut() {
            running.tick(now, outputs);
        }
    }

    pub fn open(&self) -> impl Iterator<Item = &RunningMatch> {
        self.values().filter(|running| running.is_open())
    }

    /// The open match with this name, as a person might type it.
    pub fn named(&self, name: &str) -> Option<MatchId> {
        self.open()
            .find(|running| running.name().eq_ignore_ascii_case(name.trim()))
            .map(|running| running.id)
    }

    pub fn seat_with_token(&self, token: &str) -> Option<(MatchId, Seat)> {
        self.open().find_map(|running| Some((running.id, running.seats.with_token(token)?)))
    }

    pub fn held_seats(&self) -> impl Iterator<Item = HeldSeat<'_>> {
        self.open().flat_map(|running| {
            running.seats.holders().map(move |(seat, claim)| HeldSeat { running, seat, claim })
        })
    }

    pub fn seats_of(&self, player: PlayerId) -> impl Iterator<Item = HeldSeat<'_>> {
        self.held_seats().filter(move |held| held.claim.player == Some(player))
    }

    pub fn has_seat(&self, player: PlayerId) -> bool {
        self.seats_of(player).next().is_some()
    }

    /// As [`has_seat`](Self::has_seat), but a seat for which the player is overdue counts too.
    pub fn has_claim(&self, player: PlayerId) -> bool {
        self.open()
            .flat_map(|running| running.seats.claims())
            .any(|(_, claim)| claim.player == Some(player))
    }

    pub fn has_peer(&self, player: PlayerId) -> bool {
        self.seats_of(player).any(|held| held.claim.is_native && !held.running.is_decided)
    }

    pub fn is_watched_by(&self, visit: VisitId) -> bool {
        self.values().any(|running| running.seats.is_watched_by(visit))
    }

    /// Frees a player's seats in the matches to which nobody is connected.
    pub fn free_unattended_seats(&mut self, player: PlayerId, outputs: &mut Outputs) {
        for running in self.values_mut().filter(|running| !running.seats.is_anyone_connected()) {
            running.free_seats_of(player, |_, _| true, outputs);
        }
    }

    /// Keeps a player's absence from counting against them in the matches that they have not come
    /// to.
    pub fn excuse(&self, player: PlayerId, outputs: &mut Outputs) {
        for held in self.seats_of(player) {
            outputs.host(held.running.id, HostCommand::Excuse(held.seat));
        }
    }

    /// The matches whose free seats, or whose players, the queue may count on.
    pub fn for_queue(&self, now: Duration) -> Vec<Running> {
        self.open()
            .filter(|running| !running.checkpoint.private)
            .map(|running| running.for_queue(now))
            .collect()
    }
}

impl Deref for Matches {
    type Target = BTreeMap<MatchId, RunningMatch>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Matches {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

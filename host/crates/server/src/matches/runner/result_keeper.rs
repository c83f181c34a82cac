//! Takes a match from its play to its result. Players see the result only once it is on the disk.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::log::{LeaveReason, Seat};
use retick_lobby::record::{FinishedMatch, MatchRecord};
use retick_net::AuthorityDriver;
use retick_session::MatchResult;
use retick_sim::{Match, RecordUpdate, Report};

use super::MatchServices;
use crate::matches::results::{Dismissal, Referee};
use crate::matches::seats::Seats;
use crate::storage::Syncing;
use crate::storage::database::now_ms;

/// If the server itself stalls, no more than this is taken from anyone's time to come back.
const LONGEST_STEP: Duration = Duration::from_secs(1);

/// Decides a match's result, and writes it to the outbox.
pub struct ResultKeeper {
    services: Arc<MatchServices>,
    record: MatchRecord,
    fence: u64,
    /// Only a rated match has one, and only until it is decided.
    referee: Option<Referee>,
    /// The seats whose latest person has gone for good.
    quitters: BTreeSet<Seat>,
    timed_at: Instant,
    state: State,
}

enum State {
    /// There is no result yet.
    Open,
    Writing(MatchResult, Syncing),
    /// The result has been handed out, for players to see.
    Declared,
    Abandoned,
}

/// A result that players may now be shown.
pub struct Declaration {
    pub result: MatchResult,
    /// If not, it is held in memory until the disk or the database takes it.
    pub is_on_disk: bool,
}

impl ResultKeeper {
    pub fn new(services: Arc<MatchServices>, record: MatchRecord, fence: u64) -> Self {
        let referee = record.unrated.is_none().then(|| Referee::new(&record, services.reconnect));
        Self {
            services,
            record,
            fence,
            referee,
            quitters: BTreeSet::new(),
            timed_at: Instant::now(),
            state: State::Open,
        }
    }

    /// The match has been taken up at this state after a crash or a move.
    pub fn resume(&mut self, game: &Match) {
        let Some(referee) = &mut self.referee else { return };
        let left = |seat: Seat| game.players().get(seat.index()).and_then(|player| player.left);
        referee.interrupt();
        if game.outcome().is_some() {
            // Those who were there at the end have no reason to come back.
            referee.end_game();
            referee.observe(|seat| left(seat).is_none(), false);
        }
        let seats = self.record.entrants.iter().map(|entrant| Seat(entrant.seat));
        for seat in seats.filter(|seat| left(*seat) == Some(LeaveReason::Quit)) {
            referee.quit(seat);
        }
    }

    /// A seat has gone to someone else.
    pub fn replace(&mut self, seat: Seat) {
        self.quitters.remove(&seat);
    }

    /// Every person has gone for good. In a rated match the referee knows whose fault that is.
    pub fn desert(&mut self, game: &Match) {
        if self.referee.is_none() {
            let seats = (0..).map(Seat).zip(game.players());
            let had_person = seats.filter(|(_, player)| !player.computer || player.left.is_some());
            self.quitters.extend(had_person.map(|(seat, _)| seat));
        }
    }

    pub fn quit(&mut self, seat: Seat) {
        self.quitters.insert(seat);
        if let Some(referee) = &mut self.referee {
            referee.quit(seat);
        }
    }

    pub fn excuse(&mut self, seat: Seat) {
        if let Some(referee) = &mut self.referee {
            referee.excuse(seat);
        }
    }

    /// Call it after each change of a seat, since the order in which people leave matters.
    pub fn observe(&mut self, seats: &Seats, game: &Match) {
        if let Some(referee) = &mut self.referee {
            referee.observe(|seat| seats.is_attended(seat, game), self.services.lease.is_lost());
        }
    }

    /// Gives the seats whose time to come back has run out.
    pub fn pass_time(&mut self) -> Vec<(Seat, Dismissal)> {
        let now = Instant::now();
        let elapsed = now - self.timed_at;
        self.timed_at = now;
        match &mut self.referee {
            Some(referee) => referee.pass_time(elapsed.min(LONGEST_STEP)),
            None => Vec::new(),
        }
    }

    /// Begins to write the result, if the match now has one.
    pub fn decide(&mut self, driver: &mut AuthorityDriver, is_stopping: bool) {
        if let State::Open = self.state
            && let Some(result) = self
                .verdict(driver.game(), is_stopping)
                .or_else(|| self.abandonment(driver.game(), is_stopping))
        {
            let updates = self.settle(driver, &result);
            let outbox = self.services.outbox.clone();
            let finished = self.finish(result.clone(), updates, driver.game());
            self.state =
                State::Writing(result, self.services.syncer.run(move || outbox.put(finished)));
            self.referee = None;
        }
    }

    fn verdict(&mut self, game: &Match, is_stopping: bool) -> Option<MatchResult> {
        let outcome = game.outcome().map(|outcome| &outcome.ranks[..]);
        let Some(referee) = &mut self.referee else {
            let mut result = MatchResult::default();
            result.ranks = outcome?.into();
            result.unrated = self.record.unrated.clone();
            return Some(result);
        };
        if outcome.is_some() {
            referee.end_game();
        }
        let verdict = referee.verdict(outcome);
        if verdict.is_none() && outcome.is_some() && is_stopping {
            referee.excuse_missing();
            return referee.verdict(outcome);
        }
        verdict
    }

    /// A match that stops undecided has no result, unless that would spare a quitter's record.
    fn abandonment(&self, game: &Match, is_stopping: bool) -> Option<MatchResult> {
        if !is_stopping || !game.keeps_records() || self.quitters.is_empty() {
            return None;
        }
        let mut result = MatchResult::default();
        result.forfeits = self.quitters.iter().copied().collect();
        result.unrated = self.record.unrated.clone().or_else(|| Some("it was not finished".into()));
        Some(result)
    }

    /// Has the scripts say what the result does to each person's record.
    fn settle(&self, driver: &mut AuthorityDriver, result: &MatchResult) -> Vec<RecordUpdate> {
        let mut conclusion = driver.game().conclusion();
        conclusion.ranks.clone_from(&result.ranks);
        conclusion.excused.clone_from(&result.excused);
        if self.referee.is_some() || result.ranks.is_empty() {
            conclusion.forfeits.clone_from(&result.forfeits);
        } else {
            // The log may not have the latest leave yet.
            conclusion.forfeits.extend(&self.quitters);
        }
        match driver.settle(&conclusion) {
            Ok(settlement) => {
                let mut report = Report::default();
                report.faults = settlement.faults;
                report.log();
                settlement.updates
            }
            Err(error) => {
                tracing::error!("no record changes, as the closing frame has failed: {error}");
                Vec::new()
            }
        }
    }

    fn finish(
        &self,
        result: MatchResult,
        updates: Vec<RecordUpdate>,
        game: &Match,
    ) -> FinishedMatch {
        let launch = game.launch();
        let players = game.players();
        // A referee knows who was lost while the node was cut off, and who had gone before.
        let is_anyone_missing = match self.referee {
            Some(_) => !result.excused.is_empty(),
            None => players.iter().any(|player| player.left == Some(LeaveReason::Lost)),
        };
        FinishedMatch {
            record: self.record.clone(),
            result,
            length: launch.frame_length()
                * game.outcome().map_or(game.tick(), |outcome| outcome.tick),
            ended: now_ms(),
            launch: launch.public_id().to_string(),
            title: launch.title.clone(),
            players: players.to_vec(),
            fence: self.fence,
            updates,
            // Without its lease the node may have lost the match, and those who are missing may be
            // playing it elsewhere.
            is_doubtful: is_anyone_missing && self.services.lease.is_lost(),
        }
    }

    /// Gives the result once, when its write is done.
    pub fn poll(&mut self) -> Option<Declaration> {
        let State::Writing(result, writing) = &mut self.state else { return None };
        let written = writing.poll()?;
        if let Err(error) = &written {
            tracing::error!("the result cannot be written, and is tried again: {error}");
        }
        let declaration =
            Declaration { result: std::mem::take(result), is_on_disk: written.is_ok() };
        self.state = State::Declared;
        Some(declaration)
    }

    /// There is to be no result, unless there already is one.
    pub fn abandon(&mut self) {
        if let State::Open = self.state {
            self.state = State::Abandoned;
            self.referee = None;
        }
    }

    /// Those whom the result waits for, now that the game has ended.
    pub fn awaited(&self, game: &Match) -> Vec<Seat> {
        match (&self.referee, game.outcome()) {
            (Some(referee), Some(outcome)) => referee.awaited(&outcome.ranks),
            _ => Vec::new(),
        }
    }

    /// Whether it is a rated match that has no result, and nobody left to get one.
    pub fn is_deserted(&self) -> bool {
        self.referee.as_ref().is_some_and(Referee::is_deserted)
    }

    pub fn is_writing(&self) -> bool {
        matches!(self.state, State::Writing(..))
    }

    pub fn is_declared(&self) -> bool {
        matches!(self.state, State::Declared)
    }
}

//! What leaving a rated match costs. It has no clock and knows no game.
//!
//! Whoever quits or stays away ranks last, so that nobody gains by leaving their seat to the
//! computer. A team that is left alone has won. An absence that the server has caused counts
//! against nobody.

use std::time::Duration;

use retick_core::log::Seat;
use retick_lobby::record::MatchRecord;
use retick_session::{MatchResult, Patience};

/// The reconnect time is an allowance, of which this much play earns back one part. If it were
/// whole again at each return, a player could have the computer play for them by looking in now and
/// then.
const PLAY_PER_ABSENCE: u32 = 10;

const INTERRUPTED: &str = "the server was interrupted, and not enough players came back";
const UNREACHED: &str = "a player could not be sent the address of their seat";
const NO_WINNER: &str = "the game ended without a winner";

/// Follows who is present in a rated match, and derives its result.
pub struct Referee {
    contenders: Vec<Contender>,
    teams: usize,
    reconnect: Duration,
    /// Counts the calls of [`observe`](Self::observe), to tell who was here last.
    observations: u64,
    /// Whether the game has an outcome.
    is_over: bool,
}

/// A person whose rating is at stake.
struct Contender {
    seat: Seat,
    team: usize,
    state: State,
    /// What is left of the reconnect time.
    allowance: Duration,
    /// The latest observation that found them here.
    last_seen: Option<u64>,
    /// Whether they could not be sent the address of their seat, and have not come.
    is_unreached: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// They have yet to come, and have this long.
    Expected(Duration),
    Present,
    /// Their connection is lost, and their allowance runs down.
    Away,
    /// The server has lost them, and waits this long.
    Interrupted(Duration),
    /// They were here when the game ended, or after, and may go.
    Finished,
    Out(Dismissal),
}

/// Why a player can no longer come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dismissal {
    Forfeited,
    Excused,
}

impl Dismissal {
    /// What the player is told.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Forfeited => "you were away for too long, and have forfeited the match",
            Self::Excused => "the match has gone on without you, and does not change your rating",
        }
    }
}

impl Referee {
    pub fn new(record: &MatchRecord, reconnect: Duration) -> Self {
        let contenders = record.entrants.iter().map(|entrant| Contender {
            seat: Seat(entrant.seat),
            team: entrant.team as usize,
            state: State::Expected(record.time_to_arrive + reconnect),
            allowance: reconnect,
            last_seen: None,
            is_unreached: false,
        });
        Self {
            contenders: contenders.collect(),
            teams: record.game.teams.len(),
            reconnect,
            observations: 0,
            is_over: false,
        }
    }

    /// The match has been taken up after a crash or a move, which has cut everyone off.
    pub fn interrupt(&mut self) {
        let interrupted = self.interrupted();
        for contender in &mut self.contenders {
            contender.state = interrupted;
        }
    }

    /// Coming back takes longer than after a lost connection, as a peer may have to fetch the match
    /// again.
    fn interrupted(&self) -> State {
        State::Interrupted(self.reconnect + Patience::default().start)
    }

    /// Notes who is here. While the server `is_cut_off`, those who go may have been sent to another
    /// machine.
    pub fn observe(&mut self, is_present: impl Fn(Seat) -> bool, is_cut_off: bool) {
        self.observations += 1;
        let absent = if is_cut_off { self.interrupted() } else { State::Away };
        for contender in &mut self.contenders {
            match contender.state {
                State::Finished | State::Out(_) => {}
                _ if is_present(contender.seat) => {
                    contender.state = if self.is_over { State::Finished } else { State::Present };
                    contender.last_seen = Some(self.observations);
                    contender.is_unreached = false;
                }
                State::Present => contender.state = absent,
                _ => {}
            }
        }
    }

    pub fn quit(&mut self, seat: Seat) {
        let contender = self.contenders.iter_mut().find(|contender| contender.seat == seat);
        if let Some(contender) =
            contender.filter(|contender| contender.is_still_in() && !self.is_over)
        {
            let dismissal =
                if contender.is_unreached { Dismissal::Excused } else { Dismissal::Forfeited };
            contender.state = State::Out(dismissal);
        }
    }

    /// The seat's player could not be sent its address. If they never come, the match does not
    /// count on them.
    pub fn excuse(&mut self, seat: Seat) {
        for contender in self.contenders.iter_mut().filter(|contender| contender.seat == seat) {
            if let State::Expected(time_left) = contender.state {
                contender.state = State::Interrupted(time_left);
                contender.is_unreached = true;
            }
        }
    }

    /// The game has an outcome.
    pub fn end_game(&mut self) {
        self.is_over = true;
        for contender in
            self.contenders.iter_mut().filter(|contender| contender.state == State::Present)
        {
            contender.state = State::Finished;
        }
    }

    /// The server stops, so those who are missing cannot use the rest of their time.
    pub fn excuse_missing(&mut self) {
        for contender in self.contenders.iter_mut().filter(|contender| contender.is_missing()) {
            contender.state = State::Out(Dismissal::Excused);
        }
    }

    /// Lets time pass, and gives the seats whose time has run out.
    pub fn pass_time(&mut self, elapsed: Duration) -> Vec<(Seat, Dismissal)> {
        let mut dismissed = Vec::new();
        for Contender { seat, state, allowance, .. } in &mut self.contenders {
            let (time_left, dismissal) = match state {
                State::Expected(time_left) => (time_left, Dismissal::Forfeited),
                State::Away => (allowance, Dismissal::Forfeited),
                State::Interrupted(time_left) => (time_left, Dismissal::Excused),
                State::Present => {
                    *allowance = self.reconnect.min(*allowance + elapsed / PLAY_PER_ABSENCE);
                    continue;
                }
                State::Finished | State::Out(_) => continue,
            };
            *time_left = time_left.saturating_sub(elapsed);
            if time_left.is_zero() {
                *state = State::Out(dismissal);
                dismissed.push((*seat, dismissal));
            }
        }
        dismissed
    }

    /// Whether nobody is here or can come back.
    pub fn is_deserted(&self) -> bool {
        !self.contenders.iter().any(Contender::is_still_in)
    }

    /// The result, if it is settled. `outcome` is the game's own ranks, once it has them.
    pub fn verdict(&self, outcome: Option<&[u32]>) -> Option<MatchResult> {
        if self.is_deserted() {
            return self.last_to_leave();
        }
        match outcome {
            Some(ranks) => self.awaited(ranks).is_empty().then(|| self.after_game(ranks)),
            None => self.walkover(),
        }
    }

    /// The seats that the result waits for, now that the game has ended with these ranks.
    pub fn awaited(&self, ranks: &[u32]) -> Vec<Seat> {
        let ranks = self.after_game(ranks).ranks;
        let is_alone_last = |team: usize| {
            let own = ranks.get(team);
            own.is_some_and(|own| ranks.iter().filter(|rank| *rank >= own).count() == 1)
        };
        let matters = |contender: &&Contender| match contender.state {
            // They have lost whether or not they come back.
            State::Expected(_) | State::Away => !is_alone_last(contender.team),
            State::Interrupted(_) => true,
            _ => false,
        };
        self.contenders.iter().filter(matters).map(|contender| contender.seat).collect()
    }

    /// The game's ranks, with the teams that have wholly forfeited moved to the end.
    fn after_game(&self, ranks: &[u32]) -> MatchResult {
        let mut result = self.result(ranks.to_vec());
        let has_winner = ranks.len() == self.teams;
        if result.forfeits.is_empty() {
            if !has_winner && result.unrated.is_none() {
                result.unrated = Some(NO_WINNER.into());
            }
            return result;
        }
        let has_forfeited = |team: usize| {
            let mut members = self.contenders.iter().filter(|contender| contender.team == team);
            members.all(|member| member.state == State::Out(Dismissal::Forfeited))
        };
        let place = |team: usize| {
            if has_forfeited(team) {
                u32::MAX
            } else if has_winner {
                ranks[team]
            } else {
                0
            }
        };
        let places: Vec<_> = (0..self.teams).map(place).collect();
        // A team's rank is the number of teams that are ahead of it.
        result.ranks = places
            .iter()
            .map(|own| places.iter().filter(|other| *other < own).count() as u32)
            .collect();
        result
    }

    /// The result before the game has ended, if one team is left and someone is here for it.
    fn walkover(&self) -> Option<MatchResult> {
        let winner =
            self.contenders.iter().find(|contender| contender.state == State::Present)?.team;
        let has_rivals = self
            .contenders
            .iter()
            .any(|contender| contender.team != winner && contender.is_still_in());
        (!has_rivals).then(|| self.won_by(winner))
    }

    /// Everyone has gone, so whoever went last was left alone, and had won by then.
    fn last_to_leave(&self) -> Option<MatchResult> {
        let latest = self.contenders.iter().filter_map(|contender| contender.last_seen).max()?;
        let last: Vec<_> = self
            .contenders
            .iter()
            .filter(|contender| contender.last_seen == Some(latest))
            .collect();
        let winner = last[0].team;
        let mut result = self.won_by(winner);
        result.forfeits.retain(|seat| last.iter().all(|contender| contender.seat != *seat));
        // Nobody is here to be told of a result that changes nothing.
        (last.iter().all(|contender| contender.team == winner) && result.unrated.is_none())
            .then_some(result)
    }

    fn won_by(&self, winner: usize) -> MatchResult {
        let mut result = self.result(Vec::new());
        if result.unrated.is_none() {
            result.ranks = (0..self.teams).map(|team| u32::from(team != winner)).collect();
        }
        result
    }

    fn result(&self, ranks: Vec<u32>) -> MatchResult {
        let seats_of = |dismissal| {
            let out = self
                .contenders
                .iter()
                .filter(move |contender| contender.state == State::Out(dismissal));
            out.map(|contender| contender.seat).collect::<Vec<_>>()
        };
        let forfeits = seats_of(Dismissal::Forfeited);
        let excused = seats_of(Dismissal::Excused);
        let counted =
            || self.contenders.iter().filter(|contender| !excused.contains(&contender.seat));
        // Without those who are excused, there must still be two teams to rate.
        let is_contested = counted().any(|one| counted().any(|other| one.team != other.team));
        let is_anyone_unreached = self.contenders.iter().any(|contender| contender.is_unreached);
        let cause = if is_anyone_unreached { UNREACHED } else { INTERRUPTED };
        let unrated = (!is_contested).then(|| cause.into());
        let mut result = MatchResult::default();
        result.ranks = ranks;
        result.forfeits = forfeits;
        result.excused = excused;
        result.unrated = unrated;
        result
    }
}

impl Contender {
    /// Whether they are here or may still come back.
    fn is_still_in(&self) -> bool {
        !matches!(self.state, State::Out(_))
    }

    fn is_missing(&self) -> bool {
        matches!(self.state, State::Expected(_) | State::Away | State::Interrupted(_))
    }
}

#[cfg(test)]
mod tests {
    use retick_testkit::results::finished;

    use super::*;

    const RECONNECT: Duration = Duration::from_secs(30);

    /// A referee who has seen everyone, in seats on these teams.
    fn referee(teams: &[u32]) -> Referee {
        let mut record = finished(teams, MatchResult::default()).record;
        record.game.teams = vec![1; teams[teams.len() - 1] as usize + 1];
        let mut referee = Referee::new(&record, RECONNECT);
        referee.observe(|_| true, false);
        referee
    }

    /// These seats are here for so many seconds.
    fn attend(referee: &mut Referee, seats: &[u8], seconds: u64) -> Vec<(Seat, Dismissal)> {
        referee.observe(|seat| seats.contains(&seat.0), false);
        referee.pass_time(Duration::from_secs(seconds))
    }

    fn rated(ranks: &[u32], forfeits: &[u8]) -> Option<MatchResult> {
        let mut result = MatchResult::default();
        result.ranks = ranks.into();
        result.forfeits = forfeits.iter().copied().map(Seat).collect();
        Some(result)
    }

    #[test]
    fn whoever_is_left_alone_has_won_even_if_they_go_too() {
        let mut referee = referee(&[0, 1]);
        assert_eq!(referee.verdict(None), None);
        referee.quit(Seat(0));
        attend(&mut referee, &[1], 0);
        assert_eq!(referee.verdict(None), rated(&[1, 0], &[0]));
        referee.quit(Seat(1));
        assert_eq!(referee.verdict(None), rated(&[1, 0], &[0]));
    }

    #[test]
    fn quitting_while_the_other_is_away_wins_only_if_they_stay_away() {
        for (is_back, ranks, forfeit) in [(true, [0, 1], 1), (false, [1, 0], 0)] {
            let mut referee = referee(&[0, 1]);
            attend(&mut referee, &[1], 5);
            referee.quit(Seat(1));
            assert_eq!(referee.verdict(None), None);
            attend(&mut referee, if is_back { &[0] } else { &[] }, 25);
            assert_eq!(referee.verdict(None), rated(&ranks, &[forfeit]));
        }
    }

    #[test]
    fn the_computers_win_counts_only_for_someone_who_is_back_in_time() {
        for (is_back, expected) in [(true, rated(&[0, 1], &[])), (false, rated(&[1, 0], &[0]))] {
            let mut referee = referee(&[0, 1]);
            attend(&mut referee, &[1], 29);
            referee.end_game();
            assert_eq!(
                (referee.verdict(Some(&[0, 1])), referee.awaited(&[0, 1])),
                (None, vec![Seat(0)])
            );
            // Whoever saw the end may go.
            referee.quit(Seat(1));
            attend(&mut referee, if is_back { &[0] } else { &[] }, 1);
            assert_eq!(referee.verdict(Some(&[0, 1])), expected);
        }
    }

    #[test]
    fn nobody_waits_for_a_player_who_has_lost_anyway() {
        let mut referee = referee(&[0, 1]);
        attend(&mut referee, &[1], 1);
        referee.end_game();
        assert_eq!(referee.verdict(Some(&[1, 0])), rated(&[1, 0], &[]));
    }

    #[test]
    fn looking_in_now_and_then_does_not_renew_the_reconnect_time_but_playing_does() {
        for (played_seconds, expected) in
            [(1, vec![(Seat(0), Dismissal::Forfeited)]), (200, vec![])]
        {
            let mut referee = referee(&[0, 1]);
            attend(&mut referee, &[1], 20);
            attend(&mut referee, &[0, 1], played_seconds);
            assert_eq!(attend(&mut referee, &[1], 20), expected);
        }
    }

    #[test]
    fn a_quitter_ranks_last_among_many_and_a_team_plays_on_without_one() {
        let mut ffa = referee(&[0, 1, 2]);
        let mut pairs = referee(&[0, 0, 1, 1]);
        for referee in [&mut ffa, &mut pairs] {
            referee.quit(Seat(0));
            assert_eq!(referee.verdict(None), None);
            referee.end_game();
        }
        assert_eq!(ffa.verdict(Some(&[0, 2, 1])), rated(&[2, 1, 0], &[0]));
        assert_eq!(ffa.verdict(Some(&[])), rated(&[2, 0, 0], &[0]));
        assert_eq!(pairs.verdict(Some(&[0, 1])), rated(&[0, 1], &[0]));
    }

    #[test]
    fn an_interruption_counts_against_nobody() {
        let restarted = |referee: &mut Referee| referee.interrupt();
        let cut_off = |referee: &mut Referee| referee.observe(|_| false, true);
        for interrupt in [restarted, cut_off] {
            let mut referee = referee(&[0, 1]);
            interrupt(&mut referee);
            assert_eq!(attend(&mut referee, &[1], 49), []);
            assert_eq!(attend(&mut referee, &[1], 1), [(Seat(0), Dismissal::Excused)]);
            let verdict = referee.verdict(None).unwrap();
            assert_eq!(
                (verdict.ranks, verdict.forfeits, verdict.unrated),
                (vec![], vec![], Some(INTERRUPTED.into()))
            );
        }
    }

    #[test]
    fn a_match_that_nobody_came_to_has_no_result_and_one_that_one_came_to_has() {
        let record = finished(&[0, 1], MatchResult::default()).record;
        for (seats, expected) in [(&[][..], None), (&[1], rated(&[1, 0], &[0]))] {
            let mut referee = Referee::new(&record, RECONNECT);
            attend(&mut referee, seats, 49);
            assert_eq!(referee.verdict(None), None);
            attend(&mut referee, seats, 1);
            assert_eq!(
                (referee.verdict(None), referee.is_deserted()),
                (expected, seats.is_empty())
            );
        }
    }

    #[test]
    fn someone_whose_address_was_not_delivered_is_excused_unless_they_came_after_all() {
        let record = finished(&[0, 1], MatchResult::default()).record;
        for (first_seen, dismissal, unrated) in [
            (&[1][..], Dismissal::Excused, Some(UNREACHED.into())),
            (&[0, 1], Dismissal::Forfeited, None),
        ] {
            let mut referee = Referee::new(&record, RECONNECT);
            referee.excuse(Seat(0));
            attend(&mut referee, first_seen, 1);
            assert_eq!(attend(&mut referee, &[1], 60), [(Seat(0), dismissal)]);
            assert_eq!(referee.verdict(None).unwrap().unrated, unrated);
        }
    }

    #[test]
    fn a_game_without_a_winner_is_not_rated() {
        let mut referee = referee(&[0, 1]);
        referee.end_game();
        assert_eq!(referee.verdict(Some(&[])).unwrap().unrated.unwrap(), NO_WINNER);
    }
}

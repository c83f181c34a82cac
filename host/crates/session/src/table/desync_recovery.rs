//! What a game does about a desync: the resync, or the halt, the master's decision and the split.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use retick_core::log::{Checksum, Frame, LeaveReason, Seat};

use super::Table;
use crate::follower::{PeerConnection, SyncState};
use crate::seats::{Holder, SeatState};
use crate::wire::AuthorityMessage;
use crate::{
    Attendee, AuthorityEvent, Choices, Closed, Connection, Countdown, Halt, MatchResult, Message,
    Motion, QUIT_DELAY, Recovery, Refusal, Situation, Standing,
};

/// How long the digests of a relayed game wait to be compared.
const AUDIT_MEMORY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct HaltState {
    desync: Frame,
    /// When it began, in waking time.
    pub opened: Duration,
    /// Everyone who has been in the match since.
    attendees: BTreeSet<Seat>,
    /// The master has pressed Continue, and some machine has yet to say which group it is in.
    continuing: bool,
}

/// All of the situation that can change without the table's doing, to tell when it has.
#[derive(Debug, Default, PartialEq)]
pub(super) struct SituationSummary(Option<Seat>, Choices, Vec<(Seat, Option<SyncState>)>);

/// Detection.
impl Table {
    pub(super) fn handle_desync(
        &mut self,
        connection: Connection,
        frame: Frame,
        checksum: Checksum,
    ) -> Result<(), Closed> {
        let asks = self.settings.recovery == Recovery::Ask
            && !self.settings.rated
            && !self.decided
            && !self.finished;
        let Some(follower) = self.followers.get_mut(&connection).filter(|_| self.audit.is_none())
        else {
            return Ok(());
        };
        follower.count_desync()?;
        let seat = follower.seat();
        self.events.push_back(AuthorityEvent::Desync { connection, seat, frame, checksum });
        if follower.has_snapshot_after(frame) {
            return Ok(());
        }
        if asks && seat.is_some_and(|seat| self.seats[seat.index()].is_present()) {
            follower.diverged |= frame > self.settled;
            self.raise_alarm(frame);
        } else if frame > self.settled {
            follower.resync(self.time)?;
        }
        Ok(())
    }

    /// In a relayed game, the first digest of a frame to arrive is the one that the others are held
    /// to.
    pub(super) fn handle_digests(&mut self, connection: Connection, first: Frame, digests: &[u32]) {
        let (Some(audit), Some(follower)) = (&mut self.audit, self.followers.get_mut(&connection))
        else {
            return;
        };
        let oldest = Frame(self.frame.0.saturating_sub(self.settings.whole_frames(AUDIT_MEMORY)))
            .max(self.settled);
        while audit
            .first_entry()
            .filter(|entry| *entry.key() <= oldest)
            .map(|entry| entry.remove())
            .is_some()
        {}
        let known =
            (first.0..=self.frame.0).map(Frame).zip(digests).filter(|(frame, _)| *frame > oldest);
        let mut compared = known.filter(|_| !follower.diverged);
        if let Some((frame, _)) =
            compared.find(|&(frame, digest)| audit.entry(frame).or_insert(*digest) != digest)
        {
            follower.diverged = true;
            self.saves.forget_from(frame);
            self.revision += 1;
            self.raise_alarm(frame);
        }
    }

    /// Has every machine write its report, and halts unless a load has put things right or is about
    /// to.
    fn raise_alarm(&mut self, desync: Frame) {
        if desync > self.alarmed {
            self.alarmed = self.frame;
            self.broadcast(&AuthorityMessage::Alarm { desync, at: self.frame });
        }
        if self.recess.is_none() && self.saves.countdown.is_none() && desync > self.settled {
            self.review();
            let attendees = BTreeSet::new();
            self.recess =
                Some(HaltState { desync, opened: self.time.awake, attendees, continuing: false });
            for follower in self.followers.values_mut() {
                follower.restart(self.time);
            }
            self.revision += 1;
            self.emit(AuthorityEvent::Halted { desync, frame: self.frame });
            self.review();
        }
    }

    pub(super) fn handle_ballot(
        &mut self,
        connection: Connection,
        frame: Frame,
        checksum: Checksum,
    ) {
        let is_wanted = self.recess.is_some() && frame == self.frame;
        if let Some(follower) =
            self.followers.get_mut(&connection).filter(|it| is_wanted && it.ballot.is_none())
        {
            let agrees =
                self.audit.is_none() && !follower.diverged && self.checksum == Some(checksum);
            follower.ballot =
                Some(if agrees { SyncState::Authority } else { SyncState::Own(checksum) });
        }
    }
}

/// Decisions.
impl Table {
    pub(super) fn decide(&mut self, seat: Seat, motion: &Motion) -> Result<(), Refusal> {
        self.review();
        if self.master != Some(seat) {
            return Err(Refusal::NotMaster);
        }
        self.may_decide()?;
        match (motion, &mut self.recess) {
            (Motion::Save, None) => self.request_save(),
            (Motion::Save, Some(_)) => return Err(Refusal::Halted),
            (Motion::Load(number), _) => self.propose(seat, *number)?,
            (Motion::Continue, Some(recess)) => recess.continuing = true,
            (Motion::Continue, None) => return Err(Refusal::NotHalted),
            (Motion::Say(_), _) => {}
        }
        Ok(())
    }

    fn may_decide(&self) -> Result<(), Refusal> {
        let people = self.seats.iter().filter(|state| state.is_present()).count();
        let is_loading = self.saves.proposal.is_some() || self.saves.countdown.is_some();
        if self.decided || self.finished {
            Err(Refusal::Over)
        } else if self.settings.rated {
            Err(Refusal::Rated)
        } else if self.settings.recovery == Recovery::Resync && people > 1 {
            Err(Refusal::NotAlone)
        } else if is_loading || self.recess.as_ref().is_some_and(|recess| recess.continuing) {
            Err(Refusal::Busy)
        } else {
            Ok(())
        }
    }

    pub fn mark_decided(&mut self) {
        self.revision += u64::from(!self.decided);
        self.decided = true;
        self.saves.proposal = None;
        self.saves.countdown = None;
    }

    pub fn declare(&mut self, result: MatchResult) {
        self.mark_decided();
        self.result = Some(result);
        self.revision += 1;
    }

    /// Ends the halt if its time has come, and returns the games that split off.
    pub(super) fn adjourn(&mut self) -> Vec<Self> {
        let Some(recess) = &self.recess else { return Vec::new() };
        let mut tables = Vec::new();
        if recess.continuing && self.followers.values().all(PeerConnection::has_voted) {
            tables = self.split(recess.desync);
        } else if self.saves.countdown.is_none_or(|(_, due)| due > self.time.now) {
            return tables;
        }
        self.recess = None;
        for follower in self.followers.values_mut() {
            follower.restart(self.time);
        }
        self.revision += 1;
        self.emit(AuthorityEvent::Resumed);
        tables
    }

    /// Those who agree with the authority stay. In a relayed game nobody does, and it is left
    /// empty.
    fn split(&mut self, desync: Frame) -> Vec<Self> {
        let mut groups = BTreeMap::<u64, Vec<(Connection, Seat)>>::new();
        for (&connection, follower) in &self.followers {
            if let (Some(SyncState::Own(checksum)), Some(seat)) = (follower.ballot, follower.seat())
            {
                groups.entry(checksum.0).or_default().push((connection, seat));
            }
        }
        let mut tables: Vec<_> = groups.values().map(|group| self.fork(group, desync)).collect();
        for (table, group) in tables.iter_mut().zip(groups.values()) {
            table.drop_seats(|seat| group.iter().all(|&(_, own)| own != seat));
        }
        let seats: Vec<_> = groups.into_values().flatten().map(|(_, seat)| seat).collect();
        self.drop_seats(|seat| seats.contains(&seat));
        if !seats.is_empty() {
            self.emit(AuthorityEvent::Split { seats });
        }
        tables
    }

    /// A relayed copy of this game, which takes these connections.
    fn fork(&mut self, group: &[(Connection, Seat)], desync: Frame) -> Self {
        let mut table = Self::new(
            self.settings,
            self.time,
            self.frame,
            self.seats.iter().map(SeatState::copy).collect(),
        );
        table.due = self.due;
        table.hold = self.hold;
        table.audit = Some(BTreeMap::new());
        table.codec = self.codec.clone();
        table.log = self.log.clone();
        table.saves = self.saves.clone();
        table.master = self.master;
        table.host = self.host;
        table.revision = self.revision + 1;
        table.saves.forget_from(desync);
        for &(connection, seat) in group {
            table.seats[seat.index()].holder = Holder::Remote(connection);
            table.followers.extend(self.followers.remove_entry(&connection));
        }
        for follower in table.followers.values_mut() {
            follower.restart(self.time);
            follower.diverged = false;
        }
        table
    }

    fn drop_seats(&mut self, is_dropped: impl Fn(Seat) -> bool) {
        let mut names = Vec::new();
        for (_, state) in (0..).map(Seat).zip(&mut self.seats).filter(|(seat, _)| is_dropped(*seat))
        {
            names.extend(state.is_present().then(|| state.name.clone()));
            state.leave(LeaveReason::Lost);
        }
        if !names.is_empty() {
            self.tell(Message::Split { names });
        }
    }
}

/// What machines are told.
impl Table {
    /// Passes the master's role on, and notes whether peers need to hear of anything.
    pub(super) fn review(&mut self) {
        let mut present = (0..)
            .map(Seat)
            .zip(&self.seats)
            .filter(|(_, state)| state.is_present())
            .map(|(seat, _)| seat);
        match &mut self.recess {
            Some(recess) => recess.attendees.extend(present),
            None if self.master.is_some_and(|master| self.seats[master.index()].is_present()) => {}
            None => self.master = present.next(),
        }
        let attendees = self.recess.iter().flat_map(|recess| &recess.attendees);
        let opinions =
            attendees.map(|&seat| (seat, self.is_present(seat).then(|| self.opinion(Some(seat)))));
        let outline = SituationSummary(self.master, self.choices(), opinions.collect());
        if outline != self.outline {
            self.outline = outline;
            self.revision += 1;
        }
    }

    pub(super) fn is_present(&self, seat: Seat) -> bool {
        self.seats.get(seat.index()).is_some_and(SeatState::is_present)
    }

    fn choices(&self) -> Choices {
        let may =
            self.master.is_some_and(|master| self.is_present(master)) && self.may_decide().is_ok();
        let is_halted = self.recess.is_some();
        Choices {
            save: may && !is_halted,
            load: may && !self.saves.slots.is_empty(),
            carry_on: may && is_halted,
        }
    }

    fn opinion(&self, seat: Option<Seat>) -> SyncState {
        let follower = seat.and_then(|seat| match self.seats.get(seat.index())?.holder {
            Holder::Remote(connection) => self.followers.get(&connection),
            _ => None,
        });
        match follower {
            Some(PeerConnection { ballot: Some(ballot), .. }) => *ballot,
            Some(_) if self.is_relayed() => SyncState::Unknown,
            Some(follower) if follower.diverged => SyncState::Differs,
            _ => SyncState::Authority,
        }
    }

    /// As the machine of this seat sees it. Without a seat, that is the authority or a spectator.
    pub fn situation(&self, viewer: Option<Seat>) -> Situation {
        let own = self.opinion(viewer);
        let attendee = |&seat: &Seat| {
            let standing = match (own, self.opinion(Some(seat))) {
                _ if !self.is_present(seat) => Standing::Quit,
                _ if viewer == Some(seat) => Standing::Ok,
                (SyncState::Unknown, _) | (_, SyncState::Unknown) => Standing::Ok,
                (own, theirs) if own == theirs && own != SyncState::Differs => Standing::Ok,
                _ => Standing::Desynced,
            };
            Attendee { seat, name: self.seats[seat.index()].name.clone(), standing }
        };
        let halt = |recess: &HaltState| Halt {
            desync: recess.desync,
            frame: self.frame,
            players: recess.attendees.iter().map(attendee).collect(),
            quit_in: QUIT_DELAY.saturating_sub(self.time.awake - recess.opened),
        };
        let countdown = |(save, due): (_, Duration)| Countdown {
            save,
            left: due.saturating_sub(self.time.now),
        };
        Situation {
            master: self.master,
            choices: self.choices(),
            saves: self.saves.slots.clone(),
            halt: self.recess.as_ref().map(halt),
            countdown: self.saves.countdown.map(countdown),
            relayed: self.is_relayed(),
            rated: self.settings.rated,
            result: self.result.clone(),
        }
    }
}

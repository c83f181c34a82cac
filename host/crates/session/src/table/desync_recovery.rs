//! What a game does about a desync: the resync, or the halt, the master's decision and the split.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use retick_core::log::{Checksum, Frame, LeaveReason, Seat};

use super::Table;
use super::saves::ScheduledLoad;
use crate::peer_connection::{PeerConnection, SyncState};
use crate::seats::{Holder, SeatState};
use crate::wire::AuthorityMessage;
use crate::{
    Attendee, AuthorityEvent, Choices, Closed, Connection, Countdown, Halt, MatchResult, Message,
    Motion, QUIT_DELAY, Recovery, Refusal, Situation, Standing,
};

/// How long the digests of a relayed game wait to be compared.
const DIGEST_LIFETIME: Duration = Duration::from_secs(30);

/// A halt that is under way.
#[derive(Debug)]
pub(super) struct HaltState {
    desync: Frame,
    /// When it began, in awake time.
    pub opened: Duration,
    /// Everyone who has been in the match since it began.
    attendees: BTreeSet<Seat>,
    /// The master has pressed Continue, and some machine has yet to say which group it is in.
    continuing: bool,
}

/// The parts of the situation that follow from other state. Comparing two summaries shows whether
/// peers need an update.
#[derive(Debug, Default, PartialEq)]
pub(super) struct SituationSummary {
    master: Option<Seat>,
    choices: Choices,
    /// The state of each attendee of a halt, or `None` for one who has left.
    sync_states: Vec<(Seat, Option<SyncState>)>,
}

/// Detection.
impl Table {
    pub(super) fn handle_desync(
        &mut self,
        connection: Connection,
        frame: Frame,
        checksum: Checksum,
    ) -> Result<(), Closed> {
        let may_halt = self.settings.recovery == Recovery::Ask
            && !self.settings.rated
            && !self.decided
            && !self.finished;
        // A relayed game finds its desyncs in `handle_digests`.
        if self.is_relayed() {
            return Ok(());
        }
        let Some(peer) = self.peers.get_mut(&connection) else { return Ok(()) };
        peer.count_desync()?;
        let seat = peer.player.as_ref().map(|player| player.seat);
        self.events.push_back(AuthorityEvent::Desync { connection, seat, frame, checksum });
        // A page goes back to views, and nobody else need notice.
        if peer.is_page {
            return Err(Closed::OutOfSync);
        }
        // A snapshot may have overtaken the report, and then there is nothing to put right.
        if peer.has_snapshot_after(frame) {
            return Ok(());
        }
        if may_halt && seat.is_some_and(|seat| self.seats[seat.index()].is_present()) {
            // A later load has put the peer right, but the reports are still wanted.
            if frame > self.last_load_frame {
                peer.diverged = true;
            }
            self.raise_alarm(frame);
        } else if frame > self.last_load_frame {
            peer.resync(self.time)?;
        }
        Ok(())
    }

    /// Compares the digests of a peer in a relayed game. The first digest of a frame to arrive is
    /// the one that the others must match.
    pub(super) fn handle_digests(&mut self, connection: Connection, first: Frame, digests: &[u32]) {
        let (Some(relay_digests), Some(peer)) =
            (&mut self.relay_digests, self.peers.get_mut(&connection))
        else {
            return;
        };
        let oldest =
            Frame(self.frame.0.saturating_sub(self.settings.whole_frames(DIGEST_LIFETIME)))
                .max(self.last_load_frame);
        while let Some(entry) = relay_digests.first_entry()
            && *entry.key() <= oldest
        {
            entry.remove();
        }
        // A peer that is known to differ must not set the digests that others are held to.
        if peer.diverged {
            return;
        }
        // The range ignores digests of frames that have not run.
        let frames = (first.0..=self.frame.0).map(Frame);
        for (frame, &digest) in frames.zip(digests).filter(|(frame, _)| *frame > oldest) {
            let expected = *relay_digests.entry(frame).or_insert(digest);
            if digest != expected {
                peer.diverged = true;
                self.saves.forget_from(frame);
                self.revision += 1;
                self.raise_alarm(frame);
                return;
            }
        }
    }

    /// Has every machine write its report. It also halts the game, unless a load has replaced the
    /// state that differs or is about to.
    fn raise_alarm(&mut self, desync: Frame) {
        // Several peers may report the same desync, and one report from each machine is enough.
        if desync > self.reported_up_to {
            self.reported_up_to = self.frame;
            self.broadcast(&AuthorityMessage::Alarm { desync, at: self.frame });
        }
        if self.halt.is_none() && self.saves.countdown.is_none() && desync > self.last_load_frame {
            // The master cannot change during a halt, so one who has just left is replaced first.
            self.refresh_situation();
            self.halt = Some(HaltState {
                desync,
                opened: self.time.awake,
                attendees: BTreeSet::new(),
                continuing: false,
            });
            for peer in self.peers.values_mut() {
                peer.restart(self.time);
            }
            self.revision += 1;
            self.emit(AuthorityEvent::Halted { desync, frame: self.frame });
            self.refresh_situation();
        }
    }

    /// Takes a peer's checksum of the frame of the halt, which decides its group.
    pub(super) fn handle_ballot(
        &mut self,
        connection: Connection,
        frame: Frame,
        checksum: Checksum,
    ) {
        let is_wanted = self.halt.is_some() && frame == self.frame;
        if is_wanted
            && let Some(peer) = self.peers.get_mut(&connection)
            && peer.state_at_halt.is_none()
        {
            let agrees =
                self.relay_digests.is_none() && !peer.diverged && self.checksum == Some(checksum);
            peer.state_at_halt =
                Some(if agrees { SyncState::Authority } else { SyncState::Own(checksum) });
        }
    }
}

/// Decisions.
impl Table {
    pub(super) fn decide(&mut self, seat: Seat, motion: &Motion) -> Result<(), Refusal> {
        self.refresh_situation();
        if self.master != Some(seat) {
            return Err(Refusal::NotMaster);
        }
        self.may_decide()?;
        match (motion, &mut self.halt) {
            (Motion::Save, None) => self.request_save(),
            (Motion::Save, Some(_)) => return Err(Refusal::Halted),
            (Motion::Load(number), _) => self.propose(seat, *number)?,
            (Motion::Continue, Some(halt)) => halt.continuing = true,
            (Motion::Continue, None) => return Err(Refusal::NotHalted),
            (Motion::Say(_) | Motion::SayToTeam(_) | Motion::Choose(_), _) => {}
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
        } else if self.settings.secret {
            Err(Refusal::Secret)
        } else if self.settings.recovery == Recovery::Resync && people > 1 {
            Err(Refusal::NotAlone)
        } else if is_loading || self.halt.as_ref().is_some_and(|halt| halt.continuing) {
            Err(Refusal::Busy)
        } else {
            Ok(())
        }
    }

    pub fn mark_decided(&mut self) {
        if !self.decided {
            self.revision += 1;
        }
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
    pub(super) fn end_halt_if_due(&mut self) -> Vec<Self> {
        let Some(halt) = &self.halt else { return Vec::new() };
        let may_split =
            halt.continuing && self.peers.values().all(PeerConnection::is_ready_for_split);
        let is_load_due = self.saves.countdown.is_some_and(|load| load.due <= self.time.now);
        if !may_split && !is_load_due {
            return Vec::new();
        }
        let tables = if may_split { self.split(halt.desync) } else { Vec::new() };
        self.halt = None;
        for peer in self.peers.values_mut() {
            peer.restart(self.time);
        }
        self.revision += 1;
        self.emit(AuthorityEvent::Resumed);
        tables
    }

    /// Makes a relayed game for each group of peers with the same checksum. Those who agree with
    /// the authority stay. In a relayed game nobody does, so that is left empty.
    fn split(&mut self, desync: Frame) -> Vec<Self> {
        let mut groups = BTreeMap::<u64, Vec<(Connection, Seat)>>::new();
        for (&connection, peer) in &self.peers {
            if let (Some(SyncState::Own(checksum)), Some(seat)) = (peer.state_at_halt, peer.seat())
            {
                groups.entry(checksum.0).or_default().push((connection, seat));
            }
        }
        // Every copy is made before any seat is dropped, so that each starts with all the people.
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
        table.relay_digests = Some(BTreeMap::new());
        table.codec = self.codec.clone();
        table.log = self.log.clone();
        table.saves = self.saves.clone();
        table.master = self.master;
        table.host = self.host;
        // This differs from every revision that its peers have been sent, so they get the new
        // situation.
        table.revision = self.revision + 1;
        table.saves.forget_from(desync);
        for &(connection, seat) in group {
            table.seats[seat.index()].holder = Holder::Remote(connection);
            table.peers.extend(self.peers.remove_entry(&connection));
        }
        for peer in table.peers.values_mut() {
            peer.restart(self.time);
            peer.diverged = false;
        }
        table
    }

    /// Has these seats leave this game, and tells the others why.
    fn drop_seats(&mut self, is_dropped: impl Fn(Seat) -> bool) {
        let mut names = Vec::new();
        for (seat, state) in (0..).map(Seat).zip(&mut self.seats) {
            if !is_dropped(seat) {
                continue;
            }
            if state.is_present() {
                names.push(state.name.clone());
            }
            state.leave(LeaveReason::Lost);
        }
        if !names.is_empty() {
            self.send_line(Message::Split { names });
        }
    }
}

/// The situation that machines are sent.
impl Table {
    /// Passes the master's role on if they have left, and raises the revision if the situation has
    /// changed.
    pub(super) fn refresh_situation(&mut self) {
        let mut present = (0..)
            .map(Seat)
            .zip(&self.seats)
            .filter(|(_, state)| state.is_present())
            .map(|(seat, _)| seat);
        match &mut self.halt {
            Some(halt) => halt.attendees.extend(present),
            None if self.master.is_some_and(|master| self.seats[master.index()].is_present()) => {}
            None => self.master = present.next(),
        }
        let attendees = self.halt.iter().flat_map(|halt| &halt.attendees);
        let sync_states = attendees
            .map(|&seat| (seat, self.is_present(seat).then(|| self.sync_state(Some(seat)))));
        let summary = SituationSummary {
            master: self.master,
            choices: self.choices(),
            sync_states: sync_states.collect(),
        };
        if summary != self.summary {
            self.summary = summary;
            self.revision += 1;
        }
    }

    pub(super) fn is_present(&self, seat: Seat) -> bool {
        self.seats.get(seat.index()).is_some_and(SeatState::is_present)
    }

    fn choices(&self) -> Choices {
        let may =
            self.master.is_some_and(|master| self.is_present(master)) && self.may_decide().is_ok();
        let is_halted = self.halt.is_some();
        Choices {
            save: may && !is_halted,
            load: may && !self.saves.slots.is_empty(),
            carry_on: may && is_halted,
        }
    }

    /// The state that this seat's machine has. Local seats and spectators count as having the
    /// authority's.
    fn sync_state(&self, seat: Option<Seat>) -> SyncState {
        let peer = seat.and_then(|seat| match self.seats.get(seat.index())?.holder {
            Holder::Remote(connection) => self.peers.get(&connection),
            _ => None,
        });
        match peer {
            Some(PeerConnection { state_at_halt: Some(state_at_halt), .. }) => *state_at_halt,
            Some(_) if self.is_relayed() => SyncState::Unknown,
            Some(peer) if peer.diverged => SyncState::Differs,
            _ => SyncState::Authority,
        }
    }

    /// The situation as this seat's machine sees it. Without a seat, that is the authority or a
    /// spectator.
    pub fn situation(&self, viewer: Option<Seat>) -> Situation {
        let own = self.sync_state(viewer);
        let attendee = |&seat: &Seat| {
            let standing = match (own, self.sync_state(Some(seat))) {
                _ if !self.is_present(seat) => Standing::Quit,
                _ if viewer == Some(seat) => Standing::Ok,
                (SyncState::Unknown, _) | (_, SyncState::Unknown) => Standing::Ok,
                // Two machines that both differ from the authority may still differ from each
                // other.
                (own, theirs) if own == theirs && own != SyncState::Differs => Standing::Ok,
                _ => Standing::Desynced,
            };
            Attendee { seat, name: self.seats[seat.index()].name.clone(), standing }
        };
        let describe_halt = |halt: &HaltState| Halt {
            desync: halt.desync,
            frame: self.frame,
            players: halt.attendees.iter().map(attendee).collect(),
            quit_in: QUIT_DELAY.saturating_sub(self.time.awake - halt.opened),
        };
        let countdown = |load: ScheduledLoad| Countdown {
            save: load.save,
            left: load.due.saturating_sub(self.time.now),
        };
        Situation {
            master: self.master,
            choices: self.choices(),
            saves: if self.settings.secret { Vec::new() } else { self.saves.slots.clone() },
            halt: self.halt.as_ref().map(describe_halt),
            countdown: self.saves.countdown.map(countdown),
            relayed: self.is_relayed(),
            rated: self.settings.rated,
            result: self.result.clone(),
        }
    }
}

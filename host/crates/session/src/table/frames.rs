//! When a game starts, when its frames and snapshots are due, and what goes into each frame.

use std::time::Duration;

use retick_core::log::{Checksum, FrameLog, Input, LeaveReason, Seat};

use super::Table;
use crate::AuthorityRequest;
use crate::delta::Digest;
use crate::peer_connection::{PeerConnection, SnapshotUpload};
use crate::seats::Holder;

/// After a longer hitch than this, the frames for the rest of it are not made up.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);
/// Peers that come within this time share a snapshot, so a crowd cannot keep the match busy.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(250);

impl Table {
    /// Moves the clock on, and charges any wait to the seats that caused it.
    pub(super) fn set_time(&mut self, now: Duration) {
        let before = self.time;
        let running = self.is_running();
        self.time.set(now);
        let Some(due) = self.due.filter(|&due| due < self.time.now) else { return };
        // Only the time since the frame was due counts, and none in which we were suspended.
        let wait = (self.time.awake - before.awake).min(self.time.now - due);
        let mut stalled = !running;
        let holders = self.peers.values_mut().filter(|peer| !peer.is_page);
        for player in holders.filter_map(|peer| peer.player.as_mut()) {
            if running && player.blocks(&self.settings, self.frame) {
                player.add_wait(wait);
                stalled = true;
            }
        }
        // Time spent waiting is not made up, or the match would lurch after every wait.
        self.due = Some(if stalled {
            self.time.now
        } else {
            due.max(self.time.now.saturating_sub(MAX_CATCH_UP))
        });
    }

    /// Starts the frames. Those who are still awaited leave as lost.
    pub(super) fn start(&mut self) {
        self.due = Some(self.time.now);
        for seat in self.awaited().collect::<Vec<_>>() {
            // A peer that is still loading keeps its connection, and joins when it is ready.
            let state = &mut self.seats[seat.index()];
            let holder = std::mem::take(&mut state.holder);
            state.leave(LeaveReason::Lost);
            if matches!(holder, Holder::Remote(_)) {
                state.holder = holder;
            }
        }
    }

    pub fn poll_request(&mut self) -> Option<AuthorityRequest> {
        if self.awaits_answer {
            return None;
        }
        let request = if let Some(proposal) = self.saves.proposal {
            AuthorityRequest::Verify(proposal.save.number)
        } else if self.snapshot_deadline().is_some_and(|due| due <= self.time.now) {
            AuthorityRequest::Snapshot
        } else if self.frame_deadline().is_some_and(|due| due <= self.time.now) {
            AuthorityRequest::Advance { frame: self.frame, log: self.compose_frame() }
        } else {
            return None;
        };
        self.awaits_answer = true;
        Some(request)
    }

    /// Runs the frames that are due in a relayed game, which only orders inputs.
    pub fn relay(&mut self) {
        self.refresh_situation();
        while self.frame_deadline().is_some_and(|due| due <= self.time.now) {
            let log = self.compose_frame();
            self.handle_advanced(&log, None);
        }
    }

    /// Gathers the log of the next frame, and moves on past that frame.
    fn compose_frame(&mut self) -> FrameLog {
        let mut log =
            FrameLog { inputs: Vec::new(), entries: self.save_or_load().into_iter().collect() };
        for (seat, state) in (0..).map(Seat).zip(&mut self.seats) {
            state.write_entries(seat, &mut log.entries);
            log.inputs.push(match &mut state.holder {
                Holder::Local(queue) => {
                    // Once a page's own peer sends inputs, they take the place of its controls.
                    if let Some(peer) = state.page_peer.and_then(|page| self.peers.get_mut(&page))
                        && let Some(player) = peer.player.as_mut().filter(|player| player.has_begun)
                    {
                        player.take_presses_from(queue);
                        peer.take_input(&self.settings, self.frame)
                    } else {
                        queue.take(self.frame, self.settings.max_behind())
                    }
                }
                Holder::Remote(connection) => match self.peers.get_mut(connection) {
                    Some(peer) => peer.take_input(&self.settings, self.frame),
                    None => Input::default(),
                },
                Holder::Nobody | Holder::Awaited => Input::default(),
            });
        }
        self.frame = self.frame.next();
        self.due = self.due.map(|due| due + self.settings.frame_length());
        let mut overflowing = Vec::new();
        for (&connection, peer) in &mut self.peers {
            if let Some(player) = &mut peer.player
                && let Err(reason) = player.release(self.frame)
            {
                overflowing.push((connection, reason));
            }
        }
        for (connection, reason) in overflowing {
            self.close(connection, reason);
        }
        log
    }

    pub fn handle_advanced(&mut self, log: &FrameLog, checksum: Option<Checksum>) {
        self.awaits_answer = false;
        self.checksum = checksum;
        let digest = checksum.map_or(Digest::NONE, Digest::from);
        self.log.push(&self.codec.encode(log, digest));
        self.offer_written_save();
    }

    pub fn handle_snapshot(&mut self, snapshot: &[u8]) {
        self.awaits_answer = false;
        self.next_snapshot = self.time.now + SNAPSHOT_INTERVAL;
        let codec = self.codec.save();
        let upload = SnapshotUpload {
            frame: self.frame,
            log_offset: self.log.end(),
            codec_bytes: codec.len() as u32,
            bytes: [&codec, snapshot].concat().into(),
        };
        for peer in self.peers.values_mut().filter(|peer| peer.wants_snapshot(self.time)) {
            peer.send_snapshot(self.time, &upload, self.halt.is_some());
        }
    }

    pub(super) fn frame_deadline(&self) -> Option<Duration> {
        self.due.filter(|_| self.is_running() && self.blockers().next().is_none())
    }

    pub(super) fn snapshot_deadline(&self) -> Option<Duration> {
        self.peers.values().any(|peer| peer.wants_snapshot(self.time)).then_some(self.next_snapshot)
    }

    pub fn waiting_for(&self) -> Vec<Seat> {
        match self.due {
            None => self.awaited().collect(),
            Some(due) => {
                self.blockers().filter(|_| self.is_running() && due <= self.time.now).collect()
            }
        }
    }

    /// The seats whose inputs a lockstep match is waiting for.
    fn blockers(&self) -> impl Iterator<Item = Seat> {
        let players = self.peers.values().filter_map(PeerConnection::holder);
        players.filter(|player| player.blocks(&self.settings, self.frame)).map(|player| player.seat)
    }

    /// The seats of people whom the launch names, and who are not ready to play.
    pub(super) fn awaited(&self) -> impl Iterator<Item = Seat> {
        let has_begun =
            |connection| self.peers.get(connection)?.player.as_ref().map(|player| player.has_begun);
        (0..).map(Seat).zip(&self.seats).filter_map(move |(seat, state)| match &state.holder {
            Holder::Awaited => Some(seat),
            Holder::Remote(connection)
                if state.is_present() && has_begun(connection) != Some(true) =>
            {
                Some(seat)
            }
            _ => None,
        })
    }
}

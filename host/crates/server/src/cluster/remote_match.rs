//! The lobby's side of a match on a node: its spec, which node has it, and when to give it to
//! another.
//!
//! A change is written to a file before it goes to Valkey, so a lobby that restarts never gives out
//! a fence twice.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use retick_core::content::{Content, ContentHash};
use retick_core::disk::write_atomically;
use retick_core::log::Seat;
use retick_lobby::host::Claim;
use retick_lobby::protocol::LobbyEvent;
use retick_net::quic::JoinAddress;
use retick_sim::{Fault, Launch, MatchError, Swap};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::dispatcher::{Assignment, ClusterStatus};
use super::records::{
    Announcement, Booking, HostingPhase, MatchReport, MatchSpec, NodeAddress, SwapRequest, VERSION,
    encode, push_recent,
};
use super::ticket::{NodeTicket, Signer};
use super::valkey::Ownership;
use crate::matches::host::{NewMatch, encode_checkpoint};
use crate::storage::database::now_ms;
use crate::storage::{Format, POSTINGS};

const FORMAT: Format = Format { kind: "posting", version: VERSION };

/// How many nodes may fail with a match. The match may be what kills them, or be one that none can
/// set up.
const MAX_FAILURES: usize = 3;

/// How many lists in a row must lack a node before it counts as gone. If Valkey stalls for a
/// moment, a lease may lapse just before it is renewed.
const MAX_MISSED_LISTS: u32 = 2;

/// How soon a file that could not be written is tried again.
const RETRY: Duration = Duration::from_secs(1);

/// A match that runs on a node, or waits for one.
pub struct RemoteMatch {
    saved: SavedMatch,
    path: PathBuf,
    content: Content,
    /// Whether the file is behind, and whether Valkey is.
    is_unsaved: bool,
    is_unsent: bool,
    /// When a write of the file last failed, until one succeeds.
    failed_at: Option<Instant>,
    missed_lists: u32,
    /// Since when it has waited for a node, or for its node's first report.
    waiting_since: Option<Duration>,
    swap_answer: Option<oneshot::Sender<Result<(), MatchError>>>,
}

/// The part that outlasts a restart of the lobby.
#[derive(Serialize, Deserialize)]
struct SavedMatch {
    name: String,
    /// The lobby's checkpoint, as JSON.
    checkpoint: String,
    signer: Signer,
    spec: MatchSpec,
    fence: u64,
    node: Option<NodeAddress>,
    /// The latest from any of its nodes, with the phase of the present one.
    report: MatchReport,
    /// The ids of the earlier nodes that have failed it.
    failures: Vec<String>,
}

/// Whether a match has a node.
pub enum Placement {
    /// It is hosted, or a node is setting it up.
    Placed,
    /// It waits for a node with capacity.
    NeedsNode,
    /// It cannot go on, for this reason.
    Lost(String),
}

/// Why the file of a [`SavedMatch`] cannot be read.
#[derive(Debug, thiserror::Error)]
enum SavedMatchError {
    #[error("{0}")]
    Header(Box<dyn Error>),
    #[error("it is damaged")]
    Body,
}

impl SavedMatch {
    fn read(path: &Path) -> Result<Self, SavedMatchError> {
        // A file with an extension is the draft of an interrupted write, and counts as damaged.
        let bytes = if path.extension().is_none() {
            fs::read(path).unwrap_or_default()
        } else {
            Vec::new()
        };
        let body = FORMAT.body(&bytes).map_err(|error| SavedMatchError::Header(error.into()))?;
        postcard::from_bytes(body).map_err(|_| SavedMatchError::Body)
    }
}

impl RemoteMatch {
    pub fn new(data: &Path, new_match: NewMatch<'_>) -> io::Result<Self> {
        let NewMatch { launch, content, memory_bytes, record, checkpoint, .. } = new_match;
        let checkpoint = encode_checkpoint(checkpoint);
        let signer = Signer::new()?;
        let name = record.name.clone();
        let spec = MatchSpec {
            seats: vec![None; launch.players.len()],
            launch: launch.clone(),
            record,
            memory_bytes,
            resumes: false,
            begins: false,
            key: signer.public_key(),
            announcements: Vec::new(),
            swap: None,
            stop_reason: None,
        };
        let saved = SavedMatch {
            name: name.clone(),
            checkpoint,
            signer,
            spec,
            fence: 0,
            node: None,
            report: MatchReport::default(),
            failures: Vec::new(),
        };
        Ok(Self::from_saved(saved, data.join(POSTINGS).join(name), content))
    }

    /// Those that were left when the lobby last stopped. `content` is the library's.
    pub fn load_all(data: &Path, content: &Content) -> Vec<Self> {
        let entries = fs::read_dir(data.join(POSTINGS)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        let mut matches = Vec::new();
        for path in paths {
            match SavedMatch::read(&path) {
                Ok(saved) => matches.push(Self::from_saved(saved, path, content)),
                Err(why) => {
                    tracing::warn!("{} is deleted, as {why}", path.display());
                    let _ = fs::remove_file(&path);
                }
            }
        }
        matches
    }

    fn from_saved(saved: SavedMatch, path: PathBuf, content: &Content) -> Self {
        let mut remote_match = Self {
            saved,
            path,
            content: Content::default(),
            is_unsaved: true,
            is_unsent: false,
            failed_at: None,
            missed_lists: 0,
            waiting_since: None,
            swap_answer: None,
        };
        remote_match.collect_files(content);
        remote_match
    }

    pub fn name(&self) -> &str {
        &self.saved.name
    }

    pub fn checkpoint(&self) -> &str {
        &self.saved.checkpoint
    }

    pub fn report(&self) -> &MatchReport {
        &self.saved.report
    }

    pub fn fence(&self) -> u64 {
        self.saved.fence
    }

    pub fn stop_reason(&self) -> Option<&str> {
        self.saved.spec.stop_reason.as_deref()
    }

    /// The launch as it is now, and its files.
    pub fn ruleset(&self) -> (&Launch, &Content) {
        (self.saved.report.ruleset.as_ref().unwrap_or(&self.saved.spec.launch), &self.content)
    }

    /// The node that has it, or is setting it up.
    pub fn node(&self) -> Option<&NodeAddress> {
        let has_it =
            matches!(self.saved.report.phase, HostingPhase::Offered | HostingPhase::Hosted);
        self.saved.node.as_ref().filter(|_| has_it && self.missed_lists < MAX_MISSED_LISTS)
    }

    /// Where its latest node takes pages.
    pub fn node_url(&self) -> Option<&str> {
        Some(&self.saved.node.as_ref()?.url)
    }

    pub fn is_hosted(&self) -> bool {
        self.node().is_some() && self.saved.report.phase == HostingPhase::Hosted
    }

    fn files(&self) -> Vec<ContentHash> {
        let SavedMatch { spec, report, .. } = &self.saved;
        let launches = [
            Some(&spec.launch),
            report.ruleset.as_ref(),
            spec.swap.as_ref().map(|swap| &swap.launch),
        ];
        let mut files: Vec<_> = launches.into_iter().flatten().flat_map(Launch::content).collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Keeps just the files that it needs, from its own and from `more`.
    pub fn collect_files(&mut self, more: &Content) {
        let own = std::mem::take(&mut self.content);
        let files = self.files();
        for hash in files {
            if self.content.share(&own, hash).is_none() {
                self.content.share(more, hash);
            }
        }
    }

    pub(super) fn assignment(&self) -> Option<Assignment> {
        let ownership =
            Ownership { node: self.saved.node.as_ref()?.id.clone(), fence: self.saved.fence };
        Some(Assignment {
            ownership,
            spec: encode(&self.saved.spec),
            files: self.files(),
            content: self.content.clone(),
        })
    }

    /// The spec, for a change that must reach the file and Valkey.
    fn spec_mut(&mut self) -> &mut MatchSpec {
        self.is_unsaved = true;
        self.is_unsent = true;
        &mut self.saved.spec
    }

    pub fn set_checkpoint(&mut self, checkpoint: String) {
        self.saved.checkpoint = checkpoint;
        self.is_unsaved = true;
    }

    /// A lobby that has restarted reserves each seat again, which leaves its booking as it is.
    pub fn reserve(&mut self, seat: Seat, claim: &Claim, kept_for: Duration) {
        let id = claim.booking_id();
        if self.booking(seat).is_none_or(|booking| booking.id != id) {
            self.spec_mut().seats[seat.index()] = Some(Booking {
                id,
                name: claim.name.clone(),
                is_muted: false,
                is_excused: false,
                kept_for,
                profile: claim.profile.clone(),
            });
        }
    }

    pub fn free(&mut self, seat: Seat) {
        if self.booking(seat).is_some() {
            self.spec_mut().seats[seat.index()] = None;
        }
    }

    /// The spec is sent again only if the booking has changed.
    pub fn amend_booking(&mut self, seat: Seat, change: impl FnOnce(&mut Booking)) {
        let Some(mut booking) = self.booking(seat).cloned() else { return };
        change(&mut booking);
        if self.booking(seat) != Some(&booking) {
            self.spec_mut().seats[seat.index()] = Some(booking);
        }
    }

    pub fn begin(&mut self) {
        self.spec_mut().begins = true;
    }

    pub fn end(&mut self, reason: &str) {
        self.spec_mut().stop_reason = Some(reason.into());
    }

    pub fn announce(&mut self, text: String) {
        let announcements = &mut self.spec_mut().announcements;
        let number = announcements.last().map_or(1, |last| last.number + 1);
        push_recent(announcements, Announcement { number, text });
    }

    pub fn swap(&mut self, swap: &Swap, answer: oneshot::Sender<Result<(), MatchError>>) {
        let spec = self.spec_mut();
        let number = spec.swap.as_ref().map_or(1, |last| last.number + 1);
        spec.swap = Some(SwapRequest { number, launch: swap.launch().clone() });
        self.swap_answer = Some(answer);
        self.collect_files(swap.content());
    }

    fn booking(&self, seat: Seat) -> Option<&Booking> {
        self.saved.spec.seats.get(seat.index())?.as_ref()
    }

    /// Takes a report, unless it is from a node that has lost the match. It gives the faults that
    /// are new.
    pub fn take_report(&mut self, fence: u64, mut report: MatchReport) -> Option<Vec<Fault>> {
        if fence != self.saved.fence {
            return None;
        }
        let last = &mut self.saved.report;
        // Such a node has not played the match, so what earlier nodes have reported still holds.
        if matches!(report.phase, HostingPhase::Declined | HostingPhase::Failed(_)) {
            report = MatchReport { phase: report.phase, ..last.clone() };
        }
        let last = std::mem::replace(last, report);
        let report = &self.saved.report;
        // Progress and seats change often, and are not worth a write of the file.
        self.is_unsaved |= report.phase != last.phase
            || report.is_played != last.is_played
            || report.faults.len() != last.faults.len()
            || report.ruleset != last.ruleset;
        if report.phase == HostingPhase::Hosted {
            self.missed_lists = 0;
            self.waiting_since = None;
        }
        if let Some(answered) = &report.swap
            && let Some(asked) = &self.saved.spec.swap
            && answered.number == asked.number
            && let Some(answer) = self.swap_answer.take()
        {
            let _ = answer.send(answered.outcome.clone().map_err(MatchError::Swap));
        }
        let seen = last.faults.last().map_or(0, |reported| reported.number);
        let mut faults = Vec::new();
        for reported in report.faults.iter().filter(|reported| reported.number > seen) {
            let mut fault = reported.fault.clone();
            fault.index = reported.script_index;
            faults.push(fault);
        }
        // The dispatcher fetches the files of a new ruleset when it is sent the spec.
        self.is_unsent |= report.ruleset != last.ruleset;
        Some(faults)
    }

    /// Counts the lists in a row that lack its node.
    pub fn follow_status(&mut self, status: &ClusterStatus) {
        let Some(own) = &self.saved.node else { return };
        if status.nodes.iter().any(|node| node.address.id == own.id) {
            self.missed_lists = 0;
        } else if status.is_node_list_complete {
            self.missed_lists = self.missed_lists.saturating_add(1);
        }
    }

    /// Says whether it needs a node, and gives up on one that does not answer. `timeout` is how
    /// long it waits for a node with capacity, and then for that node's first report.
    pub fn placement(
        &mut self,
        status: &ClusterStatus,
        now: Duration,
        timeout: Duration,
    ) -> Placement {
        if self.is_hosted() {
            self.waiting_since = None;
            return Placement::Placed;
        }
        let mut is_overdue = now >= *self.waiting_since.get_or_insert(now) + timeout;
        if self.node().is_some() && is_overdue {
            self.saved.report.phase = HostingPhase::Failed("no answer came".into());
            self.waiting_since = Some(now);
            is_overdue = false;
        }
        if self.node().is_some() {
            return Placement::Placed;
        }
        let SavedMatch { report, failures, .. } = &self.saved;
        let has_failed_too_often =
            failures.len() + usize::from(self.failure().is_some()) >= MAX_FAILURES;
        match &report.phase {
            HostingPhase::Failed(why)
                if is_overdue
                    || has_failed_too_often
                    || !status.nodes.iter().any(|node| self.may_go_to(&node.address)) =>
            {
                Placement::Lost(format!("no machine could set the match up ({why})"))
            }
            _ if has_failed_too_often => {
                Placement::Lost("one machine after another has failed with the match".into())
            }
            _ if is_overdue && report.is_played => {
                Placement::Lost("the match's machine has gone, and no other has room".into())
            }
            _ if is_overdue => Placement::Lost("no machine has room for the match".into()),
            _ => Placement::NeedsNode,
        }
    }

    /// The id of its latest node, if that has failed it, as against declining it or handing it
    /// back.
    fn failure(&self) -> Option<&str> {
        let is_blameless =
            matches!(self.saved.report.phase, HostingPhase::Declined | HostingPhase::Returned);
        self.saved.node.as_ref().filter(|_| !is_blameless).map(|node| node.id.as_str())
    }

    /// Whether it may be given to this node, which it may not if the node has failed it.
    pub fn may_go_to(&self, node: &NodeAddress) -> bool {
        self.failure() != Some(&node.id) && !self.saved.failures.contains(&node.id)
    }

    /// Gives it to a node, and so takes it from any other.
    pub fn give_to(&mut self, node: &NodeAddress, now: Duration) {
        // The wait goes on after a node has declined, or a match that all decline would never time
        // out.
        if self.saved.report.phase != HostingPhase::Declined {
            self.waiting_since = Some(now);
        }
        self.saved.failures.extend(self.failure().map(str::to_owned));
        self.spec_mut().resumes = self.saved.report.is_played;
        let SavedMatch { fence, node: own, report, .. } = &mut self.saved;
        *fence += 1;
        *own = Some(node.clone());
        self.missed_lists = 0;
        report.phase = HostingPhase::Offered;
        report.seats.clear();
        // The new node numbers its faults from 1 again.
        report.faults.clear();
    }

    /// Writes the file if it is out of date, and returns whether the spec must be sent to Valkey.
    pub fn flush(&mut self) -> bool {
        if self.is_unsaved || self.failed_at.is_some_and(|at| at.elapsed() >= RETRY) {
            self.is_unsaved = false;
            let written = self.write_file();
            if let Err(error) = &written
                && self.failed_at.is_none()
            {
                tracing::warn!(
                    "match {} would not outlast a restart for now: {}: {error}",
                    self.name(),
                    self.path.display()
                );
            }
            self.failed_at = written.is_err().then(Instant::now);
        }
        std::mem::take(&mut self.is_unsent)
    }

    fn write_file(&self) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        write_atomically(&self.path, &FORMAT.wrap(&encode(&self.saved)))
    }

    pub fn discard(&self) {
        // It may never have been written.
        let _ = fs::remove_file(&self.path);
    }

    /// A ticket for a seat or a watcher, once the node would take it.
    fn ticket(&self, seat: Option<Seat>, life: Duration) -> Option<(&NodeAddress, String)> {
        let SavedMatch { name, signer, fence, node, report, .. } = &self.saved;
        let node = node.as_ref().filter(|_| self.is_hosted())?;
        let booking = match seat {
            Some(seat) => {
                let id = self.booking(seat)?.id.as_str();
                // The node refuses the ticket until it has read the spec with this booking.
                report.seats.iter().find(|known| known.seat == seat && known.booking == id)?;
                id
            }
            None => "",
        };
        let expires = now_ms() + life.as_millis() as i64;
        let ticket = NodeTicket { match_name: name.clone(), fence: *fence, seat, expires };
        Some((node, signer.sign(&ticket, booking)))
    }

    pub fn refer_page(&self, seat: Option<Seat>, life: Duration) -> Option<LobbyEvent> {
        let (node, ticket) = self.ticket(seat, life)?;
        let seat = seat.map(|seat| seat.to_string()).unwrap_or_default();
        Some(LobbyEvent::Referred {
            url: node.url.clone(),
            ticket,
            stay: format!("{} {} {seat}", self.name(), self.saved.fence),
        })
    }

    pub fn refer_peer(&self, seat: Option<Seat>, life: Duration) -> Option<JoinAddress> {
        let (node, ticket) = self.ticket(seat, life)?;
        let mut address: JoinAddress = node.join_address.parse().ok()?;
        address.match_name = self.name().into();
        address.token = Some(ticket);
        Some(address)
    }
}

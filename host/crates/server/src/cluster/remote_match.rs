//! The lobby's side of a match on a node: its spec, who has it, and when to give it to another.
//!
//! It is in a file before the store hears of a change, so a lobby that restarts never gives out a
//! fence twice.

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
    Booking, HostingPhase, MatchReport, MatchSpec, NodeAddress, VERSION, encode, push_recent,
};
use super::ticket::{NodeTicket, Signer};
use super::valkey::Ownership;
use crate::matches::host::{NewMatch, encode_checkpoint};
use crate::storage::database::now_ms;
use crate::storage::{Format, FormatError, POSTINGS};

const FORMAT: Format = Format { kind: "posting", version: VERSION };

/// A match may be the cause of its nodes' deaths, or be one that none can set up.
const MAX_FAILURES: usize = 3;

/// A store that stands still for a moment may lose a lease that is about to be renewed.
const MISSED_ROLLS: u32 = 2;

/// How soon a file that could not be written is tried again.
const RETRY: Duration = Duration::from_secs(1);

pub struct RemoteMatch {
    kept: SavedMatch,
    path: PathBuf,
    content: Content,
    /// Whether the file is behind, and whether the store is.
    is_unkept: bool,
    is_unsent: bool,
    /// When a write of the file last failed, until one succeeds.
    failed_at: Option<Instant>,
    missed_rolls: u32,
    /// Since when it has waited for a node, or for its node's first report.
    waiting_since: Option<Duration>,
    swapping: Option<oneshot::Sender<Result<(), MatchError>>>,
}

#[derive(Serialize, Deserialize)]
struct SavedMatch {
    name: String,
    /// The lobby's own note of the match.
    note: String,
    signer: Signer,
    spec: MatchSpec,
    fence: u64,
    node: Option<NodeAddress>,
    /// The latest from any of its nodes, with the phase of the present one.
    report: MatchReport,
    /// The ids of the nodes that have failed it.
    failures: Vec<String>,
}

pub enum Placement {
    /// It is hosted, or a node is setting it up.
    Placed,
    /// It waits for a node with room.
    Homeless,
    /// It cannot go on, for this reason.
    Lost(String),
}

impl RemoteMatch {
    pub fn new(data: &Path, new_match: NewMatch<'_>) -> io::Result<Self> {
        let NewMatch { launch, content, memory_bytes, record, checkpoint, .. } = new_match;
        let note = encode_checkpoint(checkpoint);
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
            ending: None,
        };
        let (report, failures) = Default::default();
        let kept = SavedMatch {
            name: name.clone(),
            note,
            signer,
            spec,
            fence: 0,
            node: None,
            report,
            failures,
        };
        Ok(Self::from_kept(kept, data.join(POSTINGS).join(name), content))
    }

    /// Those that were left when the lobby last stopped. `content` is the library's.
    pub fn left_over(data: &Path, content: &Content) -> Vec<Self> {
        let entries = fs::read_dir(data.join(POSTINGS)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        let read = |path: PathBuf| {
            let bytes =
                fs::read(&path).ok().filter(|_| path.extension().is_none()).unwrap_or_default();
            let kept = FORMAT
                .body(&bytes)
                .and_then(|body| postcard::from_bytes(body).map_err(|_| FormatError::Damaged));
            let kept = kept.inspect_err(|why| {
                tracing::warn!("{} is deleted, as {why}", path.display());
                let _ = fs::remove_file(&path);
            });
            Some(Self::from_kept(kept.ok()?, path, content))
        };
        paths.into_iter().filter_map(read).collect()
    }

    fn from_kept(kept: SavedMatch, path: PathBuf, content: &Content) -> Self {
        let mut remote_match = Self {
            kept,
            path,
            content: Content::default(),
            is_unkept: true,
            is_unsent: false,
            failed_at: None,
            missed_rolls: 0,
            waiting_since: None,
            swapping: None,
        };
        remote_match.gather(content);
        remote_match
    }

    pub fn name(&self) -> &str {
        &self.kept.name
    }

    pub fn note(&self) -> &str {
        &self.kept.note
    }

    pub fn report(&self) -> &MatchReport {
        &self.kept.report
    }

    pub fn fence(&self) -> u64 {
        self.kept.fence
    }

    pub fn ending(&self) -> Option<&str> {
        self.kept.spec.ending.as_deref()
    }

    /// The launch as it is now, and its files.
    pub fn ruleset(&self) -> (&Launch, &Content) {
        (self.kept.report.ruleset.as_ref().unwrap_or(&self.kept.spec.launch), &self.content)
    }

    /// The id and the name of the node that has it, or is setting it up.
    pub fn node(&self) -> Option<(&str, &str)> {
        let has_it = matches!(self.kept.report.phase, HostingPhase::Offered | HostingPhase::Hosted);
        let node =
            self.kept.node.as_ref().filter(|_| has_it && self.missed_rolls < MISSED_ROLLS)?;
        Some((&node.id, &node.name))
    }

    /// Where its latest node takes pages.
    pub fn node_url(&self) -> Option<&str> {
        Some(&self.kept.node.as_ref()?.url)
    }

    pub fn is_hosted(&self) -> bool {
        self.node().is_some() && self.kept.report.phase == HostingPhase::Hosted
    }

    fn files(&self) -> Vec<ContentHash> {
        let SavedMatch { spec, report, .. } = &self.kept;
        let launches = [
            Some(&spec.launch),
            report.ruleset.as_ref(),
            spec.swap.as_ref().map(|(_, launch)| launch),
        ];
        let mut files: Vec<_> = launches.into_iter().flatten().flat_map(Launch::content).collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Keeps the files that it needs, from its own and these.
    pub fn gather(&mut self, more: &Content) {
        let own = std::mem::take(&mut self.content);
        let files = self.files();
        for hash in files {
            self.content.share(&own, hash).or_else(|| self.content.share(more, hash));
        }
    }

    pub(super) fn assignment(&self) -> Option<Assignment> {
        let ownership =
            Ownership { node: self.kept.node.as_ref()?.id.clone(), fence: self.kept.fence };
        Some(Assignment {
            ownership,
            spec: encode(&self.kept.spec),
            files: self.files(),
            content: self.content.clone(),
        })
    }

    fn amend(&mut self) -> &mut MatchSpec {
        self.is_unkept = true;
        self.is_unsent = true;
        &mut self.kept.spec
    }

    pub fn set_note(&mut self, note: String) {
        self.kept.note = note;
        self.is_unkept = true;
    }

    /// A lobby that has restarted reserves each seat again, which leaves its booking as it is.
    pub fn reserve(&mut self, seat: Seat, claim: &Claim, kept_for: Duration) {
        let id = claim.booking_id();
        if self.booking(seat).is_none_or(|booking| booking.id != id) {
            self.amend().seats[seat.index()] = Some(Booking {
                id,
                name: claim.name.clone(),
                is_muted: false,
                is_excused: false,
                kept: kept_for,
            });
        }
    }

    pub fn free(&mut self, seat: Seat) {
        if self.booking(seat).is_some() {
            self.amend().seats[seat.index()] = None;
        }
    }

    /// The spec is sent again only if the booking has changed.
    pub fn amend_booking(&mut self, seat: Seat, change: impl FnOnce(&mut Booking)) {
        let Some(mut booking) = self.booking(seat).cloned() else { return };
        change(&mut booking);
        if self.booking(seat) != Some(&booking) {
            self.amend().seats[seat.index()] = Some(booking);
        }
    }

    pub fn begin(&mut self) {
        self.amend().begins = true;
    }

    pub fn end(&mut self, reason: &str) {
        self.amend().ending = Some(reason.into());
    }

    pub fn announce(&mut self, text: String) {
        push_recent(&mut self.amend().announcements, |last| {
            (last.map_or(1, |(number, _)| number + 1), text)
        });
    }

    pub fn swap(&mut self, swap: &Swap, answer: oneshot::Sender<Result<(), MatchError>>) {
        let spec = self.amend();
        spec.swap =
            Some((spec.swap.as_ref().map_or(1, |(number, _)| number + 1), swap.launch().clone()));
        self.swapping = Some(answer);
        self.gather(swap.content());
    }

    fn booking(&self, seat: Seat) -> Option<&Booking> {
        self.kept.spec.seats.get(seat.index())?.as_ref()
    }

    /// Takes a report, unless it is from a node that has lost the match. It gives the faults that
    /// are new.
    pub fn hear(&mut self, fence: u64, mut report: MatchReport) -> Option<Vec<Fault>> {
        if fence != self.kept.fence {
            return None;
        }
        let last = &mut self.kept.report;
        if matches!(report.phase, HostingPhase::Declined | HostingPhase::Failed(_)) {
            report = MatchReport { phase: report.phase, ..last.clone() };
        }
        let last = std::mem::replace(last, report);
        let report = &self.kept.report;
        let gist = |it: &MatchReport| (it.phase.clone(), it.is_played, it.faults.len());
        self.is_unkept |= gist(report) != gist(&last) || report.ruleset != last.ruleset;
        if report.phase == HostingPhase::Hosted {
            self.missed_rolls = 0;
            self.waiting_since = None;
        }
        if let Some(((answered, outcome), (asked, _))) =
            report.swap.as_ref().zip(self.kept.spec.swap.as_ref())
            && let Some(answer) = self.swapping.take_if(|_| answered == asked)
        {
            let _ = answer.send(outcome.clone().map_err(MatchError::Swap));
        }
        let seen = last.faults.last().map_or(0, |(number, ..)| *number);
        let faults =
            report.faults.iter().filter(|(number, ..)| *number > seen).map(|(_, index, fault)| {
                let mut fault = fault.clone();
                fault.index = *index;
                fault
            });
        let faults = faults.collect();
        // Sending it again has the files fetched.
        self.is_unsent |= report.ruleset != last.ruleset;
        Some(faults)
    }

    pub fn follow_roll(&mut self, roll: &ClusterStatus) {
        let Some(own) = &self.kept.node else { return };
        if roll.nodes.iter().any(|node| node.site.id == own.id) {
            self.missed_rolls = 0;
        } else if roll.is_sure {
            self.missed_rolls = self.missed_rolls.saturating_add(1);
        }
    }

    /// `patience` is how long it waits for a node with room, and then for that node's first report.
    pub fn standing(
        &mut self,
        roll: &ClusterStatus,
        now: Duration,
        patience: Duration,
    ) -> Placement {
        if self.is_hosted() {
            self.waiting_since = None;
            return Placement::Placed;
        }
        let mut is_overdue = now >= *self.waiting_since.get_or_insert(now) + patience;
        if self.node().is_some() && is_overdue {
            self.kept.report.phase = HostingPhase::Failed("no answer came".into());
            self.waiting_since = Some(now);
            is_overdue = false;
        }
        if self.node().is_some() {
            return Placement::Placed;
        }
        let SavedMatch { report, failures, .. } = &self.kept;
        let is_hopeless = failures.len() + usize::from(self.failure().is_some()) >= MAX_FAILURES;
        match &report.phase {
            HostingPhase::Failed(why)
                if is_overdue
                    || is_hopeless
                    || !roll.nodes.iter().any(|it| self.suits(&it.site)) =>
            {
                Placement::Lost(format!("no machine could set the match up ({why})"))
            }
            _ if is_hopeless => {
                Placement::Lost("one machine after another has failed with the match".into())
            }
            _ if is_overdue && report.is_played => {
                Placement::Lost("the match's machine has gone, and no other has room".into())
            }
            _ if is_overdue => Placement::Lost("no machine has room for the match".into()),
            _ => Placement::Homeless,
        }
    }

    /// The id of its latest node, if that has failed it, as against declining it or handing it
    /// back.
    fn failure(&self) -> Option<&str> {
        let is_blameless =
            matches!(self.kept.report.phase, HostingPhase::Declined | HostingPhase::Returned);
        self.kept.node.as_ref().filter(|_| !is_blameless).map(|node| node.id.as_str())
    }

    pub fn suits(&self, node: &NodeAddress) -> bool {
        self.failure() != Some(&node.id) && !self.kept.failures.contains(&node.id)
    }

    /// Gives it to a node, and so takes it from any other.
    pub fn give_to(&mut self, node: &NodeAddress, now: Duration) {
        if self.kept.report.phase != HostingPhase::Declined {
            self.waiting_since = Some(now);
        }
        self.kept.failures.extend(self.failure().map(str::to_owned));
        self.amend().resumes = self.kept.report.is_played;
        let SavedMatch { fence, node: own, report, .. } = &mut self.kept;
        *fence += 1;
        *own = Some(node.clone());
        self.missed_rolls = 0;
        (report.phase, report.seats, report.faults) = Default::default();
    }

    /// Writes the file if it is behind, and says whether the store is.
    pub fn keep(&mut self) -> bool {
        if std::mem::take(&mut self.is_unkept)
            || self.failed_at.is_some_and(|at| at.elapsed() >= RETRY)
        {
            let written = (self.path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| write_atomically(&self.path, &FORMAT.wrap(&encode(&self.kept))));
            if let Some(error) = written.as_ref().err().filter(|_| self.failed_at.is_none()) {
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

    pub fn discard(&self) {
        // It may never have been written.
        let _ = fs::remove_file(&self.path);
    }

    /// A ticket for a seat or a watcher, once the node would take it.
    fn ticket(&self, seat: Option<Seat>, life: Duration) -> Option<(&NodeAddress, String)> {
        let SavedMatch { name, signer, fence, node, report, .. } = &self.kept;
        let node = node.as_ref().filter(|_| self.is_hosted())?;
        let booking = seat.map_or(Some(""), |seat| {
            let id = self.booking(seat)?.id.as_str();
            report
                .seats
                .iter()
                .any(|(at, known, _)| (*at, known.as_str()) == (seat, id))
                .then_some(id)
        })?;
        let expires = now_ms() + life.as_millis() as i64;
        Some((
            node,
            signer.sign(
                &NodeTicket { match_name: name.clone(), fence: *fence, seat, expires },
                booking,
            ),
        ))
    }

    pub fn refer_page(&self, seat: Option<Seat>, life: Duration) -> Option<LobbyEvent> {
        let (node, ticket) = self.ticket(seat, life)?;
        let seat = seat.map(|seat| seat.to_string()).unwrap_or_default();
        Some(LobbyEvent::Referred {
            url: node.url.clone(),
            ticket,
            stay: format!("{} {} {seat}", self.name(), self.kept.fence),
        })
    }

    pub fn refer_peer(&self, seat: Option<Seat>, life: Duration) -> Option<JoinAddress> {
        let (node, ticket) = self.ticket(seat, life)?;
        let mut address: JoinAddress = node.address.parse().ok()?;
        address.match_name = self.name().into();
        address.token = Some(ticket);
        Some(address)
    }
}

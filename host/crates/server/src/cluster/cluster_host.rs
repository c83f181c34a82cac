//! Runs the lobby's matches on nodes: gives each to a node, follows its reports, and moves it when
//! the node is lost.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use retick_core::log::Seat;
use retick_library::Library;
use retick_lobby::host::{
    HostCommand, HostEvent, MatchId, RecoveredMatch, RecoveredState, ReportedResult,
};
use retick_lobby::record::Checkpoint;
use retick_lobby::{Input, VisitId};
use serde::{Deserialize, Serialize};

use super::dispatcher::{ClusterEvent, ClusterStatus, DispatcherHandle};
use super::records::{HostingPhase, MatchReport, NodeStatus, ReportedSeat};
use super::remote_match::{Placement, RemoteMatch};
use super::{refer, socket_url};
use crate::config::PublicUrl;
use crate::matches::host::{
    LEFT_MATCH, MatchAccess, MatchHost, NewMatch, OpenError, Wake, encode_checkpoint,
};
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::matches::seats::PeerConnection;
use crate::matches::view;
use crate::registry::Meter;
use crate::storage::database::Database;
use crate::{ServerState, random_word};

/// The name of the setting that tells this lobby from others.
const LOBBY_ID: &str = "cluster";

const OVER: &str = "the match is over";

pub struct ClusterHost {
    shared: Arc<ServerState>,
    dispatcher: DispatcherHandle,
    status: ClusterStatus,
    matches: BTreeMap<MatchId, ClusterMatch>,
    inputs: VecDeque<Input>,
    messages: Receiver<Message>,
    mailbox: Mailbox,
}

struct ClusterMatch {
    remote: RemoteMatch,
    meter: Meter,
    pages: BTreeMap<VisitId, Page>,
    is_decided: bool,
    /// What the lobby was last told.
    takes_newcomers: bool,
}

/// A page of the lobby that plays or watches.
struct Page {
    seat: Option<Seat>,
    /// Whether it has been told where the match is now.
    is_referred: bool,
}

enum Message {
    Cluster(ClusterEvent),
    /// From the admin's routes.
    Command(MatchId, MatchCommand),
}

#[derive(Clone)]
struct Mailbox {
    sender: Sender<Message>,
    wake: Wake,
}

/// What an admin is shown of the cluster.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ClusterRow {
    /// Without its password.
    pub store: String,
    pub connected: bool,
    /// Why Valkey cannot be used, or does not take all that it should.
    pub trouble: Option<String>,
    pub nodes: Vec<NodeRow>,
}

/// What an admin is shown of a node.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct NodeRow {
    pub name: String,
    pub url: String,
    pub version: String,
    pub matches: usize,
    /// How many more it would take.
    pub room: usize,
    pub load: f32,
    pub draining: bool,
    pub trouble: Option<String>,
}

impl Mailbox {
    fn send(&self, message: Message) {
        // The host is gone only while the server stops.
        let _ = self.sender.send(message);
        (self.wake)();
    }
}

impl ClusterHost {
    /// Joins the cluster, if the config names one. The matches that were on nodes when the lobby
    /// last stopped are added to `recovered`.
    pub(crate) fn start(
        shared: &Arc<ServerState>,
        library: &Arc<Library>,
        wake: Wake,
        recovered: &mut Vec<RecoveredMatch>,
    ) -> io::Result<Option<Self>> {
        let Some(address) = &shared.config.cluster.store else { return Ok(None) };
        let mut matches = BTreeMap::new();
        for remote in RemoteMatch::load_all(&shared.config.data, library.content()) {
            let Ok(checkpoint) = serde_json::from_str::<Checkpoint>(remote.checkpoint()) else {
                remote.discard();
                continue;
            };
            let id = MatchId(recovered.len() as u64 + 1);
            let is_decided = shared.has_result(remote.name());
            let state = RecoveredState::Running {
                teams: remote.ruleset().0.players.iter().map(|player| player.team).collect(),
                // The node keeps the time.
                kept_for: Duration::ZERO,
                is_decided,
                stopping: remote.stop_reason().map(str::to_owned),
            };
            recovered.push(RecoveredMatch { id, checkpoint, state });
            matches
                .insert(id, ClusterMatch { is_decided, ..ClusterMatch::new(shared, id, remote) });
        }

        let (sender, messages) = channel();
        let mailbox = Mailbox { sender, wake };
        let events = mailbox.clone();
        let (dispatcher, status) = DispatcherHandle::start(
            address,
            &shared.config.cluster,
            lobby_id(&shared.database)?,
            library.clone(),
            shared.services.archive.clone(),
            matches.values().map(|hosted| &hosted.remote),
            move |event| events.send(Message::Cluster(event)),
        )?;
        let mut host = Self {
            shared: shared.clone(),
            dispatcher,
            status: ClusterStatus::default(),
            matches,
            inputs: VecDeque::new(),
            messages,
            mailbox,
        };
        host.take_status(status);
        Ok(Some(host))
    }

    /// Has nodes compile these scripts before any match needs them.
    pub fn publish(&self, library: Arc<Library>) {
        self.dispatcher.publish(library);
    }

    /// The name of the node that has acknowledged a match.
    pub fn node_of(&self, id: MatchId) -> Option<String> {
        let remote = &self.matches.get(&id)?.remote;
        remote.node().filter(|_| remote.is_hosted()).map(|node| node.name.clone())
    }

    pub fn describe(&self) -> ClusterRow {
        let nodes =
            self.status.nodes.iter().zip(self.node_capacities()).map(|(node, room)| NodeRow {
                name: node.address.name.clone(),
                url: node.address.url.clone(),
                version: node.version.clone(),
                matches: node.matches,
                room,
                load: node.load,
                draining: node.is_draining,
                trouble: node.trouble.clone(),
            });
        ClusterRow {
            store: self
                .shared
                .config
                .cluster
                .store
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
            connected: self.status.is_connected,
            trouble: self.status.trouble.clone(),
            nodes: nodes.collect(),
        }
    }

    fn named(&self, name: &str) -> Option<MatchId> {
        self.matches.iter().find(|(_, hosted)| hosted.remote.name() == name).map(|(id, _)| *id)
    }

    fn handle_event(&mut self, event: ClusterEvent) {
        match event {
            ClusterEvent::Status(status) => self.take_status(status),
            ClusterEvent::Report(name, fence, report) => {
                if let Some(id) = self.named(&name) {
                    self.take_report(id, fence, *report);
                }
            }
            ClusterEvent::Result(finished) => {
                let fence =
                    self.named(&finished.record.name).map(|id| self.matches[&id].remote.fence());
                let is_from_former_host = fence.is_some_and(|fence| fence != finished.fence);
                self.inputs.push_back(Input::Result(ReportedResult {
                    finished: finished.into(),
                    is_from_former_host,
                }));
            }
            ClusterEvent::Files(name, content) => {
                if let Some(hosted) = self.named(&name).and_then(|id| self.matches.get_mut(&id)) {
                    hosted.remote.collect_files(&content);
                    hosted.publish_ruleset(&self.shared);
                }
            }
        }
    }

    fn handle_admin_command(&mut self, id: MatchId, command: MatchCommand) {
        let Some(ClusterMatch { remote, .. }) = self.matches.get_mut(&id) else { return };
        match command {
            MatchCommand::Describe(answer) => {
                let (launch, content) = remote.ruleset();
                // The admin may have stopped waiting.
                let _ = answer.send((launch.clone(), content.clone()));
            }
            MatchCommand::Swap(swap, answer) => {
                // Pages ask for the new assets before the node's report is here.
                self.shared.services.assets.publish(swap.launch(), swap.content());
                remote.swap(&swap, answer);
            }
            _ => {}
        }
    }

    fn take_status(&mut self, status: ClusterStatus) {
        let lacks = |nodes: &[NodeStatus], node: &NodeStatus| {
            nodes.iter().all(|other| other.address.id != node.address.id)
        };
        for node in status.nodes.iter().filter(|node| lacks(&self.status.nodes, node)) {
            tracing::info!(
                "node {} is here, with room for {} matches",
                node.address.name,
                node.capacity
            );
            if let Some(why) =
                why_unreachable(self.shared.config.public_url.as_ref(), &node.address.url)
            {
                tracing::warn!("pages cannot play on node {}, as {why}", node.address.name);
            }
        }
        for node in self
            .status
            .nodes
            .iter()
            .filter(|node| status.is_connected && lacks(&status.nodes, node))
        {
            tracing::warn!("node {} has gone", node.address.name);
        }
        for hosted in self.matches.values_mut() {
            hosted.remote.follow_status(&status);
        }
        // A match plays on while its node is missing from the list.
        let hosting = self.matches.values().filter_map(|hosted| hosted.remote.node_url());
        self.shared
            .node_hosts
            .set(status.nodes.iter().map(|node| node.address.url.as_str()).chain(hosting));
        self.shared.metrics.nodes.set(status.nodes.len() as i64);
        self.status = status;
    }

    fn take_report(&mut self, id: MatchId, fence: u64, report: MatchReport) {
        let Some(hosted) = self.matches.get_mut(&id) else { return };
        let MatchReport { phase, progress, out, .. } = report.clone();
        let node_id = hosted.remote.node().map(|node| node.id.clone());
        let former_ruleset = hosted.remote.report().ruleset.clone();
        let Some(faults) = hosted.remote.take_report(fence, report) else { return };
        if former_ruleset != hosted.remote.report().ruleset {
            hosted.publish_ruleset(&self.shared);
        }
        for fault in &faults {
            hosted.meter.fault(&hosted.remote.ruleset().0.variant, fault);
        }
        for ReportedSeat { seat, booking, attendance } in hosted.remote.report().seats.clone() {
            let event = match attendance {
                Some(attendance) => HostEvent::Attendance { seat, booking, attendance },
                None => HostEvent::SeatGivenUp { seat, booking, reason: LEFT_MATCH },
            };
            self.inputs.push_back(Input::Host(id, event));
        }
        self.inputs.push_back(Input::Host(id, HostEvent::Progress { progress, out }));
        match phase {
            HostingPhase::Declined => {
                // Until the next status says otherwise, that node is full.
                if let Some(node) = self
                    .status
                    .nodes
                    .iter_mut()
                    .find(|node| Some(&node.address.id) == node_id.as_ref())
                {
                    node.matches = 0;
                    node.capacity = 0;
                }
            }
            HostingPhase::Over(reason) => self.retire(id, HostEvent::Over(reason)),
            _ => {}
        }
    }

    /// How many more matches each node would take, counting those that it has yet to hear of.
    fn node_capacities(&self) -> Vec<usize> {
        let mut given: HashMap<&str, usize> = HashMap::new();
        for node in self.matches.values().filter_map(|hosted| hosted.remote.node()) {
            *given.entry(&node.id).or_default() += 1;
        }
        let capacity = |node: &NodeStatus| {
            let most = if node.is_draining { 0 } else { node.matches + node.capacity };
            most.saturating_sub(given.get(node.address.id.as_str()).copied().unwrap_or(0))
        };
        self.status.nodes.iter().map(capacity).collect()
    }

    /// Forgets a match, and tells the lobby why.
    fn retire(&mut self, id: MatchId, event: HostEvent) {
        if let Some(ClusterMatch { remote, .. }) = self.matches.remove(&id) {
            remote.discard();
            self.dispatcher.release(remote.name());
            self.inputs.push_back(Input::Host(id, event));
        }
    }
}

impl ClusterMatch {
    fn new(shared: &ServerState, id: MatchId, remote: RemoteMatch) -> Self {
        let mut hosted = Self {
            remote,
            meter: shared.registry.meter(id),
            pages: BTreeMap::new(),
            is_decided: false,
            takes_newcomers: true,
        };
        hosted.publish_ruleset(shared);
        hosted
    }

    /// Pages get a match's assets from the lobby, and the admin sees there which scripts it has.
    fn publish_ruleset(&mut self, shared: &ServerState) {
        let (launch, content) = self.remote.ruleset();
        shared.services.assets.publish(launch, content);
        self.meter.follow(launch);
    }

    /// Finds the match a node if it needs one, and takes that from `capacities`. If it cannot go
    /// on, it gives what the lobby is to hear.
    fn place(
        &mut self,
        status: &ClusterStatus,
        capacities: &mut [usize],
        now: Duration,
        timeout: Duration,
    ) -> Option<HostEvent> {
        match self.remote.placement(status, now, timeout) {
            Placement::Placed => None,
            // Nothing is left to play for.
            _ if self.is_decided || self.remote.stop_reason().is_some() => {
                Some(HostEvent::Over(OVER.into()))
            }
            Placement::Lost(reason) => {
                let report = self.remote.report();
                let is_variant_at_fault =
                    matches!(report.phase, HostingPhase::Failed(_)) && !report.is_played;
                Some(HostEvent::Lost { reason, is_variant_at_fault })
            }
            Placement::NeedsNode => {
                let nodes = status.nodes.iter().zip(capacities);
                let usable = nodes.filter(|(node, capacity)| {
                    **capacity > 0 && self.remote.may_go_to(&node.address)
                });
                // `max_by_key` gives the last of equals, and the choice is to be the first.
                let (node, capacity) = usable.rev().max_by_key(|(_, capacity)| **capacity)?;
                tracing::info!("match {} goes to node {}", self.remote.name(), node.address.name);
                *capacity -= 1;
                self.remote.give_to(&node.address, now);
                for page in self.pages.values_mut() {
                    page.is_referred = false;
                }
                None
            }
        }
    }

    /// Newcomers would keep a node that drains from ever finishing, and gain nothing from one that
    /// has gone.
    fn can_take_newcomers(&self, status: &ClusterStatus) -> bool {
        let Some(own) = self.remote.node() else { return false };
        status.nodes.iter().any(|node| node.address.id == own.id && !node.is_draining)
    }
}

impl MatchHost for ClusterHost {
    fn capacity(&self) -> usize {
        // A match that began now could neither move nor be recorded.
        if self.status.is_full {
            return 0;
        }
        // Those that have lost their node come first.
        let without_node =
            self.matches.values().filter(|hosted| hosted.remote.node().is_none()).count();
        self.node_capacities().into_iter().sum::<usize>().saturating_sub(without_node)
    }

    fn open(&mut self, new_match: NewMatch<'_>) -> Result<(), OpenError> {
        let id = new_match.id;
        let remote = RemoteMatch::new(&self.shared.config.data, new_match)
            .map_err(|error| OpenError { reason: error.to_string(), is_out_of_room: false })?;
        self.matches.insert(id, ClusterMatch::new(&self.shared, id, remote));
        Ok(())
    }

    fn has_match(&self, id: MatchId) -> bool {
        self.matches.contains_key(&id)
    }

    fn command(&mut self, id: MatchId, command: HostCommand, _now: Duration) {
        let Some(ClusterMatch { remote, pages, is_decided, .. }) = self.matches.get_mut(&id) else {
            return;
        };
        match command {
            HostCommand::Reserve { seat, claim, kept_for } => {
                remote.reserve(seat, &claim, kept_for)
            }
            HostCommand::Free(seat) => remote.free(seat),
            HostCommand::AttachPage(visit, seat) => {
                _ = pages.insert(visit, Page { seat, is_referred: false })
            }
            HostCommand::DetachPage(visit) => _ = pages.remove(&visit),
            HostCommand::Excuse(seat) => {
                remote.amend_booking(seat, |booking| booking.is_excused = true)
            }
            HostCommand::Mute(seat, is_muted) => {
                remote.amend_booking(seat, |booking| booking.is_muted = is_muted)
            }
            HostCommand::Announce(text) => remote.announce(text),
            HostCommand::Checkpoint(checkpoint) => {
                remote.set_checkpoint(encode_checkpoint(&checkpoint))
            }
            HostCommand::Begin => remote.begin(),
            HostCommand::MarkDecided => *is_decided = true,
            HostCommand::Stop(reason) => remote.end(reason.as_deref().unwrap_or(OVER)),
        }
    }

    fn access(&self, id: MatchId) -> Option<MatchAccess> {
        let mailbox = self.mailbox.clone();
        let sender = MatchSender::new(move |command| {
            if matches!(command, MatchCommand::Describe(_) | MatchCommand::Swap(..)) {
                mailbox.send(Message::Command(id, command));
            }
        });
        let (_, feed) = view::channel();
        self.has_match(id).then_some(MatchAccess { feed, sender })
    }

    fn connect_peer(
        &mut self,
        id: MatchId,
        peer: PeerConnection,
        seat: Option<Seat>,
    ) -> MatchSender {
        let ticket_life = self.shared.config.cluster.ticket;
        refer(
            peer,
            self.matches.get(&id).and_then(|hosted| hosted.remote.refer_peer(seat, ticket_life)),
        )
    }

    fn acknowledge_result(&mut self, result: &str) {
        self.dispatcher.acknowledge(result.into());
    }

    fn receive(&mut self, _now: Duration) {
        let messages: Vec<_> = self.messages.try_iter().collect();
        for message in messages {
            match message {
                Message::Cluster(event) => self.handle_event(event),
                Message::Command(id, command) => self.handle_admin_command(id, command),
            }
        }
    }

    fn tick(&mut self, now: Duration) {
        let settings = &self.shared.config.cluster;
        let mut capacities = self.node_capacities();
        let mut ended = Vec::new();
        for (&id, hosted) in &mut self.matches {
            if let Some(event) =
                hosted.place(&self.status, &mut capacities, now, settings.placement_timeout)
            {
                ended.push((id, event));
            }
            if hosted.remote.flush() {
                self.dispatcher.assign(&hosted.remote);
            }
            // There is no referral until the node has the match and the page's booking.
            for (visit, page) in hosted.pages.iter_mut().filter(|(_, page)| !page.is_referred) {
                if let Some(referral) = hosted.remote.refer_page(page.seat, settings.ticket) {
                    page.is_referred = true;
                    self.inputs.push_back(Input::Host(id, HostEvent::Referral(*visit, referral)));
                }
            }
            let takes_newcomers = hosted.can_take_newcomers(&self.status);
            if takes_newcomers != hosted.takes_newcomers {
                hosted.takes_newcomers = takes_newcomers;
                self.inputs.push_back(Input::Host(id, HostEvent::TakesNewcomers(takes_newcomers)));
            }
        }
        for (id, event) in ended {
            self.retire(id, event);
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        // The dispatcher's heartbeats wake the lobby often enough.
        None
    }

    fn poll_input(&mut self) -> Option<Input> {
        self.inputs.pop_front()
    }
}

/// What tells this lobby from others, across restarts.
fn lobby_id(database: &Database) -> io::Result<String> {
    let known: Option<String> = database.setting(LOBBY_ID).map_err(io::Error::other)?;
    let id = known.map_or_else(|| random_word(16), Ok)?;
    database.set(LOBBY_ID, &id).map_err(io::Error::other)?;
    Ok(id)
}

/// Why a page from the lobby's address could not play on the node at this one.
fn why_unreachable(lobby: Option<&PublicUrl>, node: &str) -> Option<&'static str> {
    let lobby = lobby?;
    if socket_url(&lobby.to_string()) == node {
        return Some("it has the lobby's `public_url`; give it its own");
    }
    (lobby.is_https() && node.starts_with("ws:"))
        .then_some("the lobby has HTTPS and the node has not")
}

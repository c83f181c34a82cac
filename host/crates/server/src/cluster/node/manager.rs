//! The thread that owns a node's matches. It never waits for Valkey.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use retick_core::content::ContentHash;
use retick_core::log::{LeaveReason, Seat};
use retick_lobby::VisitId;
use retick_lobby::host::MatchId;
use retick_net::Hello;
use retick_sim::Swap;
use tokio::sync::watch;

use super::agent::{Agent, AgentCommand};
use super::hosted_match::{DueSwap, HostedMatch, TicketRefusal};
use super::loader::{Fetcher, FileCache, LoadError, LoadedFiles, Loader};
use super::match_upload::Update;
use super::message::{LoadedMatch, ManagerHandle, Message, PageSession};
use super::takeover::Takeover;
use crate::Config;
use crate::cluster::records::{HostingPhase, MatchReport, MatchSpec, NodeAddress, NodeStatus};
use crate::cluster::ticket::SignedTicket;
use crate::cluster::valkey::{ValkeyClient, node_stream};
use crate::cluster::worker::ValkeyWorker;
use crate::drain::Drain;
use crate::matches::attendees::Attendees;
use crate::matches::runner::{MatchEvent, MatchServices, Origin, Runner, RunnerSpec};
use crate::matches::seats::PeerConnection;
use crate::matches::view;
use crate::quic::{PeerAnswer, RefusedPeer};
use crate::storage::database::now_seconds;
use crate::storage::{Health, recordings};

/// The most messages between two ticks of the matches.
const MAX_MESSAGES: usize = 256;
/// How long a node that stops waits for its matches to save. One that is halted or has not begun
/// never does.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it hands every match back to the lobby, and waits for that.
pub struct ManagerThread {
    pub handle: ManagerHandle,
    thread: Option<JoinHandle<()>>,
}

struct MatchManager {
    services: Arc<MatchServices>,
    handle: ManagerHandle,
    worker: ValkeyWorker<AgentCommand>,
    /// Matches have a loader of their own, so that none waits for a script that it does not need.
    loader: Loader,
    preloader: Loader,
    /// The scripts that the lobby offers, held so that they stay compiled.
    _preloaded: LoadedFiles,
    status: NodeStatus,
    drain: Drain,
    health: Health,
    reconnect: Duration,
    /// The longest time between two ticks.
    period: Duration,
    loading: BTreeMap<String, LoadingMatch>,
    hosted: BTreeMap<String, HostedMatch>,
    ended: BTreeMap<String, EndedMatch>,
    /// Matches that are no longer this node's, until their runners have stopped.
    abandoned: BTreeMap<MatchId, Attendees>,
    last_match_id: u64,
    last_visit_id: u64,
    epoch: Instant,
    stops_at: Option<Duration>,
}

/// A match whose files are on their way.
struct LoadingMatch {
    fence: u64,
    /// The latest.
    spec: MatchSpec,
}

/// A match that is over here, or never began. It is remembered until the lobby has released it, so
/// that reading its spec again does not start it again.
struct EndedMatch {
    fence: u64,
    phase: HostingPhase,
}

impl ManagerThread {
    pub fn spawn(
        config: &Config,
        services: Arc<MatchServices>,
        valkey: &ValkeyClient,
        address: NodeAddress,
        drain: Drain,
        health: Health,
    ) -> std::io::Result<Self> {
        let (sender, messages) = channel();
        let (alive_sender, alive) = watch::channel(());
        let handle = ManagerHandle { sender, alive };
        let stream = node_stream(&address.id);
        let status = NodeStatus {
            address,
            version: env!("CARGO_PKG_VERSION").into(),
            matches: 0,
            capacity: services.pool.capacity(0),
            load: 0.0,
            is_draining: false,
            trouble: None,
        };
        let agent = Agent::new(handle.clone(), status.clone(), valkey.lease, &services);
        let cache = FileCache::default();
        let manager = MatchManager {
            worker: ValkeyWorker::spawn(valkey, stream, agent)?,
            loader: Loader::spawn(&services.engine, valkey, &cache)?,
            preloader: Loader::spawn(&services.engine, valkey, &cache)?,
            _preloaded: LoadedFiles::default(),
            services,
            handle: handle.clone(),
            status,
            drain,
            health,
            reconnect: config.reconnect,
            period: valkey.period(),
            loading: BTreeMap::new(),
            hosted: BTreeMap::new(),
            ended: BTreeMap::new(),
            abandoned: BTreeMap::new(),
            last_match_id: 0,
            last_visit_id: 0,
            epoch: Instant::now(),
            stops_at: None,
        };
        let thread = std::thread::Builder::new().name("match-manager".into()).spawn(move || {
            manager.run(&messages);
            drop(alive_sender);
        })?;
        Ok(Self { handle, thread: Some(thread) })
    }
}

impl Drop for ManagerThread {
    fn drop(&mut self) {
        self.handle.send(Message::Stop);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl MatchManager {
    fn run(mut self, messages: &Receiver<Message>) {
        while !self.is_done() {
            let now = self.now();
            for hosted in self.hosted.values_mut() {
                hosted.tick(now, &self.worker);
            }
            self.report_status();
            let due =
                self.hosted.values().filter_map(|hosted| hosted.attendees.next_deadline()).min();
            let wait = due.map_or(self.period, |due| due.saturating_sub(now).min(self.period));
            let first = messages.recv_timeout(wait);
            for message in first.into_iter().chain(messages.try_iter()).take(MAX_MESSAGES) {
                self.handle_message(message);
            }
        }
        self.hand_back();
    }

    /// Whether the node has been stopped, and its matches have saved or run out of time.
    fn is_done(&self) -> bool {
        let Some(stops_at) = self.stops_at else { return false };
        self.now() >= stops_at || !self.hosted.values().any(|hosted| hosted.is_saving)
    }

    /// Tells the lobby to give every match to another node, and waits for the runners to stop.
    fn hand_back(mut self) {
        for (name, loading) in std::mem::take(&mut self.loading) {
            self.turn_down(name, loading.fence, HostingPhase::Declined);
        }
        for mut hosted in std::mem::take(&mut self.hosted).into_values() {
            tracing::info!("match {} is handed back", hosted.name);
            hosted.send_last_report(HostingPhase::Returned, self.now(), &self.worker);
            self.abandoned.insert(hosted.id, hosted.abandon());
        }
        for attendees in self.abandoned.into_values() {
            attendees.join();
        }
    }

    fn handle_message(&mut self, message: Message) {
        // Whoever asked may have stopped waiting, so a failure to answer is ignored.
        match message {
            Message::Spec { name, fence, spec } => self.handle_spec(name, fence, *spec),
            Message::Revoked { name, fence } => self.drop_match(&name, fence),
            Message::Preload(scripts) => self.preload(scripts),
            Message::Preloaded(files) => self._preloaded = files,
            Message::MatchLoaded { name, id, fence, loaded } => {
                self.handle_loaded(name, id, fence, loaded)
            }
            Message::SwapLoaded { name, id, number, swap } => {
                if let Some(hosted) = self.hosted.get_mut(&name).filter(|hosted| hosted.id == id) {
                    hosted.swap(number, swap);
                }
            }
            Message::Match { name, id, event } => self.handle_match_event(&name, id, event),
            Message::AttachPage(ticket, answer) => _ = answer.send(self.attach_page(&ticket)),
            Message::DetachPage { match_name, page, reason } => {
                let kept_until = self.now() + self.reconnect;
                if let Some(hosted) = self.hosted.get_mut(&match_name) {
                    hosted.detach_page(page, reason, kept_until);
                }
            }
            Message::Peer(hello, peer, answer) => _ = answer.send(self.connect_peer(hello, peer)),
            Message::IsNeeded(answer) => _ = answer.send(self.is_needed()),
            Message::Stop => self.stop(),
        }
    }

    fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    fn stop(&mut self) {
        self.drain.begin();
        self.stops_at = Some(self.now() + SAVE_TIMEOUT);
        for hosted in self.hosted.values_mut() {
            hosted.save();
        }
    }

    fn is_needed(&self) -> bool {
        self.ended.values().any(|ended| matches!(ended.phase, HostingPhase::Over(_)))
            || !self.services.outbox.pending().is_empty()
            || !self.hosted.is_empty()
            || !self.loading.is_empty()
    }

    /// How many more matches the node would take.
    fn capacity(&self) -> usize {
        if self.drain.is_on() { 0 } else { self.services.pool.capacity(self.loading.len()) }
    }

    fn report_status(&mut self) {
        self.services.metrics.matches.set(self.hosted.len() as i64);
        let status = NodeStatus {
            matches: self.hosted.len() + self.loading.len(),
            capacity: self.capacity(),
            load: self.services.pool.load(),
            is_draining: self.drain.is_on(),
            trouble: self.health.trouble(),
            ..self.status.clone()
        };
        if status != self.status {
            self.worker.send(AgentCommand::Status(status.clone()));
            self.status = status;
        }
    }

    /// Compiles the lobby's scripts ahead of need, and lets go of those that it no longer offers.
    fn preload(&self, scripts: Vec<ContentHash>) {
        let count = scripts.len();
        let work = move |fetcher: &mut Fetcher| {
            let mut files = LoadedFiles::default();
            for hash in scripts {
                if let Err(why) = fetcher.script(&mut files, hash) {
                    tracing::warn!("the script {hash} is left until a match needs it: {why}");
                }
            }
            tracing::info!("has been through the lobby's {count} scripts");
            Ok(files)
        };
        let handle = self.handle.clone();
        self.preloader
            .run(work, move |files| handle.send(Message::Preloaded(files.unwrap_or_default())));
    }

    fn handle_spec(&mut self, name: String, fence: u64, spec: MatchSpec) {
        let now = self.now();
        if let Some(hosted) = self.hosted.get_mut(&name).filter(|hosted| hosted.fence == fence) {
            hosted.follow_spec(spec, now, self.reconnect);
            return self.load_swap(name);
        }
        if let Some(loading) = self.loading.get_mut(&name).filter(|loading| loading.fence == fence)
        {
            loading.spec = spec;
            return;
        }
        if self.ended.get(&name).is_some_and(|ended| ended.fence == fence) {
            return;
        }
        // The node may still have the match under an earlier fence.
        self.drop_match(&name, fence);
        self.load_match(name, fence, spec);
    }

    /// Has the loader fetch a new match, unless there is no capacity or memory for it.
    fn load_match(&mut self, name: String, fence: u64, spec: MatchSpec) {
        if self.capacity() == 0 {
            return self.turn_down(name, fence, HostingPhase::Declined);
        }
        let Ok(memory) = self.services.pool.memory().reserve(spec.memory_bytes) else {
            return self.turn_down(name, fence, HostingPhase::Declined);
        };
        self.last_match_id += 1;
        let id = MatchId(self.last_match_id);
        let services = self.services.clone();
        let match_name = name.clone();
        let launch = spec.launch.clone();
        let resumes = spec.resumes;
        let file_name = recordings::name(now_seconds(), id.0, &spec.record);
        self.loading.insert(name.clone(), LoadingMatch { fence, spec });
        // There may be a log even without `resumes`, if the last node died before it could report.
        let work = move |fetcher: &mut Fetcher| match fetcher.log(&match_name)? {
            Some(log) => {
                let save = fetcher.save(&match_name)?;
                let (takeover, files) = Takeover::adopt(fetcher, &services, file_name, &log, save)?;
                Ok(LoadedMatch { files, memory, takeover: Some(takeover) })
            }
            None if resumes => Err(LoadError::NoLog),
            None => {
                Ok(LoadedMatch { files: fetcher.launch_files(&launch)?, memory, takeover: None })
            }
        };
        let handle = self.handle.clone();
        self.loader.run(work, move |loaded| {
            handle.send(Message::MatchLoaded { name, id, fence, loaded: loaded.map(Box::new) });
        });
    }

    /// Reports that a match will not start here.
    fn turn_down(&mut self, name: String, fence: u64, phase: HostingPhase) {
        self.ended.insert(name.clone(), EndedMatch { fence, phase: phase.clone() });
        let report = MatchReport { phase, ..MatchReport::default() };
        self.worker.send(AgentCommand::Update(name, fence, Update::Report(report.into())));
    }

    fn handle_loaded(
        &mut self,
        name: String,
        id: MatchId,
        fence: u64,
        loaded: Result<Box<LoadedMatch>, LoadError>,
    ) {
        // The match may have been revoked while it was loading.
        if self.loading.get(&name).is_none_or(|loading| loading.fence != fence) {
            return;
        }
        let Some(loading) = self.loading.remove(&name) else { return };
        match loaded {
            Ok(_) if self.stops_at.is_some() => self.turn_down(name, fence, HostingPhase::Declined),
            Ok(loaded) => self.start_match(name, id, loading, *loaded),
            Err(error) => {
                let why = error.reason();
                tracing::error!("match {name} cannot be set up: {why}");
                self.turn_down(name, fence, HostingPhase::Failed(why));
            }
        }
    }

    fn start_match(
        &mut self,
        name: String,
        id: MatchId,
        loading: LoadingMatch,
        loaded: LoadedMatch,
    ) {
        let LoadingMatch { fence, spec } = loading;
        let LoadedMatch { files, memory, takeover } = loaded;
        tracing::info!(%id, fence, "takes match {name}");
        let has_moved = takeover.is_some();
        // The log and the save are this node's to write again, if Valkey loses them.
        let mut inherited = Vec::new();
        let origin = match takeover {
            Some(Takeover { interrupted, log, save }) => {
                inherited.push(Update::Log(log));
                inherited.extend(save.map(Update::Save));
                Origin::Interrupted(interrupted.into(), None)
            }
            None => Origin::Launch(spec.launch.clone().into(), files.content.clone()),
        };
        let (scene_sender, feed) = view::channel();
        let runner_spec = RunnerSpec {
            id,
            origin,
            record: spec.record.clone(),
            fence: Some(fence),
            memory,
            scene_sender,
            meter: None,
        };
        let handle = self.handle.clone();
        let match_name = name.clone();
        let runner = Runner::spawn(&self.services, runner_spec, move |event| {
            handle.send(Message::Match { name: match_name.clone(), id, event });
        });
        let is_rated = spec.record.unrated.is_none();
        let attendees = Attendees::new(spec.launch.players.len(), runner, feed, is_rated);
        let mut hosted = HostedMatch::new(id, fence, attendees, &spec, files, has_moved);
        for update in inherited {
            hosted.upload(update, &self.worker);
        }
        hosted.open(spec, self.now(), self.reconnect);
        self.hosted.insert(name, hosted);
    }

    /// Has the loader prepare the swap that a match's spec asks for, if there is a new one.
    fn load_swap(&mut self, name: String) {
        let Some(hosted) = self.hosted.get_mut(&name) else { return };
        let Some(DueSwap { number, wanted, running, mut content }) = hosted.due_swap() else {
            return;
        };
        let id = hosted.id;
        let work = move |fetcher: &mut Fetcher| {
            let files = fetcher.launch_files(&wanted)?;
            for hash in wanted.content() {
                content.share(&files.content, hash);
            }
            Ok(Swap::new(&fetcher.engine, &running, &wanted, &content)?)
        };
        let handle = self.handle.clone();
        self.loader
            .run(work, move |swap| handle.send(Message::SwapLoaded { name, id, number, swap }));
    }

    /// Forgets a match, unless the node has since been given it under a later fence.
    fn drop_match(&mut self, name: &str, fence: u64) {
        self.loading.retain(|known, loading| known != name || loading.fence > fence);
        self.ended.retain(|known, ended| known != name || ended.fence > fence);
        if self.hosted.get(name).is_some_and(|hosted| hosted.fence <= fence)
            && let Some(hosted) = self.hosted.remove(name)
        {
            tracing::warn!("match {name} is no longer this node's, and is dropped");
            self.abandoned.insert(hosted.id, hosted.abandon());
        }
    }

    fn handle_match_event(&mut self, name: &str, id: MatchId, event: MatchEvent) {
        let now = self.now();
        let Some(hosted) = self.hosted.get_mut(name).filter(|hosted| hosted.id == id) else {
            if let MatchEvent::Over(_) = event {
                self.abandoned.remove(&id);
            }
            return;
        };
        let Some(reason) = hosted.handle_event(event, now + self.reconnect, &self.worker) else {
            // A swap waits for the match to be set up, which this event may have announced.
            return self.load_swap(name.into());
        };
        let phase = HostingPhase::Over(reason.clone());
        hosted.send_last_report(phase.clone(), now, &self.worker);
        self.ended.insert(name.into(), EndedMatch { fence: hosted.fence, phase });
        if let Some(hosted) = self.hosted.remove(name) {
            hosted.close(&reason);
        }
    }

    /// The match and the seat that a ticket is good for.
    fn admit(&mut self, ticket: &str) -> Result<(&mut HostedMatch, Option<Seat>), TicketRefusal> {
        let shown = SignedTicket::read(ticket).ok_or(TicketRefusal::Unsigned)?;
        let hosted =
            self.hosted.get_mut(&shown.ticket.match_name).ok_or(TicketRefusal::Elsewhere)?;
        hosted.check_ticket(&shown)?;
        Ok((hosted, shown.ticket.seat))
    }

    fn attach_page(&mut self, ticket: &str) -> Result<PageSession, TicketRefusal> {
        self.last_visit_id += 1;
        let id = VisitId(self.last_visit_id);
        let manager = self.handle.clone();
        let (hosted, seat) = self.admit(ticket)?;
        let ended = hosted.attach_page(id, seat);
        Ok(PageSession {
            id,
            seat,
            access: hosted.attendees.access(),
            ended,
            leave_reason: LeaveReason::Lost,
            match_name: hosted.name.clone(),
            manager,
        })
    }

    fn connect_peer(&mut self, hello: Hello, peer: PeerConnection) -> PeerAnswer {
        match self.admit(&hello.token.clone().unwrap_or_default()) {
            Ok((hosted, seat)) => Ok(hosted.connect_peer(hello, peer, seat)),
            Err(TicketRefusal::Elsewhere) => Ok(crate::cluster::refer(peer, None)),
            Err(refusal) => Err(RefusedPeer { line: peer.line, reason: refusal.to_string() }),
        }
    }
}

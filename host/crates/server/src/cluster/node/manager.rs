//! The thread that owns a node's rooms. It never waits for the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use retick_core::content::ContentHash;
use retick_core::log::{LeaveReason, Seat};
use retick_lobby::VisitId;
use retick_lobby::host::MatchId;
use retick_net::Hello;
use retick_sim::Swap;
use tokio::sync::{oneshot, watch};

use super::agent::{Agent, AgentCommand};
use super::hosted_match::{HostedMatch, TicketRefusal};
use super::loader::{Failure, Fetcher, FileCache, LoadedFiles, Loader};
use super::match_upload::Update;
use super::takeover::Takeover;
use crate::cluster::records::{HostingPhase, MatchReport, MatchSpec, NodeAddress, NodeStatus};
use crate::cluster::ticket::SignedTicket;
use crate::cluster::valkey::{ValkeyClient, orders};
use crate::cluster::worker::ValkeyWorker;
use crate::drain::Drain;
use crate::matches::attendees::Attendees;
use crate::matches::host::MatchAccess;
use crate::matches::runner::{MatchEvent, MatchServices, Origin, Reservation, Runner, RunnerSpec};
use crate::matches::seats::PeerConnection;
use crate::matches::view;
use crate::quic::{PeerAnswer, RefusedPeer};
use crate::storage::database::now_seconds;
use crate::storage::{Health, recordings};
use crate::{Config, quic};

/// The most tasks between two looks at the rooms.
const MAX_TASKS: usize = 256;

/// How long a node that stops waits for its matches to save. One that is halted or has not begun
/// never does.
const SAVING: Duration = Duration::from_secs(2);

type Task = Box<dyn FnOnce(&mut MatchManager) + Send>;

pub struct MatchManager {
    services: Arc<MatchServices>,
    handle: ManagerHandle,
    worker: ValkeyWorker<AgentCommand>,
    /// Matches have one of their own, so that none waits for a script that it does not need.
    loader: Loader,
    stocker: Loader,
    /// The scripts that the lobby offers.
    stock: LoadedFiles,
    status: NodeStatus,
    drain: Drain,
    health: Health,
    reconnect: Duration,
    period: Duration,
    /// Those whose files are on their way, with their fences and latest specs.
    coming: BTreeMap<String, (u64, MatchSpec)>,
    hosted: BTreeMap<String, HostedMatch>,
    /// The fences of those that are over here, or never began, until the lobby has taken that in.
    past: BTreeMap<String, (u64, HostingPhase)>,
    /// The rooms of those that have been lost, until their runners have stopped.
    deserted: BTreeMap<MatchId, Attendees>,
    opened: u64,
    visits: u64,
    epoch: Instant,
    stops_at: Option<Duration>,
}

#[derive(Clone)]
pub struct ManagerHandle {
    tasks: Sender<Task>,
    alive: watch::Receiver<()>,
}

/// Dropping it hands every match back, and waits for that.
pub struct ManagerThread {
    pub handle: ManagerHandle,
    thread: Option<JoinHandle<()>>,
}

/// A page's stay in a match. Dropping it counts as a lost connection.
pub struct PageSession {
    pub id: VisitId,
    /// A watcher has none.
    pub seat: Option<Seat>,
    pub access: MatchAccess,
    /// Why the page no longer plays or watches. It closes without a reason if the match has moved.
    pub ended: oneshot::Receiver<String>,
    pub leaving: LeaveReason,
    match_name: String,
    host: ManagerHandle,
}

/// A match whose files are here.
struct Loaded {
    stock: LoadedFiles,
    memory: Reservation,
    takeover: Option<Takeover>,
}

impl ManagerThread {
    pub fn spawn(
        config: &Config,
        services: Arc<MatchServices>,
        valkey: &ValkeyClient,
        site: NodeAddress,
        drain: Drain,
        health: Health,
    ) -> std::io::Result<Self> {
        let (sender, tasks) = channel();
        let (life, alive) = watch::channel(());
        let shelf = FileCache::default();
        let handle = ManagerHandle { tasks: sender, alive };
        let stream = orders(&site.id);
        let version = env!("CARGO_PKG_VERSION").into();
        let room = services.pool.room(0);
        let status = NodeStatus {
            site,
            version,
            matches: 0,
            room,
            load: 0.0,
            is_draining: false,
            trouble: None,
        };
        let host = MatchManager {
            worker: ValkeyWorker::spawn(
                valkey,
                stream,
                Agent::new(handle.clone(), status.clone(), valkey.lease, &services),
            )?,
            loader: Loader::spawn(&services.engine, valkey, &shelf)?,
            stocker: Loader::spawn(&services.engine, valkey, &shelf)?,
            stock: LoadedFiles::default(),
            services,
            handle: handle.clone(),
            status,
            drain,
            health,
            reconnect: config.reconnect,
            period: valkey.period(),
            coming: BTreeMap::new(),
            hosted: BTreeMap::new(),
            past: BTreeMap::new(),
            deserted: BTreeMap::new(),
            opened: 0,
            visits: 0,
            epoch: Instant::now(),
            stops_at: None,
        };
        let thread = std::thread::Builder::new().name("host".into()).spawn(move || {
            host.run(&tasks);
            drop(life);
        })?;
        Ok(Self { handle, thread: Some(thread) })
    }
}

impl Drop for ManagerThread {
    fn drop(&mut self) {
        self.handle.post(MatchManager::stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl ManagerHandle {
    pub fn post(&self, task: impl FnOnce(&mut MatchManager) + Send + 'static) {
        // The host is gone only while the node stops.
        let _ = self.tasks.send(Box::new(task));
    }

    /// Does something on the host's thread, and waits for it. While the node stops there is no
    /// answer.
    pub async fn with<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut MatchManager) -> T + Send + 'static,
    ) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.post(move |host| _ = answer.send(task(host)));
        answered.await.ok()
    }

    pub async fn stopped(&self) {
        let _ = self.alive.clone().changed().await;
    }

    pub async fn enter(&self, ticket: String) -> Result<PageSession, TicketRefusal> {
        self.with(move |host| host.enter(&ticket)).await.unwrap_or(Err(TicketRefusal::Elsewhere))
    }
}

impl quic::PeerRouter for ManagerHandle {
    async fn route(&self, hello: Hello, caller: PeerConnection) -> Option<PeerAnswer> {
        self.with(move |host| host.call(hello, caller)).await
    }
}

impl Drop for PageSession {
    fn drop(&mut self) {
        let name = std::mem::take(&mut self.match_name);
        let id = self.id;
        let reason = self.leaving;
        self.host.post(move |host| {
            let kept_until = host.now() + host.reconnect;
            host.hosted.entry(name).and_modify(|hosted| hosted.detach_page(id, reason, kept_until));
        });
    }
}

impl MatchManager {
    fn run(mut self, tasks: &Receiver<Task>) {
        while self
            .stops_at
            .is_none_or(|at| self.now() < at && self.hosted.values().any(|hosted| hosted.is_saving))
        {
            let now = self.now();
            let worker = &self.worker;
            for hosted in self.hosted.values_mut() {
                hosted.tend(now, worker);
            }
            self.report_status();
            let due = self.hosted.values().filter_map(|hosted| hosted.room.next_deadline()).min();
            let wait = due.map_or(self.period, |due| due.saturating_sub(now).min(self.period));
            for task in tasks.recv_timeout(wait).into_iter().chain(tasks.try_iter()).take(MAX_TASKS)
            {
                task(&mut self);
            }
        }
        for (name, (fence, _)) in std::mem::take(&mut self.coming) {
            self.pass_up(name, fence, HostingPhase::Declined);
        }
        for mut hosted in std::mem::take(&mut self.hosted).into_values() {
            tracing::info!("match {} is handed back", hosted.name);
            hosted.conclude(HostingPhase::Returned, self.now(), &self.worker);
            self.deserted.insert(hosted.id, hosted.desert());
        }
        for room in self.deserted.into_values() {
            room.join();
        }
    }

    fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    fn stop(&mut self) {
        self.drain.begin();
        self.stops_at = Some(self.now() + SAVING);
        self.hosted.values_mut().for_each(HostedMatch::save);
    }

    /// Whether it has a match, or a result that the lobby has yet to take.
    pub fn is_needed(&self) -> bool {
        let has_news = self.past.values().any(|(_, phase)| matches!(phase, HostingPhase::Over(_)));
        has_news
            || !self.services.outbox.pending().is_empty()
            || !self.hosted.is_empty()
            || !self.coming.is_empty()
    }

    fn room(&self) -> usize {
        if self.drain.is_on() { 0 } else { self.services.pool.room(self.coming.len()) }
    }

    fn report_status(&mut self) {
        self.services.metrics.matches.set(self.hosted.len() as i64);
        let matches = self.hosted.len() + self.coming.len();
        let room = self.room();
        let load = self.services.pool.load();
        let status = NodeStatus {
            matches,
            room,
            load,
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
    pub fn stock(&mut self, scripts: Vec<ContentHash>) {
        let handle = self.handle.clone();
        let count = scripts.len();
        let work = move |fetcher: &mut Fetcher| {
            let mut stock = LoadedFiles::default();
            for hash in scripts {
                let added = fetcher.script(&mut stock, hash);
                added.unwrap_or_else(|why| {
                    tracing::warn!("the script {hash} is left until a match needs it: {why}")
                });
            }
            tracing::info!("has been through the lobby's {count} scripts");
            Ok(stock)
        };
        self.stocker
            .run(work, move |stock| handle.post(|host| host.stock = stock.unwrap_or_default()));
    }

    pub fn spec(&mut self, name: String, fence: u64, spec: MatchSpec) {
        let now = self.now();
        if let Some(hosted) = self.hosted.get_mut(&name).filter(|hosted| hosted.fence == fence) {
            hosted.follow(spec, now, self.reconnect);
            return self.begin_swap(name);
        }
        if let Some((_, latest)) = self.coming.get_mut(&name).filter(|(own, _)| *own == fence) {
            *latest = spec;
            return;
        }
        if self.past.get(&name).is_some_and(|(own, _)| *own == fence) {
            return;
        }
        self.lose(&name, fence);
        let memory = if self.room() == 0 {
            None
        } else {
            self.services.pool.memory().reserve(spec.memory_bytes).ok()
        };
        let Some(memory) = memory else { return self.pass_up(name, fence, HostingPhase::Declined) };
        self.opened += 1;
        let id = MatchId(self.opened);
        let services = self.services.clone();
        let handle = self.handle.clone();
        let own = name.clone();
        let launch = spec.launch.clone();
        let resumes = spec.resumes;
        let file_name = recordings::name(now_seconds(), id.0, &spec.record);
        self.coming.insert(name.clone(), (fence, spec));
        // The store may have a log even if the last node died before it could say so.
        let work = move |fetcher: &mut Fetcher| match fetcher.log(&own)? {
            Some(log) => {
                let save = fetcher.save(&own)?;
                let (takeover, stock) = Takeover::adopt(fetcher, &services, file_name, &log, save)?;
                Ok(Loaded { stock, memory, takeover: Some(takeover) })
            }
            None if resumes => Err("the store has no log of it".into()),
            None => Ok(Loaded { stock: fetcher.stock(&launch)?, memory, takeover: None }),
        };
        self.loader
            .run(work, move |loaded| handle.post(move |host| host.open(name, (id, fence), loaded)));
    }

    fn pass_up(&mut self, name: String, fence: u64, phase: HostingPhase) {
        self.past.insert(name.clone(), (fence, phase.clone()));
        self.worker.send(AgentCommand::Update(
            name,
            fence,
            Update::Report(MatchReport { phase, ..MatchReport::default() }.into()),
        ));
    }

    fn open(&mut self, name: String, (id, fence): (MatchId, u64), loaded: Result<Loaded, String>) {
        let is_meant =
            |known: &String, (own, _): &mut (u64, MatchSpec)| (known, *own) == (&name, fence);
        let Some((_, (_, spec))) = self.coming.extract_if(.., is_meant).next() else { return };
        let Loaded { stock, memory, takeover } = match loaded {
            Ok(_) if self.stops_at.is_some() => {
                return self.pass_up(name, fence, HostingPhase::Declined);
            }
            Ok(loaded) => loaded,
            Err(why) => {
                tracing::error!("match {name} cannot be set up: {why}");
                return self.pass_up(name, fence, HostingPhase::Failed(why));
            }
        };
        tracing::info!(%id, fence, "takes match {name}");
        let (outlet, feed) = view::channel();
        let handle = self.handle.clone();
        let own = name.clone();
        let tell = move |news| {
            let name = own.clone();
            handle.post(move |host| host.hear(&name, id, news));
        };
        let (origin, inherited): (_, Vec<_>) = match takeover {
            Some(Takeover { found, log, save }) => {
                let updates = [Update::Log(log)].into_iter().chain(save.map(Update::Save));
                (Origin::Interrupted(found.into(), None), updates.collect())
            }
            None => (Origin::Launch(spec.launch.clone().into(), stock.content.clone()), Vec::new()),
        };
        let plan = RunnerSpec {
            id,
            origin,
            record: spec.record.clone(),
            fence: Some(fence),
            memory,
            outlet,
            meter: None,
        };
        let runner = Runner::spawn(&self.services, plan, tell);
        let room =
            Attendees::new(spec.launch.players.len(), runner, feed, spec.record.unrated.is_none());
        let mut hosted = HostedMatch::new((id, fence), room, &spec, stock, !inherited.is_empty());
        for update in inherited {
            hosted.send(update, &self.worker);
        }
        hosted.open(spec, self.now(), self.reconnect);
        self.hosted.insert(name, hosted);
    }

    fn begin_swap(&mut self, name: String) {
        let Some(hosted) = self.hosted.get_mut(&name) else { return };
        let Some((number, wanted, (running, mut content))) = hosted.due_swap() else { return };
        let id = hosted.id;
        let handle = self.handle.clone();
        let work = move |fetcher: &mut Fetcher| -> Result<_, Failure> {
            let stock = fetcher.stock(&wanted)?;
            for hash in wanted.content() {
                content.share(&stock.content, hash);
            }
            Ok(Swap::new(&fetcher.engine, &running, &wanted, &content)?)
        };
        self.loader.run(work, move |swap| {
            handle.post(move |host| {
                if let Some(hosted) = host.hosted.get_mut(&name).filter(|hosted| hosted.id == id) {
                    hosted.swap(number, swap);
                }
            });
        });
    }

    /// The lobby has released the match, or given it to another node, since it gave this fence.
    pub fn lose(&mut self, name: &str, fence: u64) {
        self.coming.retain(|known, (own, _)| known != name || *own > fence);
        self.past.retain(|known, (own, _)| known != name || *own > fence);
        for (_, hosted) in
            self.hosted.extract_if(.., |known, hosted| known == name && hosted.fence <= fence)
        {
            tracing::warn!("match {name} is no longer this node's, and is dropped");
            self.deserted.insert(hosted.id, hosted.desert());
        }
    }

    fn hear(&mut self, name: &str, id: MatchId, news: MatchEvent) {
        let now = self.now();
        let Some(hosted) = self.hosted.get_mut(name).filter(|hosted| hosted.id == id) else {
            return self
                .deserted
                .retain(|own, _| *own != id || !matches!(news, MatchEvent::Over(_)));
        };
        let Some(reason) = hosted.hear(news, now + self.reconnect, &self.worker) else {
            // A swap waits for the match to be set up.
            return self.begin_swap(name.into());
        };
        hosted.conclude(HostingPhase::Over(reason.clone()), now, &self.worker);
        self.past.insert(name.into(), (hosted.fence, HostingPhase::Over(reason.clone())));
        if let Some(hosted) = self.hosted.remove(name) {
            hosted.close(&reason);
        }
    }

    fn admit(&mut self, ticket: &str) -> Result<(&mut HostedMatch, Option<Seat>), TicketRefusal> {
        let shown = SignedTicket::read(ticket).ok_or(TicketRefusal::Unsigned)?;
        let hosted =
            self.hosted.get_mut(&shown.ticket.match_name).ok_or(TicketRefusal::Elsewhere)?;
        hosted.check(&shown).map(|()| (hosted, shown.ticket.seat))
    }

    fn enter(&mut self, ticket: &str) -> Result<PageSession, TicketRefusal> {
        self.visits += 1;
        let id = VisitId(self.visits);
        let host = self.handle.clone();
        let (hosted, seat) = self.admit(ticket)?;
        let ended = hosted.attach_page(id, seat);
        Ok(PageSession {
            id,
            seat,
            access: hosted.room.access(),
            ended,
            leaving: LeaveReason::Lost,
            match_name: hosted.name.clone(),
            host,
        })
    }

    fn call(&mut self, hello: Hello, caller: PeerConnection) -> PeerAnswer {
        match self.admit(&hello.token.clone().unwrap_or_default()) {
            Ok((hosted, seat)) => Ok(hosted.call(hello, caller, seat)),
            Err(TicketRefusal::Elsewhere) => Ok(crate::cluster::refer(caller, None)),
            Err(denial) => Err(RefusedPeer { line: caller.line, reason: denial.to_string() }),
        }
    }
}

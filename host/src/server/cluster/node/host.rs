//! The thread that owns a node's rooms. It never waits for the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{oneshot, watch};

use super::agent::{Agent, Order};
use super::charge::Update;
use super::heritage::Heritage;
use super::hosted::{Denial, Hosted};
use super::loader::{Failure, Fetcher, Loader, Shelf, Stock};
use crate::log::{LeaveReason, Seat};
use crate::net::Hello;
use crate::net::quic::line::Line;
use crate::queue::TicketId;
use crate::server::cluster::courier::Courier;
use crate::server::cluster::exchange::{Exchange, orders};
use crate::server::cluster::records::{Brief, Phase, Report, Site, Status};
use crate::server::cluster::ticket::Shown;
use crate::server::data::Health;
use crate::server::drain::Drain;
use crate::server::lobby::{Caller, Guest, Notice};
use crate::server::room::Room;
use crate::server::runner::{Grounds, Inbox, MatchId, News, Origin, Plan, Reservation, Runner};
use crate::server::store::now_seconds;
use crate::server::{Config, archive, door, view};
use crate::{ContentHash, Swap};

/// The most tasks between two looks at the rooms.
const MAX_TASKS: usize = 256;

/// How long a node that stops waits for its matches to save. One that is halted or has not begun never does.
const SAVING: Duration = Duration::from_secs(2);

type Task = Box<dyn FnOnce(&mut Host) + Send>;

pub struct Host {
    grounds: Arc<Grounds>,
    handle: HostHandle,
    courier: Courier<Order>,
    /// Matches have one of their own, so that none waits for a script that it does not need.
    loader: Loader,
    stocker: Loader,
    /// The scripts that the lobby offers.
    stock: Stock,
    status: Status,
    drain: Drain,
    health: Health,
    reconnect: Duration,
    period: Duration,
    /// Those whose files are on their way, with their fences and latest briefs.
    coming: BTreeMap<String, (u64, Brief)>,
    hosted: BTreeMap<String, Hosted>,
    /// The fences of those that are over here, or never began, until the lobby has taken that in.
    past: BTreeMap<String, (u64, Phase)>,
    /// The rooms of those that have been lost, until their runners have stopped.
    deserted: BTreeMap<MatchId, Room>,
    opened: u64,
    visits: u64,
    epoch: Instant,
    stops_at: Option<Duration>,
}

#[derive(Clone)]
pub struct HostHandle {
    tasks: Sender<Task>,
    alive: watch::Receiver<()>,
}

/// Dropping it hands every match back, and waits for that.
pub struct HostThread {
    pub handle: HostHandle,
    thread: Option<JoinHandle<()>>,
}

/// A page's stay in a match. Dropping it counts as a lost connection.
pub struct Stay {
    pub id: TicketId,
    pub notices: UnboundedReceiver<Notice>,
    pub leaving: LeaveReason,
    match_name: String,
    host: HostHandle,
}

/// A match whose files are here.
struct Loaded {
    stock: Stock,
    memory: Reservation,
    heritage: Option<Heritage>,
}

impl HostThread {
    pub fn spawn(
        config: &Config,
        grounds: Arc<Grounds>,
        exchange: &Exchange,
        site: Site,
        drain: Drain,
        health: Health,
    ) -> std::io::Result<Self> {
        let ((sender, tasks), (life, alive), shelf) = (channel(), watch::channel(()), Shelf::default());
        let (handle, stream) = (HostHandle { tasks: sender, alive }, orders(&site.id));
        let (version, room) = (env!("CARGO_PKG_VERSION").into(), grounds.pool.room(0));
        let status = Status { site, version, matches: 0, room, load: 0.0, is_draining: false, trouble: None };
        let host = Host {
            courier: Courier::spawn(
                exchange,
                stream,
                Agent::new(handle.clone(), status.clone(), exchange.lease, &grounds),
            )?,
            loader: Loader::spawn(&grounds.engine, exchange, &shelf)?,
            stocker: Loader::spawn(&grounds.engine, exchange, &shelf)?,
            stock: Stock::default(),
            grounds,
            handle: handle.clone(),
            status,
            drain,
            health,
            reconnect: config.reconnect,
            period: exchange.period(),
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

impl Drop for HostThread {
    fn drop(&mut self) {
        self.handle.post(Host::stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl HostHandle {
    pub fn post(&self, task: impl FnOnce(&mut Host) + Send + 'static) {
        // The host is gone only while the node stops.
        let _ = self.tasks.send(Box::new(task));
    }

    /// Does something on the host's thread, and waits for it. While the node stops there is no answer.
    pub async fn with<T: Send + 'static>(&self, task: impl FnOnce(&mut Host) -> T + Send + 'static) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.post(move |host| _ = answer.send(task(host)));
        answered.await.ok()
    }

    pub async fn stopped(&self) {
        let _ = self.alive.clone().changed().await;
    }

    pub async fn enter(&self, ticket: String) -> Result<Stay, Denial> {
        self.with(move |host| host.enter(&ticket)).await.unwrap_or(Err(Denial::Elsewhere))
    }
}

impl door::Host for HostHandle {
    async fn call(&self, hello: Hello, caller: Caller) -> Option<Result<Inbox, (Line, String)>> {
        self.with(move |host| host.call(hello, caller)).await
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        let (name, id, reason) = (std::mem::take(&mut self.match_name), self.id, self.leaving);
        self.host.post(move |host| {
            let kept_until = host.now() + host.reconnect;
            host.hosted.entry(name).and_modify(|hosted| hosted.room.leave(id, reason, kept_until));
        });
    }
}

impl Host {
    fn run(mut self, tasks: &Receiver<Task>) {
        while self.stops_at.is_none_or(|at| self.now() < at && self.hosted.values().any(|hosted| hosted.is_saving)) {
            let (now, courier) = (self.now(), &self.courier);
            self.hosted.values_mut().for_each(|hosted| hosted.tend(now, courier));
            self.report_status();
            let due = self.hosted.values().filter_map(|hosted| hosted.room.next_expiry()).min();
            let wait = due.map_or(self.period, |due| due.saturating_sub(now).min(self.period));
            for task in tasks.recv_timeout(wait).into_iter().chain(tasks.try_iter()).take(MAX_TASKS) {
                task(&mut self);
            }
        }
        for (name, (fence, _)) in std::mem::take(&mut self.coming) {
            self.pass_up(name, fence, Phase::Declined);
        }
        for mut hosted in std::mem::take(&mut self.hosted).into_values() {
            tracing::info!("match {} is handed back", hosted.room.name);
            hosted.conclude(Phase::Returned, self.now(), &self.courier);
            self.deserted.insert(hosted.id, hosted.desert());
        }
        self.deserted.into_values().for_each(|room| room.close(""));
    }

    fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    fn stop(&mut self) {
        self.drain.begin();
        self.stops_at = Some(self.now() + SAVING);
        self.hosted.values_mut().for_each(Hosted::save);
    }

    /// Whether it has a match, or a result that the lobby has yet to take.
    pub fn is_needed(&self) -> bool {
        let has_news = self.past.values().any(|(_, phase)| matches!(phase, Phase::Over(_)));
        has_news || !self.grounds.outbox.pending().is_empty() || !self.hosted.is_empty() || !self.coming.is_empty()
    }

    fn room(&self) -> usize {
        if self.drain.is_on() { 0 } else { self.grounds.pool.room(self.coming.len()) }
    }

    fn report_status(&mut self) {
        self.grounds.metrics.matches.set(self.hosted.len() as i64);
        let (matches, room, load) = (self.hosted.len() + self.coming.len(), self.room(), self.grounds.pool.load());
        let status = Status {
            matches,
            room,
            load,
            is_draining: self.drain.is_on(),
            trouble: self.health.trouble(),
            ..self.status.clone()
        };
        if status != self.status {
            self.courier.send(Order::Status(status.clone()));
            self.status = status;
        }
    }

    /// Compiles the lobby's scripts ahead of need, and lets go of those that it no longer offers.
    pub fn stock(&mut self, scripts: Vec<ContentHash>) {
        let (handle, count) = (self.handle.clone(), scripts.len());
        let work = move |fetcher: &mut Fetcher| {
            let mut stock = Stock::default();
            for hash in scripts {
                let added = fetcher.script(&mut stock, hash);
                added.unwrap_or_else(|why| tracing::warn!("the script {hash} is left until a match needs it: {why}"));
            }
            tracing::info!("has been through the lobby's {count} scripts");
            Ok(stock)
        };
        self.stocker.run(work, move |stock| handle.post(|host| host.stock = stock.unwrap_or_default()));
    }

    pub fn brief(&mut self, name: String, fence: u64, brief: Brief) {
        let now = self.now();
        if let Some(hosted) = self.hosted.get_mut(&name).filter(|hosted| hosted.fence == fence) {
            hosted.follow(brief, now, self.reconnect);
            return self.begin_swap(name);
        }
        if let Some((_, latest)) = self.coming.get_mut(&name).filter(|(own, _)| *own == fence) {
            *latest = brief;
            return;
        }
        if self.past.get(&name).is_some_and(|(own, _)| *own == fence) {
            return;
        }
        self.lose(&name, fence);
        let memory = if self.room() == 0 { None } else { self.grounds.pool.memory().reserve(brief.memory_bytes).ok() };
        let Some(memory) = memory else { return self.pass_up(name, fence, Phase::Declined) };
        self.opened += 1;
        let (id, grounds, handle) = (MatchId(self.opened), self.grounds.clone(), self.handle.clone());
        let (own, launch, resumes) = (name.clone(), brief.launch.clone(), brief.resumes);
        let file_name = archive::name(now_seconds(), id.0, &brief.record);
        self.coming.insert(name.clone(), (fence, brief));
        // The store may have a log even if the last node died before it could say so.
        let work = move |fetcher: &mut Fetcher| match fetcher.log(&own)? {
            Some(log) => {
                let save = fetcher.save(&own)?;
                let (heritage, stock) = Heritage::adopt(fetcher, &grounds, file_name, &log, save)?;
                Ok(Loaded { stock, memory, heritage: Some(heritage) })
            }
            None if resumes => Err("the store has no log of it".into()),
            None => Ok(Loaded { stock: fetcher.stock(&launch)?, memory, heritage: None }),
        };
        self.loader.run(work, move |loaded| handle.post(move |host| host.open(name, (id, fence), loaded)));
    }

    fn pass_up(&mut self, name: String, fence: u64, phase: Phase) {
        self.past.insert(name.clone(), (fence, phase.clone()));
        self.courier.send(Order::Update(name, fence, Update::Report(Report { phase, ..Report::default() }.into())));
    }

    fn open(&mut self, name: String, (id, fence): (MatchId, u64), loaded: Result<Loaded, String>) {
        let is_meant = |known: &String, (own, _): &mut (u64, Brief)| (known, *own) == (&name, fence);
        let Some((_, (_, brief))) = self.coming.extract_if(.., is_meant).next() else { return };
        let Loaded { stock, memory, heritage } = match loaded {
            Ok(_) if self.stops_at.is_some() => return self.pass_up(name, fence, Phase::Declined),
            Ok(loaded) => loaded,
            Err(why) => {
                tracing::error!("match {name} cannot be set up: {why}");
                return self.pass_up(name, fence, Phase::Failed(why));
            }
        };
        tracing::info!(%id, fence, "takes match {name}");
        let ((outlet, feed), handle, own) = (view::channel(), self.handle.clone(), name.clone());
        let tell = move |news| {
            let name = own.clone();
            handle.post(move |host| host.hear(&name, id, news));
        };
        let (origin, inherited): (_, Vec<_>) = match heritage {
            Some(Heritage { found, log, save }) => {
                let updates = [Update::Log(log)].into_iter().chain(save.map(Update::Save));
                (Origin::Interrupted(found.into(), None), updates.collect())
            }
            None => (Origin::Launch(brief.launch.clone().into(), stock.content.clone()), Vec::new()),
        };
        let plan = Plan { id, origin, record: brief.record.clone(), fence: Some(fence), memory, outlet, meter: None };
        let teams = brief.launch.players.iter().map(|player| player.team);
        let room = Room::new(name.clone(), teams, Runner::spawn(&self.grounds, plan, tell), feed);
        let mut hosted = Hosted::new((id, fence), room, &brief, stock, !inherited.is_empty());
        inherited.into_iter().for_each(|update| hosted.send(update, &self.courier));
        hosted.open(brief, self.now(), self.reconnect);
        self.hosted.insert(name, hosted);
    }

    fn begin_swap(&mut self, name: String) {
        let Some(hosted) = self.hosted.get_mut(&name) else { return };
        let Some((number, wanted, (running, mut content))) = hosted.due_swap() else { return };
        let (id, handle) = (hosted.id, self.handle.clone());
        let work = move |fetcher: &mut Fetcher| -> Result<_, Failure> {
            let stock = fetcher.stock(&wanted)?;
            wanted.content().into_iter().for_each(|hash| _ = content.share(&stock.content, hash));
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
        for (_, hosted) in self.hosted.extract_if(.., |known, hosted| known == name && hosted.fence <= fence) {
            tracing::warn!("match {name} is no longer this node's, and is dropped");
            self.deserted.insert(hosted.id, hosted.desert());
        }
    }

    fn hear(&mut self, name: &str, id: MatchId, news: News) {
        let now = self.now();
        let Some(hosted) = self.hosted.get_mut(name).filter(|hosted| hosted.id == id) else {
            return self.deserted.retain(|own, _| *own != id || !matches!(news, News::Over(_)));
        };
        let Some(reason) = hosted.hear(news, now + self.reconnect, &self.courier) else {
            // A swap waits for the match to be set up.
            return self.begin_swap(name.into());
        };
        hosted.conclude(Phase::Over(reason.clone()), now, &self.courier);
        self.past.insert(name.into(), (hosted.fence, Phase::Over(reason.clone())));
        self.hosted.remove(name).into_iter().for_each(|hosted| hosted.room.close(&reason));
    }

    fn admit(&mut self, ticket: &str) -> Result<(&mut Hosted, Option<Seat>), Denial> {
        let shown = Shown::read(ticket).ok_or(Denial::Unsigned)?;
        let hosted = self.hosted.get_mut(&shown.ticket.match_name).ok_or(Denial::Elsewhere)?;
        hosted.check(&shown).map(|()| (hosted, shown.ticket.seat))
    }

    fn enter(&mut self, ticket: &str) -> Result<Stay, Denial> {
        self.visits += 1;
        let (id, host) = (TicketId(self.visits), self.handle.clone());
        let ((hosted, seat), (guest, notices)) = (self.admit(ticket)?, Guest::apart(id));
        match seat {
            Some(seat) => hosted.room.seat(seat, guest),
            None => hosted.room.watch(guest),
        }
        Ok(Stay { id, notices, leaving: LeaveReason::Lost, match_name: hosted.room.name.clone(), host })
    }

    fn call(&mut self, hello: Hello, caller: Caller) -> Result<Inbox, (Line, String)> {
        match self.admit(&hello.token.clone().unwrap_or_default()) {
            Ok((hosted, seat)) => Ok(hosted.call(hello, caller, seat)),
            Err(Denial::Elsewhere) => Ok(crate::server::cluster::refer(caller, None)),
            Err(denial) => Err((caller.line, denial.to_string())),
        }
    }
}

//! The game server: the page, the queue behind it, and the matches.
//!
//! Sockets are served on tokio, behind the `front`: one task for each `visitor`'s page and for each peer at the `door`.
//! The `lobby` thread owns the queue and hands out seats, and keeps what must last in the `store`.
//! On a pool of threads, each match's `runner` drives an
//! [`AuthorityDriver`](crate::net::AuthorityDriver), with pages as its local `seats`, and publishes to a
//! `view` feed. Their `results` come back to the lobby. `page`, `link` and `view` know nothing of the rest, and also serve a `peer`'s page
//! and `replays`. In a `cluster`, the matches run on other machines than the lobby.

pub(crate) mod admin;
pub(crate) mod anteroom;
mod archive;
mod bot;
mod cluster;
mod config;
pub(crate) mod data;
mod depot;
mod desk;
pub(crate) mod dev;
mod door;
mod drain;
mod front;
mod identity;
mod key_cookie;
mod link;
mod lobby;
mod local;
mod members;
mod metrics;
mod monitor;
mod offer;
mod page;
pub(crate) mod peer;
pub(crate) mod protocol;
mod replays;
mod results;
mod resume;
mod room;
mod runner;
mod seats;
mod store;
pub(crate) mod trust;
mod view;
mod visitor;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, DefaultBodyLimit, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::{get, post};

pub(crate) use cluster::Node;
pub use config::Config;
pub(crate) use config::cluster::word as node_name;
pub(crate) use lobby::random_word;
pub(crate) use members::KEY_HEADER;
pub(crate) use replays::replay_server;

use crate::{Engine, EngineOptions, FileError};

/// How long pages have to hear that the server stops.
const FAREWELL: Duration = Duration::from_millis(200);

/// How long a match plays on after its outcome.
const AFTERMATH_MS: u32 = 4000;

/// A server that has its port and its games, and is ready to run.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    udp: UdpSocket,
    identity: identity::Identity,
    front: front::Front,
    shared: Arc<Shared>,
    lobby: lobby::LobbyThread,
    bots: bot::Bots,
    lock: data::Lock,
}

/// Why a server could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// Something else listens on the address.
    #[error("{0} is in use, perhaps by another retick server; stop that, or choose another port with --listen")]
    Busy(SocketAddr),
    /// The address for peers cannot be used.
    #[error(
        "cannot listen for peers on UDP {0}: {1}; choose another port with --listen, or `quic.listen` in the config"
    )]
    Udp(SocketAddr, io::Error),
    /// The address cannot be used for another reason.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// A folder of scripts, the database, a certificate or a key cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// A launch file cannot be started.
    #[error("{0}")]
    Launch(String),
    /// The system refused a thread, a socket or randomness.
    #[error(transparent)]
    System(#[from] io::Error),
}

/// What the lobby and the matches share.
struct Shared {
    config: Config,
    engine: Engine,
    store: store::Store,
    depot: depot::Depot,
    admin_token: admin::Token,
    grounds: Arc<runner::Grounds>,
    metrics: metrics::Metrics,
    drain: drain::Drain,
    node_hosts: cluster::NodeHosts,
}

/// What the routes share.
struct Site {
    gate: link::Gate,
    lobby: lobby::LobbyHandle,
    signpost: door::Signpost,
    drain: drain::Drain,
}

impl Server {
    /// Takes the port and compiles the scripts. Files that cannot be used are logged and left out.
    pub fn new(config: Config) -> Result<Self, ServerError> {
        let bots = bot::Bots::new(&config)?;
        let (listener, udp) = bind_both(&config)?;
        let metrics = metrics::Metrics::new();
        let (front, drain) = (front::Front::new(&config, &metrics)?, drain::Drain::new(&metrics));
        let is_used = data::has_been_used(&config.data);
        let lock = data::Lock::take(&config.data)?;
        let store = store::Store::open(&config.data, is_used)?;
        let identity = identity::Identity::load(&config)?;
        tracing::info!("peers connect to UDP {}, and pin {}", udp.local_addr()?, identity.pin);
        let admin_token = admin::Token::load(&config)?;
        let options = EngineOptions { limits: config.limits, ..EngineOptions::default() };
        let engine = Engine::with_cache(options, &config.data)?;
        let depot = depot::Depot::open(&engine, &config)?;
        let grounds = runner::Grounds::new(&config, engine.clone(), metrics.clone())?;
        let node_hosts = cluster::NodeHosts::default();
        let shared =
            Arc::new(Shared { config, engine, store, depot, admin_token, grounds, metrics, drain, node_hosts });
        let lobby = lobby::spawn(shared.clone())?;
        Ok(Self { address: listener.local_addr()?, listener, udp, identity, front, shared, lobby, bots, lock })
    }

    /// Checks the files and folders that a config names, and neither listens nor changes anything.
    pub(crate) fn check(config: &Config) -> Result<(), FileError> {
        for paths in config.tls.iter().chain(&config.http.tls) {
            identity::Pems::read(paths)?.server(tokio_rustls::rustls::DEFAULT_VERSIONS, &[])?;
        }
        bot::Bots::new(config)?;
        data::check_writable(&config.data)?;
        store::Store::inspect(&config.data, data::has_been_used(&config.data))?;
        depot::Depot::check(config)
    }

    /// Where a browser on this machine finds the page.
    pub fn url(&self) -> String {
        format!("http://{}/", reachable(self.address))
    }

    /// Where players find the page.
    fn public_url(&self) -> String {
        self.shared.config.public_url.as_ref().map_or_else(|| self.url(), ToString::to_string)
    }

    /// Starts a match from a launch file. It gives the address at which the match is watched, and then for each person
    /// their name and the address that opens their seat.
    pub(crate) async fn launch(&self, file: &Path) -> Result<(String, Vec<(String, String)>), ServerError> {
        let launched = self.lobby.handle.launch(file.display().to_string(), config::read_file(file)?).await;
        let (launched, url) = (launched.map_err(ServerError::Launch)?, self.public_url());
        let seats = launched.seats.into_iter().map(|seat| (seat.name, format!("{url}#seat={}", seat.token)));
        Ok((format!("{url}#watch={}", launched.name), seats.collect()))
    }

    /// Serves on the current tokio runtime. Once `drain` is done it starts no more matches, and returns when the last
    /// has finished or their time is up. Once `stop` is done it ends them and returns. Recordings are finished either
    /// way.
    pub async fn run(self, drain: impl Future<Output = ()>, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        let page = self.public_url();
        let Self { listener, udp, identity, front, shared, lobby: lobby_thread, bots, lock: _lock, .. } = self;
        let (Shared { config, metrics, .. }, local) = (&*shared, udp.local_addr()?);
        let signpost = door::Signpost::new(local, config.peer_address(local.port()), identity.pin);
        let door = door::Door::new(udp, &identity, config, metrics.clone())?;
        shared.grounds.pool.share_cores_with(tokio::runtime::Handle::current());
        let lobby = lobby_thread.handle.clone();
        let bots = bots.run(lobby.clone(), page, signpost.clone());
        let health = data::Health::new({
            let shared = shared.clone();
            move || shared.check_storage()
        });
        let drained = async {
            drain.await;
            lobby.drain(config.drain).await;
        };
        let served = tokio::select! {
            served = front.serve(listener, routes(&shared, &lobby, signpost, health.clone())?) => served,
            () = lobby.follow(shared.depot.subscribe()) => Err(io::Error::other("the lobby has a bug")),
            () = door.serve(&lobby) => Err(io::Error::other("the UDP socket has failed")),
            never = admin::follow_recalls(shared.clone(), lobby.clone()) => match never {},
            never = data::tend(config, metrics, &shared.grounds.assets) => match never {},
            never = health.watch() => match never {},
            never = bots => match never {},
            () = drained => Ok(()),
            () = stop => Ok(()),
        };
        let _ = tokio::task::spawn_blocking(move || drop(lobby_thread)).await;
        let farewell = if metrics.traffic.websockets.get() > 0 { FAREWELL } else { Duration::ZERO };
        tokio::join!(door.close(), tokio::time::sleep(farewell));
        tracing::info!("stopped");
        Ok(served?)
    }
}

impl Shared {
    fn check_storage(&self) -> Result<(), String> {
        // This goes first, as it also writes again the results that could not be written.
        let folders = self.grounds.check_storage();
        self.store.check_health().map_err(|error| format!("{}: {error}", store::FILE_NAME))?;
        self.depot.check_storage().map_err(|error| error.to_string())?;
        folders
    }
}

fn routes(
    shared: &Arc<Shared>,
    lobby: &lobby::LobbyHandle,
    signpost: door::Signpost,
    health: data::Health,
) -> io::Result<Router> {
    let Shared { config, metrics, drain, .. } = &**shared;
    let gate = link::Gate::new(config.max_websockets, metrics.traffic.clone());
    let site = Arc::new(Site { gate: gate.clone(), lobby: lobby.clone(), signpost, drain: drain.clone() });
    let recordings = replays::Source::Archive(shared.grounds.archive.clone(), shared.store.clone());
    let spectating = Router::new()
        .route("/matches", get(desk::matches))
        .with_state(site.clone())
        .merge(replays::routes(recordings, gate, config.max_replays));
    Ok(Router::new()
        .route("/ws", get(socket))
        .route("/join", post(desk::join).layer(DefaultBodyLimit::max(desk::MAX_BODY_BYTES)))
        .with_state(site)
        .merge(members::only(spectating, shared.clone())?)
        .merge(front::status_routes(config, metrics.clone(), drain.clone(), health))
        .merge(admin::routes(shared.clone(), lobby.clone()))
        .merge(shared.node_hosts.allow(page::routes(shared.grounds.assets.clone()))))
}

fn bind(address: SocketAddr) -> Result<TcpListener, ServerError> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => ServerError::Busy(address),
        _ => ServerError::Listen(address, error),
    })
}

fn bind_both(config: &Config) -> Result<(TcpListener, UdpSocket), ServerError> {
    // A port that the system picks for TCP may be taken for UDP.
    let mut retries = if config.listen.port() == 0 && config.quic_listen.is_none() { 16 } else { 0 };
    loop {
        let listener = bind(config.listen)?;
        let address = config.quic_listen.unwrap_or(listener.local_addr()?);
        match UdpSocket::bind(address) {
            Ok(udp) => return Ok((listener, udp)),
            Err(error) if retries == 0 => return Err(ServerError::Udp(address, error)),
            Err(_) => retries -= 1,
        }
    }
}

/// Where this machine finds a socket that is bound to this address.
pub(crate) fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn socket(
    State(site): State<Arc<Site>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let signpost = site.signpost.seen_by(&headers);
    site.gate.clone().admit(&headers, upgrade, move |link| async move {
        visitor::serve(link, from.ip(), site.lobby.clone(), signpost).await;
    })
}

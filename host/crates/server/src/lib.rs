//! The game server: the page, the queue behind it, and the matches.
//!
//! Sockets are served on tokio, behind the `http_listener`: one task for each `visitor`'s page and
//! for each peer at the `quic`. The `lobby` thread owns the queue and hands out seats, and keeps
//! what must last in the `store`. On a pool of threads, each match's `runner` drives an
//! [`AuthorityDriver`](retick_net::AuthorityDriver), with pages as its local `seats`, and publishes
//! to a `view` feed. Their `results` come back to the lobby. `page`, `link` and `view` know nothing
//! of the rest, and also serve a `peer`'s page and `replays`. In a `cluster`, the matches run on
//! other machines than the lobby.

pub mod admin;
mod bots;
pub mod cluster;
mod config;
mod drain;
pub mod http;
mod lobby;
pub mod matches;
mod metrics;
mod quic;
mod random;
mod registry;
mod replays;
pub mod storage;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, DefaultBodyLimit, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::{get, post};
pub use cluster::Node;
pub use config::Config;
pub use config::cluster::word as node_name;
pub use http::access::KEY_HEADER;
pub use random::random_word;
pub use replays::replay_server;
use retick_core::toml_file::FileError;
use retick_script::{Engine, EngineOptions};

/// How long pages have to hear that the server stops.
const FAREWELL: Duration = Duration::from_millis(200);

/// How long a match plays on after its outcome.
pub const AFTERMATH_MS: u32 = 4000;

/// A server that has its port and its games, and is ready to run.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    udp: UdpSocket,
    identity: quic::identity::Identity,
    http_listener: http::listener::HttpListener,
    shared: Arc<ServerState>,
    lobby: lobby::LobbyThread,
    bots: bots::Bots,
    lock: storage::Lock,
}

/// Why a server could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// Something else listens on the address.
    #[error(
        "{0} is in use, perhaps by another retick server; stop that, or choose another port with --listen"
    )]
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
struct ServerState {
    config: Config,
    engine: Engine,
    database: storage::database::Database,
    registry: registry::ScriptRegistry,
    admin_token: admin::Token,
    services: Arc<matches::runner::MatchServices>,
    metrics: metrics::Metrics,
    drain: drain::Drain,
    node_hosts: cluster::NodeHosts,
}

/// What the routes share.
struct RouteState {
    gate: http::page_socket::SocketAcceptor,
    lobby: lobby::LobbyHandle,
    addresses: quic::JoinAddressBuilder,
    drain: drain::Drain,
}

impl Server {
    /// Takes the port and compiles the scripts. Files that cannot be used are logged and left out.
    pub fn new(config: Config) -> Result<Self, ServerError> {
        let bots = bots::Bots::new(&config)?;
        let (listener, udp) = bind_both(&config)?;
        let metrics = metrics::Metrics::new();
        let http_listener = http::listener::HttpListener::new(&config, &metrics)?;
        let drain = drain::Drain::new(&metrics);
        let is_used = storage::has_been_used(&config.data);
        let lock = storage::Lock::take(&config.data)?;
        let database = storage::database::Database::open(&config.data, is_used)?;
        let identity = quic::identity::Identity::load(&config)?;
        tracing::info!("peers connect to UDP {}, and pin {}", udp.local_addr()?, identity.pin);
        let admin_token = admin::Token::load(&config)?;
        let mut options = EngineOptions::default();
        options.limits = config.limits;
        let engine = Engine::with_cache(options, &config.data)?;
        let registry = registry::ScriptRegistry::open(&engine, &config)?;
        let services =
            matches::runner::MatchServices::new(&config, engine.clone(), metrics.clone())?;
        let node_hosts = cluster::NodeHosts::default();
        let shared = Arc::new(ServerState {
            config,
            engine,
            database,
            registry,
            admin_token,
            services,
            metrics,
            drain,
            node_hosts,
        });
        let lobby = lobby::spawn(shared.clone())?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            udp,
            identity,
            http_listener,
            shared,
            lobby,
            bots,
            lock,
        })
    }

    /// Checks the files and folders that a config names, and neither listens nor changes anything.
    #[doc(hidden)]
    pub fn check(config: &Config) -> Result<(), FileError> {
        for paths in config.tls.iter().chain(&config.http.tls) {
            retick_tls::pem::Pems::read(paths)?
                .server(tokio_rustls::rustls::DEFAULT_VERSIONS, &[])?;
        }
        bots::Bots::new(config)?;
        storage::check_writable(&config.data)?;
        storage::database::Database::inspect(&config.data, storage::has_been_used(&config.data))?;
        registry::ScriptRegistry::check(config)
    }

    /// Where a browser on this machine finds the page.
    pub fn url(&self) -> String {
        format!("http://{}/", reachable(self.address))
    }

    /// Where players find the page.
    fn public_url(&self) -> String {
        self.shared.config.public_url.as_ref().map_or_else(|| self.url(), ToString::to_string)
    }

    /// Starts a match from a launch file. It gives the address at which the match is watched, and
    /// then for each person their name and the address that opens their seat.
    #[doc(hidden)]
    pub async fn launch(
        &self,
        file: &Path,
    ) -> Result<(String, Vec<(String, String)>), ServerError> {
        let launched =
            self.lobby.handle.launch(file.display().to_string(), config::read_file(file)?).await;
        let launched = launched.map_err(|error| ServerError::Launch(error.to_string()))?;
        let url = self.public_url();
        let seats = launched
            .seats
            .into_iter()
            .map(|seat| (seat.name, format!("{url}#seat={}", seat.token)));
        Ok((format!("{url}#watch={}", launched.name), seats.collect()))
    }

    /// Serves on the current tokio runtime. Once `drain` is done it starts no more matches, and
    /// returns when the last has finished or their time is up. Once `stop` is done it ends them and
    /// returns. Recordings are finished either way.
    pub async fn run(
        self,
        drain: impl Future<Output = ()>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), ServerError> {
        let page = self.public_url();
        let Self {
            listener,
            udp,
            identity,
            http_listener,
            shared,
            lobby: lobby_thread,
            bots,
            lock: _lock,
            ..
        } = self;
        let ServerState { config, metrics, .. } = &*shared;
        let local = udp.local_addr()?;
        let addresses =
            quic::JoinAddressBuilder::new(local, config.peer_address(local.port()), identity.pin);
        let quic_listener = quic::QuicListener::new(udp, &identity, config, metrics.clone())?;
        shared.services.pool.share_cores_with(tokio::runtime::Handle::current());
        let lobby = lobby_thread.handle.clone();
        let bots = bots.run(lobby.clone(), shared.database.clone(), page, addresses.clone());
        let health = storage::Health::new({
            let shared = shared.clone();
            move || shared.check_storage()
        });
        let drained = async {
            drain.await;
            shared.drain.begin();
            lobby.drain(config.drain, config.cluster.store.is_none()).await;
        };
        let served = tokio::select! {
            served = http_listener.serve(listener, routes(&shared, &lobby, addresses, health.clone())?) => served,
            () = lobby.follow(shared.registry.subscribe()) => Err(io::Error::other("the lobby has a bug")),
            () = quic_listener.serve(&lobby) => Err(io::Error::other("the UDP socket has failed")),
            never = admin::follow_recalls(shared.clone(), lobby.clone()) => match never {},
            never = storage::tend(config, metrics, &shared.services.assets) => match never {},
            never = health.watch() => match never {},
            never = bots => match never {},
            () = drained => Ok(()),
            () = stop => Ok(()),
        };
        let _ = tokio::task::spawn_blocking(move || drop(lobby_thread)).await;
        let farewell = if metrics.traffic.websockets.get() > 0 { FAREWELL } else { Duration::ZERO };
        tokio::join!(quic_listener.close(), tokio::time::sleep(farewell));
        tracing::info!("stopped");
        Ok(served?)
    }
}

impl ServerState {
    /// Whether a match has a result, in the database or on its way there.
    fn has_result(&self, match_name: &str) -> bool {
        let pending = self.services.outbox.pending();
        pending.iter().any(|finished| finished.record.name == match_name)
            || self.database.has_result(match_name).unwrap_or(false)
    }

    fn check_storage(&self) -> Result<(), String> {
        // This goes first, as it also writes again the results that could not be written.
        let folders = self.services.check_storage();
        self.database
            .check_health()
            .map_err(|error| format!("{}: {error}", storage::database::FILE_NAME))?;
        self.registry.check_storage().map_err(|error| error.to_string())?;
        folders
    }
}

fn routes(
    shared: &Arc<ServerState>,
    lobby: &lobby::LobbyHandle,
    addresses: quic::JoinAddressBuilder,
    health: storage::Health,
) -> io::Result<Router> {
    let ServerState { config, metrics, drain, .. } = &**shared;
    let gate =
        http::page_socket::SocketAcceptor::new(config.max_websockets, metrics.traffic.clone());
    let site = Arc::new(RouteState {
        gate: gate.clone(),
        lobby: lobby.clone(),
        addresses,
        drain: drain.clone(),
    });
    let recordings =
        replays::Source::Archive(shared.services.archive.clone(), shared.database.clone());
    let spectating = Router::new()
        .route("/matches", get(http::join_routes::matches))
        .with_state(site.clone())
        .merge(replays::routes(recordings, gate, config.max_replays));
    Ok(Router::new()
        .route("/ws", get(socket))
        .route(
            "/join",
            post(http::join_routes::join)
                .layer(DefaultBodyLimit::max(http::join_routes::MAX_BODY_BYTES)),
        )
        .with_state(site)
        .merge(http::access::only(spectating, shared.clone())?)
        .merge(http::listener::status_routes(config, metrics.clone(), drain.clone(), health))
        .merge(admin::routes(shared.clone(), lobby.clone()))
        .merge(shared.node_hosts.allow(http::page::routes(shared.services.assets.clone()))))
}

fn bind(address: SocketAddr) -> Result<TcpListener, ServerError> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => ServerError::Busy(address),
        _ => ServerError::Listen(address, error),
    })
}

fn bind_both(config: &Config) -> Result<(TcpListener, UdpSocket), ServerError> {
    // A port that the system picks for TCP may be taken for UDP.
    let mut retries =
        if config.listen.port() == 0 && config.quic_listen.is_none() { 16 } else { 0 };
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
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

async fn socket(
    State(site): State<Arc<RouteState>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let addresses = site.addresses.seen_by(&headers);
    site.gate.clone().admit(&headers, upgrade, move |link| async move {
        http::visitor::serve(link, from.ip(), site.lobby.clone(), addresses).await;
    })
}

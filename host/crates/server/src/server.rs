//! Starting a server, running it, and stopping it.

use std::error::Error;
use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use retick_core::toml_file::FileError;
use retick_script::{Engine, EngineOptions};
use retick_tls::pem::Pems;
use tokio_rustls::rustls::DEFAULT_VERSIONS;

use crate::bots::Bots;
use crate::cluster::NodeHosts;
use crate::drain::Drain;
use crate::http::listener::HttpListener;
use crate::lobby::{self, LobbyThread};
use crate::matches::runner::MatchServices;
use crate::metrics::Metrics;
use crate::quic::identity::Identity;
use crate::quic::{JoinAddressBuilder, QuicListener};
use crate::registry::ScriptRegistry;
use crate::sockets::{bind_both, reachable};
use crate::storage::database::{self, Database, DatabaseError};
use crate::storage::{self, Health};
use crate::webhook::Webhook;
use crate::{Config, ServerError, admin, config, http};

/// How long pages are given to receive the news that the server stops.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(200);

/// How long a match plays on after its outcome.
pub const AFTERMATH_MS: u32 = 4000;

/// A server that has its port and its games, and is ready to run.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    udp: UdpSocket,
    identity: Identity,
    http_listener: HttpListener,
    shared: Arc<ServerState>,
    lobby: LobbyThread,
    bots: Bots,
    webhook: Option<Webhook>,
    lock: storage::Lock,
}

/// What the lobby, the matches and the routes share.
pub(crate) struct ServerState {
    pub config: Config,
    pub engine: Engine,
    pub database: Database,
    pub registry: ScriptRegistry,
    pub admin_token: admin::Token,
    pub services: Arc<MatchServices>,
    pub metrics: Metrics,
    pub drain: Drain,
    pub node_hosts: NodeHosts,
}

/// Why the server could lose what it writes. Anyone may read it at `/healthz`.
#[derive(Debug, thiserror::Error)]
enum StorageFailure {
    #[error("{file}: {0}", file = database::FILE_NAME)]
    Database(DatabaseError),
    #[error(transparent)]
    Versions(io::Error),
    #[error("{0}")]
    Matches(Box<dyn Error>),
}

impl Server {
    /// Takes the port and compiles the scripts. Files that cannot be used are logged and left out.
    pub fn new(config: Config) -> Result<Self, ServerError> {
        config.check_page()?;
        let bots = Bots::new(&config)?;
        let webhook = config.webhook.as_ref().map(Webhook::new).transpose()?;
        let (listener, udp) = bind_both(&config)?;
        let metrics = Metrics::new();
        let http_listener = HttpListener::new(&config, &metrics)?;
        let drain = Drain::new(&metrics);
        // The lock's file is one of the signs of use, so this is asked before the lock is taken.
        let is_used = storage::has_been_used(&config.data);
        let lock = storage::Lock::take(&config.data)?;
        let database = Database::open(&config.data, is_used)?;
        if webhook.is_some() {
            Webhook::mark_start(&database).map_err(io::Error::other)?;
        }
        let identity = Identity::load(&config)?;
        tracing::info!("peers connect to UDP {}, and pin {}", udp.local_addr()?, identity.pin);
        let admin_token = admin::Token::load(&config)?;
        let mut options = EngineOptions::default();
        options.limits = config.limits;
        let engine = Engine::with_cache(options, &config.data)?;
        let registry = ScriptRegistry::open(&engine, &config)?;
        let services = MatchServices::new(&config, engine.clone(), metrics.clone())?;
        let node_hosts = NodeHosts::default();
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
            webhook,
            lock,
        })
    }

    /// Checks the files and folders that a config names, and neither listens nor changes anything.
    #[doc(hidden)]
    pub fn check(config: &Config) -> Result<(), FileError> {
        for paths in config.tls.iter().chain(&config.http.tls) {
            Pems::read(paths)?.server(DEFAULT_VERSIONS, &[])?;
        }
        config.check_page()?;
        Bots::new(config)?;
        config.webhook.as_ref().map(Webhook::new).transpose()?;
        storage::check_writable(&config.data)?;
        Database::inspect(&config.data, storage::has_been_used(&config.data))?;
        ScriptRegistry::check(config)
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
        let bytes = config::read_file(file)?;
        let launched = self.lobby.handle.launch(file.display().to_string(), bytes).await;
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
            webhook,
            // Bound to a name, so that the data folder stays locked until this returns.
            lock: _lock,
            ..
        } = self;
        let ServerState { config, metrics, .. } = &*shared;
        let local = udp.local_addr()?;
        let addresses =
            JoinAddressBuilder::new(local, config.peer_address(local.port()), identity.pin)
                .with_page(page.parse().map_err(io::Error::other)?, config.public_url.is_some());
        let quic_listener = QuicListener::new(udp, &identity, config, metrics.clone())
            .map_err(|error| ServerError::Udp(local, error))?;
        shared.services.pool.share_cores_with(tokio::runtime::Handle::current());
        let lobby = lobby_thread.handle.clone();
        let bots = bots.run(lobby.clone(), shared.database.clone(), page, addresses.clone());
        let health = Health::new({
            let shared = shared.clone();
            move || shared.check_storage()
        });
        let drained = async {
            drain.await;
            shared.drain.begin();
            let plays_here = config.cluster.store.is_none();
            lobby.drain(config.drain, plays_here).await;
        };
        let routes =
            http::routes(&shared, &lobby, addresses, identity.web_transport, health.clone())?;
        let served = tokio::select! {
            served = http_listener.serve(listener, routes) => served,
            () = lobby.follow(shared.registry.subscribe()) => {
                Err(io::Error::other("the lobby has a bug"))
            }
            () = quic_listener.serve(&lobby) => Err(io::Error::other("the UDP socket has failed")),
            never = admin::follow_recalls(shared.clone(), lobby.clone()) => match never {},
            never = storage::maintain(config, metrics, &shared.services.assets) => match never {},
            never = health.watch() => match never {},
            never = Webhook::run(webhook, &shared.database, &metrics.webhook_failures) => match never {},
            never = bots => match never {},
            () = drained => Ok(()),
            () = stop => Ok(()),
        };
        // This drop ends the matches and waits for them, which must not block the runtime.
        let _ = tokio::task::spawn_blocking(move || drop(lobby_thread)).await;
        let grace =
            if metrics.traffic.websockets.get() > 0 { SHUTDOWN_GRACE } else { Duration::ZERO };
        tokio::join!(quic_listener.close(), tokio::time::sleep(grace));
        tracing::info!("stopped");
        Ok(served?)
    }
}

impl ServerState {
    /// Whether a match has a result, in the database or on its way there.
    pub fn has_result(&self, match_name: &str) -> bool {
        let pending = self.services.outbox.pending();
        pending.iter().any(|finished| finished.record.name == match_name)
            || self.database.has_result(match_name).unwrap_or(false)
    }

    fn check_storage(&self) -> Result<(), StorageFailure> {
        // This goes first, as it also writes again the results that could not be written.
        let matches = self.services.check_storage();
        self.database.check_health().map_err(StorageFailure::Database)?;
        self.registry.check_storage().map_err(StorageFailure::Versions)?;
        matches.map_err(|error| StorageFailure::Matches(error.into()))
    }
}

//! A machine that hosts matches for a lobby. It has no queue, no database and no library.
//!
//! The `agent` brings specs from Valkey to the `manager` thread, which has the `loader` fetch and
//! compile what they need, and then runs each as a `hosted_match`. A match that has moved here
//! begins with a `takeover`. Pages come in by the `socket`, and peers by the usual QUIC listener.

mod agent;
mod hosted_match;
mod loader;
mod manager;
mod match_upload;
mod message;
mod socket;
mod takeover;

use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use manager::ManagerThread;
use retick_script::{Engine, EngineOptions};

use super::records::NodeAddress;
use super::valkey::{ValkeyClient, ValkeyConnection};
use crate::drain::Drain;
use crate::http::listener::{HttpListener, status_routes};
use crate::http::page_socket::SocketAcceptor;
use crate::matches::runner::MatchServices;
use crate::metrics::Metrics;
use crate::quic::identity::Identity;
use crate::quic::{JoinAddressBuilder, QuicListener};
use crate::{Config, ServerError, bind_both, random_word, storage};

/// How often a draining node checks whether it is done.
const DRAIN_POLL_GAP: Duration = Duration::from_millis(100);

/// A node that has its ports and has signed on, and is ready to run.
pub struct Node {
    config: Config,
    url: String,
    listener: TcpListener,
    udp: UdpSocket,
    identity: Identity,
    addresses: JoinAddressBuilder,
    http_listener: HttpListener,
    services: Arc<MatchServices>,
    drain: Drain,
    health: storage::Health,
    manager: ManagerThread,
    _lock: storage::Lock,
}

impl Node {
    pub fn new(config: Config) -> Result<Self, ServerError> {
        let missing = "a node needs the lobby's store: give --store, RETICK_STORE, or \
            `cluster.store` in the config";
        let valkey = ValkeyClient::new(
            config.cluster.store.as_ref().ok_or(io::Error::other(missing))?,
            &config.cluster,
        );
        let lock = storage::Lock::take(&config.data)?;
        let (listener, udp) = bind_both(&config)?;
        let url = url(&config, listener.local_addr()?)?;
        let local = udp.local_addr()?;
        valkey.first_attempt(ValkeyConnection::check_version)?;
        let identity = Identity::load(&config)?;
        let metrics = Metrics::new();
        let http_listener = HttpListener::new(&config, &metrics)?.allow_any_origin();
        let drain = Drain::new(&metrics);
        // The host and the port.
        let default_name = || url.split('/').nth(2).unwrap_or_default().to_owned();
        let addresses =
            JoinAddressBuilder::new(local, config.peer_address(local.port()), identity.pin);
        let address = NodeAddress {
            id: random_word(16)?,
            name: config.cluster.node_name.clone().unwrap_or_else(default_name),
            url: super::socket_url(&url),
            join_address: addresses.address("match", None),
        };
        tracing::info!(
            "node {} takes pages at {}, and peers at UDP {local}",
            address.name,
            address.url
        );
        let engine =
            Engine::with_cache(EngineOptions::default().with_limits(config.limits), &config.data)?;
        let services = MatchServices::new(&config, engine, metrics)?;
        let health = storage::Health::new({
            let services = services.clone();
            move || services.check_storage()
        });
        let manager = ManagerThread::spawn(
            &config,
            services.clone(),
            &valkey,
            address,
            drain.clone(),
            health.clone(),
        )?;
        Ok(Self {
            config,
            url,
            listener,
            udp,
            identity,
            addresses,
            http_listener,
            services,
            drain,
            health,
            manager,
            _lock: lock,
        })
    }

    /// Where it answers for its health and its metrics.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until it has drained, or until `stop` is done. Matches that still run are saved and
    /// handed back.
    pub async fn run(
        self,
        drain: impl Future<Output = ()>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), ServerError> {
        let config = &self.config;
        let manager = self.manager.handle.clone();
        let MatchServices { metrics, assets, pool, .. } = &*self.services;
        pool.share_cores_with(tokio::runtime::Handle::current());
        let udp_address = self.udp.local_addr()?;
        let quic_listener = QuicListener::new(self.udp, &self.identity, config, metrics.clone())
            .map_err(|error| ServerError::Udp(udp_address, error))?;
        let acceptor = SocketAcceptor::new(config.max_websockets, metrics.traffic.clone())
            .with_udp(self.identity.web_transport, self.addresses);
        let routes = socket::routes(acceptor, manager.clone()).merge(status_routes(
            config,
            metrics.clone(),
            self.drain.clone(),
            self.health.clone(),
        ));
        let drained = async {
            drain.await;
            self.drain.begin();
            tracing::info!(
                limit_seconds = config.drain.as_secs(),
                "draining: no new match is taken"
            );
            let finished = async {
                while manager.is_needed().await {
                    tokio::time::sleep(DRAIN_POLL_GAP).await;
                }
            };
            match tokio::time::timeout(config.drain, finished).await {
                Ok(()) => tracing::info!("drained"),
                Err(_) => tracing::warn!("the time to drain is up"),
            }
        };
        let served = tokio::select! {
            served = self.http_listener.serve(self.listener, routes) => served,
            () = quic_listener.serve(&manager) => {
                Err(io::Error::other("the UDP socket has failed"))
            }
            () = manager.stopped() => Err(io::Error::other("the node has a bug")),
            never = storage::maintain(config, metrics, assets) => match never {},
            never = self.health.watch() => match never {},
            () = drained => Ok(()),
            () = stop => Ok(()),
        };
        // Dropping it blocks until the matches are handed back.
        let thread = self.manager;
        let _ = tokio::task::spawn_blocking(move || drop(thread)).await;
        quic_listener.close().await;
        Ok(served?)
    }
}

/// The address of this node for players. They never come to a node by themselves, so there is no
/// request to learn it from.
fn url(config: &Config, local: SocketAddr) -> io::Result<String> {
    match &config.public_url {
        Some(url) => Ok(url.to_string()),
        None if local.ip().is_unspecified() => Err(io::Error::other(format!(
            "a node that listens on {local} must say where players find it: give --public-url, or \
             `public_url` in the config"
        ))),
        None => {
            Ok(format!("{}://{local}/", if config.http.tls.is_some() { "https" } else { "http" }))
        }
    }
}

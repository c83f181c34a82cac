//! A machine that hosts matches for a lobby. It has no queue, no database and no library.
//!
//! The `agent` brings briefs from the store to the `host` thread, which has the `loader` fetch and compile what they
//! need, and keeps each match as one of the `hosted`. One that has moved here comes with its `heritage`. Pages come in by the `socket`, and peers by the usual door.

mod agent;
mod charge;
mod heritage;
mod host;
mod hosted;
mod loader;
mod socket;

use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use super::exchange::{Exchange, Session};
use super::records::Site;
use crate::server::door::{Door, Signpost};
use crate::server::drain::Drain;
use crate::server::front::{Front, status_routes};
use crate::server::identity::Identity;
use crate::server::link::Gate;
use crate::server::metrics::Metrics;
use crate::server::runner::Grounds;
use crate::server::{Config, ServerError, bind_both, data, random_word};
use crate::{Engine, EngineOptions};
use host::HostThread;

const LOOK_GAP: Duration = Duration::from_millis(100);

/// A node that has its ports and has signed on, and is ready to run.
pub struct Node {
    config: Config,
    url: String,
    sockets: (TcpListener, UdpSocket),
    identity: Identity,
    front: Front,
    grounds: Arc<Grounds>,
    drain: Drain,
    health: data::Health,
    host: HostThread,
    _lock: data::Lock,
}

impl Node {
    pub fn new(config: Config) -> Result<Self, ServerError> {
        let missing = "a node needs the lobby's store: give --store, RETICK_STORE, or `cluster.store` in the config";
        let exchange = Exchange::new(config.cluster.store.as_ref().ok_or(io::Error::other(missing))?, &config.cluster);
        let (lock, (listener, udp)) = (data::Lock::take(&config.data)?, bind_both(&config)?);
        let (url, local) = (url(&config, listener.local_addr()?)?, udp.local_addr()?);
        exchange.try_out(Session::check_version)?;
        let (identity, metrics) = (Identity::load(&config)?, Metrics::new());
        let (front, drain) = (Front::new(&config, &metrics)?.allow_any_origin(), Drain::new(&metrics));
        let usual_name = || url.split('/').nth(2).unwrap_or_default().to_owned();
        let site = Site {
            id: random_word(16).map_err(io::Error::other)?,
            name: config.cluster.node_name.clone().unwrap_or_else(usual_name),
            url: super::socket_url(&url),
            address: Signpost::new(local, config.peer_address(local.port()), identity.pin).address("match", None),
        };
        tracing::info!("node {} takes pages at {}, and peers at UDP {local}", site.name, site.url);
        let engine =
            Engine::with_cache(EngineOptions { limits: config.limits, ..EngineOptions::default() }, &config.data)?;
        let grounds = Grounds::new(&config, engine, metrics)?;
        let health = data::Health::new({
            let grounds = grounds.clone();
            move || grounds.check_storage()
        });
        let host = HostThread::spawn(&config, grounds.clone(), &exchange, site, drain.clone(), health.clone())?;
        Ok(Self { config, url, sockets: (listener, udp), identity, front, grounds, drain, health, host, _lock: lock })
    }

    /// Where it answers for its health and its metrics.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until it has drained, or until `stop` is done. Matches that still run are saved and handed back.
    pub async fn run(self, drain: impl Future<Output = ()>, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        let (config, (listener, udp), host) = (&self.config, self.sockets, self.host.handle.clone());
        let Grounds { metrics, assets, pool, .. } = &*self.grounds;
        pool.share_cores_with(tokio::runtime::Handle::current());
        let door = Door::new(udp, &self.identity, config, metrics.clone())?;
        let gate = Gate::new(config.max_websockets, metrics.traffic.clone());
        let routes = socket::routes(gate, host.clone()).merge(status_routes(
            config,
            metrics.clone(),
            self.drain.clone(),
            self.health.clone(),
        ));
        let drained = async {
            drain.await;
            self.drain.begin();
            tracing::info!(limit_seconds = config.drain.as_secs(), "draining: no new match is taken");
            let finished = async {
                while host.with(|host| host.is_needed()).await == Some(true) {
                    tokio::time::sleep(LOOK_GAP).await;
                }
            };
            match tokio::time::timeout(config.drain, finished).await {
                Ok(()) => tracing::info!("drained"),
                Err(_) => tracing::warn!("the time to drain is up"),
            }
        };
        let served = tokio::select! {
            served = self.front.serve(listener, routes) => served,
            () = door.serve(&host) => Err(io::Error::other("the UDP socket has failed")),
            () = host.stopped() => Err(io::Error::other("the node has a bug")),
            never = data::tend(config, metrics, assets) => match never {},
            never = self.health.watch() => match never {},
            () = drained => Ok(()),
            () = stop => Ok(()),
        };
        let thread = self.host;
        let _ = tokio::task::spawn_blocking(move || drop(thread)).await;
        door.close().await;
        Ok(served?)
    }
}

/// Players never come to a node by themselves, so there is no request to learn its name from.
fn url(config: &Config, local: SocketAddr) -> io::Result<String> {
    match &config.public_url {
        Some(url) => Ok(url.to_string()),
        None if local.ip().is_unspecified() => Err(io::Error::other(format!(
            "a node that listens on {local} must say where players find it: give --public-url, or `public_url` in the config"
        ))),
        None => Ok(format!("{}://{local}/", if config.http.tls.is_some() { "https" } else { "http" })),
    }
}

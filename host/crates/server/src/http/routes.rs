//! The table of a server's routes.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, DefaultBodyLimit, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::{get, post};

use super::listener::status_routes;
use super::page_socket::SocketAcceptor;
use super::{access, join_routes, own_page, page, standings, visitor};
use crate::drain::Drain;
use crate::lobby::LobbyHandle;
use crate::quic::{JoinAddressBuilder, WebTransport};
use crate::storage::Health;
use crate::{ServerState, admin, replays};

/// What the routes that lead to the lobby share.
pub(super) struct RouteState {
    acceptor: SocketAcceptor,
    pub lobby: LobbyHandle,
    pub addresses: JoinAddressBuilder,
    pub drain: Drain,
}

/// Every route. They rely on an [`HttpListener`](super::listener::HttpListener) for the client's
/// address and the check of the origin.
pub(crate) fn routes(
    shared: &Arc<ServerState>,
    lobby: &LobbyHandle,
    addresses: JoinAddressBuilder,
    web_transport: WebTransport,
    health: Health,
) -> io::Result<Router> {
    let ServerState { config, metrics, drain, .. } = &**shared;
    // One acceptor for the lobby and the replays, so that their WebSockets share one limit.
    let acceptor = SocketAcceptor::new(config.max_websockets, metrics.traffic.clone())
        .with_udp(web_transport, addresses.clone());
    let state = Arc::new(RouteState {
        acceptor: acceptor.clone(),
        lobby: lobby.clone(),
        addresses,
        drain: drain.clone(),
    });
    let recordings =
        replays::Source::Archive(shared.services.archive.clone(), shared.database.clone());
    let spectating = Router::new()
        .route("/matches", get(join_routes::matches))
        .with_state(state.clone())
        .merge(standings::routes(shared.database.clone()))
        .merge(replays::routes(recordings, acceptor, config.max_replays));
    let join = post(join_routes::join).layer(DefaultBodyLimit::max(join_routes::MAX_BODY_BYTES));
    let routes = Router::new()
        // These two need no guard, as the lobby itself asks for the invite code.
        .route("/ws", get(socket))
        .route("/join", join)
        .with_state(state)
        .merge(access::invited_only(spectating, shared.clone())?)
        .merge(status_routes(config, metrics.clone(), drain.clone(), health))
        .merge(admin::routes(shared.clone(), lobby.clone()));
    let assets = shared.services.assets.clone();
    Ok(match &config.http.page {
        None => routes.merge(shared.node_hosts.allow(page::routes(assets))),
        Some(folder) => own_page::with_replay_page(routes.merge(own_page::routes(folder, assets))),
    })
}

async fn socket(
    State(state): State<Arc<RouteState>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let addresses = state.addresses.seen_by(&headers);
    let lobby = state.lobby.clone();
    state
        .acceptor
        .admit(&headers, upgrade, move |socket| visitor::serve(socket, from.ip(), lobby, addresses))
}

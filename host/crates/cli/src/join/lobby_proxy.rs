//! A server's lobby, shown on a player's own machine.
//!
//! The page's messages are relayed to the server and back. When the server grants a seat, this
//! process joins the match as a peer, and sends the browser to that peer's page.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::ensure;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use parking_lot::Mutex;
use retick_client::online::booking::WayIn;
use retick_client::online::server_url::{ServerUrl, try_read};
use retick_lobby::protocol::Greeting;
use retick_net::quic::{Client, ClientOptions, JoinAddress};
use retick_script::Engine;
use retick_server::ServerError;
use retick_server::http::local::{LocalServer, Port, guard};
use retick_server::http::page;
use retick_server::http::page_socket::MAX_MESSAGE_BYTES;
use retick_server::http::protocol::Reply;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::page::PeerPage;

const MAX_PAGES: usize = 16;
const MAX_MATCHES: usize = 16;

/// The most messages on their way, in each direction.
const BACKLOG: usize = 64;

/// One thread both reads and writes the server's socket, so a message from the page waits up to
/// this long for a read to time out.
const READ_TIMEOUT: Duration = Duration::from_millis(25);
const QUIT_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The server whose lobby is shown.
pub(crate) struct RemoteLobby {
    pub(crate) server: ServerUrl,
    /// Replaces the page's own greeting, because the player's key is kept in the data folder and
    /// not in the browser.
    pub(crate) greeting: Greeting,
}

/// A local port that serves the page and relays its lobby WebSocket.
pub(crate) struct LobbyProxy {
    pub(crate) port: Port,
    state: Arc<ProxyState>,
}

/// What the connections of all pages share.
struct ProxyState {
    address: SocketAddr,
    remote: RemoteLobby,
    engine: Engine,
    options: ClientOptions,
    page_permits: Arc<Semaphore>,
    peers: Mutex<Vec<RunningPeer>>,
}

/// A match that was joined from the lobby.
struct RunningPeer {
    /// Setting it leaves the match.
    quit: Arc<AtomicBool>,
    task: JoinHandle<()>,
}

impl LobbyProxy {
    pub(crate) fn bind(
        address: SocketAddr,
        remote: RemoteLobby,
        engine: Engine,
        options: ClientOptions,
    ) -> Result<Self, ServerError> {
        let port = Port::bind(address)?;
        if !address.ip().is_loopback() {
            tracing::warn!("anyone who can reach {address} can play as you");
        }
        let address = port.address;
        let page_permits = Arc::new(Semaphore::new(MAX_PAGES));
        Ok(Self {
            port,
            state: Arc::new(ProxyState {
                address,
                remote,
                engine,
                options,
                page_permits,
                peers: Mutex::default(),
            }),
        })
    }

    /// Serves on the current tokio runtime until `quit` is set, and then leaves any match.
    pub(crate) async fn run(self, quit: &AtomicBool) -> Result<(), ServerError> {
        let routes = Router::new()
            .route("/ws", get(open_socket))
            // The page asks for this list, but the server's recordings are not relayed.
            .route("/recordings", get(async || r#"{"recordings":[]}"#))
            .with_state(self.state.clone())
            .merge(page::routes(page::Assets::default()))
            .layer(middleware::from_fn(guard));
        let server = tokio::spawn(LocalServer { port: self.port, routes }.run());
        while !quit.load(Ordering::Relaxed) {
            tokio::time::sleep(QUIT_POLL_INTERVAL).await;
        }
        server.abort();
        let peers = std::mem::take(&mut *self.state.peers.lock());
        for peer in peers {
            peer.quit.store(true, Ordering::Relaxed);
            let _ = peer.task.await;
        }
        Ok(())
    }
}

async fn open_socket(State(state): State<Arc<ProxyState>>, upgrade: WebSocketUpgrade) -> Response {
    let Ok(permit) = state.page_permits.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, "Too many pages are open.\n").into_response();
    };
    upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(async move |page| {
        relay_page(page, state).await;
        drop(permit);
    })
}

/// The page's half of the relay. It ends when either side has gone.
async fn relay_page(mut page: WebSocket, state: Arc<ProxyState>) -> Option<()> {
    let (to_server, requests) = mpsc::sync_channel(BACKLOG);
    let (to_page, mut replies) = tokio::sync::mpsc::channel(BACKLOG);
    tokio::task::spawn_blocking(move || state.relay_server(&requests, &to_page));
    loop {
        tokio::select! {
            reply = replies.recv() => page.send(Message::text(reply?.to_string())).await.ok()?,
            request = page.recv() => if let Message::Text(text) = request?.ok()? {
                to_server.try_send(serde_json::from_str(&text).ok()?).ok()?;
            },
        }
    }
}

impl ProxyState {
    /// The server's half of the relay, which blocks. It ends when either side has gone.
    fn relay_server(
        &self,
        requests: &mpsc::Receiver<Value>,
        replies: &tokio::sync::mpsc::Sender<Value>,
    ) -> Option<()> {
        let mut server = self.remote.server.open_socket().ok()?;
        server.get_ref().tcp().set_read_timeout(Some(READ_TIMEOUT)).ok()?;
        let url = self.remote.server.url();
        replies.blocking_send(json!(Reply::Relayed { url: &url })).ok()?;
        while !replies.is_closed() {
            for mut request in requests.try_iter() {
                if request["type"] == "hello" {
                    let Greeting { key, invite, .. } = &self.remote.greeting;
                    let invite = request["invite"].as_str().or(invite.as_deref());
                    let slot = &request["slot"];
                    request = json!({
                        "type": "hello",
                        "key": key,
                        "slot": slot,
                        "invite": invite,
                        "native": true,
                    });
                }
                server.send(tungstenite::Message::text(request.to_string())).ok()?;
            }
            let Some(tungstenite::Message::Text(text)) = try_read(&mut server).ok()? else {
                continue;
            };
            let reply: Value = serde_json::from_str(&text).ok()?;
            let address = match reply["type"].as_str()? {
                "booked" => reply["address"].as_str(),
                "watching" => reply["watch"].as_str(),
                // A match is shown by its peer's page, and never by this one.
                "match" | "status" => continue,
                _ => None,
            };
            let reply = match address.map(|address| self.follow(address)) {
                None => reply,
                Some(Ok(onward)) => onward,
                Some(Err(reason)) => json!({ "type": "refused", "reason": reason.to_string() }),
            };
            replies.blocking_send(reply).ok()?;
        }
        None
    }

    /// The reply that sends the page to the match with this address.
    fn follow(&self, address: &str) -> anyhow::Result<Value> {
        Ok(match WayIn::read(address)? {
            WayIn::Peer(address) => json!(Reply::Moved { port: self.join_match(&address)? }),
            WayIn::Views(link) => json!(Reply::HandedOver { url: &link.url(&self.remote.server) }),
        })
    }

    /// Joins a match, and returns the port of its page.
    fn join_match(&self, address: &JoinAddress) -> anyhow::Result<u16> {
        let mut peers = self.peers.lock();
        peers.retain(|peer| !peer.task.is_finished());
        ensure!(peers.len() < MAX_MATCHES, "this client is in {MAX_MATCHES} matches already");

        // The port comes first, so that a failure to bind it does not take a seat and abandon it.
        let page = PeerPage::bind((self.address.ip(), 0).into())?;
        let client = Client::connect(&self.engine, address, (), self.options.clone())?;
        tracing::info!("joined match {} on {}", address.match_name, address.server());

        let port = page.port.address.port();
        let quit = Arc::new(AtomicBool::new(false));
        let playing = page.run(client, quit.clone());
        let task = tokio::spawn(async {
            if let Err(error) = playing.await {
                tracing::error!("{error}");
            }
        });
        peers.push(RunningPeer { quit, task });
        Ok(port)
    }
}

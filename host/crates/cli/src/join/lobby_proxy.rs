//! A server's lobby, shown on a player's own machine. The page's messages are passed to the server
//! and back, and each seat that comes of them is played by a `peer`, whose page the browser is sent
//! to.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use parking_lot::Mutex;
use retick_lobby::protocol::Greeting;
use retick_net::quic::{Client, ClientOptions, JoinAddress};
use retick_script::Engine;
use retick_server::ServerError;
use retick_server::http::local::{LocalServer, Port, guard};
use retick_server::http::page;
use retick_server::http::page_socket::MAX_MESSAGE_BYTES;
use retick_tls::trust::Secured;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::page::PeerPage;

const MAX_PAGES: usize = 16;
const MAX_MATCHES: usize = 16;

/// The most messages on their way, in each direction.
const BACKLOG: usize = 64;

/// The longest that a message from the page waits while the server is silent.
const TURN: Duration = Duration::from_millis(25);

pub type Socket = tungstenite::WebSocket<Box<dyn Wire>>;

/// A connection to a server, with or without TLS.
pub trait Wire: Read + Write + Send {
    fn socket(&self) -> &TcpStream;
}

impl Wire for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Wire for Secured<TcpStream> {
    fn socket(&self) -> &TcpStream {
        &self.sock
    }
}

/// The server whose lobby is shown.
pub struct Remote {
    pub url: String,
    /// It takes the place of the page's, as the player's identity is kept here.
    pub greeting: Greeting,
    pub dial: Box<dyn Fn() -> Option<Socket> + Send + Sync>,
}

pub struct LobbyProxy {
    pub port: Port,
    site: Arc<ProxyState>,
}

struct ProxyState {
    address: SocketAddr,
    remote: Remote,
    engine: Engine,
    options: ClientOptions,
    places: Arc<Semaphore>,
    /// Each with the flag that makes it quit.
    peers: Mutex<Vec<(Arc<AtomicBool>, JoinHandle<()>)>>,
}

impl LobbyProxy {
    pub fn bind(
        address: SocketAddr,
        remote: Remote,
        engine: Engine,
        options: ClientOptions,
    ) -> Result<Self, ServerError> {
        let port = Port::bind(address)?;
        if !address.ip().is_loopback() {
            tracing::warn!("anyone who can reach {address} can play as you");
        }
        let address = port.address;
        let places = Arc::new(Semaphore::new(MAX_PAGES));
        Ok(Self {
            port,
            site: Arc::new(ProxyState {
                address,
                remote,
                engine,
                options,
                places,
                peers: Mutex::default(),
            }),
        })
    }

    /// Serves on the current tokio runtime until `quit` is set, and then leaves any match.
    pub async fn run(self, quit: &AtomicBool) -> Result<(), ServerError> {
        let routes = Router::new()
            .route("/ws", get(socket))
            .route("/recordings", get(async || r#"{"recordings":[]}"#))
            .with_state(self.site.clone())
            .merge(page::routes(page::Assets::default()))
            .layer(middleware::from_fn(guard));
        let server = tokio::spawn(LocalServer { port: self.port, routes }.run());
        while !quit.load(Ordering::Relaxed) {
            tokio::time::sleep(4 * TURN).await;
        }
        server.abort();
        let peers = std::mem::take(&mut *self.site.peers.lock());
        for (quit, peer) in peers {
            quit.store(true, Ordering::Relaxed);
            let _ = peer.await;
        }
        Ok(())
    }
}

async fn socket(State(site): State<Arc<ProxyState>>, upgrade: WebSocketUpgrade) -> Response {
    let Ok(place) = site.places.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, "Too many pages are open.\n").into_response();
    };
    upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(async move |page| {
        pass_on(page, site).await;
        drop(place);
    })
}

/// The page's half of the relay. It ends when either side has gone.
async fn pass_on(mut page: WebSocket, site: Arc<ProxyState>) -> Option<()> {
    let (up, requests) = mpsc::sync_channel(BACKLOG);
    let (down, mut replies) = tokio::sync::mpsc::channel(BACKLOG);
    tokio::task::spawn_blocking(move || site.relay(&requests, &down));
    loop {
        tokio::select! {
            reply = replies.recv() => page.send(Message::text(reply?.to_string())).await.ok()?,
            request = page.recv() => if let Message::Text(text) = request?.ok()? {
                up.try_send(serde_json::from_str(&text).ok()?).ok()?;
            },
        }
    }
}

impl ProxyState {
    /// The server's half.
    fn relay(
        &self,
        requests: &mpsc::Receiver<Value>,
        replies: &tokio::sync::mpsc::Sender<Value>,
    ) -> Option<()> {
        let mut server = (self.remote.dial)()?;
        server.get_ref().socket().set_read_timeout(Some(TURN)).ok()?;
        replies.blocking_send(json!({ "type": "relayed", "url": self.remote.url })).ok()?;
        while !replies.is_closed() {
            for mut request in requests.try_iter() {
                if request["type"] == "hello" {
                    let Greeting { key, invite, .. } = &self.remote.greeting;
                    let invite = request["invite"].as_str().or(invite.as_deref());
                    let slot = &request["slot"];
                    request = json!({ "type": "hello", "key": key, "slot": slot, "invite": invite, "native": true });
                }
                server.send(tungstenite::Message::text(request.to_string())).ok()?;
            }
            let reply: Value = match server.read() {
                Ok(tungstenite::Message::Text(text)) => serde_json::from_str(&text).ok()?,
                Ok(_) => continue,
                Err(tungstenite::Error::Io(error))
                    if matches!(
                        error.kind(),
                        ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
                    ) =>
                {
                    continue;
                }
                Err(_) => return None,
            };
            let address = match reply["type"].as_str()? {
                "booked" => reply["address"].as_str(),
                "watching" => reply["watch"].as_str(),
                "match" | "status" => continue,
                _ => None,
            };
            let reply = match address.map(|address| self.take(address)) {
                None => reply,
                Some(Ok(port)) => json!({ "type": "moved", "port": port }),
                Some(Err(reason)) => json!({ "type": "refused", "reason": reason.to_string() }),
            };
            replies.blocking_send(reply).ok()?;
        }
        None
    }

    /// Joins a match, and gives the port of its page.
    fn take(&self, address: &str) -> Result<u16, Box<dyn std::error::Error>> {
        let mut peers = self.peers.lock();
        peers.retain(|(_, peer)| !peer.is_finished());
        if peers.len() >= MAX_MATCHES {
            return Err(format!("this client is in {MAX_MATCHES} matches already").into());
        }
        let address = address.parse::<JoinAddress>()?;
        let page = PeerPage::bind((self.address.ip(), 0).into())?;
        let client = Client::connect(&self.engine, &address, (), self.options.clone())?;
        tracing::info!("joined match {} on {}", address.match_name, address.server());
        let port = page.port.address.port();
        let quit = Arc::new(AtomicBool::new(false));
        let played = page.run(client, quit.clone());
        peers.push((
            quit,
            tokio::spawn(async {
                _ = played.await.inspect_err(|error| tracing::error!("{error}"))
            }),
        ));
        Ok(port)
    }
}

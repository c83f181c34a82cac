//! A peer's own page: the server's page and protocol, with views from the peer's copy of the match.
//!
//! The `match_thread` runs the match. The WebSockets here pass views out and controls in.

mod match_thread;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use axum::extract::{State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use axum::{Router, middleware};
use retick_core::log::Seat;
use retick_net::quic::Client;
use retick_server::ServerError;
use retick_server::http::local::{LocalServer, Port, guard};
use retick_server::http::page_socket::{Closed, Next, PageSocket, SocketAcceptor, Traffic};
use retick_server::http::protocol::{Loading, Reply, Request};
use retick_server::http::{page, protocol};
use retick_server::matches::view::{SceneFeed, Viewer};
use retick_server::matches::{runner, view};
use retick_session::{Controls, Motion};
use tokio::sync::watch;

use super::ending::Ending;

const MAX_PAGES: usize = 16;
const MAX_QUEUED_CONTROLS: usize = 2048;
const MAX_QUEUED_MOTIONS: usize = 16;

/// How long pages get to read why the match ended, before the server stops.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The port of a peer's page.
pub(crate) struct PeerPage {
    pub(crate) port: Port,
    /// Whether the port will also show the next match, should this one be lost.
    shows_next_match: bool,
}

/// What pages are told besides views.
#[derive(Clone, PartialEq)]
enum PageStatus {
    Loading(Loading),
    Ended(String),
    Requeued(String),
}

/// What the WebSockets of all open pages share.
struct PageState {
    acceptor: SocketAcceptor,
    seat: Option<Seat>,
    feed: SceneFeed,
    status: watch::Sender<PageStatus>,
    controls: SyncSender<Controls>,
    motions: SyncSender<Motion>,
    quit: Arc<AtomicBool>,
}

impl PeerPage {
    pub(crate) fn bind(address: SocketAddr) -> Result<Self, ServerError> {
        let port = Port::bind(address)?;
        if !address.ip().is_loopback() {
            tracing::warn!("anyone who can reach {address} can play this seat");
        }
        Ok(Self { port, shows_next_match: false })
    }

    /// A second handle to the port, for [`run`](Self::run) to consume. The first keeps the port
    /// open between matches, so the page's address stays the same.
    pub(crate) fn for_one_match(&self, shows_next_match: bool) -> std::io::Result<Self> {
        Ok(Self { port: self.port.try_clone()?, shows_next_match })
    }

    /// Plays on the current tokio runtime until the connection ends. Setting `quit` leaves the
    /// match.
    pub(crate) async fn run(
        self,
        client: Client,
        quit: Arc<AtomicBool>,
    ) -> Result<Ending, ServerError> {
        let (scenes, feed) = view::channel();
        let (controls, control_receiver) = sync_channel(MAX_QUEUED_CONTROLS);
        let assets = page::Assets::default();
        let status = watch::Sender::new(PageStatus::Loading(Loading::default()));
        let acceptor = SocketAcceptor::new(MAX_PAGES, Traffic::default());
        let (motions, motion_receiver) = sync_channel(MAX_QUEUED_MOTIONS);
        let state = PageState {
            acceptor,
            seat: client.peer().seat(),
            feed,
            status: status.clone(),
            controls,
            motions,
            quit: quit.clone(),
        };
        let routes = Router::new()
            .route("/ws", get(open_socket))
            .with_state(Arc::new(state))
            .merge(page::routes(assets.clone()))
            .layer(middleware::from_fn(guard));
        let server = tokio::spawn(LocalServer { port: self.port, routes }.run());

        let channels = match_thread::PageChannels {
            scenes,
            assets,
            status: status.clone(),
            controls: control_receiver,
            motions: motion_receiver,
            quit,
        };
        let thread =
            std::thread::Builder::new().name("match".into()).stack_size(runner::STACK_BYTES);
        let thread = thread.spawn(move || match_thread::run(client, channels))?;
        let Ok(Ok(ending)) = tokio::task::spawn_blocking(move || thread.join()).await else {
            return Err(std::io::Error::other("the peer has a bug").into());
        };

        status.send_replace(match ending.requeue_reason() {
            Some(why) if self.shows_next_match => PageStatus::Requeued(why.into()),
            _ => PageStatus::Ended(match &ending.reason {
                Ok(retick_session::Closed::Quit) => "you have left the match".into(),
                Ok(reason) => reason.to_string(),
                Err(error) => error.to_string(),
            }),
        });
        // Each page's socket holds a receiver, so the channel closes when the last has gone.
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, status.closed()).await;
        server.abort();
        Ok(ending)
    }
}

async fn open_socket(
    State(state): State<Arc<PageState>>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    state.acceptor.clone().admit(&headers, upgrade, move |socket| async move {
        let mut is_holding = false;
        // A page that closes releases its controls. One that held none must not release another
        // page's.
        if serve(socket, &state, &mut is_holding).await.is_err() && is_holding {
            let _ = state.controls.try_send(Controls::default());
        }
    })
}

async fn serve(
    mut socket: PageSocket,
    state: &PageState,
    is_holding: &mut bool,
) -> Result<(), Closed> {
    let mut status = state.status.subscribe();
    // The first reply tells the page that it is served by a peer, whatever the status is.
    let loading = match &*status.borrow() {
        PageStatus::Loading(loading) => loading.clone(),
        _ => Loading::default(),
    };
    socket.reply(Reply::Peer(&loading)).await?;
    // The match may have ended already, so the loop starts by handling the present status.
    status.mark_changed();
    socket.watch(Some(Viewer::new(state.feed.clone(), state.seat)));
    loop {
        match socket.next(status.changed()).await? {
            Next::Request(Request::Input { held, presses, seen }) => {
                *is_holding = !held.is_empty();
                // The queue fills only while the match stands still.
                let _ = state.controls.try_send(protocol::controls(held, presses, seen));
            }
            Next::Request(Request::Motion { motion }) => {
                let _ = state.motions.try_send(motion.into());
            }
            Next::Request(Request::Leave) => state.quit.store(true, Ordering::Relaxed),
            Next::Request(_) => {}
            Next::Other(_) => {
                let now = status.borrow_and_update().clone();
                match now {
                    PageStatus::Loading(loading) => socket.reply(Reply::Peer(&loading)).await?,
                    // The page connects again, and is answered once there is a match.
                    PageStatus::Requeued(reason) => {
                        return socket.reply(Reply::Requeued { reason: &reason }).await;
                    }
                    PageStatus::Ended(reason) => {
                        // The last view goes out before the message that ends the match.
                        socket.catch_up().await?;
                        socket.reply(Reply::Ended { reason: &reason }).await?;
                        // The page closes the socket once it has read this.
                        socket.watch(None);
                        loop {
                            socket.next(std::future::pending::<()>()).await?;
                        }
                    }
                }
            }
        }
    }
}

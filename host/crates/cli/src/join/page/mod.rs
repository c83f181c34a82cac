//! A peer's own page: the server's page and protocol, with views from the peer's copy of the match.
//!
//! The `player` thread runs the match and draws a `picture` of it. The sockets here pass views out
//! and controls in.

mod picture;
mod player;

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
pub use player::{Ending, ProgressLog, requeued};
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

const MAX_PAGES: usize = 16;
const WAITING_CONTROLS: usize = 2048;
const WAITING_MOTIONS: usize = 16;

/// How long pages have to hear of the end.
const FAREWELL: Duration = Duration::from_secs(1);

/// A port for the page, taken before the seat is.
pub struct PeerPage {
    pub port: Port,
    /// Whether the port will also show the next match, should this one be lost.
    stays: bool,
}

/// What pages are told besides views.
#[derive(Clone, PartialEq)]
enum PageStatus {
    Loading(Loading),
    Ended(String),
    Requeued(String),
}

struct PageState {
    gate: SocketAcceptor,
    seat: Option<Seat>,
    feed: SceneFeed,
    bulletin: watch::Sender<PageStatus>,
    controls: SyncSender<Controls>,
    motions: SyncSender<Motion>,
    quit: Arc<AtomicBool>,
}

impl PeerPage {
    pub fn bind(address: SocketAddr) -> Result<Self, ServerError> {
        let port = Port::bind(address)?;
        if !address.ip().is_loopback() {
            tracing::warn!("anyone who can reach {address} can play this seat");
        }
        Ok(Self { port, stays: false })
    }

    /// The same port, for one match. It `stays` if it is to show the next, should that one be lost.
    pub fn lend(&self, stays: bool) -> std::io::Result<Self> {
        Ok(Self { port: self.port.try_clone()?, stays })
    }

    /// Plays on the current tokio runtime until the connection ends. Setting `quit` leaves the
    /// match.
    pub async fn run(self, client: Client, quit: Arc<AtomicBool>) -> Result<Ending, ServerError> {
        let (outlet, feed) = view::channel();
        let (controls, inbox) = sync_channel(WAITING_CONTROLS);
        let assets = page::Assets::default();
        let bulletin = watch::Sender::new(PageStatus::Loading(Loading::default()));
        let gate = SocketAcceptor::new(MAX_PAGES, Traffic::default());
        let (motions, moved) = sync_channel(WAITING_MOTIONS);
        let site = PageState {
            gate,
            seat: client.peer().seat(),
            feed,
            bulletin: bulletin.clone(),
            controls,
            motions,
            quit: quit.clone(),
        };
        let routes = Router::new()
            .route("/ws", get(socket))
            .with_state(Arc::new(site))
            .merge(page::routes(assets.clone()))
            .layer(middleware::from_fn(guard));
        let server = tokio::spawn(LocalServer { port: self.port, routes }.run());

        let wiring = player::Wiring {
            outlet,
            assets,
            bulletin: bulletin.clone(),
            inbox,
            motions: moved,
            quit,
        };
        let thread =
            std::thread::Builder::new().name("match".into()).stack_size(runner::STACK_BYTES);
        let thread = thread.spawn(move || player::run(client, wiring))?;
        let ending =
            tokio::task::spawn_blocking(move || thread.join()).await.ok().and_then(Result::ok);
        let ending = ending.ok_or_else(|| std::io::Error::other("the peer has a bug"))?;
        let reason =
            ending.reason.as_ref().map_or_else(ToString::to_string, |reason| match reason {
                retick_session::Closed::Quit => "you have left the match".into(),
                reason => reason.to_string(),
            });
        bulletin.send_replace(match ending.requeued().filter(|_| self.stays) {
            Some(why) => PageStatus::Requeued(why.into()),
            None => PageStatus::Ended(reason),
        });
        let _ = tokio::time::timeout(FAREWELL, bulletin.closed()).await;
        server.abort();
        Ok(ending)
    }
}

async fn socket(
    State(site): State<Arc<PageState>>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    site.gate.clone().admit(&headers, upgrade, move |link| async move {
        let mut is_holding = false;
        if serve(link, &site, &mut is_holding).await.is_err() && is_holding {
            let _ = site.controls.try_send(Controls::default());
        }
    })
}

async fn serve(
    mut link: PageSocket,
    site: &PageState,
    is_holding: &mut bool,
) -> Result<(), Closed> {
    let mut bulletin = site.bulletin.subscribe();
    let first = bulletin.borrow().clone();
    link.reply(Reply::Peer(&if let PageStatus::Loading(loading) = first {
        loading
    } else {
        Loading::default()
    }))
    .await?;
    bulletin.mark_changed();
    link.watch(Some(Viewer::new(site.feed.clone(), site.seat)));
    loop {
        match link.next(bulletin.changed()).await? {
            Next::Request(Request::Input { held, presses, seen }) => {
                *is_holding = !held.is_empty();
                // The queue fills only while the match stands still.
                let _ = site.controls.try_send(protocol::controls(held, presses, seen));
            }
            Next::Request(Request::Motion { motion }) => _ = site.motions.try_send(motion.into()),
            Next::Request(Request::Leave) => site.quit.store(true, Ordering::Relaxed),
            Next::Request(_) => {}
            Next::Other(_) => {
                let now = bulletin.borrow_and_update().clone();
                match now {
                    PageStatus::Loading(loading) => link.reply(Reply::Peer(&loading)).await?,
                    // The page connects again, and is answered once there is a match.
                    PageStatus::Requeued(reason) => {
                        return link.reply(Reply::Requeued { reason: &reason }).await;
                    }
                    PageStatus::Ended(reason) => {
                        link.catch_up().await?;
                        link.reply(Reply::Ended { reason: &reason }).await?;
                        // The page closes the socket once it has read this.
                        link.watch(None);
                        loop {
                            link.next(std::future::pending::<()>()).await?;
                        }
                    }
                }
            }
        }
    }
}

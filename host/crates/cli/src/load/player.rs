//! One simulated player. It queues as a page does. If it is to be a peer, that then takes over the
//! page's seat, as when a person presses Native.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use retick_client::online::page_input::input_request;
use retick_core::content::Content;
use retick_core::log::{Frame, Seat};
use retick_net::PeerNews;
use retick_net::quic::{Client, ClientOptions, JoinAddress, dummy};
use retick_script::Engine;
use retick_session::{Closed, Controls};
use retick_sim::{ControlKind, SeededInputs};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout_at};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use tungstenite::Message;
use tungstenite::protocol::WebSocketConfig;

use super::LoadState;
use super::target::Target;

/// A page sends its controls as often as a screen is drawn.
const INPUT_INTERVAL: Duration = Duration::from_millis(16);
const RETRY_DELAY: Duration = Duration::from_secs(1);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// How a player plays its seat. A `Peer` only sends and receives, and a `FullPeer` also simulates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlayerKind {
    Page,
    Peer,
    FullPeer,
}

/// A player, who queues and plays again and again until the run ends.
pub(crate) struct Player {
    state: Arc<LoadState>,
    kind: PlayerKind,
    number: u32,
    /// The files that a peer has fetched, which it keeps from match to match.
    files: Content,
}

/// The part of the page's protocol that a player needs.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Reply {
    Queued {
        full: bool,
    },
    ReadyCheck,
    Referred {
        url: String,
        ticket: String,
    },
    Seated {
        play: String,
    },
    Match(Setup),
    Ended,
    Refused {
        reason: String,
    },
    Dismissed {
        reason: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Setup {
    controls: Vec<Control>,
    map: Terrain,
}

#[derive(Deserialize)]
struct Control {
    kind: ControlKind,
}

#[derive(Deserialize)]
struct Terrain {
    size: [f32; 2],
}

/// Stands in for a browser's WebSocket.
struct Page {
    server: Target,
    socket: WebSocketStream<TcpStream>,
    /// The frame of the latest view.
    frame: Frame,
}

/// A page that shows a match.
struct SeatedPage {
    page: Page,
    /// The join address of its seat.
    address: String,
    inputs: SeededInputs,
}

impl Player {
    pub(crate) fn new(state: Arc<LoadState>, kind: PlayerKind, number: u32) -> Self {
        Self { state, kind, number, files: Content::default() }
    }

    pub(crate) async fn run(mut self, arrival: Instant) {
        sleep_until(arrival).await;
        while Instant::now() < self.state.end {
            if let Err(why) = self.play_once().await {
                self.state.record_failure(&why);
                sleep_until(self.state.end.min(Instant::now() + RETRY_DELAY)).await;
            }
        }
    }

    /// Queues, and plays one match.
    async fn play_once(&mut self) -> Result<()> {
        let state = self.state.clone();
        let Ok(seated) = timeout_at(state.end, self.queue()).await else { return Ok(()) };
        let Some(SeatedPage { mut page, address, inputs }) = seated? else { return Ok(()) };
        let nth = state.seats.fetch_add(1, Relaxed);
        // From a half to one and a half times as long, so that they do not all go at once. Steps of
        // the golden ratio spread evenly over that range.
        let stay = state.stay.map(|stay| stay.mul_f64(0.5 + (nth as f64 * 0.618).fract()));
        let until = stay.map_or(state.end, |stay| state.end.min(Instant::now() + stay));
        if self.kind == PlayerKind::Page {
            return match timeout_at(until, page.play(&state, &inputs)).await {
                Ok(ended) => ended,
                Err(_) => page.leave().await,
            };
        }
        let mut address = state.target.join_address(&address)?;
        // A peer that followed the referral by itself would go to whatever host that names.
        if page.server != state.target {
            let referral = dummy::referral(&address)
                .await?
                .context("a peer was not told where its match is")?;
            address = state.target.join_address(&referral)?;
        }
        let peer = self.play_as_peer(address, inputs.clone(), until);
        let mut peer = std::pin::pin!(peer);
        // The page plays on until the peer has the seat, and is then closed.
        let closed = tokio::select! {
            closed = &mut peer => page.leave().await.and(closed),
            ended = page.play(&state, &inputs) => {
                drop(page);
                ended.and(peer.await)
            }
        };
        match closed? {
            Closed::Quit | Closed::Ended => Ok(()),
            reason => bail!("a peer: {reason}"),
        }
    }

    /// Queues until the page shows a match. Returns `None` if the match ends before that.
    async fn queue(&self) -> Result<Option<SeatedPage>> {
        let LoadState { target, key, variant, .. } = &*self.state;
        let mut page = Page::open(*target).await?;
        page.send(json!({ "type": "hello", "key": format!("{key}-{}", self.number) })).await?;
        let name = format!("Load {}", self.number + 1);
        page.send(json!({ "type": "play", "name": name, "variant": variant })).await?;
        let mut address = String::new();
        loop {
            match page.read(&self.state).await? {
                Reply::Queued { full } => {
                    self.state.told_full.fetch_add(full.into(), Relaxed);
                }
                Reply::ReadyCheck => page.send(json!({ "type": "ready", "ready": true })).await?,
                Reply::Referred { url, ticket } => {
                    let node = target.node(&url)?;
                    page = Page::open(node).await?;
                    self.state.nodes().insert(node);
                    page.send(json!({ "type": "resume", "token": ticket })).await?;
                }
                Reply::Seated { play } => address = play,
                Reply::Match(Setup { controls, map }) => {
                    let kinds = controls.iter().map(|control| control.kind).collect();
                    let inputs = SeededInputs::for_one(kinds, map.size, self.number.into());
                    return Ok(Some(SeatedPage { page, address, inputs }));
                }
                Reply::Ended => return Ok(None),
                _ => {}
            }
        }
    }

    async fn play_as_peer(
        &mut self,
        address: JoinAddress,
        inputs: SeededInputs,
        until: Instant,
    ) -> Result<Closed> {
        let state = self.state.clone();
        let controls_at = move |frame| {
            state.peer_frames.fetch_add(1, Relaxed);
            controls(&inputs, frame)
        };
        if self.kind == PlayerKind::FullPeer
            && let Some(engine) = self.state.engine.clone()
        {
            // A simulating client blocks, so it gets a thread of its own.
            tokio::task::spawn_blocking(move || simulate(&engine, &address, controls_at, until))
                .await?
        } else {
            Ok(dummy::play(&address, &mut self.files, controls_at, sleep_until(until)).await?)
        }
    }
}

fn simulate(
    engine: &Engine,
    address: &JoinAddress,
    controls_at: impl Fn(Frame) -> Controls,
    until: Instant,
) -> Result<Closed> {
    let mut client = Client::connect(engine, address, (), ClientOptions::default())?;
    while let Some(left) = until.checked_duration_since(Instant::now()) {
        client.wait(left);
        for news in client.update()? {
            match news {
                // Controls are refused during an outage, which does no harm.
                PeerNews::Confirmed { frame, .. } => {
                    let _ = client.handle_controls(&controls_at(frame));
                }
                PeerNews::Desync { .. } => bail!("a peer went out of sync"),
                PeerNews::Closed(reason) => return Ok(reason),
                _ => {}
            }
        }
    }
    Ok(Closed::Quit)
}

fn controls(inputs: &SeededInputs, frame: Frame) -> Controls {
    let input = inputs.input(Seat(0), frame);
    Controls::from(input)
}

impl Page {
    async fn open(target: Target) -> Result<Self> {
        let stream = TcpStream::connect(target.address()).await.context("cannot connect")?;
        stream.set_nodelay(true)?;
        // The default buffer would take much memory with thousands of pages.
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let url = format!("ws://{}/ws", target.address());
        let (socket, _) = client_async_with_config(url, stream, Some(config))
            .await
            .context("cannot open a WebSocket")?;
        Ok(Self { server: target, socket, frame: Frame(0) })
    }

    /// Returns when it no longer has its seat.
    async fn play(&mut self, state: &LoadState, inputs: &SeededInputs) -> Result<()> {
        let mut screen = interval(INPUT_INTERVAL);
        let mut drawn = Frame(0);
        // A browser does not make up for the screens that it has missed either.
        screen.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            tokio::select! {
                message = self.socket.next() => {
                    if let Reply::Ended = self.handle_message(message, state).await? {
                        return Ok(());
                    }
                }
                _ = screen.tick() => {
                    drawn = drawn.next();
                    self.send_controls(controls(inputs, drawn)).await?;
                }
            }
        }
    }

    async fn send_controls(&mut self, controls: Controls) -> Result<()> {
        self.send(input_request(&controls, self.frame)).await
    }

    /// Gives the seat up, and reads on until the server closes its side.
    async fn leave(mut self) -> Result<()> {
        self.send(json!({ "type": "leave" })).await?;
        self.socket.close(None).await?;
        let closed = async { while let Some(Ok(_)) = self.socket.next().await {} };
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, closed).await;
        Ok(())
    }

    async fn read(&mut self, state: &LoadState) -> Result<Reply> {
        let message = self.socket.next().await;
        self.handle_message(message, state).await
    }

    /// Acknowledges a view, and turns a refusal or a closed socket into an error.
    async fn handle_message(
        &mut self,
        message: Option<tungstenite::Result<Message>>,
        state: &LoadState,
    ) -> Result<Reply> {
        match message.context("the server closed a WebSocket")?.context("a WebSocket failed")? {
            Message::Text(text) => {
                match serde_json::from_str(&text).context("the server answered badly")? {
                    Reply::Refused { reason } | Reply::Dismissed { reason } => {
                        bail!("refused by the server: {reason}")
                    }
                    reply => return Ok(reply),
                }
            }
            Message::Binary(view) => {
                // A view starts with its frame, and the rest is not needed.
                let (frame, _) =
                    postcard::take_from_bytes(&view).map_err(|_| anyhow!("a view is malformed"))?;
                self.frame = frame;
                state.views.fetch_add(1, Relaxed);
                self.send(json!({ "type": "ack" })).await?;
            }
            Message::Close(Some(frame)) => bail!("the server closed a WebSocket: {}", frame.reason),
            _ => {}
        }
        Ok(Reply::Other)
    }

    async fn send(&mut self, request: Value) -> Result<()> {
        self.socket.send(Message::text(request.to_string())).await.context("a WebSocket failed")
    }
}

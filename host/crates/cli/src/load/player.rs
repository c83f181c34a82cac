//! One made-up player. It queues as a page does, and a peer then takes its seat over, as when
//! Native is pressed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use retick_core::content::Content;
use retick_core::log::{Action, Frame, Seat};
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
const INPUT_EVERY: Duration = Duration::from_millis(16);
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Page,
    Peer,
    FullPeer,
}

pub struct Player {
    crowd: Arc<LoadState>,
    kind: Kind,
    number: u32,
    files: Content,
}

/// What a player heeds of all that a page is told.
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

struct Page {
    server: Target,
    socket: WebSocketStream<TcpStream>,
    /// That of the latest view.
    frame: Frame,
}

impl Player {
    pub fn new(crowd: Arc<LoadState>, kind: Kind, number: u32) -> Self {
        Self { crowd, kind, number, files: Content::default() }
    }

    pub async fn run(mut self, arrival: Instant) {
        sleep_until(arrival).await;
        while Instant::now() < self.crowd.end {
            if let Err(why) = self.visit().await {
                self.crowd.fail(&why);
                sleep_until(self.crowd.end.min(Instant::now() + RETRY)).await;
            }
        }
    }

    /// Queues, and plays one match.
    async fn visit(&mut self) -> Result<()> {
        let crowd = self.crowd.clone();
        let Ok(seated) = timeout_at(crowd.end, self.queue()).await else { return Ok(()) };
        let Some((mut page, address, hands)) = seated? else { return Ok(()) };
        let nth = crowd.seats.fetch_add(1, Relaxed);
        // From a half to one and a half times as long, so that they do not all go at once.
        let stay = crowd.stay.map(|stay| stay.mul_f64(0.5 + (nth as f64 * 0.618).fract()));
        let until = stay.map_or(crowd.end, |stay| crowd.end.min(Instant::now() + stay));
        if self.kind == Kind::Page {
            return match timeout_at(until, page.play(&crowd, &hands)).await {
                Ok(ended) => ended,
                Err(_) => page.leave().await,
            };
        }
        let mut address = crowd.target.join_address(&address)?;
        // A peer that followed the referral by itself would go to whatever host that names.
        if page.server != crowd.target {
            let referral = dummy::referral(&address)
                .await?
                .context("a peer was not told where its match is")?;
            address = crowd.target.join_address(&referral)?;
        }
        let peer = self.peer(address, hands.clone(), until);
        let mut peer = std::pin::pin!(peer);
        // The page plays on until the peer has the seat, and is then closed.
        let closed = tokio::select! {
            closed = &mut peer => page.leave().await.and(closed),
            ended = page.play(&crowd, &hands) => {
                drop(page);
                ended.and(peer.await)
            }
        };
        match closed? {
            Closed::Quit | Closed::Ended => Ok(()),
            reason => bail!("a peer: {reason}"),
        }
    }

    /// Gives the page once it shows a match, with the join address of its seat. The match may also
    /// end before that.
    async fn queue(&self) -> Result<Option<(Page, String, SeededInputs)>> {
        let LoadState { target, key, variant, .. } = &*self.crowd;
        let mut page = Page::open(*target).await?;
        page.send(json!({ "type": "hello", "key": format!("{key}-{}", self.number) })).await?;
        page.send(json!({ "type": "play", "name": format!("Load {}", self.number + 1), "variant": variant })).await?;
        let mut address = String::new();
        loop {
            match page.read(&self.crowd).await? {
                Reply::Queued { full } => _ = self.crowd.told_full.fetch_add(full.into(), Relaxed),
                Reply::ReadyCheck => page.send(json!({ "type": "ready", "ready": true })).await?,
                Reply::Referred { url, ticket } => {
                    let node = target.node(&url)?;
                    page = Page::open(node).await?;
                    self.crowd.nodes().insert(node);
                    page.send(json!({ "type": "resume", "token": ticket })).await?;
                }
                Reply::Seated { play } => address = play,
                Reply::Match(Setup { controls, map }) => {
                    let kinds = controls.iter().map(|control| control.kind).collect();
                    return Ok(Some((
                        page,
                        address,
                        SeededInputs::for_one(kinds, map.size, self.number.into()),
                    )));
                }
                Reply::Ended => return Ok(None),
                _ => {}
            }
        }
    }

    async fn peer(
        &mut self,
        address: JoinAddress,
        hands: SeededInputs,
        until: Instant,
    ) -> Result<Closed> {
        let crowd = self.crowd.clone();
        let hands = move |frame| {
            crowd.peer_frames.fetch_add(1, Relaxed);
            controls(&hands, frame)
        };
        match self.crowd.engine.clone().filter(|_| self.kind == Kind::FullPeer) {
            Some(engine) => {
                tokio::task::spawn_blocking(move || simulate(&engine, &address, hands, until))
                    .await?
            }
            None => Ok(dummy::play(&address, &mut self.files, hands, sleep_until(until)).await?),
        }
    }
}

fn simulate(
    engine: &Engine,
    address: &JoinAddress,
    hands: impl Fn(Frame) -> Controls,
    until: Instant,
) -> Result<Closed> {
    let mut client = Client::connect(engine, address, (), ClientOptions::default())?;
    while let Some(left) = until.checked_duration_since(Instant::now()) {
        client.wait(left);
        for news in client.update()? {
            match news {
                // Controls are refused during an outage, which does no harm.
                PeerNews::Confirmed { frame, .. } => _ = client.handle_controls(&hands(frame)),
                PeerNews::Desync { .. } => bail!("a peer went out of sync"),
                PeerNews::Closed(reason) => return Ok(reason),
                _ => {}
            }
        }
    }
    Ok(Closed::Quit)
}

fn controls(hands: &SeededInputs, frame: Frame) -> Controls {
    let input = hands.input(Seat(0), frame);
    Controls::from(input)
}

impl Page {
    async fn open(target: Target) -> Result<Self> {
        let stream = TcpStream::connect(target.address()).await.context("cannot connect")?;
        stream.set_nodelay(true)?;
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let opened =
            client_async_with_config(format!("ws://{}/ws", target.address()), stream, Some(config))
                .await;
        Ok(Self {
            server: target,
            socket: opened.context("cannot open a WebSocket")?.0,
            frame: Frame(0),
        })
    }

    /// Returns when it no longer has its seat.
    async fn play(&mut self, crowd: &LoadState, hands: &SeededInputs) -> Result<()> {
        let mut screen = interval(INPUT_EVERY);
        let mut drawn = Frame(0);
        screen.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            tokio::select! {
                message = self.socket.next() => if let Reply::Ended = self.take(message, crowd).await? {
                    return Ok(());
                },
                _ = screen.tick() => {
                    drawn = drawn.next();
                    let Controls { held, presses, .. } = controls(hands, drawn);
                    let [held, presses] = [held, presses].map(|actions| actions.iter().map(gesture).collect::<Value>());
                    self.send(json!({ "type": "input", "held": held, "presses": presses, "seen": self.frame })).await?;
                }
            }
        }
    }

    /// Gives the seat up, and reads on until the server has heard.
    async fn leave(mut self) -> Result<()> {
        self.send(json!({ "type": "leave" })).await?;
        self.socket.close(None).await?;
        let _ = tokio::time::timeout(RETRY, async {
            while let Some(Ok(_)) = self.socket.next().await {}
        })
        .await;
        Ok(())
    }

    async fn read(&mut self, crowd: &LoadState) -> Result<Reply> {
        let message = self.socket.next().await;
        self.take(message, crowd).await
    }

    async fn take(
        &mut self,
        message: Option<tungstenite::Result<Message>>,
        crowd: &LoadState,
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
                self.frame =
                    postcard::take_from_bytes(&view).map_err(|_| anyhow!("a view is malformed"))?.0;
                crowd.views.fetch_add(1, Relaxed);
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

fn gesture(action: &Action) -> Value {
    json!({ "control": action.control, "at": action.at.to_units(), "origin": action.origin.map(|it| it.to_units()) })
}

//! The thread that plays one recording to one page.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::Cinema;
use super::projector::Projector;
use super::reel::Reel;
use crate::log::Frame;
use crate::server::members::Asker;
use crate::server::page::Assets;
use crate::server::protocol::AssetLink;
use crate::server::runner::STACK_BYTES;
use crate::server::view::{self, Feed, Outlet, Results, Stage};
use crate::text::printable;

const SLOWEST: f32 = 0.25;
const FASTEST: f32 = 8.0;

/// About 30 scenes a second, whatever the speed.
const SCENE: Duration = Duration::from_millis(33);

/// How often a long seek says how far it has come, and a machine that cannot keep up shows a scene.
const PROGRESS: Duration = Duration::from_millis(200);

/// A forgotten tab gives up its place after this long.
const MAX_PAUSE_MINUTES: u64 = 15;

/// What a page asks of its showing. Whatever it leaves out stays as it is.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Order {
    /// The page's own count, which comes back in [`Playback`].
    number: u32,
    playing: Option<bool>,
    speed: Option<f32>,
    seek: Option<Frame>,
    /// Goes on past the frame at which the recording is out of sync.
    #[serde(rename = "carryOn")]
    carry_on: bool,
}

/// How a showing stands. It is sent at each change, and not for each frame that plays.
#[derive(Clone, Serialize)]
pub struct Playback {
    /// The number of the latest order.
    order: u32,
    playing: bool,
    speed: f32,
    /// Where an unfinished seek is going.
    pub seeking: Option<Frame>,
    frame: Frame,
    /// That of the state at `frame`.
    checksum: String,
    end: Frame,
    /// Why the recording ends before its match did.
    flaw: Option<String>,
    /// Whether it has stopped because the next frame is out of sync.
    stuck: bool,
}

#[derive(Clone)]
pub enum News {
    Loading,
    Playback(Playback),
    /// The thread is ending, for a reason that the watcher may read.
    Over(String),
}

/// The thread ends when `orders` is dropped.
pub struct Showing {
    pub orders: Sender<Order>,
    pub news: watch::Receiver<News>,
    pub feed: Feed,
}

impl Showing {
    /// It begins paused at frame 0. The thread holds `place` to its end.
    pub(super) fn spawn(
        cinema: Arc<Cinema>,
        asker: Asker,
        name: String,
        place: OwnedSemaphorePermit,
    ) -> std::io::Result<Self> {
        static SHOWINGS: AtomicU64 = AtomicU64::new(1);
        let number = SHOWINGS.fetch_add(1, Ordering::Relaxed);
        let ((orders, inbox), (teller, news), (outlet, feed)) =
            (channel(), watch::channel(News::Loading), view::channel());
        std::thread::Builder::new().name(format!("replay-{number}")).stack_size(STACK_BYTES).spawn(move || {
            let assets = Assets::default();
            cinema.assets().insert(number, assets.clone());
            let run = || Deck::new(&cinema, cinema.shelf.load(asker, &name)?, &assets, outlet, &teller)?.run(&inbox);
            let result = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err("the server has a bug".into()));
            cinema.assets().remove(&number);
            if let Err(error) = result {
                teller.send_replace(News::Over(printable(&error.to_string(), 1000)));
            }
            drop(place);
        })?;
        Ok(Self { orders, news, feed })
    }
}

/// A projector, paced and steered.
struct Deck<'a> {
    projector: Projector,
    stage: Stage,
    outlet: Outlet,
    assets: Assets,
    teller: &'a watch::Sender<News>,
    order: u32,
    playing: bool,
    speed: f32,
    seeking: Option<Frame>,
    /// When the next frame is to run.
    due: Instant,
    /// The frame of the last scene.
    shown: Frame,
    /// When the page was last sent a scene or word of a seek.
    heard: Instant,
}

impl<'a> Deck<'a> {
    fn new(
        cinema: &Cinema,
        reel: Reel,
        assets: &Assets,
        outlet: Outlet,
        teller: &'a watch::Sender<News>,
    ) -> Result<Self, Box<dyn Error>> {
        let projector = Projector::new(cinema.engine()?, reel)?;
        Ok(Self {
            stage: new_stage(&outlet, assets, &projector.game),
            projector,
            outlet,
            assets: assets.clone(),
            teller,
            order: 0,
            playing: false,
            speed: 1.0,
            seeking: None,
            due: Instant::now(),
            shown: Frame(0),
            heard: Instant::now(),
        })
    }

    /// Orders are read between any two frames, and all that wait are taken before the next runs.
    fn run(mut self, orders: &Receiver<Order>) -> Result<(), Box<dyn Error>> {
        self.tell()?;
        loop {
            let wait = match (self.seeking, self.playing) {
                (Some(_), _) => Duration::ZERO,
                (None, true) => self.due.saturating_duration_since(Instant::now()),
                (None, false) => Duration::from_secs(60 * MAX_PAUSE_MINUTES),
            };
            match (orders.recv_timeout(wait), self.seeking) {
                (Ok(order), _) => self.obey(&order)?,
                (Err(RecvTimeoutError::Disconnected), _) => return Ok(()),
                (Err(RecvTimeoutError::Timeout), Some(target)) => self.seek(target)?,
                (Err(RecvTimeoutError::Timeout), None) if self.playing => self.play()?,
                (Err(RecvTimeoutError::Timeout), None) => {
                    return Err(format!("the recording was closed after a pause of {MAX_PAUSE_MINUTES} minutes").into());
                }
            }
        }
    }

    fn obey(&mut self, order: &Order) -> Result<(), Box<dyn Error>> {
        if self.seeking.is_none() {
            self.show();
        }
        if order.carry_on {
            self.projector.carry_on();
        }
        self.order = order.number;
        self.playing = order.playing.unwrap_or(self.playing);
        self.speed = order.speed.unwrap_or(self.speed).clamp(SLOWEST, FASTEST);
        self.seeking = order.seek.map(|target| target.min(self.projector.end())).or(self.seeking);
        self.due = Instant::now();
        self.tell()
    }

    /// Takes one step of a seek. The stage hears nothing of the frames on the way.
    fn seek(&mut self, target: Frame) -> Result<(), Box<dyn Error>> {
        self.projector.approach(target)?;
        if self.projector.game.frame() < target && self.projector.step()?.is_some() {
            return if self.heard.elapsed() >= PROGRESS { self.tell() } else { Ok(()) };
        }
        // A new stage has no past events, and makes the page start afresh.
        self.stage = new_stage(&self.outlet, &self.assets, &self.projector.game);
        (self.seeking, self.shown, self.due) = (None, self.projector.game.frame(), Instant::now());
        self.tell()
    }

    fn play(&mut self) -> Result<(), Box<dyn Error>> {
        let Some(report) = self.projector.step()? else {
            self.playing = false;
            self.show();
            return self.tell();
        };
        let game = &self.projector.game;
        self.stage.follow(game, || links(&self.assets, game));
        self.stage.note(game.frame(), &report);
        let (length, now) = (game.launch().frame_length().div_f32(self.speed), Instant::now());
        // Time that was lost in a stall is let go.
        self.due = if now > self.due + PROGRESS { now } else { self.due + length };
        if length * game.frame().0.abs_diff(self.shown.0) + length / 2 >= SCENE || now >= self.heard + PROGRESS {
            self.show();
        }
        Ok(())
    }

    fn show(&mut self) {
        let game = &self.projector.game;
        if self.shown != game.frame() {
            self.stage.follow(game, || links(&self.assets, game));
            self.stage.publish(game);
            (self.shown, self.heard) = (game.frame(), Instant::now());
        }
    }

    fn tell(&mut self) -> Result<(), Box<dyn Error>> {
        let Self { order, playing, speed, seeking, .. } = *self;
        let (frame, end, flaw) = (self.projector.game.frame(), self.projector.end(), self.projector.flaw());
        let checksum = self.projector.game.checksum(frame)?.to_string();
        let stuck = self.projector.is_stuck() && seeking.is_none();
        let playback = Playback { order, playing, speed, seeking, frame, checksum, end, flaw, stuck };
        self.teller.send_replace(News::Playback(playback));
        self.heard = Instant::now();
        Ok(())
    }
}

fn new_stage(outlet: &Outlet, assets: &Assets, game: &crate::Match) -> Stage {
    Stage::new(outlet.clone(), game, links(assets, game), Results::Unrated("this is a recording"))
}

fn links(assets: &Assets, game: &crate::Match) -> Vec<AssetLink> {
    let mut links = assets.publish(game.launch(), game.content());
    links.iter_mut().for_each(|link| link.url.insert_str(0, "watch/"));
    links
}

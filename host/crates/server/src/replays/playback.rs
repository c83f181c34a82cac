//! The thread that plays one recording to one page.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use retick_core::log::Frame;
use retick_core::text::printable;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::ReplayState;
use super::indexed_recording::IndexedRecording;
use super::seeker::Seeker;
use crate::http::access::Requester;
use crate::http::page::Assets;
use crate::http::protocol::AssetLink;
use crate::matches::runner::STACK_BYTES;
use crate::matches::view;
use crate::matches::view::{Results, SceneFeed, ScenePublisher, SceneSender};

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
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "typescript", ts(optional_fields))]
#[serde(default)]
pub struct ReplayCommand {
    /// The page's own count, which comes back in [`Playback`].
    number: u32,
    playing: Option<bool>,
    speed: Option<f32>,
    seek: Option<Frame>,
    /// Goes on past the frame at which the recording is out of sync.
    #[serde(rename = "carryOn")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    carry_on: bool,
}

/// How a showing stands. It is sent at each change, and not for each frame that plays.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
pub enum PlaybackEvent {
    Loading,
    Playback(Playback),
    /// The thread is ending, for a reason that the watcher may read.
    Over(String),
}

/// The thread ends when `orders` is dropped.
pub struct PlaybackThread {
    pub orders: Sender<ReplayCommand>,
    pub news: watch::Receiver<PlaybackEvent>,
    pub feed: SceneFeed,
}

impl PlaybackThread {
    /// It begins paused at frame 0. The thread holds `place` to its end.
    pub(super) fn spawn(
        replay_state: Arc<ReplayState>,
        asker: Requester,
        name: String,
        place: OwnedSemaphorePermit,
    ) -> std::io::Result<Self> {
        static SHOWINGS: AtomicU64 = AtomicU64::new(1);
        let number = SHOWINGS.fetch_add(1, Ordering::Relaxed);
        let (orders, inbox) = channel();
        let (teller, news) = watch::channel(PlaybackEvent::Loading);
        let (outlet, feed) = view::channel();
        std::thread::Builder::new()
            .name(format!("replay-{number}"))
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let assets = Assets::default();
                replay_state.assets().insert(number, assets.clone());
                let run = || {
                    PlaybackControl::new(
                        &replay_state,
                        replay_state.shelf.load(asker, &name)?,
                        &assets,
                        outlet,
                        &teller,
                    )?
                    .run(&inbox)
                };
                let result = catch_unwind(AssertUnwindSafe(run))
                    .unwrap_or_else(|_| Err("the server has a bug".into()));
                replay_state.assets().remove(&number);
                if let Err(error) = result {
                    teller.send_replace(PlaybackEvent::Over(printable(&error.to_string(), 1000)));
                }
                drop(place);
            })?;
        Ok(Self { orders, news, feed })
    }
}

/// A seeker, paced and steered.
struct PlaybackControl<'a> {
    seeker: Seeker,
    stage: ScenePublisher,
    outlet: SceneSender,
    assets: Assets,
    teller: &'a watch::Sender<PlaybackEvent>,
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

impl<'a> PlaybackControl<'a> {
    fn new(
        replay_state: &ReplayState,
        reel: IndexedRecording,
        assets: &Assets,
        outlet: SceneSender,
        teller: &'a watch::Sender<PlaybackEvent>,
    ) -> Result<Self, Box<dyn Error>> {
        let seeker = Seeker::new(replay_state.engine()?, reel)?;
        Ok(Self {
            stage: new_stage(&outlet, assets, &seeker.game),
            seeker,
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
    fn run(mut self, orders: &Receiver<ReplayCommand>) -> Result<(), Box<dyn Error>> {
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
                    return Err(format!(
                        "the recording was closed after a pause of {MAX_PAUSE_MINUTES} minutes"
                    )
                    .into());
                }
            }
        }
    }

    fn obey(&mut self, order: &ReplayCommand) -> Result<(), Box<dyn Error>> {
        if self.seeking.is_none() {
            self.show();
        }
        if order.carry_on {
            self.seeker.carry_on();
        }
        self.order = order.number;
        self.playing = order.playing.unwrap_or(self.playing);
        self.speed = order.speed.unwrap_or(self.speed).clamp(SLOWEST, FASTEST);
        self.seeking = order.seek.map(|target| target.min(self.seeker.end())).or(self.seeking);
        self.due = Instant::now();
        self.tell()
    }

    /// Takes one step of a seek. The stage hears nothing of the frames on the way.
    fn seek(&mut self, target: Frame) -> Result<(), Box<dyn Error>> {
        self.seeker.approach(target)?;
        if self.seeker.game.frame() < target && self.seeker.step()?.is_some() {
            return if self.heard.elapsed() >= PROGRESS { self.tell() } else { Ok(()) };
        }
        // A new stage has no past events, and makes the page start afresh.
        self.stage = new_stage(&self.outlet, &self.assets, &self.seeker.game);
        (self.seeking, self.shown, self.due) = (None, self.seeker.game.frame(), Instant::now());
        self.tell()
    }

    fn play(&mut self) -> Result<(), Box<dyn Error>> {
        let Some(report) = self.seeker.step()? else {
            self.playing = false;
            self.show();
            return self.tell();
        };
        let game = &self.seeker.game;
        self.stage.follow(game, || links(&self.assets, game));
        self.stage.note(game.frame(), &report);
        let length = game.launch().frame_length().div_f32(self.speed);
        let now = Instant::now();
        // Time that was lost in a stall is let go.
        self.due = if now > self.due + PROGRESS { now } else { self.due + length };
        if length * game.frame().0.abs_diff(self.shown.0) + length / 2 >= SCENE
            || now >= self.heard + PROGRESS
        {
            self.show();
        }
        Ok(())
    }

    fn show(&mut self) {
        let game = &self.seeker.game;
        if self.shown != game.frame() {
            self.stage.follow(game, || links(&self.assets, game));
            self.stage.publish(game);
            self.shown = game.frame();
            self.heard = Instant::now();
        }
    }

    fn tell(&mut self) -> Result<(), Box<dyn Error>> {
        let Self { order, playing, speed, seeking, .. } = *self;
        let frame = self.seeker.game.frame();
        let end = self.seeker.end();
        let flaw = self.seeker.flaw();
        let checksum = self.seeker.game.checksum(frame)?.to_string();
        let stuck = self.seeker.is_stuck() && seeking.is_none();
        let playback =
            Playback { order, playing, speed, seeking, frame, checksum, end, flaw, stuck };
        self.teller.send_replace(PlaybackEvent::Playback(playback));
        self.heard = Instant::now();
        Ok(())
    }
}

fn new_stage(outlet: &SceneSender, assets: &Assets, game: &retick_sim::Match) -> ScenePublisher {
    ScenePublisher::new(
        outlet.clone(),
        game,
        links(assets, game),
        Results::Unrated("this is a recording"),
    )
}

fn links(assets: &Assets, game: &retick_sim::Match) -> Vec<AssetLink> {
    let mut links = assets.publish(game.launch(), game.content());
    for link in &mut links {
        link.url.insert_str(0, "watch/");
    }
    links
}

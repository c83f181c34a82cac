//! The thread that plays one recording to one page.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use retick_core::log::Frame;
use retick_core::text::printable;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::indexed_recording::IndexedRecording;
use super::seeker::Seeker;
use super::{PlaybackError, ReplayState};
use crate::http::access::Requester;
use crate::http::page::Assets;
use crate::http::protocol::AssetLink;
use crate::matches::runner::STACK_BYTES;
use crate::matches::view;
use crate::matches::view::{Results, SceneFeed, ScenePublisher, SceneSender};

const SLOWEST: f32 = 0.25;
const FASTEST: f32 = 8.0;

/// About 30 scenes a second, whatever the speed.
const SCENE_GAP: Duration = Duration::from_millis(33);

/// How often a long seek says how far it has come, and a machine that cannot keep up shows a scene.
const PROGRESS_GAP: Duration = Duration::from_millis(200);

/// A forgotten tab gives up its place after this long.
pub(super) const MAX_PAUSE_MINUTES: u64 = 15;

/// What a page asks of its playback. Whatever it leaves out stays as it is.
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

/// The state of a playback. It is sent at each change, and not for each frame that plays.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Playback {
    /// The number of the latest command.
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

/// What the thread tells the page's socket.
#[derive(Clone)]
pub enum PlaybackEvent {
    Loading,
    Playback(Playback),
    /// The thread is ending, for a reason that the watcher may read.
    Over(String),
}

/// The thread ends when `commands` is dropped.
pub struct PlaybackThread {
    pub commands: Sender<ReplayCommand>,
    pub events: watch::Receiver<PlaybackEvent>,
    pub feed: SceneFeed,
}

impl PlaybackThread {
    /// It begins paused at frame 0. The thread holds `place` to its end.
    pub(super) fn spawn(
        replay_state: Arc<ReplayState>,
        requester: Requester,
        name: String,
        permit: OwnedSemaphorePermit,
    ) -> std::io::Result<Self> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let (commands, command_receiver) = channel();
        let (event_sender, events) = watch::channel(PlaybackEvent::Loading);
        let (scene_sender, feed) = view::channel();
        std::thread::Builder::new()
            .name(format!("replay-{number}"))
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let assets = Assets::default();
                replay_state.assets().insert(number, assets.clone());
                let run = || {
                    let indexed = replay_state.catalogue.load(requester, &name)?;
                    let control = PlaybackControl::new(
                        &replay_state,
                        indexed,
                        &assets,
                        scene_sender,
                        &event_sender,
                    )?;
                    control.run(&command_receiver)
                };
                let result =
                    catch_unwind(AssertUnwindSafe(run)).unwrap_or(Err(PlaybackError::Panic));
                replay_state.assets().remove(&number);
                if let Err(error) = result {
                    event_sender
                        .send_replace(PlaybackEvent::Over(printable(&error.to_string(), 1000)));
                }
                // Only now, when the memory of the match has been freed, may another playback
                // start.
                drop(permit);
            })?;
        Ok(Self { commands, events, feed })
    }
}

/// Steps a seeker by the clock and the page's commands.
struct PlaybackControl<'a> {
    seeker: Seeker,
    publisher: ScenePublisher,
    scene_sender: SceneSender,
    assets: Assets,
    event_sender: &'a watch::Sender<PlaybackEvent>,
    last_command: u32,
    playing: bool,
    speed: f32,
    seeking: Option<Frame>,
    /// When the next frame is to run.
    due: Instant,
    /// The frame of the last scene.
    shown: Frame,
    /// When the page was last sent a scene or the state of the playback.
    sent_at: Instant,
}

impl<'a> PlaybackControl<'a> {
    fn new(
        replay_state: &ReplayState,
        indexed: IndexedRecording,
        assets: &Assets,
        scene_sender: SceneSender,
        event_sender: &'a watch::Sender<PlaybackEvent>,
    ) -> Result<Self, PlaybackError> {
        let seeker = Seeker::new(replay_state.engine()?, indexed)?;
        Ok(Self {
            publisher: new_publisher(&scene_sender, assets, &seeker.game),
            seeker,
            scene_sender,
            assets: assets.clone(),
            event_sender,
            last_command: 0,
            playing: false,
            speed: 1.0,
            seeking: None,
            due: Instant::now(),
            shown: Frame(0),
            sent_at: Instant::now(),
        })
    }

    /// Commands are read between any two frames, and all that wait are handled before the next
    /// runs.
    fn run(mut self, commands: &Receiver<ReplayCommand>) -> Result<(), PlaybackError> {
        self.send_state()?;
        loop {
            let wait = match (self.seeking, self.playing) {
                (Some(_), _) => Duration::ZERO,
                (None, true) => self.due.saturating_duration_since(Instant::now()),
                (None, false) => Duration::from_secs(60 * MAX_PAUSE_MINUTES),
            };
            match (commands.recv_timeout(wait), self.seeking) {
                (Ok(command), _) => self.handle_command(&command)?,
                (Err(RecvTimeoutError::Disconnected), _) => return Ok(()),
                (Err(RecvTimeoutError::Timeout), Some(target)) => self.seek(target)?,
                (Err(RecvTimeoutError::Timeout), None) if self.playing => self.play()?,
                (Err(RecvTimeoutError::Timeout), None) => {
                    return Err(PlaybackError::PausedTooLong);
                }
            }
        }
    }

    fn handle_command(&mut self, command: &ReplayCommand) -> Result<(), PlaybackError> {
        if self.seeking.is_none() {
            self.show();
        }
        if command.carry_on {
            self.seeker.carry_on();
        }
        self.last_command = command.number;
        self.playing = command.playing.unwrap_or(self.playing);
        self.speed = command.speed.unwrap_or(self.speed).clamp(SLOWEST, FASTEST);
        self.seeking = command.seek.map(|target| target.min(self.seeker.end())).or(self.seeking);
        self.due = Instant::now();
        self.send_state()
    }

    /// Takes one step of a seek. The frames on the way are not published.
    fn seek(&mut self, target: Frame) -> Result<(), PlaybackError> {
        self.seeker.approach(target)?;
        if self.seeker.game.frame() < target && self.seeker.step()?.is_some() {
            return if self.sent_at.elapsed() >= PROGRESS_GAP { self.send_state() } else { Ok(()) };
        }
        // A new publisher has no past events, and makes the page start afresh.
        self.publisher = new_publisher(&self.scene_sender, &self.assets, &self.seeker.game);
        self.seeking = None;
        self.shown = self.seeker.game.frame();
        self.due = Instant::now();
        self.send_state()
    }

    fn play(&mut self) -> Result<(), PlaybackError> {
        let Some(report) = self.seeker.step()? else {
            self.playing = false;
            self.show();
            return self.send_state();
        };
        let game = &self.seeker.game;
        self.publisher.follow_ruleset(game, || links(&self.assets, game));
        self.publisher.collect_report(game.frame(), &report);
        let length = game.launch().frame_length().div_f32(self.speed);
        let now = Instant::now();
        // After a stall it goes on at the usual speed, and does not race to catch up.
        self.due = if now > self.due + PROGRESS_GAP { now } else { self.due + length };
        // Half a frame is added so that the scene falls on the frame nearest to when it is due.
        if length * game.frame().0.abs_diff(self.shown.0) + length / 2 >= SCENE_GAP
            || now >= self.sent_at + PROGRESS_GAP
        {
            self.show();
        }
        Ok(())
    }

    fn show(&mut self) {
        let game = &self.seeker.game;
        if self.shown != game.frame() {
            self.publisher.follow_ruleset(game, || links(&self.assets, game));
            self.publisher.publish(game);
            self.shown = game.frame();
            self.sent_at = Instant::now();
        }
    }

    fn send_state(&mut self) -> Result<(), PlaybackError> {
        let Self { last_command, playing, speed, seeking, .. } = *self;
        let frame = self.seeker.game.frame();
        let end = self.seeker.end();
        let flaw = self.seeker.flaw();
        let checksum = self.seeker.game.checksum(frame)?.to_string();
        let stuck = self.seeker.is_stuck() && seeking.is_none();
        let playback = Playback {
            order: last_command,
            playing,
            speed,
            seeking,
            frame,
            checksum,
            end,
            flaw,
            stuck,
        };
        self.event_sender.send_replace(PlaybackEvent::Playback(playback));
        self.sent_at = Instant::now();
        Ok(())
    }
}

fn new_publisher(
    scene_sender: &SceneSender,
    assets: &Assets,
    game: &retick_sim::Match,
) -> ScenePublisher {
    ScenePublisher::new(
        scene_sender.clone(),
        game,
        links(assets, game),
        Results::Unrated("this is a recording"),
    )
}

fn links(assets: &Assets, game: &retick_sim::Match) -> Vec<AssetLink> {
    let mut links = assets.publish(game.launch(), game.content());
    for link in &mut links {
        // A recording's assets have a route of their own.
        link.url.insert_str(0, "watch/");
    }
    links
}

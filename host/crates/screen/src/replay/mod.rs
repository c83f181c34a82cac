//! Plays a recording to one page, by the page's commands.

mod bookmarks;
mod indexed_recording;
mod seeker;

use std::sync::Arc;
use std::time::Duration;

pub use indexed_recording::IndexedRecording;
use retick_core::log::Frame;
use retick_script::Engine;
use retick_sim::{FormatError, Match, MatchError};
use retick_view::{Results, ScenePublisher, SceneSink};
use seeker::Seeker;
use serde::{Deserialize, Serialize};

use crate::AssetPublisher;

const SLOWEST: f32 = 0.25;
const FASTEST: f32 = 8.0;

/// About 30 scenes a second, whatever the speed.
const SCENE_GAP: Duration = Duration::from_millis(33);

/// How often a long seek says how far it has come, and a machine that cannot keep up shows a scene.
const PROGRESS_GAP: Duration = Duration::from_millis(200);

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

/// Why a recording cannot be played any further.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Match(#[from] MatchError),
}

/// Steps through a recording. It begins paused at frame 0.
///
/// Call [`work`](Self::work) at its [`deadline`](Self::deadline), and
/// [`poll_state`](Self::poll_state) after each call that changes it.
pub struct ReplayScreen {
    seeker: Seeker,
    publisher: ScenePublisher,
    sink: Arc<dyn SceneSink>,
    assets: AssetPublisher,
    last_command: u32,
    playing: bool,
    speed: f32,
    seeking: Option<Frame>,
    /// When the next frame is to run.
    due: Duration,
    /// The frame of the last scene.
    shown: Frame,
    /// When the page was last given a scene or the state of the playback.
    told_at: Duration,
    has_new_state: bool,
}

impl ReplayScreen {
    pub fn new(
        engine: Engine,
        recording: IndexedRecording,
        sink: Arc<dyn SceneSink>,
        assets: AssetPublisher,
    ) -> Result<Self, ReplayError> {
        let seeker = Seeker::new(engine, recording)?;
        Ok(Self {
            publisher: new_publisher(&sink, &assets, &seeker.game),
            seeker,
            sink,
            assets,
            last_command: 0,
            playing: false,
            speed: 1.0,
            seeking: None,
            due: Duration::ZERO,
            shown: Frame(0),
            told_at: Duration::ZERO,
            has_new_state: true,
        })
    }

    pub fn handle_command(&mut self, command: &ReplayCommand, now: Duration) {
        if self.seeking.is_none() {
            self.show(now);
        }
        if command.carry_on {
            self.seeker.carry_on();
        }
        self.last_command = command.number;
        self.playing = command.playing.unwrap_or(self.playing);
        self.speed = command.speed.unwrap_or(self.speed).clamp(SLOWEST, FASTEST);
        self.seeking = command.seek.map(|target| target.min(self.seeker.end())).or(self.seeking);
        self.due = now;
        self.announce_state(now);
    }

    /// There is none while it is paused.
    pub fn deadline(&self) -> Option<Duration> {
        (self.playing || self.seeking.is_some()).then_some(self.due)
    }

    /// Runs one frame, if one is due. Commands can so be handled between any two.
    pub fn work(&mut self, now: Duration) -> Result<(), ReplayError> {
        match self.seeking {
            Some(target) => self.seek(target, now),
            None if self.playing && self.due <= now => self.play(now),
            None => Ok(()),
        }
    }

    /// The state of the playback, if the page is to be sent it.
    pub fn poll_state(&mut self) -> Result<Option<Playback>, ReplayError> {
        if !std::mem::take(&mut self.has_new_state) {
            return Ok(None);
        }
        let frame = self.seeker.game.frame();
        Ok(Some(Playback {
            order: self.last_command,
            playing: self.playing,
            speed: self.speed,
            seeking: self.seeking,
            frame,
            checksum: self.seeker.game.checksum(frame)?.to_string(),
            end: self.seeker.end(),
            flaw: self.seeker.flaw(),
            stuck: self.seeker.is_stuck() && self.seeking.is_none(),
        }))
    }

    /// Takes one step of a seek. The frames on the way are not published.
    fn seek(&mut self, target: Frame, now: Duration) -> Result<(), ReplayError> {
        self.seeker.approach(target)?;
        if self.seeker.game.frame() < target && self.seeker.step()?.is_some() {
            if now >= self.told_at + PROGRESS_GAP {
                self.announce_state(now);
            }
            return Ok(());
        }
        // A new publisher has no past events, and makes the page start afresh.
        self.publisher = new_publisher(&self.sink, &self.assets, &self.seeker.game);
        self.seeking = None;
        self.shown = self.seeker.game.frame();
        self.due = now;
        self.announce_state(now);
        Ok(())
    }

    fn play(&mut self, now: Duration) -> Result<(), ReplayError> {
        let Some(report) = self.seeker.step()? else {
            self.playing = false;
            self.show(now);
            self.announce_state(now);
            return Ok(());
        };
        let game = &self.seeker.game;
        self.publisher.follow_ruleset(game, || (self.assets)(game));
        self.publisher.collect_report(game.frame(), &report);
        let length = game.launch().frame_length().div_f32(self.speed);
        // After a stall it goes on at the usual speed, and does not race to catch up.
        self.due = if now > self.due + PROGRESS_GAP { now } else { self.due + length };
        // Half a frame is added so that the scene falls on the frame nearest to when it is due.
        if length * game.frame().0.abs_diff(self.shown.0) + length / 2 >= SCENE_GAP
            || now >= self.told_at + PROGRESS_GAP
        {
            self.show(now);
        }
        Ok(())
    }

    fn show(&mut self, now: Duration) {
        let game = &self.seeker.game;
        if self.shown != game.frame() {
            self.publisher.follow_ruleset(game, || (self.assets)(game));
            self.publisher.publish(game);
            self.shown = game.frame();
            self.told_at = now;
        }
    }

    fn announce_state(&mut self, now: Duration) {
        self.has_new_state = true;
        self.told_at = now;
    }
}

fn new_publisher(
    sink: &Arc<dyn SceneSink>,
    assets: &AssetPublisher,
    game: &Match,
) -> ScenePublisher {
    ScenePublisher::new(sink.clone(), game, assets(game), Results::Unrated("this is a recording"))
}

//! The thread that runs the modder's match, and puts each build into it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use retick_core::log::Frame;
use retick_library::Library;
use retick_script::{Engine, Excerpt};
use retick_server::AFTERMATH_MS;
use retick_server::http::page::Assets;
use retick_server::matches::view::SceneSender;
use retick_session::{ControlQueue, Controls};
use retick_sim::{Launch, MatchError, Report, SwapChange};
use retick_view::{Results, ScenePublisher};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::inspect::{self, Focus};
use super::timeline::{Stepped, Timeline};

/// After a stall the match catches up by at most this much.
const MAX_LAG: Duration = Duration::from_millis(200);
const MAX_FAULTS: usize = 5;
const MAX_LINES: usize = 50;

/// A project, built and compiled.
pub(crate) struct Build {
    /// With a person in the first seat.
    pub(crate) launch: Launch,
    pub(crate) library: Arc<Library>,
    /// The text of its files, by their paths within it.
    pub(crate) sources: BTreeMap<String, String>,
    pub(crate) warnings: String,
    /// When the save that led to it was made.
    pub(crate) saved_at: Instant,
}

/// What the builder and the routes send to the session thread.
pub(crate) enum DevMessage {
    BuildStarted,
    Built(Box<Build>),
    /// With the message for the modder.
    BuildFailed(String),
    Controls(Controls),
    Command(DevCommand),
    /// Asks for the JSON of `/state`.
    Inspect(Focus, oneshot::Sender<Value>),
}

/// What the page asks for.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(crate) enum DevCommand {
    /// Plays on from the present frame with the newest code, and forgets any later frames.
    Play,
    Pause,
    Step,
    Seek {
        frame: Frame,
    },
    /// Runs the last seconds' inputs again under the newest code.
    Replay {
        seconds: u32,
    },
    /// Replays after each save. `None` turns that off.
    ReplayOnSave {
        seconds: Option<u32>,
    },
    Restart,
}

/// Whether frames are running.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum PlayState {
    Playing,
    Replaying,
    Paused,
    /// Paused by a fault, until the next build.
    Stopped,
}

/// A fault as the page shows it.
#[derive(Serialize)]
struct ShownFault {
    text: String,
    frame: Frame,
    source: Option<Excerpt>,
    stack: Vec<String>,
}

/// What the page shows of the latest build.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct BuildStatus {
    builds: u32,
    building: bool,
    error: Option<String>,
    note: String,
    /// The time from the save until the match ran the new code.
    took_ms: Option<u128>,
    plan: Vec<SwapChange>,
    faults: Vec<ShownFault>,
    lines: VecDeque<String>,
}

/// The state of the session thread.
pub(crate) struct DevSession {
    engine: Engine,
    scenes: SceneSender,
    assets: Assets,
    newest: Option<Box<Build>>,
    running: Option<DevMatch>,
    controls: ControlQueue,
    play_state: PlayState,
    replay_on_save: Option<u32>,
    /// When the next frame is to run.
    due: Instant,
    /// Added to the seed, so that each match differs from the last.
    matches_started: u64,
    status: BuildStatus,
}

/// A match, and what sends its scenes to the page.
struct DevMatch {
    timeline: Timeline,
    publisher: ScenePublisher,
}

impl PlayState {
    fn is_moving(self) -> bool {
        matches!(self, Self::Playing | Self::Replaying)
    }
}

impl DevSession {
    pub(crate) fn new(engine: Engine, scenes: SceneSender, assets: Assets) -> Self {
        Self {
            engine,
            scenes,
            assets,
            newest: None,
            running: None,
            controls: ControlQueue::default(),
            play_state: PlayState::Playing,
            replay_on_save: None,
            due: Instant::now(),
            matches_started: 0,
            status: BuildStatus::default(),
        }
    }

    /// Runs frames on time, and handles messages between them, until every sender has gone.
    pub(crate) fn run(mut self, messages: &Receiver<DevMessage>) {
        loop {
            let wait = if self.running.is_some() && self.play_state.is_moving() {
                self.due.saturating_duration_since(Instant::now())
            } else {
                Duration::MAX
            };
            let result = match messages.recv_timeout(wait) {
                Ok(message) => self.handle_message(message),
                Err(RecvTimeoutError::Timeout) => self.advance(),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            // The thread outlives a broken match. The next build starts a new one.
            if let Err(error) = result {
                tracing::error!("{error}");
                self.status.error = Some(error.to_string());
                self.running = None;
            }
        }
    }

    fn handle_message(&mut self, message: DevMessage) -> Result<(), MatchError> {
        match message {
            DevMessage::BuildStarted => self.status.building = true,
            DevMessage::BuildFailed(error) => {
                self.status.building = false;
                self.status.error = Some(error);
            }
            DevMessage::Built(build) => self.install_build(build)?,
            DevMessage::Controls(Controls { held, mut presses, seen, .. }) => {
                // Presses must not pile up during a pause or a replay, and all land when it ends.
                if self.play_state != PlayState::Playing {
                    presses.clear();
                    self.controls = ControlQueue::default();
                }
                let _ = self.controls.push(&held, &presses, seen.unwrap_or_default());
            }
            DevMessage::Command(command) => self.handle_command(&command)?,
            DevMessage::Inspect(focus, reply) => {
                let _ = reply.send(self.describe(&focus));
            }
        }
        Ok(())
    }

    fn install_build(&mut self, build: Box<Build>) -> Result<(), MatchError> {
        let saved_at = build.saved_at;
        let builds = self.status.builds + 1;
        let can_swap =
            self.newest.as_ref().is_some_and(|last| is_swappable(&last.launch, &build.launch));
        // The log lines outlast a build, unlike the rest of the status.
        let lines = std::mem::take(&mut self.status.lines);
        self.status = BuildStatus { builds, lines, ..BuildStatus::default() };
        self.newest = Some(build);
        if self.play_state == PlayState::Stopped {
            self.play_state = PlayState::Playing;
        }

        if self.running.is_none() {
            self.restart("the match has begun")?;
        } else if !can_swap {
            self.restart("the map or the settings have changed, so a new match has begun")?;
        } else if let Some(seconds) = self.replay_on_save {
            self.handle_command(&DevCommand::Replay { seconds })?;
        } else if self.play_state == PlayState::Playing {
            self.handle_command(&DevCommand::Play)?;
        } else {
            self.swap_to_newest()?;
        }
        // A swap takes effect as a frame ends, so one is run at once.
        if self.play_state.is_moving() {
            self.due = Instant::now();
            self.advance()?;
        }

        let took_ms = saved_at.elapsed().as_millis();
        // The first build follows no save.
        self.status.took_ms = (builds > 1).then_some(took_ms);
        tracing::info!("build {builds}, after {took_ms} ms: {}", self.status.note);
        Ok(())
    }

    fn handle_command(&mut self, command: &DevCommand) -> Result<(), MatchError> {
        // Time that was spent paused is not to be caught up.
        self.due = Instant::now();
        match (command, &mut self.running) {
            (DevCommand::ReplayOnSave { seconds }, _) => self.replay_on_save = *seconds,
            (DevCommand::Restart, _) => {
                self.play_state = PlayState::Playing;
                self.restart("a new match has begun")?;
            }
            (_, None) => {}
            (DevCommand::Play, Some(running)) => {
                running.timeline.drop_future();
                self.play_state = PlayState::Playing;
                self.swap_to_newest()?;
            }
            (DevCommand::Pause, Some(running)) => {
                self.play_state = PlayState::Paused;
                running.publisher.publish(&running.timeline.game);
            }
            (DevCommand::Step, _) => {
                self.play_state = PlayState::Paused;
                self.advance()?;
            }
            (DevCommand::Seek { frame }, Some(running)) => {
                self.play_state = PlayState::Paused;
                running.timeline.seek(*frame)?;
                self.reset_publisher();
            }
            (DevCommand::Replay { seconds }, Some(DevMatch { timeline, .. })) => {
                let frames = seconds.saturating_mul(1000) / timeline.game.launch().frame_ms;
                timeline.seek(Frame(timeline.end.0.saturating_sub(frames)))?;
                self.play_state = PlayState::Replaying;
                self.status.faults.clear();
                self.reset_publisher();
                self.swap_to_newest()?;
            }
        }
        Ok(())
    }

    /// Makes the coming frames run the newest build, in a new match if it cannot be swapped in.
    fn swap_to_newest(&mut self) -> Result<(), MatchError> {
        let Some(running) = &mut self.running else { return Ok(()) };
        let Some(build) = &self.newest else { return Ok(()) };
        match running.timeline.swap_to(&self.engine, &build.launch, build.library.content()) {
            Ok(Some(swap)) => {
                self.status.note = "the new code is swapped in".into();
                self.status.plan = swap.plan().into();
            }
            Ok(None) if self.status.note.is_empty() => {
                self.status.note = "the match has this code already".into();
            }
            Ok(None) => {}
            Err(error) => self.restart(&format!("a new match has begun, as {error}"))?,
        }
        Ok(())
    }

    fn restart(&mut self, note: &str) -> Result<(), MatchError> {
        let Some(build) = &self.newest else { return Ok(()) };
        let mut launch = build.launch.clone();
        launch.seed = build.launch.seed.wrapping_add(self.matches_started);
        let timeline = Timeline::new(&self.engine, &launch, build.library.content())?;
        let publisher = new_publisher(&self.scenes, &self.assets, &timeline);
        self.running = Some(DevMatch { timeline, publisher });
        self.matches_started += 1;
        self.status.note = note.into();
        // A new match has no past to replay.
        if self.play_state == PlayState::Replaying {
            self.play_state = PlayState::Playing;
        }
        self.status.faults.clear();
        Ok(())
    }

    /// Makes the page start afresh, as it must after a jump in time or a change of scripts.
    fn reset_publisher(&mut self) {
        if let Some(running) = &mut self.running {
            running.publisher = new_publisher(&self.scenes, &self.assets, &running.timeline);
        }
    }

    /// Runs one frame, and shows it.
    fn advance(&mut self) -> Result<(), MatchError> {
        let Some(DevMatch { timeline, .. }) = &mut self.running else { return Ok(()) };
        let frame_ms = timeline.game.launch().frame_ms;
        let rewind_ms = timeline.game.launch().rewind_ms;
        let max_behind = (rewind_ms / frame_ms).try_into().unwrap_or(u8::MAX);
        let Stepped { mut report, has_swapped } =
            timeline.step(|frame| self.controls.take(frame, max_behind))?;
        if self.play_state == PlayState::Replaying && !timeline.is_in_past() {
            self.play_state = PlayState::Paused;
        }

        let game = &timeline.game;
        let now = Instant::now();
        let is_over = game.outcome().is_some_and(|outcome| {
            game.tick().saturating_sub(outcome.tick) >= AFTERMATH_MS / frame_ms
        });
        // Counting from when this frame was due, and not from now, keeps the rate from drifting.
        let earliest = now.checked_sub(MAX_LAG).unwrap_or(now);
        self.due = self.due.max(earliest) + game.launch().frame_length();

        self.record_report(&mut report);
        if has_swapped {
            self.reset_publisher();
        } else if let Some(DevMatch { timeline, publisher }) = &mut self.running {
            publisher.stepped(&timeline.game, &report);
            // `stepped` does not publish every frame, and no other frame is coming.
            if !self.play_state.is_moving() {
                publisher.publish(&timeline.game);
            }
        }
        if is_over && self.play_state == PlayState::Playing {
            self.restart("the next match has begun")?;
        }
        Ok(())
    }

    /// Keeps a report's log lines and faults for the page.
    fn record_report(&mut self, report: &mut Report) {
        report.log();
        let BuildStatus { faults, lines, .. } = &mut self.status;
        for line in &report.lines {
            lines.push_back(format!("{} {}: {}", line.frame, line.script, line.text));
        }
        lines.drain(..lines.len().saturating_sub(MAX_LINES));

        // The first fault stops the match, so that its state can be inspected. Later ones do not,
        // or a script that faults in every frame could not be played on.
        if faults.is_empty() && !report.faults.is_empty() {
            self.play_state = PlayState::Stopped;
        }
        let build = self.newest.as_ref();
        for fault in report.faults.drain(..) {
            let source = build.and_then(|build| inspect::excerpt(&fault.message, &build.sources));
            let text = fault.to_string();
            faults.push(ShownFault { text, frame: fault.frame, source, stack: fault.stack });
        }
        faults.drain(..faults.len().saturating_sub(MAX_FAULTS));
    }

    fn describe(&self, focus: &Focus) -> Value {
        let newest = self.newest.as_ref();
        let game = self.running.as_ref().map(|DevMatch { timeline, .. }| {
            let game = &timeline.game;
            let is_newest =
                newest.is_some_and(|build| build.launch.scripts == game.launch().scripts);
            json!({
                "start": timeline.start(),
                "frame": game.frame(),
                "end": timeline.end,
                "frameMs": game.launch().frame_ms,
                "isNewest": is_newest,
                "entities": inspect::entities(game, focus),
            })
        });
        json!({
            "news": self.status,
            "warnings": newest.map(|build| &build.warnings),
            "pace": self.play_state,
            "replayOnSave": self.replay_on_save,
            "match": game,
        })
    }
}

/// Whether two launches differ at most in scripts and assets, which are all that a swap changes.
fn is_swappable(old: &Launch, new: &Launch) -> bool {
    let fixed_part = |launch: &Launch| {
        let mut launch = launch.clone();
        launch.scripts = Vec::new();
        launch.assets = Vec::new();
        launch
    };
    fixed_part(old) == fixed_part(new)
}

fn new_publisher(scenes: &SceneSender, assets: &Assets, timeline: &Timeline) -> ScenePublisher {
    let links = assets.publish(timeline.game.launch(), timeline.game.content());
    let results = Results::Unrated("it is a match of `retick dev`");
    ScenePublisher::new(scenes.clone(), &timeline.game, links, results)
}

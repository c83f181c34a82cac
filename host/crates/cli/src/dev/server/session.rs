//! The thread that runs the modder's match, and puts each build into it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use retick_core::log::Frame;
use retick_library::Library;
use retick_script::Engine;
use retick_server::AFTERMATH_MS;
use retick_server::http::page::Assets;
use retick_server::matches::view::{Results, ScenePublisher, SceneSender};
use retick_session::{ControlQueue, Controls};
use retick_sim::{Fault, Launch, MatchError, Report, SwapChange};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::inspect::{self, Excerpt, Focus};
use super::timeline::Timeline;

/// Time that was lost in a longer stall is let go.
const MAX_LAG: Duration = Duration::from_millis(200);
const MAX_FAULTS: usize = 5;
const MAX_LINES: usize = 50;

/// A project, built and compiled.
pub struct Build {
    /// With a person in the first seat.
    pub launch: Launch,
    pub library: Arc<Library>,
    /// The text of its files, by their paths within it.
    pub sources: BTreeMap<String, String>,
    pub warnings: String,
    /// When the save that led to it was made.
    pub saved_at: Instant,
}

pub enum DevMessage {
    Building,
    Built(Result<Box<Build>, String>),
    Controls(Controls),
    Order(DevCommand),
    Look(Focus, oneshot::Sender<Value>),
}

/// What the page asks for.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum DevCommand {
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
    /// Does so after each save, or with none, no longer.
    ReplayOnSave {
        seconds: Option<u32>,
    },
    Restart,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Pace {
    Playing,
    Replaying,
    Paused,
    /// Paused by a fault, until the next build.
    Stopped,
}

#[derive(Serialize)]
struct DevProblem {
    text: String,
    frame: Frame,
    source: Option<Excerpt>,
}

/// What the page shows of the latest build.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct BuildStatus {
    builds: u32,
    building: bool,
    error: Option<String>,
    note: String,
    /// From the save to the new code's being in the match.
    took_ms: Option<u128>,
    plan: Vec<SwapChange>,
    faults: Vec<DevProblem>,
    lines: VecDeque<String>,
}

pub struct DevSession {
    engine: Engine,
    outlet: SceneSender,
    assets: Assets,
    newest: Option<Box<Build>>,
    shown: Option<(Timeline, ScenePublisher)>,
    controls: ControlQueue,
    pace: Pace,
    replay_on_save: Option<u32>,
    /// When the next frame is to run.
    due: Instant,
    matches: u64,
    news: BuildStatus,
}

impl DevSession {
    pub fn new(engine: Engine, outlet: SceneSender, assets: Assets) -> Self {
        let (newest, shown, controls, replay_on_save, news) = Default::default();
        let pace = Pace::Playing;
        let due = Instant::now();
        Self {
            engine,
            outlet,
            assets,
            newest,
            shown,
            controls,
            pace,
            replay_on_save,
            due,
            matches: 0,
            news,
        }
    }

    pub fn run(mut self, letters: &Receiver<DevMessage>) {
        loop {
            let is_moving =
                self.shown.is_some() && matches!(self.pace, Pace::Playing | Pace::Replaying);
            let wait = if is_moving {
                self.due.saturating_duration_since(Instant::now())
            } else {
                Duration::MAX
            };
            let result = match letters.recv_timeout(wait) {
                Ok(letter) => self.read(letter),
                Err(RecvTimeoutError::Timeout) => self.advance(),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if let Err(error) = result {
                tracing::error!("{error}");
                self.news.error = Some(error.to_string());
                self.shown = None;
            }
        }
    }

    fn read(&mut self, letter: DevMessage) -> Result<(), MatchError> {
        match letter {
            DevMessage::Building => self.news.building = true,
            DevMessage::Built(Err(why)) => {
                self.news.building = false;
                self.news.error = Some(why);
            }
            DevMessage::Built(Ok(build)) => self.take(build)?,
            DevMessage::Controls(Controls { held, presses, seen, .. }) => {
                // What is pressed while the match is not live must not all go off when it is again.
                let presses = if self.pace == Pace::Playing { &presses[..] } else { &[] };
                if self.pace != Pace::Playing {
                    self.controls = ControlQueue::default();
                }
                let _ = self.controls.push(&held, presses, seen.unwrap_or_default());
            }
            DevMessage::Order(order) => self.obey(&order)?,
            DevMessage::Look(focus, answer) => _ = answer.send(self.describe(&focus)),
        }
        Ok(())
    }

    fn take(&mut self, build: Box<Build>) -> Result<(), MatchError> {
        let saved_at = build.saved_at;
        let builds = self.news.builds + 1;
        // A swap changes scripts and assets, and nothing else.
        let rest = |launch: &Launch| {
            let mut launch = launch.clone();
            launch.scripts = Vec::new();
            launch.assets = Vec::new();
            launch
        };
        let fits =
            self.newest.as_ref().is_some_and(|last| rest(&last.launch) == rest(&build.launch));
        self.news = BuildStatus {
            builds,
            lines: std::mem::take(&mut self.news.lines),
            ..BuildStatus::default()
        };
        self.newest = Some(build);
        self.pace = if self.pace == Pace::Stopped { Pace::Playing } else { self.pace };
        match (&self.shown, self.replay_on_save) {
            (None, _) => self.restart("the match has begun")?,
            _ if !fits => {
                self.restart("the map or the settings have changed, so a new match has begun")?
            }
            (_, Some(seconds)) => self.obey(&DevCommand::Replay { seconds })?,
            _ if self.pace == Pace::Playing => self.obey(&DevCommand::Play)?,
            _ => self.adopt()?,
        }
        if matches!(self.pace, Pace::Playing | Pace::Replaying) {
            self.due = Instant::now();
            self.advance()?;
        }
        let took_ms = saved_at.elapsed().as_millis();
        self.news.took_ms = (builds > 1).then_some(took_ms);
        tracing::info!("build {builds}, after {took_ms} ms: {}", self.news.note);
        Ok(())
    }

    fn obey(&mut self, order: &DevCommand) -> Result<(), MatchError> {
        self.due = Instant::now();
        match (order, &mut self.shown) {
            (DevCommand::ReplayOnSave { seconds }, _) => self.replay_on_save = *seconds,
            (DevCommand::Restart, _) => {
                self.pace = Pace::Playing;
                self.restart("a new match has begun")?;
            }
            (_, None) => {}
            (DevCommand::Play, Some((timeline, _))) => {
                timeline.branch();
                self.pace = Pace::Playing;
                self.adopt()?;
            }
            (DevCommand::Pause, Some((timeline, stage))) => {
                self.pace = Pace::Paused;
                stage.publish(&timeline.game);
            }
            (DevCommand::Step, _) => {
                self.pace = Pace::Paused;
                self.advance()?;
            }
            (DevCommand::Seek { frame }, Some((timeline, _))) => {
                self.pace = Pace::Paused;
                timeline.seek(*frame)?;
                self.restage();
            }
            (DevCommand::Replay { seconds }, Some((timeline, _))) => {
                let frames = seconds.saturating_mul(1000) / timeline.game.launch().frame_ms;
                timeline.seek(Frame(timeline.end.0.saturating_sub(frames)))?;
                self.pace = Pace::Replaying;
                self.news.faults.clear();
                self.restage();
                self.adopt()?;
            }
        }
        Ok(())
    }

    /// Makes the coming frames run the newest build.
    fn adopt(&mut self) -> Result<(), MatchError> {
        let (Some((timeline, _)), Some(build)) = (&mut self.shown, &self.newest) else {
            return Ok(());
        };
        match timeline.adopt(&self.engine, &build.launch, build.library.content()) {
            Ok(Some(swap)) => {
                self.news.note = "the new code is swapped in".into();
                self.news.plan = swap.plan().into();
            }
            Ok(None) if self.news.note.is_empty() => {
                self.news.note = "the match has this code already".into()
            }
            Ok(None) => {}
            Err(error) => self.restart(&format!("a new match has begun, as {error}"))?,
        }
        Ok(())
    }

    fn restart(&mut self, note: &str) -> Result<(), MatchError> {
        let Some(build) = &self.newest else { return Ok(()) };
        let mut launch = build.launch.clone();
        launch.seed = build.launch.seed.wrapping_add(self.matches);
        let timeline = Timeline::new(&self.engine, &launch, build.library.content())?;
        let stage = stage(&self.outlet, &self.assets, &timeline);
        self.shown = Some((timeline, stage));
        self.matches += 1;
        self.news.note = note.into();
        self.pace = if self.pace == Pace::Replaying { Pace::Playing } else { self.pace };
        self.news.faults.clear();
        Ok(())
    }

    /// A new stage makes the page start afresh, at another time or with other scripts.
    fn restage(&mut self) {
        if let Some((timeline, old)) = &mut self.shown {
            *old = stage(&self.outlet, &self.assets, timeline);
        }
    }

    fn advance(&mut self) -> Result<(), MatchError> {
        let Some((timeline, _)) = &mut self.shown else { return Ok(()) };
        let frame_ms = timeline.game.launch().frame_ms;
        let rewind_ms = timeline.game.launch().rewind_ms;
        let max_behind = (rewind_ms / frame_ms).try_into().unwrap_or(u8::MAX);
        let (mut report, has_swapped) =
            timeline.step(|frame| self.controls.take(frame, max_behind))?;
        if self.pace == Pace::Replaying && !timeline.is_in_past() {
            self.pace = Pace::Paused;
        }
        let game = &timeline.game;
        let now = Instant::now();
        let is_over = game.outcome().is_some_and(|outcome| {
            game.tick().saturating_sub(outcome.tick) >= AFTERMATH_MS / frame_ms
        });
        self.due =
            self.due.max(now.checked_sub(MAX_LAG).unwrap_or(now)) + game.launch().frame_length();
        self.hear(&mut report);
        if has_swapped {
            self.restage();
        } else if let Some((timeline, stage)) = &mut self.shown {
            stage.stepped(&timeline.game, &report);
            if !matches!(self.pace, Pace::Playing | Pace::Replaying) {
                stage.publish(&timeline.game);
            }
        }
        if is_over && self.pace == Pace::Playing {
            self.restart("the next match has begun")
        } else {
            Ok(())
        }
    }

    /// Takes a report's lines and faults. The first fault of a build stops the match, so that it
    /// can be looked at.
    fn hear(&mut self, report: &mut Report) {
        report.log();
        let BuildStatus { faults, lines, .. } = &mut self.news;
        lines.extend(
            report
                .lines
                .iter()
                .map(|line| format!("{} {}: {}", line.frame, line.script, line.text)),
        );
        lines.drain(..lines.len().saturating_sub(MAX_LINES));
        if faults.is_empty() && !report.faults.is_empty() {
            self.pace = Pace::Stopped;
        }
        let mishap = |fault: Fault| {
            let source = self
                .newest
                .as_ref()
                .and_then(|build| inspect::excerpt(&fault.message, &build.sources));
            DevProblem { text: fault.to_string(), frame: fault.frame, source }
        };
        faults.extend(report.faults.drain(..).map(mishap));
        faults.drain(..faults.len().saturating_sub(MAX_FAULTS));
    }

    fn describe(&self, focus: &Focus) -> Value {
        let game = self.shown.as_ref().map(|(timeline, _)| {
            let game = &timeline.game;
let newest = self.newest.as_ref();
            json!({
                "start": timeline.start(),
                "frame": game.frame(),
                "end": timeline.end,
                "frameMs": game.launch().frame_ms,
                "isNewest": newest.is_some_and(|build| build.launch.scripts == game.launch().scripts),
                "entities": inspect::entities(game, focus),
            })
        });
        let warnings = self.newest.as_ref().map(|build| &build.warnings);
        json!({ "news": self.news, "warnings": warnings, "pace": self.pace, "replayOnSave": self.replay_on_save, "match": game })
    }
}

fn stage(outlet: &SceneSender, assets: &Assets, timeline: &Timeline) -> ScenePublisher {
    let links = assets.publish(timeline.game.launch(), timeline.game.content());
    ScenePublisher::new(
        outlet.clone(),
        &timeline.game,
        links,
        Results::Unrated("it is a match of `retick dev`"),
    )
}

//! The thread that runs a peer's match for its page.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use retick_core::log::{Frame, NetMode};
use retick_core::text::printable;
use retick_lobby::REQUEUED;
use retick_net::quic::{Client, Traffic};
use retick_net::{NetError, PeerDriver, PeerNews, Phase};
use retick_server::http::page::Assets;
use retick_server::http::protocol::Loading;
use retick_server::matches::view::{Results, ScenePublisher, SceneSender};
use retick_session::{Attendee, Closed, Controls, Motion, Progress, Standing};
use retick_sim::{Match, Report};
use tokio::sync::watch;

use super::PageStatus;
use super::picture::Picture;

const LONGEST_WAIT: Duration = Duration::from_millis(50);
const FIGURES_PERIOD: Duration = Duration::from_millis(500);

/// The page says that the match stands still once it has for this long.
const NOTICEABLE: Duration = Duration::from_millis(500);

/// The server cannot tell when a game that it only relays is over, so its peers leave this long
/// after the outcome.
const AFTERMATH: Duration = Duration::from_millis(retick_server::AFTERMATH_MS as u64);

pub struct Wiring {
    pub outlet: SceneSender,
    pub assets: Assets,
    pub bulletin: watch::Sender<PageStatus>,
    pub inbox: Receiver<Controls>,
    pub motions: Receiver<Motion>,
    pub quit: Arc<AtomicBool>,
}

/// How a peer's part in a match ended.
pub struct Ending {
    pub reason: Result<Closed, NetError>,
    /// Whether it left with a state that is known to be wrong.
    pub is_out_of_sync: bool,
}

impl Ending {
    /// The server's reason, if the match was lost with its machine and the player has their waiting
    /// time back.
    pub fn requeued(&self) -> Option<&str> {
        requeued(self.reason.as_ref().ok()?)
    }
}

pub fn requeued(closed: &Closed) -> Option<&str> {
    if let Closed::Refused(why) = closed {
        why.ends_with(REQUEUED).then_some(why.as_str())
    } else {
        None
    }
}

pub fn run(mut client: Client, wiring: Wiring) -> Ending {
    let mut commentary = ProgressLog::default();
    let mut screen = None::<Screen>;
    let reason = loop {
        client.wait(LONGEST_WAIT);
        let is_over = is_relayed_and_over(client.peer());
        if wiring.quit.load(Ordering::Relaxed) || is_over {
            client.quit();
        }
        for motion in wiring.motions.try_iter() {
            let _ = client.handle_motion(motion);
        }
        for controls in wiring.inbox.try_iter() {
            let seen = controls
                .seen
                .zip(screen.as_ref())
                .map(|(seen, screen)| screen.picture.confirmed_in(seen));
            // During an outage controls go nowhere. The page repeats those that are held.
            let _ = client.handle_controls(&{
                let mut controls = controls;
                controls.seen = seen;
                controls
            });
        }
        let news = match client.update() {
            Ok(news) => news,
            Err(error) => break Err(error),
        };
        let loading = commentary.follow(&client, &news);
        if screen.is_none() {
            let bulletin = PageStatus::Loading(loading);
            wiring
                .bulletin
                .send_if_modified(|old| std::mem::replace(old, bulletin.clone()) != bulletin);
            screen = Screen::new(&client, &wiring);
        }
        if let Some(screen) = &mut screen {
            screen.update(&client, &news, &wiring.assets);
        }
        if let Some(reason) = commentary.closed.take() {
            break Ok(if is_over { Closed::Ended } else { reason });
        }
    };
    Ending { reason, is_out_of_sync: client.peer().is_desynced() }
}

fn is_relayed_and_over(peer: &PeerDriver) -> bool {
    let since_outcome = |game: &Match| {
        Some(game.launch().frame_length() * game.tick().checked_sub(game.outcome()?.tick)?)
    };
    peer.game().and_then(since_outcome) >= Some(AFTERMATH) && peer.situation().relayed
}

/// What the page shows once there is a match.
struct Screen {
    stage: ScenePublisher,
    picture: Picture,
    confirmed_at: Instant,
    measured: (Instant, Traffic),
}

impl Screen {
    fn new(client: &Client, wiring: &Wiring) -> Option<Self> {
        let game = client.peer().game()?;
        let assets = wiring.assets.publish(game.launch(), game.content());
        Some(Self {
            stage: ScenePublisher::new(wiring.outlet.clone(), game, assets, Results::Declared),
            picture: Picture::default(),
            confirmed_at: Instant::now(),
            measured: (Instant::now(), client.traffic()),
        })
    }

    fn update(&mut self, client: &Client, news: &[PeerNews], assets: &Assets) {
        let Some(game) = client.peer().game() else { return };
        self.stage.follow(game, || assets.publish(game.launch(), game.content()));
        let mut report = Report::default();
        for news in news {
            match news {
                PeerNews::Cosmetic(event) => report.events.push(event.clone()),
                PeerNews::Fault(fault) => report.faults.push(fault.clone()),
                PeerNews::Confirmed { log, .. } => {
                    self.confirmed_at = Instant::now();
                    if log.loads().is_some() {
                        self.picture = Picture::default();
                    }
                }
                PeerNews::Message(message) => self.stage.say(None, message),
                PeerNews::Resumed => self.confirmed_at = Instant::now(),
                PeerNews::Loaded { .. } | PeerNews::Halted { .. } | PeerNews::Closed(_) => {
                    self.picture = Picture::default();
                }
                _ => {}
            }
        }
        let situation = client.peer().situation();
        let is_halted = situation.halt.is_some();
        self.stage.set_situation(situation);
        self.stage.note(game.frame(), &report);
        if self.measured.0.elapsed() >= FIGURES_PERIOD {
            let figures = self.figures(client, game.launch().net_mode);
            self.stage.set_figures(figures);
        }
        let notice = match client.phase() {
            _ if client.is_reconnecting() => Some("Connection lost. Reconnecting…"),
            _ if is_halted => None,
            Phase::Waiting => Some("Waiting for the other players…"),
            Phase::Closed(_) => None,
            _ => (self.confirmed_at.elapsed() >= NOTICEABLE).then_some("Waiting for the server…"),
        };
        self.stage.set_notice(notice.map(str::to_owned));
        if let Some(cast) = self.picture.draw(client.peer()) {
            self.stage.publish_cast(game, &cast);
        }
    }

    fn figures(&mut self, client: &Client, mode: NetMode) -> Vec<(&'static str, String)> {
        let statistics = client.peer().statistics();
        let traffic = client.traffic();
        let (since, before) = std::mem::replace(&mut self.measured, (Instant::now(), traffic));
        let rate = |bytes: u64| {
            format!("{:.1} kB/s", bytes as f64 / since.elapsed().as_secs_f64() / 1000.0)
        };
        let frames = |count: i64| format!("{count} frame{}", if count == 1 { "" } else { "s" });
        let mut figures = vec![
            ("Round trip", format!("{:.0} ms", statistics.round_trip_ms)),
            ("Jitter", format!("{:.0} ms", statistics.jitter_ms)),
            ("Loss", format!("{:.0}%", statistics.loss * 100.0)),
            ("Received", rate(traffic.received.saturating_sub(before.received))),
            ("Sent", rate(traffic.sent.saturating_sub(before.sent))),
        ];
        if client.peer().seat().is_some() {
            figures.push(("Buffer", frames(statistics.buffer.into())));
            match mode {
                NetMode::Lockstep => {
                    figures.push(("Input delay", frames(statistics.input_delay.into())))
                }
                _ => figures.extend([
                    ("Predicted", frames(statistics.predicted.into())),
                    ("Rollback depth", frames(statistics.rollback_depth.into())),
                ]),
            }
        }
        figures
    }
}

/// Tells the terminal how a peer is getting on.
#[derive(Default)]
pub struct ProgressLog {
    /// Why the connection ended, once it has.
    pub closed: Option<Closed>,
    /// The first frame at which the match was out of sync.
    pub desync: Option<Frame>,
    /// The bytes of files that the cache lacked.
    pub fetched: u64,
    /// The frame of the latest halt that it has continued from.
    continued: Option<Frame>,
    said: &'static str,
    progress_at: Option<Instant>,
}

impl ProgressLog {
    /// Stands in for the dialog on a peer without a page: a master continues. Says whether there is
    /// no way on.
    pub fn decide_unseen(&mut self, client: &mut Client) -> bool {
        let situation = client.peer().situation();
        let Some(halt) = &situation.halt else { return false };
        let is_ours = situation.choices.carry_on && situation.master == client.peer().seat();
        if is_ours && self.continued.replace(halt.frame) != Some(halt.frame) {
            let _ = client.handle_motion(Motion::Continue);
        }
        let has_left = |player: &Attendee| {
            Some(player.seat) == situation.master && player.standing == Standing::Quit
        };
        halt.quit_in.is_zero() && situation.countdown.is_none() && halt.players.iter().any(has_left)
    }

    /// Takes an update's news, and returns what a page without a match should say.
    pub fn follow(&mut self, client: &Client, news: &[PeerNews]) -> Loading {
        for news in news {
            match news {
                PeerNews::Closed(reason) => self.closed = Some(reason.clone()),
                PeerNews::Fault(fault) => tracing::warn!("{fault}"),
                PeerNews::Desync { frame } => {
                    self.desync.get_or_insert(*frame);
                    tracing::warn!("out of sync from frame {frame}");
                }
                PeerNews::Halted { frame, .. } => {
                    tracing::warn!("halted at frame {frame}, for the master to decide")
                }
                PeerNews::Message(message) => {
                    tracing::info!("{}", printable(&message.to_string(), 1000))
                }
                _ => {}
            }
        }
        let phase = client.phase();
        if let Phase::Fetching(Progress { received, total }) = phase
            && received == total
            && total > self.fetched
        {
            self.fetched = total;
            tracing::info!("fetched {} of scripts, maps and assets", megabytes(total));
        }
        let (doing, progress) = match phase {
            Phase::Connecting if client.is_reconnecting() => {
                ("the connection was lost; reconnecting", None)
            }
            Phase::Connecting => ("connecting", None),
            Phase::Fetching(progress) if progress.received < progress.total => {
                ("fetching files", Some(progress))
            }
            Phase::Fetching(_) => ("preparing the scripts", None),
            Phase::Loading(progress) => {
                ("loading the match", Some(progress).filter(|progress| progress.total > 0))
            }
            Phase::Waiting | Phase::Playing if client.peer().seat().is_none() => ("watching", None),
            Phase::Waiting | Phase::Playing => ("playing", None),
            _ => (self.said, None),
        };
        let amount = |Progress { received, total }| {
            format!(": {} of {}", megabytes(received), megabytes(total))
        };
        let text = format!("{doing}{}", progress.map(amount).unwrap_or_default());
        // A log file gets fewer lines of progress than a person does.
        let period = Duration::from_secs(if std::io::stderr().is_terminal() { 1 } else { 5 });
        let is_due = progress.is_some() && self.progress_at.is_none_or(|at| at.elapsed() >= period);
        if std::mem::replace(&mut self.said, doing) != doing || is_due {
            self.progress_at = Some(Instant::now());
            tracing::info!("{text}");
        }
        Loading {
            text,
            done: progress.map(|Progress { received, total }| received as f32 / total as f32),
        }
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.2} MB", bytes as f64 / 1e6)
}

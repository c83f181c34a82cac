//! The thread that runs a peer's match for its page.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use retick_core::log::NetMode;
use retick_net::quic::{Client, Traffic};
use retick_net::{PeerDriver, PeerNews, Phase};
use retick_server::http::page::Assets;
use retick_server::matches::view::{Results, ScenePublisher, SceneSender};
use retick_session::{Closed, Controls, Motion};
use retick_sim::Report;
use tokio::sync::watch;

use super::PageStatus;
use super::composer::SceneComposer;
use crate::join::ending::Ending;
use crate::join::progress_log::ProgressLog;

const LONGEST_WAIT: Duration = Duration::from_millis(50);
const FIGURES_PERIOD: Duration = Duration::from_millis(500);

/// The page shows a notice once no frame has been confirmed for this long.
const STALL_NOTICE_DELAY: Duration = Duration::from_millis(500);

/// The server cannot tell when a game that it only relays is over, so its peers leave this long
/// after the outcome.
const AFTERMATH: Duration = Duration::from_millis(retick_server::AFTERMATH_MS as u64);

/// The thread's ends of its channels to the page's WebSockets.
pub(crate) struct PageChannels {
    pub(crate) scenes: SceneSender,
    pub(crate) assets: Assets,
    pub(crate) status: watch::Sender<PageStatus>,
    pub(crate) controls: Receiver<Controls>,
    pub(crate) motions: Receiver<Motion>,
    pub(crate) quit: Arc<AtomicBool>,
}

pub(crate) fn run(mut client: Client, channels: PageChannels) -> Ending {
    let mut progress = ProgressLog::default();
    let mut screen = None::<Screen>;
    let reason = loop {
        client.wait(LONGEST_WAIT);
        let is_over = is_relayed_and_over(client.peer());
        if channels.quit.load(Ordering::Relaxed) || is_over {
            client.quit();
        }
        for motion in channels.motions.try_iter() {
            let _ = client.handle_motion(motion);
        }
        for mut controls in channels.controls.try_iter() {
            // The page names the predicted frame that it showed, but the player aimed at the other
            // seats, which were drawn from an older one.
            controls.seen = match (controls.seen, &screen) {
                (Some(seen), Some(screen)) => Some(screen.composer.others_frame_at(seen)),
                _ => None,
            };
            // Controls are refused during an outage. The page repeats those that are held.
            let _ = client.handle_controls(&controls);
        }
        let news = match client.update() {
            Ok(news) => news,
            Err(error) => break Err(error),
        };
        let loading = progress.update(&client, &news);
        if screen.is_none() {
            let new_status = PageStatus::Loading(loading);
            channels.status.send_if_modified(|status| {
                let is_changed = *status != new_status;
                *status = new_status;
                is_changed
            });
            screen = Screen::new(&client, &channels);
        }
        if let Some(screen) = &mut screen {
            screen.update(&client, &news, &channels.assets);
        }
        if let Some(reason) = progress.closed.take() {
            // The peer quit by itself, but to the player the match has simply ended.
            break Ok(if is_over { Closed::Ended } else { reason });
        }
    };
    Ending { reason, is_out_of_sync: client.peer().is_desynced() }
}

fn is_relayed_and_over(peer: &PeerDriver) -> bool {
    let Some(game) = peer.game() else { return false };
    let Some(outcome) = game.outcome() else { return false };
    let Some(ticks_since) = game.tick().checked_sub(outcome.tick) else { return false };
    game.launch().frame_length() * ticks_since >= AFTERMATH && peer.situation().relayed
}

/// What the page shows once there is a match.
struct Screen {
    publisher: ScenePublisher,
    composer: SceneComposer,
    confirmed_at: Instant,
    /// When the figures were last made, and the traffic up to then.
    measured_at: Instant,
    measured_traffic: Traffic,
}

impl Screen {
    fn new(client: &Client, channels: &PageChannels) -> Option<Self> {
        let game = client.peer().game()?;
        let assets = channels.assets.publish(game.launch(), game.content());
        Some(Self {
            publisher: ScenePublisher::new(
                channels.scenes.clone(),
                game,
                assets,
                Results::Declared,
            ),
            composer: SceneComposer::default(),
            confirmed_at: Instant::now(),
            measured_at: Instant::now(),
            measured_traffic: client.traffic(),
        })
    }

    fn update(&mut self, client: &Client, news: &[PeerNews], assets: &Assets) {
        let Some(game) = client.peer().game() else { return };
        self.publisher.follow_ruleset(game, || assets.publish(game.launch(), game.content()));
        let mut report = Report::default();
        for news in news {
            match news {
                PeerNews::Cosmetic(event) => report.events.push(event.clone()),
                PeerNews::Fault(fault) => report.faults.push(fault.clone()),
                PeerNews::Confirmed { log, .. } => {
                    self.confirmed_at = Instant::now();
                    // After a load, earlier scenes say nothing about where entities are.
                    if log.loads().is_some() {
                        self.composer = SceneComposer::default();
                    }
                }
                PeerNews::Message(message) => self.publisher.add_message(None, message),
                PeerNews::Resumed => self.confirmed_at = Instant::now(),
                PeerNews::Loaded { .. } | PeerNews::Halted { .. } | PeerNews::Closed(_) => {
                    self.composer = SceneComposer::default();
                }
                _ => {}
            }
        }
        let situation = client.peer().situation();
        let is_halted = situation.halt.is_some();
        self.publisher.set_situation(situation);
        self.publisher.collect_report(game.frame(), &report);
        if self.measured_at.elapsed() >= FIGURES_PERIOD {
            let figures = self.figures(client, game.launch().net_mode);
            self.publisher.set_figures(figures);
        }
        let notice = match client.phase() {
            _ if client.is_reconnecting() => Some("Connection lost. Reconnecting…"),
            // A halt has a dialog of its own.
            _ if is_halted => None,
            Phase::Waiting => Some("Waiting for the other players…"),
            Phase::Closed(_) => None,
            _ => (self.confirmed_at.elapsed() >= STALL_NOTICE_DELAY)
                .then_some("Waiting for the server…"),
        };
        self.publisher.set_notice(notice.map(str::to_owned));
        if let Some(scene) = self.composer.compose(client.peer()) {
            self.publisher.publish_with(game, &scene);
        }
    }

    /// The rows of the page's statistics panel.
    fn figures(&mut self, client: &Client, mode: NetMode) -> Vec<(&'static str, String)> {
        let statistics = client.peer().statistics();
        let traffic = client.traffic();
        let since = std::mem::replace(&mut self.measured_at, Instant::now());
        let before = std::mem::replace(&mut self.measured_traffic, traffic);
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

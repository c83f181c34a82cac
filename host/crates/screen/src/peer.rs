//! Publishes scenes of a peer's match.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::NetMode;
use retick_net::{Native, PeerDriver, PeerNews, Phase};
use retick_session::Controls;
use retick_sim::{Match, Report};
use retick_view::protocol::AssetLink;
use retick_view::{Results, ScenePublisher, SceneSink};

use crate::composer::SceneComposer;

const FIGURES_PERIOD: Duration = Duration::from_millis(500);

/// The page shows a notice once no frame has been confirmed for this long.
const STALL_NOTICE_DELAY: Duration = Duration::from_millis(500);

/// An [`AssetPublisher`](crate::AssetPublisher) that lets a game move its client between threads.
type AssetPublisher = Box<dyn Fn(&Match) -> Vec<AssetLink> + Send>;

/// What the page of a peer shows once there is a match.
pub struct PeerScreen {
    publisher: ScenePublisher,
    composer: SceneComposer,
    assets: AssetPublisher,
    confirmed_at: Duration,
    /// When the figures were last made, and the line's state then.
    measured_at: Duration,
    measured_line: LineState,
}

/// What only the transport knows of a peer's connection.
#[derive(Clone, Copy, Default)]
pub struct LineState {
    pub is_reconnecting: bool,
    /// The bytes so far.
    pub sent: u64,
    pub received: u64,
}

impl PeerScreen {
    /// There is none until the peer has a match to show.
    pub fn new(
        peer: &PeerDriver<impl Native>,
        line: LineState,
        sink: Arc<dyn SceneSink>,
        assets: AssetPublisher,
        now: Duration,
    ) -> Option<Self> {
        let game = peer.game()?;
        Some(Self {
            publisher: ScenePublisher::new(sink, game, assets(game), Results::Declared),
            composer: SceneComposer::default(),
            assets,
            confirmed_at: now,
            measured_at: now,
            measured_line: line,
        })
    }

    /// The page names the predicted frame that it showed, but the player aimed at the other seats,
    /// which were drawn from an older one. This puts that one in its place.
    pub fn correct_seen(screen: Option<&Self>, controls: &mut Controls) {
        let seen = controls.seen.zip(screen);
        controls.seen = seen.map(|(seen, screen)| screen.composer.others_frame_at(seen));
    }

    /// Takes the news of the peer's latest update, and publishes a scene if one is due.
    pub fn update(
        &mut self,
        peer: &PeerDriver<impl Native>,
        line: LineState,
        news: &[PeerNews],
        now: Duration,
    ) {
        let Some(game) = peer.game() else { return };
        self.publisher.follow_ruleset(game, || (self.assets)(game));
        let report = self.follow_news(news, now);
        let situation = peer.situation();
        let is_halted = situation.halt.is_some();
        self.publisher.set_situation(situation);
        self.publisher.collect_report(game.frame(), &report);
        if now - self.measured_at >= FIGURES_PERIOD {
            let figures = self.figures(peer, line, game.launch().net_mode, now);
            self.publisher.set_figures(figures);
        }
        let notice = match peer.phase() {
            _ if line.is_reconnecting => Some("Connection lost. Reconnecting…"),
            // A halt has a dialog of its own.
            _ if is_halted => None,
            Phase::Waiting => Some("Waiting for the other players…"),
            Phase::Closed(_) => None,
            _ => {
                (now - self.confirmed_at >= STALL_NOTICE_DELAY).then_some("Waiting for the server…")
            }
        };
        self.publisher.set_notice(notice.map(str::to_owned));
        if let Some(scene) = self.composer.compose(peer, self.publisher.shown_columns()) {
            self.publisher.publish_with(game, &scene);
        }
    }

    /// Returns the events and faults among the news.
    fn follow_news(&mut self, news: &[PeerNews], now: Duration) -> Report {
        let mut report = Report::default();
        for news in news {
            match news {
                PeerNews::Cosmetic(event) => report.events.push(event.clone()),
                PeerNews::Fault(fault) => report.faults.push(fault.clone()),
                PeerNews::Confirmed { log, .. } => {
                    self.confirmed_at = now;
                    // After a load, earlier scenes say nothing about where entities are.
                    if log.loads().is_some() {
                        self.composer = SceneComposer::default();
                    }
                }
                PeerNews::Message(message) => self.publisher.add_message(None, message),
                PeerNews::Resumed => self.confirmed_at = now,
                PeerNews::Loaded { .. } | PeerNews::Halted { .. } | PeerNews::Closed(_) => {
                    self.composer = SceneComposer::default();
                }
                _ => {}
            }
        }
        report
    }

    /// The rows of the page's statistics panel.
    fn figures(
        &mut self,
        peer: &PeerDriver<impl Native>,
        line: LineState,
        mode: NetMode,
        now: Duration,
    ) -> Vec<(&'static str, String)> {
        let statistics = peer.statistics();
        let elapsed = now - mem::replace(&mut self.measured_at, now);
        let before = mem::replace(&mut self.measured_line, line);
        let rate =
            |bytes: u64| format!("{:.1} kB/s", bytes as f64 / elapsed.as_secs_f64() / 1000.0);
        let frames = |count: i64| format!("{count} frame{}", if count == 1 { "" } else { "s" });
        let mut figures = vec![
            ("Round trip", format!("{:.0} ms", statistics.round_trip_ms)),
            ("Jitter", format!("{:.0} ms", statistics.jitter_ms)),
            ("Loss", format!("{:.0}%", statistics.loss * 100.0)),
            ("Received", rate(line.received.saturating_sub(before.received))),
            ("Sent", rate(line.sent.saturating_sub(before.sent))),
        ];
        if peer.seat().is_some() {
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

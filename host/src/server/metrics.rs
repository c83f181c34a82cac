//! The figures behind `/metrics`.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::link::Traffic;
use super::runner::Figures;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Clones share the figures.
#[derive(Clone)]
pub struct Metrics {
    pub traffic: Traffic,
    pub pool: Figures,
    pub peers: Gauge,
    pub peers_refused: Counter,
    pub desyncs: Counter,
    pub tickets: Gauge,
    pub matches: Gauge,
    pub matches_started: Counter,
    pub faults: Counter,
    pub frame_seconds: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            traffic: Traffic::default(),
            pool: Figures::default(),
            peers: Gauge::default(),
            peers_refused: Counter::default(),
            desyncs: Counter::default(),
            tickets: Gauge::default(),
            matches: Gauge::default(),
            matches_started: Counter::default(),
            faults: Counter::default(),
            frame_seconds: Histogram::new(exponential_buckets(0.000_125, 2.0, 10)),
        }
    }

    /// The figures as OpenMetrics text.
    pub fn render(&self) -> String {
        let Self {
            traffic,
            peers,
            peers_refused,
            desyncs,
            tickets,
            matches,
            matches_started,
            faults,
            frame_seconds,
            ..
        } = self.clone();
        let mut registry = Registry::with_prefix("retick");
        registry.register("connections", "Open WebSockets", traffic.connections);
        registry.register(
            "connections_refused",
            "WebSockets turned away, or closed for breaking a limit",
            traffic.refused,
        );
        registry.register("view_bytes", "Bytes of views sent to pages", traffic.view_bytes);
        registry.register("peers", "QUIC connections to matches", peers);
        registry.register("peers_refused", "QUIC connections turned away before they reached a match", peers_refused);
        registry.register("desyncs", "Times that a peer fell out of step", desyncs);
        registry.register("tickets", "Tickets in the queue", tickets);
        registry.register("matches", "Matches that are running", matches);
        registry.register("matches_started", "Matches that have begun", matches_started);
        registry.register("script_faults", "Faults of scripts in matches", faults);
        registry.register("frame_seconds", "Time to run, record and publish a frame", frame_seconds);
        self.pool.register(&mut registry);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}

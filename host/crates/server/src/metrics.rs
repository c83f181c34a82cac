//! The counters and gauges behind `/metrics`.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use crate::http::page_socket::Traffic;
use crate::matches::runner::PoolMetrics;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A label's name and its value.
type Label = [(&'static str, &'static str); 1];

/// Every metric of a server or a node. Clones share them.
#[derive(Clone)]
pub struct Metrics {
    pub traffic: Traffic,
    pub pool: PoolMetrics,
    pub tcp_connections: Gauge,
    http_refused: Family<Label, Counter>,
    pub peers: Gauge,
    pub peers_refused: Counter,
    pub desyncs: Counter,
    pub tickets: Gauge,
    pub nodes: Gauge,
    pub matches: Gauge,
    pub matches_started: Counter,
    pub faults: Counter,
    pub webhook_failures: Counter,
    pub frame_seconds: Histogram,
    pub draining: Gauge,
    disk_bytes: Family<Label, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            traffic: Traffic::default(),
            pool: PoolMetrics::default(),
            tcp_connections: Gauge::default(),
            http_refused: Family::default(),
            peers: Gauge::default(),
            peers_refused: Counter::default(),
            desyncs: Counter::default(),
            tickets: Gauge::default(),
            nodes: Gauge::default(),
            matches: Gauge::default(),
            matches_started: Counter::default(),
            faults: Counter::default(),
            webhook_failures: Counter::default(),
            // From 125 µs to 64 ms.
            frame_seconds: Histogram::new(exponential_buckets(0.000_125, 2.0, 10)),
            draining: Gauge::default(),
            disk_bytes: Family::default(),
        }
    }

    /// Counts an HTTP connection or request that was turned away.
    pub fn refuse(&self, reason: &'static str) {
        self.http_refused.get_or_create(&[("reason", reason)]).inc();
    }

    /// Sets what a part of the data folder takes up.
    pub fn set_disk_bytes(&self, part: &'static str, bytes: u64) {
        self.disk_bytes.get_or_create(&[("part", part)]).set(bytes as i64);
    }

    /// The metrics as OpenMetrics text.
    pub fn render(&self) -> String {
        // A registry owns its metrics, so it is given clones, which share their values.
        let all = self.clone();
        let mut registry = Registry::with_prefix("retick");
        registry.register(
            "build",
            "The server's version",
            Info::new([("version", env!("CARGO_PKG_VERSION"))]),
        );
        registry.register("draining", "Whether the server is about to stop", all.draining);
        registry.register(
            "tcp_connections",
            "Open TCP connections, WebSockets among them",
            all.tcp_connections,
        );
        registry.register(
            "http_refused",
            "Connections and requests turned away before any route",
            all.http_refused,
        );
        registry.register("websockets", "Open WebSockets", all.traffic.websockets);
        registry.register(
            "websockets_refused",
            "WebSockets that broke a limit",
            all.traffic.refused,
        );
        registry.register("view_bytes", "Bytes of views sent to pages", all.traffic.view_bytes);
        registry.register(
            "page_peers",
            "Pages that run their match themselves",
            all.traffic.tunnels,
        );
        registry.register("peers", "QUIC connections to matches", all.peers);
        registry.register(
            "peers_refused",
            "QUIC connections turned away before any match",
            all.peers_refused,
        );
        registry.register("desyncs", "Times that a peer fell out of step", all.desyncs);
        registry.register("tickets", "Tickets in the queue", all.tickets);
        registry.register("nodes", "Nodes that the lobby finds in its store", all.nodes);
        registry.register("matches", "Matches that are running", all.matches);
        registry.register("matches_started", "Matches that have begun", all.matches_started);
        registry.register("script_faults", "Faults of scripts in matches", all.faults);
        registry.register(
            "webhook_failures",
            "Attempts to deliver a result that have failed",
            all.webhook_failures,
        );
        registry.register(
            "frame_seconds",
            "Time to run, record and publish a frame",
            all.frame_seconds,
        );
        registry.register(
            "disk_bytes",
            "What each part of the data folder takes up",
            all.disk_bytes,
        );
        self.pool.register(&mut registry);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any text");
        text
    }
}

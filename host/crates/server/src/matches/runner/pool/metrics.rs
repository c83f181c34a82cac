//! What the pool shows at `/metrics`.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// Clones share the figures.
#[derive(Clone, Default)]
pub struct PoolMetrics {
    pub(super) frames: Counter,
    pub(super) frames_late: Counter,
    pub(super) heavy_frames: Counter,
    pub(super) heavy_frames_late: Counter,
    pub(super) heavy_matches: Gauge,
    pub(super) load: Gauge<f64, AtomicU64>,
    pub(super) full: Gauge,
    pub(super) memory_bytes: Gauge,
    pub(super) memory_limit_bytes: Gauge,
}

impl PoolMetrics {
    pub fn register(&self, registry: &mut Registry) {
        let Self {
            frames,
            frames_late,
            heavy_frames,
            heavy_frames_late,
            heavy_matches,
            load,
            full,
            memory_bytes,
            memory_limit_bytes,
        } = self.clone();
        registry.register("frames", "Frames that matches have run", frames);
        registry.register(
            "frames_late",
            "Frames that were done only when the next was due",
            frames_late,
        );
        registry.register(
            "heavy_frames",
            "Those of the frames that were of heavy matches",
            heavy_frames,
        );
        registry.register(
            "heavy_frames_late",
            "Those of the late frames that were of heavy matches",
            heavy_frames_late,
        );
        registry.register(
            "heavy_matches",
            "Matches that take so much that they run at a low priority",
            heavy_matches,
        );
        registry.register(
            "load",
            "The share of the cores that matches and sockets used in the last second",
            load,
        );
        registry.register("full", "1 while there is no room for another match", full);
        registry.register(
            "match_memory_bytes",
            "What matches take or are expected to take",
            memory_bytes,
        );
        registry.register("match_memory_limit_bytes", "What matches may take", memory_limit_bytes);
    }
}

//! Whether the server is on its way to a stop.

use prometheus_client::metrics::gauge::Gauge;

use crate::metrics::Metrics;

/// While it is on, running matches go on and nothing new is admitted. Clones share it.
///
/// The flag is the `draining` gauge itself, so the metric cannot disagree with it.
#[derive(Clone)]
pub struct Drain(Gauge);

impl Drain {
    pub fn new(metrics: &Metrics) -> Self {
        Self(metrics.draining.clone())
    }

    pub fn begin(&self) {
        self.0.set(1);
    }

    pub fn is_on(&self) -> bool {
        self.0.get() == 1
    }
}

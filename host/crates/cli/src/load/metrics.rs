//! Measures the load on the server and its nodes, from their `/metrics` routes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::target::Target;

/// How often new nodes are looked for. A node is counted from when it is found.
const NODE_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// What the metrics say of the time after the last arrival.
#[derive(Serialize)]
pub(crate) struct ServerLoad {
    pub(crate) frames: u64,
    pub(crate) late_frames: u64,
    /// These two are as of the end. The load is the highest that the server or a node has.
    pub(crate) matches: u64,
    pub(crate) load: f64,
}

impl ServerLoad {
    /// Measures from now until `end`. Returns `None` unless the server and all of `nodes` show
    /// their metrics.
    pub(crate) async fn measure(
        end: Instant,
        server: Target,
        nodes: impl Fn() -> BTreeSet<Target>,
    ) -> Option<Self> {
        let mut before = BTreeMap::from([(server, server.metrics())]);
        while Instant::now() < end {
            for node in nodes() {
                before.entry(node).or_insert_with(|| node.metrics());
            }
            sleep_until(end.min(Instant::now() + NODE_POLL_INTERVAL)).await;
        }
        let mut total = Self { frames: 0, late_frames: 0, matches: 0, load: 0.0 };
        for (machine, before) in before {
            let after = machine.metrics();
            // The counters run from the start of the process, so only their rise belongs to this
            // run.
            let rise = |name: &str| Some((after.get(name)? - before.get(name)?) as u64);
            total.frames += rise("retick_frames_total")?;
            total.late_frames += rise("retick_frames_late_total")?;
            total.load = total.load.max(*after.get("retick_load")?);
            if machine == server {
                total.matches = *after.get("retick_matches")? as u64;
            }
        }
        Some(total)
    }
}

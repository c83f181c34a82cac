//! How the server bears the load, by its metrics and those of its nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::target::Target;

/// A node counts from the first look after a player was sent there.
const LOOK_GAP: Duration = Duration::from_millis(250);

/// What the metrics say of the time after the last arrival.
#[derive(Serialize)]
pub struct ServerLoad {
    pub frames: u64,
    pub late_frames: u64,
    /// These two are as of the end. The load is the highest that the server or a node has.
    pub matches: u64,
    pub load: f64,
}

impl ServerLoad {
    /// Measures from now on. There is none unless the server and all those nodes show their
    /// metrics.
    pub async fn until(
        end: Instant,
        server: Target,
        nodes: impl Fn() -> BTreeSet<Target>,
    ) -> Option<Self> {
        let mut before = BTreeMap::from([(server, server.metrics())]);
        while Instant::now() < end {
            for node in nodes() {
                before.entry(node).or_insert_with(|| node.metrics());
            }
            sleep_until(end.min(Instant::now() + LOOK_GAP)).await;
        }
        let mut strain = Self { frames: 0, late_frames: 0, matches: 0, load: 0.0 };
        for (machine, before) in before {
            let after = machine.metrics();
            let rise = |name: &str| Some((after.get(name)? - before.get(name)?) as u64);
            strain.frames += rise("retick_frames_total")?;
            strain.late_frames += rise("retick_frames_late_total")?;
            strain.load = strain.load.max(*after.get("retick_load")?);
            if machine == server {
                strain.matches = *after.get("retick_matches")? as u64;
            }
        }
        Some(strain)
    }
}

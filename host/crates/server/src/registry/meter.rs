//! What each script uses in play, and its faults.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use parking_lot::Mutex;
use retick_core::content::ScriptHash;
use retick_lobby::host::MatchId;
use retick_script::{Scorer, ScriptError};
use retick_sim::{Fault, Launch, Match, NamedFile, Report, ScriptUse};
use serde::{Deserialize, Serialize};

use crate::storage::database::now_seconds;

/// A script keeps faulting if it does so this often within this time, in all matches together.
const MANY_FAULTS: usize = 5;
const WINDOW_SECONDS: u64 = 600;
const MAX_SCRIPTS: usize = 256;
const MAX_FAULTS: usize = 200;

/// What scripts have used, and their faults, in all matches since the server started.
#[derive(Default)]
pub struct UsageStats {
    scripts: HashMap<ScriptHash, Usage>,
    faults: VecDeque<FaultRecord>,
    /// The launch that each running match has now.
    pub running: BTreeMap<MatchId, Arc<Launch>>,
    pub alarms: Vec<Alarm>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Usage {
    pub name: String,
    pub hash: String,
    pub frames: u64,
    /// For a frame.
    pub mean_fuel: u64,
    pub peak_fuel: u64,
    pub peak_memory_bytes: usize,
    pub faults: u64,
    /// In seconds since 1970.
    pub last_run_at: u64,
    #[serde(skip)]
    fuel: u128,
    /// The times of the faults since the last alarm.
    #[serde(skip)]
    recent_faults: Vec<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FaultRecord {
    pub at: u64,
    /// A fault of the scoring script has no match, variant or frame.
    pub match_id: Option<u64>,
    pub variant: Option<String>,
    pub script: String,
    pub hash: String,
    /// For the scoring script, it is the attribute.
    pub system: Option<String>,
    pub frame: Option<u32>,
    pub message: String,
    /// The source around the fault and its stack trace, if the script has them.
    pub trace: String,
    pub switched_off: bool,
}

/// A script keeps faulting.
pub struct Alarm {
    pub variant: String,
    pub script: ScriptUse,
    pub why: String,
}

/// Measures one match. It takes a lock once in a second of play, and on a fault.
pub struct Meter {
    id: MatchId,
    stats: Arc<Mutex<UsageStats>>,
    wake: SyncSender<()>,
    /// What each script has used since the last report, in the launch's order.
    tallies: Vec<(ScriptUse, Usage)>,
    assets: Vec<NamedFile>,
    unreported_ms: u32,
}

impl UsageStats {
    /// By name, and the latest version first.
    pub fn scripts(&self) -> Vec<Usage> {
        let mut scripts: Vec<_> = self.scripts.values().cloned().collect();
        // The times are swapped, so that they sort in descending order.
        scripts.sort_by(|a, b| {
            (&a.name, b.last_run_at, &a.hash).cmp(&(&b.name, a.last_run_at, &b.hash))
        });
        scripts
    }

    /// Newest first.
    pub fn faults(&self) -> Vec<FaultRecord> {
        self.faults.iter().rev().cloned().collect()
    }

    /// It raises no alarm, since players choose the wishes and could then have any version
    /// reverted.
    pub fn scoring_fault(&mut self, scorer: &Scorer, attribute: usize, error: &ScriptError) {
        let (script, hash) = scorer.script_of(attribute);
        let text = error.to_string();
        let (message, trace) = text.split_once('\n').unwrap_or((&text, ""));
        self.add_fault(FaultRecord {
            at: now_seconds(),
            match_id: None,
            variant: None,
            script: script.into(),
            hash: hash.to_string(),
            system: Some(scorer.attributes()[attribute].name.clone()),
            frame: None,
            message: message.into(),
            trace: trace.into(),
            switched_off: false,
        });
    }

    fn add_fault(&mut self, fault: FaultRecord) {
        if self.faults.len() == MAX_FAULTS {
            self.faults.pop_front();
        }
        self.faults.push_back(fault);
    }

    fn usage(&mut self, script: &ScriptUse) -> &mut Usage {
        if self.scripts.len() >= MAX_SCRIPTS && !self.scripts.contains_key(&script.hash) {
            let oldest = self
                .scripts
                .iter()
                .min_by_key(|(_, usage)| usage.last_run_at)
                .map(|(hash, _)| *hash);
            self.scripts.retain(|hash, _| Some(*hash) != oldest);
        }
        let new = || Usage {
            name: script.name.clone(),
            hash: script.hash.to_string(),
            ..Usage::default()
        };
        let usage = self.scripts.entry(script.hash).or_insert_with(new);
        usage.last_run_at = now_seconds();
        usage
    }
}

impl Meter {
    pub(super) fn new(id: MatchId, stats: Arc<Mutex<UsageStats>>, wake: SyncSender<()>) -> Self {
        Self { id, stats, wake, tallies: Vec::new(), assets: Vec::new(), unreported_ms: 0 }
    }

    /// Notes the scripts and assets that the match has now.
    pub fn follow(&mut self, launch: &Launch) {
        if !self.tallies.iter().map(|(script, _)| script).eq(&launch.scripts)
            || self.assets != launch.assets
        {
            // What the old scripts have used must be reported before their tallies go.
            self.report();
            self.tallies =
                launch.scripts.iter().map(|script| (script.clone(), Usage::default())).collect();
            self.assets.clone_from(&launch.assets);
            self.stats.lock().running.insert(self.id, Arc::new(launch.clone()));
        }
    }

    /// Notes a confirmed frame.
    pub fn frame(&mut self, game: &Match, report: &Report) {
        let launch = game.launch();
        self.follow(launch);
        for ((_, tally), cost) in self.tallies.iter_mut().zip(game.usage()) {
            tally.frames += 1;
            tally.fuel += u128::from(cost.fuel);
            tally.peak_fuel = tally.peak_fuel.max(cost.fuel);
            tally.peak_memory_bytes = tally.peak_memory_bytes.max(cost.memory_bytes);
        }
        for fault in &report.faults {
            self.fault(&launch.variant, fault);
        }
        self.unreported_ms += launch.frame_ms;
        if self.unreported_ms >= 1000 {
            self.report();
        }
    }

    /// Records a fault, and raises an alarm if the script keeps faulting or has been switched off.
    pub fn fault(&self, variant: &str, fault: &Fault) {
        let Some((script, _)) = self.tallies.get(usize::from(fault.index)) else { return };
        let mut stats = self.stats.lock();
        let at = now_seconds();
        stats.add_fault(FaultRecord {
            at,
            match_id: Some(self.id.0),
            variant: Some(variant.into()),
            script: script.name.clone(),
            hash: script.hash.to_string(),
            system: fault.system.clone(),
            frame: Some(fault.frame.0),
            message: fault.message.clone(),
            trace: fault.source.clone() + &fault.stack.join("\n"),
            switched_off: fault.switched_off,
        });
        let usage = stats.usage(script);
        usage.faults += 1;
        usage.recent_faults.retain(|then| at.saturating_sub(*then) <= WINDOW_SECONDS);
        usage.recent_faults.push(at);
        if usage.recent_faults.len() >= MANY_FAULTS || fault.switched_off {
            usage.recent_faults.clear();
            stats.alarms.retain(|alarm| alarm.script != *script || alarm.variant != variant);
            let why = format!("as `{}` kept faulting: {}", script.name, fault.message);
            stats.alarms.push(Alarm { variant: variant.into(), script: script.clone(), why });
            let _ = self.wake.try_send(());
        }
    }

    /// Adds the tallies to the shared statistics, and starts them afresh.
    fn report(&mut self) {
        let mut stats = self.stats.lock();
        for (script, tally) in self.tallies.iter_mut().filter(|(_, tally)| tally.frames > 0) {
            let usage = stats.usage(script);
            let tally = std::mem::take(tally);
            usage.frames += tally.frames;
            usage.fuel += tally.fuel;
            usage.mean_fuel = (usage.fuel / u128::from(usage.frames)) as u64;
            usage.peak_fuel = usage.peak_fuel.max(tally.peak_fuel);
            usage.peak_memory_bytes = usage.peak_memory_bytes.max(tally.peak_memory_bytes);
        }
        self.unreported_ms = 0;
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.report();
        self.stats.lock().running.remove(&self.id);
    }
}

//! `retick load`: runs many simulated players against a server on this machine.

mod metrics;
mod player;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use metrics::ServerLoad;
use player::{Player, PlayerKind};
use retick_core::text::printable;
use retick_script::{Engine, EngineOptions, Limits};
use retick_server::random_word;
use serde::Serialize;
use target::Target;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::Verdict;

const MAX_PLAYERS: i64 = 5000;
const MAX_FULL_PEERS: i64 = 64;
const MAX_SECONDS: u64 = 86_400;
const MAX_KINDS_OF_FAILURE: usize = 20;

/// How long players get to leave their matches at the end.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The server's page, which must be on loopback, as in http://127.0.0.1:7450
    #[arg(value_name = "URL")]
    server: String,
    /// Players in a page, over WebSockets
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_PLAYERS))]
    pages: u32,
    /// Peers over QUIC that send and receive as any does, but run no simulation
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_PLAYERS))]
    peers: u32,
    /// Peers that also run the match and compare checksums. Each costs more than the server's whole
    /// match
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_FULL_PEERS))]
    full_peers: u32,
    /// The variant that they ask for
    #[arg(long, default_value = "arena")]
    variant: String,
    /// How many arrive in a second
    #[arg(long, value_name = "N", default_value_t = 40)]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    arrivals: u32,
    /// How long they all play, after the last has arrived
    #[arg(long, value_name = "N", default_value_t = 30)]
    #[arg(value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
    seconds: u64,
    /// Each leaves its match after about this many seconds, and queues again. By default it stays
    /// to the end
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
    stay: Option<u64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What the players share.
struct LoadState {
    target: Target,
    /// The nodes that players have been sent to.
    nodes: Mutex<BTreeSet<Target>>,
    variant: String,
    stay: Option<Duration>,
    end: Instant,
    /// The start of each player's key, which sets this run's players apart from another's.
    key: String,
    /// Only if there are full peers, which share its compiled code.
    engine: Option<Engine>,
    seats: AtomicU64,
    views: AtomicU64,
    peer_frames: AtomicU64,
    told_full: AtomicU64,
    failures: Mutex<BTreeMap<String, u64>>,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Summary {
    seats: u64,
    views: u64,
    peer_frames: u64,
    told_full: u64,
    failures: BTreeMap<String, u64>,
    server: Option<ServerLoad>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let target = Target::new(&arguments.server)?;
    let kinds = [
        (PlayerKind::Page, arguments.pages),
        (PlayerKind::Peer, arguments.peers),
        (PlayerKind::FullPeer, arguments.full_peers),
    ];
    let kinds = interleave(&kinds);
    ensure!(
        !kinds.is_empty(),
        "say how many players there are, with --pages, --peers or --full-peers"
    );
    target
        .get("healthz")
        .with_context(|| format!("cannot reach {target}; check that the server is running"))?;
    let options = EngineOptions::default().with_limits(Limits::LOOSE);
    let engine = if arguments.full_peers > 0 { Some(Engine::new(options)?) } else { None };

    // The server needs the rest of the machine.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let began = Instant::now();
    let gap = Duration::from_secs(1) / arguments.arrivals;
    let last_arrival = began + gap * kinds.len() as u32;
    let state = Arc::new(LoadState {
        target,
        nodes: Mutex::default(),
        variant: arguments.variant.clone(),
        stay: arguments.stay.map(Duration::from_secs),
        end: last_arrival + Duration::from_secs(arguments.seconds),
        key: random_word(24).map_err(anyhow::Error::msg)?,
        engine,
        seats: 0.into(),
        views: 0.into(),
        peer_frames: 0.into(),
        told_full: 0.into(),
        failures: Mutex::default(),
    });
    tracing::info!(
        "{} players arrive, and leave in {:.0} s",
        kinds.len(),
        (state.end - began).as_secs_f64()
    );
    let server = runtime.block_on(async {
        let mut players = JoinSet::new();
        for (number, kind) in (0..).zip(kinds) {
            let player = Player::new(state.clone(), kind, number);
            players.spawn(player.run(began + gap * number));
        }
        sleep_until(last_arrival).await;

        // The last reading is taken just before the players leave, while their matches still run.
        let last_reading = state.end - Duration::from_millis(200);
        let load = ServerLoad::measure(last_reading, state.target, || state.nodes().clone()).await;
        let all_left = async { while players.join_next().await.is_some() {} };
        let _ = timeout_at(state.end + LEAVE_TIMEOUT, all_left).await;
        load
    });
    // Dropping the runtime would wait for any full peer that is still blocking a thread.
    runtime.shutdown_background();

    let summary = state.summary(server);
    crate::print(&summary, arguments.json, summary.describe())?;
    Ok(if summary.failures.is_empty() && summary.seats > 0 {
        Verdict::Fine
    } else {
        Verdict::CheckFailed
    })
}

/// The players in order of arrival, with each kind spread evenly among the others.
fn interleave(counts: &[(PlayerKind, u32)]) -> Vec<PlayerKind> {
    // Each player gets a place from 0 to 1, in the middle of its equal share of its kind's range.
    let spread = |&(kind, count)| {
        (0..count).map(move |nth| ((f64::from(nth) + 0.5) / f64::from(count), kind))
    };
    let mut places: Vec<_> = counts.iter().flat_map(spread).collect();
    places.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    places.into_iter().map(|(_, kind)| kind).collect()
}

impl LoadState {
    fn nodes(&self) -> MutexGuard<'_, BTreeSet<Target>> {
        self.nodes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record_failure(&self, why: &anyhow::Error) {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let why = printable(&format!("{why:#}"), 300);
        let is_listed = failures.len() < MAX_KINDS_OF_FAILURE || failures.contains_key(&why);
        let count =
            failures.entry(if is_listed { why.clone() } else { "others".into() }).or_default();
        *count += 1;
        // Thousands of players may fail alike, so each message is logged once.
        if *count == 1 {
            tracing::warn!("{why}");
        }
    }

    fn summary(&self, server: Option<ServerLoad>) -> Summary {
        Summary {
            seats: self.seats.load(Ordering::Relaxed),
            views: self.views.load(Ordering::Relaxed),
            peer_frames: self.peer_frames.load(Ordering::Relaxed),
            told_full: self.told_full.load(Ordering::Relaxed),
            failures: self.failures.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            server,
        }
    }
}

impl Summary {
    fn describe(&self) -> String {
        let Self { seats, views, peer_frames, told_full, failures, server } = self;
        let mut lines = vec![format!(
            "Seats taken: {seats}. Views of pages: {views}. Frames of peers: {peer_frames}."
        )];
        if *told_full > 0 {
            lines.push(format!("Told that the server was full: {told_full}."));
        }
        lines.push(match server {
            Some(ServerLoad { frames, late_frames, matches, load }) => {
                let late = 100.0 * *late_frames as f64 / (*frames).max(1) as f64;
                let load = load * 100.0;
                format!(
                    "Matches: {matches}. Load: {load:.0}%. Late frames: {late:.2}% of {frames}."
                )
            }
            None => "The server shows no metrics.".into(),
        });
        lines.extend(failures.iter().map(|(why, count)| format!("Failed ({count}): {why}")));
        lines.join("\n")
    }
}

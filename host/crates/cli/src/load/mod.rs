//! `retick load`: many made-up players against a server on this machine.

mod player;
mod strain;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use player::{Kind, Player};
use retick_core::text::printable;
use retick_script::{Engine, EngineOptions, Limits};
use retick_server::random_word;
use serde::Serialize;
use strain::ServerLoad;
use target::Target;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::Verdict;

const MAX_PLAYERS: i64 = 5000;
const MAX_FULL_PEERS: i64 = 64;
const MAX_SECONDS: u64 = 86_400;
const MAX_KINDS_OF_FAILURE: usize = 20;

/// How long players have to say goodbye at the end.
const FAREWELL: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// The server's page, which must be on loopback, as in http://127.0.0.1:7450
    #[arg(value_name = "URL")]
    server: String,
    /// Players in a page, over WebSockets
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=MAX_PLAYERS))]
    pages: u32,
    /// Peers over QUIC that send and receive as any does, but run no simulation
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=MAX_PLAYERS))]
    peers: u32,
    /// Peers that also run the match and compare checksums. Each costs more than the server's whole
    /// match
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=MAX_FULL_PEERS))]
    full_peers: u32,
    /// The variant that they ask for
    #[arg(long, default_value = "arena")]
    variant: String,
    /// How many arrive in a second
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(1..=1000))]
    arrivals: u32,
    /// How long they all play, after the last has arrived
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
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
    /// Those that players have been sent to.
    nodes: Mutex<BTreeSet<Target>>,
    variant: String,
    stay: Option<Duration>,
    end: Instant,
    /// Sets this run's players apart from another's.
    key: String,
    engine: Option<Engine>,
    seats: AtomicU64,
    views: AtomicU64,
    peer_frames: AtomicU64,
    told_full: AtomicU64,
    failures: Mutex<BTreeMap<String, u64>>,
}

#[derive(Serialize)]
struct Summary {
    seats: u64,
    views: u64,
    peer_frames: u64,
    told_full: u64,
    failures: BTreeMap<String, u64>,
    server: Option<ServerLoad>,
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let target = Target::new(&arguments.server)?;
    let kinds = [
        (Kind::Page, arguments.pages),
        (Kind::Peer, arguments.peers),
        (Kind::FullPeer, arguments.full_peers),
    ];
    let kinds = mingle(&kinds);
    ensure!(
        !kinds.is_empty(),
        "say how many players there are, with --pages, --peers or --full-peers"
    );
    target
        .get("healthz")
        .with_context(|| format!("cannot reach {target}; check that the server is running"))?;
    let mut options = EngineOptions::default();
    options.limits = Limits::LOOSE;
    let engine = (arguments.full_peers > 0).then(|| Engine::new(options)).transpose()?;

    // The server needs the rest of the machine.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let began = Instant::now();
    let gap = Duration::from_secs(1) / arguments.arrivals;
    let all_here = began + gap * kinds.len() as u32;
    let crowd = Arc::new(LoadState {
        target,
        nodes: Mutex::default(),
        variant: arguments.variant.clone(),
        stay: arguments.stay.map(Duration::from_secs),
        end: all_here + Duration::from_secs(arguments.seconds),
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
        (crowd.end - began).as_secs_f64()
    );
    let server = runtime.block_on(async {
        let players =
            (0..).zip(kinds).map(|(number, kind)| Player::new(crowd.clone(), kind, number));
        let mut players: JoinSet<_> =
            (0..).zip(players).map(|(turn, player)| player.run(began + gap * turn)).collect();
        sleep_until(all_here).await;

        // The reading must not see them go.
        let strain =
            ServerLoad::until(crowd.end - Duration::from_millis(200), crowd.target, || {
                crowd.nodes().clone()
            })
            .await;
        let _ = timeout_at(crowd.end + FAREWELL, async {
            while players.join_next().await.is_some() {}
        })
        .await;
        strain
    });
    runtime.shutdown_background();

    let summary = crowd.summary(server);
    crate::print(&summary, arguments.json, summary.describe())?;
    Ok(if summary.failures.is_empty() && summary.seats > 0 {
        Verdict::Fine
    } else {
        Verdict::CheckFailed
    })
}

/// So many of each kind, spread evenly.
fn mingle(counts: &[(Kind, u32)]) -> Vec<Kind> {
    let spread = |&(kind, count)| {
        (0..count).map(move |nth| ((f64::from(nth) + 0.5) / f64::from(count), kind))
    };
    let mut places: Vec<_> = counts.iter().flat_map(spread).collect();
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.into_iter().map(|(_, kind)| kind).collect()
}

impl LoadState {
    fn nodes(&self) -> MutexGuard<'_, BTreeSet<Target>> {
        self.nodes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fail(&self, why: &anyhow::Error) {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let why = printable(&format!("{why:#}"), 300);
        let is_listed = failures.len() < MAX_KINDS_OF_FAILURE || failures.contains_key(&why);
        let count =
            failures.entry(if is_listed { why.clone() } else { "others".into() }).or_default();
        *count += 1;
        if *count == 1 {
            tracing::warn!("{why}");
        }
    }

    fn summary(&self, server: Option<ServerLoad>) -> Summary {
        let counts = [&self.seats, &self.views, &self.peer_frames, &self.told_full];
        let [seats, views, peer_frames, told_full] =
            counts.map(|count| count.load(Ordering::Relaxed));
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Summary { seats, views, peer_frames, told_full, failures, server }
    }
}

impl Summary {
    fn describe(&self) -> String {
        let Self { seats, views, peer_frames, told_full, failures, server } = self;
        let mut lines = vec![format!(
            "Seats taken: {seats}. Views of pages: {views}. Frames of peers: {peer_frames}."
        )];
        lines.extend(
            (*told_full > 0).then(|| format!("Told that the server was full: {told_full}.")),
        );
        lines.push(server.as_ref().map_or("The server shows no metrics.".into(), |it| {
            let late = 100.0 * it.late_frames as f64 / it.frames.max(1) as f64;
            format!(
                "Matches: {}. Load: {:.0}%. Late frames: {late:.2}% of {}.",
                it.matches,
                it.load * 100.0,
                it.frames
            )
        }));
        lines.extend(failures.iter().map(|(why, count)| format!("Failed ({count}): {why}")));
        lines.join("\n")
    }
}

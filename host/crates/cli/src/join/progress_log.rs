//! Logs what a peer is doing, and what goes wrong.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use retick_client::online::booking::Waiter;
use retick_core::log::Frame;
use retick_core::text::printable;
use retick_net::quic::Client;
use retick_net::{PeerNews, Phase};
use retick_server::http::protocol::Loading;
use retick_session::{Closed, Progress};

/// How often the reason for a wait in the queue is logged.
const EXPLAIN_INTERVAL: Duration = Duration::from_secs(10);

/// Logs why the queue has no match yet.
pub(crate) struct QueueLog {
    explained_at: Instant,
}

/// Logs a peer's news, and remembers what its caller needs of it at the end.
#[derive(Default)]
pub(crate) struct ProgressLog {
    /// Why the connection ended, once it has.
    pub(crate) closed: Option<Closed>,
    /// The first frame at which the match was out of sync.
    pub(crate) desync: Option<Frame>,
    /// The size of the files that the cache lacked.
    pub(crate) fetched_bytes: u64,
    /// What the peer was last said to be doing, and when.
    activity: &'static str,
    logged_at: Option<Instant>,
}

impl QueueLog {
    pub(crate) fn new() -> Self {
        Self { explained_at: Instant::now() }
    }
}

impl Waiter for QueueLog {
    fn explain(&mut self, reason: &str) {
        if self.explained_at.elapsed() >= EXPLAIN_INTERVAL {
            tracing::info!("{reason}");
            self.explained_at = Instant::now();
        }
    }
}

impl ProgressLog {
    /// Takes an update's news, and returns what a page should show while it has no match.
    pub(crate) fn update(&mut self, client: &Client, news: &[PeerNews]) -> Loading {
        for news in news {
            self.log_news(news);
        }
        let phase = client.phase();
        // The phase stays the same while the scripts compile, so the total is logged only once.
        if let Phase::Fetching(Progress { received, total }) = phase
            && received == total
            && total > self.fetched_bytes
        {
            self.fetched_bytes = total;
            tracing::info!("fetched {} of scripts, maps and assets", megabytes(total));
        }

        let (activity, progress) = match phase {
            Phase::Connecting if client.is_reconnecting() => {
                ("the connection was lost; reconnecting", None)
            }
            Phase::Connecting => ("connecting", None),
            Phase::Fetching(progress) if progress.received < progress.total => {
                ("fetching files", Some(progress))
            }
            Phase::Fetching(_) => ("preparing the scripts", None),
            Phase::Loading(progress) => {
                ("loading the match", Some(progress).filter(|progress| progress.total > 0))
            }
            Phase::Waiting | Phase::Playing if client.peer().seat().is_none() => ("watching", None),
            Phase::Waiting | Phase::Playing => ("playing", None),
            _ => (self.activity, None),
        };
        let text = match progress {
            Some(Progress { received, total }) => {
                format!("{activity}: {} of {}", megabytes(received), megabytes(total))
            }
            None => activity.to_owned(),
        };
        // A log file gets fewer lines of progress than a person does.
        let period = Duration::from_secs(if std::io::stderr().is_terminal() { 1 } else { 5 });
        let is_due = progress.is_some() && self.logged_at.is_none_or(|at| at.elapsed() >= period);
        if activity != self.activity || is_due {
            self.activity = activity;
            self.logged_at = Some(Instant::now());
            tracing::info!("{text}");
        }
        let done = progress.map(|Progress { received, total }| received as f32 / total as f32);
        Loading { text, done }
    }

    fn log_news(&mut self, news: &PeerNews) {
        match news {
            PeerNews::Closed(reason) => self.closed = Some(reason.clone()),
            PeerNews::Fault(fault) => tracing::warn!("{fault:#}"),
            PeerNews::Desync { frame } => {
                self.desync.get_or_insert(*frame);
                tracing::warn!("out of sync from frame {frame}");
            }
            PeerNews::Halted { frame, .. } => {
                tracing::warn!("halted at frame {frame}, for the master to decide");
            }
            PeerNews::Message(message) => {
                tracing::info!("{}", printable(&message.to_string(), 1000));
            }
            _ => {}
        }
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:.2} MB", bytes as f64 / 1e6)
}

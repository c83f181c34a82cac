//! Letting the matches finish before the server stops.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Lobby, LobbyHandle};

const LOOK_GAP: Duration = Duration::from_millis(100);

/// Those who still play are warned again when this much is left.
const LAST_CALL: Duration = Duration::from_secs(60);

impl LobbyHandle {
    /// Starts no more matches, tells everyone, and returns when none is left or the time is up.
    pub async fn drain(&self, limit: Duration) {
        let end = Instant::now() + limit;
        let matches = self.with(Lobby::begin_drain).await.unwrap_or(0);
        tracing::info!(matches, limit_seconds = limit.as_secs(), "draining: no new match starts");
        // Matches on nodes play on, so there is nothing to tell them.
        let is_alone = self.with(|lobby| lobby.cluster.is_none()).await.unwrap_or(true);
        let mut is_warned = limit < 2 * LAST_CALL;
        let time = in_words(limit);
        let news = format!(
            "The server is about to stop. No new match starts, and running ones have {time} to finish."
        );
        if is_alone {
            let _ = self.announce(news).await;
        }
        while let Ok(matches @ 1..) = self.with(|lobby| lobby.unfinished()).await {
            let left = end.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return tracing::warn!(
                    matches,
                    "the time to drain is up, so the matches that are left end now"
                );
            }
            if left <= LAST_CALL && !std::mem::replace(&mut is_warned, true) {
                let _ =
                    self.announce(format!("The server stops in {}.", in_words(LAST_CALL))).await;
            }
            sleep(left.min(LOOK_GAP)).await;
        }
        tracing::info!("drained");
    }
}

impl Lobby {
    fn begin_drain(&mut self) -> usize {
        self.shared.drain.begin();
        for (id, _) in self.people.iter().filter(|(_, person)| person.ticket.is_some()) {
            self.note(
                *id,
                "the server is about to stop; if it starts again, you keep your place in the queue",
            );
        }
        self.unfinished()
    }

    fn unfinished(&self) -> usize {
        self.matches.values().filter(|live| live.remote.is_none()).count() + self.starting.len()
    }
}

fn in_words(time: Duration) -> String {
    let (count, unit) = match time.as_secs() {
        seconds @ ..60 => (seconds, "second"),
        seconds => (seconds / 60, "minute"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

//! Letting the matches finish before the server stops.

use std::time::Duration;

use retick_lobby::Input;
use retick_lobby::admin::AdminCommand;
use tokio::time::{Instant, sleep};

use super::LobbyHandle;
use super::message::Message;

const POLL_GAP: Duration = Duration::from_millis(100);

/// Those who still play are warned again when this much is left.
const LAST_WARNING: Duration = Duration::from_secs(60);

impl LobbyHandle {
    /// Starts no more matches, and returns when none is left or the time is up. Matches on nodes
    /// play on, so players are warned only if `plays_here`.
    pub async fn drain(&self, limit: Duration, plays_here: bool) {
        let end = Instant::now() + limit;
        self.mailbox.send(Message::Input(Input::Drain));
        let matches = self.unfinished().await;
        tracing::info!(matches, limit_seconds = limit.as_secs(), "draining: no new match starts");
        if plays_here {
            let time = in_words(limit);
            self.warn(format!("The server is about to stop. No new match starts, and running ones have {time} to finish.")).await;
        }
        // A second warning would come too soon after the first.
        let mut has_warned_again = limit < 2 * LAST_WARNING;
        while let matches @ 1.. = self.unfinished().await {
            let left = end.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return tracing::warn!(
                    matches,
                    "the time to drain is up, so the matches that are left end now"
                );
            }
            if left <= LAST_WARNING && !has_warned_again {
                has_warned_again = true;
                self.warn(format!("The server stops in {}.", in_words(LAST_WARNING))).await;
            }
            sleep(left.min(POLL_GAP)).await;
        }
        tracing::info!("drained");
    }

    async fn unfinished(&self) -> usize {
        self.mailbox.ask(Message::Unfinished).await.unwrap_or(0)
    }

    async fn warn(&self, text: String) {
        // It fails only if the lobby has stopped already.
        let _ = self.admin(AdminCommand::Announce(text)).await;
    }
}

fn in_words(time: Duration) -> String {
    let (count, unit) = match time.as_secs() {
        seconds @ ..60 => (seconds, "second"),
        seconds => (seconds / 60, "minute"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

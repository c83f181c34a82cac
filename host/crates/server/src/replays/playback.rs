//! The thread that plays one recording to one page.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use retick_core::text::printable;
use retick_screen::replay::{Playback, ReplayCommand, ReplayScreen};
use retick_sim::Match;
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::{PlaybackError, ReplayState};
use crate::http::access::Requester;
use crate::http::page::Assets;
use crate::http::protocol::AssetLink;
use crate::matches::runner::STACK_BYTES;
use crate::matches::view;
use crate::matches::view::SceneFeed;

/// A forgotten tab gives up its place after this long.
pub(super) const MAX_PAUSE_MINUTES: u64 = 15;

/// What the thread tells the page's socket.
#[derive(Clone)]
pub enum PlaybackEvent {
    Loading,
    Playback(Playback),
    /// The thread is ending, for a reason that the watcher may read.
    Over(String),
}

/// The thread ends when `commands` is dropped.
pub struct PlaybackThread {
    pub commands: Sender<ReplayCommand>,
    pub events: watch::Receiver<PlaybackEvent>,
    pub feed: SceneFeed,
}

impl PlaybackThread {
    /// It begins paused at frame 0. The thread holds `place` to its end.
    pub(super) fn spawn(
        replay_state: Arc<ReplayState>,
        requester: Requester,
        name: String,
        permit: OwnedSemaphorePermit,
    ) -> std::io::Result<Self> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let (commands, command_receiver) = channel();
        let (event_sender, events) = watch::channel(PlaybackEvent::Loading);
        let (scene_sender, feed) = view::channel();
        std::thread::Builder::new()
            .name(format!("replay-{number}"))
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let assets = Assets::default();
                replay_state.assets().insert(number, assets.clone());
                let run = || {
                    let indexed = replay_state.catalogue.load(requester, &name)?;
                    let links = Box::new(move |game: &Match| links(&assets, game));
                    let screen =
                        ReplayScreen::new(replay_state.engine()?, indexed, scene_sender, links)?;
                    play(screen, &command_receiver, &event_sender)
                };
                let result =
                    catch_unwind(AssertUnwindSafe(run)).unwrap_or(Err(PlaybackError::Panic));
                replay_state.assets().remove(&number);
                if let Err(error) = result {
                    event_sender
                        .send_replace(PlaybackEvent::Over(printable(&error.to_string(), 1000)));
                }
                // Only now, when the memory of the match has been freed, may another playback
                // start.
                drop(permit);
            })?;
        Ok(Self { commands, events, feed })
    }
}

/// Steps a recording by the clock. All commands that wait are handled before the next frame runs.
fn play(
    mut screen: ReplayScreen,
    commands: &Receiver<ReplayCommand>,
    events: &watch::Sender<PlaybackEvent>,
) -> Result<(), PlaybackError> {
    let epoch = Instant::now();
    loop {
        if let Some(playback) = screen.poll_state()? {
            events.send_replace(PlaybackEvent::Playback(playback));
        }
        let wait = screen.deadline().map(|due| due.saturating_sub(epoch.elapsed()));
        match commands.recv_timeout(wait.unwrap_or(Duration::from_secs(60 * MAX_PAUSE_MINUTES))) {
            Ok(command) => screen.handle_command(&command, epoch.elapsed()),
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) if wait.is_some() => screen.work(epoch.elapsed())?,
            Err(RecvTimeoutError::Timeout) => return Err(PlaybackError::PausedTooLong),
        }
    }
}

fn links(assets: &Assets, game: &Match) -> Vec<AssetLink> {
    let mut links = assets.publish(game.launch(), game.content());
    for link in &mut links {
        // A recording's assets have a route of their own.
        link.url.insert_str(0, "watch/");
    }
    links
}

//! The thread that runs a peer's match for its page.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use retick_client::online::line_state;
use retick_net::PeerDriver;
use retick_net::quic::Client;
use retick_screen::PeerScreen;
use retick_server::http::page::Assets;
use retick_server::matches::view::SceneSender;
use retick_session::{Closed, Controls, Motion};
use retick_sim::Match;
use tokio::sync::watch;

use super::PageStatus;
use crate::join::ending::Ending;
use crate::join::progress_log::ProgressLog;

const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// The server cannot tell when a game that it only relays is over, so its peers leave this long
/// after the outcome.
const AFTERMATH: Duration = Duration::from_millis(retick_server::AFTERMATH_MS as u64);

/// The thread's ends of its channels to the page's WebSockets.
pub(crate) struct PageChannels {
    pub(crate) scenes: SceneSender,
    pub(crate) assets: Assets,
    pub(crate) status: watch::Sender<PageStatus>,
    pub(crate) controls: Receiver<Controls>,
    pub(crate) motions: Receiver<Motion>,
    pub(crate) quit: Arc<AtomicBool>,
}

pub(crate) fn run(mut client: Client, channels: PageChannels) -> Ending {
    let mut progress = ProgressLog::default();
    let mut screen = None::<PeerScreen>;
    let epoch = Instant::now();
    let reason = loop {
        client.wait(LONGEST_WAIT);
        let is_over = is_relayed_and_over(client.peer());
        if channels.quit.load(Ordering::Relaxed) || is_over {
            client.quit();
        }
        for motion in channels.motions.try_iter() {
            let _ = client.handle_motion(motion);
        }
        for mut controls in channels.controls.try_iter() {
            PeerScreen::correct_seen(screen.as_ref(), &mut controls);
            // Controls are refused during an outage. The page repeats those that are held.
            let _ = client.handle_controls(&controls);
        }
        let news = match client.update() {
            Ok(news) => news,
            Err(error) => break Err(error),
        };
        let loading = progress.update(&client, &news);
        if screen.is_none() {
            let new_status = PageStatus::Loading(loading);
            channels.status.send_if_modified(|status| {
                let is_changed = *status != new_status;
                *status = new_status;
                is_changed
            });
            let assets = channels.assets.clone();
            let assets =
                Box::new(move |game: &Match| assets.publish(game.launch(), game.content()));
            let scenes = channels.scenes.clone();
            screen = PeerScreen::new(
                client.peer(),
                line_state(&client),
                scenes,
                assets,
                epoch.elapsed(),
            );
        }
        if let Some(screen) = &mut screen {
            screen.update(client.peer(), line_state(&client), &news, epoch.elapsed());
        }
        if let Some(reason) = progress.closed.take() {
            // The peer quit by itself, but to the player the match has simply ended.
            break Ok(if is_over { Closed::Ended } else { reason });
        }
    };
    Ending { reason, is_out_of_sync: client.peer().is_desynced() }
}

fn is_relayed_and_over(peer: &PeerDriver) -> bool {
    let Some(game) = peer.game() else { return false };
    let Some(outcome) = game.outcome() else { return false };
    let Some(ticks_since) = game.tick().checked_sub(outcome.tick) else { return false };
    game.launch().frame_length() * ticks_since >= AFTERMATH && peer.situation().relayed
}

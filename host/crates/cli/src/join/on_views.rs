//! A match with secrets, which no peer may run. It is played on the views that its server sends.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use retick_client::online::JoinOptions;
use retick_client::online::server_url::ServerUrl;
use retick_client::{Client, Picture, Stage};
use retick_core::log::Seat;
use retick_script::Engine;
use retick_session::{Closed, Controls};
use retick_sim::SeededInputs;

use super::Arguments;
use super::ending::Ending;
use super::headless::Summary;

/// How long a match may take to begin. The server waits a minute for its other players.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const PICTURE_INTERVAL: Duration = Duration::from_millis(8);

/// Plays on seeded inputs if `--frames` asks for that. A person is sent to the server's own page at
/// this link, as this machine would have nothing to add to its views.
pub(crate) fn play(arguments: &Arguments, engine: &Engine, link: &str) -> Result<Option<Ending>> {
    let Some(frames) = arguments.frames else {
        tracing::info!("this match has secrets, so only its server runs it: open this address");
        writeln!(std::io::stdout(), "{link}")?;
        return Ok(None);
    };
    let server = ServerUrl::new(&arguments.url, arguments.trust.as_deref())?;
    let mut options = JoinOptions::default();
    options.data = Some(arguments.data.clone());
    options.invite = arguments.invite.clone().or_else(|| server.parameter("invite"));
    options.trust.clone_from(&arguments.trust);
    let summary = play_frames(Client::join(engine, link, options)?, frames)?;
    let line =
        format!("{} frames to frame {}, on the server's views", summary.frames, summary.frame);
    crate::print(&summary, arguments.json, line)?;
    let reason = if summary.frames < frames { Closed::Ended } else { Closed::Quit };
    Ok(Some(Ending { reason: Ok(reason), is_out_of_sync: false }))
}

/// Plays until so many frames have passed, or the match ends.
fn play_frames(mut client: Client, frames: u32) -> Result<Summary> {
    let began = Instant::now();
    let mut updated_at = began;
    let mut summary = Summary::default();
    let mut first_frame = None;
    while summary.frames < frames && !matches!(client.stage(), Stage::Ended(_)) {
        std::thread::sleep(PICTURE_INTERVAL);
        client.update(std::mem::replace(&mut updated_at, Instant::now()).elapsed())?;
        let Some(picture) = client.picture() else {
            ensure!(began.elapsed() < START_TIMEOUT, "the match has not begun");
            continue;
        };
        let frame = picture.frame();
        summary.seat = picture.seat();
        summary.frames = frame.since(*first_frame.get_or_insert(frame)).unwrap_or(0).min(frames);
        // Giving a frame's input twice would repeat its presses.
        if std::mem::replace(&mut summary.frame, frame) != frame {
            client.handle_controls(&seeded_controls(picture));
        }
    }
    Ok(summary)
}

fn seeded_controls(picture: &Picture) -> Controls {
    let kinds = picture.controls().iter().map(|control| control.kind).collect();
    SeededInputs::for_one(kinds, picture.map_size(), 0).input(Seat(0), picture.frame()).into()
}

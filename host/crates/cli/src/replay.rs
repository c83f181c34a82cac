//! `retick replay`: plays a recording and verifies every frame, or serves it to a browser.

use std::fs::File;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, Result};
use retick_core::log::Frame;
use retick_script::{Engine, EngineOptions, Limits};
use retick_server::{Config, replay_server};
use retick_sim::{Fault, Match, MatchOptions, Outcome, Recording, Replayer};
use serde::Serialize;

use crate::Verdict;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A recording, from `sim --record` or a server's data folder
    file: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    /// Serve a page that shows the recording, and print its address
    #[arg(long, conflicts_with = "json")]
    watch: bool,
    /// Where to serve the page: HOST:PORT, or either alone [default: a free port of 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = Config::address, requires = "watch")]
    listen: Option<SocketAddr>,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Summary {
    frames: u32,
    checksum: String,
    /// The first frame whose result was not the recorded one. Play stops there.
    desync_frame: Option<Frame>,
    /// Whether the file was cut short.
    truncated: bool,
    faults: Vec<Fault>,
    outcome: Option<Outcome>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    if arguments.watch {
        return watch(arguments);
    }
    let summary = play(arguments).with_context(|| arguments.file.display().to_string())?;
    let Summary { frames, checksum, desync_frame, truncated, faults, .. } = &summary;
    if *truncated {
        tracing::warn!("the recording was cut short, and plays up to the cut");
    }
    let line = match desync_frame {
        Some(frame) => format!("out of step: frame {frame} does not give the recorded checksum"),
        None => format!(
            "{frames} frames verified, checksum {checksum}, {}",
            crate::count_faults(faults)
        ),
    };
    crate::print(&summary, arguments.json, line)?;
    Ok(if desync_frame.is_some() { Verdict::CheckFailed } else { Verdict::Fine })
}

fn watch(arguments: &Arguments) -> Result<Verdict> {
    let listen = arguments.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    let server = replay_server(&arguments.file, listen).map_err(anyhow::Error::from_boxed)?;
    let serve = async {
        tracing::info!("ready: open this address in a browser, and press Ctrl-C to stop");
        writeln!(std::io::stdout(), "{}", server.port.url())?;
        server.run().await
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        // The handler goes first, since it must be there before anyone has the address.
        tokio::select! {
            biased;
            interrupted = tokio::signal::ctrl_c() => interrupted,
            served = serve => served,
        }
    })?;
    Ok(Verdict::Fine)
}

fn play(arguments: &Arguments) -> Result<Summary> {
    let recording = Recording::read(File::open(&arguments.file)?)?;
    // The log says which scripts faulted, so this machine's limits must not add faults of their
    // own.
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?;
    let mut options = MatchOptions::default();
    // Verification never rewinds.
    options.history = 0;
    let mut game = Match::new(&engine, recording.launch(), recording.content(), options)?;
    let mut replayer = Replayer::new(&recording)?;
    let mut faults = Vec::new();
    let mut desync_frame = None;
    for recorded in recording.frames() {
        let (log, checksum) = recorded?;
        let frame = game.frame();
        let mut report = replayer.step(&mut game, &log)?;
        report.log();
        faults.append(&mut report.faults);
        if game.checksum(game.frame())? != checksum {
            desync_frame = Some(frame);
            break;
        }
    }
    Ok(Summary {
        frames: game.frame().0,
        checksum: game.checksum(game.frame())?.to_string(),
        desync_frame,
        truncated: !recording.is_whole(),
        faults,
        outcome: game.outcome().cloned(),
    })
}

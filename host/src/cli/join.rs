//! `retick join`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use tokio::runtime::Runtime;

use super::Verdict;
use super::booking::Site;
use crate::net::quic::{Client, ClientOptions, JoinAddress, Traffic};
use crate::net::{PeerNews, Phase};
use crate::server::Config;
use crate::server::peer::{Commentary, Ending, PeerPage};
use crate::session::{Closed, Controls, Statistics};
use crate::{Engine, EngineOptions, Frame, Limits, Seat, SeededInputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// A server's page, http://HOST:PORT, or a join address, retick://…, in quotes
    url: String,
    /// The game to ask the server's queue for, or to watch
    #[arg(long)]
    variant: Option<String>,
    /// The name that others see
    #[arg(long, conflicts_with = "spectate")]
    name: Option<String>,
    /// Stay in the queue until another person comes
    #[arg(long, conflicts_with = "spectate")]
    wait_for_person: bool,
    /// Watch instead of playing; given a server's page, its newest match
    #[arg(long)]
    spectate: bool,
    /// Where to serve this peer's page: HOST:PORT, or either alone [default: a free port of 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = Config::address, conflicts_with = "frames")]
    listen: Option<SocketAddr>,
    /// Put this peer out of sync on purpose after this many frames of play, to try recovery
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    corrupt: Option<u32>,
    /// The folder for saves, reports, and the cache of fetched scripts, maps and assets
    #[arg(long, value_name = "DIR", default_value = "retick-data")]
    data: PathBuf,
    /// Show no page: play on seeded inputs for this many frames, or until the match ends, then quit
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// Print the result of --frames as one JSON object
    #[arg(long, requires = "frames")]
    json: bool,
}

#[derive(Default, Serialize)]
struct Played {
    seat: Option<Seat>,
    /// The frames that were confirmed.
    frames: u32,
    /// The last state that is final, and its checksum.
    frame: Frame,
    checksum: Option<String>,
    desync_frame: Option<Frame>,
    fetched_bytes: u64,
    snapshots: u32,
    /// From when the peer was first in step.
    bytes_per_second: Traffic,
    statistics: Statistics,
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let listen = arguments.listen.unwrap_or(([127, 0, 0, 1], 0).into());
    let page = arguments.frames.is_none().then(|| PeerPage::bind(listen)).transpose()?;
    let address = address(arguments)?;
    let engine = Engine::new(EngineOptions { limits: Limits::LOOSE, ..EngineOptions::default() })?;
    let (data, corrupt) = (Some(arguments.data.clone()), arguments.corrupt);
    let options =
        ClientOptions { cache: Some(arguments.data.join("cache")), data, corrupt, ..ClientOptions::default() };
    let client = Client::connect(&engine, &address, (), options)?;
    let role = client.peer().seat().map_or("as a spectator".into(), |seat| format!("in seat {seat}"));
    tracing::info!("joined match {} on {} {role}", address.match_name, address.server());

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let quit = watch_for_ctrl_c(&runtime);
    let Ending { reason, desync } = match page {
        Some(page) => {
            tracing::info!("open this address in a browser, and press Ctrl-C to leave");
            writeln!(std::io::stdout(), "{}", page.url())?;
            runtime.block_on(page.run(client, quit))?
        }
        None => play_unseen(client, arguments, &quit)?,
    };
    match reason? {
        Closed::Quit => tracing::info!("left the match"),
        reason @ (Closed::Ended | Closed::Replaced) => tracing::info!("{reason}"),
        reason => bail!(reason),
    }
    Ok(if desync.is_some() { Verdict::CheckFailed } else { Verdict::Fine })
}

fn address(arguments: &Arguments) -> Result<JoinAddress> {
    let Arguments { url, variant, name, wait_for_person, spectate, .. } = arguments;
    if url.to_ascii_lowercase().contains("retick:/") {
        let mut address: JoinAddress = url.parse()?;
        ensure!(
            variant.is_none() && name.is_none() && !wait_for_person,
            "--variant, --name and --wait-for-person need a server's page: a join address already names its seat"
        );
        address.token.take_if(|_| *spectate);
        return Ok(address);
    }
    let site = Site::new(url)?;
    if *spectate {
        site.newest_match(variant.as_deref())
    } else {
        site.book(name.as_deref(), variant.as_deref(), *wait_for_person)
    }
}

/// The handler is in place when this returns.
fn watch_for_ctrl_c(runtime: &Runtime) -> Arc<AtomicBool> {
    let quit = Arc::new(AtomicBool::new(false));
    let (flag, mut interrupt) = (quit.clone(), Box::pin(tokio::signal::ctrl_c()));
    match runtime.block_on(std::future::poll_fn(|context| Poll::Ready(interrupt.as_mut().poll(context)))) {
        Poll::Ready(result) => flag.store(result.is_ok(), Ordering::Relaxed),
        Poll::Pending => drop(runtime.spawn(async move { flag.store(interrupt.await.is_ok(), Ordering::Relaxed) })),
    }
    quit
}

fn play_unseen(mut client: Client, arguments: &Arguments, quit: &AtomicBool) -> Result<Ending> {
    let mut played = Played { seat: client.peer().seat(), ..Played::default() };
    let (mut commentary, mut operated, mut began) = (Commentary::default(), None, None);
    let reason = loop {
        client.wait(Duration::from_millis(50));
        let news = client.update()?;
        commentary.follow(&client, &news);
        for news in news {
            match news {
                PeerNews::Loaded { .. } => played.snapshots += 1,
                PeerNews::Confirmed { frame, checksum, .. } if Some(played.frames) < arguments.frames => {
                    played.frames += 1;
                    (played.frame, played.checksum) = (frame.next(), Some(checksum.to_string()));
                }
                _ => {}
            }
        }
        if let Some(reason) = commentary.closed.take() {
            break reason;
        }
        if client.phase() == Phase::Playing {
            let (traffic, statistics) = (client.traffic(), client.peer().statistics());
            let (at, before) = *began.get_or_insert((Instant::now(), traffic));
            let rate = |bytes: u64| (bytes as f64 / at.elapsed().as_secs_f64().max(0.001)) as u64;
            let (sent, received) = (rate(traffic.sent - before.sent), rate(traffic.received - before.received));
            (played.bytes_per_second, played.statistics) = (Traffic { sent, received }, statistics);
        }
        let is_stranded = commentary.decide_unseen(&mut client);
        if Some(played.frames) == arguments.frames || quit.load(Ordering::Relaxed) || is_stranded {
            client.quit();
        } else if let Some((game, seat)) = client.peer().game().zip(played.seat)
            && operated.replace(game.frame()) != Some(game.frame())
        {
            let input = SeededInputs::new(game, game.launch().seed).input(seat, game.frame());
            // During an outage controls go nowhere.
            let _ = client.handle_controls(&Controls { held: input.held, presses: input.presses, seen: None });
        }
    };
    (played.desync_frame, played.fetched_bytes) = (commentary.desync, commentary.fetched);
    let Played { frames, frame, checksum, bytes_per_second: Traffic { sent, received }, .. } = &played;
    let checksum = checksum.as_deref().unwrap_or("none");
    let line =
        format!("{frames} frames to frame {frame}, checksum {checksum}, {sent} B/s sent, {received} B/s received");
    super::print(&played, arguments.json, line)?;
    Ok(Ending { reason: Ok(reason), desync: commentary.desync })
}

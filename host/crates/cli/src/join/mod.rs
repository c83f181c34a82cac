//! `retick join`.

pub(crate) mod lobby_proxy;
mod page;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use retick_core::log::{Frame, Seat};
use retick_lobby::protocol::{Greeting, PlayRequest, TicketForm};
use retick_net::quic::{Client, ClientOptions, JoinAddress, JoinError};
use retick_net::{PeerNews, Phase};
use retick_queue::{Size, Wish};
use retick_script::{Engine, EngineOptions, Limits};
use retick_server::Config;
use retick_session::{Closed, Controls};
use retick_sim::SeededInputs;
use serde::Serialize;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::Verdict;
use crate::booking::ServerUrl;
use crate::join::lobby_proxy::{LobbyProxy, Remote};
use crate::join::page::{Ending, PeerPage, ProgressLog, requeued};

#[derive(clap::Args)]
pub struct Arguments {
    /// A server's page, http://HOST:PORT or https://HOST, a link to a party, or a join address,
    /// retick://…, in quotes
    url: String,
    #[command(flatten)]
    ticket: TicketFlags,
    /// The server's invite code, if it asks for one
    #[arg(long, value_name = "CODE")]
    invite: Option<String>,
    /// A PEM file with the server's private certificate for HTTPS, or its issuer's
    #[arg(long, value_name = "FILE", env = "RETICK_TRUST")]
    trust: Option<PathBuf>,
    /// Watch instead of playing; given a server's page, its newest match
    #[arg(long, conflicts_with_all = ["name", "wish", "size", "extra", "deadline", "people_only", "never_alone"])]
    spectate: bool,
    /// Where to serve this peer's page: HOST:PORT, or either alone [default: a free port of
    /// 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = Config::address, conflicts_with = "frames")]
    listen: Option<SocketAddr>,
    /// Put this peer out of sync on purpose after this many frames of play, to try recovery
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    corrupt_after: Option<u32>,
    /// The folder for the player's identity, saves, reports, and the cache of fetched scripts, maps
    /// and assets
    #[arg(long, value_name = "DIR", default_value = "retick-data")]
    data: PathBuf,
    /// Show no page: play on seeded inputs for this many frames, or until the match ends, then quit
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// Print the result of --frames as one JSON object
    #[arg(long, requires = "frames")]
    json: bool,
}

/// With any of these the peer queues at once. With none, its page shows the server's lobby.
#[derive(clap::Args, Default, PartialEq)]
struct TicketFlags {
    /// The name that others see
    #[arg(long)]
    name: Option<String>,
    /// A game that will do, or the one to watch; may be repeated
    #[arg(long, value_delimiter = ',')]
    variant: Vec<String>,
    /// A wish and its weight, such as "FFA +4", "player count >= 6 +10" or "water map forbidden";
    /// may be repeated
    #[arg(long)]
    wish: Vec<Wish>,
    /// A size that will do: 1v1, small-teams, big-teams or ffa; may be repeated
    #[arg(long, value_delimiter = ',', value_parser = Size::from_str)]
    size: Vec<Size>,
    /// An extra that the game must have or lack, such as ranked=on; may be repeated
    #[arg(long, value_name = "NAME=on|off", value_parser = extra)]
    extra: Vec<(String, bool)>,
    /// By when any game that is not disliked will do [default: at once]
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
    /// Have no computer players fill up at the deadline
    #[arg(long)]
    people_only: bool,
    /// Stay in the queue until another person comes
    #[arg(long)]
    never_alone: bool,
}

fn extra(text: &str) -> Result<(String, bool), String> {
    let (name, setting) = text.split_once('=').unwrap_or((text, "on"));
    match setting.trim().to_lowercase().as_str() {
        setting @ ("on" | "off") => Ok((name.trim().into(), setting == "on")),
        _ => Err("an extra is NAME=on or NAME=off".into()),
    }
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
    bytes_per_second_up: u64,
    bytes_per_second_down: u64,
    round_trip_ms: f32,
    /// On the last connection.
    resimulated: u64,
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let listen = arguments.listen.unwrap_or(([127, 0, 0, 1], 0).into());
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?;
    let data = Some(arguments.data.clone());
    let corrupt = arguments.corrupt_after;
    let mut options = ClientOptions::default();
    options.cache = Some(arguments.data.join("cache"));
    options.data = data;
    options.corrupt = corrupt;
    let is_address = arguments.url.to_ascii_lowercase().contains("retick:/");
    if !is_address
        && !arguments.spectate
        && arguments.frames.is_none()
        && arguments.ticket == TicketFlags::default()
    {
        return show_lobby(arguments, listen, engine, options);
    }
    let page = arguments.frames.is_none().then(|| PeerPage::bind(listen)).transpose()?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let queues = !is_address && !arguments.spectate;
    let mut quit = None::<Arc<AtomicBool>>;
    let Ending { reason, is_out_of_sync } = loop {
        let address = if is_address {
            given_address(arguments)?
        } else {
            book_until(arguments, quit.is_some(), &runtime)?
        };
        let connect = || Client::connect(&engine, &address, (), options.clone());
        let client = match crate::progress::during("waiting for the match to begin", connect) {
            Err(JoinError::Closed(ref closed))
                if let Some(why) = requeued(closed).filter(|_| queues) =>
            {
                tracing::warn!("{why}");
                continue;
            }
            client => client?,
        };
        let role =
            client.peer().seat().map_or("as a spectator".into(), |seat| format!("in seat {seat}"));
        tracing::info!("joined match {} on {} {role}", address.match_name, address.server());
        let is_first = quit.is_none();
        let quit = quit.get_or_insert_with(|| watch_for_ctrl_c(&runtime)).clone();
        let ending = match &page {
            Some(page) => {
                if is_first {
                    tracing::info!("open this address in a browser, and press Ctrl-C to leave");
                    writeln!(std::io::stdout(), "{}", page.port.url())?;
                }
                runtime.block_on(page.lend(queues)?.run(client, quit))?
            }
            None => play_unseen(client, arguments, &quit, queues)?,
        };
        match ending.requeued().filter(|_| queues) {
            Some(why) => tracing::warn!("{why}"),
            None => break ending,
        }
    };
    match reason? {
        Closed::Quit => tracing::info!("left the match"),
        reason @ (Closed::Ended | Closed::Replaced) => tracing::info!("{reason}"),
        reason @ Closed::OutOfSync => tracing::error!("{reason}"),
        reason => bail!(reason),
    }
    Ok(if is_out_of_sync { Verdict::CheckFailed } else { Verdict::Fine })
}

fn given_address(arguments: &Arguments) -> Result<JoinAddress> {
    let mut address: JoinAddress = arguments.url.parse()?;
    ensure!(
        arguments.ticket == TicketFlags::default(),
        "--name, --variant and the other flags of a ticket need a server's page: a join address already names its seat"
    );
    address.token.take_if(|_| arguments.spectate);
    Ok(address)
}

/// Once Ctrl-C has a handler it no longer ends the process by itself, as it must during a wait in
/// the queue.
fn book_until(arguments: &Arguments, has_handler: bool, runtime: &Runtime) -> Result<JoinAddress> {
    let exit =
        async { tokio::signal::ctrl_c().await.map(|()| std::process::exit(Verdict::Fine as i32)) };
    let watcher = has_handler.then(|| runtime.spawn(exit));
    let address = book(arguments);
    watcher.iter().for_each(JoinHandle::abort);
    address
}

fn book(arguments: &Arguments) -> Result<JoinAddress> {
    let site = ServerUrl::new(&arguments.url, arguments.trust.as_deref())?;
    let flags = &arguments.ticket;
    if arguments.spectate {
        ensure!(flags.variant.len() <= 1, "--spectate takes one --variant at most");
        return site
            .newest_match(&greeting(arguments, &site)?, flags.variant.first().map(String::as_str));
    }
    let ticket = TicketForm {
        variants: flags.variant.clone(),
        sizes: flags.size.clone(),
        extras: flags.extra.iter().cloned().collect(),
        wishes: flags.wish.clone(),
        deadline: flags.deadline.map(f64::from),
        fill: !flags.people_only,
        never_alone: flags.never_alone,
        room: None,
    };
    let application =
        PlayRequest { name: flags.name.clone().unwrap_or_default(), variant: None, ticket };
    site.book(greeting(arguments, &site)?, &application)
}

fn greeting(arguments: &Arguments, site: &ServerUrl) -> Result<Greeting> {
    let invite = arguments.invite.clone().or_else(|| site.parameter("invite"));
    Ok(Greeting {
        key: Some(site.key(&arguments.data)?),
        invite,
        native: true,
        ..Greeting::default()
    })
}

fn show_lobby(
    arguments: &Arguments,
    listen: SocketAddr,
    engine: Engine,
    options: ClientOptions,
) -> Result<Verdict> {
    let site = ServerUrl::new(&arguments.url, arguments.trust.as_deref())?;
    drop(site.socket()?);
    let party = site
        .parameter("party")
        .filter(|code| code.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let greeting = greeting(arguments, &site)?;
    let url = site.url();
    let remote = Remote { url, greeting, dial: Box::new(move || site.socket().ok()) };
    let lobby_proxy = LobbyProxy::bind(listen, remote, engine, options)?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let quit = watch_for_ctrl_c(&runtime);
    tracing::info!("open this address in a browser, and press Ctrl-C to stop");
    writeln!(
        std::io::stdout(),
        "{}{}",
        lobby_proxy.port.url(),
        party.map(|code| format!("#party={code}")).unwrap_or_default()
    )?;
    runtime.block_on(lobby_proxy.run(&quit))?;
    runtime.shutdown_background();
    Ok(Verdict::Fine)
}

/// The handler is in place when this returns.
fn watch_for_ctrl_c(runtime: &Runtime) -> Arc<AtomicBool> {
    let quit = Arc::new(AtomicBool::new(false));
    let flag = quit.clone();
    let mut interrupt = Box::pin(tokio::signal::ctrl_c());
    match runtime
        .block_on(std::future::poll_fn(|context| Poll::Ready(interrupt.as_mut().poll(context))))
    {
        Poll::Ready(result) => flag.store(result.is_ok(), Ordering::Relaxed),
        Poll::Pending => drop(
            runtime.spawn(async move { flag.store(interrupt.await.is_ok(), Ordering::Relaxed) }),
        ),
    }
    quit
}

fn play_unseen(
    mut client: Client,
    arguments: &Arguments,
    quit: &AtomicBool,
    queues: bool,
) -> Result<Ending> {
    let mut played = Played { seat: client.peer().seat(), ..Played::default() };
    let mut commentary = ProgressLog::default();
    let mut operated = None;
    let mut began = None;
    let reason = loop {
        client.wait(Duration::from_millis(50));
        let news = client.update()?;
        commentary.follow(&client, &news);
        for news in news {
            match news {
                PeerNews::Loaded { .. } => played.snapshots += 1,
                PeerNews::Confirmed { frame, checksum, .. }
                    if Some(played.frames) < arguments.frames =>
                {
                    played.frames += 1;
                    played.frame = frame.next();
                    played.checksum = Some(checksum.to_string());
                }
                _ => {}
            }
        }
        if let Some(reason) = commentary.closed.take() {
            break reason;
        }
        if client.phase() == Phase::Playing {
            let traffic = client.traffic();
            let statistics = client.peer().statistics();
            let (at, before) = *began.get_or_insert((Instant::now(), traffic));
            let rate = |bytes: u64| (bytes as f64 / at.elapsed().as_secs_f64().max(0.001)) as u64;
            played.bytes_per_second_up = rate(traffic.sent - before.sent);
            played.bytes_per_second_down = rate(traffic.received - before.received);
            played.round_trip_ms = statistics.round_trip_ms;
            played.resimulated = statistics.resimulated;
        }
        let is_stranded = commentary.decide_unseen(&mut client);
        if Some(played.frames) == arguments.frames || quit.load(Ordering::Relaxed) || is_stranded {
            client.quit();
        } else if let Some((game, seat)) = client.peer().game().zip(played.seat)
            && operated.replace(game.frame()) != Some(game.frame())
        {
            let input = SeededInputs::new(game, game.launch().seed).input(seat, game.frame());
            // During an outage controls go nowhere.
            let _ = client.handle_controls(&Controls::from(input));
        }
    };
    played.desync_frame = commentary.desync;
    played.fetched_bytes = commentary.fetched;
    let Played {
        frames,
        frame,
        checksum,
        bytes_per_second_up: up,
        bytes_per_second_down: down,
        ..
    } = &played;
    let checksum = checksum.as_deref().unwrap_or("none");
    let line = format!(
        "{frames} frames to frame {frame}, checksum {checksum}, {up} B/s up and {down} B/s down"
    );
    // The result is that of the last match.
    if !queues || requeued(&reason).is_none() {
        crate::print(&played, arguments.json, line)?;
    }
    // Without a page this is a check, which a desync fails even if it was put right.
    let is_unplanned = commentary.desync.is_some() && arguments.corrupt_after.is_none();
    Ok(Ending { reason: Ok(reason), is_out_of_sync: is_unplanned || client.peer().is_desynced() })
}

//! `retick join`: plays or watches a match as a peer, which simulates the whole match itself.
//!
//! The join address is given, or comes from `booking`, or the player picks a game in the
//! `lobby_proxy`. The match is then shown on a `page`, or played `headless` on seeded inputs.

mod ending;
mod headless;
mod lobby_proxy;
mod on_views;
mod page;
mod progress_log;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use anyhow::{Result, bail, ensure};
use retick_client::online::booking::{self, WayIn};
use retick_client::online::server_url::ServerUrl;
use retick_client::online::{self, ViewLink, requeue_reason};
use retick_lobby::protocol::Greeting;
use retick_lobby::protocol::PlayRequest;
use retick_lobby::protocol::TicketForm;
use retick_net::quic::{Client, ClientOptions, JoinAddress, JoinError};
use retick_queue::{OptionsByVariant, Size, Wish};
use retick_script::{Engine, EngineOptions, Limits};
use retick_server::Config;
use retick_session::Closed;
use tokio::runtime::Runtime;

use self::ending::Ending;
use self::lobby_proxy::{LobbyProxy, RemoteLobby};
use self::page::PeerPage;
use self::progress_log::QueueLog;
use crate::Verdict;

#[derive(clap::Args)]
pub(crate) struct Arguments {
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
    #[arg(long, conflicts_with_all = [
        "name", "pick", "wish", "size", "extra", "deadline", "people_only", "never_alone",
    ])]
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
    #[arg(long, value_name = "NAME=on|off", value_parser = parse_extra)]
    extra: Vec<(String, bool)>,
    /// What to pick for a game's option, such as football.role=keeper; may be repeated
    #[arg(long, value_name = "GAME.OPTION=CHOICE[,CHOICE]", value_parser = parse_pick)]
    pick: Vec<Pick>,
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

/// What `--pick` gives.
#[derive(Clone, PartialEq)]
struct Pick {
    variant: String,
    option: String,
    choices: Vec<String>,
}

impl TicketFlags {
    fn options(&self) -> OptionsByVariant {
        let mut options = OptionsByVariant::new();
        for Pick { variant, option, choices } in self.pick.iter().cloned() {
            options.entry(variant).or_default().insert(option, choices);
        }
        options
    }
}

fn parse_pick(text: &str) -> Result<Pick, &'static str> {
    const FORM: &str = "a pick is GAME.OPTION=CHOICE, with commas between several choices";
    let (name, choices) = text.split_once('=').ok_or(FORM)?;
    let (variant, option) = name.split_once('.').ok_or(FORM)?;
    let choices = choices.split(',').map(|choice| choice.trim().into()).collect();
    Ok(Pick { variant: variant.trim().into(), option: option.trim().into(), choices })
}

fn parse_extra(text: &str) -> Result<(String, bool), &'static str> {
    let (name, setting) = text.split_once('=').unwrap_or((text, "on"));
    match setting.trim().to_lowercase().as_str() {
        setting @ ("on" | "off") => Ok((name.trim().into(), setting == "on")),
        _ => Err("an extra is NAME=on or NAME=off"),
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let listen = arguments.listen.unwrap_or(([127, 0, 0, 1], 0).into());
    // The server decides which scripts fault, so a peer's limits must not add faults of their own.
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?;
    let mut options = online::peer_options(Some(&arguments.data));
    options.corrupt = arguments.corrupt_after;

    let has_ticket = arguments.ticket != TicketFlags::default();
    if arguments.uses_queue() && arguments.frames.is_none() && !has_ticket {
        return show_lobby(arguments, listen, engine, options);
    }
    let Some(Ending { reason, is_out_of_sync }) = play(arguments, listen, &engine, &options)?
    else {
        return Ok(Verdict::Fine);
    };
    match reason? {
        Closed::Quit => tracing::info!("left the match"),
        reason @ (Closed::Ended | Closed::Replaced) => tracing::info!("{reason}"),
        reason @ Closed::OutOfSync => tracing::error!("{reason}"),
        reason => bail!(reason),
    }
    Ok(if is_out_of_sync { Verdict::CheckFailed } else { Verdict::Fine })
}

impl Arguments {
    fn has_join_address(&self) -> bool {
        online::is_join_address(&self.url)
    }

    /// Whether the seat comes from the server's queue, where another can be had if it is lost.
    fn uses_queue(&self) -> bool {
        !self.has_join_address() && !self.spectate && self.view_link().is_none()
    }

    /// The seat or the match that `url` leads to, if it is a link to one on a server's page.
    fn view_link(&self) -> Option<ViewLink> {
        ViewLink::of(&ServerUrl::new(&self.url, self.trust.as_deref()).ok()?)
    }
}

/// Plays one match. If the server loses it and requeues the player, this goes on to the next.
/// There is no ending if the player was sent to the server's page.
fn play(
    arguments: &Arguments,
    listen: SocketAddr,
    engine: &Engine,
    options: &ClientOptions,
) -> Result<Option<Ending>> {
    // The port is bound before the seat is taken, so that a port in use costs no seat.
    let page = if arguments.frames.is_none() { Some(PeerPage::bind(listen)?) } else { None };
    let runtime = new_runtime()?;
    let uses_queue = arguments.uses_queue();
    // Ctrl-C gets a handler only once there is a match to leave.
    let mut quit = None::<Arc<AtomicBool>>;
    loop {
        let is_first_match = quit.is_none();
        let way_in = if arguments.has_join_address() {
            WayIn::Peer(given_address(arguments)?)
        } else if let Some(link) = arguments.view_link() {
            WayIn::Views(link)
        } else if is_first_match {
            book(arguments)?
        } else {
            book_or_exit_on_ctrl_c(arguments, &runtime)?
        };
        let address = match way_in {
            WayIn::Peer(address) => address,
            WayIn::Views(link) => {
                let server = ServerUrl::new(&arguments.url, arguments.trust.as_deref())?;
                return on_views::play(arguments, engine, &link.url(&server));
            }
        };
        let connect = || Client::connect(engine, &address, (), options.clone());
        let connected = crate::progress::during("waiting for the match to begin", connect);
        if uses_queue
            && let Err(JoinError::Closed(closed)) = &connected
            && let Some(why) = requeue_reason(closed)
        {
            tracing::warn!("{why}");
            continue;
        }
        let client = connected?;
        let role =
            client.peer().seat().map_or("as a spectator".into(), |seat| format!("in seat {seat}"));
        tracing::info!("joined match {} on {} {role}", address.match_name, address.server());

        // The handler must be in place before anyone has the page's address.
        let quit = quit.get_or_insert_with(|| watch_for_ctrl_c(&runtime)).clone();
        let ending = match &page {
            Some(page) => {
                if is_first_match {
                    tracing::info!("open this address in a browser, and press Ctrl-C to leave");
                    writeln!(std::io::stdout(), "{}", page.port.url())?;
                }
                runtime.block_on(page.for_one_match(uses_queue)?.run(client, quit))?
            }
            None => headless::play(client, arguments, &quit)?,
        };
        match ending.requeue_reason() {
            Some(why) if uses_queue => tracing::warn!("{why}"),
            _ => return Ok(Some(ending)),
        }
    }
}

fn given_address(arguments: &Arguments) -> Result<JoinAddress> {
    let mut address: JoinAddress = arguments.url.parse()?;
    ensure!(
        arguments.ticket == TicketFlags::default(),
        "--name, --variant and the other flags of a ticket need a server's page: \
         a join address already names its seat"
    );
    // The token is what claims a seat.
    if arguments.spectate {
        address.token = None;
    }
    Ok(address)
}

/// Once Ctrl-C has a handler it no longer ends the process by itself, and the wait in the queue
/// blocks without looking at any flag.
fn book_or_exit_on_ctrl_c(arguments: &Arguments, runtime: &Runtime) -> Result<WayIn> {
    let watcher = runtime.spawn(async {
        if tokio::signal::ctrl_c().await.is_ok() {
            std::process::exit(Verdict::Fine as i32);
        }
    });
    let address = book(arguments);
    watcher.abort();
    address
}

fn book(arguments: &Arguments) -> Result<WayIn> {
    let server = ServerUrl::new(&arguments.url, arguments.trust.as_deref())?;
    let flags = &arguments.ticket;
    if arguments.spectate {
        ensure!(flags.variant.len() <= 1, "--spectate takes one --variant at most");
        let variant = flags.variant.first().map(String::as_str);
        return booking::newest_match(&server, &greeting(arguments, &server)?, variant);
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
        options: flags.options(),
    };
    let request =
        PlayRequest { name: flags.name.clone().unwrap_or_default(), variant: None, ticket };
    booking::book_seat(&server, greeting(arguments, &server)?, &request, &mut QueueLog::new())
}

fn greeting(arguments: &Arguments, server: &ServerUrl) -> Result<Greeting> {
    online::greeting(server, Some(&arguments.data), arguments.invite.as_deref())
}

fn show_lobby(
    arguments: &Arguments,
    listen: SocketAddr,
    engine: Engine,
    options: ClientOptions,
) -> Result<Verdict> {
    let server = ServerUrl::new(&arguments.url, arguments.trust.as_deref())?;
    // A wrong address is reported here, as the relay would only close the page's socket.
    drop(server.open_socket()?);
    // The code goes into the printed link unescaped, so only a plain one is passed on.
    let fragment = match server.parameter("party") {
        Some(code) if code.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            format!("#party={code}")
        }
        _ => String::new(),
    };
    let greeting = greeting(arguments, &server)?;
    let lobby_proxy = LobbyProxy::bind(listen, RemoteLobby { server, greeting }, engine, options)?;

    let runtime = new_runtime()?;
    let quit = watch_for_ctrl_c(&runtime);
    tracing::info!("open this address in a browser, and press Ctrl-C to stop");
    writeln!(std::io::stdout(), "{}{fragment}", lobby_proxy.port.url())?;
    runtime.block_on(lobby_proxy.run(&quit))?;
    // Dropping the runtime would wait for the relays' blocking threads.
    runtime.shutdown_background();
    Ok(Verdict::Fine)
}

/// It has a worker thread, so that its tasks run while this thread blocks on other work.
fn new_runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
}

/// Returns a flag that Ctrl-C sets. The handler is in place when this returns.
fn watch_for_ctrl_c(runtime: &Runtime) -> Arc<AtomicBool> {
    let quit = Arc::new(AtomicBool::new(false));
    // tokio installs the handler when the future is first polled, so that is done here and is not
    // left to the task.
    let mut interrupt = Box::pin(tokio::signal::ctrl_c());
    let poll_once = std::future::poll_fn(|context| Poll::Ready(interrupt.as_mut().poll(context)));
    match runtime.block_on(poll_once) {
        Poll::Ready(result) => quit.store(result.is_ok(), Ordering::Relaxed),
        Poll::Pending => {
            let quit = quit.clone();
            runtime.spawn(async move { quit.store(interrupt.await.is_ok(), Ordering::Relaxed) });
        }
    }
    quit
}

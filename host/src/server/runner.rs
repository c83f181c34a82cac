//! The thread that runs one match.

use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Shared;
use super::archive::Tape;
use super::lobby::Caller;
use super::monitor::Monitor;
use super::protocol::Motion;
use super::seats::{Change, Progress, Seats, Turn};
use super::view::{Outlet, Stage};
use crate::log::Seat;
use crate::net::quic::line::{Arrival, Parcel};
use crate::net::{AuthorityDriver, AuthorityOptions};
use crate::queue::TicketId;
use crate::session::{Connection, Controls};
use crate::text::printable;
use crate::{Launch, Library};

/// How long a match plays on after its outcome.
const AFTERMATH_MS: u32 = 4000;

/// Scripts run on the match's own stack.
pub const STACK_BYTES: usize = 8 << 20;

/// A match that is stopped gets this long for one more frame, which logs the last leave.
const LAST_FRAME: Duration = Duration::from_millis(300);

/// Pages are told whom the match waits for once it has stood still this long.
const NOTICEABLE: Duration = Duration::from_millis(400);

/// The most commands between two looks at the clock.
const MAX_COMMANDS: usize = 4096;

/// Counts the server's matches from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchId(pub u64);

impl fmt::Display for MatchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub enum Command {
    Seat(Seat, Change),
    Controls(Seat, TicketId, Controls),
    Motion(Seat, TicketId, Motion),
    /// A peer has said hello, with the token of this seat or none.
    Call(Caller, Option<Seat>),
    Parcel(Connection, Parcel),
    Begin,
    Stop,
}

pub enum News {
    Peer(Seat, Turn, Progress),
    /// The match has an outcome.
    Decided,
    /// The thread is ending, for a reason that players may read.
    Over(String),
}

pub struct Runner {
    pub inbox: Inbox,
    thread: JoinHandle<()>,
}

/// The way to a match's thread. Whoever holds one is limited in how much it sends.
#[derive(Clone)]
pub struct Inbox(Sender<Command>);

impl Inbox {
    pub fn send(&self, command: Command) {
        // A match that has ended has already said so to the lobby.
        let _ = self.0.send(command);
    }
}

impl Runner {
    pub fn spawn(
        shared: Arc<Shared>,
        id: MatchId,
        (launch, library): (Launch, Arc<Library>),
        outlet: Outlet,
        tell: impl Fn(News) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (commands, receiver) = channel();
        let builder = std::thread::Builder::new().name(format!("match-{id}")).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || {
            let _span = tracing::info_span!("match", %id).entered();
            // Whatever happens, the lobby must hear, or the seats would be held for ever.
            let result =
                catch_unwind(AssertUnwindSafe(|| run(&shared, id, (launch, &library), outlet, &receiver, &tell)));
            let reason = match result.unwrap_or_else(|_| Err("the server has a bug".into())) {
                Ok(()) => "the match is over".into(),
                Err(error) => {
                    let reason = format!("the match failed: {}", printable(&error.to_string(), 1000));
                    tracing::error!("{reason}");
                    reason
                }
            };
            tell(News::Over(reason));
        })?;
        Ok(Self { inbox: Inbox(commands), thread })
    }

    pub fn join(self) {
        let _ = self.thread.join();
    }
}

fn run(
    shared: &Shared,
    id: MatchId,
    (mut launch, library): (Launch, &Library),
    outlet: Outlet,
    commands: &Receiver<Command>,
    tell: &impl Fn(News),
) -> Result<(), Box<dyn Error>> {
    // Those who are seated before the first frame go in the launch, in place of the log.
    let early: Vec<_> = commands.iter().take_while(|command| !matches!(command, Command::Begin)).collect();
    for command in &early {
        if let Command::Seat(seat, Change::Reserve { name, .. }) = command {
            let player = &mut launch.players[seat.index()];
            (player.name, player.computer) = (name.clone(), false);
        }
    }
    let mut live = Live::new(shared, id, (&launch, library), outlet)?;
    early.into_iter().try_for_each(|command| live.obey(command, tell))?;
    while !live.driver.is_done() {
        let first = commands.recv_timeout(live.driver.deadline().saturating_sub(live.epoch.elapsed()));
        first
            .into_iter()
            .chain(commands.try_iter())
            .take(MAX_COMMANDS)
            .try_for_each(|command| live.obey(command, tell))?;
        live.advance(tell)?;
    }
    live.send(tell);
    tracing::info!("ended after {} frames", live.driver.game().frame());
    Ok(())
}

/// A match and everything that each of its frames goes to.
struct Live {
    driver: AuthorityDriver,
    epoch: Instant,
    seats: Seats,
    stage: Stage,
    tape: Tape,
    monitor: Monitor,
    stepped_at: Instant,
    stopped_at: Option<Instant>,
    frames_since_outcome: u32,
}

impl Live {
    fn new(
        shared: &Shared,
        id: MatchId,
        (launch, library): (&Launch, &Library),
        outlet: Outlet,
    ) -> Result<Self, Box<dyn Error>> {
        let (content, epoch) = (library.content(), Instant::now());
        let options = AuthorityOptions::default();
        let driver = AuthorityDriver::new(&shared.engine, launch, content, (), options, Duration::ZERO)?;
        let people = launch.players.iter().filter(|player| !player.computer).count();
        tracing::info!(
            "{} began on {}, with people in {people} of {} seats",
            launch.variant,
            driver.game().map().name,
            launch.players.len()
        );
        shared.metrics.matches_started.inc();
        Ok(Self {
            stage: Stage::new(outlet, driver.game(), shared.assets.publish(launch, content)),
            tape: shared.archive.begin(id, launch, content),
            monitor: Monitor::new(shared.metrics.clone(), launch.frame_ms),
            seats: Seats::new(launch.players.len()),
            driver,
            epoch,
            stepped_at: Instant::now(),
            stopped_at: None,
            frames_since_outcome: 0,
        })
    }

    fn obey(&mut self, command: Command, tell: &impl Fn(News)) -> Result<(), Box<dyn Error>> {
        let Self { driver, seats, epoch, .. } = self;
        match command {
            Command::Seat(seat, change) => seats.change(driver, seat, change)?,
            Command::Controls(seat, page, controls) => seats.operate(driver, seat, page, &controls),
            Command::Call(caller, seat) => seats.connect(driver, epoch.elapsed(), caller, seat),
            Command::Parcel(connection, parcel) => {
                let is_message = matches!(parcel.arrival, Arrival::Message(_));
                seats.receive(driver, parcel.at.saturating_duration_since(*epoch), connection, parcel.arrival);
                // A message may take a seat from a page, which must hear of it even if the next one is a quit.
                if is_message {
                    self.send(tell);
                }
            }
            Command::Motion(_, _, motion) => match motion {},
            Command::Begin => {}
            Command::Stop => _ = self.stopped_at.get_or_insert_with(Instant::now),
        }
        Ok(())
    }

    /// Runs a frame if one is due. Never more, so that a match that cannot keep up still hears its commands.
    fn advance(&mut self, tell: &impl Fn(News)) -> Result<(), Box<dyn Error>> {
        let began = Instant::now();
        let step = self.driver.step(began - self.epoch)?;
        self.send(tell);
        let game = self.driver.game();
        if let Some(step) = &step {
            self.stepped_at = began;
            self.tape.record(&step.log, step.checksum);
            self.stage.set_notice(None);
            self.stage.stepped(game, &step.report);
            if let Some(figures) = self.monitor.frame(&step.log, &step.report, began.elapsed()) {
                self.stage.set_figures(figures);
            }
            if game.outcome().is_some() {
                if self.frames_since_outcome == 0 {
                    tell(News::Decided);
                }
                self.frames_since_outcome += 1;
            }
        } else if began - self.stepped_at >= NOTICEABLE {
            let seats = self.driver.session().waiting_for();
            let names: Vec<_> = seats.iter().map(|seat| game.players()[seat.index()].name.as_str()).collect();
            self.stage.set_notice((!names.is_empty()).then(|| format!("Waiting for {}…", names.join(", "))));
        }
        let stopped = self.stopped_at.is_some_and(|at| step.is_some() || at.elapsed() >= LAST_FRAME);
        if stopped || self.frames_since_outcome * game.launch().frame_ms >= AFTERMATH_MS {
            if step.is_some() {
                self.stage.publish(game);
            }
            self.driver.finish();
        }
        Ok(())
    }

    fn send(&mut self, tell: &impl Fn(News)) {
        self.seats.flush(&mut self.driver).iter().for_each(|event| self.monitor.peer(event));
        self.seats.report(&mut self.driver, |seat, turn, progress| tell(News::Peer(seat, turn, progress)));
    }
}

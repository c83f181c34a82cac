//! The thread that runs one match.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Shared;
use super::archive::{self, Tape};
use super::depot::Meter;
use super::lobby::Caller;
use super::monitor::Monitor;
use super::page::Assets;
use super::protocol::Motion;
use super::resume::{Interrupted, Note};
use super::seats::{Change, Progress, Seats, Turn};
use super::view::{Outlet, Stage};
use crate::log::Seat;
use crate::net::quic::line::{Arrival, Parcel};
use crate::net::{AuthorityDriver, AuthorityOptions, FolderStorage};
use crate::queue::TicketId;
use crate::session::{AuthorityEvent, Connection, Controls};
use crate::text::printable;
use crate::{Content, Launch, Library, MatchError, Swap};

/// How long a match plays on after its outcome.
const AFTERMATH_MS: u32 = 4000;

/// Scripts run on the match's own stack.
pub const STACK_BYTES: usize = 8 << 20;

/// A match that is stopped gets this long for one more frame, which logs the last leave.
const LAST_FRAME: Duration = Duration::from_millis(300);

/// Pages are told whom the match waits for once it has stood still this long.
const NOTICEABLE: Duration = Duration::from_millis(400);

const LEAST_AUTOSAVE: Duration = Duration::from_secs(1);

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
    /// Refuses a seat's chat, or no longer does.
    Mute(Seat, bool),
    Announce(String),
    /// What the lobby needs to seat the people again after a crash. It replaces the note before.
    Note(String),
    /// Asks for the launch as it is now, and its files.
    Describe(oneshot::Sender<(Launch, Content)>),
    /// The answer says whether the match has taken the swap on. It is made once the peers are ready.
    Swap(Swap, oneshot::Sender<Result<(), MatchError>>),
    Begin,
    Stop,
}

pub enum News {
    Peer(Seat, Turn, Progress),
    /// How much of the match has been played, and how many people have left it.
    Progress {
        progress: f32,
        out: usize,
    },
    /// The match has an outcome, which is final. It says nothing of the `unranked` seats: those that split
    /// off, or all of them if a save was loaded.
    Decided {
        ranks: Vec<u32>,
        length: Duration,
        unranked: Vec<Seat>,
    },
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

enum Origin {
    Launch(Box<Launch>, Arc<Library>),
    Crash(Box<Interrupted>),
}

impl Runner {
    pub fn spawn(
        shared: Arc<Shared>,
        id: MatchId,
        (launch, library): (Launch, Arc<Library>),
        outlet: Outlet,
        tell: impl Fn(News) + Send + 'static,
    ) -> std::io::Result<Self> {
        Self::start(shared, id, Origin::Launch(launch.into(), library), outlet, tell)
    }

    /// Carries a match on from its last save and its log. Its seats must be reserved again.
    pub fn resume(
        shared: Arc<Shared>,
        id: MatchId,
        found: Interrupted,
        outlet: Outlet,
        tell: impl Fn(News) + Send + 'static,
    ) -> std::io::Result<Self> {
        Self::start(shared, id, Origin::Crash(found.into()), outlet, tell)
    }

    fn start(
        shared: Arc<Shared>,
        id: MatchId,
        origin: Origin,
        outlet: Outlet,
        tell: impl Fn(News) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (commands, receiver) = channel();
        let builder = std::thread::Builder::new().name(format!("match-{id}")).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || {
            let _span = tracing::info_span!("match", %id).entered();
            // Whatever happens, the lobby must hear, or the seats would be held for ever.
            let result = catch_unwind(AssertUnwindSafe(|| run(&shared, id, origin, outlet, &receiver, &tell)));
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
    mut origin: Origin,
    outlet: Outlet,
    commands: &Receiver<Command>,
    tell: &impl Fn(News),
) -> Result<(), Box<dyn Error>> {
    // Those who are seated before the first frame go in the launch, in place of the log.
    let early: Vec<_> = commands.iter().take_while(|command| !matches!(command, Command::Begin)).collect();
    for command in &early {
        if let Command::Seat(seat, Change::Reserve { name, .. }) = command
            && let Origin::Launch(launch, _) = &mut origin
        {
            let player = &mut launch.players[seat.index()];
            (player.name, player.computer) = (name.clone(), false);
        }
    }
    let mut live = Live::new(shared, id, origin, outlet)?;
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
    assets: Assets,
    /// These two go when the match is over, which may be before the games that split from it are.
    tape: Option<Tape>,
    note: Option<Note>,
    monitor: Monitor,
    meter: Meter,
    stepped_at: Instant,
    stopped_at: Option<Instant>,
    frames_since_outcome: u32,
    unranked: BTreeSet<Seat>,
    told: (f32, usize),
}

impl Live {
    fn new(shared: &Shared, id: MatchId, origin: Origin, outlet: Outlet) -> Result<Self, Box<dyn Error>> {
        let (name, launch, content) = match &origin {
            Origin::Launch(launch, library) => (archive::name(id, launch), &**launch, library.content()),
            Origin::Crash(found) => (found.name.clone(), &found.launch, &found.content),
        };
        let storage = FolderStorage::new(&shared.config.data, &name);
        let note = Note::beside(storage.folder());
        let autosave = Some(shared.config.autosave).filter(|time| !time.is_zero()).map(|time| time.max(LEAST_AUTOSAVE));
        let options = AuthorityOptions { autosave, ..AuthorityOptions::default() };
        let driver = AuthorityDriver::new(&shared.engine, launch, content, (), options, Duration::ZERO)?;
        let (mut driver, mut unranked) = (driver.with_storage(storage), BTreeSet::new());
        let tape = if let Origin::Crash(found) = &origin {
            let recording = &found.recording;
            let frames = || recording.iter().flat_map(|recording| recording.frames()).map_while(Result::ok);
            driver = driver.resume(frames())?;
            if frames().any(|(log, _)| log.loads().is_some()) {
                unranked.extend((0..launch.players.len() as u8).map(Seat));
            }
            tracing::info!("{} was resumed at frame {}, after a crash", launch.variant, driver.game().frame());
            shared.archive.resume(&name, recording.as_ref(), driver.game().frame())
        } else {
            let (people, seats) =
                (launch.players.iter().filter(|player| !player.computer).count(), launch.players.len());
            let map = &driver.game().map().name;
            tracing::info!("{} began on {map}, with people in {people} of {seats} seats", launch.variant);
            shared.archive.begin(&name, launch, content)
        };
        shared.metrics.matches_started.inc();
        Ok(Self {
            stage: Stage::new(outlet, driver.game(), shared.assets.publish(driver.game().launch(), content)),
            assets: shared.assets.clone(),
            tape: Some(tape),
            note: Some(note),
            monitor: Monitor::new(shared.metrics.clone(), launch.frame_ms),
            meter: shared.depot.meter(id),
            seats: Seats::new(launch.players.len()),
            driver,
            epoch: Instant::now(),
            stepped_at: Instant::now(),
            stopped_at: None,
            frames_since_outcome: 0,
            unranked,
            told: (0.0, 0),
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
            Command::Motion(seat, page, motion) if seats.is_page(seat, page) => {
                // A peer may just have taken the seat.
                let _ = driver.handle_motion(epoch.elapsed(), seat, &motion.into());
            }
            Command::Mute(seat, muted) => driver.mute(seat, muted),
            Command::Announce(text) => driver.announce(&text),
            Command::Note(text) => self.note.iter().for_each(|note| note.write(&text)),
            Command::Describe(answer) => {
                _ = answer.send((driver.game().launch().clone(), driver.game().content().clone()))
            }
            Command::Swap(swap, answer) => _ = answer.send(driver.swap(swap)),
            Command::Motion(..) | Command::Begin => {}
            Command::Stop => _ = self.stopped_at.get_or_insert_with(Instant::now),
        }
        Ok(())
    }

    /// Runs a frame if one is due. Never more, so that a match that cannot keep up still hears its commands.
    fn advance(&mut self, tell: &impl Fn(News)) -> Result<(), Box<dyn Error>> {
        let began = Instant::now();
        let step = self.driver.step(began - self.epoch)?;
        let game = self.driver.game();
        self.stage.follow(game, || self.assets.publish(game.launch(), game.content()));
        self.send(tell);
        let game = self.driver.game();
        if let Some(step) = &step {
            self.stepped_at = began;
            self.tape.iter_mut().for_each(|tape| tape.record(step));
            self.stage.set_notice(None);
            self.stage.stepped(game, &step.report);
            self.meter.frame(game, &step.report);
            if let Some(figures) = self.monitor.frame(&step.log, &step.report, began.elapsed()) {
                self.stage.set_figures(figures);
                let (progress, out) = (game.progress(), game.players().iter().filter(|it| it.left.is_some()).count());
                if std::mem::replace(&mut self.told, (progress, out)) != (progress, out) {
                    tell(News::Progress { progress, out });
                }
            }
            if let Some(outcome) = game.outcome() {
                if self.frames_since_outcome == 0 {
                    let (ranks, length) = (outcome.ranks.clone(), game.launch().frame_length() * outcome.tick);
                    tell(News::Decided { ranks, length, unranked: self.unranked.iter().copied().collect() });
                }
                self.frames_since_outcome += 1;
            }
        } else if began - self.stepped_at >= NOTICEABLE {
            let seats = self.driver.waiting_for();
            let names: Vec<_> = seats.iter().map(|seat| game.players()[seat.index()].name.as_str()).collect();
            self.stage.set_notice((!names.is_empty()).then(|| format!("Waiting for {}…", names.join(", "))));
        }
        let stopped = self.stopped_at.is_some_and(|at| step.is_some() || at.elapsed() >= LAST_FRAME);
        if stopped || self.frames_since_outcome * game.launch().frame_ms >= AFTERMATH_MS {
            if step.is_some() {
                self.stage.publish(game);
            }
            if stopped {
                self.driver.finish()
            } else {
                self.driver.finish_own()
            }
            self.tape = None;
        }
        if self.frames_since_outcome > 0 || stopped {
            self.driver.mark_decided();
            self.note = None;
        }
        Ok(())
    }

    fn send(&mut self, tell: &impl Fn(News)) {
        for event in self.seats.flush(&mut self.driver) {
            self.monitor.peer(&event);
            match event {
                AuthorityEvent::Halted { .. } => self.stage.publish(self.driver.game()),
                AuthorityEvent::Split { seats } => self.unranked.extend(seats),
                AuthorityEvent::Loaded(_) => {
                    self.unranked.extend((0..self.driver.game().players().len() as u8).map(Seat))
                }
                _ => {}
            }
        }
        self.stage.set_situation(self.driver.situation());
        while let Some((to, message)) = self.driver.poll_message() {
            self.stage.say(to, &message);
        }
        self.seats.report(&mut self.driver, |seat, turn, progress| tell(News::Peer(seat, turn, progress)));
    }
}

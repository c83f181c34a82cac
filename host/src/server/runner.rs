//! The thread that runs one match.

use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Instant;

use super::Shared;
use super::archive::Tape;
use super::monitor::Monitor;
use super::seats::{Change, Seats};
use super::view::{Outlet, Stage};
use crate::log::Seat;
use crate::text::printable;
use crate::{Clock, Launch, Match, MatchOptions};

/// How long a match plays on after its outcome.
const AFTERMATH_MS: u32 = 4000;

/// Scripts run on the match's own stack.
const STACK_BYTES: usize = 8 << 20;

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
    Begin,
    Stop,
}

pub enum News {
    /// The match has an outcome.
    Decided,
    /// The thread is ending, for a reason that players may read.
    Over(String),
}

pub struct Runner {
    commands: Sender<Command>,
    thread: JoinHandle<()>,
}

impl Runner {
    pub fn spawn(
        shared: Arc<Shared>,
        id: MatchId,
        launch: Launch,
        outlet: Outlet,
        tell: impl Fn(News) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (commands, receiver) = channel();
        let builder = std::thread::Builder::new().name(format!("match-{id}")).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || {
            let _span = tracing::info_span!("match", %id).entered();
            // Whatever happens, the lobby must hear, or the seats would be held for ever.
            let result = catch_unwind(AssertUnwindSafe(|| run(&shared, id, launch, outlet, &receiver, &tell)));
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
        Ok(Self { commands, thread })
    }

    pub fn send(&self, command: Command) {
        // A match that has ended has already said so to the lobby.
        let _ = self.commands.send(command);
    }

    pub fn join(self) {
        let _ = self.thread.join();
    }
}

/// Paces a match, and passes on the lobby's commands between frames.
fn run(
    shared: &Shared,
    id: MatchId,
    mut launch: Launch,
    outlet: Outlet,
    commands: &Receiver<Command>,
    tell: &impl Fn(News),
) -> Result<(), Box<dyn Error>> {
    let mut seats = Seats::new(launch.players.len());
    loop {
        match commands.recv() {
            Ok(Command::Seat(seat, change)) => seats.change(seat, change),
            Ok(Command::Begin) => break,
            Ok(Command::Stop) | Err(_) => return Ok(()),
        }
    }
    seats.write_into(&mut launch);
    let mut live = Live::new(shared, id, &launch, seats, outlet)?;
    let mut clock = Clock::new(launch.frame_length());
    let (mut advanced_at, mut frames_since_outcome) = (Instant::now(), 0);
    while frames_since_outcome * launch.frame_ms < AFTERMATH_MS {
        match commands.recv_timeout(clock.until_next().saturating_sub(advanced_at.elapsed())) {
            Ok(Command::Seat(seat, change)) => live.seats.change(seat, change),
            Ok(Command::Begin) | Err(RecvTimeoutError::Timeout) => {}
            Ok(Command::Stop) | Err(RecvTimeoutError::Disconnected) => break,
        }
        let before = std::mem::replace(&mut advanced_at, Instant::now());
        for _ in 0..clock.advance(advanced_at - before) {
            live.step()?;
            if live.game.outcome().is_some() {
                if frames_since_outcome == 0 {
                    tell(News::Decided);
                }
                frames_since_outcome += 1;
            }
        }
    }
    if live.seats.has_news() {
        live.step()?;
    }
    live.stage.publish(&live.game);
    tracing::info!("ended after {} frames", live.game.frame());
    Ok(())
}

/// A match and everything that each of its frames goes to.
struct Live {
    game: Match,
    seats: Seats,
    stage: Stage,
    tape: Tape,
    monitor: Monitor,
}

impl Live {
    fn new(
        shared: &Shared,
        id: MatchId,
        launch: &Launch,
        seats: Seats,
        outlet: Outlet,
    ) -> Result<Self, Box<dyn Error>> {
        let content = shared.library.content();
        let game = Match::new(&shared.engine, launch, content, MatchOptions::default())?;
        let people = launch.players.iter().filter(|player| !player.computer).count();
        tracing::info!(
            "{} began on {}, with people in {people} of {} seats",
            launch.variant,
            game.map().name,
            launch.players.len()
        );
        shared.metrics.matches_started.inc();
        Ok(Self {
            stage: Stage::new(outlet, &game, shared.assets.publish(launch, content)),
            tape: shared.archive.begin(id, launch, content),
            monitor: Monitor::new(shared.metrics.clone(), launch.frame_ms),
            game,
            seats,
        })
    }

    fn step(&mut self) -> Result<(), Box<dyn Error>> {
        let began = Instant::now();
        let mut log = self.seats.collect(self.game.frame());
        let report = self.game.step(&log)?;
        log.entries.extend(report.verdicts());
        self.tape.record(&log, self.game.checksum(self.game.frame())?);
        self.stage.stepped(&self.game, &report);
        if let Some(figures) = self.monitor.frame(&log, &report, began.elapsed()) {
            self.stage.set_figures(figures);
        }
        Ok(())
    }
}

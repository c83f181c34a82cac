//! A match's life as turns on the pool: which lane each needs, and when the next is due.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use retick_core::text::printable;
use retick_net::NetError;
use retick_net::quic::line::{Payload, Received};
use retick_session::SeatError;

use super::pool::{Job, Lane, MemoryExceeded, Turn};
use super::running::RunningMatch;
use super::{MatchCommand, MatchEvent, MatchServices, Origin, RunnerSpec};
use crate::matches::resume::Probation;
use crate::matches::seats::SeatChange;

/// The most commands in one turn.
const MAX_COMMANDS: usize = 1024;

/// How soon a match that has not begun notices that all its senders are gone.
const IDLE: Duration = Duration::from_secs(1);

/// How soon a match on probation asks again to work, while another is at work.
const RETRY: Duration = Duration::from_millis(2);

/// Why a match cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Driver(#[from] NetError),
    #[error(transparent)]
    Seat(#[from] SeatError),
    #[error(transparent)]
    Memory(#[from] MemoryExceeded),
    #[error("it was never set up")]
    NotSetUp,
    #[error("the server has a bug")]
    Panic,
}

/// Where a match sends its events.
pub type EventSink = Box<dyn Fn(MatchEvent) + Send>;

/// A match as a job of the pool.
pub struct MatchJob {
    services: Arc<MatchServices>,
    span: tracing::Span,
    commands: Receiver<MatchCommand>,
    /// Those that wait for the match to be set up, or for the chores' lane.
    held: Vec<MatchCommand>,
    /// The match has this until it is set up, and `running` afterwards.
    spec: Option<RunnerSpec>,
    running: Option<Box<RunningMatch>>,
    next: Next,
    probation: Option<Probation>,
    /// Whether its frames come by the clock, whatever arrives.
    is_paced: Arc<AtomicBool>,
    emit: EventSink,
    /// It is the last field, so that the match's files are closed before anyone is told.
    _gone: Gone,
}

/// What the next turn is for.
enum Next {
    Wait,
    SetUp,
    Play,
    Chores,
    End(String),
}

/// Wakes [`Runner::join`](super::Runner::join) when it is dropped.
struct Gone(Arc<OnceLock<()>>);

impl Job for MatchJob {
    fn turn(&mut self) -> Option<Turn> {
        let Some(mut probation) = self.probation.take() else { return self.take_turn() };
        let put_off = Turn { frame: None, next: Instant::now() + RETRY, lane: self.next.lane() };
        let turn = probation.run(|| self.take_turn()).unwrap_or(Some(put_off));
        let has_passed = self.running.is_some() && probation.has_passed();
        self.probation = (!has_passed).then_some(probation);
        turn
    }
}

impl MatchJob {
    fn take_turn(&mut self) -> Option<Turn> {
        let _span = self.span.clone().entered();
        if let Next::End(reason) = &mut self.next {
            // Even if dropping the match panics, the lobby must be told, or the seats would be held
            // for ever.
            let _ = catch_unwind(AssertUnwindSafe(|| self.running = None));
            (self.emit)(MatchEvent::Over(std::mem::take(reason)));
            return None;
        }
        let turn = catch_unwind(AssertUnwindSafe(|| self.work())).unwrap_or(Err(RunError::Panic));
        Some(turn.unwrap_or_else(|error| {
            let reason = format!("the match failed: {}", printable(&error.to_string(), 1000));
            tracing::error!("{reason}");
            self.go_on(Next::End(reason))
        }))
    }

    pub fn new(
        services: Arc<MatchServices>,
        mut spec: RunnerSpec,
        commands: Receiver<MatchCommand>,
        is_paced: Arc<AtomicBool>,
        emit: EventSink,
        gone: Arc<OnceLock<()>>,
    ) -> Self {
        let span = tracing::info_span!(parent: None, "match", id = %spec.id);
        let probation = match &mut spec.origin {
            Origin::Launch(..) => None,
            Origin::Interrupted(_, probation) => probation.take(),
        };

        Self {
            services,
            span,
            commands,
            held: Vec::new(),
            spec: Some(spec),
            running: None,
            next: Next::Wait,
            probation,
            is_paced,
            emit,
            _gone: Gone(gone),
        }
    }

    fn work(&mut self) -> Result<Turn, RunError> {
        if let Next::Wait = self.next {
            return Ok(self.wait());
        }
        let mut running = match self.spec.take() {
            Some(spec) => self.set_up(spec)?,
            None => self.running.take().ok_or(RunError::NotSetUp)?,
        };
        let turn = self.play(&mut running);
        self.running = Some(running);
        turn
    }

    fn wait(&mut self) -> Turn {
        loop {
            match self.commands.try_recv() {
                Ok(MatchCommand::Begin) => return self.go_on(Next::SetUp),
                Ok(command) => self.held.push(command),
                Err(TryRecvError::Empty) => {
                    return Turn { next: Instant::now() + IDLE, ..self.go_on(Next::Wait) };
                }
                Err(TryRecvError::Disconnected) => {
                    return self.go_on(Next::End("the match never began".into()));
                }
            }
        }
    }

    fn set_up(&mut self, mut spec: RunnerSpec) -> Result<Box<RunningMatch>, RunError> {
        // Those who are seated before the first frame go in the launch, in place of the log.
        for command in &self.held {
            if let MatchCommand::Seat(seat, SeatChange::Reserve { name, .. }) = command
                && let Origin::Launch(launch, _) = &mut spec.origin
            {
                let player = &mut launch.players[seat.index()];
                player.name = name.clone();
                player.computer = false;
            }
        }
        RunningMatch::new(&self.services, spec, &self.emit).map(Box::new)
    }

    /// Runs a frame if one is due. Never more, so that a match that cannot keep up still gets its
    /// commands.
    fn play(&mut self, running: &mut RunningMatch) -> Result<Turn, RunError> {
        let mut frame = None;
        let mut has_more = false;
        let mut has_chore = running.has_chore();
        if matches!(self.next, Next::Play) {
            has_more = self.take_commands(running, is_slow)?;
            has_chore = running.look_ahead();
            if !has_chore {
                frame = running.advance(&self.emit)?;
            }
        } else {
            // This turn is in a slower lane. Work that `look_ahead` has found must come before any
            // command.
            if has_chore {
                frame = running.advance(&self.emit)?;
            }
            for command in std::mem::take(&mut self.held) {
                running.handle_command(command, &self.emit)?;
            }
            self.take_commands(running, |_| false)?;
            running.clean_up(&self.emit);
            has_chore = false;
        }
        self.is_paced.store(running.is_paced(), Ordering::Relaxed);
        let turn = if has_chore || !self.held.is_empty() || running.needs_clean_up() {
            self.go_on(Next::Chores)
        } else if running.finish(&self.emit) {
            self.go_on(Next::End("the match is over".into()))
        } else if has_more || !matches!(self.next, Next::Play) {
            self.go_on(Next::Play)
        } else {
            Turn { next: running.deadline(), ..self.go_on(Next::Play) }
        };
        Ok(Turn { frame, ..turn })
    }

    /// Handles commands up to one that is to be held. Returns whether there may be more.
    fn take_commands(
        &mut self,
        running: &mut RunningMatch,
        is_held: fn(&MatchCommand) -> bool,
    ) -> Result<bool, RunError> {
        for _ in 0..MAX_COMMANDS {
            match self.commands.try_recv() {
                Ok(command) if is_held(&command) => {
                    self.held.push(command);
                    break;
                }
                Ok(command) => running.handle_command(command, &self.emit)?,
                Err(TryRecvError::Empty) => return Ok(false),
                Err(TryRecvError::Disconnected) => {
                    running.handle_command(MatchCommand::Stop, &self.emit)?;
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Asks for the next turn at once.
    fn go_on(&mut self, next: Next) -> Turn {
        self.next = next;
        Turn { frame: None, next: Instant::now(), lane: self.next.lane() }
    }
}

impl Next {
    fn lane(&self) -> Lane {
        match self {
            Self::Wait | Self::Play => Lane::Frames,
            Self::Chores => Lane::Chores,
            Self::SetUp | Self::End(_) => Lane::Slow,
        }
    }
}

/// Whether a command belongs in the chores' lane. A checkpoint writes a file, and a peer's message
/// may ask for a save or a report.
fn is_slow(command: &MatchCommand) -> bool {
    matches!(
        command,
        MatchCommand::Checkpoint(_)
            | MatchCommand::FromPeer(_, Received { arrival: Payload::Message(_), .. })
    )
}

impl Drop for Gone {
    fn drop(&mut self) {
        let _ = self.0.set(());
    }
}

//! A match's life as turns on the pool: which lane each needs, and when the next is due.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use retick_core::text::printable;
use retick_net::quic::line::{Payload, Received};

use super::live::RunningMatch;
use super::pool::{Job, Lane, Turn};
use super::{MatchCommand, MatchEvent, MatchServices, Origin, RunnerSpec};
use crate::matches::resume::Probation;
use crate::matches::seats::SeatChange;

/// The most commands in one turn.
const MAX_COMMANDS: usize = 1024;

/// How soon a match that has not begun notices that its inboxes are gone.
const IDLE: Duration = Duration::from_secs(1);

/// How soon a match on probation asks again to work, while another is at work.
const RETRY: Duration = Duration::from_millis(2);

pub type Outcome<T> = Result<T, Box<dyn Error>>;
pub type EventSink = Box<dyn Fn(MatchEvent) + Send>;

pub struct MatchJob {
    services: Arc<MatchServices>,
    span: tracing::Span,
    commands: Receiver<MatchCommand>,
    /// Those that wait for the match to be set up, or for the chores' lane.
    held: Vec<MatchCommand>,
    plan: Option<RunnerSpec>,
    live: Option<Box<RunningMatch>>,
    next: Next,
    probation: Option<Probation>,
    /// Whether its frames come by the clock, whatever arrives.
    is_paced: Arc<AtomicBool>,
    tell: EventSink,
    /// It is dropped last.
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

struct Gone(Arc<OnceLock<()>>);

impl Job for MatchJob {
    fn turn(&mut self) -> Option<Turn> {
        let Some(mut probation) = self.probation.take() else { return self.take_turn() };
        let put_off = Turn { frame: None, next: Instant::now() + RETRY, lane: self.next.lane() };
        let turn = probation.watch(|| self.take_turn()).unwrap_or(Some(put_off));
        let is_served = self.live.is_some() && probation.is_served();
        self.probation = (!is_served).then_some(probation);
        turn
    }
}

impl MatchJob {
    fn take_turn(&mut self) -> Option<Turn> {
        let _span = self.span.clone().entered();
        if let Next::End(reason) = &mut self.next {
            // Whatever happens, the lobby must hear, or the seats would be held for ever.
            let _ = catch_unwind(AssertUnwindSafe(|| self.live = None));
            (self.tell)(MatchEvent::Over(std::mem::take(reason)));
            return None;
        }
        let turn = catch_unwind(AssertUnwindSafe(|| self.work()))
            .unwrap_or_else(|_| Err("the server has a bug".into()));
        Some(turn.unwrap_or_else(|error| {
            let reason = format!("the match failed: {}", printable(&error.to_string(), 1000));
            tracing::error!("{reason}");
            self.go_on(Next::End(reason))
        }))
    }

    pub fn new(
        services: Arc<MatchServices>,
        mut plan: RunnerSpec,
        commands: Receiver<MatchCommand>,
        is_paced: Arc<AtomicBool>,
        tell: EventSink,
        gone: Arc<OnceLock<()>>,
    ) -> Self {
        let span = tracing::info_span!(parent: None, "match", id = %plan.id);
        let probation = match &mut plan.origin {
            Origin::Launch(..) => None,
            Origin::Interrupted(_, probation) => probation.take(),
        };
        let held = Vec::new();
        let plan = Some(plan);
        let next = Next::Wait;
        Self {
            services,
            span,
            commands,
            held,
            plan,
            live: None,
            next,
            probation,
            is_paced,
            tell,
            _gone: Gone(gone),
        }
    }

    fn work(&mut self) -> Outcome<Turn> {
        if let Next::Wait = self.next {
            return Ok(self.wait());
        }
        let mut live = match self.plan.take() {
            Some(plan) => self.set_up(plan)?,
            None => self.live.take().ok_or("it was never set up")?,
        };
        let turn = self.play(&mut live);
        self.live = Some(live);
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

    fn set_up(&mut self, mut plan: RunnerSpec) -> Outcome<Box<RunningMatch>> {
        // Those who are seated before the first frame go in the launch, in place of the log.
        for command in &self.held {
            if let MatchCommand::Seat(seat, SeatChange::Reserve { name, .. }) = command
                && let Origin::Launch(launch, _) = &mut plan.origin
            {
                let player = &mut launch.players[seat.index()];
                player.name = name.clone();
                player.computer = false;
            }
        }
        RunningMatch::new(&self.services, plan, &self.tell).map(Box::new)
    }

    /// Runs a frame if one is due. Never more, so that a match that cannot keep up still hears its
    /// commands.
    fn play(&mut self, live: &mut RunningMatch) -> Outcome<Turn> {
        let mut frame = None;
        let mut has_more = false;
        let mut has_chore = live.has_chore();
        if matches!(self.next, Next::Play) {
            has_more = self.take_commands(live, is_slow)?;
            has_chore = live.look_ahead();
            if !has_chore {
                frame = live.advance(&self.tell)?;
            }
        } else {
            if has_chore {
                frame = live.advance(&self.tell)?;
            }
            std::mem::take(&mut self.held)
                .into_iter()
                .try_for_each(|command| live.obey(command, &self.tell))?;
            self.take_commands(live, |_| false)?;
            live.tidy(&self.tell);
            has_chore = false;
        }
        self.is_paced.store(live.is_paced(), Ordering::Relaxed);
        let turn = if has_chore || !self.held.is_empty() || live.is_untidy() {
            self.go_on(Next::Chores)
        } else if live.finish(&self.tell) {
            self.go_on(Next::End("the match is over".into()))
        } else if has_more || !matches!(self.next, Next::Play) {
            self.go_on(Next::Play)
        } else {
            Turn { next: live.deadline(), ..self.go_on(Next::Play) }
        };
        Ok(Turn { frame, ..turn })
    }

    /// Obeys commands up to one that is to be held. It says whether there may be more.
    fn take_commands(
        &mut self,
        live: &mut RunningMatch,
        is_held: fn(&MatchCommand) -> bool,
    ) -> Outcome<bool> {
        for _ in 0..MAX_COMMANDS {
            match self.commands.try_recv() {
                Ok(command) if is_held(&command) => {
                    self.held.push(command);
                    break;
                }
                Ok(command) => live.obey(command, &self.tell)?,
                Err(TryRecvError::Empty) => return Ok(false),
                Err(TryRecvError::Disconnected) => {
                    return live.obey(MatchCommand::Stop, &self.tell).map(|()| false);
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

/// A note is a file, and a peer's message may ask for a save or call for a report.
fn is_slow(command: &MatchCommand) -> bool {
    matches!(
        command,
        MatchCommand::Note(_)
            | MatchCommand::Parcel(_, Received { arrival: Payload::Message(_), .. })
    )
}

impl Drop for Gone {
    fn drop(&mut self) {
        let _ = self.0.set(());
    }
}

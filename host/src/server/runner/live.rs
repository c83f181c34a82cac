//! A match that has been set up.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::job::{Origin, Outcome, Plan, Tell};
use super::pool::Timing;
use super::{Command, Grounds, News};
use crate::log::Seat;
use crate::net::quic::line::Arrival;
use crate::net::{AuthorityDriver, AuthorityOptions, FolderStorage, Work};
use crate::server::AFTERMATH_MS;
use crate::server::archive::{self, Tape};
use crate::server::depot::Meter;
use crate::server::monitor::Monitor;
use crate::server::page::Assets;
use crate::server::resume::Note;
use crate::server::seats::Seats;
use crate::server::view::Stage;
use crate::session::AuthorityEvent;
use crate::{ContentHash, MatchOptions, NetMode};

/// A match that is stopped gets this long for one more frame, which logs the last leave.
const LAST_FRAME: Duration = Duration::from_millis(300);

/// Pages are told whom the match waits for once it has stood still this long.
const NOTICEABLE: Duration = Duration::from_millis(400);

/// A match and everything that each of its frames goes to.
pub struct Live {
    driver: AuthorityDriver,
    epoch: Instant,
    seats: Seats,
    stage: Stage,
    assets: Assets,
    /// These two go when the match is over, which may be before the games that split from it are.
    tape: Option<Tape>,
    note: Option<Note>,
    is_over: bool,
    storage: FolderStorage,
    /// The launch that the world has been told of.
    edition: ContentHash,
    has_played: bool,
    monitor: Monitor,
    meter: Option<Meter>,
    stepped_at: Instant,
    stopped_at: Option<Instant>,
    frames_since_outcome: u32,
    unranked: BTreeSet<Seat>,
    told: (f32, usize),
}

impl Live {
    pub fn new(grounds: &Grounds, Plan { id, origin, outlet, meter }: Plan) -> Outcome<Self> {
        let (name, launch, content) = match &origin {
            Origin::Launch(launch, content) => (archive::name(id, launch), &**launch, content),
            Origin::Crash(found) => (found.name.clone(), &found.launch, &found.content),
        };
        let storage = FolderStorage::new(&grounds.data, &name);
        let note = Note::beside(storage.folder());
        // Forks would take a match to threads where it is neither measured nor kept from the others.
        let game = MatchOptions { fork_above_fuel: None, ..MatchOptions::default() };
        // Up to a quarter sooner, or matches that begin together, as after a restart, would always save together.
        let autosave = grounds.autosave.map(|time| time - time * (id.0 % 101 * 39 % 101) as u32 / 404);
        let options = AuthorityOptions { game, autosave, ..AuthorityOptions::default() };
        let driver = AuthorityDriver::new(&grounds.engine, launch, content, (), options, Duration::ZERO)?;
        let (mut driver, mut unranked) = (driver.with_storage(storage.clone()), BTreeSet::new());
        let tape = if let Origin::Crash(found) = &origin {
            let recording = &found.recording;
            let frames = || recording.iter().flat_map(|recording| recording.frames()).map_while(Result::ok);
            driver = driver.resume(frames())?;
            if frames().any(|(log, _)| log.loads().is_some()) {
                unranked.extend((0..launch.players.len() as u8).map(Seat));
            }
            tracing::info!("{} was resumed at frame {}, after a crash", launch.variant, driver.game().frame());
            grounds.archive.resume(&name, recording.as_ref(), driver.game().frame())
        } else {
            let (people, seats) =
                (launch.players.iter().filter(|player| !player.computer).count(), launch.players.len());
            let map = &driver.game().map().name;
            tracing::info!("{} began on {map}, with people in {people} of {seats} seats", launch.variant);
            grounds.archive.begin(&name, launch, content)
        };
        grounds.metrics.matches_started.inc();
        let links = grounds.assets.publish(driver.game().launch(), content);
        Ok(Self {
            stage: Stage::new(outlet, driver.game(), links).on_demand(),
            assets: grounds.assets.clone(),
            tape: Some(tape),
            note: Some(note),
            is_over: false,
            storage,
            edition: driver.game().current_edition().hash,
            has_played: false,
            monitor: Monitor::new(grounds.metrics.clone(), launch.frame_ms),
            meter,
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

    pub fn obey(&mut self, command: Command, tell: &Tell) -> Outcome<()> {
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
            Command::Save => driver.request_save(),
            Command::Motion(..) | Command::Begin => {}
            Command::Stop => _ = self.stopped_at.get_or_insert_with(Instant::now),
        }
        Ok(())
    }

    /// Lets time pass, and says whether the next [`advance`](Self::advance) has slow work. If so, it must come
    /// before any command. The first frame counts as slow, since scripts set the match up in it.
    pub fn look_ahead(&mut self) -> bool {
        self.driver.look_ahead(self.epoch.elapsed());
        self.has_chore()
    }

    pub fn has_chore(&self) -> bool {
        self.driver.next_work().is_some_and(|work| work == Work::Slow || !self.has_played)
    }

    /// Does what [`look_ahead`](Self::look_ahead) has found, which is at most one frame.
    pub fn advance(&mut self, tell: &Tell) -> Outcome<Option<Timing>> {
        let began = Instant::now();
        let step = self.driver.work()?;
        let game = self.driver.game();
        self.stage.follow(game, || self.assets.publish(game.launch(), game.content()));
        self.stage.attend(game);
        if std::mem::replace(&mut self.edition, game.current_edition().hash) != self.edition {
            tell(News::Edition(game.launch().clone().into(), game.content().clone()));
        }
        self.send(tell);
        let game = self.driver.game();
        if let Some(step) = &step {
            (self.stepped_at, self.has_played) = (began, true);
            self.tape.iter_mut().for_each(|tape| tape.record(step));
            step.report.faults.iter().for_each(|fault| tell(News::Fault(fault.clone())));
            if let Some((number, _)) = step.log.saves()
                && self.driver.situation().saves.iter().any(|slot| slot.number == number)
            {
                tell(News::Saved(self.storage.path(number)));
            }
            self.stage.set_notice(None);
            self.stage.stepped(game, &step.report);
            self.meter.iter_mut().for_each(|meter| meter.frame(game, &step.report));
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
            self.is_over = true;
        }
        if self.frames_since_outcome > 0 || stopped {
            self.driver.mark_decided();
        }
        let is_late = || self.driver.session().due().is_some_and(|next| next <= self.epoch.elapsed());
        Ok(step.map(|_| if is_late() { Timing::Late } else { Timing::OnTime }))
    }

    pub fn is_untidy(&self) -> bool {
        self.tape.is_some() && self.is_over || self.note.is_some() && self.is_final()
    }

    /// Finishes the recording and deletes the note, once each has served.
    pub fn tidy(&mut self) {
        let is_final = self.is_final();
        self.note.take_if(|_| is_final);
        self.tape.take_if(|_| self.is_over);
    }

    fn is_final(&self) -> bool {
        self.is_over || self.frames_since_outcome > 0
    }

    /// Whether nothing is left to do. If so, it says its last words.
    pub fn finish(&mut self, tell: &Tell) -> bool {
        let is_done = self.driver.is_done();
        if is_done {
            self.send(tell);
            tracing::info!("ended after {} frames", self.driver.game().frame());
        }
        is_done
    }

    pub fn deadline(&self) -> Instant {
        self.epoch + self.driver.deadline()
    }

    /// Whether frames come by the clock, whatever arrives.
    pub fn is_paced(&self) -> bool {
        self.driver.game().launch().net_mode == NetMode::Rollback && self.driver.session().is_running()
    }

    fn send(&mut self, tell: &Tell) {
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

//! A match that has been set up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::content::ContentHash;
use retick_core::log::{NetMode, Seat};
use retick_lobby::host::MatchId;
use retick_net::quic::line::Payload;
use retick_net::{AuthorityDriver, AuthorityOptions, FolderStorage, Step, Work};
use retick_session::AuthorityEvent;
use retick_view::{Results, ScenePublisher};

use super::job::{EventSink, RunError};
use super::pool::Timing;
use super::recorder::MatchRecorder;
use super::result_keeper::{Declaration, ResultKeeper};
use super::saves::UnsyncedSaves;
use super::{
    MatchCommand, MatchEvent, MatchServices, Origin, Reservation, RunnerSpec, match_options,
};
use crate::AFTERMATH_MS;
use crate::matches::monitor::Monitor;
use crate::matches::resume::ResumeFile;
use crate::matches::seats::{SeatChange, Seats};
use crate::registry::Meter;
use crate::storage::database::now_seconds;
use crate::storage::recordings;

/// A match that is stopped gets this long for one more frame, which logs the last leave.
const LAST_FRAME: Duration = Duration::from_millis(300);

/// Pages are told whom the match waits for once it has been stalled this long.
const NOTICEABLE: Duration = Duration::from_millis(400);

/// A match and everything that each of its frames goes to.
pub struct RunningMatch {
    services: Arc<MatchServices>,
    driver: AuthorityDriver,
    epoch: Instant,
    seats: Seats,
    publisher: ScenePublisher,
    result_keeper: ResultKeeper,
    /// These two go when the match is over, which may be before the games that split from it are.
    recorder: Option<MatchRecorder>,
    resume_file: ResumeFileGuard,
    is_over: bool,
    storage: FolderStorage,
    unsynced_saves: UnsyncedSaves,
    memory: Reservation,
    /// The ruleset of the latest [`MatchEvent::Ruleset`].
    ruleset: ContentHash,
    has_played: bool,
    monitor: Monitor,
    meter: Option<Meter>,
    stepped_at: Instant,
    stopped_at: Option<Instant>,
    /// The frames since the game ended and the result was shown.
    aftermath_frames: u32,
    /// The latest [`MatchEvent::Progress`].
    reported_progress: (f32, usize),
}

/// Deletes the resume file when it is dropped. However a match ends, even by a failure to set it
/// up, a restart must not bring it back.
struct ResumeFileGuard(Option<ResumeFile>);

impl RunningMatch {
    pub fn new(
        services: &Arc<MatchServices>,
        spec: RunnerSpec,
        emit: &EventSink,
    ) -> Result<Self, RunError> {
        let RunnerSpec { id, origin, mut record, fence, memory, scene_sender, meter } = spec;
        let (name, launch, content, recording) = match &origin {
            Origin::Launch(launch, content) => {
                (recordings::name(now_seconds(), id.0, &record), &**launch, content, None)
            }
            Origin::Interrupted(found, _) => {
                (found.name.clone(), &found.launch, &found.content, found.recording.as_ref())
            }
        };
        let storage = FolderStorage::new(&services.data, &name);
        let resume_file = ResumeFileGuard(Some(ResumeFile::beside(storage.folder())));
        let frames =
            || recording.iter().flat_map(|recording| recording.frames()).map_while(Result::ok);
        if record.unrated.is_none() && frames().any(|(log, _)| log.loads().is_some()) {
            record.unrated = Some("a save was loaded".into());
        }
        let mut options = AuthorityOptions::default();
        options.game = match_options();
        options.autosave = services.autosave.map(|gap| staggered(gap, id));
        options.rated = record.unrated.is_none();
        options.confirms_saves = true;
        let driver =
            AuthorityDriver::new(&services.engine, launch, content, (), options, Duration::ZERO)?;
        let mut driver = driver.with_storage(storage.clone());
        let mut result_keeper = ResultKeeper::new(services.clone(), record, fence.unwrap_or(0));
        let writer = if let Origin::Interrupted(..) = origin {
            driver = driver.resume(frames())?;
            result_keeper.resume(driver.game());
            tracing::info!(
                "{} was resumed at frame {}, after a crash",
                launch.variant,
                driver.game().frame()
            );
            services.archive.resume(&name, recording, driver.game().frame())
        } else {
            let people = launch.players.iter().filter(|player| !player.computer).count();
            let map = &driver.game().map().name;
            let seats = launch.players.len();
            tracing::info!(
                "{} began on {map}, with people in {people} of {seats} seats",
                launch.variant
            );
            services.archive.begin(&name, launch, content)
        };
        let game = driver.game();
        // A log that stops short of the save cannot be carried on.
        let has_log = fence.is_some() && frames().count() == game.frame().0 as usize;
        services.metrics.matches_started.inc();
        emit(MatchEvent::Ruleset(game.launch().clone().into(), game.content().clone()));
        let links = services.assets.publish(game.launch(), content);
        Ok(Self {
            services: services.clone(),
            publisher: ScenePublisher::new(scene_sender, game, links, Results::Declared),
            result_keeper,
            recorder: Some(MatchRecorder::new(writer, launch, has_log)),
            resume_file,
            is_over: false,
            storage,
            unsynced_saves: UnsyncedSaves::default(),
            memory,
            ruleset: game.current_ruleset().hash,
            has_played: false,
            monitor: Monitor::new(services.metrics.clone(), launch.frame_ms),
            meter,
            seats: Seats::new(launch.players.len(), services.reconnect),
            driver,
            epoch: Instant::now(),
            stepped_at: Instant::now(),
            stopped_at: None,
            aftermath_frames: 0,
            reported_progress: (0.0, 0),
        })
    }

    pub fn handle_command(
        &mut self,
        command: MatchCommand,
        emit: &EventSink,
    ) -> Result<(), RunError> {
        let Self { driver, seats, epoch, result_keeper, .. } = self;
        match command {
            MatchCommand::Seat(seat, change) => {
                if let SeatChange::Free = change {
                    result_keeper.quit(seat);
                }
                seats.change(driver, seat, change)?;
                result_keeper.observe(seats, driver.game());
            }
            MatchCommand::Controls(seat, page, controls) => {
                seats.handle_controls(driver, seat, page, &controls)
            }
            MatchCommand::ConnectPeer(peer, seat) => {
                seats.connect(driver, epoch.elapsed(), peer, seat)
            }
            MatchCommand::ConnectPage(peer) => seats.connect_page(driver, epoch.elapsed(), peer),
            MatchCommand::FromPeer(connection, received) => {
                let is_message = matches!(received.arrival, Payload::Message(_));
                seats.receive(
                    driver,
                    received.at.saturating_duration_since(*epoch),
                    connection,
                    received.arrival,
                );
                // A message may take a seat from a page, which must be told even if the next
                // message is a quit.
                if is_message {
                    self.flush(emit);
                }
            }
            MatchCommand::Motion(seat, page, motion) if seats.is_page(seat, page) => {
                // A peer may just have taken the seat.
                let _ = driver.handle_motion(epoch.elapsed(), seat, &motion.into());
            }
            MatchCommand::Introduce(seat, profile) => {
                result_keeper.replace(seat);
                if let Err(error) = driver.introduce(seat, *profile) {
                    tracing::error!("seat {seat} has no profile: {error}");
                }
            }
            MatchCommand::Desert => result_keeper.desert(driver.game()),
            MatchCommand::Excuse(seat) => result_keeper.excuse(seat),
            MatchCommand::Mute(seat, muted) => driver.mute(seat, muted),
            MatchCommand::Announce(text) => driver.announce(&text),
            MatchCommand::Checkpoint(text) => {
                if let Some(resume_file) = &mut self.resume_file.0 {
                    resume_file.write(text);
                }
            }
            MatchCommand::Describe(answer) => {
                _ = answer.send((driver.game().launch().clone(), driver.game().content().clone()))
            }
            MatchCommand::Swap(swap, answer) => _ = answer.send(driver.swap(swap)),
            MatchCommand::Save => driver.request_save(),
            MatchCommand::Motion(..) | MatchCommand::Begin => {}
            MatchCommand::Abandon => result_keeper.abandon(),
            MatchCommand::Stop => _ = self.stopped_at.get_or_insert_with(Instant::now),
        }
        Ok(())
    }

    /// Lets time pass, and says whether the next [`advance`](Self::advance) has slow work. If so,
    /// it must come before any command. The first frame counts as slow, since scripts set the match
    /// up in it.
    pub fn look_ahead(&mut self) -> bool {
        self.seats.end_graces(&mut self.driver, self.stopped_at.is_some());
        self.driver.look_ahead(self.epoch.elapsed());
        self.has_chore()
    }

    pub fn has_chore(&self) -> bool {
        self.driver.next_work().is_some_and(|work| work == Work::Slow || !self.has_played)
    }

    /// Does what [`look_ahead`](Self::look_ahead) has found, which is at most one frame.
    pub fn advance(&mut self, emit: &EventSink) -> Result<Option<Timing>, RunError> {
        let began = Instant::now();
        let step = self.driver.work()?;
        let game = self.driver.game();
        self.publisher
            .follow_ruleset(game, || self.services.assets.publish(game.launch(), game.content()));
        self.publisher.follow_demand(game);
        if self.ruleset != game.current_ruleset().hash {
            self.ruleset = game.current_ruleset().hash;
            emit(MatchEvent::Ruleset(game.launch().clone().into(), game.content().clone()));
        }
        while let Some((number, synced)) = self.unsynced_saves.poll() {
            self.driver.confirm_save(number, synced.map_err(|error| error.to_string()));
        }
        self.flush(emit);
        if let Some(step) = &step {
            self.follow_step(step, began, emit)?;
        }
        self.advance_result(emit);
        self.show_notice();
        self.end_if_due(step.is_some());
        let is_late =
            || self.driver.session().due().is_some_and(|next| next <= self.epoch.elapsed());
        Ok(step.map(|_| if is_late() { Timing::Late } else { Timing::OnTime }))
    }

    /// Hands a frame to all that want it.
    fn follow_step(
        &mut self,
        step: &Step,
        began: Instant,
        emit: &EventSink,
    ) -> Result<(), RunError> {
        let game = self.driver.game();
        self.stepped_at = began;
        self.has_played = true;
        if let Some(recorder) = &mut self.recorder {
            recorder.record(step, emit);
        }
        for fault in &step.report.faults {
            emit(MatchEvent::Fault(fault.clone()));
        }
        if let Some((number, is_timed)) = step.log.saves()
            && self.driver.situation().saves.iter().any(|slot| slot.number == number)
        {
            // The disk has just taken a save, so it may now take the resume file too.
            if let Some(resume_file) = &mut self.resume_file.0 {
                resume_file.retry();
            }
            emit(MatchEvent::Saved(self.storage.path(number)));
            // Players are told of a save that they asked for only once it is synced.
            if !is_timed {
                let recording = self.recorder.as_ref().map(MatchRecorder::path);
                self.unsynced_saves.sync(
                    &self.services.syncer,
                    number,
                    self.storage.path(number),
                    recording,
                );
            }
        }
        self.publisher.stepped(game, &step.report);
        if let Some(meter) = &mut self.meter {
            meter.frame(game, &step.report);
        }
        if let Some(figures) = self.monitor.frame(&step.log, &step.report, began.elapsed()) {
            self.publisher.set_figures(figures);
            let progress = game.progress();
            let out = game.players().iter().filter(|player| player.left.is_some()).count();
            if self.reported_progress != (progress, out) {
                self.reported_progress = (progress, out);
                emit(MatchEvent::Progress { progress, out });
            }
        }
        if game.outcome().is_some() && self.result_keeper.is_declared() {
            self.aftermath_frames += 1;
        }
        Ok(self.memory.update(game.footprint())?)
    }

    /// Takes the match's result a step further.
    fn advance_result(&mut self, emit: &EventSink) {
        let game = self.driver.game();
        self.result_keeper.observe(&self.seats, game);
        for (seat, dismissal) in self.result_keeper.pass_time() {
            emit(MatchEvent::Dismissed(seat, dismissal));
        }
        self.result_keeper.decide(&mut self.driver, self.stopped_at.is_some());
        let game = self.driver.game();
        if self.result_keeper.is_deserted() {
            self.stopped_at.get_or_insert_with(Instant::now);
        }
        if game.outcome().is_some() {
            self.driver.mark_decided();
        }
        if let Some(Declaration { result, is_on_disk }) = self.result_keeper.poll() {
            if !is_on_disk {
                // The file stays, so that after a crash the match is resumed and decided again.
                self.resume_file.0 = None;
            }
            // The lobby hears first, or it could seat someone who has seen the result in this match.
            emit(MatchEvent::Decided);
            self.driver.declare(result);
            self.publisher.publish(self.driver.game());
            self.flush(emit);
        }
    }

    /// Tells pages whom the frames or the result wait for.
    fn show_notice(&mut self) {
        let game = self.driver.game();
        let is_stalled = self.stepped_at.elapsed() >= NOTICEABLE;
        let seats: Vec<Seat> =
            if is_stalled { self.driver.waiting_for() } else { self.result_keeper.awaited(game) };
        let names: Vec<_> =
            seats.iter().map(|seat| game.players()[seat.index()].name.as_str()).collect();
        self.publisher
            .set_notice((!names.is_empty()).then(|| format!("Waiting for {}…", names.join(", "))));
    }

    fn end_if_due(&mut self, has_stepped: bool) {
        let is_stopped =
            self.stopped_at.is_some_and(|at| has_stepped || at.elapsed() >= LAST_FRAME);
        let is_played_out =
            self.aftermath_frames * self.driver.game().launch().frame_ms >= AFTERMATH_MS;
        // A result that is being written must reach the players before the match ends.
        if !(is_stopped || is_played_out) || self.result_keeper.is_writing() {
            return;
        }
        if has_stepped {
            self.publisher.publish(self.driver.game());
        }
        if is_stopped {
            self.driver.finish();
        } else {
            self.driver.finish_own();
        }
        self.driver.mark_decided();
        self.result_keeper.abandon();
        self.is_over = true;
    }

    /// Whether [`clean_up`](Self::clean_up) has anything to do.
    pub fn needs_clean_up(&self) -> bool {
        (self.recorder.is_some() && self.is_over)
            || (self.resume_file.0.is_some() && self.is_final())
    }

    /// Finishes the recording and deletes the resume file, once each is no longer needed.
    pub fn clean_up(&mut self, emit: &EventSink) {
        if self.is_final() {
            self.resume_file = ResumeFileGuard(None);
        }
        if self.is_over
            && let Some(recorder) = self.recorder.take()
        {
            recorder.finish(emit);
        }
    }

    fn is_final(&self) -> bool {
        self.is_over || self.result_keeper.is_declared()
    }

    /// Whether nothing is left to do. If so, it sends what remains for peers and pages.
    pub fn finish(&mut self, emit: &EventSink) -> bool {
        let is_done = self.driver.is_done();
        if is_done {
            self.flush(emit);
            tracing::info!("ended after {} frames", self.driver.game().frame());
        }
        is_done
    }

    pub fn deadline(&self) -> Instant {
        self.epoch + self.driver.deadline()
    }

    /// Whether frames come by the clock, whatever arrives.
    pub fn is_paced(&self) -> bool {
        self.driver.game().launch().net_mode == NetMode::Rollback
            && self.driver.session().is_running()
    }

    /// Passes on what the driver has for peers, pages and the host.
    fn flush(&mut self, emit: &EventSink) {
        for event in self.seats.flush(&mut self.driver) {
            self.monitor.peer(&event);
            if let AuthorityEvent::Halted { .. } = event {
                self.publisher.publish(self.driver.game());
            }
        }
        self.publisher.set_situation(self.driver.situation());
        while let Some((to, message)) = self.driver.poll_message() {
            self.publisher.add_message(to, &message);
        }
        self.seats.report(&mut self.driver, |seat, epoch, progress| {
            emit(MatchEvent::Peer(seat, epoch, progress))
        });
    }
}

/// Shortens the time between autosaves by up to a quarter. Otherwise matches that begin together,
/// as after a restart, would always save together.
fn staggered(gap: Duration, id: MatchId) -> Duration {
    // 39/101 is near the golden ratio's 0.382, which spreads consecutive ids evenly over 0 to 100.
    let offset = (id.0 % 101 * 39 % 101) as u32;
    gap - gap * offset / (4 * 101)
}

impl Drop for ResumeFileGuard {
    fn drop(&mut self) {
        if let Some(resume_file) = self.0.take() {
            resume_file.remove();
        }
    }
}

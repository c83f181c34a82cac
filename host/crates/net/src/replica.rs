//! A peer's copy of the match, which does what the session asks.

use std::collections::VecDeque;

use retick_core::content::{Content, ContentHash};
use retick_core::log::{Checksum, Frame, FrameLog, NetMode, Seat};
use retick_script::Engine;
use retick_session::{Closed, Message, Peer, PeerRequest, Settings};
use retick_sim::{
    DesyncReport, Fault, Launch, Match, MatchError, MatchOptions, RecentFrames, Save,
};

use crate::native::{joint_checksum, load_both};
use crate::offer::require;
use crate::saves::{PeerSaves, read_save, restore_both, verify};
use crate::{Native, NetError, PeerNews};

/// A peer's match, with what it needs to roll back the native state too.
pub(super) struct Replica {
    /// The hash of the `MatchInfo` that it was built from.
    pub(super) info_hash: ContentHash,
    pub(super) game: Match,
    /// `None` until a snapshot has been loaded.
    pub(super) confirmed: Option<ConfirmedFrame>,
    /// One for each frame from the confirmed one to the present one.
    steps: VecDeque<FrameState>,
    recent_frames: RecentFrames,
}

/// The latest frame that is final.
#[derive(Clone, Copy)]
pub(super) struct ConfirmedFrame {
    pub(super) frame: Frame,
    pub(super) checksum: Checksum,
}

/// What is kept of one frame, besides what the match retains itself.
struct FrameState {
    /// The saved native state.
    native: Vec<u8>,
    /// The faults of the step that led to it. They are reported only once it is confirmed.
    faults: Vec<Fault>,
}

/// What a replica works with, besides the session.
pub(super) struct ReplicaServices<'a, N> {
    pub(super) native: &'a mut N,
    /// A spectator or a page keeps no saves.
    pub(super) saves: Option<&'a mut PeerSaves>,
    pub(super) news: &'a mut Vec<PeerNews>,
}

impl Replica {
    pub(super) fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        settings: &Settings,
        info_hash: ContentHash,
    ) -> Result<Self, NetError> {
        let predicted = if settings.mode == NetMode::Rollback { settings.window() } else { 1 };
        let mut options = MatchOptions::default();
        // A rollback needs the predicted frames, and a desync report the final ones before them.
        options.history = (predicted + settings.memory()) as usize;
        let game = Match::new(engine, launch, content, options)?;
        let recent_frames = RecentFrames::new(settings.memory() as usize);
        Ok(Self { info_hash, game, confirmed: None, steps: VecDeque::new(), recent_frames })
    }

    /// Carries out the session's requests, until it has no more.
    pub(super) fn follow(
        &mut self,
        session: &mut Peer,
        mut services: ReplicaServices<impl Native>,
    ) -> Result<(), NetError> {
        while let Some(request) = session.poll_request() {
            match request {
                PeerRequest::Load { frame, snapshot } => {
                    if !load_both(&mut self.game, services.native, frame, &snapshot)? {
                        session.close(Closed::Lost);
                        return Ok(());
                    }
                    self.confirmed =
                        Some(ConfirmedFrame { frame, checksum: self.game.checksum(frame)? });
                    self.steps =
                        [FrameState { native: services.native.save(), faults: Vec::new() }].into();
                    self.recent_frames.forget_from(frame);
                    services.news.push(PeerNews::Loaded { frame });
                }
                PeerRequest::Restore { frame } => {
                    self.game.rewind(frame)?;
                    self.steps.truncate(1);
                    services.native.load(&self.steps[0].native).map_err(NetError::Native)?;
                }
                PeerRequest::Advance { log, .. } => {
                    self.save(session, &log, &mut services)?;
                    if let Err(reason) = self.restore(&log, &mut services) {
                        // A lost peer reconnects. One that cannot load the save leaves for good.
                        if reason == Closed::Lost {
                            session.close(reason)
                        } else {
                            session.leave(reason)
                        }
                        return Ok(());
                    }
                    let report = self.game.step(&log)?;
                    services.native.advance(&log, &self.game);
                    self.steps.push_back(FrameState {
                        native: services.native.save(),
                        faults: report.faults,
                    });
                    if !session.is_catching_up() {
                        services.news.extend(report.events.into_iter().map(PeerNews::Cosmetic));
                    }
                }
                PeerRequest::Confirm { frame, log } => {
                    let checksum = self.game.checksum(frame.next())?;
                    self.confirmed = Some(ConfirmedFrame { frame: frame.next(), checksum });
                    self.steps.pop_front();
                    let FrameState { native, faults } = &mut self.steps[0];
                    let joint = joint_checksum(checksum, native);
                    self.recent_frames.note(frame.next(), &log, joint, native.clone());
                    let is_first_desync = session.handle_checksum(joint);
                    if is_first_desync {
                        // The report may be written later, when this frame is no longer retained.
                        self.recent_frames.set_aside(&mut self.game, frame.next());
                    }
                    services.news.extend(faults.drain(..).map(PeerNews::Fault));
                    services.news.push(PeerNews::Confirmed { frame, log, checksum });
                }
            }
        }
        Ok(())
    }

    /// Makes the save that the log asks for, if any. A state that is known to differ is not saved,
    /// and the authority's save is fetched in its place.
    fn save(
        &mut self,
        session: &Peer,
        log: &FrameLog,
        services: &mut ReplicaServices<impl Native>,
    ) -> Result<(), NetError> {
        let Some((number, timed)) = log.saves() else { return Ok(()) };
        let Some(saves) = &mut services.saves else { return Ok(()) };
        if session.is_desynced() && !session.last_situation().relayed {
            return Ok(());
        }
        let save = Save::take(&mut self.game, number)?.with(timed, services.native.save());
        if let Err(error) = saves.keep(&save, self.game.content()) {
            services.news.push(PeerNews::Message(Message::NotSaved(number, error.to_string())));
        }
        Ok(())
    }

    /// Gets what a frame needs before it can run: the scripts that it swaps to, or the save that it
    /// starts from.
    fn restore(
        &mut self,
        log: &FrameLog,
        services: &mut ReplicaServices<impl Native>,
    ) -> Result<(), Closed> {
        if let Some(launch) = log.swaps() {
            require(&mut self.game, launch)?;
        }
        let Some(number) = log.loads() else { return Ok(()) };
        // One that came too late to have fetched the save connects again, and gets a snapshot.
        let saves =
            services.saves.as_mut().filter(|saves| saves.knows(number)).ok_or(Closed::Lost)?;
        let cannot_load = |error: MatchError| Closed::CannotLoad(error.to_string());
        let save = read_save(&mut *saves.storage, number).map_err(cannot_load)?;
        // A save of another match is left for `verify` to refuse.
        if save.launch().id() == self.game.launch().id() {
            require(&mut self.game, save.launch().hash())?;
        }
        verify(&mut self.game, number, &save).map_err(cannot_load)?;
        let restored = restore_both(&mut self.game, services.native, &save);
        restored.map_err(|error| Closed::CannotLoad(error.to_string()))
    }

    pub(super) fn report(&mut self, seat: Option<Seat>, frame: Frame) -> DesyncReport {
        let machine = seat.map_or("spectator".into(), |seat| format!("seat-{seat}"));
        self.recent_frames.report(&mut self.game, machine, frame)
    }
}

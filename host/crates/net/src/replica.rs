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

pub(super) struct Replica {
    pub(super) briefing: ContentHash,
    pub(super) game: Match,
    /// The latest frame that is final and its checksum, once a snapshot has been loaded.
    pub(super) confirmed: Option<(Frame, Checksum)>,
    /// For each frame from that one on, the native state and the faults of the step that led to it.
    steps: VecDeque<(Vec<u8>, Vec<Fault>)>,
    witness: RecentFrames,
}

/// What a replica works with, besides the session.
pub(super) struct ReplicaServices<'a, N> {
    pub(super) native: &'a mut N,
    /// A spectator keeps no saves.
    pub(super) keeper: Option<&'a mut PeerSaves>,
    pub(super) news: &'a mut Vec<PeerNews>,
}

impl Replica {
    pub(super) fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        settings: &Settings,
        briefing: ContentHash,
    ) -> Result<Self, NetError> {
        let predicted = if settings.mode == NetMode::Rollback { settings.window() } else { 1 };
        let mut options = MatchOptions::default();
        options.history = (predicted + settings.memory()) as usize;
        let game = Match::new(engine, launch, content, options)?;
        let witness = RecentFrames::new(settings.memory() as usize);
        Ok(Self { briefing, game, confirmed: None, steps: VecDeque::new(), witness })
    }

    pub(super) fn follow(
        &mut self,
        session: &mut Peer,
        mut kit: ReplicaServices<impl Native>,
    ) -> Result<(), NetError> {
        while let Some(request) = session.poll_request() {
            match request {
                PeerRequest::Load { frame, snapshot } => {
                    if !load_both(&mut self.game, kit.native, frame, &snapshot)? {
                        session.close(Closed::Lost);
                        return Ok(());
                    }
                    self.confirmed = Some((frame, self.game.checksum(frame)?));
                    self.steps = [(kit.native.save(), Vec::new())].into();
                    self.witness.forget_from(frame);
                    kit.news.push(PeerNews::Loaded { frame });
                }
                PeerRequest::Restore { frame } => {
                    self.game.rewind(frame)?;
                    self.steps.truncate(1);
                    kit.native.load(&self.steps[0].0).map_err(NetError::Native)?;
                }
                PeerRequest::Advance { log, .. } => {
                    self.save(session, &log, &mut kit)?;
                    if let Err(reason) = self.restore(&log, &mut kit) {
                        if reason == Closed::Lost {
                            session.close(reason)
                        } else {
                            session.leave(reason)
                        }
                        return Ok(());
                    }
                    let report = self.game.step(&log)?;
                    kit.native.advance(&log, &self.game);
                    self.steps.push_back((kit.native.save(), report.faults));
                    if !session.is_catching_up() {
                        kit.news.extend(report.events.into_iter().map(PeerNews::Cosmetic));
                    }
                }
                PeerRequest::Confirm { frame, log } => {
                    let checksum = self.game.checksum(frame.next())?;
                    self.confirmed = Some((frame.next(), checksum));
                    self.steps.pop_front();
                    let (native, faults) = &mut self.steps[0];
                    let joint = joint_checksum(checksum, native);
                    self.witness.note(frame.next(), &log, joint, native.clone());
                    if session.handle_checksum(joint) {
                        self.witness.set_aside(&mut self.game, frame.next());
                    }
                    kit.news.extend(faults.drain(..).map(PeerNews::Fault));
                    kit.news.push(PeerNews::Confirmed { frame, log, checksum });
                }
            }
        }
        Ok(())
    }

    /// A state that is known to differ is not saved. The authority's is fetched in its place.
    fn save(
        &mut self,
        session: &Peer,
        log: &FrameLog,
        kit: &mut ReplicaServices<impl Native>,
    ) -> Result<(), NetError> {
        let Some(((number, timed), keeper)) = log.saves().zip(kit.keeper.as_mut()) else {
            return Ok(());
        };
        if session.is_desynced() && !session.told().relayed {
            return Ok(());
        }
        let save = Save::take(&mut self.game, number)?.with(timed, kit.native.save());
        if let Err(why) = keeper.keep(&save, self.game.content()) {
            kit.news.push(PeerNews::Message(Message::NotSaved(number, why)));
        }
        Ok(())
    }

    /// Gets what a frame needs before it can run: the scripts that it swaps to, or the save that it
    /// starts from.
    fn restore(
        &mut self,
        log: &FrameLog,
        kit: &mut ReplicaServices<impl Native>,
    ) -> Result<(), Closed> {
        if let Some(launch) = log.swaps() {
            require(&mut self.game, launch)?;
        }
        let Some(number) = log.loads() else { return Ok(()) };
        // One that came too late to have fetched the save connects again, and gets a snapshot.
        let keeper =
            kit.keeper.as_mut().filter(|keeper| keeper.knows(number)).ok_or(Closed::Lost)?;
        let cannot_load = |error: MatchError| Closed::CannotLoad(error.to_string());
        let save = read_save(&mut *keeper.storage, number).map_err(cannot_load)?;
        if save.launch().id() == self.game.launch().id() {
            require(&mut self.game, save.launch().hash())?;
        }
        verify(&mut self.game, number, &save).map_err(cannot_load)?;
        let restored = restore_both(&mut self.game, kit.native, &save);
        restored.map_err(|error| Closed::CannotLoad(error.to_string()))
    }

    pub(super) fn report(&mut self, seat: Option<Seat>, frame: Frame) -> DesyncReport {
        self.witness.report(
            &mut self.game,
            seat.map_or("spectator".into(), |seat| format!("seat-{seat}")),
            frame,
        )
    }
}

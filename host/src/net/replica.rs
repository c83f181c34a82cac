//! A peer's copy of the match, which does what the session asks.

use std::collections::VecDeque;

use super::native::{joint_checksum, load_both};
use super::{Native, NetError, PeerNews};
use crate::content::{Content, ContentHash};
use crate::log::{Checksum, Frame};
use crate::script::Engine;
use crate::session::{Mode, Peer, PeerRequest, Settings};
use crate::sim::{Fault, Launch, Match, MatchOptions};

pub(super) struct Replica {
    pub(super) briefing: ContentHash,
    pub(super) game: Match,
    /// The latest frame that is final and its checksum, once a snapshot has been loaded.
    pub(super) confirmed: Option<(Frame, Checksum)>,
    /// For each frame from that one on, the native state and the faults of the step that led to it.
    saves: VecDeque<(Vec<u8>, Vec<Fault>)>,
}

impl Replica {
    pub(super) fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        settings: &Settings,
        briefing: ContentHash,
    ) -> Result<Self, NetError> {
        let history = if settings.mode == Mode::Rollback { settings.window() as usize } else { 1 };
        let game = Match::new(engine, launch, content, MatchOptions { history, ..MatchOptions::default() })?;
        Ok(Self { briefing, game, confirmed: None, saves: VecDeque::new() })
    }

    pub(super) fn follow(
        &mut self,
        session: &mut Peer,
        native: &mut impl Native,
        news: &mut Vec<PeerNews>,
    ) -> Result<(), NetError> {
        while let Some(request) = session.poll_request() {
            match request {
                PeerRequest::Load { frame, snapshot } => {
                    load_both(&mut self.game, native, frame, &snapshot)?;
                    self.confirmed = Some((frame, self.game.checksum(frame)?));
                    self.saves = [(native.save(), Vec::new())].into();
                    news.push(PeerNews::Loaded { frame });
                }
                PeerRequest::Restore { frame } => {
                    self.game.rewind(frame)?;
                    self.saves.truncate(1);
                    native.load(&self.saves[0].0).map_err(NetError::Native)?;
                }
                PeerRequest::Advance { log, .. } => {
                    let report = self.game.step(&log)?;
                    native.advance(&log, &self.game);
                    self.saves.push_back((native.save(), report.faults));
                    if !session.is_catching_up() {
                        news.extend(report.events.into_iter().map(PeerNews::Cosmetic));
                    }
                }
                PeerRequest::Confirm { frame, log } => {
                    let checksum = self.game.checksum(frame.next())?;
                    self.confirmed = Some((frame.next(), checksum));
                    self.saves.pop_front();
                    let (saved, faults) = &mut self.saves[0];
                    session.handle_checksum(joint_checksum(checksum, saved));
                    news.extend(faults.drain(..).map(PeerNews::Fault));
                    news.push(PeerNews::Confirmed { frame, log, checksum });
                }
            }
        }
        Ok(())
    }
}

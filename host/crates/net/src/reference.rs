//! The authority's copy of the match, with its saves and its reports.

use std::collections::BTreeMap;
use std::io;

use retick_core::log::{Checksum, Frame, FrameLog, SaveNumber};
use retick_session::{Authority, SaveSlot};
use retick_sim::{Match, RecentFrames, Ruleset, Save, Swap};

use crate::native::joint_checksum;
use crate::saves::{read_verified, restore_both, write_save};
use crate::storage::MemoryStorage;
use crate::{Native, NetError, Step, Storage};

/// Peers that keep diverging, or say so, cost a match no more reports than this.
const MAX_REPORTS: usize = 16;

/// The reference simulation, which peers are compared with.
pub(super) struct Reference<N> {
    pub(super) game: Match,
    pub(super) native: N,
    /// The match's checksum at its present frame, without the native state.
    pub(super) checksum: Checksum,
    pub(super) storage: Box<dyn Storage>,
    recent_frames: RecentFrames,
    /// The save of the countdown. It is held here, so that nothing can happen to it meanwhile.
    picked: Option<Save>,
    /// The scripts of each save, which stay compiled for as long as it is kept.
    rulesets: BTreeMap<SaveNumber, Ruleset>,
    /// The frames that have a desync report.
    reported: Vec<Frame>,
}

impl<N: Native> Reference<N> {
    pub(super) fn new(mut game: Match, native: N, memory: usize) -> Result<Self, NetError> {
        let checksum = game.checksum(game.frame())?;
        let storage = Box::<MemoryStorage>::default();
        let recent_frames = RecentFrames::new(memory);
        Ok(Self {
            game,
            native,
            checksum,
            storage,
            recent_frames,
            picked: None,
            rulesets: BTreeMap::new(),
            reported: Vec::new(),
        })
    }

    /// Checks that a save would load, and holds it for the countdown.
    pub(super) fn verify(&mut self, number: SaveNumber) -> Result<(), NetError> {
        if let Some(ruleset) = self.rulesets.get(&number) {
            self.game.hold(ruleset.clone());
        }
        let save = read_verified(&mut *self.storage, &mut self.game, number)?;
        if let Ok(ruleset) = self.game.ruleset(save.launch().hash()) {
            self.rulesets.insert(number, ruleset);
        }
        self.picked = Some(save);
        Ok(())
    }

    /// The scripts of the save that is about to be loaded, if they are not the match's present
    /// ones.
    pub(super) fn picked_ruleset(&self) -> Option<&Ruleset> {
        let ruleset = self.rulesets.get(&self.picked.as_ref()?.number())?;
        (ruleset.hash != self.game.current_ruleset().hash).then_some(ruleset)
    }

    /// Answers a request to advance.
    pub(super) fn advance(
        &mut self,
        session: &mut Authority,
        mut log: FrameLog,
        swap: Option<Swap>,
    ) -> Result<Step, NetError> {
        log.entries.extend(swap.as_ref().map(Swap::entry));
        let frame = self.game.frame();
        if let Some((number, timed)) = log.saves()
            && let Err(error) = self.save(number, timed)?
        {
            session.handle_save_failed(&error.to_string());
        }
        let report = self.run(&log)?;
        // The faults go into the log before it is sent, so that peers leave out the same scripts.
        log.entries.extend(report.verdicts());
        self.native.advance(&log, &self.game);
        let native = self.native.save();
        let joint = joint_checksum(self.checksum, &native);
        self.recent_frames.note(frame.next(), &log, joint, native);
        session.handle_advanced(&log, joint);
        if log.saves().is_some() {
            self.keep_only(&session.situation().saves);
        }
        Ok(Step { frame, log, checksum: self.checksum, report, swap })
    }

    /// Deletes the saves that are no longer offered, and lets go of their scripts.
    fn keep_only(&mut self, offered: &[SaveSlot]) {
        let is_offered = |number: SaveNumber| offered.iter().any(|slot| slot.number == number);
        for number in self.storage.saves() {
            if !is_offered(number) {
                self.storage.remove_save(number);
            }
        }
        self.rulesets.retain(|number, _| is_offered(*number));
    }

    /// Saves the present frame. The inner error says why it could not be written, which the match
    /// survives.
    fn save(&mut self, number: SaveNumber, timed: bool) -> Result<io::Result<()>, NetError> {
        let save = Save::take(&mut self.game, number)?.with(timed, self.native.save());
        self.rulesets.insert(number, self.game.current_ruleset().clone());
        Ok(write_save(&mut *self.storage, &save, self.game.content()))
    }

    /// Carries out any load in the log, and steps the match.
    fn run(&mut self, log: &FrameLog) -> Result<retick_sim::Report, NetError> {
        if let Some(number) = log.loads() {
            if let Some(ruleset) = self.rulesets.get(&number) {
                self.game.hold(ruleset.clone());
            }
            let save = match self.picked.take().filter(|save| save.number() == number) {
                Some(save) => save,
                None => read_verified(&mut *self.storage, &mut self.game, number)?,
            };
            restore_both(&mut self.game, &mut self.native, &save)?;
        }
        let report = self.game.step(log)?;
        self.checksum = self.game.checksum(self.game.frame())?;
        Ok(report)
    }

    /// Writes a desync report about this frame, unless there is one or there are too many.
    pub(super) fn report(&mut self, frame: Frame) {
        if self.reported.len() < MAX_REPORTS && !self.reported.contains(&frame) {
            self.reported.push(frame);
            let report = self.recent_frames.report(&mut self.game, "server".into(), frame);
            if let Err(error) = self.storage.write_report(&report) {
                tracing::warn!("the report of frame {frame} could not be written: {error}");
            }
        }
    }

    /// Goes to the newest sound save, and runs the log from there. Returns the sound saves, and the
    /// highest number.
    pub(super) fn resume(
        &mut self,
        log: impl IntoIterator<Item = (FrameLog, Checksum)>,
    ) -> Result<(Vec<SaveSlot>, u32), NetError> {
        let numbers = self.storage.saves();
        let mut slots = Vec::new();
        let mut newest = None;
        // A damaged save counts too, so that its number is not given out again.
        let mut highest = numbers.last().map_or(0, |number| number.0);
        for number in numbers {
            match read_verified(&mut *self.storage, &mut self.game, number) {
                Ok(save) => {
                    slots.push(SaveSlot::new(number, save.frame(), save.tick(), save.is_timed()));
                    newest = Some(save);
                }
                Err(error) => tracing::warn!("{error}"),
            }
        }
        if let Some(save) = newest {
            self.game.load_snapshot(save.snapshot())?;
            self.native.load(save.native()).map_err(NetError::Native)?;
            self.checksum = save.snapshot().checksum();
        }
        for (log, checksum) in log.into_iter().skip(self.game.frame().0 as usize) {
            let frame = self.game.frame();
            // A match that comes from another machine has none of its saves, and a later frame may
            // load this one.
            if let Some((number, timed)) = log.saves()
                && slots.iter().all(|slot| slot.number != number)
                && self.save(number, timed)?.is_ok()
            {
                slots.push(SaveSlot::new(number, frame, self.game.tick(), timed));
            }
            self.run(&log)?;
            if self.checksum != checksum {
                return Err(NetError::Resume(frame));
            }
            self.native.advance(&log, &self.game);
            if let Some((number, _)) = log.saves() {
                highest = highest.max(number.0);
            }
        }
        Ok((slots, highest))
    }
}

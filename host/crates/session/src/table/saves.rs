//! When a game saves, which saves it offers, and how one is loaded.

use std::time::Duration;

use retick_core::log::{Entry, Frame, SaveNumber, Seat};

use super::Table;
use crate::{AuthorityEvent, COUNTDOWN, Message, Refusal, SaveSlot};

/// The two kinds of save have separate limits, so that timed ones never push out those that a
/// person asked for.
const MAX_TIMED: usize = 4;
const MAX_REQUESTED: usize = 12;

/// A game's list of saves, and the save or load that is under way. The files are the caller's.
#[derive(Clone, Debug, Default)]
pub(super) struct Saves {
    pub slots: Vec<SaveSlot>,
    last_number: u32,
    /// The frames of play so far. A load sets it back.
    tick: u32,
    /// The frames since the last timed save.
    since_timed: u32,
    pub requested: bool,
    /// The save of the frame that is being run, until it is known to have been written.
    being_written: Option<SaveSlot>,
    /// The master's pick, until the authority has checked its own copy.
    pub proposal: Option<LoadProposal>,
    pub countdown: Option<ScheduledLoad>,
}

/// A save that the master has picked.
#[derive(Clone, Copy, Debug)]
pub(super) struct LoadProposal {
    /// Who is told if it cannot be loaded.
    seat: Seat,
    pub save: SaveSlot,
}

/// A save that is loaded when its countdown ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScheduledLoad {
    pub save: SaveSlot,
    pub due: Duration,
}

impl Saves {
    fn add(&mut self, slot: SaveSlot) {
        self.slots.push(slot);
        let limit = if slot.timed { MAX_TIMED } else { MAX_REQUESTED };
        let is_same_kind = |other: &SaveSlot| other.timed == slot.timed;
        let count = self.slots.iter().filter(|other| is_same_kind(other)).count();
        if count > limit
            && let Some(oldest) = self.slots.iter().position(is_same_kind)
        {
            self.slots.remove(oldest);
        }
    }

    /// Forgets the saves from this frame on, whose state differs between machines.
    pub fn forget_from(&mut self, frame: Frame) {
        self.slots.retain(|slot| slot.frame < frame);
    }
}

impl Table {
    pub fn inherit(&mut self, slots: &[SaveSlot], last_number: u32, tick: u32) {
        for slot in slots {
            self.saves.add(*slot);
        }
        self.saves.last_number = last_number;
        self.saves.tick = tick;
    }

    pub fn request_save(&mut self) {
        self.saves.requested = true;
    }

    /// Takes the master's pick of a save to load.
    pub(super) fn propose(&mut self, seat: Seat, number: SaveNumber) -> Result<(), Refusal> {
        let slot = self
            .saves
            .slots
            .iter()
            .find(|slot| slot.number == number)
            .ok_or(Refusal::NoSuchSave(number))?;
        self.saves.proposal = Some(LoadProposal { seat, save: *slot });
        // The authority has no copy of a relayed game's saves to check.
        if self.is_relayed() {
            self.handle_verified(Ok(()));
        }
        Ok(())
    }

    pub fn handle_verified(&mut self, verdict: Result<(), String>) {
        self.awaits_answer = false;
        // The proposal is gone if the match was decided in the meantime.
        if let Some(LoadProposal { seat, save }) = self.saves.proposal.take() {
            match verdict {
                Ok(()) => {
                    self.saves.countdown =
                        Some(ScheduledLoad { save, due: self.time.now + COUNTDOWN })
                }
                Err(why) => self.refuse(seat, Refusal::Unloadable(why)),
            }
        }
        self.revision += 1;
    }

    /// The save or the load of the frame that is about to run. Nothing is saved during a countdown,
    /// which might push out the save that it is for.
    pub(super) fn save_or_load(&mut self) -> Option<Entry> {
        let is_due = self
            .settings
            .autosave
            .is_some_and(|time| self.saves.since_timed >= self.settings.whole_frames(time));
        let saves = &mut self.saves;
        let entry = if let Some(load) = saves.countdown.take_if(|load| load.due <= self.time.now) {
            Some(self.load(load.save))
        } else if saves.countdown.is_none() && (saves.requested || is_due) {
            saves.last_number += 1;
            let number = SaveNumber(saves.last_number);
            // A requested save goes first, and a timed one that is also due follows in the next
            // frame.
            let timed = !saves.requested;
            saves.requested = false;
            if timed {
                saves.since_timed = 0;
            }
            saves.being_written =
                Some(SaveSlot { number, frame: self.frame, tick: saves.tick, timed });
            Some(Entry::Save { number, timed })
        } else {
            None
        };
        self.saves.tick = self.saves.tick.saturating_add(1);
        self.saves.since_timed = self.saves.since_timed.saturating_add(1);
        entry
    }

    fn load(&mut self, slot: SaveSlot) -> Entry {
        self.saves.tick = slot.tick;
        self.saves.since_timed = 0;
        self.last_load_frame = self.frame;
        for peer in self.peers.values_mut() {
            peer.handle_load();
        }
        self.master = self.host.filter(|host| self.is_present(*host)).or(self.master);
        self.revision += 1;
        self.send_line(Message::Loaded(slot.number));
        self.emit(AuthorityEvent::Loaded(slot));
        // The people may have changed since the save, so the entry says who sits where.
        let people = self.seats.iter().map(|state| state.is_present().then(|| state.name.clone()));
        Entry::Load { number: slot.number, people: people.collect() }
    }

    pub fn handle_save_failed(&mut self, why: &str) {
        if let Some(slot) = self.saves.being_written.take() {
            self.send_line(Message::NotSaved(slot.number, why.to_owned()));
        }
    }

    /// Lists the save of the frame that has just run, if it was written.
    pub(super) fn offer_written_save(&mut self) {
        let Some(slot) = self.saves.being_written.take() else { return };
        self.saves.add(slot);
        self.revision += 1;
        // The authority has no copy of a relayed game's saves to confirm.
        if !slot.timed && (!self.settings.confirms_saves || self.is_relayed()) {
            self.confirm_save(slot.number, Ok(()));
        }
    }

    pub fn confirm_save(&mut self, number: SaveNumber, outcome: Result<(), String>) {
        self.send_line(match outcome {
            Ok(()) => Message::Saved(number),
            Err(why) => Message::NotSaved(number, why),
        });
    }
}

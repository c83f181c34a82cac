//! When a game saves, which saves it offers, and the way back to one.

use std::time::Duration;

use retick_core::log::{Entry, Frame, SaveNumber, Seat};

use super::Table;
use crate::{AuthorityEvent, COUNTDOWN, Message, Refusal, SaveSlot};

/// The timer's saves never push out those that a person asked for.
const MAX_TIMED: usize = 4;
const MAX_REQUESTED: usize = 12;

#[derive(Clone, Debug, Default)]
pub(super) struct Saves {
    pub slots: Vec<SaveSlot>,
    last_number: u32,
    /// The frames of play so far, and since the last timed save.
    tick: u32,
    since_timed: u32,
    pub requested: bool,
    /// The save of the frame that is being run, until it is known to have been written.
    fresh: Option<SaveSlot>,
    /// The master's pick, until the authority has checked its own copy.
    pub proposal: Option<(Seat, SaveSlot)>,
    /// The save that is to be loaded, and when.
    pub countdown: Option<(SaveSlot, Duration)>,
}

impl Saves {
    fn add(&mut self, slot: SaveSlot) {
        self.slots.push(slot);
        let alike = |other: &SaveSlot| other.timed == slot.timed;
        if self.slots.iter().filter(|other| alike(other)).count()
            > if slot.timed { MAX_TIMED } else { MAX_REQUESTED }
        {
            self.slots.iter().position(alike).map(|oldest| self.slots.remove(oldest));
        }
    }

    /// Forgets the saves that some machines made of another state than the rest.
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

    pub(super) fn propose(&mut self, seat: Seat, number: SaveNumber) -> Result<(), Refusal> {
        let slot = self
            .saves
            .slots
            .iter()
            .find(|slot| slot.number == number)
            .ok_or(Refusal::NoSuchSave(number))?;
        self.saves.proposal = Some((seat, *slot));
        if self.is_relayed() {
            self.handle_verified(Ok(()));
        }
        Ok(())
    }

    pub fn handle_verified(&mut self, verdict: Result<(), String>) {
        self.asked = false;
        match (self.saves.proposal.take(), verdict) {
            (Some((_, slot)), Ok(())) => {
                self.saves.countdown = Some((slot, self.time.now + COUNTDOWN))
            }
            (Some((seat, _)), Err(why)) => self.refuse(seat, Refusal::Unloadable(why)),
            (None, _) => {}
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
        let entry =
            if let Some((slot, _)) = saves.countdown.take_if(|(_, due)| *due <= self.time.now) {
                Some(self.load(slot))
            } else if saves.countdown.is_none() && (saves.requested || is_due) {
                saves.last_number += 1;
                let number = SaveNumber(saves.last_number);
                let timed = !std::mem::take(&mut saves.requested);
                saves.since_timed *= u32::from(!timed);
                saves.fresh = Some(SaveSlot { number, frame: self.frame, tick: saves.tick, timed });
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
        self.settled = self.frame;
        for follower in self.followers.values_mut() {
            follower.pass_load();
        }
        self.master = self.host.filter(|host| self.is_present(*host)).or(self.master);
        self.revision += 1;
        self.tell(Message::Loaded(slot.number));
        self.emit(AuthorityEvent::Loaded(slot));
        let people = self.seats.iter().map(|state| state.is_present().then(|| state.name.clone()));
        Entry::Load { number: slot.number, people: people.collect() }
    }

    pub fn handle_save_failed(&mut self, why: &str) {
        if let Some(slot) = self.saves.fresh.take() {
            self.tell(Message::NotSaved(slot.number, why.to_owned()));
        }
    }

    pub(super) fn offer_fresh_save(&mut self) {
        let Some(slot) = self.saves.fresh.take() else { return };
        self.saves.add(slot);
        self.revision += 1;
        // The authority has no copy of a relayed game's saves to confirm.
        if !slot.timed && (!self.settings.confirms_saves || self.is_relayed()) {
            self.confirm_save(slot.number, Ok(()));
        }
    }

    pub fn confirm_save(&mut self, number: SaveNumber, outcome: Result<(), String>) {
        self.tell(match outcome {
            Ok(()) => Message::Saved(number),
            Err(why) => Message::NotSaved(number, why),
        });
    }
}

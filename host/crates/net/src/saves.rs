//! Making and loading saves, and passing them to a peer that came after they were made.

use std::collections::BTreeMap;

use retick_core::content::Content;
use retick_core::log::{Frame, SaveNumber};
use retick_session::transfer::{Download, Upload};
use retick_session::{SaveSlot, Situation, Transmit};
use retick_sim::{Match, MatchError, Save};

use crate::handshake::{AuthorityEnvelope, PeerEnvelope};
use crate::storage::MemoryStorage;
use crate::{Native, NetError, Storage};

/// An error is logged, and is fit to show to players.
pub(super) fn write_save(
    storage: &mut dyn Storage,
    save: &Save,
    content: &Content,
) -> Result<(), String> {
    storage.write_save(save, content).map_err(|error| {
        tracing::warn!("save {} could not be written: {error}", save.number());
        error.to_string()
    })
}

/// A save that is known to be this match's, and whole.
pub(super) fn read_verified(
    storage: &mut dyn Storage,
    game: &mut Match,
    number: SaveNumber,
) -> Result<Save, MatchError> {
    let save = read_save(storage, number)?;
    verify(game, number, &save).map(|()| save)
}

pub(super) fn read_save(storage: &mut dyn Storage, number: SaveNumber) -> Result<Save, MatchError> {
    storage.read_save(number).map_err(|error| MatchError::Save { number, why: error.to_string() })
}

/// Whether what was read as this number would load.
pub(super) fn verify(game: &mut Match, number: SaveNumber, save: &Save) -> Result<(), MatchError> {
    game.verify_save(save).map_err(|error| match error {
        MatchError::Save { why, .. } => MatchError::Save { number, why },
        other => other,
    })?;
    if save.number() != number {
        return Err(MatchError::Save {
            number,
            why: format!("its file holds save {}", save.number()),
        });
    }
    Ok(())
}

/// The match is restored last, as that is known to succeed.
pub(super) fn restore_both(
    game: &mut Match,
    native: &mut impl Native,
    save: &Save,
) -> Result<(), NetError> {
    native.load(save.native()).map_err(NetError::Native)?;
    Ok(game.load_save(save)?)
}

/// The authority's side of one peer's fetching.
#[derive(Default)]
pub(super) struct SaveUpload {
    /// A peer asks in rising order, and so for each save once.
    last: Option<SaveNumber>,
    upload: Option<Upload>,
}

impl SaveUpload {
    /// The answer to a request, unless that is out of turn.
    pub(super) fn lend(
        &mut self,
        storage: &mut dyn Storage,
        number: SaveNumber,
    ) -> Option<Transmit> {
        (self.upload.is_none() && self.last.replace(number) < Some(number)).then_some(())?;
        let bytes = storage.read_save(number).ok().map(|save| save.to_bytes());
        let answer =
            AuthorityEnvelope::Save { bytes: bytes.as_ref().map_or(0, |bytes| bytes.len() as u64) };
        self.upload = bytes.map(|bytes| Upload::new([bytes.into()]));
        Some(answer.transmit())
    }

    /// Takes an acknowledgement, and says whether one was owed.
    pub(super) fn acknowledge(&mut self) -> bool {
        let was_owed = self.upload.as_mut().is_some_and(Upload::acknowledge);
        self.upload.take_if(|upload| upload.is_done());
        was_owed
    }

    pub(super) fn next_chunk(&mut self) -> Option<Transmit> {
        self.upload.as_mut()?.next_chunk().map(|chunk| AuthorityEnvelope::Chunk(&chunk).transmit())
    }
}

/// A peer's saves.
pub(super) struct PeerSaves {
    pub(super) storage: Box<dyn Storage>,
    /// Each that it has made or fetched, with its frame, and whether it could be written.
    kept: BTreeMap<SaveNumber, (Frame, bool)>,
    /// Whether some were made in a relayed game, whose numbers mean other saves to the authority.
    is_estranged: bool,
    /// The latest that it has asked for on this connection, and the one on its way.
    asked: Option<SaveNumber>,
    fetch: Option<(SaveSlot, Option<Download>)>,
}

impl Default for PeerSaves {
    fn default() -> Self {
        let storage = Box::<MemoryStorage>::default();
        Self { storage, kept: BTreeMap::new(), is_estranged: false, asked: None, fetch: None }
    }
}

impl PeerSaves {
    pub(super) fn reconnect(&mut self) {
        self.asked = None;
        self.fetch = None;
        if std::mem::take(&mut self.is_estranged) {
            self.kept.clear();
        }
    }

    pub(super) fn keep(&mut self, save: &Save, content: &Content) -> Result<(), String> {
        let outcome = write_save(&mut *self.storage, save, content);
        self.kept.insert(save.number(), (save.frame(), outcome.is_ok()));
        outcome
    }

    /// Whether it has had its chance to write this save.
    pub(super) fn knows(&self, number: SaveNumber) -> bool {
        self.kept.contains_key(&number)
    }

    pub(super) fn has(&self, slot: &SaveSlot) -> bool {
        self.kept.get(&slot.number) == Some(&(slot.frame, true))
    }

    /// Forgets the saves that are no longer offered, and asks for the next that it has missed.
    pub(super) fn follow(&mut self, situation: &Situation, confirmed: Frame) -> Option<Transmit> {
        self.is_estranged |= situation.relayed;
        let newest = situation.saves.last()?.number;
        let is_offered =
            |number: &SaveNumber| situation.saves.iter().any(|slot| slot.number == *number);
        for (number, _) in self.kept.extract_if(..newest, |number, _| !is_offered(number)) {
            self.storage.remove_save(number);
        }
        let is_missed = |slot: &&SaveSlot| {
            let is_new = self.kept.get(&slot.number).is_none_or(|(frame, _)| *frame != slot.frame);
            is_new && slot.frame < confirmed && Some(slot.number) > self.asked
        };
        let slot = *situation
            .saves
            .iter()
            .find(is_missed)
            .filter(|_| self.fetch.is_none() && !situation.relayed)?;
        self.asked = Some(slot.number);
        self.fetch = Some((slot, None));
        Some(PeerEnvelope::WantSave(slot.number).transmit())
    }

    /// Takes the size of the save that was asked for, which is 0 if the authority no longer has it.
    pub(super) fn handle_answer(&mut self, bytes: u64) -> Result<(), String> {
        let Some((slot, None)) = self.fetch.take() else {
            return Err("a save came that was not asked for".into());
        };
        self.fetch = (bytes > 0).then_some((slot, Some(Download::new(bytes)?)));
        Ok(())
    }

    pub(super) fn handle_chunk(&mut self, chunk: &[u8], content: &Content) -> Result<(), String> {
        let Some((slot, Some(mut download))) = self.fetch.take() else {
            return Err("a chunk belongs to no save".into());
        };
        download.push(chunk)?;
        if !download.is_done() {
            self.fetch = Some((slot, Some(download)));
            return Ok(());
        }
        let save = Save::from_bytes(&download.into_bytes()).map_err(|error| error.to_string())?;
        if save.number() == slot.number {
            // The failure is logged, and shows if the save is picked.
            let _ = self.keep(&save, content);
        }
        Ok(())
    }
}

//! Making and loading saves, and passing them to a peer that came after they were made.

use std::collections::BTreeMap;
use std::io;

use retick_core::content::Content;
use retick_core::log::{Frame, SaveNumber};
use retick_session::transfer::{Download, Upload};
use retick_session::{SaveSlot, Situation, Transmit};
use retick_sim::{Match, MatchError, Save};

use crate::handshake::{AuthorityEnvelope, PeerEnvelope};
use crate::protocol_error::ProtocolError;
use crate::storage::MemoryStorage;
use crate::{Native, NetError, Storage};

/// Writes a save, and logs any error.
pub(super) fn write_save(
    storage: &mut dyn Storage,
    save: &Save,
    content: &Content,
) -> io::Result<()> {
    let outcome = storage.write_save(save, content);
    if let Err(error) = &outcome {
        tracing::warn!("save {} could not be written: {error}", save.number());
    }
    outcome
}

/// A save that is known to be this match's, and whole.
pub(super) fn read_verified(
    storage: &mut dyn Storage,
    game: &mut Match,
    number: SaveNumber,
) -> Result<Save, MatchError> {
    let save = read_save(storage, number)?;
    verify(game, number, &save)?;
    Ok(save)
}

pub(super) fn read_save(storage: &mut dyn Storage, number: SaveNumber) -> Result<Save, MatchError> {
    storage.read_save(number).map_err(|error| MatchError::Save { number, why: error.to_string() })
}

/// Checks that a save would load, and that it is the one with this number.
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

/// Loads a verified save. The native state goes first, since only that can still fail.
pub(super) fn restore_both(
    game: &mut Match,
    native: &mut impl Native,
    save: &Save,
) -> Result<(), NetError> {
    native.load(save.native()).map_err(NetError::Native)?;
    Ok(game.load_save(save)?)
}

/// The authority's side of one peer's downloads of saves.
#[derive(Default)]
pub(super) struct SaveUpload {
    /// A peer asks in rising order, and so for each save once.
    last: Option<SaveNumber>,
    upload: Option<Upload>,
}

impl SaveUpload {
    /// Starts to send a save, and returns the message that announces it.
    pub(super) fn start(
        &mut self,
        storage: &mut dyn Storage,
        number: SaveNumber,
    ) -> Result<Transmit, ProtocolError> {
        if self.upload.is_some() || self.last.is_some_and(|last| number <= last) {
            return Err(ProtocolError::UnexpectedMessage);
        }
        self.last = Some(number);
        let bytes = storage.read_save(number).ok().map(|save| save.to_bytes());
        let answer =
            AuthorityEnvelope::Save { bytes: bytes.as_ref().map_or(0, |bytes| bytes.len() as u64) };
        self.upload = bytes.map(|bytes| Upload::new([bytes.into()]));
        Ok(answer.transmit())
    }

    /// Takes an acknowledgement, and says whether one was owed.
    pub(super) fn acknowledge(&mut self) -> bool {
        let was_owed = self.upload.as_mut().is_some_and(Upload::acknowledge);
        if self.upload.as_ref().is_some_and(Upload::is_done) {
            self.upload = None;
        }
        was_owed
    }

    pub(super) fn next_chunk(&mut self) -> Option<Transmit> {
        self.upload.as_mut()?.next_chunk().map(|chunk| AuthorityEnvelope::Chunk(&chunk).transmit())
    }
}

/// A peer's saves.
pub(super) struct PeerSaves {
    pub(super) storage: Box<dyn Storage>,
    /// Each save that it has made or fetched.
    kept: BTreeMap<SaveNumber, KeptSave>,
    /// Whether some were made in a relayed game, whose numbers mean other saves to the authority.
    has_relayed_saves: bool,
    /// The latest that it has asked for on this connection.
    asked: Option<SaveNumber>,
    fetch: Option<SaveFetch>,
}

/// A save that a peer has tried to write.
struct KeptSave {
    frame: Frame,
    is_written: bool,
}

/// A save that has been asked for.
struct SaveFetch {
    number: SaveNumber,
    /// `None` until the authority has said how large it is.
    download: Option<Download>,
}

impl Default for PeerSaves {
    fn default() -> Self {
        let storage = Box::<MemoryStorage>::default();
        Self { storage, kept: BTreeMap::new(), has_relayed_saves: false, asked: None, fetch: None }
    }
}

impl PeerSaves {
    pub(super) fn reconnect(&mut self) {
        self.asked = None;
        self.fetch = None;
        if self.has_relayed_saves {
            self.has_relayed_saves = false;
            self.kept.clear();
        }
    }

    pub(super) fn keep(&mut self, save: &Save, content: &Content) -> io::Result<()> {
        let outcome = write_save(&mut *self.storage, save, content);
        self.kept
            .insert(save.number(), KeptSave { frame: save.frame(), is_written: outcome.is_ok() });
        outcome
    }

    /// Whether it has had its chance to write this save.
    pub(super) fn knows(&self, number: SaveNumber) -> bool {
        self.kept.contains_key(&number)
    }

    pub(super) fn has(&self, slot: &SaveSlot) -> bool {
        self.kept.get(&slot.number).is_some_and(|kept| kept.frame == slot.frame && kept.is_written)
    }

    /// Forgets the saves that are no longer offered, and asks for the next that it has missed.
    pub(super) fn follow(&mut self, situation: &Situation, confirmed: Frame) -> Option<Transmit> {
        self.has_relayed_saves |= situation.relayed;
        let newest = situation.saves.last()?.number;
        let is_offered =
            |number: &SaveNumber| situation.saves.iter().any(|slot| slot.number == *number);
        // A save that is newer than any on offer is kept, as the situation may lag the log.
        for (number, _) in self.kept.extract_if(..newest, |number, _| !is_offered(number)) {
            self.storage.remove_save(number);
        }
        if self.fetch.is_some() || situation.relayed {
            return None;
        }
        // A save of a frame that is yet to be confirmed will be made here.
        let is_missed = |slot: &&SaveSlot| {
            let is_new = self.kept.get(&slot.number).is_none_or(|kept| kept.frame != slot.frame);
            is_new && slot.frame < confirmed && Some(slot.number) > self.asked
        };
        let slot = *situation.saves.iter().find(is_missed)?;
        self.asked = Some(slot.number);
        self.fetch = Some(SaveFetch { number: slot.number, download: None });
        Some(PeerEnvelope::WantSave(slot.number).transmit())
    }

    /// Takes the size of the save that was asked for, which is 0 if the authority no longer has it.
    pub(super) fn handle_answer(&mut self, bytes: u64) -> Result<(), ProtocolError> {
        let Some(SaveFetch { number, download: None }) = self.fetch.take() else {
            return Err(ProtocolError::UnexpectedSave);
        };
        if bytes > 0 {
            self.fetch = Some(SaveFetch { number, download: Some(Download::new(bytes)?) });
        }
        Ok(())
    }

    pub(super) fn handle_chunk(
        &mut self,
        chunk: &[u8],
        content: &Content,
    ) -> Result<(), ProtocolError> {
        let Some(SaveFetch { number, download: Some(mut download) }) = self.fetch.take() else {
            return Err(ProtocolError::UnexpectedSaveChunk);
        };
        download.push(chunk)?;
        if !download.is_done() {
            self.fetch = Some(SaveFetch { number, download: Some(download) });
            return Ok(());
        }
        let save = Save::from_bytes(&download.into_bytes()).map_err(ProtocolError::InvalidSave)?;
        if save.number() == number {
            // The failure is logged, and shows if the save is picked.
            let _ = self.keep(&save, content);
        }
        Ok(())
    }
}

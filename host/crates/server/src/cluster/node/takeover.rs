//! Takes over what another node has played of a match.

use std::path::PathBuf;

use retick_net::{FolderStorage, Storage};
use retick_sim::{Recording, Save};

use super::loader::{Failure, Fetcher, LoadedFiles};
use crate::cluster::log::Log;
use crate::matches::resume::Interrupted;
use crate::matches::runner::MatchServices;

pub struct Takeover {
    pub found: Interrupted,
    /// What this node's log is to follow.
    pub log: Vec<u8>,
    /// The file of the save that it goes on from.
    pub save: Option<PathBuf>,
}

impl Takeover {
    /// Keeps the match's recording and its save here, under `name`, as if this node had played it
    /// and then crashed.
    pub fn adopt(
        fetcher: &mut Fetcher,
        services: &MatchServices,
        name: String,
        log: &[u8],
        save: Option<Save>,
    ) -> Result<(Self, LoadedFiles), Failure> {
        let log = Log::read(log)?;
        let stock = fetcher.stock(&log.launch)?;
        let file = log.to_recording(&stock.content)?;
        let recording = Recording::read(&file[..])?;
        services.archive.put(&name, &file);

        let mut content = recording.content().clone();
        let mut kept = None;
        if let Some(save) = save.filter(|save| !is_loaded_after(&recording, save)) {
            // A log that has reached its limit lacks the files of later swaps.
            for hash in save.launch().content() {
                if content.get(hash).is_none() {
                    content.insert_hashed(hash, fetcher.file(hash)?);
                }
            }
            let mut storage = FolderStorage::new(&services.data, &name);
            storage.write_save(&save, &content)?;
            kept = Some(storage.path(save.number()));
        }
        let sound_log = log.sound_part(&recording, file.len()).to_vec();
        let found = Interrupted { name, launch: log.launch, content, recording: Some(recording) };
        Ok((Self { found, log: sound_log, save: kept }, stock))
    }
}

/// Whether the players went back to a save after this one was made. That may be an earlier one,
/// which only playing the log from its start makes again.
fn is_loaded_after(recording: &Recording, save: &Save) -> bool {
    recording
        .frames()
        .map_while(Result::ok)
        .skip(save.frame().0 as usize)
        .any(|(log, _)| log.loads().is_some())
}

//! Takes over what another node has played of a match.

use std::path::PathBuf;

use retick_net::{FolderStorage, Storage};
use retick_sim::{Recording, Save};

use super::loader::{Fetcher, LoadError, LoadedFiles};
use crate::cluster::log::Log;
use crate::matches::resume::Interrupted;
use crate::matches::runner::MatchServices;

/// A match that has moved here, ready to be resumed.
pub struct Takeover {
    pub interrupted: Interrupted,
    /// The log so far, which this node appends to.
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
    ) -> Result<(Self, LoadedFiles), LoadError> {
        let log = Log::read(log)?;
        let files = fetcher.launch_files(&log.launch)?;
        let file = log.to_recording(&files.content)?;
        let recording = Recording::read(&file[..])?;
        services.archive.put(&name, &file);

        let mut content = recording.content().clone();
        let mut save_path = None;
        if let Some(save) = save.filter(|save| !is_loaded_after(&recording, save)) {
            // A log that has reached its limit lacks the files of later swaps.
            for hash in save.launch().content() {
                if content.get(hash).is_none() {
                    content.insert_hashed(hash, fetcher.file(hash)?);
                }
            }
            let mut storage = FolderStorage::new(&services.data, &name);
            storage.write_save(&save, &content)?;
            save_path = Some(storage.path(save.number()));
        }
        let sound_log = log.sound_part(&recording, file.len()).to_vec();
        let interrupted =
            Interrupted { name, launch: log.launch, content, recording: Some(recording) };
        Ok((Self { interrupted, log: sound_log, save: save_path }, files))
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

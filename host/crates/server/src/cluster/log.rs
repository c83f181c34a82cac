//! A match's log in Valkey: its launch in postcard, and then its recording from after the files.
//!
//! Valkey has the files once for all matches, so a log is a few kilobytes a second.

use std::io;

use retick_core::content::Content;
use retick_sim::{Launch, Recorder, Recording};

use super::records::encode;

/// Past this a match moves with its latest save alone.
pub const MAX_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("its log is damaged: {0}")]
pub struct DamagedLog(postcard::Error);

/// A log that has been read from Valkey.
pub struct Log<'a> {
    pub launch: Launch,
    whole: &'a [u8],
    chunks: &'a [u8],
}

/// The start of the log of a match that begins with this launch.
pub fn head(launch: &Launch) -> Vec<u8> {
    encode(launch)
}

impl<'a> Log<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, DamagedLog> {
        let (launch, chunks) = postcard::take_from_bytes(bytes).map_err(DamagedLog)?;
        Ok(Self { launch, whole: bytes, chunks })
    }

    pub fn has_frames(&self) -> bool {
        !self.chunks.is_empty()
    }

    /// The file of the match's recording, given the files of its launch.
    pub fn to_recording(&self, content: &Content) -> io::Result<Vec<u8>> {
        // A new recorder writes all that comes before the frames.
        let mut file =
            std::mem::take(Recorder::new(Vec::new(), &self.launch, content)?.writer_mut());
        file.extend(self.chunks);
        Ok(file)
    }

    /// The log up to the end of its last frame, from where another node carries it on. `recording`
    /// is what was read from a file of `file_bytes`.
    pub fn sound_part(&self, recording: &Recording, file_bytes: usize) -> &'a [u8] {
        // The log and the file end with the same bytes, but begin differently, so this counts from
        // the end.
        let after_last_frame = file_bytes - recording.sound_bytes() as usize;
        &self.whole[..self.whole.len() - after_last_frame]
    }
}

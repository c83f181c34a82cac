//! A match's log in the store: its launch in postcard, and then its recording from after the files.
//!
//! The store has the files once for all matches, so a log is a few kilobytes a second.

use std::io;

use retick_core::content::Content;
use retick_sim::{Launch, Recorder, Recording};

use super::records::encode;

/// Past this a match moves with its latest save alone.
pub const MAX_BYTES: usize = 64 << 20;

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
    pub fn read(bytes: &'a [u8]) -> Result<Self, String> {
        let (launch, chunks) = postcard::take_from_bytes(bytes)
            .map_err(|error| format!("its log is damaged: {error}"))?;
        Ok(Self { launch, whole: bytes, chunks })
    }

    pub fn has_frames(&self) -> bool {
        !self.chunks.is_empty()
    }

    /// The file of the match's recording, given the files of its launch.
    pub fn to_recording(&self, content: &Content) -> io::Result<Vec<u8>> {
        let mut file =
            std::mem::take(Recorder::new(Vec::new(), &self.launch, content)?.writer_mut());
        file.extend(self.chunks);
        Ok(file)
    }

    /// The log up to the end of its last frame, from where another node carries it on. `recording`
    /// is what was read from a file of `file_bytes`.
    pub fn sound_part(&self, recording: &Recording, file_bytes: usize) -> &'a [u8] {
        let after_last_frame = file_bytes - recording.sound_bytes() as usize;
        &self.whole[..self.whole.len() - after_last_frame]
    }
}

//! The file of `--record`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use retick_core::content::Content;
use retick_core::log::{Checksum, FrameLog};
use retick_sim::{Launch, Recorder};

use super::cannot_write;

/// A [`Recorder`] whose errors name its file.
pub(crate) struct RecordingFile<'a> {
    path: &'a Path,
    recorder: Recorder<File>,
}

impl<'a> RecordingFile<'a> {
    /// Starts a recording, if there is a path for one.
    pub(crate) fn create(
        path: Option<&'a Path>,
        launch: &Launch,
        content: &Content,
    ) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let recorder = File::create(path)
            .and_then(|file| Recorder::new(file, launch, content))
            .with_context(|| cannot_write(path))?;
        Ok(Some(Self { path, recorder }))
    }

    pub(crate) fn record(&mut self, log: &FrameLog, checksum: Checksum) -> Result<()> {
        self.recorder.record(log, checksum).with_context(|| cannot_write(self.path))
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.recorder.finish().with_context(|| cannot_write(self.path))?;
        Ok(())
    }
}

//! The `[frames]` section.

use serde::Deserialize;

use super::reader::Reader;
use crate::FileError;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {}

impl Written {
    pub(super) fn read(self, _: &Reader) -> Result<Settings, FileError> {
        Ok(Settings {})
    }
}

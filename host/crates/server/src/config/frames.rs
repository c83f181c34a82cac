//! The `[frames]` section.

use retick_core::toml_file::FileError;
use serde::Deserialize;

use super::reader::{Number, Reader};

const MAX_CORES: usize = 1024;

/// How much of the machine matches may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The cores that the server may count on.
    pub cores: usize,
    /// The share of them above which no match is started. With 100 the load is not looked at.
    pub max_load_percent: usize,
    /// What all matches together may take. Without it, that is a share of what the machine has.
    pub memory_bytes: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            max_load_percent: 75,
            memory_bytes: None,
        }
    }
}

/// The section as it is in the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Section {
    cores: Number,
    max_load_percent: Number,
    memory_mib: Number,
}

impl Section {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let defaults = Settings::default();
        let memory_bytes =
            self.memory_mib.map(|written| read.mebibytes("memory_mib", Some(written), 0));
        Ok(Settings {
            memory_bytes: memory_bytes.transpose()?,
            cores: read.number("cores", self.cores, 1..=MAX_CORES, defaults.cores)?,
            max_load_percent: read.number(
                "max_load_percent",
                self.max_load_percent,
                1..=100,
                defaults.max_load_percent,
            )?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse;

    #[test]
    fn the_keys_are_read_and_bounded() {
        let config =
            parse("[Frames]\r\nCores = 3\r\nmax-load-percent = 50\r\nmemory_mib = 2").unwrap();
        assert_eq!(
            config.frames,
            Settings { cores: 3, max_load_percent: 50, memory_bytes: Some(2 << 20) }
        );
        let error = parse("[frames]\ncores = 0").unwrap_err();
        assert!(error.starts_with("retick.toml:2: `cores` must be from 1 to 1024"), "{error}");
    }
}

//! Turns what is written in a config file into values, with errors that name the line.

use std::fmt::Display;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use retick_core::toml_file::{FileError, TomlFile};
use serde::Deserialize;
use toml::Spanned;

use super::Config;

pub const MIB: usize = 1 << 20;

/// One TiB.
const MAX_MIB: usize = 1 << 20;

/// A key that may be left out.
pub type Key<T> = Option<Spanned<T>>;

/// An integer that may be left out.
pub type Number = Key<i64>;

/// The value of a `listen` key.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected an address in quotes, such as \"127.0.0.1:7450\", or a port"
)]
pub enum Listen {
    Port(i64),
    Address(String),
}

/// Checks and converts the values of one file.
pub struct Reader<'a> {
    pub file: &'a TomlFile,
    /// What paths are relative to.
    pub folder: &'a Path,
}

impl Reader<'_> {
    pub fn error<T>(&self, at: &Spanned<T>, why: impl Display) -> FileError {
        self.file.error(at.span(), &why.to_string())
    }

    pub fn number(
        &self,
        key: &str,
        written: Number,
        range: RangeInclusive<usize>,
        default: usize,
    ) -> Result<usize, FileError> {
        let Some(written) = written else { return Ok(default) };
        let value = usize::try_from(*written.get_ref()).ok().filter(|value| range.contains(value));
        value.ok_or_else(|| {
            self.error(
                &written,
                format!("`{key}` must be from {} to {}", range.start(), range.end()),
            )
        })
    }

    /// A time of up to ten minutes.
    pub fn millis(
        &self,
        key: &str,
        written: Number,
        default: Duration,
    ) -> Result<Duration, FileError> {
        self.millis_in(key, written, 0..=600_000, default)
    }

    pub fn millis_in(
        &self,
        key: &str,
        written: Number,
        range: RangeInclusive<usize>,
        default: Duration,
    ) -> Result<Duration, FileError> {
        let millis = self.number(key, written, range, default.as_millis() as usize)?;
        Ok(Duration::from_millis(millis as u64))
    }

    /// The bytes of a size that is written in MiB.
    pub fn mebibytes(
        &self,
        key: &str,
        written: Number,
        default_bytes: u64,
    ) -> Result<u64, FileError> {
        let default_mib = (default_bytes / MIB as u64) as usize;
        let mib = self.number(key, written, 1..=MAX_MIB, default_mib)?;
        Ok(mib as u64 * MIB as u64)
    }

    /// Text without the spaces around it, as `parse` reads it. Its error follows the key's name.
    pub fn text<T, E: Display>(
        &self,
        key: &str,
        written: Key<String>,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, FileError> {
        let Some(written) = written else { return Ok(None) };
        match parse(written.get_ref().trim()) {
            Ok(value) => Ok(Some(value)),
            Err(why) => Err(self.error(&written, format!("`{key}` {why}"))),
        }
    }

    pub fn listen(&self, written: Key<Listen>) -> Result<Option<SocketAddr>, FileError> {
        let Some(written) = written else { return Ok(None) };
        let address = match written.get_ref() {
            Listen::Port(port) if u16::try_from(*port).is_err() => {
                return Err(self.error(&written, "a port is from 0 to 65535"));
            }
            Listen::Port(port) => Config::address(&port.to_string()),
            Listen::Address(text) => Config::address(text),
        };
        address.map(Some).map_err(|why| self.error(&written, why))
    }

    pub fn path(&self, written: &Spanned<PathBuf>) -> Result<PathBuf, FileError> {
        self.file.check_path(written.span(), written.get_ref())?;
        Ok(self.folder.join(written.get_ref()))
    }

    /// The PEM files of a certificate and of its key.
    pub fn key_pair(
        &self,
        certificate: Key<PathBuf>,
        key: Key<PathBuf>,
    ) -> Result<Option<[PathBuf; 2]>, FileError> {
        match (certificate, key) {
            (Some(certificate), Some(key)) => {
                Ok(Some([self.path(&certificate)?, self.path(&key)?]))
            }
            (Some(one), None) | (None, Some(one)) => {
                Err(self.error(&one, "give both `certificate` and `key`; they may be one file"))
            }
            (None, None) => Ok(None),
        }
    }
}

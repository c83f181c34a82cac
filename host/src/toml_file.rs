//! Reading TOML as people save it, with errors that point at the line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::printable;

/// The largest TOML file that is read.
pub const MAX_BYTES: usize = 1 << 20;
/// The version that every format in TOML is at, and that a file without the key `version` has.
pub const VERSION: u32 = 1;

/// What is wrong with a file. It prints the file's name, and the line where there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

impl FileError {
    pub(crate) fn new(origin: impl std::fmt::Display, message: impl std::fmt::Display) -> Self {
        Self(format!("{origin}: {message}"))
    }

    /// An error that belongs to no one file.
    pub(crate) fn general(message: String) -> Self {
        Self(message)
    }
}

/// The text of a TOML file, and where it came from.
pub struct TomlFile {
    origin: String,
    text: String,
}

impl TomlFile {
    /// Decodes UTF-8, or UTF-16 that starts with a byte order mark.
    pub fn new(origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
        if bytes.len() > MAX_BYTES {
            return Err(FileError::new(origin, "the file is larger than the limit of 1 MiB"));
        }
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
            String::from_utf16(&units).map_err(|_| "the file is not valid UTF-16".to_owned())
        };
        let text = match bytes {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(str::to_owned).map_err(|error| {
                let line = 1 + rest[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
                format!("line {line} is not UTF-8; save the file in that encoding")
            }),
        };
        let text = text.map_err(|why| FileError::new(origin, why))?.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { origin: origin.into(), text })
    }

    /// Reads the file. Keys are put in lower case, and `-` in them is read as `_`, except within
    /// the top-level tables in `named`, whose keys are the user's own names. The key `version`
    /// is checked and taken out first, as a later version may have keys that this one lacks.
    pub fn parse<T: DeserializeOwned>(&self, named: &[&str]) -> Result<T, FileError> {
        let located = |error: toml::de::Error| self.error(error.span().unwrap_or_default(), error.message());
        let mut table = DeTable::parse(&self.text).map_err(located)?;
        self.fold_keys(table.get_mut(), named, true)?;
        if let Some(written) = table.get_mut().remove("version") {
            let span = written.span();
            let version = u32::deserialize(written.into_deserializer()).map_err(located)?;
            if version != VERSION {
                let why = format!("the file is of version {version}, and this Retick reads version {VERSION}");
                return Err(self.error(span, &why));
            }
        }
        T::deserialize(toml::Deserializer::from(table)).map_err(located)
    }

    /// An error that points at these bytes of the file, or at the file if there are none.
    pub fn error(&self, span: Range<usize>, message: &str) -> FileError {
        let message = printable(message, 1000);
        let Some(before) =
            self.text.get(..span.start).filter(|_| span.end > 0 && self.text.get(span.clone()).is_some())
        else {
            return FileError::new(&self.origin, message);
        };
        let line = 1 + before.matches('\n').count();
        let shown = self.text.lines().skip(line - 1).take(1 + self.text[span.clone()].matches('\n').count());
        // Errors go into logs.
        let marks = ["passw", "pasw", "redis", "valkey", "://:"];
        let has_secret =
            |text: String| marks.iter().any(|mark| text.contains(mark)) || text.contains("://") && text.contains('@');
        if shown.map(str::to_lowercase).any(has_secret) {
            return FileError::new(format_args!("{}:{line}", self.origin), message);
        }
        let snippet = Snippet::source(&self.text).annotation(AnnotationKind::Primary.span(span));
        let excerpt = Renderer::plain().render(&[annotate_snippets::Group::with_level(Level::ERROR).element(snippet)]);
        FileError::new(format_args!("{}:{line}", self.origin), format_args!("{message}\n{excerpt}"))
    }

    fn fold_keys(&self, table: &mut DeTable<'_>, named: &[&str], fold_dashes: bool) -> Result<(), FileError> {
        for (key, mut value) in std::mem::take(table) {
            let (span, mut name) = (key.span(), key.get_ref().trim().to_lowercase());
            if fold_dashes {
                name = name.replace('-', "_");
            }
            self.fold_within(value.get_mut(), fold_dashes && !named.contains(&name.as_str()))?;
            let twice = format!("the key `{name}` is given twice");
            if table.insert(Spanned::new(span.clone(), name.into()), value).is_some() {
                return Err(self.error(span, &twice));
            }
        }
        Ok(())
    }

    fn fold_within(&self, value: &mut DeValue<'_>, fold_dashes: bool) -> Result<(), FileError> {
        match value {
            DeValue::Table(table) => self.fold_keys(table, &[], fold_dashes),
            DeValue::Array(items) => {
                items.iter_mut().try_for_each(|item| self.fold_within(item.get_mut(), fold_dashes))
            }
            _ => Ok(()),
        }
    }
}

/// A name as the library knows it.
pub fn fold_name(name: &str) -> String {
    name.trim().to_lowercase()
}

//! Scripts in Lua, JavaScript, TypeScript and Python, which the host makes from their source.
//!
//! An [`Interpreter`] is a component. The host has a fresh instance of it load some [`Sources`],
//! and writes that instance's memory back into the component. What comes out is an ordinary script.

mod builtin;
mod image;
mod interpreter;
mod sections;

use std::collections::BTreeMap;

pub use builtin::BuiltinInterpreters;
pub use interpreter::{Interpreter, JoinError};
use retick_core::text::{DecodeError, decode, printable, size};
pub use sections::{is_joined, texts_of};

use crate::explanation::SourceTexts;
pub use crate::wit::loader::Product;

/// The most that the files of one script may have together, and the most files.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
pub const MAX_SOURCE_FILES: usize = 1000;

/// A language whose interpreter the host carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceLanguage {
    Lua,
    /// With or without TypeScript's types.
    JavaScript,
}

impl SourceLanguage {
    /// The language of the file with this name.
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "lua" => Some(Self::Lua),
            "js" | "mjs" | "ts" => Some(Self::JavaScript),
            _ => None,
        }
    }
}

/// The source files of one script, or of its tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    /// What they are to become. Without it, the entry's exports decide.
    pub product: Option<Product>,
    /// The paths of the files that are run: a script's main file, or each file of tests.
    pub entries: Vec<String>,
    texts: SourceTexts,
    total_bytes: usize,
}

/// Why a file cannot be among a script's sources.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    NotText(#[from] DecodeError),
    #[error(
        "a script's source has at most {MAX_SOURCE_FILES} files and {}",
        size(MAX_SOURCE_BYTES)
    )]
    TooLarge,
}

impl Sources {
    /// A script that is one file.
    pub fn lone(path: &str, bytes: &[u8]) -> Result<Self, SourceError> {
        let mut sources = Self::default();
        sources.add_entry(path, bytes)?;
        Ok(sources)
    }

    /// Adds a file by its path, which has `/` between its parts. However an editor has saved the
    /// text, it gives the same script.
    pub fn add(&mut self, path: &str, bytes: &[u8]) -> Result<(), SourceError> {
        // UTF-16 takes at most twice as many bytes.
        if self.texts.len() == MAX_SOURCE_FILES || bytes.len() > 2 * MAX_SOURCE_BYTES {
            return Err(SourceError::TooLarge);
        }
        let text = decode(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
        self.total_bytes += text.len();
        if self.total_bytes > MAX_SOURCE_BYTES {
            return Err(SourceError::TooLarge);
        }
        self.texts.insert(safe_path(path), text);
        Ok(())
    }

    /// Adds a file that is to be run.
    pub fn add_entry(&mut self, path: &str, bytes: &[u8]) -> Result<(), SourceError> {
        self.add(path, bytes)?;
        self.entries.push(safe_path(path));
        Ok(())
    }

    /// Each file's text, by its path.
    pub fn texts(&self) -> &BTreeMap<String, String> {
        &self.texts
    }
}

/// Messages show paths, and find a fault's file by the path that its message has.
fn safe_path(path: &str) -> String {
    printable(path, 250)
}

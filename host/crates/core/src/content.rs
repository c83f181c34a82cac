//! Scripts, maps and assets, identified by the hash of their bytes.

use std::collections::HashMap;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of a file. It reads and prints as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContentHash([u8; 32]);

impl ContentHash {
    /// The hash of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for ContentHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(formatter)
    }
}

impl fmt::Debug for ContentHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Text that is not a [`ContentHash`].
#[derive(Debug, thiserror::Error)]
#[error("a content hash is 64 hexadecimal digits")]
#[non_exhaustive]
pub struct ParseHashError;

impl FromStr for ContentHash {
    type Err = ParseHashError;

    fn from_str(text: &str) -> Result<Self, ParseHashError> {
        blake3::Hash::from_hex(text).map(|hash| Self(hash.into())).map_err(|_| ParseHashError)
    }
}

/// The identity of a script: the hash of its component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScriptHash(pub ContentHash);

impl fmt::Display for ScriptHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Files by hash. Clones share the bytes.
#[derive(Clone, Default)]
pub struct Content {
    files: HashMap<ContentHash, Arc<[u8]>>,
    lazy: Vec<Arc<dyn LazyFile>>,
}

/// A file that takes time to make, so that its hash is not known until something needs it.
#[doc(hidden)]
pub trait LazyFile: Send + Sync + RefUnwindSafe {
    /// Its hash and its bytes, if it has been made.
    fn peek(&self) -> Option<&(ContentHash, Arc<[u8]>)>;

    /// Makes it, unless that has been tried.
    fn make(&self);
}

impl Content {
    /// Adds a file, and returns the hash that it has.
    pub fn insert(&mut self, bytes: impl Into<Arc<[u8]>>) -> ContentHash {
        let bytes = bytes.into();
        let hash = ContentHash::of(&bytes);
        self.files.insert(hash, bytes);
        hash
    }

    /// Adds all the files of `other`, without copying them.
    pub fn extend(&mut self, other: &Self) {
        self.files.extend(other.files.iter().map(|(hash, bytes)| (*hash, bytes.clone())));
        self.lazy.extend(other.lazy.iter().cloned());
    }

    /// Adds a file of `other` without copying or hashing it. Returns `None` if `other` lacks it.
    #[doc(hidden)]
    pub fn share(&mut self, other: &Self, hash: ContentHash) -> Option<()> {
        self.files.insert(hash, other.get(hash)?.clone());
        Some(())
    }

    /// Adds a file whose hash is already known.
    #[doc(hidden)]
    pub fn insert_hashed(&mut self, hash: ContentHash, bytes: Arc<[u8]>) -> ContentHash {
        self.files.insert(hash, bytes);
        hash
    }

    /// Adds a file that is made when it is first needed.
    #[doc(hidden)]
    pub fn insert_lazy(&mut self, file: Arc<dyn LazyFile>) {
        self.lazy.push(file);
    }

    /// The file with this hash.
    pub fn get(&self, hash: ContentHash) -> Option<&Arc<[u8]>> {
        let among_lazy = || {
            let mut made = self.lazy.iter().filter_map(|file| file.peek());
            made.find(|(own, _)| *own == hash).map(|(_, bytes)| bytes)
        };
        self.files.get(&hash).or_else(among_lazy).or_else(|| {
            // Any of those that have not been made may be the one.
            for file in &self.lazy {
                file.make();
            }
            among_lazy()
        })
    }
}

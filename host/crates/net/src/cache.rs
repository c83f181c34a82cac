//! Where a peer keeps the files that it has fetched.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_session::transfer::MAX_TRANSFER_BYTES;

/// Files by hash. A peer checks what it gets from here, and fetches the file again if it is wrong.
pub trait Cache: Send {
    /// The file with this hash, if there is one.
    fn get(&mut self, hash: ContentHash) -> Option<Arc<[u8]>>;

    /// Keeps a file that has been checked against its hash.
    fn put(&mut self, hash: ContentHash, bytes: &Arc<[u8]>);
}

/// What a peer has by default. It then holds the files of its match, and not every file that it has
/// ever fetched.
pub(super) struct NoCache;

impl Cache for NoCache {
    fn get(&mut self, _: ContentHash) -> Option<Arc<[u8]>> {
        None
    }

    fn put(&mut self, _: ContentHash, _: &Arc<[u8]>) {}
}

impl Cache for Content {
    fn get(&mut self, hash: ContentHash) -> Option<Arc<[u8]>> {
        Self::get(self, hash).cloned()
    }

    fn put(&mut self, _: ContentHash, bytes: &Arc<[u8]>) {
        self.insert(bytes.clone());
    }
}

/// A folder of files named by their hashes. It is created when first needed, and may be emptied at
/// any time.
#[derive(Clone, Debug)]
pub struct FolderCache(PathBuf);

impl FolderCache {
    /// The cache in this folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }
}

impl Cache for FolderCache {
    fn get(&mut self, hash: ContentHash) -> Option<Arc<[u8]>> {
        let file = File::open(self.0.join(hash.to_string())).ok()?;
        let mut bytes = Vec::new();
        // A longer file is cut short, and then fails its check.
        file.take(MAX_TRANSFER_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes.into())
    }

    fn put(&mut self, hash: ContentHash, bytes: &Arc<[u8]>) {
        // A write that is cut short does no harm, since the file then fails its check.
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.0)?;
            fs::write(self.0.join(hash.to_string()), bytes)
        };
        if let Err(error) = write() {
            tracing::warn!("could not cache a file in {}: {error}", self.0.display());
        }
    }
}

//! What stored formats share: a name and version in front, and bounded decompression.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use retick_core::disk::read_rest_within;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

/// The most that a save or a report may have.
const MAX_FILE_BYTES: usize = 1 << 30;

/// Why a snapshot, a save, a recording or a report cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The bytes are something else.
    #[error("this is not a Retick {0}")]
    Foreign(&'static str),
    /// Another version of Retick wrote it.
    #[error("this {what} has format version {found}, and this Retick reads version {known}")]
    Version {
        /// What kind of file it is.
        what: &'static str,
        /// Its version.
        found: u32,
        /// Ours.
        known: u32,
    },
    /// It was changed or cut short.
    #[error("the {what} is damaged: {why}")]
    Damaged {
        /// What kind of file it is.
        what: &'static str,
        /// What is wrong, and where.
        why: String,
    },
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// One kind of file. Its header is the magic bytes, and then the version in four bytes.
pub struct Format {
    /// What messages call it.
    pub what: &'static str,
    pub magic: [u8; 8],
    pub version: u32,
}

impl Format {
    pub fn header(&self) -> Vec<u8> {
        [&self.magic[..], &self.version.to_le_bytes()].concat()
    }

    pub fn read_header(&self, reader: &mut impl Read) -> Result<(), FormatError> {
        let mut header = Vec::new();
        reader.take(12).read_to_end(&mut header)?;
        let Some(version) = header.strip_prefix(&self.magic) else {
            return Err(FormatError::Foreign(self.what));
        };
        match version.try_into().map(u32::from_le_bytes) {
            Ok(found) if found == self.version => Ok(()),
            Ok(found) => Err(FormatError::Version { what: self.what, found, known: self.version }),
            Err(_) => Err(self.damaged("it ends within its header")),
        }
    }

    /// The bytes of a file of this format. One of another format, or over the limit, is refused
    /// without being read.
    pub fn read_file(&self, path: &Path) -> Result<Vec<u8>, FormatError> {
        let mut file = File::open(path)?;
        self.read_header(&mut file)?;
        let mut bytes = self.header();
        read_rest_within(&file, MAX_FILE_BYTES, &mut bytes)?;
        Ok(bytes)
    }

    /// A whole file: the header, a hash of the body, and the body.
    pub fn seal(&self, body: &[u8]) -> Vec<u8> {
        [&self.header()[..], &xxh3_64(body).to_le_bytes(), body].concat()
    }

    /// Checks what [`seal`](Self::seal) added, and returns the body.
    pub fn open<'a>(&self, mut bytes: &'a [u8]) -> Result<&'a [u8], FormatError> {
        self.read_header(&mut bytes)?;
        match bytes.split_first_chunk() {
            Some((hash, body)) if u64::from_le_bytes(*hash) == xxh3_64(body) => Ok(body),
            _ => Err(self.damaged("it was cut short or changed")),
        }
    }

    pub fn damaged(&self, why: impl Into<String>) -> FormatError {
        FormatError::Damaged { what: self.what, why: why.into() }
    }
}

/// Encodes as a list of bytes does, but in one copy.
pub struct Bytes<'a>(pub &'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// A value in postcard.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(256))
        .expect("our types encode, and a vector takes any length")
}

/// Decodes a part that is short, so that its lists cannot ask for much memory.
pub fn decode_short<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    const MAX_BYTES: usize = 4 << 20;
    if bytes.len() > MAX_BYTES {
        return None;
    }
    postcard::from_bytes(bytes).ok()
}

#[cfg(not(target_family = "wasm"))]
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 3).expect("the level is valid, and the output is sized to fit")
}

#[cfg(target_family = "wasm")]
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

/// Decompresses, unless the data is damaged or would give more than `limit` bytes.
pub fn decompress(packed: &[u8], limit: usize) -> Option<Vec<u8>> {
    #[cfg(not(target_family = "wasm"))]
    let decoder = zstd::Decoder::with_buffer(packed).ok()?;
    #[cfg(target_family = "wasm")]
    let decoder = ruzstd::decoding::StreamingDecoder::new(packed).ok()?;

    let mut bytes = Vec::new();
    decoder.take(limit as u64 + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() <= limit).then_some(bytes)
}

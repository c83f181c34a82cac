//! A match's whole state at one frame, for saving or sending.
//!
//! After the header come, in postcard, the launch's hash, the frame, the checksum and a list of
//! parts: the host's and then each script's. A part is compressed with zstd, and holds its regions,
//! each after its length as four little-endian bytes. A script's regions are its memories and then
//! 64-bit slots: its mutable globals in order of core instance and index, the state of WASI 0.2 if
//! it imports that, and the host's notes if it takes the fast path.

use retick_core::content::ContentHash;
use retick_core::log::{Checksum, Frame};
use retick_script::Limits;

use crate::format;
use crate::format::{Bytes, Format, FormatError};

const FORMAT: Format = Format { what: "snapshot", magic: *b"RetickSn", version: 1 };
/// Room beside a limit for what it does not count, such as globals and waiting effects.
const SLACK_BYTES: usize = 1 << 20;
/// More than a match has: two for each column of 256 components with 256 frames of history.
const MAX_REGIONS: usize = 1 << 18;

/// A match's whole state at one frame, compressed. It does not depend on the machine that made it.
#[derive(Clone, PartialEq, Eq)]
pub struct Snapshot {
    launch: ContentHash,
    frame: Frame,
    checksum: Checksum,
    parts: Vec<Vec<u8>>,
}

/// A snapshot's regions: the host's, and each script's.
pub(super) struct Unpacked {
    pub host: Vec<Vec<u8>>,
    pub scripts: Vec<Vec<Vec<u8>>>,
}

/// Why a snapshot cannot be unpacked.
#[derive(Debug, thiserror::Error)]
pub(super) enum UnpackError {
    #[error("it has another number of scripts than the match")]
    ScriptCount,
    #[error("it is damaged, or larger than the limits on memory allow")]
    Damaged,
}

impl Snapshot {
    /// The frame that it was taken at.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The checksum of the state.
    pub fn checksum(&self) -> Checksum {
        self.checksum
    }

    /// The snapshot as a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts: Vec<_> = self.parts.iter().map(|part| Bytes(part)).collect();
        FORMAT.seal(&format::encode(&(self.launch, self.frame, self.checksum, parts)))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    /// [`Match::load_snapshot`](crate::Match::load_snapshot) verifies the state.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let body = FORMAT.open(bytes)?;
        let unreadable = || FORMAT.damaged("its list of parts cannot be read");
        // A list begins with its length. That is checked first, since an empty part takes one byte
        // here and 24 in memory.
        let (.., count): (ContentHash, Frame, Checksum, usize) =
            postcard::from_bytes(body).map_err(|_| unreadable())?;
        if count > crate::MAX_SCRIPTS + 1 {
            return Err(unreadable());
        }
        let (launch, frame, checksum, parts) =
            postcard::from_bytes(body).map_err(|_| unreadable())?;
        Ok(Self { launch, frame, checksum, parts })
    }

    /// The hash of the launch that the match had at that frame.
    #[doc(hidden)]
    pub fn launch(&self) -> ContentHash {
        self.launch
    }

    pub(super) fn pack(
        launch: ContentHash,
        frame: Frame,
        checksum: Checksum,
        parts: impl Iterator<Item = Vec<Vec<u8>>>,
    ) -> Self {
        let pack = |regions: Vec<Vec<u8>>| {
            let mut bytes = Vec::new();
            for region in regions {
                bytes.extend((region.len() as u32).to_le_bytes());
                bytes.extend(region);
            }
            format::compress(&bytes)
        };
        Self { launch, frame, checksum, parts: parts.map(pack).collect() }
    }

    pub(super) fn unpack(&self, scripts: usize, limits: &Limits) -> Result<Unpacked, UnpackError> {
        if self.parts.len() != 1 + scripts {
            return Err(UnpackError::ScriptCount);
        }
        let unpack = |part: &[u8], limit_bytes: usize| {
            regions(part, limit_bytes + SLACK_BYTES).ok_or(UnpackError::Damaged)
        };
        let scripts = self.parts[1..].iter().map(|part| unpack(part, limits.memory_bytes));
        let scripts = scripts.collect::<Result<_, _>>()?;
        let host = unpack(&self.parts[0], 2 * limits.store_bytes)?;
        Ok(Unpacked { host, scripts })
    }
}

/// The regions of one part, unless it is damaged or unpacks to more than `limit` bytes.
fn regions(part: &[u8], limit: usize) -> Option<Vec<Vec<u8>>> {
    let bytes = format::decompress(part, limit)?;
    let mut rest = &bytes[..];
    let mut regions = Vec::new();
    while !rest.is_empty() && regions.len() < MAX_REGIONS {
        let (len, after) = rest.split_first_chunk()?;
        let (region, after) = after.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        regions.push(region.to_vec());
        rest = after;
    }
    rest.is_empty().then_some(regions)
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Snapshot")
            .field("frame", &self.frame)
            .field("checksum", &self.checksum)
            .finish_non_exhaustive()
    }
}

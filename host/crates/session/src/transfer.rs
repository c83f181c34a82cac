//! Large values over the reliable channel, in chunks that the receiver acknowledges one by one.
//!
//! A sender stops at a fixed number of unacknowledged chunks, so a stalled connection makes the
//! transport queue no more than that.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Progress;

const CHUNK_BYTES: usize = 16 * 1024;
const CHUNKS_IN_FLIGHT: usize = 16;

/// The largest snapshot or file that a peer accepts.
pub const MAX_TRANSFER_BYTES: u64 = 256 << 20;

/// How a sender broke the rules of a transfer.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error("a transfer of {0} bytes is over the limit of {MAX_TRANSFER_BYTES}")]
    TooLarge(u64),
    #[error("a chunk has {found} bytes where {expected} were due")]
    WrongChunkSize { found: usize, expected: usize },
}

/// Values on their way, one after another. No chunk spans two.
#[derive(Debug)]
pub struct Upload {
    values: VecDeque<Arc<[u8]>>,
    /// How much of the first has been sent.
    sent: usize,
    in_flight: usize,
}

impl Upload {
    pub fn new(values: impl IntoIterator<Item = Arc<[u8]>>) -> Self {
        Self {
            // An empty value needs no chunk, as its `Download` is done from the start.
            values: values.into_iter().filter(|value| !value.is_empty()).collect(),
            sent: 0,
            in_flight: 0,
        }
    }

    pub fn next_chunk(&mut self) -> Option<Vec<u8>> {
        if self.in_flight >= CHUNKS_IN_FLIGHT {
            return None;
        }
        let value = self.values.front()?;
        let chunk = value[self.sent..].chunks(CHUNK_BYTES).next()?.to_vec();
        self.in_flight += 1;
        self.sent += chunk.len();
        if self.sent == value.len() {
            self.values.pop_front();
            self.sent = 0;
        }
        Some(chunk)
    }

    /// Takes an acknowledgement, and says whether one was owed.
    pub fn acknowledge(&mut self) -> bool {
        if self.in_flight == 0 {
            return false;
        }
        self.in_flight -= 1;
        true
    }

    pub fn is_done(&self) -> bool {
        self.values.is_empty() && self.in_flight == 0
    }
}

/// One value that is arriving in chunks.
#[derive(Debug)]
pub struct Download {
    /// Grows as chunks arrive, whatever size was announced.
    bytes: Vec<u8>,
    total: u64,
}

impl Download {
    pub fn new(total: u64) -> Result<Self, TransferError> {
        if total > MAX_TRANSFER_BYTES {
            return Err(TransferError::TooLarge(total));
        }
        Ok(Self { bytes: Vec::new(), total })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), TransferError> {
        // Only the last chunk may be short, so a sender cannot drag a transfer out with tiny ones.
        let expected = (self.total as usize - self.bytes.len()).min(CHUNK_BYTES);
        if chunk.len() != expected {
            return Err(TransferError::WrongChunkSize { found: chunk.len(), expected });
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    pub fn progress(&self) -> Progress {
        Progress { received: self.bytes.len() as u64, total: self.total }
    }

    pub fn is_done(&self) -> bool {
        self.bytes.len() as u64 == self.total
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

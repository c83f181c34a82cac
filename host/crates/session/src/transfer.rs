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
            values: values.into_iter().filter(|value| !value.is_empty()).collect(),
            sent: 0,
            in_flight: 0,
        }
    }

    pub fn next_chunk(&mut self) -> Option<Vec<u8>> {
        let value = self.values.front().filter(|_| self.in_flight < CHUNKS_IN_FLIGHT)?;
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
        let owed = self.in_flight > 0;
        self.in_flight -= usize::from(owed);
        owed
    }

    pub fn is_done(&self) -> bool {
        self.values.is_empty() && self.in_flight == 0
    }
}

#[derive(Debug)]
pub struct Download {
    /// Grows as chunks arrive, whatever size was announced.
    bytes: Vec<u8>,
    total: u64,
}

impl Download {
    pub fn new(total: u64) -> Result<Self, String> {
        if total > MAX_TRANSFER_BYTES {
            return Err(format!(
                "a transfer of {total} bytes is over the limit of {MAX_TRANSFER_BYTES}"
            ));
        }
        Ok(Self { bytes: Vec::new(), total })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), String> {
        let expected = (self.total as usize - self.bytes.len()).min(CHUNK_BYTES);
        if chunk.len() != expected {
            return Err(format!("a chunk has {} bytes where {expected} were due", chunk.len()));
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

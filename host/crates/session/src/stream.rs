//! Records carried as a stream of bytes, of which a datagram holds any range.
//!
//! Cutting by bytes and not by records lets a backlog, or one large record, span datagrams.

use std::collections::VecDeque;
use std::ops::Range;

use crate::bits::Malformed;

/// The longest record. A frame in which 64 seats reach every limit takes less than half of it.
const MAX_RECORD_BYTES: usize = 128 * 1024;

/// How far past the first missing byte a sender goes, and a receiver keeps what arrives.
pub(super) const WINDOW_BYTES: u64 = 64 * 1024;

/// A receiver that holds this much unread takes no more.
const MAX_UNREAD_BYTES: usize = 2 * MAX_RECORD_BYTES;

/// The sending end of a stream: the bytes that some receiver may still need.
#[derive(Clone, Debug, Default)]
pub(super) struct Outbound {
    /// The offset in the stream of the first of `bytes`.
    start: u64,
    bytes: VecDeque<u8>,
}

impl Outbound {
    pub(super) fn push(&mut self, record: &[u8]) {
        // The encoding puts the length first, as a varint.
        self.bytes.extend(crate::wire::encode(&record));
    }

    pub(super) fn start(&self) -> u64 {
        self.start
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub(super) fn forget_before(&mut self, offset: u64) {
        let offset = offset.clamp(self.start, self.end());
        self.bytes.drain(..(offset - self.start) as usize);
        self.start = offset;
    }

    pub(super) fn copy(&self, range: Range<u64>) -> Vec<u8> {
        self.bytes
            .range((range.start - self.start) as usize..(range.end - self.start) as usize)
            .copied()
            .collect()
    }
}

/// The receiving end of a stream. It reassembles ranges that come repeated and in any order.
#[derive(Debug, Default)]
pub(super) struct Inbound {
    received: u64,
    unread: VecDeque<u8>,
    /// The bytes from `received` on, with their gaps.
    early: VecDeque<Option<u8>>,
}

impl Inbound {
    pub(super) fn starting_at(offset: u64) -> Self {
        Self { received: offset, ..Self::default() }
    }

    /// The offset of the first byte that is missing.
    pub(super) fn received(&self) -> u64 {
        self.received
    }

    pub(super) fn insert(&mut self, offset: u64, bytes: &[u8]) {
        // The range starts either `known` bytes before the first missing byte, or `gap` bytes after
        // it.
        let known = usize::try_from(self.received.saturating_sub(offset)).unwrap_or(usize::MAX);
        let gap = offset.saturating_sub(self.received);
        if known >= bytes.len() || gap > WINDOW_BYTES || self.unread.len() >= MAX_UNREAD_BYTES {
            return;
        }
        let bytes = &bytes[known..];
        let gap = gap as usize;
        self.early.resize(self.early.len().max(gap + bytes.len()), None);
        for (slot, &byte) in self.early.range_mut(gap..).zip(bytes) {
            *slot = Some(byte);
        }
        while let Some(&Some(byte)) = self.early.front() {
            self.early.pop_front();
            self.unread.push_back(byte);
            self.received = self.received.saturating_add(1);
        }
    }

    /// Takes the next record, if all of it is here.
    pub(super) fn pop(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        // The varint of a `u32` is at most five bytes.
        let head: Vec<u8> = self.unread.iter().take(5).copied().collect();
        let (length, prefix) = match postcard::take_from_bytes::<u32>(&head) {
            Ok((length, rest)) if length as usize <= MAX_RECORD_BYTES => {
                (length as usize, head.len() - rest.len())
            }
            Err(postcard::Error::DeserializeUnexpectedEnd) => return Ok(None),
            _ => return Err(Malformed),
        };
        if self.unread.len() < prefix + length {
            return Ok(None);
        }
        Ok(Some(self.unread.drain(..prefix + length).skip(prefix).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_stretches_in_any_order_give_each_record_once() {
        let records = [vec![1; 3], Vec::new(), vec![2; 5000], vec![3]];
        let mut outbound = Outbound::default();
        for record in &records {
            outbound.push(record);
        }
        let mut inbound = Inbound::default();
        for offset in
            (0..outbound.end()).step_by(70).collect::<Vec<_>>().into_iter().rev().chain([0, 30])
        {
            inbound.insert(offset, &outbound.copy(offset..outbound.end().min(offset + 100)));
        }
        assert_eq!(std::iter::from_fn(|| inbound.pop().unwrap()).collect::<Vec<_>>(), records);
        assert_eq!(inbound.received(), outbound.end());
    }

    #[test]
    fn a_receiver_holds_bounded_memory() {
        let mut inbound = Inbound::default();
        inbound.insert(u64::MAX, &[1; 100]);
        inbound.insert(WINDOW_BYTES + 1, &[1; 100]);
        assert!(inbound.early.is_empty());
        for _ in 0..1000 {
            inbound.insert(inbound.received(), &[0; 1000]);
        }
        assert!(inbound.unread.len() < MAX_UNREAD_BYTES + 1000);
    }

    #[test]
    fn a_record_over_the_limit_is_refused_by_its_length_alone() {
        let mut inbound = Inbound::default();
        inbound.insert(0, &crate::wire::encode(&(MAX_RECORD_BYTES as u32 + 1)));
        assert_eq!(inbound.pop(), Err(Malformed));
    }
}

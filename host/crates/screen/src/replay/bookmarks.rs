//! Snapshots to seek from. They are evenly spaced, and thinned out when they pass a limit.

use std::collections::BTreeMap;

use retick_core::log::Frame;

const MAX_COUNT: usize = 128;
const MAX_BYTES: usize = 64 << 20;

/// The snapshots of one playback, by frame.
pub struct Bookmarks {
    spacing: u32,
    kept: BTreeMap<Frame, Vec<u8>>,
}

impl Bookmarks {
    /// `spacing` is the frames from one to the next, until there are too many.
    pub fn new(spacing: u32) -> Self {
        Self { spacing: spacing.max(1), kept: BTreeMap::new() }
    }

    pub fn wants(&self, frame: Frame) -> bool {
        frame.0.is_multiple_of(self.spacing) && !self.kept.contains_key(&frame)
    }

    pub fn keep(&mut self, frame: Frame, snapshot: Vec<u8>) {
        self.kept.insert(frame, snapshot);
        while self.kept.len() > MAX_COUNT || self.bytes() > MAX_BYTES {
            // Doubling the spacing drops every other one, and leaves the rest evenly spaced.
            self.spacing = self.spacing.saturating_mul(2);
            self.kept.retain(|frame, _| frame.0 > 0 && frame.0.is_multiple_of(self.spacing));
        }
    }

    /// The last one that is not after this frame.
    pub fn before(&self, frame: Frame) -> Option<(Frame, &[u8])> {
        self.kept.range(..=frame).next_back().map(|(frame, snapshot)| (*frame, &snapshot[..]))
    }

    fn bytes(&self) -> usize {
        self.kept.values().map(Vec::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(frames: u32, bytes: usize) -> Bookmarks {
        let mut bookmarks = Bookmarks::new(10);
        for frame in (1..=frames).map(Frame) {
            if bookmarks.wants(frame) {
                bookmarks.keep(frame, vec![0; bytes]);
                assert!(bookmarks.kept.len() <= MAX_COUNT && bookmarks.bytes() <= MAX_BYTES);
            }
        }
        bookmarks
    }

    #[test]
    fn a_long_match_keeps_evenly_spaced_ones() {
        let bookmarks = after(10_000, 1);
        assert!(bookmarks.kept.keys().map(|frame| frame.0).eq((80..=10_000).step_by(80)));
        let found =
            [79, 80, 239].map(|frame| bookmarks.before(Frame(frame)).map(|(frame, _)| frame.0));
        assert_eq!(found, [None, Some(80), Some(160)]);
    }

    #[test]
    fn large_ones_are_fewer() {
        assert!(after(100, MAX_BYTES / 3).kept.keys().map(|frame| frame.0).eq([40, 80]));
        assert!(after(100, MAX_BYTES + 1).kept.is_empty());
    }
}

//! The binary form of a view: what changed since the last one that this page was sent.
//!
//! Every number is a LEB128 varint, and a signed one is zigzagged first.
//!
//! ```text
//! view   = frame tick column* 0 event*
//! column = index+1 rising(removed entities) rising(added entities) run* 0
//! rising = count gap*
//! run    = length skip signed-difference*
//! event  = frames-ago kind signed-word*
//! ```
//!
//! Runs go through the first word of every row, then the second of every row, and so on, because a
//! field tends to change in many rows at once. An added row is compared with zeros.
//! The other side is [`decoder`](crate::decoder), and the page's `decoder.js`.

use std::sync::Arc;

use retick_core::log::Frame;

use crate::rows::{Rows, SceneEvent};

/// A run goes on through this many unchanged words, which cost no more than starting another.
const BRIDGED_WORDS: usize = 2;

/// Encodes a frame's `columns` for a page that holds those `before`, which are none at first.
pub fn encode(
    frame: Frame,
    tick: u32,
    before: &[Arc<Rows>],
    columns: &[Arc<Rows>],
    events: &[SceneEvent],
) -> Vec<u8> {
    let mut out = Writer(Vec::new());
    out.unsigned(frame.0);
    out.unsigned(tick);
    let nothing = Arc::new(Rows::default());
    for (index, rows) in columns.iter().enumerate() {
        let old = before.get(index).unwrap_or(&nothing);
        // An unchanged column is usually shared with the scene before, which saves the comparison.
        if !Arc::ptr_eq(old, rows) && old != rows {
            out.count(index + 1);
            out.column(old, rows);
        }
    }
    out.count(0);
    for event in events {
        out.unsigned(frame.since(event.frame).unwrap_or(0));
        out.count(event.kind);
        for word in &event.words {
            out.signed(*word);
        }
    }
    out.0
}

struct Writer(Vec<u8>);

impl Writer {
    fn column(&mut self, old: &Rows, new: &Rows) {
        let width = new.words.len().checked_div(new.entities.len()).unwrap_or(0);
        let mut removed = Vec::new();
        let mut added = Vec::new();
        let mut differences = vec![0; new.words.len()];
        // Both lists of entities rise, so one pass finds those that were removed, kept and added.
        let mut old_rows = old.entities.iter().copied().enumerate().peekable();
        for (row, entity) in new.entities.iter().copied().enumerate() {
            while let Some((_, gone)) = old_rows.next_if(|(_, old)| *old < entity) {
                removed.push(gone);
            }
            let kept = old_rows
                .next_if(|(_, old)| *old == entity)
                .map(|(row, _)| &old.words[row * width..][..width]);
            if kept.is_none() {
                added.push(entity);
            }
            for (word, value) in new.words[row * width..][..width].iter().enumerate() {
                differences[word * new.entities.len() + row] =
                    value.wrapping_sub(kept.map_or(0, |kept| kept[word]));
            }
        }
        removed.extend(old_rows.map(|(_, gone)| gone));
        self.rising(&removed);
        self.rising(&added);
        self.runs(&differences);
    }

    /// Writes the differences that are not 0, as runs.
    fn runs(&mut self, mut rest: &[i32]) {
        while let Some(skip) = rest.iter().position(|difference| *difference != 0) {
            rest = &rest[skip..];
            let mut length = 1;
            while let Some(gap) = rest[length..]
                .iter()
                .take(BRIDGED_WORDS + 1)
                .position(|difference| *difference != 0)
            {
                length += gap + 1;
            }
            self.count(length);
            self.count(skip);
            for difference in &rest[..length] {
                self.signed(*difference);
            }
            rest = &rest[length..];
        }
        self.count(0);
    }

    /// Writes rising numbers as the gaps between them.
    fn rising(&mut self, numbers: &[u32]) {
        self.count(numbers.len());
        let mut last = 0;
        for number in numbers {
            self.unsigned(number - last);
            last = *number;
        }
    }

    fn count(&mut self, count: usize) {
        self.unsigned(count as u32);
    }

    /// Zigzag encoding maps 0, -1, 1, -2 to 0, 1, 2, 3, so that a small negative number stays
    /// short.
    fn signed(&mut self, value: i32) {
        self.unsigned(((value << 1) ^ (value >> 31)).cast_unsigned());
    }

    fn unsigned(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(old: &Rows, new: &Rows) -> Vec<u8> {
        let mut out = Writer(Vec::new());
        out.column(old, new);
        out.0
    }

    /// `tests/browser/units.test.js` decodes these same bytes.
    #[test]
    fn only_changed_words_are_sent() {
        let old = Rows { entities: vec![2, 5, 9], words: vec![10, 20, 30, 40, 50, 60] };
        let new = Rows { entities: vec![2, 9, 200], words: vec![10, 19, 50, 60, 0, i32::MIN] };
        assert_eq!(
            column(&Rows::default(), &old),
            [0, 3, 2, 3, 4, 6, 0, 20, 60, 100, 40, 80, 120, 0]
        );
        assert_eq!(column(&old, &new), [1, 5, 1, 200, 1, 3, 3, 1, 0, 255, 255, 255, 255, 15, 0]);
        assert_eq!(column(&old, &Rows::default()), [3, 2, 3, 4, 0, 0]);
    }

    #[test]
    fn a_crowd_on_the_move_costs_two_bytes_a_head() {
        let old = Rows {
            entities: (2..5002).collect(),
            words: (0..10_000).map(|word| word * 77).collect(),
        };
        let moved = old.words.iter().zip((-60..60).cycle()).map(|(word, step)| word + step);
        let new = Rows { entities: old.entities.clone(), words: moved.collect() };
        assert_eq!(column(&old, &new).len(), 10_006);
    }
}

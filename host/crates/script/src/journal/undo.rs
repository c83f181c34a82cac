//! What each version replaced, and how to work out an earlier block from that.

use std::collections::VecDeque;
use std::mem;

use retick_runtime::marks::BLOCK;

use super::Place;
use super::block::{Block, Bytes, LINE, Line};

/// How a block was before a change.
pub(super) enum OldBlock {
    /// The whole block.
    Block(Block),
    /// It differed in the lines of this mask, whose bytes are in [`Undo::lines`]. It was not the
    /// image's block.
    Lines(u64),
}

impl OldBlock {
    /// How many of [`Undo::lines`] belong to this change.
    #[inline]
    pub fn lines(&self) -> usize {
        if let Self::Lines(mask) = self { mask.count_ones() as usize } else { 0 }
    }
}

/// What one version replaced, in the order that it happened.
#[derive(Default)]
pub(super) struct Undo {
    /// Each with its region and index, as `u32`s, which take half the room of a [`Place`].
    pub changes: Vec<([u32; 2], OldBlock)>,
    /// The old lines of all the changes, back to back.
    pub lines: Vec<Line>,
    /// Each region that was resized, with its old length.
    pub lens: Vec<(usize, usize)>,
    /// The size of the changes, with their blocks and lines.
    pub bytes: usize,
}

/// One change of an [`Undo`], with its own lines.
pub(super) struct Change<'a> {
    pub place: Place,
    old: &'a OldBlock,
    lines: &'a [Line],
}

impl Undo {
    /// Adds a change. The caller adds its lines, if it has any.
    #[inline]
    pub fn push(&mut self, place: Place, old: OldBlock) {
        let block_bytes = if let OldBlock::Block(Some(_)) = old { BLOCK } else { 0 };
        self.bytes += size_of::<([u32; 2], OldBlock)>() + old.lines() * LINE + block_bytes;
        self.changes.push(([place.region as u32, place.index as u32], old));
    }

    /// Moves everything into a new one, while this one keeps its capacity for the next version.
    /// The ring is most of a match's memory, so the new lists have no room to spare.
    pub fn take_exact(&mut self) -> Self {
        Self {
            changes: exact(&mut self.changes),
            lines: exact(&mut self.lines),
            lens: exact(&mut self.lens),
            bytes: mem::take(&mut self.bytes),
        }
    }

    fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.changes.iter().scan(&self.lines[..], |rest, ([region, index], old)| {
            let place = Place { region: *region as usize, index: *index as usize };
            let lines = rest.split_off(..old.lines())?;
            Some(Change { place, old, lines })
        })
    }
}

/// The changes that the latest `back` versions made to some regions, by place and then oldest
/// first.
pub(super) fn recent_changes(
    ring: &VecDeque<Undo>,
    back: usize,
    is_wanted: impl Fn(usize) -> bool,
) -> Vec<Change<'_>> {
    let all = ring.range(ring.len() - back..).flat_map(Undo::changes);
    let mut changes: Vec<_> = all.filter(|change| is_wanted(change.place.region)).collect();
    // The sort must be stable, to keep each block's changes in order.
    changes.sort_by_key(|change| change.place);
    changes
}

/// A block as it was before these changes, which are oldest first and all that it has had since.
/// `None` means the image's block.
pub(super) fn block_before<'a>(
    changes: &[Change<'a>],
    now: &'a Block,
    scratch: &'a mut Bytes,
) -> Option<&'a Bytes> {
    // The oldest change that kept the whole block makes all the later ones irrelevant.
    let oldest_whole = changes.iter().enumerate().find_map(|(nth, change)| match change.old {
        OldBlock::Block(old) => Some((nth, old)),
        OldBlock::Lines(_) => None,
    });
    let (partial, block) = oldest_whole.unwrap_or((changes.len(), now));
    if partial == 0 {
        return block.as_deref();
    }
    scratch.0 = block.as_ref()?.0;
    for change in changes[..partial].iter().rev() {
        if let OldBlock::Lines(mask) = change.old {
            scratch.put_back(*mask, change.lines);
        }
    }
    Some(scratch)
}

fn exact<T>(list: &mut Vec<T>) -> Vec<T> {
    let mut exact = Vec::with_capacity(list.len());
    exact.append(list);
    exact
}

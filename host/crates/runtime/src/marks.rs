//! The marks that say which blocks of a memory have been written.
//!
//! Every memory in a [`Plan`](crate::Plan) begins with a header that the script cannot reach. It
//! has one byte for each block of the rest. A module sets that byte when it writes to the block,
//! and an engine does the same for the host.
//!
//! A mark stands for its block and also for the next one. So a write that begins in one block and
//! ends in the next needs only one mark, and so do all the fields of a struct.

use std::ops::Range;

/// The size of a block, which is the unit of marking, storing and hashing.
pub const BLOCK: usize = 1 << BLOCK_BITS;
pub const BLOCK_BITS: u32 = 10;

/// The size of a WebAssembly page.
pub const PAGE: usize = 1 << 16;

/// The most that a memory may have after its header.
pub const MAX_MEMORY_BYTES: usize = 256 << 20;

/// The header has room for one mark past the last block, which a write of no bytes may set.
pub const HEADER_PAGES: usize = (MAX_MEMORY_BYTES / BLOCK + 1).div_ceil(PAGE);
pub const HEADER_BYTES: usize = HEADER_PAGES * PAGE;

/// So many marks are tested at once, as nearly all are clear.
const STRIDE: usize = 32;

/// Marks the blocks of these addresses, which lie within the memory.
#[inline]
pub fn set(header: &mut [u8], addresses: Range<usize>) {
    let first = addresses.start / BLOCK;
    if addresses.len() <= BLOCK {
        header[first] = 1;
    } else {
        header[first..addresses.end.div_ceil(BLOCK)].fill(1);
    }
}

/// Appends those of these blocks that may have been written, in rising order, and clears their
/// marks. The blocks lie within the memory.
pub fn take(header: &mut [u8], blocks: Range<usize>, written: &mut Vec<usize>) {
    if blocks.is_empty() {
        return;
    }
    // The first block that has not been listed.
    let mut next = blocks.start;
    if blocks.start > 0 && header[blocks.start - 1] != 0 {
        written.push(blocks.start);
        next += 1;
    }
    let is_last_marked = header[blocks.end - 1] != 0;

    let mut take_each = |first: usize, marks: &mut [u8]| {
        for (block, mark) in (first..).zip(marks) {
            if *mark != 0 {
                *mark = 0;
                let end = blocks.end.min(block + 2);
                written.extend(next.max(block)..end);
                next = end;
            }
        }
    };
    let (strides, rest) = header[blocks.clone()].as_chunks_mut::<STRIDE>();
    for (first, marks) in (blocks.start..).step_by(STRIDE).zip(strides) {
        if *marks != [0; STRIDE] {
            take_each(first, marks);
        }
    }
    take_each(blocks.end - rest.len(), rest);

    // The last mark stood for a block that was not asked for, which needs one of its own now.
    header[blocks.end] |= u8::from(is_last_marked);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(header: &mut [u8], blocks: Range<usize>) -> Vec<usize> {
        let mut written = Vec::new();
        take(header, blocks, &mut written);
        written
    }

    #[test]
    fn a_mark_stands_for_two_blocks_and_is_taken_once() {
        let mut header = [0; 101];
        set(&mut header, 2 * BLOCK - 1..2 * BLOCK + 3);
        set(&mut header, 31 * BLOCK..33 * BLOCK + 1);
        set(&mut header, 99 * BLOCK..100 * BLOCK);
        assert_eq!(taken(&mut header, 0..100), [1, 2, 31, 32, 33, 34, 99]);
        assert_eq!(taken(&mut header, 0..100), []);
    }

    #[test]
    fn no_block_is_lost_where_two_ranges_meet() {
        for [first, second] in [[0..5, 5..9], [5..9, 0..5]] {
            let mut header = [0; 10];
            set(&mut header, 5 * BLOCK - 1..5 * BLOCK + 1);
            let both = [taken(&mut header, first), taken(&mut header, second)].concat();
            assert!(both.contains(&4) && both.contains(&5), "{both:?}");
        }
    }
}

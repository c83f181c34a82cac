//! The marks that say which blocks of a memory have been written.
//!
//! Every memory in a [`Plan`](crate::Plan) begins with a header that the script cannot reach. It
//! has one byte for each block of the rest. A module sets that byte when it writes to the block,
//! and an engine does the same for the host.
//!
//! A mark stands for its block and also for the next one. So a write that begins in one block and
//! ends in the next needs only one mark, and so do all the fields of a struct.

use std::ops::Range;

use memchr::memchr;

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

/// Marks the blocks of these addresses, which lie within the memory.
#[inline]
pub fn set(header: &mut [u8], addresses: Range<usize>) {
    match &mut header[covering(addresses)] {
        [only] => *only = 1,
        marks => marks.fill(1),
    }
}

/// The marks that a write to these addresses sets.
#[inline]
pub fn covering(addresses: Range<usize>) -> Range<usize> {
    let first = addresses.start / BLOCK;
    if addresses.len() <= BLOCK { first..first + 1 } else { first..addresses.end.div_ceil(BLOCK) }
}

/// Appends the runs of these blocks that may have been written, in rising order, and clears their
/// marks. The blocks lie within the memory.
pub fn take(header: &mut [u8], blocks: Range<usize>, written: &mut Vec<Range<usize>>) {
    if blocks.is_empty() {
        return;
    }
    // The mark before the first block stands for that block too.
    if blocks.start > 0 && header[blocks.start - 1] != 0 && header[blocks.start] != 1 {
        written.push(blocks.start..blocks.start + 1);
    }
    let is_last_marked = header[blocks.end - 1] != 0;

    let mut next = blocks.start;
    while let Some(clear) = memchr(1, &header[next..blocks.end]) {
        let first = next + clear;
        next = memchr(0, &header[first..blocks.end]).map_or(blocks.end, |marked| first + marked);
        header[first..next].fill(0);
        written.push(first..blocks.end.min(next + 1));
    }

    // The last mark stood for a block that was not asked for, which needs one of its own now.
    header[blocks.end] |= u8::from(is_last_marked);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(header: &mut [u8], blocks: Range<usize>) -> Vec<usize> {
        let mut written = Vec::new();
        take(header, blocks, &mut written);
        written.into_iter().flatten().collect()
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

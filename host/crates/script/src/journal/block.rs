//! Blocks of a region, and the initial image that unchanged blocks are read from.

use std::sync::LazyLock;

use retick_runtime::marks::BLOCK;
use twox_hash::XxHash3_64;
use xxhash_rust::xxh3::xxh3_64;

/// A block has 64 lines, so that a set of its lines is a mask of one `u64`.
pub(super) const LINE: usize = BLOCK / 64;

pub(super) type Line = [u8; LINE];

static ZEROS: [u8; BLOCK] = [0; BLOCK];
static ZEROS_HASH: LazyLock<u64> = LazyLock::new(|| xxh3_64(&ZEROS));

/// The bytes of one block. Aligning them to a cache line makes comparing and copying faster.
#[repr(align(64))]
pub(super) struct Bytes(pub [u8; BLOCK]);

impl Bytes {
    /// The mask of the lines that differ from `live`, which may be shorter than a block. It is
    /// `None` if a sample suggests that nearly all do, as copying the block is then cheaper.
    #[inline]
    pub fn differences(&self, live: &[u8]) -> Option<u64> {
        let (own, _) = self.0.as_chunks::<LINE>();
        let (lines, rest) = live.as_chunks::<LINE>();
        if live.len() == BLOCK
            && [0, 13, 26, 39, 52, 63].iter().all(|&line| own[line] != lines[line])
        {
            return None;
        }
        // Go forwards, the way that the processor prefetches. Each line's bit enters at the top and
        // is shifted down by the lines after it.
        let mask = own
            .iter()
            .zip(lines)
            .fold(0, |mask, (own, live)| mask >> 1 | u64::from(own != live) << 63);
        // A short block leaves its bits too high. Both shifts may be by 64, which must give 0.
        let whole_lines = mask.unbounded_shr(64 - lines.len() as u32);
        let rest_differs = !rest.is_empty() && !own[lines.len()].starts_with(rest);
        Some(whole_lines | u64::from(rest_differs).unbounded_shl(lines.len() as u32))
    }

    /// Overwrites the lines in the mask, in rising order.
    #[inline]
    pub fn put_back(&mut self, mask: u64, lines: &[Line]) {
        let (own, _) = self.0.as_chunks_mut::<LINE>();
        for (line, bytes) in ones(mask).zip(lines) {
            own[line] = *bytes;
        }
    }
}

/// A block's bytes, or `None` where they are those of the image. The last block of a region may use
/// only a part of them.
pub(super) type Block = Option<Box<Bytes>>;

/// What a region holds at first, shared by all its copies. Past its end there are zeros.
#[derive(Default)]
pub struct Image {
    /// `None` for a block that is all zeros.
    blocks: Vec<Option<ImageBlock>>,
}

struct ImageBlock {
    bytes: Box<[u8]>,
    hash: u64,
}

impl Image {
    /// The image of a whole number of blocks.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let block = |bytes: &[u8]| {
            (bytes != ZEROS).then(|| ImageBlock { bytes: bytes.into(), hash: xxh3_64(bytes) })
        };
        Self { blocks: bytes.chunks_exact(BLOCK).map(block).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        self.blocks.len() * BLOCK
    }

    #[inline]
    fn block(&self, index: usize) -> Option<&ImageBlock> {
        self.blocks.get(index)?.as_ref()
    }

    /// The bytes that a block stands for in a region of this length. Past the end there are none.
    #[inline]
    pub(super) fn resolve<'a>(
        &'a self,
        block: Option<&'a Bytes>,
        index: usize,
        len: usize,
    ) -> &'a [u8] {
        let bytes: &[u8] = match (block, self.block(index)) {
            (Some(own), _) => &own.0,
            (None, Some(initial)) => &initial.bytes,
            (None, None) => &ZEROS,
        };
        &bytes[..len.saturating_sub(index * BLOCK).min(bytes.len())]
    }

    /// What a block adds to its region's sum of hashes.
    #[inline]
    pub(super) fn term(&self, block: Option<&Bytes>, index: usize, len: usize) -> u64 {
        let bytes = self.resolve(block, index, len);
        if bytes.is_empty() {
            return 0;
        }
        let hash = if block.is_none() && bytes.len() == BLOCK {
            self.block(index).map_or(*ZEROS_HASH, |initial| initial.hash)
        } else {
            // The same hash as `xxh3_64`, but this crate picks the widest instructions at run time.
            XxHash3_64::oneshot(bytes)
        };
        // Without the position, swapping two blocks would leave the sum as it was.
        xxh3_64(bytemuck::bytes_of(&[hash, index as u64]))
    }
}

/// The positions of the bits that are set, lowest first.
#[inline]
pub fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    // Counting first gives the iterator an exact length, so `extend` reserves room only once.
    (0..mask.count_ones()).map(move |_| {
        let lowest = mask.trailing_zeros() as usize;
        // This clears the lowest bit that is set.
        mask &= mask - 1;
        lowest
    })
}

/// Whether two blocks differ. For WebAssembly, `!=` on slices would compare one byte at a time.
#[inline]
pub fn differs(own: &[u8], live: &[u8]) -> bool {
    if cfg!(not(target_arch = "wasm32")) || own.len() != live.len() {
        return own != live;
    }
    let (own_words, own_rest) = own.as_chunks::<8>();
    let (live_words, live_rest) = live.as_chunks::<8>();
    let has_other_word = own_words.iter().zip(live_words).any(|(own, live)| own != live);
    has_other_word || own_rest != live_rest
}

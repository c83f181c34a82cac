//! Recent versions of some byte regions, kept as the blocks that changed.
//!
//! The journal holds a shadow of each region as of the last [`seal`](Journal::seal), and a ring of
//! what each seal replaced. It never sees live memory except through [`record`](Journal::record).
//! Blocks are hashed when a checksum is asked for, so frames that are rolled back first cost nothing.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, LazyLock};

use xxhash_rust::xxh3::xxh3_64;

/// The unit of storing and hashing, whatever the system's page size. Most writes are small, so a
/// quarter of a page is cheaper than a whole one.
pub const BLOCK: usize = 1024;

static ZEROS: [u8; BLOCK] = [0; BLOCK];
static ZEROS_HASH: LazyLock<u64> = LazyLock::new(|| xxh3_64(&ZEROS));

/// Aligned to a cache line, which makes comparing and copying faster.
#[repr(align(64))]
struct Bytes([u8; BLOCK]);

/// A block's bytes, or `None` where they are those of the image. A region's last uses only a part.
type Block = Option<Box<Bytes>>;

/// What a region holds at first, shared by all its copies. Past its end there are zeros.
#[derive(Default)]
pub struct Image {
    /// Each block that is not all zeros, with its hash.
    blocks: Vec<Option<(Box<[u8]>, u64)>>,
}

impl Image {
    /// The image of a whole number of blocks.
    pub fn of(bytes: &[u8]) -> Self {
        let block = |block: &[u8]| (block != ZEROS).then(|| (block.into(), xxh3_64(block)));
        Self { blocks: bytes.chunks_exact(BLOCK).map(block).collect() }
    }

    pub fn len(&self) -> usize {
        self.blocks.len() * BLOCK
    }

    fn block(&self, index: usize) -> Option<&(Box<[u8]>, u64)> {
        self.blocks.get(index)?.as_ref()
    }

    /// The bytes that a block stands for in a region of this length.
    fn resolve<'a>(&'a self, block: &'a Block, index: usize, len: usize) -> &'a [u8] {
        let bytes =
            block.as_ref().map(|bytes| &bytes.0[..]).or(self.block(index).map(|(bytes, _)| &**bytes)).unwrap_or(&ZEROS);
        &bytes[..len.saturating_sub(index * BLOCK).min(bytes.len())]
    }

    /// A block's share of its region's hash, which depends on its position.
    fn term(&self, block: &Block, index: usize, len: usize) -> u64 {
        let hash = match (block, self.resolve(block, index, len)) {
            (_, []) => return 0,
            (None, bytes) if bytes.len() == BLOCK => self.block(index).map_or(*ZEROS_HASH, |(_, hash)| *hash),
            (_, bytes) => xxh3_64(bytes),
        };
        xxh3_64(bytemuck::bytes_of(&[hash, index as u64]))
    }
}

#[derive(Default)]
struct Slot {
    block: Block,
    /// What this block last added to the region's sum.
    term: u64,
    /// Whether `term` may not be that of `block`. Such slots are listed in `Journal::stale`.
    stale: bool,
    /// Whether the current rewind has listed it.
    listed: bool,
}

struct Region {
    image: Arc<Image>,
    len: usize,
    slots: Vec<Slot>,
    sum: u64,
}

/// A block's place: its region, and its index there.
pub type Place = (usize, usize);

/// What one seal replaced, in the order that it happened.
#[derive(Default)]
struct Undo {
    blocks: Vec<(Place, Block)>,
    lens: Vec<(usize, usize)>,
}

impl Undo {
    fn bytes(&self) -> usize {
        self.blocks.len() * BLOCK
    }
}

/// How far back a journal reaches: so many seals, or fewer if they would take more than so many bytes.
#[derive(Clone, Copy)]
pub struct Depth {
    pub seals: usize,
    pub bytes: usize,
}

pub struct Journal {
    regions: Vec<Region>,
    open: Undo,
    ring: VecDeque<Undo>,
    depth: Depth,
    /// The size of the blocks in the ring.
    ring_bytes: usize,
    stale: Vec<Place>,
    #[allow(clippy::vec_box, reason = "the boxes move to and from slots")]
    spare_blocks: Vec<Box<Bytes>>,
    spare_undos: Vec<Undo>,
}

impl Journal {
    /// A journal of empty regions, one for each image.
    pub fn new(images: impl IntoIterator<Item = Arc<Image>>, depth: Depth) -> Self {
        let regions = images.into_iter().map(|image| Region { image, len: 0, slots: Vec::new(), sum: 0 }).collect();
        Self {
            regions,
            open: Undo::default(),
            ring: VecDeque::new(),
            depth,
            ring_bytes: 0,
            stale: Vec::new(),
            spare_blocks: Vec::new(),
            spare_undos: Vec::new(),
        }
    }

    /// A journal whose only version is this one's latest.
    pub fn fork(&self, depth: Depth) -> Self {
        let mut twin = Self::new(self.regions.iter().map(|region| region.image.clone()), depth);
        for (number, region) in self.regions.iter().enumerate() {
            twin.resize(number, region.len);
            for (index, slot) in region.slots.iter().enumerate().take(region.len.div_ceil(BLOCK)) {
                twin.replace((number, index), slot.block.as_ref().map(|bytes| Box::new(Bytes(bytes.0))));
            }
        }
        twin.seal_as_first();
        twin
    }

    /// Notes a region's length. Blocks that it gains are taken to be the image's until recorded.
    pub fn resize(&mut self, region: usize, len: usize) {
        let old = mem::replace(&mut self.regions[region].len, len);
        if old == len {
            return;
        }
        self.open.lens.push((region, old));
        let end = old.max(len).div_ceil(BLOCK);
        if self.regions[region].slots.len() < end {
            self.regions[region].slots.resize_with(end, Slot::default);
        }
        for index in old.min(len) / BLOCK..end {
            let replaced = self.replace((region, index), None);
            self.open.blocks.push(((region, index), replaced));
        }
    }

    /// Compares one block of a region's live bytes with the shadow, and keeps it if it differs.
    /// The region must have their length. Returns whether it differed.
    #[inline]
    pub fn record(&mut self, place @ (_, index): Place, live: &[u8]) -> bool {
        if self.matches(place, live) {
            return false;
        }
        let (mut copy, live) =
            (self.spare_blocks.pop().unwrap_or_else(|| Box::new(Bytes([0; BLOCK]))), block_of(live, index));
        copy.0[..live.len()].copy_from_slice(live);
        let replaced = self.replace(place, Some(copy));
        self.open.blocks.push((place, replaced));
        true
    }

    /// Whether one block of a region's live bytes is as in the shadow.
    #[inline]
    pub fn matches(&self, place @ (_, index): Place, live: &[u8]) -> bool {
        self.block(place) == block_of(live, index)
    }

    /// Records a region's length and every block.
    pub fn record_all(&mut self, region: usize, live: &[u8]) {
        self.resize(region, live.len());
        for index in 0..live.len().div_ceil(BLOCK) {
            self.record((region, index), live);
        }
    }

    /// Makes what was recorded the latest version.
    pub fn seal(&mut self) {
        let next = self.spare_undos.pop().unwrap_or_default();
        self.ring_bytes += self.open.bytes();
        self.ring.push_back(mem::replace(&mut self.open, next));
        while self.ring.len() > self.depth.seals || self.ring_bytes > self.depth.bytes {
            self.forget_oldest();
        }
    }

    /// Makes what was recorded the only version.
    pub fn seal_as_first(&mut self) {
        self.open = Undo::default();
        self.ring.clear();
        self.ring_bytes = 0;
    }

    /// How many seals it can go back.
    pub fn retained(&self) -> usize {
        self.ring.len()
    }

    /// Goes back so many seals, and fills `touched` with the blocks that this changes, each once.
    pub fn rewind(&mut self, back: usize, touched: &mut Vec<Place>) {
        touched.clear();
        for _ in 0..back {
            let mut undo = self.ring.pop_back().expect("callers stay within `retained`");
            self.ring_bytes -= undo.bytes();
            while let Some((place, block)) = undo.blocks.pop() {
                let replaced = self.replace(place, block);
                self.spare_blocks.extend(replaced);
                if !mem::replace(&mut self.regions[place.0].slots[place.1].listed, true) {
                    touched.push(place);
                }
            }
            while let Some((region, len)) = undo.lens.pop() {
                self.regions[region].len = len;
            }
            self.spare_undos.push(undo);
        }
        touched.iter().for_each(|&(region, index)| self.regions[region].slots[index].listed = false);
    }

    /// A region's length in the latest version.
    pub fn len(&self, region: usize) -> usize {
        self.regions[region].len
    }

    /// Writes one block of the latest version into a region's live bytes, which have its length.
    pub fn restore(&self, place @ (_, index): Place, live: &mut [u8]) {
        let block = self.block(place);
        if !block.is_empty() {
            live[index * BLOCK..][..block.len()].copy_from_slice(block);
        }
    }

    /// The blocks of a region that may differ from its image.
    pub fn changed(&self, region: usize) -> impl Iterator<Item = Place> {
        let slots = self.regions[region].slots.iter().enumerate();
        slots.filter(|(_, slot)| slot.block.is_some()).map(move |(index, _)| (region, index))
    }

    /// A region's bytes so many seals ago.
    pub fn read(&self, back: usize, region: usize) -> Vec<u8> {
        let Region { image, slots, len, .. } = &self.regions[region];
        let len = self.old_lens(back).filter(|(of, _)| *of == region).last().map_or(*len, |(_, len)| len);
        let mut blocks: Vec<_> = slots.iter().map(|slot| &slot.block).collect();
        for ((of, index), block) in self.ring.iter().rev().take(back).flat_map(|undo| undo.blocks.iter().rev()) {
            if *of == region {
                blocks[*index] = block;
            }
        }
        let blocks: Vec<_> = blocks.iter().enumerate().map(|(index, block)| image.resolve(block, index, len)).collect();
        blocks.concat()
    }

    /// Every region's bytes so many seals ago.
    pub fn read_all(&self, back: usize) -> Vec<Vec<u8>> {
        (0..self.regions.len()).map(|region| self.read(back, region)).collect()
    }

    /// The hash of every region's length and bytes so many seals ago.
    pub fn checksum(&mut self, back: usize) -> u64 {
        let lens = self.lens(back);
        let Self { regions, ring, stale, .. } = self;
        // The oldest copy of each block that has changed since then. A stable sort keeps it first.
        let mut past: Vec<_> = ring.range(ring.len() - back..).flat_map(|undo| &undo.blocks).collect();
        past.sort_by_key(|(place, _)| *place);
        past.dedup_by_key(|(place, _)| *place);

        for (region, index) in stale.drain(..) {
            let Region { image, slots, sum, .. } = &mut regions[region];
            let slot = &mut slots[index];
            slot.stale = false;
            if past.binary_search_by_key(&(region, index), |(place, _)| *place).is_err() {
                let term = image.term(&slot.block, index, lens[region]);
                *sum = sum.wrapping_add(term).wrapping_sub(mem::replace(&mut slot.term, term));
            }
        }
        for &((region, index), ref block) in past {
            let Region { image, slots, sum, .. } = &mut regions[region];
            let term = image.term(block, index, lens[region]);
            *sum = sum.wrapping_add(term).wrapping_sub(mem::replace(&mut slots[index].term, term));
            slots[index].stale = true;
            stale.push((region, index));
        }
        let parts: Vec<[u64; 2]> = regions.iter().zip(lens).map(|(region, len)| [len as u64, region.sum]).collect();
        xxh3_64(bytemuck::cast_slice(&parts))
    }

    fn lens(&self, back: usize) -> Vec<usize> {
        let mut lens: Vec<_> = self.regions.iter().map(|region| region.len).collect();
        self.old_lens(back).for_each(|(region, len)| lens[region] = len);
        lens
    }

    /// The lengths that regions have had in so many seals, newest first.
    fn old_lens(&self, back: usize) -> impl Iterator<Item = (usize, usize)> {
        self.ring.iter().rev().take(back).flat_map(|undo| undo.lens.iter().rev().copied())
    }

    fn block(&self, (region, index): Place) -> &[u8] {
        let Region { image, slots, len, .. } = &self.regions[region];
        image.resolve(&slots[index].block, index, *len)
    }

    fn replace(&mut self, place @ (region, index): Place, block: Block) -> Block {
        let slot = &mut self.regions[region].slots[index];
        if !mem::replace(&mut slot.stale, true) {
            self.stale.push(place);
        }
        mem::replace(&mut slot.block, block)
    }

    fn forget_oldest(&mut self) {
        let Some(mut undo) = self.ring.pop_front() else { return };
        self.ring_bytes -= undo.bytes();
        // Keep about what the next seal will need, so that one busy frame does not hold memory for ever.
        self.spare_blocks.truncate(256);
        self.spare_blocks.extend(undo.blocks.drain(..).filter_map(|(_, block)| block));
        undo.lens.clear();
        self.spare_undos.push(undo);
    }
}

fn block_of(bytes: &[u8], index: usize) -> &[u8] {
    &bytes[index * BLOCK..bytes.len().min((index + 1) * BLOCK)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const DEPTH: usize = 5;

    #[derive(Clone, Debug)]
    enum Step {
        Change { region: usize, len: Option<usize>, writes: Vec<(usize, u8)> },
        Rewind(usize),
        Check(usize),
    }

    fn step() -> impl Strategy<Value = Step> {
        let len = prop_oneof![0..4 * BLOCK, (0..4usize).prop_map(|blocks| blocks * BLOCK)];
        let writes = prop::collection::vec((0..4 * BLOCK, 0..3u8), 0..4);
        prop_oneof![
            3 => (0..2usize, prop::option::of(len), writes).prop_map(|(region, len, writes)| Step::Change { region, len, writes }),
            1 => (0..=DEPTH).prop_map(Step::Rewind),
            2 => (0..=DEPTH).prop_map(Step::Check),
        ]
    }

    fn journal_of(regions: &[Vec<u8>], image: &[u8]) -> Journal {
        let mut journal = Journal::new(
            regions.iter().map(|_| Arc::new(Image::of(image))),
            Depth { seals: DEPTH, bytes: 150 * BLOCK },
        );
        regions.iter().enumerate().for_each(|(region, bytes)| journal.record_all(region, bytes));
        journal.seal_as_first();
        journal
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_agrees_with_whole_copies(steps in prop::collection::vec(step(), 1..40)) {
            let image = [[1; BLOCK], [0; BLOCK]].concat();
            let mut live = vec![image.clone(), Vec::new()];
            let mut journal = journal_of(&live, &image);
            let mut copies = vec![live.clone()];
            for step in steps {
                match step {
                    Step::Change { region, len, writes } => {
                        let bytes = &mut live[region];
                        bytes.resize(len.unwrap_or(bytes.len()), 0);
                        for (at, byte) in writes {
                            if let Some(place) = bytes.get_mut(at) {
                                *place = byte;
                            }
                        }
                        journal.record_all(region, bytes);
                        journal.seal();
                        copies.push(live.clone());
                    }
                    Step::Rewind(back) => {
                        let (back, mut touched) = (back.min(journal.retained()), Vec::new());
                        journal.rewind(back, &mut touched);
                        copies.truncate(copies.len() - back);
                        for place in touched {
                            live[place.0].resize(journal.len(place.0), 0xee);
                            journal.restore(place, &mut live[place.0]);
                        }
                        prop_assert!(Some(&live) == copies.last());
                    }
                    Step::Check(back) => {
                        let back = back.min(journal.retained());
                        let copy = &copies[copies.len() - 1 - back];
                        prop_assert!([journal.read(back, 0), journal.read(back, 1)] == copy[..]);
                        prop_assert_eq!(journal.checksum(back), journal_of(copy, &[]).checksum(0));
                    }
                }
            }
        }
    }

    #[test]
    fn the_checksum_sees_position_length_and_region() {
        let (a, b) = (vec![1; BLOCK], vec![2; BLOCK]);
        let states = [
            [[&a[..], &b].concat(), vec![]],
            [[&b[..], &a].concat(), vec![]],
            [[&a[..], &b, &[0]].concat(), vec![]],
            [vec![], [&a[..], &b].concat()],
        ];
        let sums: std::collections::HashSet<_> =
            states.iter().map(|state| journal_of(state, &[]).checksum(0)).collect();
        assert_eq!(sums.len(), states.len());
    }

    #[test]
    fn the_ring_holds_changed_blocks_only() {
        let mut live = vec![7; 100 * BLOCK];
        let mut journal = journal_of(std::slice::from_ref(&live), &[]);
        for frame in 0..20 {
            live[frame * BLOCK] = 0;
            journal.record_all(0, &live);
            journal.seal();
        }
        assert_eq!(journal.ring.iter().map(|undo| undo.blocks.len()).collect::<Vec<_>>(), [1; DEPTH]);

        // Two frames that change everything are more than it has room for.
        for byte in [1, 2] {
            journal.record_all(0, &vec![byte; live.len()]);
            journal.seal();
        }
        assert_eq!((journal.retained(), journal.read(1, 0)), (1, vec![1; live.len()]));
    }
}

//! Recent versions of some byte regions, kept as the blocks that changed.
//!
//! A region is a script's memory, its globals, or a list of the entity store. The journal holds a
//! shadow copy of each. [`record_all`](Journal::record_all) compares live bytes with the shadow and
//! updates it, and [`seal`](Journal::seal) ends a version. A ring holds what each version replaced:
//! the lines of a block that changed, or the block if most did.
//!
//! Blocks are hashed when a checksum is asked for, so frames that are rolled back first cost
//! nothing. While every version's checksum is asked for, blocks are hashed as they are recorded,
//! and so are read from memory only once.

mod block;
mod undo;

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use block::{Block, Bytes, LINE};
pub use block::{Image, ones};
use retick_runtime::marks::BLOCK;
use undo::{OldBlock, Undo, block_before, recent_changes};
use xxhash_rust::xxh3::xxh3_64;

/// The most blocks that are held for reuse, besides those of the version that was dropped last.
const MAX_SPARE_BLOCKS: usize = 256;

/// A column or an array is often rewritten from end to end. So once a few blocks in a row have
/// changed throughout, the rest of a stretch of blocks is copied without being compared.
const SAMPLED_BLOCKS: usize = 2;
const STRETCH: usize = 8;

/// Where a block is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub region: usize,
    /// The block's index in the region.
    pub index: usize,
}

/// How far back a journal reaches: so many seals, or fewer if they would take more than so many
/// bytes.
#[derive(Clone, Copy)]
pub struct Depth {
    pub seals: usize,
    pub bytes: usize,
}

/// The latest version of some regions, and how to get back to recent ones.
pub struct Journal {
    regions: Vec<Region>,
    /// What has been replaced since the last seal.
    open: Undo,
    /// What each retained version replaced, oldest first.
    ring: VecDeque<Undo>,
    depth: Depth,
    ring_bytes: usize,
    /// How often a slot has been given a block of its own. No more slots than this have one.
    blocks_given: usize,
    /// The blocks to hash at the next checksum.
    stale: Vec<Place>,
    /// Whether the latest version's checksum was asked for.
    asked_latest: bool,
    /// Whether that of the version before it was.
    asked_previous: bool,
    #[allow(clippy::vec_box, reason = "the boxes move to and from slots")]
    spare_blocks: Vec<Box<Bytes>>,
}

/// The shadow of one region.
struct Region {
    image: Arc<Image>,
    len: usize,
    /// These never shrink, so that every place in the ring stays valid.
    slots: Vec<Slot>,
    /// The wrapping sum of the slots' terms. A sum can be updated for one block alone.
    sum: u64,
}

/// The shadow of one block.
#[derive(Default)]
struct Slot {
    block: Block,
    /// What this block last added to the region's sum.
    term: u64,
    /// Whether `term` may not be that of `block`. Such slots are among those in `Journal::stale`.
    stale: bool,
    /// Whether the current rewind has listed it.
    listed: bool,
}

impl Region {
    fn set_term(&mut self, index: usize, term: u64) {
        let old = mem::replace(&mut self.slots[index].term, term);
        self.sum = self.sum.wrapping_add(term).wrapping_sub(old);
    }

    /// Hashes a block as it is now, for a region of this length.
    fn refresh(&mut self, index: usize, len: usize) {
        let term = self.image.term(self.slots[index].block.as_deref(), index, len);
        self.set_term(index, term);
        self.slots[index].stale = false;
    }
}

impl Journal {
    /// A journal of empty regions, one for each image.
    pub fn new(images: impl IntoIterator<Item = Arc<Image>>, depth: Depth) -> Self {
        let regions = images
            .into_iter()
            .map(|image| Region { image, len: 0, slots: Vec::new(), sum: 0 })
            .collect();
        Self {
            regions,
            open: Undo::default(),
            ring: VecDeque::new(),
            depth,
            ring_bytes: 0,
            blocks_given: 0,
            stale: Vec::new(),
            asked_latest: false,
            asked_previous: false,
            spare_blocks: Vec::new(),
        }
    }

    /// A journal whose only version is this one's latest.
    pub(crate) fn fork(&self, depth: Depth) -> Self {
        let mut copy = Self::new(self.regions.iter().map(|region| region.image.clone()), depth);
        copy.blocks_given = self.blocks_given;
        for (number, region) in self.regions.iter().enumerate() {
            copy.resize(number, region.len);
            for (index, slot) in region.slots.iter().enumerate().take(region.len.div_ceil(BLOCK)) {
                *copy.touch(Place { region: number, index }) =
                    slot.block.as_ref().map(|bytes| Box::new(Bytes(bytes.0)));
            }
        }
        copy.seal_as_first();
        copy
    }

    /// Notes a region's length. Blocks that it gains are taken to be the image's until recorded.
    pub(crate) fn resize(&mut self, region: usize, len: usize) {
        self.set_len(region, len, false);
    }

    /// Resets the blocks between the old length and the new to the image's. With `keeps_first`, the
    /// caller is about to record every block, so the first of them can keep its bytes. The ring
    /// then needs only its changed lines.
    fn set_len(&mut self, region: usize, len: usize, keeps_first: bool) {
        let old = mem::replace(&mut self.regions[region].len, len);
        if old == len {
            return;
        }
        self.open.lens.push((region, old));
        let end = old.max(len).div_ceil(BLOCK);
        if self.regions[region].slots.len() < end {
            self.regions[region].slots.resize_with(end, Slot::default);
        }
        for (nth, index) in (old.min(len) / BLOCK..end).enumerate() {
            let place = Place { region, index };
            let block = self.touch(place);
            let was = if keeps_first && nth == 0 && block.is_some() {
                // No line has changed, but its length has, so a rewind must still list the block.
                OldBlock::Lines(0)
            } else {
                OldBlock::Block(block.take())
            };
            self.open.push(place, was);
        }
    }

    /// Compares the live bytes of one block with the shadow, and keeps it if it differs.
    /// Returns whether nearly all of it has changed.
    #[inline]
    fn record(&mut self, place: Place, live: &[u8]) -> bool {
        block::differs(self.block(place), live) && self.record_change(place, live)
    }

    /// Most blocks are unchanged. With this out of line, the loop that compares them stays small.
    #[inline(never)]
    fn record_change(&mut self, place: Place, live: &[u8]) -> bool {
        let Some(bytes) = &mut self.regions[place.region].slots[place.index].block else {
            self.replace(place, live);
            return false;
        };
        let Some(mask) = bytes.differences(live) else {
            self.replace(place, live);
            return true;
        };
        let (own, _) = bytes.0.as_chunks_mut::<LINE>();
        let (lines, rest) = live.as_chunks::<LINE>();
        // One pass both saves each old line and writes the new one.
        self.open.lines.extend(ones(mask).map(|line| {
            let was = own[line];
            match lines.get(line) {
                Some(bytes) => own[line] = *bytes,
                // The region ends within this line.
                None => own[line][..rest.len()].copy_from_slice(rest),
            }
            was
        }));
        self.open.push(place, OldBlock::Lines(mask));
        self.note_change(place);
        false
    }

    /// Gives the shadow a copy of a block's live bytes, and saves the whole block that it had.
    fn replace(&mut self, place: Place, live: &[u8]) {
        let block = &mut self.regions[place.region].slots[place.index].block;
        self.blocks_given += usize::from(block.is_none());
        let mut copy = self.spare_blocks.pop().unwrap_or_else(|| Box::new(Bytes([0; BLOCK])));
        copy.0[..live.len()].copy_from_slice(live);
        self.open.push(place, OldBlock::Block(block.replace(copy)));
        self.note_change(place);
    }

    /// Hashes a block that has just changed, or leaves that to the next checksum.
    fn note_change(&mut self, place: Place) {
        if self.asked_latest && self.asked_previous {
            // This version's checksum will probably be wanted too, and the block is in the cache.
            let region = &mut self.regions[place.region];
            region.refresh(place.index, region.len);
        } else {
            self.touch(place);
        }
    }

    /// Records a region's length and every block.
    pub fn record_all(&mut self, region: usize, live: &[u8]) {
        self.set_len(region, live.len(), true);
        self.record_blocks(region, 0, live);
    }

    /// Records the live bytes of some blocks, from the `first` on. The region must be as long as
    /// the live one.
    pub(crate) fn record_blocks(&mut self, region: usize, first: usize, live: &[u8]) {
        // How many blocks in a row have changed throughout, or were taken to.
        let mut rewritten = 0;
        for (index, live) in (first..).zip(live.chunks(BLOCK)) {
            let place = Place { region, index };
            if rewritten % STRETCH >= SAMPLED_BLOCKS {
                self.replace(place, live);
                rewritten += 1;
            } else if self.record(place, live) {
                rewritten += 1;
            } else {
                rewritten = 0;
            }
        }
    }

    /// Makes what was recorded the latest version.
    pub fn seal(&mut self) {
        let undo = self.open.take_exact();
        self.ring_bytes += undo.bytes;
        self.ring.push_back(undo);
        self.asked_previous = self.asked_latest;
        self.asked_latest = false;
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

    /// About the most memory that the regions take: their live bytes, the shadow and the ring.
    pub fn footprint(&self) -> usize {
        let slots: usize = self.regions.iter().map(|region| region.slots.len()).sum();
        let live_bytes: usize = self.regions.iter().map(|region| region.len).sum();
        let blocks = self.blocks_given.min(slots) + self.spare_blocks.len();
        live_bytes + slots * size_of::<Slot>() + blocks * BLOCK + self.ring_bytes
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
            self.ring_bytes -= undo.bytes;
            // Newest first, since one version may have changed a block more than once.
            while let Some(([region, index], old)) = undo.changes.pop() {
                let place = Place { region: region as usize, index: index as usize };
                let first_line = undo.lines.len() - old.lines();
                let block = self.touch(place);
                match old {
                    OldBlock::Lines(mask) => {
                        if let Some(bytes) = block {
                            bytes.put_back(mask, &undo.lines[first_line..]);
                        }
                    }
                    OldBlock::Block(old) => {
                        let replaced = mem::replace(block, old);
                        self.spare_blocks.extend(replaced);
                    }
                }
                undo.lines.truncate(first_line);
                let slot = &mut self.regions[place.region].slots[place.index];
                if !slot.listed {
                    slot.listed = true;
                    touched.push(place);
                }
            }
            while let Some((region, len)) = undo.lens.pop() {
                self.regions[region].len = len;
            }
        }
        for &Place { region, index } in touched.iter() {
            self.regions[region].slots[index].listed = false;
        }
    }

    /// A region's length in the latest version.
    pub fn len(&self, region: usize) -> usize {
        self.regions[region].len
    }

    /// Writes one block of the latest version into a region's live bytes, which have its length.
    pub fn restore(&self, place: Place, live: &mut [u8]) {
        let block = self.block(place);
        // A rewind may list a block that is now past the region's end.
        if !block.is_empty() {
            live[place.index * BLOCK..][..block.len()].copy_from_slice(block);
        }
    }

    /// The blocks of a region that may differ from its image.
    pub(crate) fn changed(&self, region: usize) -> impl Iterator<Item = Place> {
        let slots = self.regions[region].slots.iter().enumerate();
        slots
            .filter(|(_, slot)| slot.block.is_some())
            .map(move |(index, _)| Place { region, index })
    }

    /// A region's bytes so many seals ago.
    pub fn read(&self, back: usize, region: usize) -> Vec<u8> {
        let Region { image, slots, len, .. } = &self.regions[region];
        let len =
            self.old_lens(back).filter(|(of, _)| *of == region).last().map_or(*len, |(_, len)| len);
        let mut bytes = Vec::with_capacity(len);
        for (index, slot) in slots.iter().enumerate() {
            bytes.extend_from_slice(image.resolve(slot.block.as_deref(), index, len));
        }
        // That is the latest version. The blocks that have changed since are overwritten.
        let recent = recent_changes(&self.ring, back, |of| of == region);
        let mut scratch = Bytes([0; BLOCK]);
        for changes in recent.chunk_by(|a, b| a.place == b.place) {
            let index = changes[0].place.index;
            let old = block_before(changes, &slots[index].block, &mut scratch);
            let old = image.resolve(old, index, len);
            bytes[len.min(index * BLOCK)..][..old.len()].copy_from_slice(old);
        }
        bytes
    }

    /// Every region's bytes so many seals ago.
    pub fn read_all(&self, back: usize) -> Vec<Vec<u8>> {
        (0..self.regions.len()).map(|region| self.read(back, region)).collect()
    }

    /// The hash of every region's length and bytes so many seals ago.
    pub fn checksum(&mut self, back: usize) -> u64 {
        let lens = self.lens(back);
        self.asked_latest |= back == 0;
        let Self { regions, ring, stale, .. } = self;
        let recent = recent_changes(ring, back, |_| true);
        let mut scratch = Bytes([0; BLOCK]);
        // A block that has not changed since that version is hashed as it is now.
        for place in stale.drain(..) {
            let Place { region, index } = place;
            if regions[region].slots[index].stale
                && recent.binary_search_by_key(&place, |change| change.place).is_err()
            {
                regions[region].refresh(index, lens[region]);
            }
        }
        // The others are hashed as they were. Their terms then differ from the shadow, so they are
        // marked stale for the next checksum.
        for changes in recent.chunk_by(|a, b| a.place == b.place) {
            let place = changes[0].place;
            let region = &mut regions[place.region];
            let old = block_before(changes, &region.slots[place.index].block, &mut scratch);
            let term = region.image.term(old, place.index, lens[place.region]);
            region.set_term(place.index, term);
            region.slots[place.index].stale = true;
            stale.push(place);
        }
        let parts: Vec<[u64; 2]> =
            regions.iter().zip(lens).map(|(region, len)| [len as u64, region.sum]).collect();
        xxh3_64(bytemuck::cast_slice(&parts))
    }

    /// Every region's length so many seals ago.
    fn lens(&self, back: usize) -> Vec<usize> {
        let mut lens: Vec<_> = self.regions.iter().map(|region| region.len).collect();
        for (region, len) in self.old_lens(back) {
            lens[region] = len;
        }
        lens
    }

    /// The lengths that regions have had in so many seals, newest first.
    fn old_lens(&self, back: usize) -> impl Iterator<Item = (usize, usize)> {
        self.ring.iter().rev().take(back).flat_map(|undo| undo.lens.iter().rev().copied())
    }

    /// The bytes of a block in the latest version.
    #[inline]
    pub(crate) fn block(&self, place: Place) -> &[u8] {
        let Place { region, index } = place;
        let Region { image, slots, len, .. } = &self.regions[region];
        image.resolve(slots[index].block.as_deref(), index, *len)
    }

    /// Borrows a block for changing, and marks its hash as stale.
    fn touch(&mut self, place: Place) -> &mut Block {
        let slot = &mut self.regions[place.region].slots[place.index];
        if !slot.stale {
            slot.stale = true;
            self.stale.push(place);
        }
        &mut slot.block
    }

    fn forget_oldest(&mut self) {
        let Some(undo) = self.ring.pop_front() else { return };
        self.ring_bytes -= undo.bytes;
        // Keep about what the next seal will need, so that one busy frame does not hold memory for
        // ever.
        self.spare_blocks.truncate(MAX_SPARE_BLOCKS);
        for (_, old) in undo.changes {
            if let OldBlock::Block(Some(bytes)) = old {
                self.spare_blocks.push(bytes);
            }
        }
    }
}

#[cfg(test)]
mod tests;

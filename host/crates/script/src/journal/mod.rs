//! Recent versions of some byte regions, kept as the blocks that changed.
//!
//! The journal holds a shadow of each region as of the last [`seal`](Journal::seal), and a ring of
//! what each seal replaced: the lines of a block that changed, or the block if most did. It never
//! sees live memory except through [`record`](Journal::record). Blocks are hashed when a checksum
//! is asked for, so frames that are rolled back first cost nothing. While every version's is asked
//! for, they are hashed as they are recorded, and so are read from memory only once.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, LazyLock};

use twox_hash::XxHash3_64;
use xxhash_rust::xxh3::xxh3_64;

/// The unit of storing and hashing, whatever the system's page size. Most writes are small, so a
/// quarter of a page is cheaper than a whole one.
pub const BLOCK: usize = 1024;

/// The part of a block that one bit of a `u64` stands for.
const LINE: usize = BLOCK / 64;
type Line = [u8; LINE];

static ZEROS: [u8; BLOCK] = [0; BLOCK];
static ZEROS_HASH: LazyLock<u64> = LazyLock::new(|| xxh3_64(&ZEROS));

/// Aligned to a cache line, which makes comparing and copying faster.
#[repr(align(64))]
struct Bytes([u8; BLOCK]);

impl Bytes {
    /// A bit for each line that differs, unless a sample says that nearly all do.
    fn differences(&self, live: &[u8]) -> Option<u64> {
        let own = self.0.as_chunks::<LINE>().0;
        let (lines, rest) = live.as_chunks::<LINE>();
        if live.len() == BLOCK
            && [0, 13, 26, 39, 52, 63].iter().all(|&line| own[line] != lines[line])
        {
            return None;
        }
        // Forwards, which is the way that the processor fetches ahead.
        let mask = own
            .iter()
            .zip(lines)
            .fold(0, |mask, (own, live)| mask >> 1 | u64::from(own != live) << 63);
        let last = !rest.is_empty() && !own[lines.len()].starts_with(rest);
        Some(
            mask.unbounded_shr(64 - lines.len() as u32)
                | u64::from(last).unbounded_shl(lines.len() as u32),
        )
    }

    fn put_back(&mut self, mask: u64, lines: &[Line]) {
        for (line, bytes) in ones(mask).zip(lines) {
            self.0.as_chunks_mut().0[line] = *bytes;
        }
    }
}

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

    pub(crate) fn len(&self) -> usize {
        self.blocks.len() * BLOCK
    }

    fn block(&self, index: usize) -> Option<&(Box<[u8]>, u64)> {
        self.blocks.get(index)?.as_ref()
    }

    /// The bytes that a block stands for in a region of this length.
    fn resolve<'a>(&'a self, block: Option<&'a Bytes>, index: usize, len: usize) -> &'a [u8] {
        let bytes = block
            .map(|bytes| &bytes.0[..])
            .or(self.block(index).map(|(bytes, _)| &**bytes))
            .unwrap_or(&ZEROS);
        &bytes[..len.saturating_sub(index * BLOCK).min(bytes.len())]
    }

    /// A block's share of its region's hash, which depends on its position.
    fn term(&self, block: Option<&Bytes>, index: usize, len: usize) -> u64 {
        let hash = match (block, self.resolve(block, index, len)) {
            (_, []) => return 0,
            (None, bytes) if bytes.len() == BLOCK => {
                self.block(index).map_or(*ZEROS_HASH, |(_, hash)| *hash)
            }
            // The same hash, with the widest instructions that the processor turns out to have.
            (_, bytes) => XxHash3_64::oneshot(bytes),
        };
        xxh3_64(bytemuck::bytes_of(&[hash, index as u64]))
    }
}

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

struct Region {
    image: Arc<Image>,
    len: usize,
    slots: Vec<Slot>,
    sum: u64,
}

impl Region {
    fn set_term(&mut self, index: usize, term: u64) {
        self.sum = self
            .sum
            .wrapping_add(term)
            .wrapping_sub(mem::replace(&mut self.slots[index].term, term));
    }

    /// Hashes a block as it is now, for a region of this length.
    fn refresh(&mut self, index: usize, len: usize) {
        self.set_term(index, self.image.term(self.slots[index].block.as_deref(), index, len));
        self.slots[index].stale = false;
    }
}

/// A block's place: its region, and its index there.
pub type Place = (usize, usize);

/// How a block was before a change.
enum OldBlock {
    Block(Block),
    /// It differed in these lines, and was not the image's.
    Lines(u64),
}

/// What one seal replaced, in the order that it happened.
#[derive(Default)]
struct Undo {
    /// Each with its place, in half the room.
    changes: Vec<([u32; 2], OldBlock)>,
    lines: Vec<Line>,
    lens: Vec<(usize, usize)>,
    /// The size of the changes, with their blocks and lines.
    bytes: usize,
}

/// A change with its place and its lines.
type Change<'a> = (Place, &'a OldBlock, &'a [Line]);

impl Undo {
    fn push(&mut self, (region, index): Place, was: OldBlock) {
        let block_bytes = if let OldBlock::Block(Some(_)) = was { BLOCK } else { 0 };
        self.bytes += size_of::<([u32; 2], OldBlock)>() + was.lines() * LINE + block_bytes;
        self.changes.push(([region as u32, index as u32], was));
    }

    fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.changes.iter().scan(&self.lines[..], |rest, ([region, index], was)| {
            Some(((*region as usize, *index as usize), was, rest.split_off(..was.lines())?))
        })
    }
}

impl OldBlock {
    fn lines(&self) -> usize {
        if let Self::Lines(mask) = self { mask.count_ones() as usize } else { 0 }
    }
}

/// How far back a journal reaches: so many seals, or fewer if they would take more than so many
/// bytes.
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
    ring_bytes: usize,
    /// How often a slot has been given a block of its own. No more slots than this have one.
    blocks_given: usize,
    stale: Vec<Place>,
    /// Whether the latest version's checksum was asked for, and whether that of the one before was.
    asked: [bool; 2],
    #[allow(clippy::vec_box, reason = "the boxes move to and from slots")]
    spare_blocks: Vec<Box<Bytes>>,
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
            asked: [false; 2],
            spare_blocks: Vec::new(),
        }
    }

    /// A journal whose only version is this one's latest.
    pub fn fork(&self, depth: Depth) -> Self {
        let mut twin = Self::new(self.regions.iter().map(|region| region.image.clone()), depth);
        twin.blocks_given = self.blocks_given;
        for (number, region) in self.regions.iter().enumerate() {
            twin.resize(number, region.len);
            for (index, slot) in region.slots.iter().enumerate().take(region.len.div_ceil(BLOCK)) {
                *twin.touch((number, index)) =
                    slot.block.as_ref().map(|bytes| Box::new(Bytes(bytes.0)));
            }
        }
        twin.seal_as_first();
        twin
    }

    /// Notes a region's length. Blocks that it gains are taken to be the image's until recorded.
    pub fn resize(&mut self, region: usize, len: usize) {
        self.set_len(region, len, false);
    }

    /// If every block is about to be recorded, the first that is affected can stay, and then
    /// changes only in part.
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
            let block = self.touch((region, index));
            let was = if keeps_first && nth == 0 && block.is_some() {
                OldBlock::Lines(0)
            } else {
                OldBlock::Block(block.take())
            };
            self.open.push((region, index), was);
        }
    }

    /// Compares one block of a region's live bytes with the shadow, and keeps it if it differs.
    /// The region must have their length. Returns whether it differed.
    #[inline]
    pub fn record(&mut self, place @ (_, index): Place, live: &[u8]) -> bool {
        if self.matches(place, live) {
            return false;
        }
        self.keep(place, block_of(live, index));
        if self.asked == [true; 2] {
            let region = &mut self.regions[place.0];
            region.refresh(index, region.len);
        } else {
            self.touch(place);
        }
        true
    }

    fn keep(&mut self, place @ (region, index): Place, live: &[u8]) {
        let block = &mut self.regions[region].slots[index].block;
        if let Some(bytes) = block
            && let Some(mask) = bytes.differences(live)
        {
            let own = bytes.0.as_chunks_mut::<LINE>().0;
            let (lines, rest) = live.as_chunks::<LINE>();
            self.open.lines.extend(ones(mask).map(|line| {
                let was = own[line];
                match lines.get(line) {
                    Some(bytes) => own[line] = *bytes,
                    None => own[line][..rest.len()].copy_from_slice(rest),
                }
                was
            }));
            return self.open.push(place, OldBlock::Lines(mask));
        }
        self.blocks_given += usize::from(block.is_none());
        let mut copy = self.spare_blocks.pop().unwrap_or_else(|| Box::new(Bytes([0; BLOCK])));
        copy.0[..live.len()].copy_from_slice(live);
        self.open.push(place, OldBlock::Block(block.replace(copy)));
    }

    /// Whether one block of a region's live bytes is as in the shadow.
    #[inline]
    pub fn matches(&self, place @ (_, index): Place, live: &[u8]) -> bool {
        self.block(place) == block_of(live, index)
    }

    /// Records a region's length and every block.
    pub fn record_all(&mut self, region: usize, live: &[u8]) {
        self.set_len(region, live.len(), true);
        for index in 0..live.len().div_ceil(BLOCK) {
            self.record((region, index), live);
        }
    }

    /// Makes what was recorded the latest version.
    pub fn seal(&mut self) {
        // A ring is most of a match's memory, so each list gets just the room that it needs.
        let Undo { changes, lines, lens, bytes } = &mut self.open;
        let undo = Undo {
            changes: exact(changes),
            lines: exact(lines),
            lens: exact(lens),
            bytes: mem::take(bytes),
        };
        self.ring_bytes += undo.bytes;
        self.ring.push_back(undo);
        self.asked = [false, self.asked[0]];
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
            while let Some(([region, index], was)) = undo.changes.pop() {
                let place = (region as usize, index as usize);
                let rest = undo.lines.len() - was.lines();
                match (was, self.touch(place)) {
                    (OldBlock::Lines(mask), block) => {
                        for it in block.iter_mut() {
                            it.put_back(mask, &undo.lines[rest..]);
                        }
                    }
                    (OldBlock::Block(old), block) => {
                        let replaced = mem::replace(block, old);
                        self.spare_blocks.extend(replaced);
                    }
                }
                undo.lines.truncate(rest);
                if !mem::replace(&mut self.regions[place.0].slots[place.1].listed, true) {
                    touched.push(place);
                }
            }
            while let Some((region, len)) = undo.lens.pop() {
                self.regions[region].len = len;
            }
        }
        for &(region, index) in touched.iter() {
            self.regions[region].slots[index].listed = false;
        }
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
        let len =
            self.old_lens(back).filter(|(of, _)| *of == region).last().map_or(*len, |(_, len)| len);
        let mut bytes = Vec::with_capacity(len);
        for (index, slot) in slots.iter().enumerate() {
            bytes.extend_from_slice(image.resolve(slot.block.as_deref(), index, len));
        }
        let past = past(&self.ring, back, |of| of == region);
        let mut scratch = Bytes([0; BLOCK]);
        for changes in past.chunk_by(|a, b| a.0 == b.0) {
            let index = changes[0].0.1;
            let old = image.resolve(before(changes, &slots[index].block, &mut scratch), index, len);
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
        let Self { regions, ring, stale, asked, .. } = self;
        asked[0] |= back == 0;
        let past = past(ring, back, |_| true);
        let mut scratch = Bytes([0; BLOCK]);
        for place @ (region, index) in stale.drain(..) {
            if regions[region].slots[index].stale
                && past.binary_search_by_key(&place, |(place, ..)| *place).is_err()
            {
                regions[region].refresh(index, lens[region]);
            }
        }
        for changes in past.chunk_by(|a, b| a.0 == b.0) {
            let place @ (number, index) = changes[0].0;
            let region = &mut regions[number];
            let old = before(changes, &region.slots[index].block, &mut scratch);
            region.set_term(index, region.image.term(old, index, lens[number]));
            region.slots[index].stale = true;
            stale.push(place);
        }
        let parts: Vec<[u64; 2]> =
            regions.iter().zip(lens).map(|(region, len)| [len as u64, region.sum]).collect();
        xxh3_64(bytemuck::cast_slice(&parts))
    }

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

    fn block(&self, (region, index): Place) -> &[u8] {
        let Region { image, slots, len, .. } = &self.regions[region];
        image.resolve(slots[index].block.as_deref(), index, *len)
    }

    /// A block that is about to change.
    fn touch(&mut self, place @ (region, index): Place) -> &mut Block {
        let slot = &mut self.regions[region].slots[index];
        if !mem::replace(&mut slot.stale, true) {
            self.stale.push(place);
        }
        &mut slot.block
    }

    fn forget_oldest(&mut self) {
        let Some(undo) = self.ring.pop_front() else { return };
        self.ring_bytes -= undo.bytes;
        // Keep about what the next seal will need, so that one busy frame does not hold memory for
        // ever.
        self.spare_blocks.truncate(256);
        let blocks = undo
            .changes
            .into_iter()
            .filter_map(|(_, was)| if let OldBlock::Block(old) = was { old } else { None });
        self.spare_blocks.extend(blocks);
    }
}

/// The changes of so many seals to some regions, by place and then oldest first.
fn past(ring: &VecDeque<Undo>, back: usize, is_wanted: impl Fn(usize) -> bool) -> Vec<Change<'_>> {
    let all = ring.range(ring.len() - back..).flat_map(Undo::changes);
    let mut past: Vec<_> = all.filter(|((region, _), ..)| is_wanted(*region)).collect();
    past.sort_by_key(|(place, ..)| *place);
    past
}

/// A block as it was before these changes, which are all that it has had since.
fn before<'a>(changes: &[Change<'a>], now: &'a Block, scratch: &'a mut Bytes) -> Option<&'a Bytes> {
    let whole = |(nth, (_, was, _)): (_, &Change<'a>)| {
        if let OldBlock::Block(old) = was { Some((nth, old)) } else { None }
    };
    let (partial, block) =
        changes.iter().enumerate().find_map(whole).unwrap_or((changes.len(), now));
    if partial == 0 {
        return block.as_deref();
    }
    scratch.0 = block.as_ref()?.0;
    for (_, was, lines) in changes[..partial].iter().rev() {
        if let OldBlock::Lines(mask) = was {
            scratch.put_back(*mask, lines);
        }
    }
    Some(scratch)
}

/// The positions of the bits that are set.
fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    (0..mask.count_ones()).map(move |_| {
        let lowest = mask.trailing_zeros() as usize;
        mask &= mask - 1;
        lowest
    })
}

/// Empties a list, which keeps its room, into one that has none to spare.
fn exact<T>(list: &mut Vec<T>) -> Vec<T> {
    let mut exact = Vec::with_capacity(list.len());
    exact.append(list);
    exact
}

fn block_of(bytes: &[u8], index: usize) -> &[u8] {
    &bytes[index * BLOCK..bytes.len().min((index + 1) * BLOCK)]
}

#[cfg(test)]
mod tests;

//! Reading a save, loading it into a match of a fake script, and playing on from it.
//!
//! A save has several layers of hashes and compression. The first byte says how many of them the
//! target adds, so that the fuzzer's bytes reach what is under each.

use std::sync::{Arc, LazyLock};

use retick_core::content::ContentHash;
use retick_core::log::{Checksum, Entry, Frame, LeaveReason, SaveNumber, Seat};
use retick_script::journal::{Depth, Journal};
use retick_sim::{Match, Save};
use wit_component::StringEncoding;
use xxhash_rust::xxh3::xxh3_64;

use crate::game::{self, Game};
use crate::guest::{self, Image, Move};
use crate::input::{self, compress, encode};

/// A whole file.
const RAW: u8 = 0;
/// What follows a save's header and hash.
const SAVE_BODY: u8 = 1;
/// What follows the header and hash of its snapshot.
const SNAPSHOT_BODY: u8 = 2;
/// The parts of its snapshot, before compression.
const PARTS: u8 = 3;
/// The launch, the script's memory and globals, and then each of the host's regions. The snapshot
/// gets their checksum, so the state is loaded if it passes for valid.
const REGIONS: u8 = 4;

const SAVE_HEADER: &[u8] = b"RetickSv\x01\0\0\0";
const SNAPSHOT_HEADER: &[u8] = b"RetickSn\x01\0\0\0";
/// A header, and the hash after it.
const SEAL_BYTES: usize = 20;

static GAME: LazyLock<Game> = LazyLock::new(|| Game::full(StringEncoding::UTF8));
static MOVES: LazyLock<Vec<Move>> = LazyLock::new(game::busy_frame);
static MEMORY: LazyLock<Vec<u8>> = LazyLock::new(|| Image::new(StringEncoding::UTF8).bytes);

pub fn run(input: &[u8]) {
    load(input);
}

/// Returns `None` if the save is refused.
fn load(input: &[u8]) -> Option<()> {
    let save = Save::from_bytes(&wrap(input)?).ok()?;
    guest::play(&[]);
    let mut game = GAME.start(save.launch())?;
    game.load_save(&save).ok()?;

    // Frames assume much of the state, so they are what finds a gap in its validation.
    let loaded_at = game.frame();
    step(&mut game, Vec::new());
    step(&mut game, vec![Entry::Leave { seat: Seat(0), reason: LeaveReason::Quit }]);
    step(&mut game, vec![Entry::Fault { script: 0 }]);
    game.columns_at(loaded_at).unwrap();
    game.rewind(loaded_at).unwrap();
    assert_eq!(game.checksum(loaded_at).unwrap(), save.snapshot().checksum());
    Some(())
}

fn step(game: &mut Match, entries: Vec<Entry>) {
    guest::play(&MOVES);
    game.step(&game::log(game, entries)).unwrap();
}

/// The file that an input stands for.
fn wrap(input: &[u8]) -> Option<Vec<u8>> {
    let (&mode, rest) = input.split_first()?;
    match mode {
        RAW => Some(rest.into()),
        SAVE_BODY => Some(seal(SAVE_HEADER, rest)),
        SNAPSHOT_BODY => Some(save_file(&GAME.launch.file(), rest)),
        PARTS => {
            let launch = GAME.launch.file();
            Some(save_file(&launch, &snapshot_body(&launch, Checksum(0), &input::split(rest))))
        }
        REGIONS => wrap_regions(&input::split(rest)),
        _ => None,
    }
}

fn wrap_regions(parts: &[&[u8]]) -> Option<Vec<u8>> {
    let [launch, memory_len, globals, host @ ..] = parts else { return None };
    // The host never looks into a script's memory, so the fuzzer chooses only its length.
    let mut memory = MEMORY.clone();
    memory.resize(postcard::from_bytes::<usize>(memory_len).ok()?.min(1 << 19), 0);
    let script = [&memory[..], globals];

    let checksums = [checksum(host), checksum(&script)];
    let checksum = Checksum(xxh3_64(bytemuck::bytes_of(&checksums)));
    let body = snapshot_body(launch, checksum, &[&join_regions(host), &join_regions(&script)]);
    Some(save_file(launch, &body))
}

/// The checksum of one part of a snapshot.
fn checksum(regions: &[&[u8]]) -> u64 {
    let images = regions.iter().map(|_| Arc::default());
    let mut journal = Journal::new(images, Depth { seals: 1, bytes: 1 << 30 });
    for (index, region) in regions.iter().enumerate() {
        journal.record_all(index, region);
    }
    journal.seal_as_first();
    journal.checksum(0)
}

fn join_regions(regions: &[&[u8]]) -> Vec<u8> {
    let mut part = Vec::new();
    for region in regions {
        part.extend((region.len() as u32).to_le_bytes());
        part.extend(*region);
    }
    part
}

fn split_regions(mut part: &[u8]) -> Vec<Vec<u8>> {
    let mut regions = Vec::new();
    while let Some((len, rest)) = part.split_first_chunk() {
        let (region, rest) = rest.split_at(u32::from_le_bytes(*len) as usize);
        regions.push(region.into());
        part = rest;
    }
    regions
}

fn snapshot_body(launch: &[u8], checksum: Checksum, parts: &[&[u8]]) -> Vec<u8> {
    let parts: Vec<_> = parts.iter().map(|part| compress(part)).collect();
    encode(&(ContentHash::of(launch), Frame(0), checksum, parts))
}

fn save_file(launch: &[u8], snapshot_body: &[u8]) -> Vec<u8> {
    let is_timed = false;
    let tick = 0u32;
    let snapshot = seal(SNAPSHOT_HEADER, snapshot_body);
    let native = Vec::<u8>::new();
    seal(SAVE_HEADER, &encode(&(SaveNumber(1), is_timed, tick, launch, snapshot, native)))
}

fn seal(header: &[u8], body: &[u8]) -> Vec<u8> {
    [header, &xxh3_64(body).to_le_bytes(), body].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    let mut game = GAME.start(&GAME.launch).unwrap();
    for _ in 0..4 {
        seeds.extend(seeds_of(&Save::take(&mut game, SaveNumber(1)).unwrap()));
        step(&mut game, Vec::new());
    }
    // If `wrap` no longer fitted the format, every input would stop at the first check.
    for seed in seeds.iter().filter(|seed| seed[0] != PARTS) {
        assert!(load(seed).is_some(), "a seed of mode {} is refused", seed[0]);
    }
    seeds
}

/// One save in each mode.
fn seeds_of(save: &Save) -> Vec<Vec<u8>> {
    let snapshot = save.snapshot().to_bytes().split_off(SEAL_BYTES);
    let (.., parts): (ContentHash, Frame, Checksum, Vec<&[u8]>) =
        postcard::from_bytes(&snapshot).unwrap();
    let parts: Vec<_> = parts.into_iter().map(|part| zstd::decode_all(part).unwrap()).collect();
    let [memory, globals] = split_regions(&parts[1]).try_into().unwrap();
    let mut regions = vec![save.launch().file(), encode(&memory.len()), globals];
    regions.extend(split_regions(&parts[0]));
    vec![
        input::with_mode(RAW, &save.to_bytes()),
        input::with_mode(SAVE_BODY, &save.to_bytes()[SEAL_BYTES..]),
        input::with_mode(SAVE_BODY, &save.export(&GAME.content).unwrap()[SEAL_BYTES..]),
        input::with_mode(SNAPSHOT_BODY, &snapshot),
        input::with_mode(PARTS, &input::join(&parts)),
        input::with_mode(REGIONS, &input::join(&regions)),
    ]
}

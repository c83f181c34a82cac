//! Reading a recording, and replaying its first frames on a fake script.
//!
//! The first byte says whether the rest is a whole file, or the contents of its chunks.

use std::sync::LazyLock;

use retick_core::content::ContentHash;
use retick_core::log::{Checksum, Entry, FrameLog, LeaveReason, SaveNumber, Seat};
use retick_sim::{Launch, Match, Recorder, Recording, Replayer, Swap};
use wit_component::StringEncoding;
use xxhash_rust::xxh3::xxh3_64;

use crate::game::{self, Game};
use crate::guest::{self, Move};
use crate::input::{self, compress, encode};

const RAW: u8 = 0;
/// The parts are the launch, the launch of a swap, and then the frames of each chunk.
const CHUNKS: u8 = 1;

const HEADER: &[u8] = b"RetickRc\x01\0\0\0";
const MAX_FRAMES: usize = 12;

struct Fixture {
    game: Game,
    swap: Swap,
    /// The chunk for each file of the game, as compressing them each time would be slow.
    file_chunks: Vec<(ContentHash, Vec<u8>)>,
    swap_script_chunk: Vec<u8>,
    moves: Vec<Move>,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let game = Game::full(StringEncoding::UTF8);
    let swap = game.swap(StringEncoding::UTF8);
    let file_chunk = |hash| (hash, chunk(&compress(game.content.get(hash).unwrap())));
    let file_chunks = game.launch.content().into_iter().map(file_chunk).collect();
    let swap_script = swap.content().get(swap.launch().scripts[0].hash.0).unwrap();
    let swap_script_chunk = swap_chunk(swap_script);
    Fixture { game, swap, file_chunks, swap_script_chunk, moves: game::busy_frame() }
});

pub fn run(input: &[u8]) {
    match input {
        [RAW, file @ ..] => _ = replay(file),
        [CHUNKS, parts @ ..] => _ = replay(&wrap(&input::split(parts))),
        _ => {}
    }
}

/// Returns how many frames ran, unless it met an error.
fn replay(file: &[u8]) -> Option<usize> {
    _ = Recording::read_launch(file);
    let recording = Recording::read(file).ok()?;
    assert!(recording.sound_bytes() <= file.len() as u64);
    let mut replayer = Replayer::new(&recording).ok()?;
    let engine = &FIXTURE.game.engine;
    guest::play(&[]);
    let game = Match::new(engine, recording.launch(), recording.content(), game::options());
    let mut game = game.ok()?;
    let mut frames = 0;
    // A wrong checksum would end a real replay. Going on tries more of the log.
    for (log, _) in recording.frames().flatten().take(MAX_FRAMES) {
        guest::play(&FIXTURE.moves);
        replayer.step(&mut game, &log).ok()?;
        game.checksum(game.frame()).unwrap();
        frames += 1;
    }
    Some(frames)
}

/// A recording of these parts, with the compression, hashes and files that the fuzzer cannot make.
fn wrap(parts: &[&[u8]]) -> Vec<u8> {
    let [launch, swap_launch, frames @ ..] = parts else { return Vec::new() };
    let mut file = [HEADER, &chunk(&compress(launch))].concat();
    let wanted = postcard::from_bytes(launch).map(|launch: Launch| launch.content());
    for (hash, chunk) in &FIXTURE.file_chunks {
        if wanted.as_ref().is_ok_and(|wanted| wanted.contains(hash)) {
            file.extend(chunk);
        }
    }
    if !swap_launch.is_empty() {
        file.extend(&FIXTURE.swap_script_chunk);
        file.extend(swap_chunk(swap_launch));
    }
    for frames in frames {
        file.extend(chunk(&compress(&name_swap(frames, swap_launch))));
    }
    file
}

/// Has the entries that name the fixture's swap name the fuzzer's version of it instead.
fn name_swap(frames: &[u8], swap_launch: &[u8]) -> Vec<u8> {
    let old = encode(&FIXTURE.swap.ruleset.hash);
    let mut frames = frames.to_vec();
    if let Some(start) = frames.windows(old.len()).position(|window| window == old) {
        frames[start..][..old.len()].copy_from_slice(&encode(&ContentHash::of(swap_launch)));
    }
    frames
}

fn swap_chunk(file: &[u8]) -> Vec<u8> {
    chunk(&[b"F", &compress(file)[..]].concat())
}

fn chunk(data: &[u8]) -> Vec<u8> {
    let len = (data.len() as u32).to_le_bytes();
    let len_hash = (xxh3_64(&len) as u32).to_le_bytes();
    [&len[..], &len_hash, &xxh3_64(data).to_le_bytes(), data].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let Fixture { game, swap, .. } = &*FIXTURE;
    let number = SaveNumber(1);
    let save = Entry::Save { number, timed: false };
    let load = Entry::Load { number, people: vec![Some("Ada".into()), None] };
    let leave = Entry::Leave { seat: Seat(0), reason: LeaveReason::Lost };
    let join = Entry::Join { seat: Seat(2), name: "Zoë".into() };
    let stories = [
        vec![vec![]],
        vec![vec![join], vec![leave], vec![Entry::Fault { script: 0 }]],
        vec![vec![], vec![save.clone()], vec![load.clone()]],
        vec![vec![save], vec![swap.entry(), Entry::Reset { script: 1 }], vec![], vec![load]],
    ];

    let mut seeds = Vec::new();
    let started = game.start(&game.launch).unwrap();
    for story in stories {
        let logs: Vec<FrameLog> =
            story.into_iter().map(|entries| game::log(&started, entries)).collect();
        let swaps = logs.iter().any(|log| log.swaps().is_some());
        let swap_launch = if swaps { swap.launch().file() } else { Vec::new() };
        let frames = logs.iter().flat_map(|log| encode(&(log, [0u8; 8]))).collect();
        let parts = input::join(&[game.launch.file(), swap_launch, frames, Vec::new()]);
        // If `wrap` no longer fitted the format, every input would stop at the first check.
        assert_eq!(replay(&wrap(&input::split(&parts))), Some(logs.len()));
        seeds.push(input::with_mode(CHUNKS, &parts));
        seeds.push(input::with_mode(RAW, &record(&logs)));
    }
    seeds
}

fn record(logs: &[FrameLog]) -> Vec<u8> {
    let Fixture { game, swap, .. } = &*FIXTURE;
    let mut recorder = Recorder::new(Vec::new(), &game.launch, &game.content).unwrap();
    for log in logs {
        if log.swaps().is_some() {
            recorder.attach(swap).unwrap();
        }
        recorder.record(log, Checksum(0)).unwrap();
    }
    recorder.finish().unwrap()
}

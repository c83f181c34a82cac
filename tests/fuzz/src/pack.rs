//! Unpacking a pack, and reading its manifest, its maps and its variant files.
//!
//! The first byte says whether the rest is a whole pack, a tar archive, or paths and files.

use std::fs;
use std::sync::LazyLock;

use retick_library::Library;
use retick_library::files::{File, Files, Key, Role};
use retick_library::pack::Pack;
use retick_script::Engine;
use retick_sim::Map;
use wit_component::StringEncoding;

use crate::components::{self, SMALL};
use crate::input::{self, compress};
use crate::{game, in_repository};

const RAW: u8 = 0;
/// The target gives each header in the archive its checksum, and compresses it.
const ARCHIVE: u8 = 1;
/// The parts are a path and its file, in turn.
const FILES: u8 = 2;

const TAR_BLOCK: usize = 512;

const MANIFEST: &str = r#"version = 1
[pack]
name = "mod"
version = "1.0"
licence = "MIT"
about = "A mod"
requires = { retick = "0.1", scripts = ["game"] }
"#;

const VARIANT: &str = r#"script = "game"
title = "Duel"
mod = "mod"
mode = "1v1"
players = [2]
maps = ["yard"]
abilities = []
frame_ms = 20
net_mode = "lockstep"
rewind_ms = 100
recovery = "ask"
on_leave = "remove"
ranked = true
extras = ["hooks"]
rating_window = { start = 100, per_minute = 50 }
[parameters]
game.lives = 5
game.speed = 1.5
game.walls = false
game.motto = "Go"
"#;

/// A server that has the fake script `game`, which the variants in a pack can build on.
struct Server {
    engine: Engine,
    files: Files,
    /// It keeps the scripts compiled from one input to the next.
    library: Library,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let engine = game::engine(StringEncoding::UTF8);
    let mut files = Files::default();
    let script = components::component(SMALL, StringEncoding::UTF8);
    files.add(Key::new(Role::Script, "game"), file(script));
    let library = Library::new(&engine, files.clone(), None);
    Server { engine, files, library }
});

pub fn run(input: &[u8]) {
    open(input);
}

/// Returns how many of its variants work, unless the pack is refused.
fn open(input: &[u8]) -> Option<usize> {
    let packed = file(wrap(input)?);
    let pack = Pack::read(&packed, SERVER.engine.limits()).ok()?;
    for (name, map) in pack.files.of_role(Role::Map) {
        if let Ok(bytes) = &map.bytes {
            _ = Map::parse(name, &map.origin, bytes);
        }
    }
    let variants: Vec<_> = pack.files.of_role(Role::Variant).map(|(name, _)| name).collect();
    // A library reads all the built-in maps too, which is slow.
    if variants.is_empty() {
        return Some(0);
    }
    let mut files = SERVER.files.clone();
    files.add(Key::new(Role::Pack, "mod"), packed);
    let library = Library::new(&SERVER.engine, files, Some(&SERVER.library));
    let mut working = 0;
    for variant in variants.into_iter().flat_map(|name| library.variant(name)) {
        _ = variant.launch_for(2, 1);
        working += 1;
    }
    Some(working)
}

fn file(bytes: Vec<u8>) -> File {
    File::new("fuzz".into(), Ok(bytes.into()))
}

/// The pack that an input stands for.
fn wrap(input: &[u8]) -> Option<Vec<u8>> {
    match input {
        [RAW, pack @ ..] => Some(pack.into()),
        [ARCHIVE, archive @ ..] => Some(compress(&with_checksums(archive))),
        [FILES, parts @ ..] => Some(compress(&archive(&input::split(parts))?)),
        _ => None,
    }
}

fn with_checksums(archive: &[u8]) -> Vec<u8> {
    let mut archive = archive.to_vec();
    for block in archive.chunks_exact_mut(TAR_BLOCK) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        if header.as_gnu().is_some() || header.as_ustar().is_some() {
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
        }
    }
    archive
}

fn archive(parts: &[&[u8]]) -> Option<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for [path, bytes] in parts.as_chunks().0 {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, str::from_utf8(path).ok()?, *bytes).ok()?;
    }
    archive.into_inner().ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let built_in_map = fs::read_to_string(in_repository("scripts/arena/maps/canyon.toml")).unwrap();
    // A path of over 100 bytes takes an entry of its own.
    let long_path = format!("assets/{}/spark.png", "deep".repeat(30));
    let packs = [
        vec!["pack.toml", MANIFEST, "maps/yard.toml", game::MAP, "variants/duel.toml", VARIANT],
        vec!["./pack.toml", MANIFEST, "maps/canyon.toml", &built_in_map],
        vec!["pack.toml", MANIFEST, &long_path, "PNG", "hook.wasm", "\0asm", ".hidden", ""],
    ];
    let mut seeds = Vec::new();
    for pack in packs {
        let parts: Vec<Vec<u8>> = pack.into_iter().map(Vec::from).collect();
        let parts = input::join(&parts);
        let archive = archive(&input::split(&parts)).unwrap();
        seeds.push(input::with_mode(FILES, &parts));
        seeds.push(input::with_mode(ARCHIVE, &archive));
        seeds.push(input::with_mode(RAW, &compress(&archive)));
    }
    // If these no longer fitted the formats, every input would stop at the first check.
    assert_eq!(open(&seeds[0]), Some(1));
    assert!(seeds.iter().all(|seed| open(seed).is_some()));
    seeds
}

//! What the fuzz targets do. Each has a module with two functions: `run` tries one input, and
//! `seeds` makes the inputs that the fuzzer starts from.
//!
//! An error is a fine answer to any input. A finding is a panic, a hang, or too much memory.

pub mod abi;
mod components;
mod game;
mod guest;
mod input;
pub mod loader;
pub mod pack;
pub mod packet;
pub mod recording;
pub mod save;

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Writes a target's seeds to the folder that `RETICK_FUZZ_SEEDS` names, if that is set.
///
/// A target calls this as it starts, which is before libFuzzer reads its corpus.
pub fn write_seeds(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(folder) = env::var_os("RETICK_FUZZ_SEEDS").map(PathBuf::from) else { return };
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds().iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// A file or a folder, by its path from the repository's root.
fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

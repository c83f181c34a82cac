//! Timing two sides of a benchmark against each other.

use std::hint::black_box;
use std::time::{Duration, Instant};

use retick_core::log::FrameLog;
use wasm_encoder::{ComponentSection, ComponentSectionId, CustomSection, RawSection};
use wasmparser::BinaryReader;

pub const IDLE: &FrameLog = &FrameLog { inputs: Vec::new(), entries: Vec::new() };

/// A name, and a function that runs so many frames and gives their time.
pub type Side<'a> = (&'a str, &'a mut dyn FnMut(u32) -> Duration);

/// Whether the words after `--` select this key, as they do if there are none or it contains one.
pub fn is_wanted(key: &str) -> bool {
    let mut filters =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).peekable();
    filters.peek().is_none() || filters.any(|filter| key.contains(&filter))
}

pub fn timed<R>(work: impl FnOnce() -> R) -> Duration {
    let began = Instant::now();
    black_box(work());
    began.elapsed()
}

/// Prints the ratio of two sides' mean times for a frame. They take turns in bursts of so many
/// frames, so that both meet the same machine, and the median burst counts, so that a cost that
/// comes every few frames does.
pub fn compare(key: &str, frames: u32, mut sides: [Side<'_>; 2]) {
    const BURSTS: usize = 41;
    let mut bursts = [const { Vec::new() }; 2];
    for _ in 0..BURSTS {
        for ((_, run), bursts) in sides.iter_mut().zip(&mut bursts) {
            // The first frames after the other side's turn meet cold caches.
            run(frames / 4);
            bursts.push(run(frames) / frames);
        }
    }
    let [above, below] =
        bursts.map(|mut bursts| bursts.select_nth_unstable(BURSTS / 2).1.as_secs_f64() * 1e6);
    println!("{key}: {} {above:.2} us, {} {below:.2} us", sides[0].0, sides[1].0);
    println!("ratio {key} {:.2}", above / below);
}

/// The same component, of whose core modules no cache has seen any. Each ends in a custom section
/// that holds the time.
pub fn fresh(component: &[u8]) -> Vec<u8> {
    let time = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos().to_le_bytes();
    // The first 8 bytes are the magic number and the version. Each section has an id and a size.
    let mut output = component[..8].to_vec();
    let mut sections = BinaryReader::new(&component[8..], 8);
    while !sections.eof() {
        let id = sections.read_u8().unwrap();
        let size = sections.read_var_u32().unwrap();
        let mut data = sections.read_bytes(size as usize).unwrap().to_vec();
        if id == ComponentSectionId::CoreModule as u8 {
            CustomSection { name: "time".into(), data: time[..].into() }
                .append_to_component(&mut data);
        }
        RawSection { id, data: &data }.append_to_component(&mut output);
    }
    output
}

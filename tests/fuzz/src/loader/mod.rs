//! Loading a script, up to the compiler: inspection, limits, taking apart, rewriting and linking.
//!
//! An input is a script's file, unless it begins with [`GENERATE`].

mod check;
mod generate;

use std::sync::LazyLock;
use std::{fs, panic, process};

use check::{CHECKED, CheckingRuntime};
use retick_script::{Engine, Limits};
use wit_component::StringEncoding;

use crate::components::{self, FULL, SCORING, SMALL};
use crate::{in_repository, input};

/// The rest of the input describes a valid module. Few mutations of a file leave its code valid, so
/// without this the rewriter would see little.
const GENERATE: u8 = b'G';

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    allow_caught_panics();
    Engine::with_runtime(Box::new(CheckingRuntime), Limits::default())
});

pub fn run(input: &[u8]) {
    match input {
        [GENERATE, choices @ ..] => {
            if let Ok(component) = generate::component(choices) {
                _ = ENGINE.script(&component);
            }
        }
        file => {
            _ = ENGINE.script(file);
            // A library also wraps each module the way that older versions did.
            _ = retick_script::earlier_component(file);
        }
    }
}

/// The loader catches the panics of the libraries that assert on odd scripts, but `libfuzzer-sys`
/// aborts before it can. With this, a library's panic is a finding only if it leaves the loader.
fn allow_caught_panics() {
    panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        let is_ours = panic.location().is_some_and(|place| place.file().contains("host/crates"));
        if is_ours {
            process::abort();
        }
    }));
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![
        components::component(FULL, StringEncoding::UTF16),
        components::component(SMALL, StringEncoding::CompactUTF16),
        components::component(SCORING, StringEncoding::UTF8),
        components::module(SCORING, StringEncoding::UTF8),
        components::bare_module(SCORING),
        fs::read(in_repository("host/assets/scripts/scoring.wasm")).unwrap(),
        components::composed("systems"),
        wat::parse_str(include_str!("preview1.wat")).unwrap(),
    ];
    for (number, seed) in seeds.iter().enumerate() {
        let error = ENGINE.script(seed).err().unwrap().to_string();
        assert!(error.contains(CHECKED), "seed {number} is refused: {error}");
    }
    for number in 0..16u8 {
        // Compressed bytes are random enough.
        let choices = input::compress(&seeds[usize::from(number % 2) * 5]);
        let choices = &choices[usize::from(number) * 32..][..512];
        seeds.push(input::with_mode(GENERATE, choices));
    }
    seeds
}

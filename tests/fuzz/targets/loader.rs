#![no_main]

use retick_fuzz::{loader, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(loader::seeds), |input: &[u8]| loader::run(input));

#![no_main]

use retick_fuzz::{recording, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(recording::seeds), |input: &[u8]| recording::run(input));

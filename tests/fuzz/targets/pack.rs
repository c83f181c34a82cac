#![no_main]

use retick_fuzz::{pack, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(pack::seeds), |input: &[u8]| pack::run(input));

#![no_main]

use retick_fuzz::{save, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(save::seeds), |input: &[u8]| save::run(input));

#![no_main]

use retick_fuzz::{packet, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(packet::seeds), |input: &[u8]| packet::run(input));

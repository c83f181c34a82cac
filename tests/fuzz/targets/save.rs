#![no_main]

use retick_fuzz::save::{run, seeds};
use retick_fuzz::write_seeds;

libfuzzer_sys::fuzz_target!(init: write_seeds(seeds), |input: &[u8]| run(input));

#![no_main]

use retick_fuzz::{abi, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(abi::seeds), |input: &[u8]| abi::run(input));

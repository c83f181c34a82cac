//! The browser's side of `cargo bench --bench browser`.

use retick_script::Limits;
use retick_sim::{Recording, bench};
use wasm_bindgen::prelude::*;

use crate::runtime;

/// The last frames of a recording, to be run again and again.
#[wasm_bindgen]
pub struct RollbackBench(bench::Rollback);

#[wasm_bindgen]
impl RollbackBench {
    #[wasm_bindgen(constructor)]
    pub fn new(recording: &[u8], frames: usize) -> Result<Self, JsError> {
        let engine = runtime::engine(Limits::LOOSE);
        Ok(Self(bench::Rollback::new(&engine, &Recording::read(recording)?, frames)?))
    }

    /// Rolls back and runs the frames so many times, and returns the checksum after them.
    pub fn run(&mut self, times: u32) -> Result<String, JsError> {
        Ok(self.0.run(times)?.to_string())
    }
}

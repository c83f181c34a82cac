//! The simulation and the peer as a WebAssembly module, which the page runs in a worker.
//!
//! Scripts run on the browser's own engine, through the `runtime`. A `session` runs one match in one
//! of three modes, and gives the page the same messages and views as a server would.
//! `host/web/worker/` is the JavaScript side, and the script `build` puts the module there.

mod bench;
mod modes;
mod page;
mod runtime;
mod session;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

/// Without this, a panic would show only as `unreachable`.
#[wasm_bindgen(start)]
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
}

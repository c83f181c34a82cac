//! The classes of `host/web/worker/runtime.js`. Addresses here count from the start of the header.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../runtime.js")]
extern "C" {
    /// The instance of `support.wat`.
    pub type Support;

    #[wasm_bindgen(constructor)]
    pub fn new(module: &[u8], host_exports: JsValue, exchange: usize) -> Support;

    /// Compiled modules, and how to link them.
    pub type Program;

    #[wasm_bindgen(constructor, catch)]
    pub fn new(
        support: &Support,
        links: &str,
        calls: &[u8],
        globals: &[u8],
    ) -> Result<Program, JsValue>;

    #[wasm_bindgen(method, catch, js_name = addModule)]
    pub fn add_module(this: &Program, module: &[u8]) -> Result<(), JsValue>;

    /// The instances of a program.
    pub type Guest;

    #[wasm_bindgen(constructor)]
    pub fn new(program: &Program) -> Guest;

    #[wasm_bindgen(method, catch)]
    pub fn start(this: &Guest) -> Result<(), JsValue>;

    #[wasm_bindgen(method, catch)]
    pub fn call(this: &Guest, function: usize) -> Result<(), JsValue>;

    /// It is 0 for a memory that does not exist yet.
    #[wasm_bindgen(method)]
    pub fn size(this: &Guest, memory: usize) -> usize;

    #[wasm_bindgen(method, js_name = read)]
    fn read_to(this: &Guest, memory: usize, address: usize, into: *mut u8, len: usize);

    #[wasm_bindgen(method, js_name = write)]
    fn write_from(this: &Guest, memory: usize, address: usize, bytes: *const u8, len: usize);

    /// Sets the bytes from `start` up to `end` to 1.
    #[wasm_bindgen(method)]
    pub fn mark(this: &Guest, memory: usize, start: usize, end: usize);

    #[wasm_bindgen(method, catch)]
    pub fn grow(this: &Guest, memory: usize, pages: usize) -> Result<(), JsValue>;

    /// Runs one of the trampolines for globals.
    #[wasm_bindgen(method, js_name = accessGlobal)]
    pub fn access_global(this: &Guest, trampoline: usize);
}

// These pass pointers, because for a slice the glue would make a new JavaScript array in each call.
impl Guest {
    pub fn read(&self, memory: usize, address: usize, into: &mut [u8]) {
        self.read_to(memory, address, into.as_mut_ptr(), into.len());
    }

    pub fn write(&self, memory: usize, address: usize, bytes: &[u8]) {
        self.write_from(memory, address, bytes.as_ptr(), bytes.len());
    }
}

#[wasm_bindgen]
extern "C" {
    /// What was thrown, as text.
    #[wasm_bindgen(js_name = String)]
    pub fn describe(error: &JsValue) -> String;
}

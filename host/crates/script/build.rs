//! Writes the call that generates the contract's types.
//!
//! The macro takes the WIT's folder only as a literal, and that folder is in another crate.

use std::path::Path;
use std::{env, fs, io};

const HOST_WORLD: &str = "
    package retick:host;
    world all {
        include retick:rules/%variant@1.0.0;
        include retick:rules/scoring@1.0.0;
        include retick:rules/keeper@1.0.0;
    }";

fn main() -> io::Result<()> {
    let wit = env::var("DEP_RETICK_ASSETS_WIT").expect("`retick-assets` sets it");
    let call = format!(
        "wasmtime::component::bindgen!({{
            path: {wit:?},
            additional_derives: [PartialEq],
            inline: {HOST_WORLD:?},
        }});"
    );
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    println!("cargo::rerun-if-changed=build.rs");
    fs::write(Path::new(&out).join("bindings.rs"), call)
}

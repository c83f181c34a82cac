//! Assembles the support module.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const SOURCE: &str = "src/runtime/support.wat";
    println!("cargo::rerun-if-changed={SOURCE}");
    let output = PathBuf::from(env::var("OUT_DIR")?).join("support.wasm");
    Ok(fs::write(output, wat::parse_file(SOURCE)?)?)
}

//! Generates the host's side of the WIT: its types, a trait for what scripts import, and a marker
//! for each function that they export. How values cross is written once, in `src/abi`.

mod functions;
mod types;

use std::path::Path;
use std::{env, fs, io};

use functions::Naming;
use types::Generator;
use wit_parser::{InterfaceId, Resolve, WorldItem};

fn main() -> io::Result<()> {
    let contract = env::var("DEP_RETICK_ASSETS_WIT").expect("`retick-assets` sets it");
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("contract.rs"), contract_code(&contract))?;
    fs::write(Path::new(&out).join("wasi.rs"), wasi_code("wit/wasi.wit"))
}

fn contract_code(folder: &str) -> String {
    let resolve = parse(folder);
    let generator = Generator { resolve: &resolve, root: "crate::wit" };
    let worlds = || resolve.worlds.iter().map(|(_, world)| world);
    let imported = interfaces(worlds().flat_map(|world| world.imports.values()));
    let exported = interfaces(worlds().flat_map(|world| world.exports.values()));
    // A script may log at any time, and only a test has a `test-match`. The other interfaces are
    // for use during a frame.
    let (log, others): (Vec<_>, Vec<_>) =
        imported.into_iter().partition(|id| generator.interface_name(*id) == "log");
    let (test, world): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|id| generator.interface_name(*id) == "test-match");
    [
        generator.type_modules(),
        generator.imports("World", &world, Naming::Plain),
        generator.imports("Log", &log, Naming::Plain),
        generator.imports("TestMatch", &test, Naming::Plain),
        generator.exports(&exported),
    ]
    .concat()
}

fn wasi_code(file: &str) -> String {
    let resolve = parse(file);
    let generator = Generator { resolve: &resolve, root: "crate::host::wasi_wit" };
    let imported = interfaces(resolve.worlds.iter().flat_map(|(_, world)| world.imports.values()));
    generator.type_modules() + &generator.imports("Wasi", &imported, Naming::Qualified)
}

fn parse(path: &str) -> Resolve {
    println!("cargo::rerun-if-changed={path}");
    let mut resolve = Resolve::new();
    if let Err(error) = resolve.push_path(path) {
        panic!("{path} is not valid WIT: {error:?}");
    }
    resolve
}

/// The interfaces among the items of some worlds, each once.
fn interfaces<'a>(items: impl Iterator<Item = &'a WorldItem>) -> Vec<InterfaceId> {
    let mut found = Vec::new();
    for item in items {
        if let WorldItem::Interface { id, .. } = item
            && !found.contains(id)
        {
            found.push(*id);
        }
    }
    found
}

//! Scripts that have the imports and exports of the WIT, and no code. They are made from the WIT
//! itself, so a function that is added there is fuzzed too.

use std::fs;
use std::sync::LazyLock;

use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{ManglingAndAbi, PackageId, Resolve};

use crate::in_repository;

pub const ENCODINGS: [StringEncoding; 3] =
    [StringEncoding::UTF8, StringEncoding::UTF16, StringEncoding::CompactUTF16];

/// A variant script with every import that the host answers, and a transfer buffer.
pub const FULL: &str = "full";
/// A variant script that is quick to load, as it imports only `log`. It takes the fast path
/// with lists.
pub const SMALL: &str = "small";
pub const SCORING: &str = "scoring";

const WORLDS: &str = "package fuzz:worlds;
    world full {
        include retick:rules/%variant@VERSION;
        include retick:rules/keeper@VERSION;
        include retick:rules/fast-buffer@VERSION;
        include retick:wasi/answered;
    }
    world small {
        import retick:rules/log@VERSION;
        export retick:rules/systems@VERSION;
        export retick:rules/list-call@VERSION;
        export retick:rules/definition@VERSION;
    }
    world scoring {
        include retick:rules/scoring@VERSION;
    }";

/// All the WIT, and the package of [`WORLDS`] in it.
static WIT: LazyLock<(Resolve, PackageId)> = LazyLock::new(|| {
    let mut resolve = Resolve::new();
    let (contract, _) = resolve.push_dir(in_repository("wit")).unwrap();
    let version = resolve.packages[contract].name.version.as_ref().unwrap().to_string();
    let wasi = fs::read_to_string(in_repository("host/crates/script/wit/wasi.wit")).unwrap();
    resolve.push_source("wasi.wit", &with_wasi_version(&wasi)).unwrap();
    let worlds = resolve.push_source("worlds.wit", &WORLDS.replace("VERSION", &version)).unwrap();
    (resolve, worlds)
});

/// The host's WIT names WASI without a version, but a script must import it with one.
fn with_wasi_version(wit: &str) -> String {
    let versioned = |word: &str| {
        if !word.starts_with("wasi:") {
            return word.to_owned();
        }
        let (name, rest) = word.split_at(word.find(['.', ';']).unwrap_or(word.len()));
        format!("{name}@0.2.0{rest}")
    };
    wit.split(' ').map(versioned).collect::<Vec<_>>().join(" ")
}

/// A core module for one of the worlds above, without any embedded WIT.
pub fn bare_module(world: &str) -> Vec<u8> {
    let (resolve, package) = &*WIT;
    let world = resolve.select_world(&[*package], Some(world)).unwrap();
    let mangling = ManglingAndAbi::Legacy(wit_parser::LiftLowerAbi::Sync);
    wit_component::dummy_module(resolve, world, mangling)
}

/// That module with its WIT, as compilers give it.
pub fn module(world: &str, encoding: StringEncoding) -> Vec<u8> {
    let mut module = bare_module(world);
    let (resolve, package) = &*WIT;
    let world = resolve.select_world(&[*package], Some(world)).unwrap();
    wit_component::embed_component_metadata(&mut module, resolve, world, encoding).unwrap();
    module
}

/// That module as a component.
pub fn component(world: &str, encoding: StringEncoding) -> Vec<u8> {
    ComponentEncoder::default().module(&module(world, encoding)).unwrap().encode().unwrap()
}

/// A script of two components that exports this interface, though not with the right functions.
pub fn composed(interface: &str) -> Vec<u8> {
    wat::parse_str(include_str!("composed.wat").replace("INTERFACE", interface)).unwrap()
}

/// The imports of [`FULL`] in its module's order, with names such as `entities.spawn`.
pub static IMPORTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let module = bare_module(FULL);
    let mut names = Vec::new();
    for payload in wasmparser::Parser::new(0).parse_all(&module) {
        let wasmparser::Payload::ImportSection(section) = payload.unwrap() else { continue };
        for import in section.into_imports() {
            let import = import.unwrap();
            // The module's name has the form `PACKAGE/INTERFACE@VERSION`.
            let interface = import.module.split(['/', '@']).nth(1).unwrap();
            names.push(format!("{interface}.{}", import.name));
        }
    }
    names
});

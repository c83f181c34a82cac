//! Our linking and canonical ABI against wasmtime's component runtime.
//!
//! Each script is run both ways. It must make the same calls, return the same values, and have the
//! same bytes in its memories after every call.

mod composed;
mod pair;
mod prober;
mod reference;
mod scripts;
mod values;
mod wasi;
mod world;

use retick_testkit::repository;
use wit_component::{ComponentEncoder, StringEncoding};

/// A component from a core module in the text format. `wit` is a package with one world, which may
/// use the contract.
fn component(wit: &str, module: &str, encoding: StringEncoding) -> Vec<u8> {
    let mut resolve = contract();
    let package = resolve.push_source("test.wit", wit).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    let mut module = wat::parse_str(module).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, encoding).unwrap();
    ComponentEncoder::default().module(&module).unwrap().validate(true).encode().unwrap()
}

fn contract() -> wit_parser::Resolve {
    let mut resolve = wit_parser::Resolve::new();
    resolve.push_dir(repository().join("wit")).unwrap();
    resolve
}

/// The fields of a module that declares one system, `g`. That name is the same in every encoding.
const ONE_SYSTEM: &str = r#"
    (memory (export "memory") 1)
    (data (i32.const 56) "\80\00\00\00\01\00\00\00g")
    (data (i32.const 128) "\40\00\00\00\01\00\00\00\02")
    (func (export "retick:rules/systems@1.0.0#describe") (result i32) i32.const 0)"#;

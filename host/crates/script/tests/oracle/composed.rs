//! A script that is composed of two components, each with a memory and a global of its own.

use retick_script::{Limits, SystemArguments};
use retick_testkit::fixtures::{ENGINE, assert_contains};
use wasm_compose::graph::{Component, CompositionGraph, EncodeOptions};
use wit_component::StringEncoding;

use crate::pair::Pair;
use crate::{ONE_SYSTEM, component};

const ECHO: &str = "package test:parts;
    interface echo {
        /// The text, and the number of calls so far.
        echo: func(text: string) -> tuple<string, u32>;
    }";
const REALLOC: &str =
    r#"(func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 2048)"#;

/// Its system passes `hello` to the other part, from the address that is its tick. It logs the text
/// that comes back, and passes the count to `despawn`.
fn composed(library_encoding: StringEncoding) -> Vec<u8> {
    let library = component(
        &format!("{ECHO} world library {{ export echo; }}"),
        &format!(
            r#"(module (memory (export "memory") 1) {REALLOC}
                (global $calls (mut i32) (i32.const 0))
                (func (export "test:parts/echo#echo") (param $text i32) (param $len i32) (result i32)
                    (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
                    (i32.store (i32.const 8) (local.get $text))
                    (i32.store (i32.const 12) (local.get $len))
                    (i32.store (i32.const 16) (global.get $calls))
                    i32.const 8))"#
        ),
        library_encoding,
    );
    let script = component(
        &format!("{ECHO} world script {{ include retick:rules/ability@1.0.0; import echo; }}"),
        &format!(
            r#"(module
                (import "test:parts/echo" "echo" (func $echo (param i32 i32 i32)))
                (import "retick:rules/log@1.0.0" "write" (func $write (param i32 i32 i32)))
                (import "retick:rules/entities@1.0.0" "despawn" (func $despawn (param i32)))
                {ONE_SYSTEM} {REALLOC}
                (data (i32.const 300) "hello\ff")
                (func (export "retick:rules/systems@1.0.0#run")
                    (param i32) (param $tick i32) (param i32 i32 i32 i32) (result i32)
                    (call $echo (local.get $tick) (i32.const 5) (i32.const 400))
                    (call $write (i32.const 1) (i32.load (i32.const 400)) (i32.load (i32.const 404)))
                    (call $despawn (i32.load (i32.const 408)))
                    i32.const 512))"#
        ),
        StringEncoding::UTF8,
    );

    let mut validator = wasmparser::Validator::new();
    let library = Component::from_bytes(&mut validator, "library", library).unwrap();
    let script = Component::from_bytes(&mut validator, "script", script).unwrap();
    let (export, ..) = library.export_by_name("test:parts/echo").unwrap();
    let (import, ..) = script.import_by_name("test:parts/echo").unwrap();
    let mut graph = CompositionGraph::new();
    let [library, script] = [library, script].map(|part| {
        let part = graph.add_component(part).unwrap();
        graph.instantiate(part).unwrap()
    });
    graph.connect(library, Some(export), script, import).unwrap();
    let options = EncodeOptions { define_components: true, export: Some(script), validate: true };
    graph.encode(options).unwrap()
}

fn text_at(tick: u32) -> SystemArguments<'static> {
    SystemArguments { tick, ..SystemArguments::default() }
}

#[test]
fn its_parts_call_each_other_and_bad_calls_trap() {
    let mut pair = Pair::new(&composed(StringEncoding::UTF8));
    for _ in 0..3 {
        pair.run(text_at(300)).unwrap();
    }
    assert_contains(&pair.run(text_at(301)).unwrap_err(), "a string that is not valid");
    assert_contains(&pair.run(text_at(65_534)).unwrap_err(), "made a bad call to another");
}

#[test]
fn a_rollback_restores_every_part() {
    let Pair { mut ours, mut world, .. } = Pair::new(&composed(StringEncoding::UTF8));
    let mut counts = Vec::new();
    for back in [0, 0, 0, 2, 0] {
        ours.rewind(back).unwrap();
        let outcome = ours.run(&mut world, Limits::DEFAULT.fuel, text_at(300));
        assert_eq!(outcome.lines[0].1, "hello");
        ours.commit();
        counts.push(world.exchanges.pop().unwrap().arguments.remove(0));
    }
    assert_eq!(counts, [1, 2, 3, 2, 3].map(wasmtime::component::Val::U32));
}

#[test]
fn parts_with_other_encodings_are_refused() {
    let error = ENGINE.script(&composed(StringEncoding::UTF16)).err().unwrap();
    assert_contains(&error.to_string(), "strings that are not UTF-8");
}

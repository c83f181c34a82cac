//! WASI 0.2, for which the oracle is preview 1.

use retick_script::{FastPath, Instance, Limits, LogLevel, Returned, SystemArguments};
use retick_testkit::fixtures::{ENGINE, assert_contains, embed_wit};
use wit_component::StringEncoding;

use crate::pair::DEPTH;
use crate::world::RandomWorld;
use crate::{ONE_SYSTEM, component};

const WORLD: &str = "package test:wasi;
    world script {
        include retick:rules/ability@1.0.0;
        import wasi:cli/stderr@0.2.3;
        import wasi:clocks/monotonic-clock@0.2.3;
        import wasi:random/random@0.2.3;
        import wasi:sockets/instance-network@0.2.3;
    }
    package wasi:io@0.2.3 {
        interface error { resource error; }
        interface poll { resource pollable { block: func(); } }
        interface streams {
            use error.{error};
            variant stream-error { last-operation-failed(error), closed }
            resource output-stream { write: func(contents: list<u8>) -> result<_, stream-error>; }
        }
    }
    package wasi:cli@0.2.3 {
        interface stderr {
            use wasi:io/streams@0.2.3.{output-stream};
            get-stderr: func() -> output-stream;
        }
    }
    package wasi:clocks@0.2.3 {
        interface monotonic-clock {
            use wasi:io/poll@0.2.3.{pollable};
            now: func() -> u64;
            subscribe-duration: func(when: u64) -> pollable;
        }
    }
    package wasi:random@0.2.3 {
        interface random { get-random-bytes: func(len: u64) -> list<u8>; }
    }
    package wasi:sockets@0.2.3 {
        interface instance-network {
            resource network;
            instance-network: func() -> network;
        }
    }";

/// A module whose system runs `body`, and then returns the 24 bytes at the address 1024.
fn module(imports: &str, body: &str) -> String {
    format!(
        r#"(module {imports} {ONE_SYSTEM}
            (data (i32.const 256) "\08\01\00\00\01\00\00\00\00\04\00\00\06\00\00\00")
            (data (i32.const 300) "oops\0a\00\00\00\2c\01\00\00\05\00\00\00")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 1032)
            (func (export "retick:rules/systems@1.0.0#run") (param i32 i32 i32 i32 i32 i32)
                (result i32) {body} i32.const 256))"#
    )
}

fn with_wasi_0_2(body: &str) -> Vec<u8> {
    let imports = r#"
        (import "wasi:cli/stderr@0.2.3" "get-stderr" (func $stderr (result i32)))
        (import "wasi:io/streams@0.2.3" "[method]output-stream.write" (func $write (param i32 i32 i32 i32)))
        (import "wasi:io/streams@0.2.3" "[resource-drop]output-stream" (func $close (param i32)))
        (import "wasi:io/poll@0.2.3" "[method]pollable.block" (func $block (param i32)))
        (import "wasi:clocks/monotonic-clock@0.2.3" "now" (func $now (result i64)))
        (import "wasi:clocks/monotonic-clock@0.2.3" "subscribe-duration" (func $after (param i64) (result i32)))
        (import "wasi:random/random@0.2.3" "get-random-bytes" (func $random (param i64 i32)))
        (import "wasi:sockets/instance-network@0.2.3" "instance-network" (func $network (result i32)))"#;
    component(WORLD, &module(imports, body), StringEncoding::UTF8)
}

/// What one frame has returned and printed, and the script's globals after it.
type Seen = (Vec<Vec<u32>>, Vec<(LogLevel, String)>, Vec<u8>);

fn play(file: &[u8]) -> Result<Vec<Seen>, String> {
    let script = ENGINE.script(file).unwrap();
    let mut world = RandomWorld::new(&script.manifest);
    let mut instance = Instance::new(script, FastPath::Ignored, DEPTH, None).unwrap();
    let mut frames = Vec::new();
    for tick in [0, 1, 70_000] {
        let arguments = SystemArguments { tick, ..SystemArguments::default() };
        let outcome = instance.run(&mut world, Limits::DEFAULT.fuel, arguments);
        let returned = outcome.result.map_err(|error| error.to_string())?;
        let Returned::Lists(returned) = returned else { unreachable!("it has no buffer") };
        instance.commit();
        frames.push((returned, outcome.lines, instance.regions(0).pop().unwrap()));
    }
    Ok(frames)
}

#[test]
fn the_clock_the_random_bytes_and_printing_are_those_of_preview_1() {
    let imports = r#"
        (import "wasi_snapshot_preview1" "clock_time_get" (func $now (param i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))"#;
    let body = "(drop (call $now (i32.const 1) (i64.const 0) (i32.const 1024)))
        (drop (call $random (i32.const 1032) (i32.const 16)))
        (drop (call $write (i32.const 2) (i32.const 308) (i32.const 1) (i32.const 400)))";
    let expected = play(&embed_wit("ability", &module(imports, body))).unwrap();
    assert_ne!(expected[0], expected[1]);
    assert_eq!(expected[0].1, [(LogLevel::Warn, "oops".into())]);

    // A handle stays good after another to the same stream is dropped.
    let body = "(i64.store (i32.const 1024) (call $now))
        (call $random (i64.const 16) (i32.const 400))
        (call $close (call $stderr))
        (call $write (call $stderr) (i32.const 300) (i32.const 5) (i32.const 400))
        (call $block (call $after (i64.const 999_999)))";
    assert_eq!(play(&with_wasi_0_2(body)).unwrap(), expected);
}

#[test]
fn what_a_script_cannot_have_is_a_fault_with_its_cause() {
    for (body, cause) in [
        ("(call $block (call $after (i64.const 1_000_000)))", "a script cannot sleep"),
        ("(call $random (i64.const -1) (i32.const 400))", "more than 16 MiB of random bytes"),
        ("(drop (call $network))", "`wasi:sockets/instance-network.instance-network`, but"),
    ] {
        assert_contains(&play(&with_wasi_0_2(body)).unwrap_err(), cause);
    }
}

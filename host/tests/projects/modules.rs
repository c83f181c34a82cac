//! Core modules without embedded WIT, and with WASI preview 1.

use proptest::prelude::*;
use retick::{Frame, LogLevel, MatchOptions};
use retick_testkit::fixtures::*;

const WASI: &str = r#"
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "retick:rules/context@1.0.0" "seed" (func $seed (result i64)))
    (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
    (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))"#;

/// A script without its WIT.
fn bare(fields: &str, body: &str) -> Vec<u8> {
    let module = wat_script(1, fields, body);
    let sections =
        wasmparser::Parser::new(0).parse_all(&module).filter_map(|payload| {
            match payload.unwrap() {
                wasmparser::Payload::CustomSection(section)
                    if section.name().starts_with("component-type") =>
                {
                    None
                }
                payload => payload.as_section(),
            }
        });
    let mut bare = wasm_encoder::Module::new();
    for (id, range) in sections {
        bare.section(&wasm_encoder::RawSection { id, data: &module[range] });
    }
    bare.finish()
}

fn folder(script: Vec<u8>) -> Folder {
    Folder::new(&["lab"], "script = 'lab'\nabilities = ['module']").with("module.wasm", script)
}

/// Prints `hello`, which is two pieces, and then exits unless all is as it should be.
fn chatty() -> (String, &'static str) {
    let fields = format!(
        r#"{WASI} (data (i32.const 600) "\70\02\00\00\03\00\00\00\73\02\00\00\03\00\00\00" "\00\00\00\00\00\00\00\00hello\n")"#
    );
    let body = "
        (drop (call $write (i32.const 2) (i32.const 600) (i32.const 2) (i32.const 700)))
        (drop (call $clock (i32.const 1) (i64.const 0) (i32.const 704)))
        (drop (call $random (i32.const 712) (i32.const 8)))
        (if (i32.ne (i32.load (i32.const 700)) (i32.const 6)) (then (call $exit (i32.const 1))))
        (if (i32.ne (call $close (i32.const 3)) (i32.const 8)) (then (call $exit (i32.const 1))))
        (if (i64.eq (i64.load (i32.const 712)) (i64.load (i32.const 720))) (then (call $exit (i32.const 1))))
        (i64.store (i32.const 720) (i64.load (i32.const 712)))
        (if (i64.eq (i64.load (i32.const 704)) (i64.const 946684800080000000)) (then (call $exit (i32.const 1))))";
    (fields, body)
}

#[test]
fn wasi_is_answered_and_rolls_back_with_or_without_embedded_wit() {
    let (fields, body) = chatty();
    for script in [bare(&fields, body), wat_script(1, &fields, body)] {
        let mut game = folder(script).start();
        let reports = idle(&mut game, 5);
        for report in &reports {
            assert_eq!(report.faults, []);
            assert_eq!(
                report.lines.iter().map(|line| (line.level, &*line.text)).collect::<Vec<_>>(),
                [(LogLevel::Warn, "hello")]
            );
        }
        let before = checksum(&mut game);
        game.rewind(Frame(1)).unwrap();
        idle(&mut game, 4);
        assert_eq!(checksum(&mut game), before);
        // The clock reads 80 ms on tick 5.
        assert_eq!(step(&mut game, &[]).faults[0].message, "panicked: it exited");
    }
}

/// It seeks on standard output and on a descriptor that does not exist, and logs both errors.
fn seeker() -> Vec<u8> {
    let imports = r#"
        (import "wasi_snapshot_preview1" "fd_seek" (func $seek (param i32 i64 i32 i32) (result i32)))
        (import "retick:rules/log@1.0.0" "write" (func $log (param i32 i32 i32)))"#;
    // 70, `ESPIPE`, is the letter F. 8, `EBADF`, becomes the letter B.
    let seek = |descriptor| {
        format!("(call $seek (i32.const {descriptor}) (i64.const 0) (i32.const 0) (i32.const 0))")
    };
    let letter =
        |errno: String| format!("(select (i32.const 66) {errno} (i32.eq {errno} (i32.const 8)))");
    let body = format!(
        "(i32.store8 (i32.const 600) {}) (i32.store8 (i32.const 601) {})
        (call $log (i32.const 1) (i32.const 600) (i32.const 2))",
        letter(seek(1)),
        letter(seek(3))
    );
    bare(imports, &body)
}

#[test]
fn a_standard_stream_cannot_seek() {
    assert_eq!(lines(&idle(&mut folder(seeker()).start(), 1)), ["0: FB"]);
}

/// A save names its scripts by the hash of their components, and takes them from the library.
#[test]
fn the_component_that_an_old_save_names_keeps_its_answers() {
    let hash_in_0_1_0 = "76d724986ae0baaec806b3402b1fa71695a6efb359d18ab6d15a30f08f31517c";
    let mut game = folder(seeker()).start_on(&ENGINE, MatchOptions::default(), |launch| {
        launch.scripts[1].hash.0 = hash_in_0_1_0.parse().unwrap();
    });
    assert_eq!(lines(&idle(&mut game, 1)), ["0: BB"]);
}

#[test]
fn a_refusal_names_the_import_or_instruction_and_the_remedy() {
    let import = |module: &str, name: &str| {
        bare(&format!(r#"(import "{module}" "{name}" (func (param f32)))"#), "")
    };
    for (script, cause, remedy) in [
        (import("env", "beep"), "it imports `env.beep`", "Link what defines it into the script"),
        (
            import("wasi:io/poll@0.2.0", "poll"),
            "`wasi:io/poll@0.2.0.poll`",
            "Build a component for WASI 0.2",
        ),
        (
            import("wasi_snapshot_preview1", "fd_write"),
            "it imports `fd_write` as",
            "WASI preview 1 lacks",
        ),
        (import("retick:rules/magic@1.0.0", "cast"), "has no interface `magic`", "to import"),
        (bare(r#"(func (export "_start"))"#, ""), "it exports `_start`", "-buildmode=c-shared"),
        (bare("(tag)", ""), "exception handling", "-fno-exceptions"),
        (
            bare(r#"(data $once "x")"#, "(data.drop $once)"),
            "`data.drop` at offset",
            "without shared memory",
        ),
    ] {
        let error = folder(script).error();
        assert_contains(&error, cause);
        assert_contains(&error, remedy);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_damaged_module_is_refused_or_contained(place: prop::sample::Index, byte: u8) {
        let (fields, body) = chatty();
        let mut script = bare(&fields, body);
        let place = place.index(script.len());
        script[place] = byte;
        let folder = folder(script);
        match folder.library(&ENGINE).variant("test") {
            Ok(_) => prop_assert_eq!(idle(&mut folder.start(), 2).len(), 2),
            Err(error) => prop_assert!(error.to_string().contains("module"), "{}", error),
        }
    }
}

//! A file that is no good as a script gets an error that names the cause.

use proptest::prelude::*;
use retick_testkit::fixtures::*;

const LIFESTEAL: &[u8] = include_bytes!("../../assets/scripts/lifesteal.wasm");

fn refusal(script: impl AsRef<[u8]>) -> String {
    let error =
        Folder::new(&[], "script = 'arena'\nabilities = ['bad']").with("bad.wasm", script).error();
    error.strip_prefix("bad.wasm: ").unwrap_or_else(|| panic!("{error}")).into()
}

fn replaced(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for start in 0..bytes.len() - from.len() {
        if bytes[start..].starts_with(from.as_bytes()) {
            bytes[start..][..to.len()].copy_from_slice(to.as_bytes());
        }
    }
    bytes
}

#[test]
fn foreign_files() {
    let wat = |text: &str| wat::parse_str(text).unwrap();
    for (file, expected) in [
        (vec![], "not a WebAssembly file: it is empty"),
        (b"\x89PNG\r\n".to_vec(), r#"not a WebAssembly file: it begins with "\x89PNG\r\n""#),
        (b"\0asm\x07\0\0\0".to_vec(), "unknown version 0x7"),
        (wat("(module)"), "not a Retick script: it exports nothing of retick:rules"),
        (wat("(component)"), "not a Retick script: its exports are not those of"),
        (embed_wit("ability", "(module)"), "not a Retick script: "),
        (
            wat_script(1, r#"(import "env" "beep" (func))"#, ""),
            "it imports `env.beep`, but scripts have no files",
        ),
        (
            replaced(LIFESTEAL, "retick:rules/log@1.0.0", "wasi:sockets/tcp@0.3.0"),
            "it imports `wasi:sockets/tcp@0.3.0`",
        ),
        (
            replaced(LIFESTEAL, "retick:rules/log@", "retick:rules/fog@"),
            "it imports `retick:rules/fog.panic`, which retick:rules@1.0.0 does not have",
        ),
        (
            replaced(LIFESTEAL, "hundredths", "Hundredths"),
            "component `lifesteal.owed`: field: the name `Hundredths` is not",
        ),
        (
            replaced(LIFESTEAL, "singleton", "singletom"),
            "its export `systems.describe` has the wrong type: in `result`, in `components`, \
             expected `singleton`, and found `singletom`",
        ),
        (vec![0; 33 << 20], "larger than the limit of 32 MiB"),
    ] {
        assert_contains(&refusal(file), expected);
    }
}

#[test]
fn code_that_would_be_costly_to_compile() {
    let branch = "(if (local.get $tick) (then nop))";
    let function = |locals: usize, body: String| {
        format!("(func (local $tick i32) (local {}) {body})", "i32 ".repeat(locals))
    };
    let far_apart =
        |index| format!("(data (memory $main) (i32.const {}) \"x\")", 1024 + 300 * index);
    for (fields, expected) in [
        (
            function(0, branch.repeat(200_000)),
            "has 200000 blocks and branches, and the limit is 30000",
        ),
        (
            function(0, "(drop (memory.grow (i32.const 0)))".repeat(30_001)),
            "has 30001 blocks and branches",
        ),
        (function(0, "(call 0)".repeat(50_001)), "has 50001 calls, and the limit is 50000"),
        (
            function(0, "(drop (v128.const i64x2 0 0))".repeat(111_000)),
            "bytes of code, and the limit is 2097152",
        ),
        (function(999, branch.repeat(4001)), "has 4001000 locals times blocks"),
        (
            function(0, "(loop ".repeat(65) + &")".repeat(65)),
            "has loops nested 65 deep, and the limit is 64",
        ),
        (
            function(999, branch.repeat(4000)).repeat(16),
            "it has more than 60000000 locals times blocks",
        ),
        ("(func)".repeat(100_000), "it has more than 100000 functions"),
        (
            (0..25_001).map(far_apart).collect(),
            "it has more than 25000 data segments that cannot be merged",
        ),
    ] {
        let refusal = refusal(wat_script(200, &fields, ""));
        assert_contains(&refusal, "its code is too large to compile: ");
        assert_contains(&refusal, expected);
    }
}

#[test]
fn other_versions_of_the_contract() {
    for version in ["2.0.0", "1.1.0", "0.9.0"] {
        for script in [LIFESTEAL, &fixture("armour")] {
            let expected = format!(
                "it was built for retick:rules@{version}, and this host has retick:rules@1.0.0"
            );
            assert_eq!(refusal(replaced(script, "@1.0.0", &format!("@{version}"))), expected);
        }
    }
    let patched = Folder::new(&[], "script = 'arena'\nabilities = ['old']")
        .with("old.wasm", replaced(LIFESTEAL, "@1.0.0", "@1.0.7"));
    assert!(step(&mut patched.start(), &[]).faults.is_empty());
}

/// A script stands to a host of another patch as it will to one of a later minor version: only the
/// names differ.
#[test]
fn a_core_module_for_a_compatible_version_plays_with_or_without_its_wit_and_wasi() {
    let seed = r#"(import "retick:rules/context@1.0.0" "seed" (func $seed (result i64)))"#;
    let wasi =
        format!(r#"{seed} (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))"#);
    for (imports, has_wit) in [(seed, true), (seed, false), (&wasi, true), (&wasi, false)] {
        let script = replaced(&wat_script(1, imports, "(drop (call $seed))"), "@1.0.0", "@1.0.7");
        let script =
            if has_wit { script } else { replaced(&script, "component-type", "something-else") };
        let mut game = Folder::new(&[], "script = 'arena'\nabilities = ['old']")
            .with("old.wasm", script)
            .start();
        assert_eq!(step(&mut game, &[]).faults, []);
        assert!(game.usage().last().unwrap().fuel > 0);
    }
}

#[test]
fn truncated_files() {
    for script in [LIFESTEAL, &fixture("armour")] {
        for len in [1, 4, 7, 9, 100, script.len() / 2, script.len() - 1] {
            assert_contains(
                &refusal(&script[..len]),
                &format!("the file is truncated: it ends after {len} bytes"),
            );
        }
    }
}

#[test]
fn state_that_a_snapshot_would_miss() {
    for (fields, body, expected) in [
        (
            "(table 1 funcref)",
            "(table.set (i32.const 0) (ref.null func))",
            "table mutation (`table.set` at offset",
        ),
        (
            "(table 1 funcref)",
            "(drop (table.grow (ref.null func) (i32.const 1)))",
            "table mutation (`table.grow`",
        ),
        (r#"(data $once "x")"#, "(data.drop $once)", "dropped segments (`data.drop`"),
        ("(global (mut funcref) (ref.null func))", "", "a mutable reference global"),
        ("(memory 1 1 shared)", "", "threads or atomics"),
        ("(type (struct))", "", "GC types"),
        ("(tag)", "", "exception handling"),
        (&"(global (mut i32) (i32.const 0))".repeat(10_001), "", "more than 10000 mutable globals"),
    ] {
        assert_contains(
            &refusal(wat_script(1, fields, body)),
            &format!("it cannot be snapshotted, because it uses {expected}"),
        );
    }
    let resource = wat::parse_str("(component (type (resource (rep i32))))").unwrap();
    assert_contains(&refusal(resource), "resource handles");
    let waits = r#"(component (core module (func (export "f"))) (core instance (instantiate 0))
        (func async (canon lift (core func 0 "f"))))"#;
    assert_contains(&refusal(with_part(waits)), "asynchronous component functions");
}

/// The built-in script with one more part, which is instantiated.
fn with_part(part: &str) -> Vec<u8> {
    use wasm_encoder::{
        ComponentExportKind, ComponentInstanceSection, ComponentSection, RawSection,
    };
    let index = wasmparser::validate(LIFESTEAL).unwrap().as_ref().component_count();
    let mut script = LIFESTEAL.to_vec();
    let id = wasm_encoder::ComponentSectionId::Component.into();
    RawSection { id, data: &wat::parse_str(part).unwrap() }.append_to_component(&mut script);
    ComponentInstanceSection::new()
        .instantiate(index, Vec::<(&str, ComponentExportKind, u32)>::new())
        .append_to_component(&mut script);
    script
}

/// A component in which one part calls so many functions of another, each with 400 strings.
fn many_adapters(count: usize) -> String {
    let each = |text: &str| -> String {
        (0..count).map(|nth| text.replace('N', &nth.to_string())).collect()
    };
    let strings = "string ".repeat(400);
    // Functions with allocators of their own share no code.
    let allocators =
        each(r#"(func (export "rN") (param i32 i32 i32 i32) (result i32) unreachable)"#);
    let lifts = each(
        r#"(func (export "fN") (param "texts" $texts)
            (canon lift (core func 0 "f") (memory (core memory 0 "m")) (realloc (core func 0 "rN"))))"#,
    );
    let declared = each(r#"(export "fN" (func (param "texts" $texts)))"#);
    let lowers =
        each(r#"(core func $fN (canon lower (func 0 "fN") (memory (core memory 0 "m"))))"#);
    let imports = each(r#"(import "part" "fN" (func (param i32)))"#);
    let arguments = each(r#"(export "fN" (func $fN))"#);
    format!(
        r#"(component
            (component (type $texts (tuple {strings}))
                (core module (memory (export "m") 1) (func (export "f") (param i32)) {allocators})
                (core instance (instantiate 0)) {lifts})
            (component (import "part" (instance (type $texts (tuple {strings})) {declared}))
                (core module (memory (export "m") 1)) (core instance (instantiate 0)) {lowers}
                (core module {imports})
                (core instance (instantiate 1 (with "part" (instance {arguments})))))
            (instance (instantiate 0))
            (instance (instantiate 1 (with "part" (instance 0)))))"#
    )
}

#[test]
fn parts_that_would_be_costly_to_flatten() {
    // Each level instantiates the one within it twice.
    let doubled = |levels: usize, innermost: &str| {
        let twice = "(instance (instantiate 0)) (instance (instantiate 0)))";
        format!("{}(component {innermost}){}", "(component ".repeat(levels), twice.repeat(levels))
    };
    let module = |fields: &str| format!("(core module {fields}) (core instance (instantiate 0))");
    let large = module(&format!(r#"(memory 2) (data (i32.const 0) "{}")"#, "x".repeat(100_000)));
    let lifts =
        module(r#"(func (export "f"))"#) + &r#"(func (canon lift (core func 0 "f")))"#.repeat(99);
    let wide_type =
        module(r#"(memory (export "m") 1) (func (export "f") (result i32) unreachable)"#)
            + &format!("(type (tuple {})) (type (tuple {}))", "u8 ".repeat(30), "0 ".repeat(30))
            + r#"(func (result 1) (canon lift (core func 0 "f") (memory (core memory 0 "m"))))"#;
    for (part, expected) in [
        (doubled(60, ""), "it has more than 1000 instances"),
        (doubled(7, &large), "it has more than 8388608 bytes in repeated parts"),
        (doubled(5, &lifts), "it has more than 2000 lifted and lowered functions"),
        (many_adapters(600), "its parts need more than 2 MiB of adapters"),
        (doubled(0, &wide_type), "a function whose type has more than 500 fields"),
        (doubled(0, r#"(component) (export "c" (component 0))"#), "imported, exported or aliased"),
    ] {
        assert_contains(&refusal(with_part(&part)), expected);
    }
    assert!(ENGINE.script(&with_part(&doubled(3, &large))).is_ok());
}

#[test]
fn scripts_that_fail_before_any_match() {
    let spawn = r#"(import "retick:rules/entities@1.0.0" "spawn" (func $spawn (result i32)))
        (memory (export "memory") 1) (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 512)
        (func (export "retick:rules/systems@1.0.0#describe") (result i32) call $spawn)
        (func (export "retick:rules/systems@1.0.0#run") (param i32 i32 i32 i32 i32 i32) (result i32) unreachable)"#;
    for (script, expected) in [
        (
            wat_script(1, "(start $spin) (func $spin (loop br 0))", ""),
            "it failed in start-up: ran out of fuel",
        ),
        (
            wat_script(2000, "", ""),
            "it failed in start-up: asked for more memory than the limit of 64 MiB",
        ),
        (wat_script(1, "(table 9000000 funcref)", ""), "table elements"),
        (
            embed_wit("ability", &format!("(module {spawn})")),
            "it failed in describe: called `entities.spawn` outside a frame",
        ),
    ] {
        assert_contains(&refusal(script), expected);
    }
}

#[test]
fn a_bad_script_spoils_only_what_needs_it() {
    let library = Folder::new(&["lab"], "script = 'lab'\nabilities = ['bad']")
        .with("bad.wasm", "oops")
        .library(&ENGINE);
    assert!(library.variants().any(|variant| variant.name() == "arena"));
    assert!(library.variants().all(|variant| variant.name() != "test"));
    assert_eq!(library.problems().len(), 1);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_script_is_refused_or_contained(wrapped: bool, changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let mut script = wat_script(1, "(global $count (mut i32) (i32.const 0))", "(global.set $count (local.get $tick))");
        if wrapped {
            script = wit_component::ComponentEncoder::default().module(&script).unwrap().encode().unwrap();
        }
        // Most of a core module is its WIT, so half of the changes go to the code at its start.
        for (nth, (place, byte)) in changes.into_iter().enumerate() {
            let place = place.index(if nth % 2 == 0 { script.len() } else { 250 });
            script[place] = byte;
        }
        let folder = Folder::new(&["lab"], "script = 'lab'\nabilities = ['odd']").with("odd.wasm", script);
        match folder.library(&ENGINE).variant("test") {
            Ok(_) => {
                let mut game = folder.start();
                idle(&mut game, 2);
                prop_assert_eq!(values(&game, "tally", "count"), [2]);
            }
            Err(error) => prop_assert!(error.to_string().contains("odd"), "{}", error),
        }
    }
}

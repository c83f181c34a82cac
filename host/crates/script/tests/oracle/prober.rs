//! Random calls of every import, with good and bad addresses, lengths and discriminants.

use std::collections::BTreeSet;

use retick_script::{Item, SystemArguments};
use wit_component::StringEncoding;
use wit_parser::abi::{AbiVariant, WasmType};

use crate::pair::Pair;
use crate::world::RandomWorld;
use crate::{ONE_SYSTEM, component, contract};

const WORLD: &str = "package test:prober;
    world prober {
        include retick:rules/ability@1.0.0;
        include retick:rules/keeper@1.0.0;
        import retick:rules/batch@1.0.0;
        import retick:rules/referee@1.0.0;
    }";
const IMPORTED: [&str; 12] = [
    "batch", "context", "effects", "entities", "files", "history", "log", "players", "profiles",
    "referee", "secrets", "space",
];

/// Where the prober has 256 words of plausible and implausible addresses and lengths.
const SCRATCH: u32 = 1024;
/// Where it has an empty list to return.
const EMPTY_LIST: u32 = 512;
const END_OF_MEMORY: u32 = 1 << 16;

// What the prober does wrong, which is chosen by the number of the system.
const ALLOCATOR_RETURNS_TICK: u32 = 1;
const ALLOCATOR_CALLS_HOST: u32 = 2;
const POST_RETURN_CALLS_HOST: u32 = 3;

/// A script that takes its list of entities for the number of an import and its arguments, and
/// returns the list at the address that is its tick. Also gives the number of imports.
fn prober(encoding: StringEncoding) -> (Vec<u8>, u32) {
    let resolve = contract();
    let mut imports = String::new();
    let mut calls = String::new();
    let mut count = 0;
    for (id, interface) in &resolve.interfaces {
        if !IMPORTED.contains(&interface.name.as_deref().unwrap()) {
            continue;
        }
        for (name, function) in &interface.functions {
            let signature = resolve.wasm_signature(AbiVariant::GuestImport, function);
            let parameters: Vec<_> = signature.params.iter().map(core_type).collect();
            let results: Vec<_> = signature.results.iter().map(core_type).collect();
            let module = resolve.id_of(id).unwrap();
            imports += &format!(
                r#"(import "{module}" "{name}" (func ${name} (param {}) (result {})))"#,
                parameters.join(" "),
                results.join(" ")
            );
            let load = |(nth, ty)| format!("({ty}.load offset={} (local.get $call))", 4 + 4 * nth);
            let arguments: String = parameters.iter().enumerate().map(load).collect();
            let mut call = format!("(call ${name} {arguments})");
            if let Some(ty) = results.first() {
                call = format!("({ty}.store (i32.const 600) {call})");
            }
            calls += &format!(
                "(if (i32.eq (i32.load (local.get $call)) (i32.const {count})) (then {call}))"
            );
            count += 1;
        }
    }

    let mut random = RandomWorld::new(&empty_manifest());
    // Every eighth word is text in no encoding.
    let words = (0..256).map(|nth| if nth % 8 == 0 { 0xd8ff_d8ff } else { word(&mut random) });
    let words = words.flat_map(u32::to_le_bytes);
    let scratch: String = words.map(|byte| format!("\\{byte:02x}")).collect();
    let module = format!(
        r#"(module {imports} {ONE_SYSTEM}
            (data (i32.const {SCRATCH}) "{scratch}")
            (global $heap (mut i32) (i32.const 4096))
            (global $mistake (mut i32) (i32.const 0))
            (global $tick (mut i32) (i32.const 0))

            ;; Each block follows a note of the request, and is filled so that padding shows.
            (func (export "cabi_realloc")
                (param $old i32) (param $old-size i32) (param $align i32) (param $size i32)
                (result i32) (local $block i32)
                (if (i32.eq (global.get $mistake) (i32.const {ALLOCATOR_RETURNS_TICK}))
                    (then (return (global.get $tick))))
                (if (i32.eq (global.get $mistake) (i32.const {ALLOCATOR_CALLS_HOST}))
                    (then (drop (call $spawn))))
                (i32.store offset=0 (global.get $heap) (local.get $old))
                (i32.store offset=4 (global.get $heap) (local.get $old-size))
                (i32.store offset=8 (global.get $heap) (local.get $align))
                (i32.store offset=12 (global.get $heap) (local.get $size))
                (local.set $block (i32.add (global.get $heap) (i32.const 16)))
                (memory.fill (local.get $block) (i32.const 0xaa) (local.get $size))
                (memory.copy (local.get $block) (local.get $old) (local.get $old-size))
                (global.set $heap
                    (i32.and (i32.add (i32.add (local.get $block) (local.get $size)) (i32.const 7))
                        (i32.const -8)))
                local.get $block)

            (func (export "retick:rules/systems@1.0.0#run")
                (param $system i32) (param $tick i32) (param $call i32) (param i32 i32 i32)
                (result i32)
                (global.set $mistake (local.get $system))
                (global.set $tick (local.get $tick))
                {calls}
                local.get $tick)
            (func (export "cabi_post_retick:rules/systems@1.0.0#run") (param $returned i32)
                (if (i32.eq (global.get $mistake) (i32.const {POST_RETURN_CALLS_HOST}))
                    (then (drop (call $spawn))))
                (i32.store (i32.const 608) (local.get $returned))
                (global.set $mistake (i32.const 0))
                (global.set $heap (i32.const 4096)))

            (func (export "retick:rules/handover@1.0.0#save") (result i32) i32.const {EMPTY_LIST})
            (func (export "retick:rules/handover@1.0.0#load") (param i32 i32)))"#
    );
    (component(WORLD, &module, encoding), count)
}

fn core_type(ty: &WasmType) -> &'static str {
    match ty {
        WasmType::I32 | WasmType::Pointer | WasmType::Length => "i32",
        WasmType::I64 | WasmType::PointerOrI64 => "i64",
        WasmType::F32 => "f32",
        WasmType::F64 => "f64",
    }
}

fn empty_manifest() -> retick_script::wit::Manifest {
    let file = retick_testkit::fixtures::wat_script(1, "", "");
    retick_testkit::fixtures::ENGINE.script(&file).unwrap().manifest.clone()
}

/// Mostly a small number or a good address, and otherwise something at an edge.
fn word(random: &mut RandomWorld) -> u32 {
    match random.below(16) {
        0..6 => random.below(4),
        6..13 => SCRATCH + 8 * random.below(100),
        13 => SCRATCH + random.below(800),
        14 => END_OF_MEMORY - 2 * random.below(16),
        _ => [1 << 31, 1 << 31 | 2, 1 << 30, u32::MAX - 3, u32::MAX, 256][random.below(6) as usize],
    }
}

/// Makes so many random calls. Returns the imports whose call returned, and the causes of traps.
fn probe(pair: &mut Pair, imports: u32, calls: u32) -> (BTreeSet<u32>, String) {
    let mut returned = BTreeSet::new();
    let mut causes = String::new();
    for nth in 0..calls {
        let random = &mut pair.world;
        let import = nth % imports;
        let mut entities = vec![import];
        entities.extend((0..8).map(|_| word(random)));
        let system = if random.below(8) == 0 { 1 + random.below(3) } else { 0 };
        let tick = if random.below(5) == 0 { word(random) } else { EMPTY_LIST };
        let columns = [&[][..], &entities[..3]];
        let columns = &columns[..random.below(3) as usize];
        match pair.run(SystemArguments {
            system,
            tick,
            entities: &entities,
            columns,
            ..Default::default()
        }) {
            Ok(()) => _ = returned.insert(import),
            Err(cause) => causes += &cause,
        }
    }
    (returned, causes)
}

#[test]
fn random_calls_in_every_string_encoding() {
    let mut all_causes = String::new();
    for encoding in [StringEncoding::UTF8, StringEncoding::UTF16, StringEncoding::CompactUTF16] {
        let (file, imports) = prober(encoding);
        let mut pair = Pair::new(&file);
        let (returned, causes) = probe(&mut pair, imports, 100 * imports);
        assert_eq!(returned.len(), imports as usize, "some import never returned");
        all_causes += &causes;

        pair.restart();
        let item = |_| Item { name: pair.world.text(), shape: pair.world.text(), data: vec![1; 3] };
        let items: Vec<_> = (0..20).map(item).collect();
        pair.load(&items);
    }
    for cause in ["not aligned", "out of bounds", "discriminant", "not valid", "may not"] {
        assert!(all_causes.contains(cause), "no call trapped with `{cause}`");
    }
}

/// The two encodings give the script the same values, and differ only in what they allocate.
#[test]
#[should_panic = "the memories differ"]
fn a_difference_in_allocations_is_noticed() {
    let mut pair =
        Pair::of(&prober(StringEncoding::UTF8).0, &prober(StringEncoding::CompactUTF16).0);
    pair.load(&[Item { name: "Ada".into(), shape: String::new(), data: Vec::new() }]);
}

//! The engine's speed, as ratios to a comparison in the same run: `cargo bench --bench engine`.
//! Words after `--` select the ratios whose keys contain them.

#[allow(dead_code)]
#[path = "../../tests/scripts/src/orbit.rs"]
mod orbit;

use std::hint::black_box;
use std::time::Duration;

use retick::{Engine, Frame, Match, MatchOptions};
use retick_sim::bench;
use retick_testkit::fixtures::{ENGINE, Folder, PORTABLE, checksum, embed_wit};
use retick_testkit::timing::{IDLE, is_wanted, timed};
use twox_hash::XxHash3_64;

const PAGE: usize = 4096;
const MIB: usize = 1 << 20;

type Bench = fn(key: &str);

fn main() {
    println!("{}", ENGINE.tracking());
    let benches: [(&str, Bench); 8] = [
        ("snapshot_1mib", |key| snapshots(key, &ENGINE, MIB, 8, false)),
        ("snapshot_16mib", |key| snapshots(key, &ENGINE, 16 * MIB, 20, false)),
        ("snapshot_16mib_portable", |key| snapshots(key, &PORTABLE, 16 * MIB, 20, false)),
        ("snapshot_moving", |key| snapshots(key, &ENGINE, 16 * MIB, 20, true)),
        ("system_vs_native", |key| system(key, "gravity", |value| value, orbit::gravity)),
        ("system_vs_native_float", |key| {
            system(key, "float", |value| value as f32, orbit::float_gravity)
        }),
        ("system_vs_native_addition", |key| {
            system(key, "add", |value| value, |at, speed| orbit::add(at, speed))
        }),
        ("rollback_overhead", rollback),
    ];
    for (key, bench) in benches.into_iter().filter(|(key, _)| is_wanted(key)) {
        bench(key);
    }
}

/// Each side times one frame.
fn compare(
    key: &str,
    [(first, above), (second, below)]: [(&str, &mut dyn FnMut() -> Duration); 2],
) {
    let mut above = |frames| (0..frames).map(|_| above()).sum();
    let mut below = |frames| (0..frames).map(|_| below()).sum();
    retick_testkit::timing::compare(key, 40, [(first, &mut above), (second, &mut below)]);
}

/// The address of a frame's `nth` write, in the same or in random pages, given the next random
/// number.
fn address(random: u32, nth: usize, bytes: usize, pages: usize, moving: bool) -> usize {
    let page = if moving {
        (random >> 20) as usize % (bytes / PAGE - 1)
    } else {
        nth * (bytes / PAGE / pages)
    };
    (1 + page) * PAGE + ((random >> 8) as usize & (PAGE - 4))
}

/// A variant script of exactly `bytes` of memory, full of data, that writes to `address` in each
/// frame.
fn page_writer(bytes: usize, pages: usize, moving: bool) -> Vec<u8> {
    let page = match moving {
        true => format!(
            "(i32.rem_u (i32.shr_u (global.get $random) (i32.const 20)) (i32.const {}))",
            bytes / PAGE - 1
        ),
        false => format!("(i32.mul (local.get $nth) (i32.const {}))", bytes / PAGE / pages),
    };
    let text = format!(
        r#"(module
            (memory (export "memory") {wasm_pages})
            (global $random (mut i32) (i32.const 1))
            ;; A manifest with one system, and a game for two on the map `yard`.
            (data (i32.const 56) "\80\00\00\00\01\00\00\00yard")
            (data (i32.const 128) "\40\00\00\00\04\00\00\00\02")
            (data (i32.const 328) "\90\01\00\00\01\00\00\00\a0\01\00\00\01\00\00\00\00\00\00\00\00\00\00\00\10")
            (data (i32.const 400) "\00\00\00\00\b0\01\00\00\01\00\00\00\00\00\00\00\40\00\00\00\04\00\00\00\00\00\00\00\00\00\00\00\02")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 512)
            (func (export "retick:rules/definition@1.0.0#define") (param i32 i32) (result i32) i32.const 300)
            (func (export "retick:rules/systems@1.0.0#describe") (result i32) i32.const 0)
            (func (export "retick:rules/systems@1.0.0#run") (param i32) (param $tick i32) (param i32 i32 i32 i32) (result i32)
                (local $nth i32)
                (if (i32.eqz (local.get $tick)) (then (memory.fill (i32.const {PAGE}) (i32.const 7) (i32.const {rest}))))
                (loop $next
                    (global.set $random (i32.add (i32.mul (global.get $random) (i32.const 1664525)) (i32.const 1013904223)))
                    (i32.store offset={PAGE}
                        (i32.add (i32.mul {page} (i32.const {PAGE})) (i32.and (i32.shr_u (global.get $random) (i32.const 8)) (i32.const 4092)))
                        (global.get $random))
                    (br_if $next (i32.lt_u (local.tee $nth (i32.add (local.get $nth) (i32.const 1))) (i32.const {pages}))))
                i32.const 256))"#,
        wasm_pages = bytes >> 16,
        rest = bytes - PAGE,
    );
    embed_wit("%variant", &text)
}

/// Copying and hashing a whole memory, over our snapshot and checksum of a whole match.
fn snapshots(key: &str, engine: &Engine, bytes: usize, pages: usize, moving: bool) {
    let mut memory = vec![7u8; bytes];
    let mut copy = vec![1u8; bytes];
    let mut random = 1u32;
    let mut copy_all = || {
        let writing = timed(|| {
            for nth in 0..pages {
                random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                memory[address(random, nth, bytes, pages, moving)..][..4]
                    .copy_from_slice(&random.to_le_bytes());
            }
        });
        let saving = timed(|| {
            copy.copy_from_slice(black_box(&memory));
            XxHash3_64::oneshot(black_box(&copy))
        });
        if moving { writing + saving } else { saving }
    };

    let mut game = Folder::new(&[], "script = 'pages'")
        .with("pages.wasm", page_writer(bytes, pages, moving))
        .start_on(engine, MatchOptions::default(), |_| {});
    let mut last = checksum(&mut game);
    let mut writings = Vec::new();
    let mut ours = || {
        let writing = timed(|| assert!(bench::run_frame(&mut game, IDLE)));
        let saving = timed(|| {
            bench::take_snapshot(&mut game);
            assert_ne!(std::mem::replace(&mut last, checksum(&mut game)), last);
        });
        writings.push(writing);
        if moving { writing + saving } else { saving }
    };
    compare(key, [("copy all + xxh3", &mut copy_all), ("snapshot + checksum", &mut ours)]);
    if moving {
        writings.sort_unstable();
        println!(
            "{key}: the script's writes and their faults are {:.2?} of ours",
            writings[writings.len() / 2]
        );
    }

    // What was timed missed no write: the snapshot holds what the native side's memory does.
    let snapshot = game.snapshot(game.frame()).unwrap().to_bytes();
    let (.., parts): ([u8; 32], u32, u64, Vec<Vec<u8>>) =
        postcard::from_bytes(&snapshot[20..]).unwrap();
    assert!(zstd::decode_all(&parts[1][..]).unwrap()[4..][PAGE..bytes] == memory[PAGE..]);
}

/// A match of so many bodies, at the frame after its set-up.
fn bodies(count: u32, rule: &str) -> Match {
    let variant =
        format!("script = 'gravity'\n[parameters.gravity]\nbodies = {count}\nrule = '{rule}'");
    let mut game = Folder::new(&["gravity"], &variant).start();
    assert!(game.step(IDLE).unwrap().faults.is_empty());
    game
}

/// A frame of one system through the SDK and the scheduler, with fuel on, over the same Rust
/// natively.
fn system<T: bytemuck::Pod>(
    key: &str,
    name: &str,
    convert: fn(i32) -> T,
    rule: impl Fn(&mut [T; 2], &mut [T; 2]),
) {
    const BODIES: u32 = 10_000;
    let start =
        (0..BODIES).map(orbit::start).map(|(at, speed)| (at.map(convert), speed.map(convert)));
    let (mut places, mut speeds): (Vec<_>, Vec<_>) = start.unzip();
    let mut native = || {
        timed(|| {
            black_box(&mut places)
                .iter_mut()
                .zip(&mut speeds)
                .for_each(|(at, speed)| rule(at, speed))
        })
    };
    native();

    let mut game = bodies(BODIES, name);
    compare(
        key,
        [
            ("script", &mut || timed(|| assert!(bench::run_frame(&mut game, IDLE)))),
            ("native", &mut native),
        ],
    );
    assert!(
        game.column("place").unwrap().words() == bytemuck::cast_slice::<_, u32>(&places),
        "the two sides disagree"
    );
}

/// A restore and 8 frames with snapshots, over 8 frames without.
fn rollback(key: &str) {
    let mut game = bodies(1000, "gravity");
    let mut bare = bodies(1000, "gravity");
    retick_testkit::fixtures::idle(&mut game, 8);
    let expected = checksum(&mut game);
    let mut rolled = || {
        timed(|| {
            game.rewind(Frame(1)).unwrap();
            for _ in 0..8 {
                assert!(game.step(IDLE).is_ok());
            }
        })
    };
    let mut eight_bare =
        || timed(|| (0..8).for_each(|_| assert!(bench::run_frame(&mut bare, IDLE))));
    compare(key, [("restore + 8 frames", &mut rolled), ("8 bare frames", &mut eight_bare)]);
    assert_eq!(checksum(&mut game), expected);
}

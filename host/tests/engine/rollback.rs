//! Whatever a script keeps, and wherever, a rollback brings it back exactly.

use std::sync::LazyLock;

use proptest::prelude::*;
use retick::{Engine, Frame, Match, MatchError, MatchOptions, Snapshot, Tracking};
use retick_testkit::fixtures::*;

/// Counts in private globals of every type and in a second memory, and logs the sum of them.
const COUNTERS: (&str, &str) = (
    r#"(import "retick:rules/log@1.0.0" "write" (func $log (param i32 i32 i32)))
       (global $a (mut i32) (i32.const 1)) (global $b (mut i64) (i64.const 0))
       (global $c (mut f32) (f32.const 0)) (global $d (mut f64) (f64.const 0))
       (global $e (mut v128) (v128.const i64x2 0 0)) (global $nan (mut f32) (f32.const nan:0x1234))
       (memory $spare 1) (start $begin) (func $begin (global.set $b (i64.const 2)))"#,
    r#"(global.set $a (i32.add (global.get $a) (i32.const 1)))
       (global.set $b (i64.add (global.get $b) (i64.const 1)))
       (global.set $c (f32.add (global.get $c) (f32.const 1)))
       (global.set $d (f64.add (global.get $d) (f64.const 1)))
       (global.set $e (i64x2.add (global.get $e) (v128.const i64x2 1 1)))
       (global.set $nan (f32.reinterpret_i32 (i32.xor (i32.reinterpret_f32 (global.get $nan)) (local.get $tick))))
       (i32.store $spare (i32.const 0) (i32.add (i32.load $spare (i32.const 0)) (i32.const 1)))
       (i32.store8 $main (i32.const 300) (i32.and (i32.const 63) (i32.add
           (i32.add (i32.add (global.get $a) (i32.wrap_i64 (global.get $b))) (i32.load $spare (i32.const 0)))
           (i32.add (i32.add (i32.trunc_f32_u (global.get $c)) (i32.trunc_f64_u (global.get $d)))
               (i32.wrap_i64 (i64.add (i64x2.extract_lane 0 (global.get $e)) (i64x2.extract_lane 1 (global.get $e))))))))
       (i32.store8 $main (i32.const 300) (i32.add (i32.load8_u $main (i32.const 300)) (i32.const 48)))
       (call $log (i32.const 1) (i32.const 300) (i32.const 1))"#,
);

static GAME: LazyLock<Folder> = LazyLock::new(|| {
    let folder = Folder::new(&["stateful"], "script = 'stateful'\nabilities = ['counters']");
    folder.with("counters.wasm", wat_script(1, COUNTERS.0, COUNTERS.1))
});

fn start(engine: &Engine) -> Match {
    GAME.start_on(engine, MatchOptions::default(), |_| {})
}

/// Plays `before`, mispredicts `wrong`, rolls back and plays `after`, on both kinds of snapshot.
/// Every frame must be that of a match that never strayed. Returns one of the matches that did.
fn stray(before: &[&[&str]], wrong: &[&[&str]], after: &[&[&str]]) -> Match {
    let [_, strayed] = [&*PORTABLE, &*ENGINE].map(|engine| {
        let mut straight = start(&ENGINE);
        let mut strayed = start(engine);
        for controls in before {
            step(&mut straight, controls);
            step(&mut strayed, controls);
        }
        for controls in wrong {
            step(&mut strayed, controls);
        }
        assert_ne!(checksum(&mut strayed), checksum(&mut straight));
        strayed.rewind(straight.frame()).unwrap();
        for controls in after {
            assert_eq!(checksum(&mut strayed), checksum(&mut straight));
            assert_eq!(step(&mut strayed, controls).faults, step(&mut straight, controls).faults);
        }
        assert_eq!(
            strayed.snapshot(strayed.frame()).unwrap(),
            straight.snapshot(straight.frame()).unwrap()
        );
        strayed
    });
    strayed
}

const IDLE: &[&str] = &[];
const POKE: &[&str] = &["poke"];

#[test]
fn a_hash_map_in_a_static() {
    let game = stray(&[POKE; 3], &[POKE; 12], &[IDLE, POKE]);
    assert_eq!(values(&game, "shown", "pokes"), [4]);
}

#[test]
fn counters_in_private_globals() {
    let mut game = stray(&[IDLE], &[POKE; 2], &[IDLE; 2]);
    // Seven counters at 4, of which two began at 1 and 2, logged as a character from '0'.
    assert_eq!(lines(&idle(&mut game, 1)), [format!("3: {}", (b'0' + 7 * 4 + 3) as char)]);
}

#[test]
fn an_ability_in_mid_await() {
    let game = stray(&[IDLE, &["cast"], IDLE, IDLE], &[IDLE; 12], &[IDLE; 7]);
    assert_eq!(values(&game, "landed", "frames").len(), 0);
    let game = stray(&[IDLE, &["cast"], IDLE, IDLE], &[IDLE; 12], &[IDLE; 12]);
    assert_eq!(
        (values(&game, "landed", "began"), values(&game, "landed", "frames")),
        (vec![1], vec![10])
    );
}

#[test]
fn an_ability_that_began_on_a_mispredicted_frame() {
    assert_eq!(
        values(&stray(&[IDLE], &[&["cast"], IDLE], &[IDLE; 15]), "landed", "frames").len(),
        0
    );
}

#[test]
fn memory_that_grew_on_a_mispredicted_frame() {
    let game = stray(&[POKE, &["grow"]], &[&["grow"], POKE, &["grow"]], &[POKE, &["grow"], IDLE]);
    assert_eq!(values(&game, "shown", "hoard"), [2]);
}

#[test]
fn a_trap_on_a_mispredicted_frame() {
    // Enough traps to switch the script off, which is undone too.
    let game = stray(&[POKE; 2], &[&["trap"][..]; 6], &[POKE, IDLE]);
    assert_eq!((values(&game, "shown", "pokes"), game.outcome()), (vec![3], None));
}

#[test]
fn stored_nans() {
    let game = stray(&[IDLE, &["spoil"]], &[&["spoil"], IDLE], &[IDLE; 2]);
    assert_eq!(values(&game, "shown", "stored-nan"), [0xffa0_0001]);
    assert_eq!(values(&game, "shown", "computed-nan"), [0x7fc0_0000]);
}

#[test]
fn the_checksum_catches_a_difference_in_private_state_alone() {
    let [mut one, mut two] = [1, 2].map(|first| {
        let script = wat_script(1, &format!("(global $hidden (mut i32) (i32.const {first}))"), "");
        Folder::new(&["lab"], "script = 'lab'\nabilities = ['hidden']")
            .with("hidden.wasm", script)
            .start()
    });
    assert_ne!(checksum(&mut one), checksum(&mut two));

    let [mut one, mut two] = [1, 2].map(|byte| {
        let script =
            wat_script(4, "", &format!("(i32.store8 (i32.const 200001) (i32.const {byte}))"));
        Folder::new(&["lab"], "script = 'lab'\nabilities = ['hidden']")
            .with("hidden.wasm", script)
            .start()
    });
    assert_eq!(checksum(&mut one), checksum(&mut two));
    idle(&mut one, 1);
    idle(&mut two, 1);
    assert_ne!(checksum(&mut one), checksum(&mut two));
}

#[test]
fn writes_all_over_a_large_memory_roll_back() {
    // Every other page of 8 MiB, which is 1,024 separate stretches.
    let scatter = "(loop $next
        (i32.store offset=2048 (local.get $i) (i32.add (local.get $tick) (i32.const 1)))
        (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 8192))) (i32.const 8388608))))";
    let folder = Folder::new(&["lab"], "script = 'lab'\nabilities = ['scatter']")
        .with("scatter.wasm", wat_script(128, "", scatter));
    let [mut kernel, mut portable] = [&*ENGINE, &*PORTABLE]
        .map(|engine| folder.start_on(engine, MatchOptions::default(), |_| {}));
    for _ in 0..4 {
        idle(&mut kernel, 3);
        kernel.rewind(Frame(kernel.frame().0 - 2)).unwrap();
        idle(&mut portable, 1);
        assert_eq!(checksum(&mut kernel), checksum(&mut portable));
    }
}

#[test]
fn the_portable_path_says_why_it_is_used() {
    assert!(matches!(PORTABLE.tracking(), Tracking::Portable { .. }));
    assert_contains(
        &PORTABLE.tracking().to_string(),
        "with bounds checks (the portable path was asked for)",
    );
}

#[test]
fn only_retained_frames_can_be_reached() {
    let mut game = start(&ENGINE);
    idle(&mut game, 20);
    for frame in [Frame(3), Frame(21)] {
        let error = game.rewind(frame).unwrap_err();
        assert!(
            matches!(error, MatchError::NotRetained { oldest: Frame(4), latest: Frame(20), .. }),
            "{error}"
        );
    }
    game.rewind(Frame(4)).unwrap();
    assert_eq!((game.frame(), game.tick()), (Frame(4), 4));
}

#[derive(Clone, Debug)]
enum Move {
    Step(Vec<&'static str>),
    Rewind(u32),
    /// Reads a retained frame in every way, and goes on from its snapshot if the flag is set.
    Read(u32, bool),
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let control = prop_oneof![6 => Just("poke"), 3 => Just("cast"), 1 => Just("grow"), 1 => Just("trap"), 1 => Just("spoil")];
    let one = prop_oneof![
        8 => prop::collection::vec(control, 0..3).prop_map(Move::Step),
        2 => (0..10u32).prop_map(Move::Rewind),
        2 => (0..10u32, prop::bool::weighted(0.2)).prop_map(|(back, load)| Move::Read(back, load)),
    ];
    prop::collection::vec(one, 20..120)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_pattern_of_rollbacks_equals_a_straight_run(moves in moves(), portable: bool) {
        let mut game = start(if portable { &PORTABLE } else { &ENGINE });
        let (mut kept, mut seen) = (Vec::new(), Vec::new());
        for one in moves {
            let earlier = |back: u32| Frame(game.frame().0.saturating_sub(back)).max(game.oldest_frame());
            match one {
                Move::Step(controls) => {
                    step(&mut game, &controls);
                    kept.push(controls);
                }
                Move::Rewind(back) => game.rewind(earlier(back)).unwrap(),
                Move::Read(back, load) => {
                    let frame = earlier(back);
                    let (snapshot, columns) = (game.snapshot(frame).unwrap(), game.columns_at(frame).unwrap());
                    if load {
                        game.load_snapshot(&Snapshot::from_bytes(&snapshot.to_bytes()).unwrap()).unwrap();
                    }
                    seen.push((frame, snapshot, columns));
                }
            }
            kept.truncate(game.frame().0 as usize);
            seen.retain(|(frame, ..)| *frame <= game.frame());
        }

        let mut straight = start(if portable { &ENGINE } else { &PORTABLE });
        for controls in &kept {
            for (frame, snapshot, columns) in seen.iter().filter(|(frame, ..)| *frame == straight.frame()).collect::<Vec<_>>() {
                prop_assert_eq!(snapshot, &straight.snapshot(*frame).unwrap());
                let parts = |column: &retick::Column| (column.entities().to_vec(), column.words().to_vec());
                prop_assert!(columns.iter().map(parts).eq(straight.columns().iter().map(parts)));
            }
            step(&mut straight, controls);
        }
        // Two more frames show that the live memory is right, and not only the snapshots of it.
        for _ in 0..2 {
            prop_assert_eq!(step(&mut game, POKE).faults, step(&mut straight, POKE).faults);
            prop_assert_eq!(checksum(&mut game), checksum(&mut straight));
        }
    }
}

//! The fast path: its transfer buffer, its commands, and the systems that it leaves asleep.

use std::collections::BTreeSet;

use retick::{Frame, Match, MatchOptions, SeededInputs, Snapshot};
use retick_testkit::fixtures::*;

/// The same match of a built-in game, with the fast path and without. Both list their calls.
fn on_both_paths(variant: &str) -> [Match; 2] {
    let options = changed(MatchOptions::default(), |it| it.measure = true);
    [2, 1].map(|simulation| {
        Folder::new(&[], variant).start_on(&ENGINE, options, |launch| {
            launch.simulation = simulation;
            launch.players[1].computer = true;
        })
    })
}

#[test]
fn both_paths_give_the_same_world_and_the_fast_one_skips_idle_systems() {
    for (variant, sleepers) in [
        (
            "script = 'arena'\nabilities = ['grapple', 'lifesteal']",
            &["boost", "dash", "fly", "health", "respawn", "scorch", "steal", "wounds"][..],
        ),
        ("script = 'skirmish'", &["command", "select"]),
    ] {
        let [mut fast, mut plain] = on_both_paths(variant);
        let inputs = SeededInputs::new(&fast, 1);
        let mut skipped = BTreeSet::new();
        let mut woken = BTreeSet::new();
        for frame in (0..2000).map(Frame) {
            let [ours, theirs] =
                [&mut fast, &mut plain].map(|game| game.step(&inputs.log(frame)).unwrap());
            assert_eq!([&ours.faults[..], &theirs.faults].concat(), []);
            assert_eq!(ours.events, theirs.events, "frame {frame}");
            for (ours, theirs) in fast.columns().iter().zip(plain.columns()) {
                assert_eq!(ours.entities(), theirs.entities(), "frame {frame}");
                assert_eq!(ours.words(), theirs.words(), "frame {frame}");
            }
            assert_eq!(fast.progress(), plain.progress());

            for system in theirs.costs.into_iter().map(|cost| cost.system) {
                if !ours.costs.iter().any(|cost| cost.system == system) {
                    skipped.insert(system);
                } else if skipped.contains(&system) {
                    woken.insert(system);
                }
            }
        }
        for system in sleepers {
            assert!(woken.contains(*system), "`{system}` is not among {woken:?}");
        }
    }
}

/// An ability with a transfer buffer at `$buffer`, which ends at `$end`. Its one system writes a
/// marker and spawns, and its `body` leaves the number of words of commands on the stack.
fn buffer_script(reserve: &str, body: &str) -> Vec<u8> {
    let module = format!(
        r#"(module
            (import "retick:rules/entities@1.0.0" "spawn" (func $spawn (result i32)))
            (memory (export "memory") 16)
            (global $buffer (mut i32) (i32.const 0))
            (global $end (mut i32) (i32.const 0))
            ;; The manifest has the component at 224, and the system at 128.
            (data (i32.const 0) "\e0\00\00\00\01\00\00\00")
            (data (i32.const 56) "\80\00\00\00\01\00\00\00go")
            (data (i32.const 224) "\40\00\00\00\02\00\00\00")
            ;; The system's name and stage, its tuple at 248, and its power to spawn.
            (data (i32.const 128) "\40\00\00\00\02\00\00\00\02")
            (data (i32.const 156) "\f8\00\00\00\01\00\00\00")
            (data (i32.const 204) "\01")
            (data (i32.const 248) "\00\00\00\00\01")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) unreachable)
            (func (export "retick:rules/systems@1.0.0#describe") (result i32) i32.const 0)
            (func (export "retick:rules/systems@1.0.0#run") (param i32 i32 i32 i32 i32 i32) (result i32)
                unreachable)
            (func $expect_zeros (param $address i32)
                (loop $next
                    (if (i32.lt_u (local.get $address) (global.get $end)) (then
                        (if (i32.load (local.get $address)) (then unreachable))
                        (local.set $address (i32.add (local.get $address) (i32.const 4)))
                        (br $next)))))
            (func (export "retick:rules/buffer-call@1.0.0#reserve") (param $words i32) (result i32)
                ;; The old buffer is ordinary memory again.
                (call $expect_zeros (global.get $buffer))
                (global.set $buffer {reserve})
                (global.set $end (i32.add (global.get $buffer) (i32.shl (local.get $words) (i32.const 2))))
                (global.get $buffer))
            (func (export "retick:rules/buffer-call@1.0.0#run-in-buffer")
                (param i32) (param $tick i32) (param $entities i32) (param $input i32) (result i32)
                (local $commands i32) (local $nth i32) (local $entry i32)
                (local.set $commands (i32.add (global.get $buffer) (i32.shl (local.get $input) (i32.const 2))))
                {body}))"#
    );
    wat::parse_str(module).unwrap()
}

fn folder_with(script: Vec<u8>) -> Folder {
    Folder::new(&["lab"], "script = 'lab'\nabilities = ['fast']").with("fast.wasm", script)
}

/// A script that traps if its buffer holds anything from `first_read` on, and then fills all of it
/// and the word after it. Its tuple grows in most frames, and each new buffer follows the last.
fn scribbler(first_read: &str) -> Folder {
    let body = format!(
        "(call $expect_zeros {first_read})
        (memory.fill (local.get $commands) (i32.const 0xee) (i32.sub (global.get $end) (local.get $commands)))
        (i32.store (global.get $end) (local.get $tick))
        (loop $next
            (local.set $entry (i32.add (local.get $commands) (i32.mul (local.get $nth) (i32.const 12))))
            (i32.store offset=4 (local.get $entry) (i32.const 1))
            (if (i32.eq (i32.rem_u (local.get $tick) (i32.const 5)) (i32.const 4))
                ;; `remove` the marker from one of the tuple's entities.
                (then (i32.store (local.get $entry) (i32.const 1))
                    (i32.store offset=8 (local.get $entry)
                        (i32.load (i32.add (global.get $buffer) (i32.shl (local.get $nth) (i32.const 2))))))
                ;; `set` it on a new one.
                (else (i32.store (local.get $entry) (i32.const 0))
                    (i32.store offset=8 (local.get $entry) (call $spawn))))
            (br_if $next (i32.lt_u (local.tee $nth (i32.add (local.get $nth) (i32.const 1))) (i32.const 300))))
        (i32.const 900)"
    );
    folder_with(buffer_script("(i32.add (global.get $end) (i32.const 1024))", &body))
}

#[test]
fn a_script_that_reads_past_its_input_sees_nothing_of_earlier_calls() {
    let folder = scribbler("(local.get $commands)");
    let mut straight = folder.start();
    let mut shaken = folder.start_on(&PORTABLE, MatchOptions::default(), |_| {});
    for frame in (0..40).map(Frame) {
        // These frames move the buffer now and then, which the rewind undoes.
        let ahead = idle(&mut shaken, 1 + frame.0 as usize % 7);
        shaken.rewind(frame).unwrap();
        if frame.0 % 9 == 8 {
            let saved = shaken.snapshot(frame).unwrap().to_bytes();
            shaken.load_snapshot(&Snapshot::from_bytes(&saved).unwrap()).unwrap();
        }
        let reports = [ahead, idle(&mut shaken, 1), idle(&mut straight, 1)];
        assert!(reports.iter().flatten().all(|report| report.faults.is_empty()), "frame {frame}");
        assert_eq!(checksum(&mut shaken), checksum(&mut straight), "frame {frame}");
    }
    assert_eq!(straight.column("go").unwrap().entities().len(), 24 * 300);

    // The snapshot has nothing of what the script left in its buffer.
    let snapshot = straight.snapshot(straight.frame()).unwrap().to_bytes();
    let (.., parts): ([u8; 32], u32, u64, Vec<Vec<u8>>) =
        postcard::from_bytes(&snapshot[20..]).unwrap();
    let state = zstd::decode_all(&parts[2][..]).unwrap();
    assert!(state.len() > 1 << 20 && !state.windows(4).any(|word| word == [0xee; 4]));
}

#[test]
fn that_script_notices_one_word_of_its_input() {
    let mut game = scribbler("(i32.sub (local.get $commands) (i32.const 4))").start();
    let faults: Vec<_> = idle(&mut game, 2).iter().map(|report| report.faults.len()).collect();
    assert_eq!(faults, [0, 1]);
}

#[test]
fn what_a_script_does_to_its_entities_is_gone_by_the_next_call() {
    // The first call gives it 400 entities. After that their list stays as it is, so the host has
    // no need to copy it again. Each call checks that it rises, and then spoils one of them.
    let body = "
        (loop $next
            (if (local.get $entities)
                (then
                    (local.set $entry (i32.add (global.get $buffer) (i32.shl (local.get $nth) (i32.const 2))))
                    (if (i32.ne (i32.sub (i32.load (local.get $entry)) (local.get $nth)) (i32.load (global.get $buffer)))
                        (then unreachable)))
                (else
                    (local.set $entry (i32.add (local.get $commands) (i32.mul (local.get $nth) (i32.const 12))))
                    (i32.store offset=4 (local.get $entry) (i32.const 1))
                    (i32.store offset=8 (local.get $entry) (call $spawn))))
            (br_if $next (i32.lt_u (local.tee $nth (i32.add (local.get $nth) (i32.const 1))) (i32.const 400))))
        (if (i32.eqz (local.get $entities)) (then (return (i32.const 1200))))
        (i32.store (i32.add (global.get $buffer) (i32.mul (local.get $tick) (i32.const 52))) (i32.const 7))
        (i32.const 0)"
        ;
    let mut game =
        folder_with(buffer_script("(i32.add (global.get $end) (i32.const 1024))", body)).start();
    assert!(idle(&mut game, 30).iter().all(|report| report.faults.is_empty()));
    assert_eq!(game.column("go").unwrap().entities().len(), 400);
}

#[track_caller]
fn assert_faults(script: Vec<u8>, expected: &str) {
    let faults = step(&mut folder_with(script).start(), &[]).faults;
    assert_eq!(faults.len(), 1, "{expected}");
    assert_contains(&faults[0].message, expected);
}

#[test]
fn a_bad_buffer_is_a_fault() {
    for (address, words, expected) in [
        (1028, 0, "put its transfer buffer at 0x404, which is not a multiple of 1024"),
        (1023 << 10, 0, "put its transfer buffer of 5120 bytes at 0xffc00, out of bounds"),
        (-1024, 0, "at 0xfffffc00, out of bounds"),
        (1024, 1281, "returned 1281 words of commands, which is more than its transfer buffer"),
        (1024, -1, "returned 4294967295 words of commands"),
    ] {
        let [address, words] = [address, words].map(|value| format!("(i32.const {value})"));
        assert_faults(buffer_script(&address, &words), expected);
    }
    let asks_host = buffer_script("(call $spawn)", "(i32.const 0)");
    assert_faults(asks_host, "called `entities.spawn` outside a frame");
}

#[test]
fn a_bad_command_is_a_fault() {
    for (commands, expected) in [
        (&[10, 0, 10][..], "the command at word 2 of its batch is cut short"),
        (&[0, u32::MAX, 1], "the command at word 0 of its batch is cut short"),
        (&[99, 0], "has the unknown kind 99"),
        (&[1, 2, 5, 5], "is of kind 1, and has 2 words"),
        (&[0, 2, 1, 7], "a row of `go` has 0 words, not 1"),
        (&[256, 1, 1], "it has declared no component with the index 1"),
        (&[2, 1, 5], "it has not declared that it may despawn entities"),
        (&[7, 1, 0], "it has not declared that it may referee"),
        (&[8, 0], "it has declared no control with the index 0"),
        (&[12, 1, 1 << 31], "it has declared no control with the index 31"),
    ] {
        let store = |(nth, word)| {
            format!("(i32.store offset={} (local.get $commands) (i32.const {word}))", 4 * nth)
        };
        let stores: String = commands.iter().enumerate().map(store).collect();
        let body = format!("{stores} (i32.const {})", commands.len());
        assert_faults(buffer_script("(i32.const 1024)", &body), expected);
    }
}

//! A script that misbehaves leaves no trace, is reported, and the match goes on.

use std::sync::LazyLock;

use retick::{Engine, EngineOptions, Entry, Fault, Frame, FrameLog, Limits, Match, MatchOptions};
use retick_testkit::fixtures::*;

/// Limits that are quick to reach.
static TIGHT: LazyLock<Engine> = LazyLock::new(|| {
    let mut limits = Limits::default();
    limits.fuel = 30_000_000;
    limits.entities = 2000;
    limits.memory_bytes = 16 << 20;
    limits.output_bytes = 1 << 20;
    limits.store_bytes = 256 << 10;
    Engine::new(EngineOptions::default().with_limits(limits)).unwrap()
});

fn rogue(parameters: &str) -> Folder {
    Folder::new(
        &["lab", "rogue"],
        &format!("script = 'lab'\nabilities = ['rogue']\n[parameters.rogue]\n{parameters}"),
    )
}

fn faults(game: &mut Match, frames: usize) -> Vec<Fault> {
    idle(game, frames).into_iter().flat_map(|report| report.faults).collect()
}

#[test]
fn each_misdeed_is_undone_and_named() {
    for (misdeed, expected) in [
        ("panic", "panicked: on purpose\\n\\u{1b}[31m (at src/rogue.rs:"),
        ("loop", "ran out of fuel (the limit is 30000000 a frame)"),
        ("recurse", "overflowed its stack"),
        ("hoard", "asked for more memory than the limit of 16 MiB"),
        ("fill", "ran out of fuel"),
        ("call", "ran out of fuel"),
        ("log", "ran out of fuel"),
        ("spawn", "set and posted more than the limit of 1 MiB in one call"),
        ("swarm", "more entities than the limit of 2000"),
        ("bloat", "components past the limit of 262144 bytes"),
        ("write", "not declared that it may write the component `tally`"),
        ("read", "the component `owner` is not declared: add it with `.reads()`"),
        ("post", "not declared that it may post the effect `stain`"),
        ("observe", "not declared that it may observe the effect `hurt`"),
        ("handle", "not declared that it may handle the effect `hurt`"),
        ("despawn", "not declared that it may despawn entities: add `despawns` to the system"),
        ("seat", "there is no seat 9 among 2"),
        ("ray", "the start of a ray is not finite"),
        ("finish", "not declared that it may referee"),
    ] {
        let mut game = rogue(&format!("misdeed = '{misdeed}'")).start_on(
            &TIGHT,
            MatchOptions::default(),
            |_| {},
        );
        let reports = idle(&mut game, 5);
        let [fault] = &reports.iter().flat_map(|report| &report.faults).collect::<Vec<_>>()[..]
        else {
            panic!("{misdeed}: {reports:?}")
        };
        assert_contains(
            &fault.to_string(),
            "script `rogue` faulted on frame 3 in system `misbehave`: ",
        );
        assert_contains(&fault.message, expected);

        // Its earlier system had spawned, written, posted and emitted in that frame.
        assert_eq!(values(&game, "litter", "tick"), [0, 1, 2, 4], "{misdeed}");
        assert_eq!(game.column("litter").unwrap().entities(), [4, 5, 6, 7]);
        assert_eq!(values(&game, "tally", "count"), [4005]);
        assert_eq!(
            reports.iter().map(|report| report.events.len()).collect::<Vec<_>>(),
            [1, 1, 1, 0, 1]
        );
        assert!(!lines(&reports).contains(&"3: stain 99".into()) && reports[3].lines.len() <= 32);
    }
}

#[test]
fn raw_misdeeds_are_caught_on_both_kinds_of_memory() {
    let set = r#"(import "retick:rules/entities@1.0.0" "set" (func $set (param i32 i32 i32 i32)))"#;
    let returns = |address: u32, len: u32| {
        format!(
            "(i32.store (i32.const 256) (i32.const {address})) (i32.store (i32.const 260) (i32.const {len}))"
        )
    };
    // 4,000 lists of 15,000 words each, all the same memory.
    let aliased = "(loop $next (i32.store offset=1028 (local.get $i) (i32.const 15000))
        (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 8))) (i32.const 32000))))";
    for (fields, body, expected) in [
        ("", returns(600, 1), "it returned columns of [0] words, and was to return []"),
        ("", returns(600, u32::MAX), "out of bounds"),
        (
            "",
            format!("{aliased} {}", returns(1024, 4000)),
            "passed the host more than the limit of 16 MiB",
        ),
        ("", "(i32.store (i32.const 65536) (i32.const 1))".into(), "out of bounds"),
        ("", "(drop (i32.load offset=4294967295 (i32.const -1)))".into(), "out of bounds"),
        ("", "(drop (i32.div_u (i32.const 1) (i32.const 0)))".into(), "divide by zero"),
        ("", "(loop (drop (memory.grow (i32.const -1))) br 0)".into(), "ran out of fuel"),
        ("(func $deep call $deep)", "call $deep".into(), "overflowed its stack, in `deep`"),
        (
            set,
            "(call $set (i32.const 2) (i32.const 7) (i32.const 0) (i32.const 0))".into(),
            "no component with the index 7",
        ),
    ] {
        let folder = Folder::new(&["lab"], "script = 'lab'\nabilities = ['raw']")
            .with("raw.wasm", wat_script(1, fields, &body));
        for engine in [&*ENGINE, &*PORTABLE] {
            let mut game = folder.start_on(engine, MatchOptions::default(), |_| {});
            assert_contains(&faults(&mut game, 2)[1].message, expected);
            assert_eq!(values(&game, "tally", "count"), [2]);
        }
    }
}

#[test]
fn a_script_that_keeps_faulting_is_switched_off() {
    let mut game = rogue("every = 2").start();
    let found: Vec<_> =
        faults(&mut game, 40).iter().map(|fault| (fault.frame.0, fault.switched_off)).collect();
    assert_eq!(found, [(3, false), (5, false), (7, false), (9, false), (11, true)]);
    assert_eq!(values(&game, "litter", "tick"), [0, 1, 2, 4, 6, 8, 10]);
    assert_eq!((values(&game, "tally", "count"), game.outcome()), (vec![7040], None));
}

#[test]
fn rare_faults_are_forgiven() {
    let found = faults(&mut rogue("every = 1001").start(), 6100);
    assert_eq!((found.len(), found.iter().any(|fault| fault.switched_off)), (7, false));
    assert!(faults(&mut rogue("every = 1000").start(), 6100)[4].switched_off);
}

#[test]
fn a_match_whose_variant_script_is_switched_off_is_abandoned() {
    let mut game = Folder::new(&["stateful"], "script = 'stateful'").start();
    for _ in 0..5 {
        step(&mut game, &["trap"]);
    }
    assert_eq!(game.outcome().map(|outcome| (outcome.ranks.len(), outcome.tick)), Some((0, 4)));
}

#[test]
fn a_set_up_that_was_lost_to_a_fault_runs_in_the_next_frame() {
    let mut game = Folder::new(&["stateful"], "script = 'stateful'").start();
    step(&mut game, &["trap"]);
    assert_eq!(values(&game, "owner", "seat").len(), 0);
    idle(&mut game, 3);
    assert_eq!(values(&game, "owner", "seat"), [0, 1]);
}

#[test]
fn a_machine_with_looser_limits_obeys_the_verdict() {
    let folder = rogue("misdeed = 'swarm'");
    let mut judge = folder.start_on(&TIGHT, MatchOptions::default(), |_| {});
    let [mut obedient, mut uninformed] = [(); 2].map(|()| folder.start());
    for _ in 0..6 {
        let mut log = FrameLog::default();
        uninformed.step(&log).unwrap();
        log.entries.extend(judge.step(&log).unwrap().verdicts());
        let report = obedient.step(&log).unwrap();
        assert_eq!((report.faults.len(), report.verdicts().count()), (log.entries.len(), 0));
    }
    assert_eq!(checksum(&mut obedient), checksum(&mut judge));
    assert_ne!(checksum(&mut uninformed), checksum(&mut judge));
}

#[test]
fn effects_wait_while_their_resolver_sits_out() {
    let mut game = Folder::new(&["lab", "rogue"], "script = 'lab'\nabilities = ['rogue']").start();
    let entries =
        vec![Entry::Fault { script: 0 }, Entry::Fault { script: 0 }, Entry::Fault { script: 200 }];
    let report = game.step(&FrameLog { inputs: Vec::new(), entries }).unwrap();
    assert_eq!((report.faults.len(), report.faults[0].frame, report.lines.len()), (1, Frame(0), 0));
    assert_eq!(lines(&idle(&mut game, 1)), ["1: stain 99", "1: stain 99"]);
}

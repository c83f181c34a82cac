//! The frame loop and the entity store, as scripts see them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use retick::{
    Engine, Entry, Frame, FrameLog, Job, LeaveReason, Match, MatchOptions, Seat, Threads,
};
use retick_testkit::fixtures::*;

fn lab(scene: &str, more: &str) -> Folder {
    Folder::new(
        &["lab", "armour"],
        &format!("script = 'lab'\n{more}\n[parameters]\nlab.scene = '{scene}'"),
    )
}

fn positions(game: &Match) -> Vec<[f32; 2]> {
    game.column("position").unwrap().rows().map(|(_, row)| row.point("at").unwrap()).collect()
}

#[test]
fn later_systems_see_new_rows_in_order_and_destruction_waits() {
    let mut game = lab("lives", "").start();
    assert_eq!(lines(&idle(&mut game, 2)), ["1: own write Some(30)", "1: marks [10, 20, 30]"]);
    assert_eq!(
        (values(&game, "mark", "number"), values(&game, "owner", "seat")),
        (vec![10], vec![0])
    );
    assert_eq!(lines(&idle(&mut game, 2)), [""; 0]);
}

#[test]
fn observers_read_what_the_resolver_applied_and_late_posts_wait_a_frame() {
    let applied = [
        "0: applied 10 from Entity(2)",
        "0: applied 3 from Entity(2)",
        "0: applied 25 from Entity(2)",
        "1: applied 7 from Entity(3)",
    ];
    assert_eq!(lines(&idle(&mut lab("blows", "").start(), 4)), applied);
}

#[test]
fn an_add_on_adjusts_and_cancels_each_effect_once() {
    let mut found = lines(&idle(&mut lab("blows", "abilities = ['armour']").start(), 4));
    found.retain(|line| line.contains("applied"));
    assert_eq!(
        found,
        [
            "0: applied 6 from Entity(2)",
            "0: applied 25 from Entity(2)",
            "1: applied 3 from Entity(3)"
        ]
    );
}

#[test]
fn an_add_on_brings_its_controls_and_its_place() {
    let mut game = lab("idle", "abilities = ['armour']").start();
    let controls: Vec<_> =
        game.controls().iter().map(|control| (&*control.label, &*control.keys[0])).collect();
    assert_eq!(controls, [("Move", "KeyW"), ("Jump", "Space"), ("Brace", "KeyB")]);
    assert_eq!(lines(&idle(&mut game, 2)), ["0: early 0", "0: late 1", "1: early 1", "1: late 2"]);
}

#[test]
fn a_budget_carries_effects_over_in_order() {
    let stains =
        ["0: stain 1", "0: stain 2", "1: stain 3", "1: stain 4", "2: stain 5", "2: stain 6"];
    assert_eq!(lines(&idle(&mut lab("stains", "").start(), 5)), stains);
}

#[test]
fn events_fire_once_however_often_their_frame_runs() {
    let mut game = lab("idle", "").start();
    let mut run = |frame: u32, controls: &[&str], at: [f32; 2]| {
        game.rewind(Frame(frame)).unwrap();
        let report = game.step(&operate(&game, controls, at)).unwrap();
        report.events.iter().map(|event| event.row().text("text").unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(run(0, &["jump"], [1.0, 1.0]), ["hop", "hop"]);
    assert_eq!(run(1, &[], [0.0; 2]).len(), 0);
    // Again; without it; and with it once more, corrected to another place.
    assert_eq!(run(0, &["jump"], [1.0, 1.0]).len(), 0);
    assert_eq!(run(0, &[], [0.0; 2]).len(), 0);
    assert_eq!(run(0, &["jump"], [1.5, 1.0]).len(), 0);
    // What the first run of frame 1 missed is not lost.
    assert_eq!(run(1, &["jump"], [1.0, 1.0]), ["hop", "hop"]);
}

#[test]
fn sticks_are_cut_to_length_and_only_computer_seats_are_driven() {
    let folder = lab("idle", "");
    let mut game = folder.start();
    game.step(&operate(&game, &["move", "move"], [3000.0, 4000.0])).unwrap();
    assert_eq!(positions(&game), [[1.6, 1.8], [19.0, 9.0]]);

    let mut game = folder
        .start_on(&ENGINE, MatchOptions::default(), |launch| launch.players[1].computer = true);
    let mut log = operate(&game, &["move"], [0.5, 0.0]);
    log.inputs = vec![log.inputs[0].clone(); 5];
    game.step(&log).unwrap();
    assert_eq!(positions(&game), [[1.5, 1.0], [19.0, 8.0]]);
}

#[test]
fn a_leaver_is_replaced_or_removed_as_the_variant_says() {
    let entry = |entry| FrameLog { inputs: Vec::new(), entries: vec![entry] };
    let leave = entry(Entry::Leave { seat: Seat(1), reason: LeaveReason::Lost });
    let mut game = lab("idle", "").start();
    game.step(&leave).unwrap();
    assert_eq!(
        (game.players()[1].left, positions(&game)[1]),
        (Some(LeaveReason::Lost), [19.0, 8.0])
    );
    game.step(&entry(Entry::Join { seat: Seat(1), name: "é".repeat(50) })).unwrap();
    assert_eq!(
        (game.players()[1].name.len(), game.players()[1].left, positions(&game)[1]),
        (64, None, [19.0, 8.0])
    );

    let mut game = lab("idle", "on_leave = 'remove'").start();
    idle(&mut game, 1);
    game.step(&leave).unwrap();
    assert_eq!((values(&game, "owner", "seat"), game.players()[1].computer), (vec![0], false));
}

#[test]
fn scripts_see_the_past_back_to_the_limit() {
    let mut game = lab("past", "rewind_ms = 50").start();
    let seen = [0, 0, 9, 0, 1, 2, 3, 4, 255].map(|behind| {
        let mut log = operate(&game, &["move"], [1.0, 0.0]);
        log.inputs[0].behind = behind;
        game.step(&log).unwrap().lines[0].text.clone()
    });
    // At the end of tick t, x is t + 2, and 50 ms is three frames.
    let expected = [2, 2, 4, 4, 4, 4, 5, 6].map(|x| format!("seen Some({x}.0)"));
    assert_eq!((&*seen[0], &seen[1..]), ("seen None", &expected[..]));
}

#[test]
fn scripts_search_and_cast_rays() {
    assert_eq!(
        lines(&idle(&mut lab("space", "").start(), 1)),
        ["0: near [19.0, 1.0], wall Some(7.0)"]
    );
}

#[test]
fn randomness_follows_the_seed_and_ignores_other_scripts() {
    let dice = |more: &str, seed: u64| {
        let mut game = lab("dice", more)
            .start_on(&ENGINE, MatchOptions::default(), |launch| launch.seed = seed);
        let lines = idle(&mut game, 2)
            .into_iter()
            .flat_map(|report| report.lines)
            .filter(|line| line.script == "lab");
        lines
            .flat_map(|line| line.text.split(' ').map(str::to_owned).collect::<Vec<_>>())
            .collect::<Vec<_>>()
    };
    assert_eq!(dice("", 1), dice("abilities = ['armour']", 1));
    let distinct: std::collections::HashSet<_> =
        dice("", 1).into_iter().chain(dice("", 2)).collect();
    assert_eq!(distinct.len(), 8);
}

#[test]
fn the_first_outcome_stands() {
    let mut game = lab("end", "").start();
    idle(&mut game, 2);
    assert_eq!((game.progress(), game.outcome()), (0.25, None));
    idle(&mut game, 8);
    assert_eq!(
        (game.progress(), &game.outcome().unwrap().ranks[..], game.outcome().unwrap().tick),
        (1.0, &[2, 0][..], 2)
    );
}

#[test]
fn an_ability_waits_out_its_cooldown_and_is_cancelled_with_its_entity() {
    let mut game = Folder::new(&["stateful"], "script = 'stateful'\non_leave = 'remove'").start();
    for _ in 0..45 {
        step(&mut game, &["cast"]);
    }
    assert_eq!(values(&game, "landed", "began"), [0, 20]);
    game.step(&FrameLog {
        inputs: Vec::new(),
        entries: vec![Entry::Leave { seat: Seat(0), reason: LeaveReason::Quit }],
    })
    .unwrap();
    assert_eq!(lines(&idle(&mut game, 20)), ["46: cast ended"]);
    assert_eq!(values(&game, "landed", "began"), [0, 20]);
}

#[test]
fn systems_fork_when_it_pays_with_the_same_result() {
    let run = |rounds: u32, fork_above_fuel| {
        let variant = format!(
            "script = 'lab'\nabilities = ['heavy', 'twin']\n[parameters]\nheavy.rounds = {rounds}\ntwin.rounds = {}",
            rounds / 2
        );
        let folder = Folder::new(&["lab", "heavy"], &variant).with("twin.wasm", fixture("heavy"));
        let mut game = folder.start_on(
            &ENGINE,
            changed(MatchOptions::default(), |it| it.fork_above_fuel = fork_above_fuel),
            |_| {},
        );
        let reports = rayon::ThreadPoolBuilder::new()
            .num_threads(2)
            .build()
            .unwrap()
            .install(|| idle(&mut game, 50));
        (
            reports.iter().map(|report| report.forks).sum::<u32>(),
            (checksum(&mut game), lines(&reports)),
        )
    };
    let usual = MatchOptions::default().fork_above_fuel;
    let forked = run(100_000, usual);
    let serial = run(100_000, None);
    assert_eq!((forked.0, serial.0, run(100, usual).0), (49, 0, 0));
    assert_eq!(forked.1, serial.1);
}

#[test]
fn systems_that_conflict_never_fork() {
    // Two copies of a script that spawns and adds to a singleton, beside a game that does both too.
    let folder = Folder::new(
        &["lab", "rogue"],
        "script = 'lab'\nabilities = ['rogue', 'twin']\n[parameters]\nrogue.from = 99\ntwin.from = 99",
    );
    let options = changed(MatchOptions::default(), |it| it.fork_above_fuel = Some(0));
    let mut game = folder.with("twin.wasm", fixture("rogue")).start_on(&ENGINE, options, |_| {});
    let reports = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap()
        .install(|| idle(&mut game, 3));
    assert_eq!(reports.iter().map(|report| report.forks).sum::<u32>(), 0);
    assert_eq!(
        (values(&game, "tally", "count"), values(&game, "litter", "tick")),
        (vec![6003], vec![0, 0, 1, 1, 2, 2])
    );
}

/// Runs a frame's first job on a thread of its own, and drops the others.
struct Careless(Arc<AtomicUsize>);

impl Threads for Careless {
    fn run(&self, mut jobs: Vec<Job<'_>>) {
        self.0.fetch_add(jobs.len(), Ordering::Relaxed);
        std::thread::scope(|scope| _ = scope.spawn(jobs.swap_remove(0)));
    }
}

#[test]
fn a_games_own_threads_get_the_forks_and_cannot_change_the_result() {
    let folder = Folder::new(&["lab", "heavy"], "script = 'lab'\nabilities = ['heavy', 'twin']");
    let folder = folder.with("twin.wasm", fixture("heavy"));
    let run = |engine: &Engine, fork_above_fuel| {
        let options = changed(MatchOptions::default(), |it| it.fork_above_fuel = fork_above_fuel);
        let mut game = folder.start_on(engine, options, |_| {});
        (lines(&idle(&mut game, 10)), checksum(&mut game))
    };
    let jobs = Arc::<AtomicUsize>::default();
    let engine = ENGINE.clone().with_threads(Careless(jobs.clone()));
    assert_eq!(run(&engine, Some(0)), run(&ENGINE, None));
    assert!(jobs.load(Ordering::Relaxed) >= 20);
}

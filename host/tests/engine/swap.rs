//! Swapping the scripts of a running match.

use proptest::prelude::*;
use retick::{
    Content, Entry, Frame, FrameLog, Library, Match, MatchOptions, Report, SeededInputs, Swap,
};
use retick_testkit::fixtures::*;

const WITH_FUSE: &str = "script = 'stateful'\nabilities = ['fuse']";

fn first() -> Folder {
    Folder::new(&["stateful", "fuse"], WITH_FUSE)
}

fn second() -> Folder {
    Folder::new(&["stateful"], WITH_FUSE).with("fuse.wasm", fixture("fuse2"))
}

/// Every file of these libraries' variant `test`.
fn files(libraries: &[&Library]) -> Content {
    let mut content = Content::default();
    for library in libraries {
        for hash in library.variant("test").unwrap().launch_for(2, 1).unwrap().content() {
            content.insert(library.content().get(hash).unwrap().clone());
        }
    }
    content
}

fn try_swap(game: &Match, from: &Folder, to: &Folder) -> Result<Swap, retick::MatchError> {
    // Starting a match keeps its scripts compiled.
    let wanted = to.start().launch().clone();
    Swap::new(
        &ENGINE,
        game.launch(),
        &wanted,
        &files(&[&from.library(&ENGINE), &to.library(&ENGINE)]),
    )
}

fn swap_now(game: &mut Match, from: &Folder, to: &Folder) -> Report {
    let swap = try_swap(game, from, to).unwrap();
    game.prepare(&swap).unwrap();
    game.step(&FrameLog { inputs: Vec::new(), entries: vec![swap.entry()] }).unwrap()
}

fn plan(swap: &Swap) -> Vec<String> {
    swap.plan().iter().map(ToString::to_string).collect()
}

#[test]
fn fields_move_by_name_and_a_pending_timer_fires_once() {
    let mut game = first().start();
    step(&mut game, &["light"]);
    idle(&mut game, 10);
    swap_now(&mut game, &first(), &second());

    let (_, fuse) = game.column("fuse").unwrap().rows().next().unwrap();
    assert_eq!(
        (fuse.uint("due"), fuse.float("power"), fuse.uint("range")),
        (Some(40), Some(-3.0), Some(77))
    );
    assert_eq!(
        (fuse.text("label").as_deref(), fuse.uint("damp"), fuse.uint("colour")),
        (Some("shor"), Some(0), None)
    );
    idle(&mut game, 60);
    assert_eq!(["old", "new", "set-ups"].map(|field| values(&game, "bangs", field)[0]), [0, 1, 1]);
}

#[test]
fn the_plan_says_what_is_kept_reset_and_refused() {
    let to = second().with("test.toml", format!("frame_ms = 7\n{WITH_FUSE}"));
    let swap = try_swap(&first().start(), &first(), &to).unwrap();
    assert_eq!(swap.launch().frame_ms, 16);
    let plan = plan(&swap);
    assert_eq!(plan[0], "refused: the change to the frame length, which only new matches get");
    for expected in [
        "reset: `diary.mood` in the private state of `fuse`, whose type has changed",
        "reset: the field `damp` of `fuse`, whose type has changed",
        "dropped: the field `colour` of `fuse`",
        "added: the field `range` of `fuse`, with its default",
        "added: `diary.snuffs` in the private state of `fuse`",
        "kept: `diary.lit` in the private state of `fuse`",
        "kept: the field `power` of `fuse`, converted to its new type",
        "kept: the script `stateful`, with all its state",
    ] {
        assert!(plan.iter().any(|line| line == expected), "no `{expected}` in {plan:#?}");
    }
}

#[test]
fn kept_state_and_waiting_effects_reach_the_new_version() {
    let mut game = first().start();
    step(&mut game, &["wave"]);
    step(&mut game, &["wave", "light"]);
    swap_now(&mut game, &first(), &second());
    let mut reports = vec![step(&mut game, &["snuff"])];
    reports.extend(idle(&mut game, 5));
    assert_eq!(
        lines(&reports),
        ["3: 1 lit, 2 waves, mood \"\"", "3: echo 2 at 0", "4: echo 3 at 0", "5: echo 4 at 0"]
    );
}

#[test]
fn a_cast_is_cancelled_with_its_guards_and_its_cooldown_runs_on() {
    let mut game = first().start();
    step(&mut game, &["tether"]);
    idle(&mut game, 4);
    assert_eq!(game.column("rope").unwrap().entities().len(), 1);
    swap_now(&mut game, &first(), &second());
    assert!(game.column("rope").unwrap().entities().is_empty());
    let (_, timers) = game.column("ability.tether").unwrap().rows().next().unwrap();
    assert_eq!(timers.field("channel"), Some(&[0, 0][..]));
    let reports: Vec<_> = (6..=30).map(|_| step(&mut game, &["tether"])).collect();
    assert_eq!(lines(&reports), ["30: a new tether"]);
}

#[test]
fn a_script_that_stays_keeps_its_memory_and_its_cast() {
    let mut game = first().start();
    let mut unswapped = first().start();
    for game in [&mut game, &mut unswapped] {
        step(game, &["poke", "cast", "grow"]);
        step(game, &["poke"]);
    }
    swap_now(&mut game, &first(), &second());
    step(&mut unswapped, &[]);
    for game in [&mut game, &mut unswapped] {
        for _ in 0..20 {
            step(game, &["poke"]);
        }
    }
    assert_eq!(values(&game, "landed", "frames"), [10]);
    assert_eq!(game.column("shown").unwrap().words(), unswapped.column("shown").unwrap().words());
}

#[test]
fn controls_keep_their_positions() {
    let mut game = first().start();
    let names = |game: &Match| {
        game.controls().iter().map(|control| control.name.clone()).collect::<Vec<_>>()[6..].to_vec()
    };
    assert_eq!(names(&game), ["light", "wave", "tether"]);
    swap_now(&mut game, &first(), &second());
    assert_eq!(names(&game), ["light", "", "tether", "snuff"]);
    swap_now(&mut game, &second(), &first());
    assert_eq!(names(&game), ["light", "wave", "tether"]);
}

#[test]
fn a_script_can_be_added_and_takes_its_entities_when_it_goes() {
    let bare = || Folder::new(&["stateful"], "script = 'stateful'");
    let mut game = bare().start();
    idle(&mut game, 3);
    swap_now(&mut game, &bare(), &first());
    step(&mut game, &["light"]);
    assert_eq!(
        (values(&game, "bangs", "set-ups"), values(&game, "fuse", "due")),
        (vec![1], vec![44])
    );

    // Another script that declares the component does not inherit the entity.
    let renamed =
        || Folder::new(&["stateful", "fuse2"], "script = 'stateful'\nabilities = ['fuse2']");
    swap_now(&mut game, &first(), &renamed());
    assert_eq!((values(&game, "fuse", "due").len(), values(&game, "owner", "seat").len()), (0, 2));
}

#[test]
fn a_swap_that_does_not_fit_changes_nothing() {
    let mut game = first().start();
    let other_game = Folder::new(&["gravity"], "script = 'gravity'");
    let error = try_swap(&game, &first(), &other_game).unwrap_err().to_string();
    assert_eq!(error, "the scripts cannot be swapped: `gravity` is another game than `stateful`");

    let stale = try_swap(&game, &first(), &first()).unwrap();
    let log = FrameLog { inputs: Vec::new(), entries: vec![stale.entry()] };
    assert_contains(&game.step(&log).unwrap_err().to_string(), "it is of another match");
    game.prepare(&stale).unwrap();
    swap_now(&mut game, &first(), &second());
    let before = checksum(&mut game);
    assert_contains(&game.step(&log).unwrap_err().to_string(), "the scripts have changed since");
    assert_eq!((game.frame(), checksum(&mut game)), (Frame(1), before));
}

#[test]
fn a_snapshot_from_either_side_of_a_swap_loads() {
    let mut game = first().start();
    step(&mut game, &["light", "wave"]);
    idle(&mut game, 4);
    swap_now(&mut game, &first(), &second());
    let before = game.snapshot(Frame(5)).unwrap();
    let after = game.snapshot(Frame(6)).unwrap();
    let content = files(&[&second().library(&ENGINE)]);
    let mut late = Match::new(&ENGINE, game.launch(), &content, MatchOptions::default()).unwrap();
    late.load_snapshot(&after).unwrap();
    idle(&mut game, 60);
    idle(&mut late, 60);
    assert_eq!(checksum(&mut late), checksum(&mut game));

    game.load_snapshot(&before).unwrap();
    idle(&mut game, 60);
    assert_eq!((game.launch(), values(&game, "bangs", "old")), (first().start().launch(), vec![1]));
}

#[test]
fn a_version_that_traps_while_taking_over_starts_afresh_on_every_machine() {
    let keeper = |load: &str| {
        let exports = format!(
            r#"(data (i32.const 300) "\40\01\00\00\01\00\00\00") (data (i32.const 320) "\40\00\00\00\02")
               (func (export "retick:rules/handover@1.0.0#save") (result i32) i32.const 300)
               (func (export "retick:rules/handover@1.0.0#load") (param i32 i32) {load})"#
        );
        let script = with_world(wat_script(1, &exports, ""), "keeper");
        Folder::new(&["stateful"], WITH_FUSE).with("fuse.wasm", script)
    };
    let sound = keeper("");
    let broken = keeper("(i32.store (i32.const 900) (i32.const 1)) unreachable");
    let mut authority = sound.start();
    let mut peer = sound.start();
    let swap = try_swap(&authority, &sound, &broken).unwrap();
    let mut log = FrameLog { inputs: Vec::new(), entries: vec![swap.entry()] };
    authority.prepare(&swap).unwrap();
    let report = authority.step(&log).unwrap();
    assert_contains(
        &report.faults[0].to_string(),
        "`fuse` faulted on frame 0 in system `handover`: its private state",
    );
    log.entries.extend(report.verdicts());
    assert_eq!(log.entries[1], Entry::Reset { script: 1 });
    peer.prepare(&swap).unwrap();
    assert_eq!(peer.step(&log).unwrap().verdicts().count(), 0);
    assert_eq!(checksum(&mut peer), checksum(&mut authority));
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn rolling_back_across_swaps_changes_nothing(seed: u64, gap in 1..9u32, backs in prop::collection::vec(0..12u32, 30)) {
        let (mut straight, mut rolled) = (first().start(), first().start());
        let (inputs, wrong) = (SeededInputs::new(&straight, seed), SeededInputs::new(&straight, !seed));
        let (mut logs, mut checksums) = (Vec::new(), vec![checksum(&mut straight)]);
        for frame in (0..30).map(Frame) {
            let mut log = inputs.log(frame);
            if [10, 10 + gap].contains(&frame.0) {
                let (from, to) = if frame.0 == 10 { (first(), second()) } else { (second(), first()) };
                let swap = try_swap(&straight, &from, &to).unwrap();
                straight.prepare(&swap).unwrap();
                rolled.prepare(&swap).unwrap();
                log.entries.push(swap.entry());
            }
            straight.step(&log).unwrap();
            checksums.push(checksum(&mut straight));
            logs.push(log);

            rolled.step(&FrameLog { entries: logs[frame.0 as usize].entries.clone(), ..wrong.log(frame) }).unwrap();
            let from = frame.0.saturating_sub(backs[frame.0 as usize]);
            prop_assert_eq!(rolled.checksum(Frame(from)).unwrap(), checksums[from as usize]);
            prop_assert_eq!(rolled.columns_at(Frame(from)).unwrap().len(), rolled.columns().len());
            rolled.rewind(Frame(from)).unwrap();
            logs[from as usize..].iter().for_each(|log| _ = rolled.step(log).unwrap());
            prop_assert_eq!(checksum(&mut rolled), checksum(&mut straight));
        }
        prop_assert_eq!(rolled.oldest_frame(), Frame(14));
    }
}

/// A match of built-in scripts that has had a parameter swapped after 100 frames, and the plan's
/// line about that.
fn with_swapped(script: &str, parameter: &str, value: Option<&str>) -> (Match, String) {
    let abilities = if script == "arena" { "['grapple', 'lifesteal']" } else { "[]" };
    let usual = format!("script = '{script}'\nabilities = {abilities}");
    let line = value.map(|value| format!("parameters.{parameter} = {value}")).unwrap_or_default();
    let from = Folder::new(&[], &usual);
    let to = Folder::new(&[], &format!("{usual}\n{line}"));
    let by_computer =
        |launch: &mut retick::Launch| launch.players.iter_mut().for_each(|it| it.computer = true);
    let mut game = from.start_on(&ENGINE, MatchOptions::default(), by_computer);
    idle(&mut game, 100);
    let plan = plan(&try_swap(&game, &from, &to).unwrap());
    swap_now(&mut game, &from, &to);
    (game, plan.into_iter().find(|line| line.contains(parameter)).unwrap_or_default())
}

#[test]
fn each_built_in_parameter_takes_effect_or_the_plan_says_that_it_cannot() {
    let play_out = |mut game: Match| {
        idle(&mut game, 2000);
        let rows = |name| {
            game.column(name)
                .map(|column| column.rows().map(|(_, row)| row.words().to_vec()).collect())
        };
        let state: [Option<Vec<_>>; 4] =
            ["position", "arena.fighter", "arena.round", "skirmish.verdict"].map(rows);
        state
    };
    let usual = ["arena", "skirmish"].map(|script| play_out(with_swapped(script, "none", None).0));
    for (parameter, old, new, takes_effect) in [
        ("arena.score-limit", "0", "3", true),
        ("arena.time-limit", "300", "5", true),
        ("arena.bot-skill", "0.3", "1", true),
        ("grapple.reach", "12", "3", true),
        ("lifesteal.percent", "20", "900", true),
        ("arena.line-ups", "\"1v1, ffa 3-8, 2v2, 3v3, 4v4\"", "\"1v1\"", false),
        ("skirmish.time-limit", "480", "20", true),
        ("skirmish.unit-cap", "2400", "10", true),
        ("skirmish.batch", "1", "3", true),
        ("skirmish.start-units", "96", "10", false),
        ("skirmish.base-health", "8000", "5", false),
    ] {
        let is_skirmish = parameter.starts_with("skirmish");
        let (game, line) =
            with_swapped(if is_skirmish { "skirmish" } else { "arena" }, parameter, Some(new));
        let fate = if takes_effect { "replaced" } else { "refused" };
        assert_contains(
            &line,
            &format!("{fate}: the value of the parameter `{parameter}`, from {old} to {new}"),
        );
        assert_eq!(play_out(game) != usual[usize::from(is_skirmish)], takes_effect, "{parameter}");
    }
}

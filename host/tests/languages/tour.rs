//! The variant example in each language, joined by a tour of the rest of its SDK and by generated
//! bindings.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use retick::{FrameLog, Library, ParameterValue, Report, SeededInputs, Swap};

use crate::play::*;
use crate::projects::*;

static TOURS: LazyLock<[(PathBuf, Library); LANGUAGES.len()]> = LazyLock::new(|| {
    let odd = new("rust", "odd", "--name odd");
    fs::copy(repository().join("tests/languages/odd.rs"), odd.join("src/lib.rs")).unwrap();
    build("rust", &odd);
    in_each(|language| {
        // The other tests have JavaScript as it is.
        let folder = make(if language == "js" { "ts" } else { language }, &odd);
        let library = Library::load(&ENGINE, &[&folder]).unwrap();
        library.variant("tour").unwrap_or_else(|error| panic!("{language}: {error}"));
        record_for_browsers(&library, "tour", language);
        (folder, library)
    })
});

fn make(language: &str, odd: &Path) -> PathBuf {
    let (main, tour, bindings, opening, joined) = match language {
        "rust" => (
            "lib.rs",
            "rs",
            "rs",
            "fn rules(rules: &mut Rules) {",
            "mod tour; pub mod odd; @ tour::rules(rules);",
        ),
        "c" => ("main.c", "c", "h", "void rules(void) {", "void tour(void); @ tour();"),
        "ts" => ("main.ts", "ts", "js", "export function rules(rules: Rules) {", "@ tour(rules);"),
        "lua" => ("main.lua", "lua", "lua", "function declare(rules)", "@ require('tour')(rules)"),
        _ => (
            "main.py",
            "py",
            "py",
            "def rules(rules: Rules) -> None:",
            "from tour import tour\n@\n    tour(rules)",
        ),
    };
    let folder = new(language, "tour", "--kind variant --name hill");
    let main = folder.join("src").join(main);
    let source = folder.join("src");
    edit(&main, opening, &joined.replace('@', opening));
    if language == "ts" {
        edit(&main, "import {", "import { tour } from './tour.js';\nimport {");
    }
    fs::copy(
        repository().join(format!("tests/languages/tour.{tour}")),
        source.join(format!("tour.{tour}")),
    )
    .unwrap();
    let bound = new(language, "bound", "--for odd --scripts rust-odd");
    fs::copy(bound.join(format!("src/game.{bindings}")), source.join(format!("odd.{bindings}")))
        .unwrap();
    fs::copy(odd.join("odd.wasm"), folder.join("odd.wasm")).unwrap();
    fs::write(
        folder.join("tour.toml"),
        "script = 'hill'\nabilities = ['odd']\nparameters.hill.goal = 300",
    )
    .unwrap();
    build(language, &folder);
    assert!(run(&folder, "retick test").0.ends_with("1 passed, 0 failed\n"), "{language}");
    folder
}

fn library(language: &str) -> &'static Library {
    &TOURS[LANGUAGES.iter().position(|known| *known == language).unwrap()].1
}

/// The report of the frame on which a tour does this trick.
fn trick(language: &str, trick: &str, seed: u64) -> Report {
    let mut launch = library(language).variant("tour").unwrap().launch_for(2, seed).unwrap();
    launch.scripts[0].parameters[0] = ParameterValue::Text(trick.into());
    let mut game = start(library(language), &launch);
    (0..=10).map(|_| game.step(&FrameLog::default()).unwrap()).last().unwrap()
}

#[test]
fn the_same_variant_gives_the_same_world() {
    let runs = in_each(|language| play(library(language), "tour", FRAMES));
    assert_alike(&runs);
    let last = runs[0].last().unwrap();
    assert!(count_events(&runs[0], "odd.ping") >= 10 && last.columns["view.theme"].1[0] >= 10);
    assert_eq!(last.ranks.as_deref(), Some(&[1, 1, 1, 0][..]));
    assert!(
        runs[0]
            .iter()
            .flat_map(|world| &world.lines)
            .any(|line| line.starts_with("Player 1 lassoes on"))
    );
    // Casts were cancelled, as there were frames with fewer than four actors.
    assert!(
        runs[0]
            .iter()
            .any(|world| world.columns.get("actor").is_none_or(|(actors, _)| actors.len() < 4))
    );
}

#[test]
fn a_swap_ends_casts_and_hands_private_state_over() {
    let runs = in_each(|language| {
        let (folder, old) = &TOURS[LANGUAGES.iter().position(|known| *known == language).unwrap()];
        // An empty custom section makes it another version.
        let next = tempfile::tempdir().unwrap();
        fs::write(
            next.path().join("hill.wasm"),
            [fs::read(folder.join("hill.wasm")).unwrap(), vec![0, 1, 0]].concat(),
        )
        .unwrap();
        let new = Library::load(&ENGINE, &[folder, next.path()]).unwrap();
        let [launch, wanted] =
            [old, &new].map(|library| library.variant("tour").unwrap().launch_for(4, 7).unwrap());
        let mut content = new.content().clone();
        content.insert(old.content().get(launch.scripts[0].hash.0).unwrap().clone());
        let swap = Swap::new(&ENGINE, &launch, &wanted, &content).unwrap();

        let mut game = start(old, &launch);
        game.prepare(&swap).unwrap();
        let inputs = SeededInputs::new(&game, 1);
        let mut worlds = Vec::<World>::new();
        let mut swapped = None;
        while worlds.len() < swapped.unwrap_or(1000) + 200 {
            let mut log = inputs.log(game.frame());
            if swapped.is_none()
                && worlds.len() > 300
                && worlds[worlds.len() - 1].columns.contains_key("view.line")
            {
                log.entries.push(swap.entry());
                swapped = Some(worlds.len());
            }
            let report = game.step(&log).unwrap();
            worlds.push(World::of(&game, &report));
        }
        assert!(!worlds[swapped.unwrap()].columns.contains_key("view.line"), "{language}");
        let zaps: Vec<_> = worlds.iter().map(|world| world.columns["view.theme"].1[0]).collect();
        assert!(
            zaps.is_sorted() && 0 < zaps[300] && zaps[300] < zaps[zaps.len() - 1],
            "{language}: {zaps:?}"
        );
        worlds
    });
    assert_alike(&runs);
}

#[test]
fn faults_give_the_cause_the_line_and_the_remedy() {
    let undeclared = "the component `arena.fighter` is not declared: add it with";
    let source = fs::read_to_string(repository().join("tests/languages/tour.ts")).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("no luck")).unwrap();
    let thrown = format!("Error: no luck (at src/tour.ts:{line})");
    for (language, name, expected) in [
        ("rust", "throw", "no luck (at src/tour.rs:"),
        ("c", "throw", "no luck (at src/tour.c:"),
        ("js", "throw", thrown.as_str()),
        ("python", "throw", "ValueError: no luck (at src/tour.py:"),
        ("lua", "throw", "no luck (at src/tour.lua:"),
        ("lua", "undeclared", undeclared),
        ("lua", "confused", "`hurt` is no event"),
        ("lua", "single", "`position` is not a singleton"),
        ("lua", "overflow", "4294967296 does not fit"),
        ("lua", "misspelt", "`odd.ping` has no field `tock`"),
        ("lua", "file", "a script has no files"),
        ("rust", "undeclared", undeclared),
        ("c", "undeclared", undeclared),
        ("js", "undeclared", undeclared),
        ("python", "undeclared", undeclared),
        ("c", "confused", "`hurt` is no event"),
        ("js", "confused", "`hurt` is no event"),
        ("python", "confused", "`hurt` is no event"),
        ("c", "single", "`position` is not a singleton"),
        ("js", "single", "`position` is not a singleton"),
        ("python", "single", "`position` is not a singleton"),
        ("js", "overflow", "4294967296 does not fit"),
        ("python", "overflow", "does not fit `odd.ping`"),
        ("rust", "sleep", "`me.wait()`"),
        ("c", "sleep", "a script cannot sleep"),
        ("js", "sleep", "use `await me.wait(ms)`"),
        ("python", "sleep", "use `await me.wait(ms)`"),
        ("rust", "platform", "`world.tick()`"),
        ("js", "misspelt", "`odd.ping` has no field `tock`"),
        ("python", "file", "a script has no files"),
        ("python", "import", "import it at the top"),
    ] {
        let faults = trick(language, name, 1).faults;
        assert!(
            faults.len() == 1 && faults[0].message.contains(expected),
            "{language}, {name}: {faults:?}"
        );
    }
}

#[test]
fn clocks_read_match_time_and_random_numbers_follow_the_seed() {
    for language in ["c", "js", "python", "lua"] {
        let [first, again, other] = [1, 1, 2].map(|seed| trick(language, "platform", seed));
        assert_eq!(first.faults, [], "{language}");
        assert_eq!(first.lines[0].text, "946684800160 2000 160", "{language}");
        assert_eq!(first.lines[1].level, retick::LogLevel::Warn);
        assert_eq!(first.lines, again.lines);
        assert_ne!(
            first.lines[1].text.split(' ').next(),
            other.lines[1].text.split(' ').next(),
            "{language}"
        );
    }
}

/// As componentize-py leaves it, it loses a block to every empty list.
#[test]
fn python_does_not_leak() {
    let [early, late] = memory_after("python", [1000, 5000]);
    assert!(late - early <= 128 << 10, "it grew from {early} to {late} bytes");
}

/// The size of a tour's memory on each of these frames.
fn memory_after<const N: usize>(language: &str, frames: [u32; N]) -> [usize; N] {
    let mut game = start(
        library(language),
        &library(language).variant("tour").unwrap().launch_for(2, 1).unwrap(),
    );
    let inputs = SeededInputs::new(&game, 1);
    frames.map(|frame| {
        while game.frame().0 < frame {
            assert_eq!(game.step(&inputs.log(game.frame())).unwrap().faults, []);
        }
        game.usage().next().unwrap().memory_bytes
    })
}

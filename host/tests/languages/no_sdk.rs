//! The examples of `docs/modders/without-an-sdk.md`, built by the commands on that page.

use std::fs;
use std::path::PathBuf;

use retick::{Library, SeededInputs};

use crate::play::*;
use crate::projects::*;

/// Runs the command of one section on a copy of an example, and returns that copy's folder.
fn run_example(section: &str, example: &str) -> PathBuf {
    let page = fs::read_to_string(repository().join("docs/modders/without-an-sdk.md")).unwrap();
    let (_, text) = page.split_once(&format!("\n## {section}\n")).unwrap();
    let command = text.split("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();

    let folder = workshop().join("no-sdk").join(section.replace(' ', "-"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let root = repository().display();
    run(&folder, &format!("cp -R '{root}/wit' '{root}/tests/languages/no-sdk/{example}'/* ."));
    // PyPI's package of Zig names it otherwise, and Go would ask Git about this repository.
    let prelude = r#"zig() { python-zig "$@"; }; export GOFLAGS=-buildvcs=false"#;
    run(&folder, &format!("{prelude}; {command}"));
    folder
}

/// A library in which the variant `chat` uses an example.
fn build_example(section: &str, example: &str) -> Library {
    let folder = run_example(section, example);
    run(&folder, "mkdir scripts && mv chatter.wasm scripts");

    let scripts = folder.join("scripts");
    fs::write(scripts.join("chat.toml"), "script = 'arena'\nabilities = ['chatter']").unwrap();
    let library = Library::load(&ENGINE, &[scripts]).unwrap();
    record_for_browsers(&library, "chat", &format!("no-sdk-{example}"));
    library
}

/// Plays it under rollback. Each example logs a line on tick 10 and on every hundredth after, which
/// ends in a random number.
fn lines(library: &Library, frames: u32) -> Vec<String> {
    let worlds = play(library, "chat", frames);
    let lines: Vec<_> = worlds.into_iter().flat_map(|world| world.lines).collect();
    assert_eq!(lines.len() as u32, frames / 100);
    assert_ne!(lines[0].rsplit(' ').next(), lines[1].rsplit(' ').next());
    lines
}

#[track_caller]
fn assert_begins(line: &str, expected: &str) {
    assert!(line.starts_with(expected), "`{line}` does not begin with `{expected}`");
}

/// Plays so many frames without a fault.
fn endure(library: &Library, frames: u32) {
    let mut game = start(library, &library.variant("chat").unwrap().launch_for(2, 1).unwrap());
    let inputs = SeededInputs::new(&game, 1);
    while game.frame().0 < frames {
        assert_eq!(game.step(&inputs.log(game.frame())).unwrap().faults, []);
    }
}

#[test]
fn go() {
    let lines = lines(&build_example("Go", "go"), FRAMES);
    assert_begins(&lines[0], "946684800160 true false ");
    assert_begins(&lines[9], "946684814560 true true ");
}

#[test]
fn zig() {
    assert_begins(&lines(&build_example("Zig", "zig"), 200)[1], "946684801760 16 ");
}

#[test]
fn assemblyscript() {
    assert_begins(&lines(&build_example("AssemblyScript", "assemblyscript"), 200)[1], "1760 16 ");
}

#[test]
fn python() {
    let library = build_example("Python", "python");
    assert_begins(&lines(&library, 200)[1], "946684801760 4 ");
    endure(&library, 100_000);
}

#[test]
fn javascript_on_quickjs() {
    let library = build_example("JavaScript on QuickJS", "js");
    assert_begins(&lines(&library, 200)[1], "946684801760 4 ");
    endure(&library, 100_000);
}

#[test]
fn javascript_on_starlingmonkey_plays_and_is_warned_of() {
    let folder = run_example("JavaScript on StarlingMonkey", "js");
    let (report, log) = run(&folder, "retick check chatter.wasm --frames 3000 --rollback 1");
    assert!(log.contains("frame 110: 946684801760 8 "), "{log}");
    assert!(report.contains("At that rate it reaches the limit of 64 MiB"), "{report}");
    assert!(report.contains("collects garbage too late"), "{report}");
}

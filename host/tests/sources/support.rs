use std::fs;

use retick::{Fault, Library, Match, MatchOptions, ScriptHash};
use retick_testkit::fixtures::*;

/// The example ability, in a file with this extension.
pub fn example(extension: &str) -> String {
    let language = if extension == "lua" { "lua" } else { "js" };
    fs::read_to_string(repository().join(format!("scripts/examples/{language}/ability.{language}")))
        .unwrap()
}

/// A folder whose variant `test` is the arena with the script `probe`, which it lacks so far.
pub fn arena_with_probe() -> Folder {
    Folder::new(&[], "script = 'arena'\nabilities = ['probe']")
}

/// That folder with a `probe` of one system, whose body is on line 3 and on from there. It runs on
/// tick 1.
pub fn probe(extension: &str, body: &str) -> Folder {
    let text = match extension {
        "lua" => format!(
            "local rt = require('retick')\nlocal function act(world)\n{body}\nend\n\
             function rules(rules) rules:system('act', {{}}, function(world)\n\
             if world.tick == 1 then act(world) end end) end"
        ),
        _ => format!(
            "import * as rt from 'retick';\nfunction act(world) {{\n{body}\n}}\n\
             export function rules(rules) {{ rules.system('act', {{}}, (world) => {{\n\
             if (world.tick === 1) act(world); }}); }}"
        ),
    };
    arena_with_probe().with(&format!("probe.{extension}"), text)
}

/// What such a probe logs.
#[track_caller]
pub fn printed(extension: &str, body: &str) -> Vec<String> {
    let report = idle(&mut probe(extension, body).start(), 2).pop().unwrap();
    assert_eq!(report.faults, []);
    report.lines.into_iter().map(|line| line.text).collect()
}

/// The fault of such a probe. The match must go on after it.
#[track_caller]
pub fn fault(extension: &str, body: &str) -> Fault {
    let mut reports = idle(&mut probe(extension, body).start(), 3);
    assert_eq!(reports[2].faults, []);
    reports[1].faults.pop().unwrap_or_else(|| panic!("`{body}` gave no fault"))
}

pub fn probe_hash(library: &Library) -> ScriptHash {
    let variant = library.variant("test").unwrap_or_else(|error| panic!("{error}"));
    variant.launch_for(2, 1).unwrap().scripts[1].hash
}

pub fn start(library: &Library, variant: &str, seats: usize) -> Match {
    let launch = library.variant(variant).unwrap().launch_for(seats, 1).unwrap();
    Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap()
}

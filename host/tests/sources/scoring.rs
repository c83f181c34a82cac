//! Several scoring scripts in one library.

use retick::Library;
use retick::queue::{Condition, Scorer};
use retick_testkit::fixtures::*;

/// A scoring script with plain attributes, each of which gives every game one share.
fn scoring(attributes: &[(&str, f32)]) -> String {
    let attributes = attributes.iter().map(|(name, share)| {
        format!("rt.Attribute.plain('{name}', '', function() return {share} end)")
    });
    let list = attributes.collect::<Vec<_>>().join(", ");
    format!("local rt = require('retick') function attributes() return {{ {list} }} end")
}

fn open(files: &[(&str, String)]) -> (Library, Scorer) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let library = Library::load(&ENGINE, &[folder.path()]).unwrap();
    let scorer = library.scorer().unwrap();
    (library, scorer)
}

/// Each attribute from this position on, with its share of one game.
fn shares(library: &Library, scorer: &mut Scorer, first: usize) -> Vec<(String, f32)> {
    let games: Vec<_> = library.variant("arena").unwrap().sample_games().collect();
    let attributes = scorer.attributes().to_vec().into_iter().enumerate().skip(first);
    let mut rate = |index| scorer.rate(index, &Condition::None, &games).unwrap()[0];
    attributes.map(|(index, attribute)| (attribute.name, rate(index))).collect()
}

#[test]
fn each_adds_its_attributes_and_a_clash_or_a_fault_costs_only_its_own() {
    let (library, mut scorer) = open(&[
        ("ann.lua", scoring(&[("dusk", 0.25), ("Small  Map", 0.0)])),
        ("bob.lua", scoring(&[("DUSK", 0.5), ("rain", 0.75)])),
        ("broken.lua", scoring(&[("fog", 1.0)]).replace("return { ", "return { error('oops'), ")),
    ]);
    assert_eq!(shares(&library, &mut scorer, 13), [("dusk".into(), 0.25), ("rain".into(), 0.75)]);
    assert!(scorer.rate(15, &Condition::None, &[]).is_err());

    let problems: Vec<_> = library.problems().iter().map(ToString::to_string).collect();
    assert_eq!(problems.len(), 3, "{problems:?}");
    for expected in [
        "ann.lua: the attribute `Small  Map` is left out, as the script `scoring` has one",
        "bob.lua: the attribute `DUSK` is left out, as the script `ann` has one",
        "oops (at broken.lua:1)",
    ] {
        assert_contains(&problems.join("\n"), expected);
    }
}

#[test]
fn one_named_scoring_replaces_the_built_in_script_and_no_other() {
    let (library, mut scorer) = open(&[
        ("ann.lua", scoring(&[("dusk", 0.25)])),
        ("scoring.lua", scoring(&[("small map", 0.5)])),
    ]);
    let expected = [("small map".into(), 0.5), ("dusk".into(), 0.25)];
    assert_eq!(shares(&library, &mut scorer, 0), expected);
}

#[test]
fn a_script_that_has_trapped_answers_again() {
    let script = scoring(&[("dusk", 0.25), ("rain", 0.5)]).replace("0.25", "nothing + 1");
    let (library, mut scorer) = open(&[("ann.lua", script)]);
    let games: Vec<_> = library.variant("arena").unwrap().sample_games().collect();
    let error = scorer.rate(13, &Condition::None, &games).unwrap_err();
    assert_contains(&error.to_string(), "global 'nothing'");
    assert_eq!(shares(&library, &mut scorer, 14), [("rain".into(), 0.5)]);
}

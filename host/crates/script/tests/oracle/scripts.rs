//! Every built-in script and every test script.

use std::fs;

use retick_script::{Candidate, Comparison, Condition, Kind, Mode, Scorer, SystemArguments};
use retick_testkit::fixtures::{ENGINE, fixture, repository};
use wasmtime::component::Val;

use crate::pair::Pair;
use crate::reference::{self, Reference};
use crate::values::ToVal;

const FRAMES: u32 = 12;

fn built_in(name: &str) -> Vec<u8> {
    fs::read(repository().join(format!("host/assets/scripts/{name}.wasm"))).unwrap()
}

/// Compares every export, and returns how many calls of systems did not trap.
fn compare(file: &[u8]) -> usize {
    let mut pair = Pair::new(file);
    let manifest = pair.script.manifest.clone();
    assert_eq!(manifest.val(), pair.theirs.call("systems.describe", &[], Vec::new()).unwrap());
    if pair.script.kind == Kind::Variant {
        let defaults: Vec<_> = manifest.parameters.iter().map(|it| it.default.clone()).collect();
        let ours = pair.script.define(&defaults).unwrap().val();
        let theirs = pair.theirs.call("definition.define", &[defaults.val()], Vec::new());
        assert_eq!(Val::Result(Ok(Some(Box::new(ours)))), theirs.unwrap());
    }
    pair.restart();

    let mut returned = 0;
    for tick in 0..FRAMES {
        for (system, declared) in (0..).zip(&manifest.systems) {
            let entities =
                if declared.columns.is_empty() { Vec::new() } else { pair.world.entities() };
            let columns: Vec<_> = (declared.columns.iter())
                .map(|column| pair.world.component_rows(column.component, entities.len()))
                .collect();
            let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
            let arguments = SystemArguments {
                system,
                tick,
                entities: &entities,
                columns: &columns,
                ..SystemArguments::default()
            };
            returned += usize::from(pair.run(arguments).is_ok());
        }
    }

    if let Ok(items) = pair.ours.save().unwrap()
        && !items.is_empty()
    {
        assert_eq!(items.val(), pair.theirs.call("handover.save", &[], Vec::new()).unwrap());
        pair.restart();
        // Some test scripts refuse to load, on purpose.
        if pair.ours.load(&items).unwrap().is_ok() {
            pair.restart();
            pair.load(&items);
        }
    }
    returned
}

#[test]
fn the_built_in_scripts() {
    for name in ["arena", "football", "grapple", "lifesteal", "skirmish"] {
        assert!(compare(&built_in(name)) >= FRAMES as usize, "{name} nearly always trapped");
    }
}

#[test]
fn the_test_scripts() {
    let mut returned = 0;
    let manifest = fs::read_to_string(repository().join("tests/scripts/Cargo.toml")).unwrap();
    for example in manifest.split("[[example]]").skip(1) {
        let name = example.split('"').nth(1).unwrap();
        let file = fixture(name);
        // A scoring script has no systems. The next test compares that world.
        if ENGINE.script(&file).unwrap().kind != Kind::Scoring {
            println!("{name}");
            returned += compare(&file);
        }
    }
    assert!(returned > 200, "only {returned} calls returned");
}

#[test]
fn the_scoring_script() {
    let file = built_in("scoring");
    let mut ours = Scorer::new("scoring", ENGINE.script(&file).unwrap()).unwrap();
    let mut theirs = Reference::new(&reference::compile(&file));
    let game = Candidate {
        variant: "duel".into(),
        mod_name: "arena".into(),
        mode: Mode::Teams,
        players: 6,
        map: "Forêt".into(),
        map_tags: vec!["small".into(), "water".into()],
    };
    let game_value = Val::Record(vec![
        ("variant-name".into(), game.variant.val()),
        ("mod-name".into(), game.mod_name.val()),
        ("mode".into(), Val::Enum("teams".into())),
        ("players".into(), game.players.val()),
        ("map-name".into(), game.map.val()),
        ("map-tags".into(), game.map_tags.val()),
    ]);
    let case = |name: &str, payload: Option<Val>| Val::Variant(name.into(), payload.map(Box::new));
    let at_least = Val::Tuple(vec![Val::Enum("at-least".into()), 5.5f64.val()]);
    let conditions = [
        (Condition::None, case("none", None)),
        (Condition::Number(Comparison::AtLeast, 5.5), case("number", Some(at_least))),
        (Condition::Name(game.map.clone()), case("name", Some(game.map.val()))),
    ];

    let mut granted = 0.0;
    for attribute in 0..ours.attributes().len() {
        for (condition, condition_value) in &conditions {
            let shares = ours.rate(attribute, condition, &[game.clone(), game.clone()]).unwrap();
            let games = Val::List(vec![game_value.clone(); 2]);
            let arguments = [(attribute as u32).val(), condition_value.clone(), games];
            assert_eq!(shares.val(), theirs.call("scorer.rate", &arguments, Vec::new()).unwrap());
            granted += shares[1];
        }
    }
    assert!(granted > 3.0);
}

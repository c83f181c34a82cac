//! One small game in each language, with secrets, options, a data file, a team hook and records.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use retick::{Choice, Entry, FrameLog, Library, Match, Options, Profile, Record, Seat};
use retick_library::Entrant;
use retick_testkit::fixtures::changed;

use crate::play::*;
use crate::projects::*;

static GUILDS: LazyLock<[(PathBuf, Library); LANGUAGES.len()]> = LazyLock::new(|| {
    in_each(|language| {
        let folder = make(if language == "js" { "ts" } else { language });
        let library = Library::load(&ENGINE, &[&folder]).unwrap();
        library.variant("guild").unwrap_or_else(|error| panic!("{language}: {error}"));
        (folder, library)
    })
});

fn make(language: &str) -> PathBuf {
    let (main, extension) = match language {
        "rust" => ("lib", "rs"),
        "python" => ("main", "py"),
        other => ("main", other),
    };
    let folder = new(language, "guild", "--kind variant --name hill");
    let sources = repository().join("tests/languages");
    let main = folder.join(format!("src/{main}.{extension}"));
    fs::copy(sources.join(format!("guild.{extension}")), main).unwrap();
    // Rust and C have their unit test in the main file.
    let test = folder.join(format!("tests/test_main.{extension}"));
    match language {
        "rust" => {}
        "c" => fs::remove_file(test).unwrap(),
        _ => _ = fs::copy(sources.join(format!("guild_test.{extension}")), test).unwrap(),
    }
    fs::create_dir_all(folder.join("assets")).unwrap();
    fs::write(folder.join("assets/motto.txt"), "Onward").unwrap();
    fs::write(folder.join("guild.toml"), "script = 'hill'\nparameters.hill.lack = 'a medic'")
        .unwrap();
    build(language, &folder);
    folder
}

fn guilds() -> impl Iterator<Item = (&'static str, &'static Library)> {
    LANGUAGES.into_iter().zip(GUILDS.iter().map(|(_, library)| library))
}

fn picks(name: &str, picks: &[&str]) -> Options {
    [(name.into(), picks.iter().map(|pick| (*pick).into()).collect())].into()
}

/// A match of two against two, in which the first seat has brought something of every kind.
fn begin(library: &Library) -> Match {
    let mut launch = library.variant("guild").unwrap().launch_for(4, 7).unwrap();
    let profile = launch.profile_mut(Seat(0));
    profile.options.extend(picks("deck", &["ogre", "ogre"]));
    profile.record.insert("wins".into(), 5_000_000_000);
    profile.rating = Some(31.0);
    profile.party = Some(4);
    start(library, &launch)
}

#[test]
fn every_sdk_declares_the_same_options() {
    for (language, library) in guilds() {
        let variant = library.variant("guild").unwrap();
        let [role, deck] = variant.options() else { panic!("{language} has other options") };
        assert_eq!((&*role.name, &*role.label, role.copies), ("role", "Role", 1), "{language}");
        assert_eq!(role.choices, ["fighter", "healer"], "{language}");
        assert_eq!(role.default, ["fighter"], "{language}");
        assert_eq!((deck.default.join("+"), deck.copies), ("imp+ogre".into(), 2), "{language}");
    }
}

#[test]
fn every_sdk_divides_a_group_or_says_what_it_lacks() {
    let entrant = |(role, team)| Entrant {
        profile: changed(Profile::default(), |it| it.options = picks("role", &[role])),
        team,
    };
    let sound = [("healer", 1), ("fighter", 1), ("healer", 0)].map(entrant);
    let lacking = [("healer", 1), ("fighter", 0)].map(entrant);
    for (language, library) in guilds() {
        let variant = library.variant("guild").unwrap();
        let divider = variant.divider().expect(language);
        let divide = |entrants| divider.divide(&[2, 2], entrants).expect(language).teams;
        // One instance answers many questions, and keeps its parameters meanwhile.
        for _ in 0..100 {
            assert_eq!(divide(&sound), Ok(vec![0, 1, 1]), "{language}");
            assert_eq!(divide(&lacking), Err("each team of 2 needs a medic".into()), "{language}");
        }
    }
}

#[test]
fn every_sdk_reads_profiles_choices_and_files_and_keeps_secrets() {
    let runs = in_each(|language| {
        let (_, library) = guilds().find(|(known, _)| *known == language).unwrap();
        let mut game = begin(library);
        let mut log = FrameLog::default();
        log.entries
            .push(Entry::Choice { seat: Seat(3), choice: Choice::new(0, 9).with_text("né") });
        let report = game.step(&log).unwrap();
        let world = World::of(&game, &report);
        let expected = [
            "fighter [] ogre+ogre 5000000000 31 4",
            "fighter [] imp+ogre 0 -1 -1",
            "2 40",
            "3 9 né Onward",
        ];
        assert_eq!(world.lines, expected, "{language}");

        let seats = |audience: retick::Audience| -> Vec<u8> {
            (0..4).filter(|seat| audience.includes(Some(Seat(*seat)))).collect()
        };
        let entities: Vec<_> = game.secrets().map(|(_, audience)| seats(audience)).collect();
        assert_eq!(entities, [vec![1], vec![2, 3]], "{language}");
        let events: Vec<_> = report.events.iter().map(|event| event.secret.map(seats)).collect();
        assert_eq!(events, [None, Some(vec![2]), None], "{language}");
        vec![world]
    });
    assert_alike(&runs);
}

#[test]
fn every_sdk_changes_records_by_the_verdicts() {
    for (language, library) in guilds() {
        let mut game = begin(library);
        game.step(&FrameLog::default()).unwrap();
        let conclusion = changed(game.conclusion(), |it| it.ranks = vec![0, 1]);
        let settlement = game.settle(&conclusion).unwrap();
        assert_eq!(settlement.faults, [], "{language}");

        let mut after = Vec::new();
        for update in &settlement.updates {
            let mut record = Record::from([("wins".into(), 2), ("best".into(), 3)]);
            update.apply(&mut record);
            after.push((record["wins"], record["best"]));
        }
        assert_eq!(after, [(3, 7), (3, 7), (2, 7), (2, 7)], "{language}");
    }
}

#[test]
fn unit_tests_set_picks_and_tallies_and_read_files() {
    for (folder, _) in &*GUILDS {
        let (printed, _) = run(folder, "retick test");
        assert!(printed.ends_with("1 passed, 0 failed\n"), "{}: {printed}", folder.display());
    }
    // Here the SDK stands in for the host.
    run(&GUILDS[0].0, "cargo test --quiet");
}

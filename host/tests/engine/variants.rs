//! Variant files, and the library around them.

use retick::queue::{Candidate, Comparison, Condition};
use retick::{Library, Mode, NetMode, ParameterValue};
use retick_testkit::fixtures::*;

#[test]
fn the_built_in_library_has_no_problems() {
    assert_eq!(Library::builtin(&ENGINE).problems(), []);
}

#[test]
fn a_file_sets_and_narrows_its_game() {
    let variant = "script = 'lab'\ntitle = 'Mine'\nmode = 'ffa'\nframe_ms = 7\nnet_mode = 'lockstep'\n[parameters]\nlab.blow-weight = 2";
    let library = Folder::new(&["lab"], variant).library(&ENGINE);
    let variant = library.variant("test").unwrap();
    let launch = variant.launch_for(1, 5).unwrap();
    assert_eq!(
        (variant.title(), variant.line_ups().len(), launch.frame_ms, launch.net_mode),
        ("Mine", 1, 7, NetMode::Lockstep)
    );
    assert_eq!(
        launch.scripts[0].parameters,
        [ParameterValue::Text("idle".into()), ParameterValue::Number(2.0)]
    );
    assert_eq!(
        variant.launch_for(2, 5).unwrap_err().to_string(),
        "the match cannot start: `test` is not played by 2; its sizes are 1"
    );
}

#[test]
fn a_variant_script_that_no_file_uses_is_offered_as_it_stands() {
    let library = Folder::new(&["lab", "stateful", "armour"], "script = 'lab'").library(&ENGINE);
    let offered = |name: &str| library.variants().any(|variant| variant.name() == name);
    assert_eq!(["test", "stateful", "lab", "armour"].map(offered), [true, true, false, false]);
}

#[test]
fn files_as_people_save_them() {
    let plain = "script = 'lab'\nabilities = ['armour']\nframe_ms = 7\nmode = '1v1'\n[parameters]\nlab.blow-weight = 2\n";
    let loose = " Script = ' Lab.wasm '\r\nABILITIES=['Armour', 'armour']\r\nFrame-Ms\t= 7\r\nMode = '1V1'\r\n[Parameters.LAB]\r\nBlow_Weight = 2.0";
    let utf16: Vec<u8> =
        format!("\u{feff}{loose}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let launch = |bytes: &[u8]| {
        let folder = Folder::new(&["lab"], "")
            .with("test.toml", bytes)
            .with("Mods/ARMOUR.WASM", fixture("armour"));
        folder.library(&ENGINE).variant(" TEST ").unwrap().launch_for(2, 1).unwrap()
    };
    for bytes in [loose.as_bytes(), format!("\u{feff}{loose}").as_bytes(), &utf16] {
        assert_eq!(launch(bytes), launch(plain.as_bytes()));
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (line, expected) in [
        ("abilitys = []", "test.toml:2: unknown field `abilitys`"),
        ("frame_ms = ", "test.toml:2: "),
        ("frame_ms = 0", "test.toml:2: frame_ms is 0, and must be from 1 to 250"),
        ("frame_ms = 'fast'", "test.toml:2: invalid type: string"),
        ("SCRIPT = 'lab'", "the key `script` is given twice"),
        ("version = 2", "test.toml:2: the file is of version 2, and this Retick reads version 1"),
        (
            "abilities = ['armor']",
            "test.toml:2: there is no script `armor`; did you mean `armour`?",
        ),
        (
            "abilities = ['scoring']",
            "test.toml:2: `scoring` is a scoring script, not an ability script",
        ),
        ("maps = ['yarn']", "test.toml:2: there is no map `yarn`; did you mean `yard`?"),
        ("maps = []", "test.toml: the variant has no maps"),
        ("mode = 'duo'", "test.toml:2: unknown value `duo`, expected one of `1v1`, `teams`, `ffa`"),
        ("mode = 'teams'", "test.toml:2: the script has no line-up for the mode `teams`"),
        (
            "players = [2, 3]",
            "test.toml:2: the sizes that the script, mode and maps allow are [1, 2]",
        ),
        (
            "parameters.lab.scen = 'x'",
            "test.toml:2: there is no parameter of `lab` named `scen`; did you mean `scene`?",
        ),
        (
            "parameters.lab.blow-weight = 11",
            "test.toml:2: `lab.blow-weight` must be a number from 0 to 10",
        ),
        ("parameters.lab.blow-weight = nan", "must be a number from 0 to 10"),
        ("parameters.lab.scene = 3", "`lab.scene` must be text"),
        (
            "parameters.armour.x = 1",
            "test.toml:2: there is no script in this variant named `armour`",
        ),
        ("parameters.scene = 'x'", "test.toml:2: a parameter is written `SCRIPT.NAME`"),
        ("parameters.lab.scene = 'nonsense'", "the script `lab` defines no game: that is no scene"),
    ] {
        assert_contains(
            &Folder::new(&["lab", "armour"], &format!("script = 'lab'\n{line}\n")).error(),
            expected,
        );
    }
}

#[test]
fn two_files_of_one_name_are_refused() {
    let folder = Folder::new(&["lab"], "script = 'lab'")
        .with("more/maps/Yard.toml", YARD.replace("20", "21"));
    assert_contains(&folder.error(), "has the same name; rename one");
}

#[test]
fn the_scoring_script_rates_games() {
    let mut scorer = Library::builtin(&ENGINE).scorer().unwrap();
    let game = |mode, players, tag: &str| Candidate {
        variant: "v".into(),
        mod_name: "Mod".into(),
        mode,
        players,
        map: "moor".into(),
        map_tags: vec![tag.into()],
    };
    let games = [game(Mode::Duel, 2, "water"), game(Mode::Ffa, 5, "flat")];
    assert_eq!(scorer.attributes().len(), 13);
    for (name, condition, expected) in [
        ("1v1", Condition::None, [1.0, 0.0]),
        ("flat map", Condition::None, [0.0, 1.0]),
        ("player count", Condition::Number(Comparison::AtLeast, 5.0), [0.0, 1.0]),
        ("player count", Condition::Number(Comparison::Less, 5.0), [1.0, 0.0]),
        ("mod", Condition::Name("mod".into()), [1.0, 1.0]),
    ] {
        let attribute =
            scorer.attributes().iter().position(|attribute| attribute.name == name).unwrap();
        assert_eq!(scorer.rate(attribute, &condition, &games).unwrap(), expected, "{name}");
    }
    let error = scorer.rate(99, &Condition::None, &games).unwrap_err();
    assert_contains(&error.to_string(), "there is no attribute 99");
}

//! `retick new`, `build` and `check`, as processes.

use std::fs;
use std::path::Path;
use std::process::Command;

use retick_testkit::fixtures::*;
use serde_json::Value;

/// The exit status, standard output and standard error. There is no compiler on the path.
pub fn retick(folder: &Path, arguments: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retick"));
    command
        .args(arguments.split(' '))
        .args(["--log", "warn"])
        .current_dir(folder)
        .env("PATH", "")
        .env_remove("RUSTC");
    let output = command.output().unwrap();
    let [printed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().unwrap(), printed, errors)
}

fn check(folder: &Folder, arguments: &str) -> (i32, Value) {
    let (status, printed, errors) =
        retick(folder.path(), &format!("check {arguments} --frames 120 --json"));
    (status, serde_json::from_str(&printed).unwrap_or_else(|_| panic!("{errors}")))
}

#[test]
fn a_missing_toolchain_is_named_with_its_install_command() {
    let home = tempfile::tempdir().unwrap();
    for (language, expected) in [
        ("rust", "Rust is not installed. Install it with:\n    curl"),
        ("c", "pip install \"ziglang=="),
        ("python", "pip install \"componentize-py=="),
    ] {
        assert_eq!(
            retick(home.path(), &format!("new {language} --lang {language} --kind scoring")).0,
            0
        );
        let (status, _, errors) = retick(home.path(), &format!("build {language}"));
        assert_eq!(status, 2);
        assert_contains(&errors, expected);
    }
}

#[test]
fn a_new_project_is_bound_to_its_game_and_can_be_refreshed() {
    let home = tempfile::tempdir().unwrap();
    assert_eq!(retick(home.path(), "new Frost --lang python --for arena-hooks").0, 0);
    let read = |path: &str| fs::read_to_string(home.path().join("Frost").join(path)).unwrap();
    assert_contains(&read("retick.toml"), r#"requires = ["arena", "grapple", "lifesteal"]"#);
    assert_contains(
        &read("variants/frost.toml"),
        r#"abilities = ["grapple", "lifesteal", "frost"]"#,
    );
    assert_contains(&read("src/main.py"), r#"Control("frost", "press", label="Frost""#);
    let bindings = read("src/game.py");
    assert_contains(
        &bindings,
        "class Fighter(Component, name=\"arena.fighter\"):\n    health: Uint = 0\n",
    );
    assert_contains(&bindings, "class LifestealOwed(");

    for path in ["src/game.py", "src/main.py", "sdk/retick/_world.py"] {
        fs::write(home.path().join("Frost").join(path), "edited").unwrap();
    }
    retick(home.path(), "build Frost --refresh");
    assert_eq!((read("src/game.py"), read("src/main.py")), (bindings, "edited".into()));
    assert_contains(&read("sdk/retick/_world.py"), "class World");
}

#[test]
fn bad_requests_are_refused_and_write_nothing() {
    let folder = Folder::new(&[], "");
    for (arguments, expected) in [
        ("new maps", "maps exists, and is not an empty folder"),
        ("new test.toml", "test.toml exists"),
        ("new fresh --for arean", "there is no variant `arean`; did you mean `arena`?"),
        ("new fresh --name dash", "`arena` already has something named `dash`"),
        ("new fresh --name größe", "give another with --name"),
        ("new fresh --kind scoring --for arena", "--for is only for --kind ability"),
        ("build maps", "maps is not a project"),
        ("check fresh", "there is no fresh"),
    ] {
        let (status, _, errors) = retick(folder.path(), arguments);
        assert_eq!(status, 2, "{arguments}");
        assert_contains(&errors, expected);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn build_refuses_a_key_that_no_keyboard_has_as_check_does() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new(&[], "");
    assert_eq!(retick(folder.path(), "new frost --lang c").0, 0);
    let project = folder.path().join("frost");
    for inner in [".venv/bin", "target"] {
        fs::create_dir_all(project.join(inner)).unwrap();
    }
    // The compiler does nothing, and the test puts a script where its output would be.
    let compiler = project.join(".venv/bin/zig");
    fs::write(&compiler, "#!/bin/sh\n").unwrap();
    fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755)).unwrap();
    let build_with_key = |key: &[u8; 4]| {
        let mut script = include_bytes!("../../assets/scripts/grapple.wasm").to_vec();
        let at = script.windows(4).position(|text| text == b"KeyQ").unwrap();
        script[at..at + 4].copy_from_slice(key);
        fs::write(project.join("target/script.wasm"), script).unwrap();
        let (status, printed, errors) = retick(folder.path(), "build frost --json");
        (status, serde_json::from_str::<Value>(&printed).unwrap_or_else(|_| panic!("{errors}")))
    };

    let (status, summary) = build_with_key(b"KeyG");
    assert_eq!(status, 0, "{summary}");
    let good = fs::read(project.join("frost.wasm")).unwrap();

    let (status, summary) = build_with_key(b"Pad0");
    assert_eq!((status, &summary["file"]), (1, &Value::Null));
    assert_contains(summary["errors"].as_str().unwrap(), "has no such key as `Pad0`");
    assert!(fs::read(project.join("frost.wasm")).unwrap() == good, "the good script is kept");
    assert_eq!(check(&folder, "frost").1["problems"][0], summary["errors"]);
}

#[test]
fn check_reports_each_system() {
    let folder =
        Folder::new(&[], "").with("Hook.wasm", include_bytes!("../../assets/scripts/grapple.wasm"));
    let (status, summary) = check(&folder, "Hook.wasm");
    assert_eq!((status, &summary["passed"]), (0, &Value::Bool(true)), "{summary}");
    assert_eq!(
        ["frames", "resimulated", "reloaded_frame"].map(|key| summary[key].as_u64().unwrap()),
        [120, 480, 60]
    );
    // The ability is not called while nobody casts it.
    let expected = [("grapple", 1..120), ("bots", 120..121)];
    for (system, (name, calls)) in summary["systems"].as_array().unwrap().iter().zip(expected) {
        assert_eq!(system["name"], name);
        assert!(calls.contains(&system["calls"].as_u64().unwrap()), "{system}");
        assert!(
            ["mean_fuel", "peak_fuel", "mean_micros"]
                .iter()
                .all(|key| system[key].as_f64().unwrap() > 0.0)
        );
    }

    let growing = wat_script(
        1,
        "",
        "(if (i32.eq (local.get $tick) (i32.const 70)) (then (drop (memory.grow (i32.const 3)))))",
    );
    let (_, summary) = check(&folder.with("growing.wasm", growing), "growing.wasm");
    assert_eq!(
        (&summary["systems"][0]["grown_bytes"], &summary["memory_bytes"]),
        (&(3 << 16).into(), &(4 << 16).into())
    );
}

#[test]
fn an_ability_is_tried_under_the_settings_of_its_game() {
    let game = "script = 'arena'\nplayers = [3]\nranked = true\nparameters.arena.score-limit = 7";
    let folder = Folder::new(&[], game)
        .with("Hook.wasm", include_bytes!("../../assets/scripts/grapple.wasm"));
    let (status, summary) = check(&folder, "Hook.wasm --for test --scripts .");
    assert_eq!((status, &summary["players"]), (0, &3.into()), "{summary}");

    assert_eq!(retick(folder.path(), "new frost --for test --scripts .").0, 0);
    let variant = fs::read_to_string(folder.path().join("frost/variants/frost.toml")).unwrap();
    assert!(variant.contains("players = [3]") && variant.contains("score-limit = 7"), "{variant}");
    assert!(!variant.contains("ranked"), "{variant}");
}

#[test]
fn check_fails_for_a_fault_a_refusal_and_a_misfit() {
    let folder = Folder::new(&[], "")
        .with(
            "late.wasm",
            wat_script(1, "", "(if (i32.eq (local.get $tick) (i32.const 99)) (then unreachable))"),
        )
        .with(
            "table.wasm",
            wat_script(1, "(table 1 funcref)", "(table.set (i32.const 0) (ref.null func))"),
        )
        .with("mapless.wasm", fixture("lab"));
    let (status, summary) = check(&folder, "late.wasm");
    assert_eq!((status, &summary["faults"][0]["frame"]), (1, &99.into()));
    for (file, expected) in
        [("table.wasm", "Link it statically"), ("mapless.wasm", "there is no map `yard`")]
    {
        let (status, summary) = check(&folder, file);
        assert_eq!(status, 1);
        assert_contains(summary["problems"][0].as_str().unwrap(), expected);
    }
    assert_eq!(check(&folder, "mapless.wasm --scripts .").0, 0);
}

#[test]
fn check_tries_every_attribute_of_a_scoring_script() {
    let folder = Folder::new(&[], "")
        .with("wishes.wasm", include_bytes!("../../assets/scripts/scoring.wasm"));
    let (status, summary) = check(&folder, "wishes.wasm");
    let duel = summary["attributes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|attribute| attribute["name"] == "1v1")
        .unwrap();
    assert!(
        status == 0 && (0.01..0.99).contains(&duel["mean_share"].as_f64().unwrap()),
        "{summary}"
    );
}

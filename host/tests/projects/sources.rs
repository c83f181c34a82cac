//! The modder's commands in the languages that need no toolchain. There is none on the path.

use std::fs;
use std::path::Path;

use retick_testkit::fixtures::*;
use serde_json::{Value, json};

use crate::commands::retick;

fn json(folder: &Path, arguments: &str) -> (i32, Value) {
    let (status, printed, errors) = retick(folder, &format!("{arguments} --json"));
    (status, serde_json::from_str(&printed).unwrap_or_else(|_| panic!("{errors}")))
}

#[test]
fn a_new_project_is_tested_checked_and_packed() {
    for language in ["lua", "js"] {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        assert_eq!(retick(home, &format!("new frost --lang {language}")).0, 0);
        assert_eq!(json(home, "test frost").1["passed"], true);
        assert_eq!(json(home, "check frost --frames 120").1["passed"], true);
        assert_eq!(
            json(home, "pack frost").1["files"],
            json!(["frost.wasm", "variants/frost.toml"])
        );

        // Its main file works by itself too, and nothing is left beside that.
        let alone = Folder::new(&[], "");
        let lone = format!("blink.{language}");
        fs::copy(home.join(format!("frost/src/main.{language}")), alone.path().join(&lone))
            .unwrap();
        let entries = || fs::read_dir(alone.path()).unwrap().count();
        let before = entries();
        assert_eq!(json(alone.path(), &format!("check {lone} --frames 120")).1["passed"], true);
        assert_eq!(entries(), before);
    }
}

#[test]
fn a_test_that_fails_says_why_and_where() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    assert_eq!(retick(home, "new . --name frost --lang lua").0, 0);
    let script = "local rt = require('retick')
        local function act(world)
          print('tick', world.tick)
          if world.tick == 2 then world:spawn() end
        end
        return { rules = function(rules) rules:system('act', {}, act) end, answer = 42 }";
    fs::write(home.join("src/main.lua"), script).unwrap();
    let tests = "local testing = require('retick.testing')
        local count = 0
        testing.test('counts', function() count = count + 1 assert(count == 1) end)
        testing.test('counts again', function() count = count + 1 assert(count == 1) end)
        testing.test('answers', function() testing.assert_equal({ require('main').answer }, { 41 }) end)
        testing.test('plays', function() testing.TestMatch():run_for(100) end)
        testing.test('sets up late', function() testing.TestMatch():step():seed(1) end)
        testing.test('presses', function() testing.TestMatch():operate(0, 'jump') end)";
    fs::write(home.join("tests/test_main.lua"), tests).unwrap();

    let (status, summary) = json(home, "test");
    assert_eq!((status, &summary["passed"]), (1, &json!(false)));
    let tests = summary["tests"].as_array().unwrap();
    let passed: Vec<_> = tests.iter().map(|test| test["passed"] == true).collect();
    assert_eq!(passed, [true, true, false, false, false, false]);
    for (test, expected) in [
        (2, "expected {41}, but got {42} (at tests/test_main.lua:5)"),
        (3, "the script logged: tick 2\nscript `frost` faulted on frame 2 in system `act`"),
        (3, "(at src/main.lua:4)"),
        (3, "the script faulted in this step (at tests/test_main.lua:6)"),
        (4, "are set before the first step (at tests/test_main.lua:7)"),
        (5, "there is no control `jump`"),
    ] {
        assert_contains(tests[test]["output"].as_str().unwrap(), expected);
    }

    let (status, printed, _) = retick(home, "test --filter counts");
    assert_eq!(
        (status, &*printed),
        (0, "ok     counts\nok     counts again\n2 passed, 0 failed\n")
    );
    fs::remove_dir_all(home.join("tests")).unwrap();
    let (status, printed, _) = retick(home, "test");
    assert!(status == 1 && printed.starts_with("the project has no tests"), "{printed}");
}

#[test]
fn an_endless_top_level_is_stopped_by_its_own_budget() {
    let folder = Folder::new(&[], "").with("spin.lua", "local turns = 0\nwhile true do end");
    let (status, summary) = json(folder.path(), "check spin.lua");
    assert_eq!(status, 1);
    assert_contains(summary["problems"][0].as_str().unwrap(), "for loading) (at spin.lua:2)");
}

//! What `retick check` and `retick export` make of such games, and their data files.

use std::fs;

use retick_testkit::fixtures::{ENGINE, Folder, assert_contains, idle, lines};
use retick_testkit::server::{printed, retick};
use serde_json::Value;

use crate::support::*;

const CHECK: &str = "check parlour.lua --scripts . --for test --frames 9";

fn run(folder: &Folder, arguments: &str) -> (i32, String) {
    printed(&retick(folder.path()).args(arguments.split(' ')).output().unwrap())
}

#[test]
fn check_reports_text_that_is_cut() {
    let (status, text) = run(&folder(PARLOUR, ""), CHECK);
    assert!(status == 0 && !text.contains("cut"), "{text}");

    for letter in ["x", "é", "€"] {
        let script =
            PARLOUR.replace("title = suit", &format!("title = 'A' .. ('{letter}'):rep(99)"));
        let (_, text) = run(&folder(&script, ""), CHECK);
        assert_contains(
            &text,
            "`title` of `view.panel` holds 48 bytes, so this text is probably cut",
        );
    }
}

#[test]
fn check_finds_a_record_that_is_too_large() {
    let folder = folder(PARLOUR, "parameters.parlour.names = 40");
    let (status, text) = run(&folder, CHECK);
    assert_eq!(status, 1, "{text}");
    assert_contains(&text, "32");
}

#[test]
fn an_export_says_whether_its_game_has_secrets() {
    for (script, is_secret) in [(PARLOUR.to_owned(), true), (without_secrets(), false)] {
        let site = tempfile::tempdir().unwrap();
        let arguments = format!("export test --scripts . --output {}", site.path().display());
        let (status, text) = run(&folder(&script, ""), &arguments);
        assert_eq!(status, 0, "{text}");
        let game: Value =
            serde_json::from_slice(&fs::read(site.path().join("game.json")).unwrap()).unwrap();
        assert_eq!(game["isSecret"], is_secret);
    }
}

#[test]
fn a_script_reads_its_own_data_files_and_no_others() {
    let reader = |declared: &str, read: &str| {
        format!(
            "local rt = require('retick')
            return {{ rules = function(rules)
              rules:assets(rt.view.Asset('{declared}'))
              rules:system('read', {{ stage = 'act' }}, function(world)
                rt.log.info(world:read_file(rt.view.Asset('{read}')))
              end)
            end }}"
        )
    };
    let library = folder(PARLOUR, "abilities = ['owner', 'stranger']")
        .with("owner.lua", reader("cards.csv", "cards.csv"))
        .with("stranger.lua", reader("other.csv", "cards.csv"))
        .with("assets/cards.csv", "ace,11")
        .with("assets/other.csv", "")
        .library(&ENGINE);
    let reports = idle(&mut start(&library, &launch(&library, 2)), 1);
    assert_contains(&lines(&reports).concat(), "ace,11");
    let [fault] = &reports[0].faults[..] else { panic!("{:?}", reports[0].faults) };
    assert_eq!(fault.script, "stranger");
    assert_contains(&fault.message, "cards.csv");
}

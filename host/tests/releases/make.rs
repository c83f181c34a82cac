//! Makes a release's files with its own binary, and notes in `expected.json` what they hold.

use std::fs;
use std::path::Path;

use retick_testkit::server::{Server, retick};
use serde_json::{Value, json};

use crate::{CONFIG, RANKED, copy, play_ranked};

const VARIANT: &str = r#"version = 1
script = "arena"
title = "Hooked"
maps = ["yard"]
abilities = ["hook", "leech"]
extras = ["hooks"]

[parameters]
hook.reach = 30
leech.percent = 50
"#;

const MAP: &str = r#"version = 1
title = "Yard"
size = [20, 12]
tags = ["small", "land"]
walls = [[9, 2, 2, 3]]
starts = [[3, 8], [17, 8]]
start_boxes = [[1, 6, 4, 4], [15, 6, 4, 4]]

[markers]
well = [[10, 10]]
"#;

const PROJECT: &str = r#"version = 1

[project]
name = "leech"
version = "1.2.3"
licence = "MIT"
language = "rust"
"#;

const LAUNCH: &str = r#"version = 1
variant = "hooked"
map = "yard"
seed = 9
host = 0

[[seat]]
name = "Ann"
team = 0

[[seat]]
team = 1
computer = true
"#;

pub fn all(folder: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path();
    scripts(scratch);
    let expected = json!({ "recording": recording(scratch), "save": save(scratch), "rating": database(folder) });
    // It is of a copy, which has no token or key.
    copy(&folder.join("data"), &scratch.join("data"));
    run(scratch, "admin backup data.backup --data data");
    for name in ["scripts", "match.retick", "match.save", "data.backup"] {
        copy(&scratch.join(name), &folder.join(name));
    }
    for machine in ["server", "seat-1"] {
        let report = scratch.join(format!("reports/hooked-1-frame-100-{machine}.report"));
        copy(&report, &folder.join(format!("{machine}.report")));
    }
    write(&folder.join("launch.toml"), LAUNCH);
    write(&folder.join("expected.json"), &format!("{expected:#}\n"));
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn run(folder: &Path, line: &str) -> Value {
    let output = retick(folder).args(line.split(' ')).arg("--json").output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Built-in scripts go by other names, so that a later version's own cannot stand in for them.
fn scripts(folder: &Path) {
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/scripts");
    copy(&built.join("grapple.wasm"), &folder.join("scripts/hook.wasm"));
    copy(&built.join("lifesteal.wasm"), &folder.join("leech/leech.wasm"));
    write(&folder.join("leech/retick.toml"), PROJECT);
    write(&folder.join("scripts/variants/hooked.toml"), VARIANT);
    write(&folder.join("scripts/maps/yard.toml"), MAP);
    run(folder, "pack leech --no-build --output scripts/leech.rtpack");
}

/// A match that goes out of sync and loads a save, and so leaves reports too.
fn recording(folder: &Path) -> Value {
    let trouble = "--rtt 60 --corrupt 1@100:owner.team --recover load --data .";
    let line = format!(
        "sim hooked --scripts scripts --players 2 --frames 600 {trouble} --record match.retick"
    );
    run(folder, &line)["checksum"].clone()
}

/// A save of frame 100 between two bots, and the checksum that they come to at frame 200.
fn save(folder: &Path) -> Value {
    run(folder, "sim skirmish --players 2 --bots 2 --frames 100 --save match.save");
    run(folder, "sim skirmish --players 2 --bots 2 --frames 200")["checksum"].clone()
}

/// Ann and Bob have played, Cy has wishes and ignores Bob, and Di leads a party. It gives Ann's
/// rating.
fn database(folder: &Path) -> Value {
    let server = Server::start(CONFIG, &[("mods/ranked.toml", RANKED.as_bytes())]);
    let [mut ann, mut bob, mut cy, mut di] =
        ["Ann", "Bob", "Cy", "Di"].map(|name| server.visit(name));
    cy.send(json!({ "type": "prefer", "wishes": [{ "attribute": "1v1", "weight": 7 }], "sizes": ["ffa"] }));
    bob.say("hello");
    let speaker = cy.expect("chat")["from"].clone();
    cy.send(json!({ "type": "ignore", "player": speaker, "ignored": true }));
    cy.expect("ignored");
    di.send(json!({ "type": "party", "action": "create", "private": true }));
    di.expect("party");
    let rating = play_ranked(&mut ann, &mut bob)["after"].clone();

    copy_data(&server, &folder.join("data"));
    write(&folder.join("retick.toml"), CONFIG);
    rating
}

/// Copies a running server's database and versions, and none of its keys.
pub fn copy_data(server: &Server, to: &Path) {
    let data = server.folder.path().join("retick-data");
    copy(&data.join("versions"), &to.join("versions"));
    let database = rusqlite::Connection::open(data.join("retick.db")).unwrap();
    database.execute("VACUUM INTO ?", [to.join("retick.db").to_str().unwrap()]).unwrap();
}

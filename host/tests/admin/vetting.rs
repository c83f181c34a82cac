//! Files that can be read, and have a line that would mean nothing.

use std::fs;

use retick_testkit::fixtures::{assert_contains, repository};
use retick_testkit::server::{folder, printed, retick};
use retick_testkit::watched_server::WatchedServer;

use crate::packs::by_hand;

const FIELD: &str = "size = [20, 10]\nstarts = [[2, 5], [18, 5]]\n";

/// The grapple, with other text of four bytes in place of its key.
fn grapple_on(key: &[u8; 4]) -> Vec<u8> {
    let mut script = fs::read(repository().join("host/assets/scripts/grapple.wasm")).unwrap();
    let at = script.windows(4).position(|text| text == b"KeyQ").unwrap();
    script[at..at + 4].copy_from_slice(key);
    script
}

#[test]
fn such_a_file_is_refused_with_its_line() {
    let server = WatchedServer::start(&[("maps/field.toml", FIELD.as_bytes())]);
    let label = |more: &str| by_hand(&format!("[pack]\nname = 'p'\n{more}"), &[]);
    for (name, bytes, why) in [
        (
            "a.toml",
            format!("{FIELD}start_boxes = [[15, 1, 9, 4]]").into_bytes(),
            "a.toml:3: this start box lies off",
        ),
        (
            "a.toml",
            format!("{FIELD}walls = [[30, 1, 2, 2]]").into(),
            "a.toml:3: this wall lies off the map",
        ),
        (
            "a.toml",
            format!("{FIELD}walls = [[8, 0, 4, 9]]\nstart_boxes = [[9, 1, 2, 2]]").into(),
            "a.toml:4: this start box lies on walls",
        ),
        (
            "b.toml",
            b"script = 'arena'\nmode = 'teams'\nmaps = ['foundry', 'field']".into(),
            "b.toml:3: the map `field` has room for 2, and the smallest line-up is of 4",
        ),
        ("pic.png", b"some text".into(), "pic.png: this is not a PNG, JPEG or WebP image"),
        ("bang.wav", b"\x89PNG".into(), "bang.wav: this is not a WAV, Ogg or MP3 sound"),
        ("grapple.wasm", grapple_on(b"Pad0"), "has no such key as `Pad0`"),
        ("p.rtpack", label("licnce = 'MIT'"), "pack.toml:3: unknown field `licnce`"),
        (
            "p.rtpack",
            label("requires.retick = 'new'"),
            "pack.toml:3: `retick` is the oldest version",
        ),
        (
            "p.rtpack",
            by_hand("[pack]\nname = 'p'", &[("assets/pic.png", b"text")]),
            "pic.png: this is not",
        ),
    ] {
        assert_contains(&server.upload(name, bytes).unwrap_err(), why);
    }
    server.upload("grapple.wasm", grapple_on(b"KeyG")).unwrap();
}

#[test]
fn a_version_that_was_taken_before_a_rule_came_stays_in_use_and_can_be_gone_back_to() {
    let server = WatchedServer::start(&[]);
    server.upload("field.toml", FIELD).unwrap();
    let folder = server.kill();
    let versions = folder.path().join("retick-data/versions");
    let flawed = format!("{FIELD}start_boxes = [[90, 1, 9, 4]]");
    let [old, new] =
        [FIELD, &flawed].map(|text| retick::ContentHash::of(text.as_bytes()).to_string());
    fs::write(versions.join(&new), &flawed).unwrap();
    let ledger = fs::read_to_string(versions.join("ledger.json")).unwrap();
    fs::write(versions.join("ledger.json"), ledger.replace(&old, &new)).unwrap();

    let server = WatchedServer::run(folder);
    server.upload("duel.toml", "script = 'arena'\nmaps = ['field']").unwrap();
    server.upload("field.toml", FIELD).unwrap();
    server.order(&["revert", "field"]);
    assert_eq!(server.await_use("map/field", &flawed), 1);
}

#[test]
fn a_pack_from_macos_is_installed_without_its_hidden_files() {
    let server = WatchedServer::start(&[]);
    let fork = &b"\0\x05\x16\x07"[..];
    let files =
        [("._pack.toml", fork), ("maps/._field.toml", fork), ("maps/field.toml", FIELD.as_bytes())];
    server.upload("p.rtpack", by_hand("[pack]\nname = 'p'\nlicense = 'MIT'", &files)).unwrap();
    assert_eq!(server.file("map/field")["pack"], "p");
    assert_eq!(server.file("pack/p")["label"]["licence"], "MIT");
}

#[test]
fn the_commands_that_check_refuse_it_too() {
    let map = format!("{FIELD}start_boxes = [[90, 1, 9, 4]]");
    let folder = folder(&[
        ("mods/maps/field.toml", map.as_bytes()),
        ("mods/duel.toml", b"script = 'arena'\nmaps = ['field']"),
        ("config.toml", b"queue.favourite = 'arena-dual'"),
    ]);
    for (command, why) in [
        ("sim duel --scripts mods", "field.toml:3: this start box lies off the map"),
        (
            "serve --check --config config.toml",
            "`queue.favourite`: there is no variant `arena-dual`; did you mean",
        ),
    ] {
        let (status, text) =
            printed(&retick(folder.path()).args(command.split(' ')).output().unwrap());
        assert_contains(&text, why);
        assert_eq!(status, 2);
    }
}

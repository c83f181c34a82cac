//! Making packs and installing them.

use std::fs;
use std::path::Path;

use retick::Library;
use retick_testkit::fixtures::{ENGINE, YARD, assert_contains};
use retick_testkit::server::{printed, retick, until, write};
use retick_testkit::watched_server::{PROBED, WatchedServer, probe};
use serde_json::json;

const MANIFEST: &str = "[project]\nname = 'probe'\nlanguage = 'c'\n";

/// Packs a project whose script has been built, and gives the exit status and what was printed.
fn try_pack(project: &Path, keys: &str, word: &str) -> (i32, String) {
    write(&project.join("retick.toml"), format!("{MANIFEST}{keys}"));
    write(&project.join("probe.wasm"), probe(word));
    printed(&retick(project).args(["--log", "off", "pack", "--no-build"]).output().unwrap())
}

fn pack(project: &Path, version: &str, word: &str) -> Vec<u8> {
    let (status, text) =
        try_pack(project, &format!("version = '{version}'\nlicence = 'MIT'"), word);
    assert_eq!(status, 0, "{text}");
    fs::read(project.join("target/probe.rtpack")).unwrap()
}

/// A pack as other tools would make it.
pub fn by_hand(label: &str, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in files.iter().chain([&("./pack.toml", label.as_bytes())]) {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, *bytes).unwrap();
    }
    zstd::encode_all(&archive.into_inner().unwrap()[..], 1).unwrap()
}

#[test]
fn a_pack_is_dropped_in_upgraded_reverted_and_removed_as_one() {
    let server = WatchedServer::start(&[]);
    let project = server.path("project");
    for (path, text) in [
        ("variants/probed.toml", PROBED),
        ("maps/yard.toml", YARD),
        ("LICENSE", "Do as you like."),
        ("ruff.toml", "x = 1"),
    ] {
        write(&project.join(path), text);
    }
    let first = pack(&project, "1.0.0", "one");
    assert_eq!(first, pack(&project, "1.0.0", "one"));
    let unpacked = zstd::decode_all(&first[..]).unwrap();
    let mut archive = tar::Archive::new(&unpacked[..]);
    let paths: Vec<_> = archive
        .entries()
        .unwrap()
        .map(|entry| entry.unwrap().path().unwrap().display().to_string())
        .collect();
    assert_eq!(
        paths,
        ["pack.toml", "LICENSE", "maps/yard.toml", "probe.wasm", "variants/probed.toml"]
    );

    server.put("probe.rtpack", &first);
    server.await_use("pack/probe", &first);
    let label = server.file("pack/probe")["label"].clone();
    assert_eq!(
        [&label["version"], &label["licence"], &label["requires"]["scripts"]],
        [&json!("1.0.0"), &json!("MIT"), &json!(["arena"])]
    );
    assert!(Library::load(&ENGINE, &[server.path("mods")]).unwrap().variant("probed").is_ok());

    fs::remove_file(project.join("maps/yard.toml")).unwrap();
    server.upload("probe%20(1).rtpack", pack(&project, "1.1.0", "two")).unwrap();
    assert!(server.file("map/yard").is_null());
    let _page = server.play("Ann", "probed");
    server.await_log("probe says two.");

    server.order(&["revert", "probe"]);
    assert_eq!(server.file("map/yard")["pack"], "probe");
    fs::remove_file(server.path("mods/probe.rtpack")).unwrap();
    until("it has gone", || server.variant("probed").is_null().then_some(()));
}

#[test]
fn a_project_that_is_not_fit_is_not_packed() {
    let folder = tempfile::tempdir().unwrap();
    let (status, text) = try_pack(folder.path(), "version = '1'", "one");
    assert_eq!(status, 2);
    assert_contains(&text, "licence = ");
    write(&folder.path().join("variants/probed.toml"), PROBED.replace("foundry", "fuondry"));
    let (status, text) = try_pack(folder.path(), "version = '1'\nlicence = 'MIT'", "one");
    assert_eq!(status, 1);
    assert_contains(&text, "probed.toml:3: there is no map `fuondry`");
    assert!(!folder.path().join("target/probe.rtpack").exists());
}

#[test]
fn a_pack_that_does_not_fit_is_refused_whole() {
    let server = WatchedServer::start(&[]);
    let script = probe("one");
    let label = "[pack]\nname = 'a'\n";
    let good = by_hand(label, &[("probe.wasm", &script)]);
    let needing = |what: &str| by_hand(&format!("{label}[pack.requires]\n{what}"), &[]);
    let bomb = zstd::encode_all(std::io::Read::take(std::io::repeat(0), 257 << 20), 1).unwrap();
    for (bytes, why) in [
        (good[..good.len() - 1].to_vec(), "it is not a whole pack"),
        (bomb, "it unpacks to more than the limit of 256 MiB"),
        (
            needing("scripts = ['grapel']"),
            "it needs a script, but there is no script `grapel`; did you mean `grapple`?",
        ),
        (needing("retick = '99.0'"), "it needs Retick 99.0 or later"),
        (
            by_hand(&format!("version = 2\n{label}"), &[]),
            "a.rtpack/pack.toml:1: the file is of version 2",
        ),
        (by_hand("[pack]\nname = '../a'", &[]), "the name `../a` is not"),
        (
            by_hand(label, &[("probe.wasm", &script), ("maps/bad.toml", b"size = 1")]),
            "a.rtpack/maps/bad.toml:1",
        ),
        (
            by_hand(label, &[("variants/v.toml", PROBED.as_bytes())]),
            "a.rtpack/variants/v.toml:2: there is no script `probe`",
        ),
    ] {
        assert_contains(&server.upload("a.rtpack", bytes).unwrap_err(), why);
        assert!(server.file("script/probe").is_null());
    }
    server.upload("a.rtpack", good).unwrap();
    for name in ["0", "b"] {
        let rival = by_hand(&format!("[pack]\nname = '{name}'"), &[("probe.wasm", &probe("two"))]);
        assert_contains(
            &server.upload("rival.rtpack", rival).unwrap_err(),
            "has another probe.wasm; remove one",
        );
    }
}

//! Uploads, their trial, and going back.

use std::fs;

use retick_testkit::fixtures::{YARD, assert_contains, embed_wit, repository};
use retick_testkit::server::{printed, retick, until, write};
use retick_testkit::watched_server::{PROBED, WatchedServer, find, probe, probe_until};
use serde_json::json;

fn builtin(name: &str) -> Vec<u8> {
    fs::read(repository().join("host/assets/scripts").join(name)).unwrap()
}

/// The same component under another hash.
fn marked(component: &[u8]) -> Vec<u8> {
    [component, b"\0\x05\x04mark"].concat()
}

#[test]
fn new_matches_get_a_new_version_and_running_ones_keep_theirs() {
    let server = WatchedServer::probed();
    server.upload("lonely.toml", format!("{PROBED}drop_in = false")).unwrap();
    let _ann = server.play("Ann", "lonely");
    server.await_log("probe says one.");

    write(&server.path("Probe.WASM"), probe("two"));
    assert_eq!(
        server.order(&["upload", "Probe.WASM"]),
        "took version 2 of script/probe from Probe.WASM\n"
    );
    server.await_log("probe says one.");
    assert!(!server.log().contains("probe says two."));
    let _bob = server.play("Bob", "lonely");
    server.await_log("probe says two.");
    server.await_log("probe says one.");

    let probes = until("both are measured", || {
        let scripts = server.read("usage")["scripts"].as_array().unwrap().clone();
        Some(scripts.into_iter().filter(|script| script["name"] == "probe").collect::<Vec<_>>())
            .filter(|probes| probes.len() == 2)
    });
    let arena = find(&server.read("usage")["scripts"], |script| script["name"] == "arena");
    assert!(
        (1..arena["mean_fuel"].as_u64().unwrap())
            .contains(&probes[0]["mean_fuel"].as_u64().unwrap())
    );
    assert!(probes[0]["peak_fuel"].as_u64() > probes[0]["mean_fuel"].as_u64());
    assert_eq!(probes[0]["peak_memory_bytes"], 65536);
    assert_contains(&server.order(&["usage"]), "0.1 MiB");
}

#[test]
fn every_kind_of_file_is_taken() {
    let server = WatchedServer::start(&[]);
    for (name, key, bytes) in [
        ("arena.wasm", "script/arena", marked(&builtin("arena.wasm"))),
        ("scoring.wasm", "script/scoring", marked(&builtin("scoring.wasm"))),
        ("grapple.wasm", "script/grapple", marked(&builtin("grapple.wasm"))),
        (
            "My%20Yard.toml",
            "map/my-yard",
            format!("\u{feff}{}", YARD.replace('\n', "\r\n").replace("size", "Size")).into(),
        ),
        ("yard.toml", "variant/yard", b"script = 'arena'\nmaps = ['my-yard']".into()),
        ("arena-bolt.svg", "asset/arena-bolt.svg", b"<svg/>".into()),
    ] {
        server.upload(name, &bytes).unwrap();
        assert_eq!(server.await_use(key, &bytes), 1);
        assert_contains(
            server.upload(name, &bytes).unwrap()["done"].as_str().unwrap(),
            "already in use",
        );
    }
    assert_eq!(server.variant("yard")["maps"], json!(["my-yard"]));
    assert_eq!(
        server.order(&["revert", "arena.wasm"]),
        "reverted script/arena to the built-in one, by the admin\n"
    );
    assert_contains(
        &server.admin(&["revert", "arena.wasm"]).1,
        "to bring it back, revert to version 1",
    );
    assert_eq!(server.file("script/arena")["using"], "built-in");
}

#[test]
fn a_bad_version_changes_nothing_and_says_why() {
    let server = WatchedServer::probed();
    let before = server.read("files");
    for (name, bytes, why) in [
        ("probe.wasm", b"<html>".to_vec(), "probe.wasm: this is not a WebAssembly file"),
        ("probe.wasm", Vec::new(), "it is empty"),
        ("probe.wasm", embed_wit("ability", "(module)"), "probe.wasm: this is not a Retick script"),
        (
            "probe.wasm",
            probe_until("two", 250),
            "in a trial of `probed` on `foundry`, script `probe` faulted on frame 250",
        ),
        ("probe.wasm", builtin("scoring.wasm"), "it would break the variant `probed`"),
        ("scoring.wasm", probe("two"), "`scoring` is an ability script, not a scoring script"),
        (
            "probed.toml",
            format!("{PROBED}titel = 'x'").into(),
            "probed.toml:5: unknown field `titel`",
        ),
        (
            "foundry.toml",
            b"size = [9, 9]\nstarts = [[10, 1]]".into(),
            "foundry.toml:2: this point is off the map",
        ),
        ("huge.toml", vec![b' '; (1 << 20) + 1], "larger than the limit of 1 MiB"),
        ("mod.rtpack", b"PK".into(), "mod.rtpack: it is not a whole pack"),
        ("notes.pdf", Vec::new(), "notes.pdf: this is no .wasm"),
        ("a%24b.wasm", probe("two"), "the name `a$b` is not"),
    ] {
        assert_contains(&server.upload(name, bytes).unwrap_err(), why);
        assert!(server.audit().last().unwrap().starts_with("admin: refused to take"));
        assert_eq!(server.read("files"), before);
    }
    write(&server.path("probe.wasm"), "text");
    let (status, text) = server.admin(&["upload", "probe.wasm"]);
    assert_eq!((status, text.starts_with("refused: probe.wasm: this is not")), (1, true), "{text}");
    assert_eq!(server.admin(&["upload", "absent.wasm"]).0, 2);
    assert_contains(&server.admin(&["remove", "probe"]).1, "it would break the variant `probed`");
}

#[test]
fn versions_are_bounded_survive_a_crash_and_are_reverted_in_one_action() {
    let server = WatchedServer::probed();
    for number in 2..=13 {
        server.upload("probe.wasm", probe(&format!("v{number}"))).unwrap();
    }
    assert_eq!(server.order(&["off", "Arena-Duel"]), "switched variant/arena-duel off\n");
    let token = server.token();

    // The upload is newer than the folder's file, and stays so.
    let server = WatchedServer::run(server.kill());
    assert_eq!((server.token(), server.await_use("script/probe", probe("v13"))), (token, 13));
    assert_eq!(server.file("script/probe")["versions"].as_array().unwrap().len(), 10);
    assert_eq!(fs::read_dir(server.path("retick-data/versions")).unwrap().count(), 10 + 1 + 1);
    assert_eq!(server.variant("arena-duel")["on"], false);
    assert_eq!(server.audit().last().unwrap(), "admin: switched variant/arena-duel off");

    server.order(&["revert", "probe"]);
    assert_eq!(server.await_use("script/probe", probe("v12")), 12);
    // A version that was reverted is passed over next time.
    server.upload("probe.wasm", probe("v14")).unwrap();
    assert_contains(&server.order(&["revert", "script/probe"]), "to version 12");
    assert_contains(&server.order(&["files", "probe"]), "reverted by the admin");
    assert_contains(&server.admin(&["revert", "probe", "2"]).1, "script/probe has no version 2");
    assert_contains(&server.admin(&["revert", "prboe"]).1, "did you mean `probe`?");

    let damaged =
        server.path("retick-data/versions").join(retick::ContentHash::of(&probe("v6")).to_string());
    fs::write(damaged, probe("v7")).unwrap();
    assert_contains(&server.admin(&["revert", "probe", "6"]).1, "is damaged");
    server.order(&["revert", "probe", "5"]);
    let _page = server.play("Ann", "probed");
    server.await_log("probe says v5.");

    let folder = server.kill();
    for (ledger, why) in
        [("{", "EOF while parsing"), (r#"{"version":2}"#, "it is of version 2, and this Retick")]
    {
        write(&folder.path().join("retick-data/versions/ledger.json"), ledger);
        let (status, text) =
            printed(&retick(folder.path()).args(["serve", "--listen", "0"]).output().unwrap());
        assert_eq!(status, 2);
        assert_contains(&text, &format!("ledger.json: {why}"));
    }
}

#[test]
fn a_version_that_keeps_faulting_in_play_is_reverted() {
    let server = WatchedServer::probed();
    // The trial is over before this begins to fault.
    server.put("probe.wasm", probe_until("two", 310));
    server.await_use("script/probe", probe_until("two", 310));
    let _page = server.play("Ann", "probed");
    assert_eq!(server.await_use("script/probe", probe("one")), 1);
    let reverted = "server: reverted script/probe to version 1, as `probe` kept faulting";
    until("it is in the audit log", || {
        server.audit().into_iter().find(|line| line.starts_with(reverted))
    });
    let faults = server.read("usage")["faults"].as_array().unwrap().clone();
    assert_eq!(
        (faults.len(), &faults[0]["switched_off"], &faults[4]["frame"]),
        (5, &json!(true), &json!(310))
    );
    assert_contains(&server.order(&["faults"]), "unreachable");

    // The match goes back too, and the script that was switched off runs again.
    server.await_log("probe says one.");

    // The bad file is still in the folder.
    assert_eq!(WatchedServer::run(server.kill()).await_use("script/probe", probe("one")), 1);
}

#[test]
fn a_removed_file_is_restored_as_it_was_and_a_first_variant_is_reverted_to_none() {
    let server = WatchedServer::start(&[]);
    for title in ["One", "Two"] {
        server.upload("extra.toml", format!("script = 'arena'\ntitle = '{title}'")).unwrap();
    }
    server.order(&["revert", "extra"]);
    server.order(&["remove", "extra"]);
    assert_eq!(server.file("variant/extra")["restores"], 1);
    server.order(&["revert", "extra", "1"]);
    assert_eq!(server.order(&["revert", "extra"]), "removed variant/extra, by the admin\n");
    assert!(server.variant("extra").is_null());
}

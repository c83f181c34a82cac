//! The ways in which files come to a watched folder.

use std::fs::{self, File};
use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use retick_testkit::fixtures::{YARD, assert_contains};
use retick_testkit::server::{until, write};
use retick_testkit::watched_server::{PROBED, WatchedServer, probe, probe_until};

/// Waits until the server has looked at all that has happened so far.
fn catch_up(server: &WatchedServer, round: u32) {
    let map = format!("{YARD}# {round}");
    server.put("maps/barrier.toml", &map);
    server.await_use("map/barrier", map);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_written_in_slow_chunks_swaps_once_when_whole() {
    let server = WatchedServer::probed();
    // Each part of this one is a valid file, so only its being open tells that more is to come.
    let script = probe("two");
    let lines = [PROBED, "title = 'Half'\n", "about = 'Whole'\n"];
    let [mut wasm, mut toml] = ["probe.wasm", "probed.toml"]
        .map(|name| File::create(server.path("mods").join(name)).unwrap());
    for (round, (chunk, line)) in (0..).zip(script.chunks(script.len().div_ceil(3)).zip(lines)) {
        wasm.write_all(chunk).unwrap();
        toml.write_all(line.as_bytes()).unwrap();
        catch_up(&server, round);
        assert_eq!(
            [&server.file("script/probe")["active"], &server.file("variant/probed")["active"]],
            [1, 1]
        );
    }
    drop((wasm, toml));
    assert_eq!(
        [
            server.await_use("script/probe", script),
            server.await_use("variant/probed", lines.concat())
        ],
        [2, 2]
    );
    assert!(!server.audit().iter().any(|line| line.contains("refused")), "{:?}", server.audit());

    // A writer that closes the file after each chunk.
    let script = probe("three");
    server.put("probe.wasm", "");
    for chunk in script.chunks(script.len().div_ceil(4)) {
        File::options()
            .append(true)
            .open(server.path("mods/probe.wasm"))
            .unwrap()
            .write_all(chunk)
            .unwrap();
        sleep(Duration::from_millis(100));
    }
    assert_eq!(server.await_use("script/probe", script), 3);
}

#[test]
fn saving_by_rename_and_by_delete_and_recreate_are_seen() {
    let server = WatchedServer::probed();
    server.put(".probe.wasm.tmp", probe("two"));
    fs::rename(server.path("mods/.probe.wasm.tmp"), server.path("mods/probe.wasm")).unwrap();
    assert_eq!(server.await_use("script/probe", probe("two")), 2);

    fs::remove_file(server.path("mods/probe.wasm")).unwrap();
    server.put("probe.wasm", probe("three"));
    assert_eq!(server.await_use("script/probe", probe("three")), 3);

    fs::remove_dir_all(server.path("mods")).unwrap();
    until("the folder is missed", || {
        server.log().contains("the folder cannot be read").then_some(())
    });
    server.put("deep/probe.wasm", probe("four"));
    server.put("probed.toml", PROBED);
    assert_eq!(server.await_use("script/probe", probe("four")), 4);
    assert_eq!(server.read("files")["problems"], serde_json::json!([]));

    let _page = server.play("Ann", "probed");
    server.await_log("probe says four.");
}

#[test]
#[cfg(unix)]
fn a_flipped_symlink_is_seen() {
    let folder = retick_testkit::server::folder(&[]);
    let root = folder.path().to_owned();
    let flip = |link: &str, target: &str| {
        std::os::unix::fs::symlink(root.join(target), root.join("new-link")).unwrap();
        fs::rename(root.join("new-link"), root.join(link)).unwrap();
    };
    for word in ["a", "b", "c"] {
        write(&root.join(format!("{word}/probe.wasm")), probe(word));
    }
    flip("mods/probe.wasm", "a/probe.wasm");
    fs::rename(root.join("mods"), root.join("first")).unwrap();
    flip("mods", "first");
    let server = WatchedServer::run(folder);

    flip("mods/probe.wasm", "b/probe.wasm");
    assert_eq!(server.await_use("script/probe", probe("b")), 2);
    write(&root.join("b/probe.wasm"), probe("b2"));
    assert_eq!(server.await_use("script/probe", probe("b2")), 3);
    flip("mods", "c");
    assert_eq!(server.await_use("script/probe", probe("c")), 4);
    write(&root.join("c/probe.wasm"), probe("c2"));
    assert_eq!(server.await_use("script/probe", probe("c2")), 5);
}

#[test]
fn touching_reading_or_rewriting_a_file_swaps_nothing() {
    let server = WatchedServer::probed();
    let before = server.audit();
    let path = server.path("mods/probe.wasm");
    File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(SystemTime::now() + Duration::from_secs(9))
        .unwrap();
    fs::read(&path).unwrap();
    server.put("probed.toml", PROBED);
    catch_up(&server, 0);
    assert_eq!(
        server.audit()[before.len()..],
        ["folder: took version 1 of map/barrier from mods/maps/barrier.toml"]
    );
}

#[test]
fn a_script_that_was_broken_at_start_loads_once_it_is_fixed() {
    let server = WatchedServer::start(&[
        ("probe.wasm", &probe("one")[..99]),
        ("probed.toml", PROBED.as_bytes()),
    ]);
    assert_contains(&server.await_refusal("script/probe"), "probe.wasm: the file is truncated");
    assert_contains(
        &server.await_refusal("variant/probed"),
        "probed.toml:2: there is no script `probe`",
    );
    assert_contains(&server.log(), "the file is truncated");
    assert!(server.variant("probed").is_null());

    server.put("probe.wasm", probe("one"));
    server.await_use("variant/probed", PROBED);
    assert!(server.file("script/probe")["refused"].is_null());
    let _page = server.play("Ann", "probed");
    server.await_log("probe says one.");
}

#[test]
fn files_that_need_each_other_go_in_and_out_together() {
    let server = WatchedServer::probed();
    server.put("stray.toml", "script = 'nothing'");
    server.await_refusal("variant/stray");
    fs::remove_file(server.path("mods/probe.wasm")).unwrap();
    assert_contains(&server.await_refusal("script/probe"), "it would break the variant `probed`");

    fs::remove_file(server.path("mods/probed.toml")).unwrap();
    until("both have gone", || server.file("script/probe")["active"].is_null().then_some(()));
    assert!(server.variant("probed").is_null());
    catch_up(&server, 1);
    assert_eq!(server.audit().iter().filter(|line| line.contains("variant/stray")).count(), 1);
}

#[test]
fn a_refusal_outlasts_a_restart_and_a_change_while_stopped_is_taken() {
    let server = WatchedServer::probed();
    server.put("probe.wasm", probe_until("two", 7));
    assert_contains(&server.await_refusal("script/probe"), "faulted on frame 7");

    let server = WatchedServer::run(server.kill());
    assert_contains(&server.await_refusal("script/probe"), "faulted on frame 7");
    assert_eq!(server.await_use("script/probe", probe("one")), 1);

    let folder = server.kill();
    write(&folder.path().join("mods/probe.wasm"), probe("three"));
    assert_eq!(WatchedServer::run(folder).await_use("script/probe", probe("three")), 2);
}

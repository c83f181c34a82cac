//! Launch files, and what happens between a match being formed and its first frame.

use std::fs;

use retick::Recording;
use retick_testkit::server::{Server, retick};
use serde_json::json;

#[test]
fn a_variant_that_traps_at_set_up_returns_its_players_with_their_waiting_time() {
    // The horde's set-up makes more entities than this.
    let server = Server::start("limits.entities = 1000\nqueue.room_wait_ms = 0", &[]);
    let [mut ann, mut bob] = ["Ann", "Bob"].map(|name| server.visit(name));
    let ticket = |variants| json!({ "type": "prefer", "variants": variants, "sizes": ["1v1"], "fill": false });
    ann.queue(ticket(json!(["skirmish-horde"])));
    let waited =
        ann.expect_that("standing", |it| it["waited"].as_f64() > Some(1.0))["waited"].as_f64();
    bob.queue(ticket(json!(["skirmish-horde"])));
    for page in [&mut ann, &mut bob] {
        let note = page.expect_note("`skirmish-horde` could not start").to_string();
        assert!(note.contains("frame 0"), "{note}");
    }
    let standing = ann.expect_that("standing", |it| {
        it["reason"].as_str().unwrap().contains("could not be started")
    });
    assert!(standing["waited"].as_f64() > waited, "{standing}");
    server.await_metric("retick_matches_started_total 0");
    assert_eq!(server.log().matches("could not start").count(), 1, "it is not tried over and over");

    for page in [&mut ann, &mut bob] {
        page.send(ticket(json!(["skirmish-horde", "arena-duel"])));
    }
    assert_eq!(ann.expect("match")["title"], "Arena duel");
}

#[test]
fn a_match_waits_for_a_page_to_fetch_its_assets_and_is_off_if_that_page_leaves() {
    let server = Server::start("queue.room_wait_ms = 0", &[]);
    let mut slow = server.connect();
    let mut bob = server.visit("Bob");
    let ticket = json!({ "variants": ["arena-duel"], "fill": false });
    slow.send(json!({ "type": "hello", "fetches": true }));
    bob.queue(ticket.clone());
    slow.queue(ticket.clone());
    let found = slow.expect("found");
    slow.send(json!({ "type": "leave" }));
    bob.expect_note("kept your place");
    assert!(
        server
            .get(&format!("/{}", found["assets"][0].as_str().unwrap()))
            .0
            .starts_with("http/1.1 200")
    );

    slow.queue(ticket);
    slow.expect("found");
    bob.expect_that("hall", |hall| hall["people"][1]["doing"] == "starting");
    server.await_metric("retick_matches 0");
    slow.send(json!({ "type": "fetched" }));
    bob.expect("match");
}

#[test]
fn the_launch_file_of_a_match_starts_the_same_match_by_hand() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let mut page = server.play("Ann", "arena");
    page.expect("match");
    page.send(json!({ "type": "leave" }));
    server.await_metric("retick_matches 0");
    let recorded = Recording::read(fs::File::open(&server.recordings()[0]).unwrap()).unwrap();
    let file = fs::read_dir(server.folder.path().join("retick-data/launches"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    assert!(
        fs::read_to_string(&file).unwrap().contains(&recorded.launch().scripts[0].hash.to_string())
    );
    // A file does not say whose records the match changes.
    let mut launch = recorded.launch().clone();
    assert!(launch.profile_mut(retick::Seat(0)).owner.take().is_some());
    let launch = json!(launch.id().to_string());

    let mut server = server.crash_and_restart(&["--launch", file.to_str().unwrap()]);
    let seat = server.line();
    let watch = server.line();
    let token = seat.split_once("#seat=").unwrap().1.strip_suffix(" Ann").unwrap();
    let [mut player, mut watcher] = [server.connect(), server.connect()];
    watcher.send(json!({ "type": "watch", "name": watch.split_once("#watch=").unwrap().1 }));
    watcher.expect("watching");
    server.await_metric("retick_matches_started_total 0");
    player.send(json!({ "type": "resume", "token": token }));
    assert_eq!(
        [&player.expect("match")["launch"], &watcher.expect("match")["launch"]],
        [&launch, &launch]
    );
}

#[test]
fn a_launch_file_that_cannot_be_started_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("retick.toml"), "limits.entities = 1000").unwrap();
    for (text, cause) in [
        (
            "variant = 'arena'\nmap = 'foundy'\n[[seat]]\n[[seat]]",
            "game.toml:2: there is no playable map",
        ),
        (
            "variant = 'skirmish-horde'\n[[seat]]\n[[seat]]",
            "game.toml: the match could not be set up",
        ),
    ] {
        fs::write(folder.path().join("game.toml"), text).unwrap();
        let flags = ["serve", "--listen", "0", "--config", "retick.toml", "--launch", "game.toml"];
        let output = retick(folder.path()).args(flags).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(error.contains(cause), "{error}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    }
}

#[test]
fn a_seat_of_a_launch_file_names_its_player_for_the_admin() {
    let server = Server::start("", &[]);
    let file = b"variant = 'arena'\n[[seat]]\nname = 'Zed'\n[[seat]]\ncomputer = true";
    let launched = server.send("POST", "launch?name=game.toml", file).unwrap();
    let mut page = server.connect();
    page.send(json!({ "type": "resume", "token": launched["seats"][0]["token"] }));
    page.expect("match");
    assert_eq!(server.read("lobby")["players"][0]["name"], "Zed");
    assert_eq!(server.order(&["ban", "zed"]).trim(), "banned Zed");
}

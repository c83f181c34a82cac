//! SIGTERM, and what comes after it.

use std::fs::File;

use retick::Recording;
use retick_testkit::server::{Page, Server, folder};
use serde_json::{Value, json};

use crate::support::{SHORT, ask, assert_contains, start};

fn expect_warning(page: &mut Page, part: &str) {
    page.expect_that("chat", |line| line["text"].as_str().is_some_and(|text| text.contains(part)));
}

fn recorded_frames(server: &Server) -> u32 {
    let [path] = &server.recordings()[..] else { panic!("{:?}", server.recordings()) };
    let recording = Recording::read(File::open(path).unwrap()).unwrap();
    assert!(recording.is_whole());
    recording.frames().count() as u32
}

#[test]
fn a_drain_admits_nothing_new_and_lets_a_match_finish() {
    let folder = folder(&[SHORT, ("retick.toml", b"queue.deadline_ms = 0")]);
    let mut server = Server::start_in(folder, &["--log-format", "json"]);
    let [mut idle, mut ann] = ["Idle", "Ann"].map(|name| server.visit(name));
    ann.queue(json!({ "variant": "short" }));
    ann.expect("match");
    server.signal("TERM");
    expect_warning(&mut idle, "running ones have 10 minutes to finish");
    idle.send(json!({ "type": "play", "variant": "short" }));
    assert_contains(idle.expect("refused")["reason"].as_str().unwrap(), "about to stop");
    assert_eq!(ann.expect("ended")["reason"], "the match is over");
    server.await_exit();
    assert!(recorded_frames(&server) > 120);

    let log: Vec<Value> =
        server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = |part: &str| {
        log.iter().find(|line| line["message"].as_str().unwrap().contains(part)).unwrap()
    };
    assert_eq!(
        [&line("draining")["level"], &line("draining")["matches"]],
        [&json!("INFO"), &json!(1)]
    );
    assert_eq!(line("short began")["span"]["name"], "match");
}

#[test]
fn during_a_drain_a_player_can_come_back_and_a_second_signal_loses_nothing() {
    let mut server = start("", &[]);
    let mut ann = server.play("Ann", "arena");
    let token = ann.expect("seated")["token"].clone();
    let mut bob = server.visit("Bob");
    bob.queue(
        json!({ "variant": "skirmish", "deadline": 3600, "fill": false, "never_alone": true }),
    );
    assert_eq!(ask(server.dial(2), "GET /healthz", &[]).0, 200);
    server.signal("TERM");
    bob.expect_note("you keep your place in the queue");
    let (status, answer) = ask(server.dial(2), "GET /healthz", &[]);
    assert!(status == 503 && answer.ends_with("draining\n"), "{answer}");
    assert_eq!(ask(server.dial(2), "POST /join", &[]).0, 503);
    server.await_metric("retick_draining 1");

    drop(ann);
    let mut ann = server.connect();
    ann.send(json!({ "type": "resume", "token": token }));
    ann.expect("match");
    ann.watch(10);
    server.signal("TERM");
    assert_eq!(ann.expect("ended")["reason"], "the server has stopped");
    server.await_exit();
    assert!(recorded_frames(&server) >= ann.frame);
    assert_eq!(Server::start_in(server.into_folder(), &[]).greet("Bob", Some(0)).1["queued"], true);
}

#[test]
fn a_drain_ends_at_its_limit_and_at_once_without_matches() {
    let mut server = start("drain_ms = 300", &[]);
    let mut ann = server.play("Ann", "arena");
    ann.watch(1);
    server.signal("TERM");
    assert_eq!(ann.expect("ended")["reason"], "the server has stopped");
    server.await_exit();
    assert_contains(&server.log(), "the time to drain is up");

    let mut idle = start("", &[]);
    idle.signal("TERM");
    idle.await_exit();
}

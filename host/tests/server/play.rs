//! From the queue to the recording.

use std::path::Path;

use retick::{Entry, FrameLog, LeaveReason, Point, Recording, Seat};
use retick_testkit::server::{Server, faulty_script, retick};
use serde_json::{Value, json};

fn logs(recording: &Path) -> Vec<FrameLog> {
    let recording = Recording::read(std::fs::File::open(recording).unwrap()).unwrap();
    assert!(recording.is_whole());
    recording.frames().map(|frame| frame.unwrap().0).collect()
}

/// The number of frames in a recording, which must verify.
fn replay(recording: &Path) -> u64 {
    let output = retick(recording.parent().unwrap())
        .arg("replay")
        .arg(recording)
        .arg("--json")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["frames"].as_u64().unwrap()
}

#[test]
fn two_people_share_a_match_and_its_recording_holds_all_they_did() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let mut ann = server.play("Ann", "arena");
    let setup = ann.expect("match");
    let mut bob = server.play("Bob", "arena");
    let token = bob.expect("seated")["token"].clone();
    assert_eq!([&setup["seat"], &bob.expect("match")["seat"]], [0, 1]);
    let players =
        ann.expect_that("status", |status| status["players"][1]["name"] == "Bob")["players"]
            .clone();
    assert_eq!(
        players.as_array().unwrap().iter().map(|player| &player["computer"]).collect::<Vec<_>>(),
        [false, false, true, true]
    );

    drop(bob);
    ann.expect_that("status", |status| status["players"][1]["left"] == "lost");
    let mut cy = server.play("Cy", "arena");
    assert_eq!(cy.expect("match")["seat"], 2, "a lost seat is kept");
    ann.expect_that("status", |status| status["players"][2]["name"] == "Cy");
    let [mut bob, mut reloaded] = [server.connect(), server.connect()];
    for page in [&mut bob, &mut reloaded] {
        page.send(json!({ "type": "resume", "token": token }));
        assert_eq!(page.expect("match")["seat"], 1);
    }
    assert_eq!(bob.expect("ended")["reason"], "your seat is now in another tab");
    ann.expect_that("status", |status| status["players"][1]["left"].is_null());
    for mut page in [reloaded, cy] {
        page.send(json!({ "type": "leave" }));
        page.expect("left");
    }
    bob.send(json!({ "type": "resume", "token": token }));
    assert!(bob.expect("ended")["reason"].as_str().unwrap().contains("your match is over"));

    let control = |name: &str| {
        setup["controls"].as_array().unwrap().iter().position(|control| control["name"] == name)
    };
    let presses: Vec<_> =
        (1..=3).map(|x| json!({ "control": control("dash"), "at": [x, 0] })).collect();
    ann.watch(30);
    let seen = ann.frame - 9;
    ann.send(json!({ "type": "input", "held": [{ "control": control("move"), "at": [1, 0] }], "presses": presses, "seen": seen }));
    ann.send(json!({ "type": "ping", "at": 1 }));
    ann.expect("pong");
    ann.watch(30);
    ann.send(json!({ "type": "leave" }));
    server.await_metric("retick_matches 0");

    let [recording] = &server.recordings()[..] else { panic!("there should be one recording") };
    let logs = logs(recording);
    assert_eq!(replay(recording), logs.len() as u64);
    let join = |seat, name: &str| Entry::Join { seat: Seat(seat), name: name.into() };
    let leave = |seat, reason| Entry::Leave { seat: Seat(seat), reason };
    let lost = LeaveReason::Lost;
    let quit = LeaveReason::Quit;
    let entries = logs.iter().flat_map(|log| log.entries.clone());
    let (profiles, entries): (Vec<_>, Vec<_>) =
        entries.partition(|entry| matches!(entry, Entry::Profile { .. }));
    assert_eq!(profiles.len(), 2, "a late joiner brings theirs, and only once");
    assert_eq!(
        entries,
        [
            join(1, "Bob"),
            leave(1, lost),
            join(2, "Cy"),
            join(1, "Bob"),
            leave(1, quit),
            leave(2, quit),
            leave(0, quit)
        ]
    );

    let input = |frame: usize| &logs[frame].inputs[0];
    let first = (0..logs.len()).find(|frame| !input(*frame).presses.is_empty()).unwrap();
    let pressed: Vec<Vec<_>> = (first..first + 4)
        .map(|frame| input(frame).presses.iter().map(|press| press.at.x / 256).collect())
        .collect();
    assert_eq!(pressed, [vec![1], vec![2], vec![3], vec![]]);
    let most_behind = 220 / setup["frameMs"].as_u64().unwrap() as usize;
    assert_eq!(usize::from(input(first).behind), (first - seen as usize).min(most_behind));
    assert_eq!(input(first + 20).held[0].at, Point::from_units([1.0, 0.0]));
}

#[test]
fn a_match_goes_on_past_a_faulting_script_and_ends_after_its_outcome() {
    let variant = b"script = 'arena'\nabilities = ['tripwire']\nparameters.arena.time-limit = 1";
    let server = Server::start(
        "queue.deadline_ms = 0",
        &[("mods/tripwire.wasm", &faulty_script()), ("mods/short.toml", variant)],
    );
    let mut page = server.play("Ann", "short");
    let fault =
        page.expect_that("status", |status| status["faults"][0].is_string())["faults"][0].clone();
    let fault = fault.as_str().unwrap();
    assert!(fault.contains("tripwire") && fault.contains("frame 5"), "{fault}");
    page.expect_that("status", |status| status["ranks"].is_array());

    let mut late = server.play("Bob", "short");
    assert_eq!(late.expect("match")["seat"], 0, "nobody drops into a match that is decided");
    let recording = server.recordings().into_iter().min().unwrap();
    assert_eq!(page.expect("ended")["reason"], "the match is over");
    assert_eq!(replay(&recording), u64::from(page.frame));

    let log = server.log();
    assert!(log.contains(fault), "{log}");
    let line = log.lines().find(|line| line.contains(r"one\ntwo\u{1b}[2J")).expect(&log);
    assert!(line.contains("tripwire") && line.contains("frame 2"), "{line}");
}

#[test]
fn wishes_choose_the_game_and_a_person_can_be_waited_for() {
    let server = Server::start(
        "queue.deadline_ms = 0\nreconnect_ms = 0\nlimits.matches = 1\nlimits.tickets = 2",
        &[],
    );
    let mut ann = server.connect();
    let ticket = |wishes| json!({ "type": "play", "variant": "arena-teams", "wishes": wishes, "never_alone": true });
    ann.send(ticket(json!([{ "attribute": "FFA", "weight": 11 }])));
    let reason = ann.expect("refused")["reason"].to_string();
    assert!(reason.contains("FFA") && reason.contains("11"), "{reason}");
    ann.send(ticket(json!([
        { "attribute": "map", "name": "Glacier", "weight": 3 },
        { "attribute": "player count", "comparison": "=", "number": 6, "weight": 5 },
    ])));
    ann.expect("queued");
    let mut bob = server.play("Bob", "arena-teams");
    let setups = [ann.expect("match"), bob.expect("match")];
    assert_eq!(setups[1]["map"]["title"], "Glacier");
    let players = bob.expect("status")["players"].clone();
    assert_eq!(players.as_array().unwrap().len(), 6);
    assert_eq!(
        setups.map(|setup| players[setup["seat"].as_u64().unwrap() as usize]["team"].clone()),
        [0, 1]
    );

    let mut waiting = ["Cy", "Di"].map(|name| server.play(name, "arena-duel"));
    for page in &mut waiting {
        assert_eq!(page.expect("queued")["full"], true);
    }
    assert!(
        server.play("Ed", "arena-duel").expect("refused")["reason"]
            .as_str()
            .unwrap()
            .contains("the queue is full")
    );
    drop((ann, bob));
    for page in &mut waiting {
        page.expect("match");
    }
    server.await_metric("retick_matches_started_total 2");
}

#[test]
fn a_frozen_page_is_sent_little_and_slows_nobody_even_when_nothing_can_be_recorded() {
    let server = Server::start(
        "queue.deadline_ms = 0",
        &[("retick-data/recordings", b"a file, where the folder should be")],
    );
    let mut frozen = server.play("Ann", "arena");
    frozen.acknowledges = false;
    frozen.expect("match");
    let mut lively = server.play("Bob", "arena");
    lively.watch(200);
    frozen.send(json!({ "type": "ping", "at": 1 }));
    frozen.expect("pong");
    assert!(frozen.views <= 20, "it was sent {} views", frozen.views);

    while frozen.views < 20 {
        frozen.watch(1);
    }
    frozen.send(json!({ "type": "ack" }));
    frozen.watch(1);
    assert!(frozen.frame >= lively.frame, "it goes straight to the present");
    assert!(server.log().contains("this match is not recorded"), "{}", server.log());
}

#[cfg(unix)]
#[test]
fn ctrl_c_finishes_the_recordings() {
    let mut server = Server::start("queue.deadline_ms = 0", &[]);
    let mut page = server.play("Ann", "arena");
    page.watch(10);
    server.signal("INT");
    assert!(server.child.wait().unwrap().success());
    assert!(logs(&server.recordings()[0]).len() >= page.frame as usize);
}

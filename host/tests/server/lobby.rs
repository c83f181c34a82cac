//! Identities, names and chat, and what of them outlives the server.

use std::time::Instant;

use retick_testkit::server::Server;
use serde_json::{Value, json};

const RANKED: &[u8] =
    b"script = 'arena'\nmode = '1v1'\nranked = true\nparameters.arena.time-limit = 1";

#[test]
fn each_tab_is_a_player_with_a_name_of_its_own_and_comes_back_as_that_player() {
    let server = Server::start("", &[]);
    let (mut first, ann) = server.greet("browser", None);
    first.send(json!({ "type": "prefer", "name": "Ann", "sizes": ["ffa"] }));
    first.settle();
    let (mut second, other) = server.greet("browser", None);
    assert!(other["id"] != ann["id"] && other["slot"] == 1, "{other}");
    second.send(json!({ "type": "prefer", "name": " aNN " }));
    assert_eq!(second.expect("you")["name"], "aNN 2");

    let (_reloaded, again) = server.greet("browser", Some(0));
    assert_eq!(
        [&again["id"], &again["name"], &again["ticket"]["sizes"]],
        [&ann["id"], &json!("Ann"), &json!(["ffa"])]
    );
    assert_eq!(first.expect("dismissed")["cause"], "replaced");
    first.send(json!({ "type": "play" }));
    first.send(json!({ "type": "hello", "key": "short" }));
    assert!(first.expect("dismissed")["reason"].as_str().unwrap().contains("from 16 to 256 bytes"));
    server.await_metric("retick_tickets 0");
}

#[test]
fn chat_is_one_line_at_a_fair_pace_and_does_not_reach_one_who_ignores_the_speaker() {
    let server = Server::start("", &[]);
    let [mut ann, mut bob, mut cy] = ["Ann", "Bob", "Cy"].map(|name| server.visit(name));
    bob.say("<b>one\r\ntwo'); --");
    let line = ann.expect("chat");
    assert_eq!([&line["name"], &line["text"]], ["Bob", "<b>one two'); --"]);
    ann.send(json!({ "type": "ignore", "player": line["from"], "ignored": true }));
    assert_eq!(ann.expect("ignored")["players"][0]["name"], "Bob");
    for _ in 0..30 {
        bob.say("spam");
    }
    bob.expect_note("too fast");
    bob.say(&"x".repeat(501));
    bob.expect_note("at most 500 bytes");
    cy.say("hello");
    assert_eq!(ann.expect("chat")["name"], "Cy");
    assert_eq!(
        server.greet("Ann", Some(0)).0.expect("chat")["name"],
        "Cy",
        "nor when the last lines are sent again"
    );
    assert_eq!(server.greet("Di", None).0.expect("chat")["name"], "Bob");
}

#[test]
fn a_kill_loses_no_player_ticket_party_rating_or_result_and_the_waiting_time_is_kept() {
    let server = Server::start(
        "queue.deadline_ms = 0\nqueue.room_wait_ms = 0",
        &[("mods/ranked.toml", RANKED)],
    );
    let [mut ann, mut bob, mut cy, mut di] =
        ["Ann", "Bob", "Cy", "Di"].map(|name| server.visit(name));
    let wishes = json!([{ "attribute": "map", "name": "canyon", "weight": 7, "need": "required" }]);
    cy.queue(json!({ "wishes": wishes, "sizes": ["ffa"], "deadline": 1000 }));
    let queued_at = Instant::now();
    di.send(json!({ "type": "party", "action": "create", "private": true }));
    let party = di.expect("party")["party"].clone();
    for page in [&mut ann, &mut bob] {
        page.queue(json!({ "variants": ["ranked"], "fill": false }));
    }
    let rated = ann.expect("rated");
    assert!(
        rated["after"]["deviation"].as_f64() < rated["before"]["deviation"].as_f64(),
        "{rated}"
    );

    let server = server.crash_and_restart(&[]);
    let (mut cy, you) = server.greet("Cy", Some(0));
    assert_eq!(
        [&you["name"], &you["ticket"]["wishes"], &you["queued"]],
        [&json!("Cy"), &wishes, &json!(true)]
    );
    let waited = queued_at.elapsed().as_secs_f64();
    cy.settle();
    assert!(cy.expect("standing")["waited"].as_f64().unwrap() > waited - 0.25 && waited > 1.0);
    assert_eq!(server.greet("Di", None).0.expect("party")["party"], party);

    let db =
        rusqlite::Connection::open(server.folder.path().join("retick-data/retick.db")).unwrap();
    let query = "SELECT deviation, ranks FROM players JOIN ratings ON ratings.player = players.id
        JOIN seats ON seats.player = players.id JOIN matches ON matches.id = match WHERE players.name = 'Ann'";
    let (deviation, ranks): (f64, String) = db.query_row(query, [], |row| row.try_into()).unwrap();
    assert!((deviation - rated["after"]["deviation"].as_f64().unwrap()).abs() < 1e-9);
    assert_eq!(serde_json::from_str::<Value>(&ranks).unwrap().as_array().unwrap().len(), 2);
}

#[test]
fn someone_who_opens_a_new_page_keeps_the_waiting_time_and_is_not_queued_unasked() {
    let server = Server::start("", &[]);
    let mut ann = server.visit("Ann");
    ann.queue(json!({ "deadline": 1000 }));
    let waited =
        ann.expect_that("standing", |it| it["waited"].as_f64() > Some(2.0))["waited"].as_f64();
    drop(ann);
    server.await_metric("retick_tickets 0");
    let (mut ann, you) = server.greet("Ann", None);
    assert_eq!(you["queued"], false);
    ann.queue(json!({ "deadline": 1000 }));
    assert!(ann.expect("standing")["waited"].as_f64() > waited);
}

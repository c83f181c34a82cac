//! The queue, as pages meet it: explanations, the simple mode, rooms, the ready check and parties.

use retick_testkit::server::{Page, Server};
use serde_json::{Value, json};

/// Teams of two, and duels, that wait for nobody.
const SMALL: &[(&str, &[u8])] = &[
    ("mods/pairs.toml", b"script = 'arena'\nmode = 'teams'\nplayers = [4]\nmaps = ['foundry']"),
    ("mods/duel.toml", b"script = 'arena'\nmode = '1v1'\nmaps = ['foundry']"),
];
const PROMPT: &str = "queue.deadline_ms = 0\nqueue.hold_ms = 0\nqueue.room_wait_ms = 0";

/// The name and the team of each person in a page's match.
fn line_up(page: &mut Page) -> Vec<(String, u64)> {
    let status = page.expect("status");
    let people =
        status["players"].as_array().unwrap().iter().filter(|player| player["computer"] == false);
    let mut people: Vec<_> = people
        .map(|it| (it["name"].as_str().unwrap().into(), it["team"].as_u64().unwrap()))
        .collect();
    people.sort();
    people
}

fn room<'a>(hall: &'a Value, id: &str) -> &'a Value {
    hall["rooms"].as_array().unwrap().iter().find(|room| room["id"] == id).unwrap_or(&Value::Null)
}

fn found_party(leader: &mut Page, private: bool, others: &mut [&mut Page]) {
    leader.send(json!({ "type": "party", "action": "create", "private": private }));
    let code = leader.expect("party")["party"]["code"].clone();
    for other in others {
        other.send(json!({ "type": "party", "action": "join", "code": code }));
        other.expect("party");
    }
}

#[test]
fn a_ticket_is_explained_and_a_change_keeps_its_waiting_time_even_when_it_is_refused() {
    let server = Server::start(PROMPT, &[]);
    let mut ann = server.visit("Ann");
    let ticket = |weight| json!({ "type": "prefer", "wishes": [{ "attribute": "1v1", "weight": weight }], "deadline": 1000 });
    ann.queue(ticket(8));
    let first = ann.expect_that("standing", |standing| standing["waited"].as_f64() > Some(0.5));
    let waited = first["waited"].as_f64().unwrap();
    let threshold = first["threshold"].as_f64().unwrap();
    assert!((threshold - 8.0 * (1.0 - waited / 1000.0)).abs() < 1e-6, "{first}");
    assert_eq!(
        [&first["nearest"]["game"]["mode"], &first["nearest"]["missingPlayers"]],
        [&json!("1v1"), &json!(1)]
    );

    ann.send(ticket(11));
    ann.expect_note("nothing has changed");
    assert_eq!(ann.expect("standing")["maxPoints"], 8.0);
    ann.send(ticket(3));
    assert!(
        ann.expect_that("standing", |standing| standing["maxPoints"] == 3.0)["waited"].as_f64()
            > Some(waited)
    );
    ann.send(json!({ "type": "leave" }));
    ann.expect("left");
    server.await_metric("retick_tickets 0");
}

#[test]
fn the_simple_mode_and_wishes_feed_one_pool_and_a_number_keeps_its_game() {
    let server = Server::start(PROMPT, SMALL);
    let number = |server: &Server, name: &str| {
        let offer = server.connect().expect("lobby");
        offer["variants"]
            .as_array()
            .unwrap()
            .iter()
            .find(|card| card["name"] == name)
            .map(|card| card["number"].clone())
    };
    let duel = number(&server, "duel").unwrap();
    let pairs = number(&server, "pairs").unwrap();
    let mut ann = server.visit("Ann");
    let mut bob = server.visit("Bob");
    ann.send(json!({ "type": "prefer", "fill": false }));
    ann.say(&format!("!Play {duel}, {pairs}"));
    assert_eq!(ann.expect("you")["ticket"]["variants"], json!(["duel", "pairs"]));
    bob.expect_that("hall", |hall| room(hall, "duel")["guests"] == json!(["Ann"]));
    bob.queue(json!({ "wishes": [{ "attribute": "1v1", "weight": 10 }], "deadline": 600 }));
    assert_eq!(ann.expect("found")["game"]["variant"], "duel");
    assert_eq!(line_up(&mut bob).len(), 2);

    std::fs::rename(
        server.folder.path().join("mods/duel.toml"),
        server.folder.path().join("mods/early.toml"),
    )
    .unwrap();
    let server = server.crash_and_restart(&[]);
    assert_eq!(number(&server, "pairs"), Some(pairs));
    assert_ne!(number(&server, "early").unwrap(), duel);
    let mut cy = server.visit("Cy");
    cy.say(&format!("!play {duel}"));
    cy.expect_note("duel");
    server.await_metric("retick_tickets 0");
}

#[test]
fn an_open_room_shows_its_guests_relays_its_chat_and_starts_when_others_join_it() {
    let server = Server::start(PROMPT, SMALL);
    let mut pages = ["Ann", "Bob", "Cy", "Di"].map(|name| server.visit(name));
    let id = "pairs/teams/foundry";
    pages[0].queue(json!({ "variants": ["pairs"], "fill": false }));
    pages[1].expect_that("hall", |hall| room(hall, id)["guests"] == json!(["Ann"]));
    pages[1].queue(json!({ "room": id, "variants": ["duel"], "fill": false }));
    pages[0].expect_that("hall", |hall| room(hall, id)["joined"] == json!(["Bob"]));
    pages[1].say("two more?");
    assert_eq!(pages[2].expect("chat")["room"], id);
    pages[2].say("coming");
    assert_eq!(pages[1].expect_that("chat", |line| line["name"] == "Cy")["room"], Value::Null);
    pages[2].queue(json!({ "room": id }));
    pages[3].queue(json!({ "room": "pairs" }));
    assert_eq!(line_up(&mut pages[0]).len(), 4);
}

#[test]
fn a_ready_check_costs_only_the_one_who_declines() {
    let server = Server::start(&format!("{PROMPT}\nqueue.ready_check_ms = 600000"), SMALL);
    let [mut ann, mut bob, mut cy] = ["Ann", "Bob", "Cy"].map(|name| server.visit(name));
    let ticket = json!({ "sizes": ["1v1"], "fill": false });
    ann.queue(ticket.clone());
    bob.queue(ticket.clone());
    for (page, ready) in [(&mut ann, true), (&mut bob, false)] {
        page.expect("ready-check");
        page.send(json!({ "type": "ready", "ready": ready }));
    }
    assert!(bob.expect("refused")["reason"].as_str().unwrap().contains("for 60 seconds"));
    ann.expect_note("kept your place");
    bob.queue(ticket);
    bob.expect_that("standing", |standing| {
        standing["reason"].as_str().unwrap().contains("declined")
    });

    // The server readies those of the simple mode.
    cy.queue(json!({ "variants": ["duel"], "fill": false }));
    ann.expect("ready-check");
    ann.send(json!({ "type": "ready", "ready": true }));
    assert_eq!(
        line_up(&mut cy).into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
        ["Ann", "Cy"]
    );
}

#[test]
fn a_party_waits_for_all_its_members_and_plays_on_one_team() {
    let server = Server::start(PROMPT, SMALL);
    let [mut ann, mut bob, mut cy, mut di] =
        ["Ann", "Bob", "Cy", "Di"].map(|name| server.visit(name));
    found_party(&mut ann, false, &mut [&mut cy]);
    for page in [&mut ann, &mut bob, &mut di] {
        page.queue(json!({ "variants": ["pairs"], "fill": false }));
    }
    server.await_metric("retick_tickets 2");
    cy.send(json!({ "type": "say", "text": "our secret", "party": true }));
    ann.expect("chat");
    ann.say("hello all");
    assert_eq!(bob.expect("chat")["text"], "hello all");
    cy.send(json!({ "type": "party", "action": "remove", "player": 1 }));
    cy.expect_note("only the leader");

    cy.queue(json!({ "variants": ["duel"] }));
    let teams: Vec<_> = line_up(&mut ann).into_iter().map(|(_, team)| team).collect();
    assert!(teams == [0, 1, 0, 1] || teams == [1, 0, 1, 0], "{teams:?}");
}

#[test]
fn a_private_room_is_unlisted_takes_no_stranger_and_goes_on_without_someone_who_has_gone() {
    let server = Server::start(&format!("reconnect_ms = 0\n{PROMPT}"), SMALL);
    let [mut ann, mut bob, mut cy, mut di] =
        ["Ann", "Bob", "Cy", "Di"].map(|name| server.visit(name));
    found_party(&mut ann, true, &mut [&mut bob, &mut cy]);
    di.send(json!({ "type": "party", "action": "join", "code": "0123456789ab" }));
    di.expect_note("has closed");
    ann.queue(json!({ "variants": ["pairs"] }));
    bob.queue(json!({}));
    drop(cy);
    assert_eq!(line_up(&mut ann).len(), 2);
    assert_eq!(server.get("/matches").1, br#"{"matches":[]}"#);
    di.queue(json!({ "variants": ["pairs"] }));
    assert_eq!(line_up(&mut di).len(), 1);
}

#[test]
fn a_scoring_script_that_loops_holds_up_no_chat_and_is_listed_among_the_faults() {
    let files = [("mods/scoring.wasm", &retick_testkit::fixtures::fixture("stuck")[..])];
    let server = Server::start("limits.fuel = 1000000000", &files);
    let [mut ann, mut bob] = ["Ann", "Bob"].map(|name| server.visit(name));
    let wish =
        |number| json!({ "attribute": "stuck", "comparison": "=", "number": number, "weight": 1 });
    ann.queue(json!({ "wishes": (101..=116).map(wish).collect::<Vec<_>>(), "deadline": 1000 }));
    ann.say("hello");
    assert_eq!(bob.expect("chat")["text"], "hello");
    let faults = || server.read("usage")["faults"].as_array().unwrap().len();
    assert!(faults() < 16, "the chat has waited for all the wishes");

    retick_testkit::server::until("the fault is listed", || (faults() > 0).then_some(()));
    let listed = server.order(&["faults"]);
    assert!(["scoring", "stuck", "fuel"].iter().all(|word| listed.contains(word)), "{listed}");
}

#[test]
fn a_game_is_asked_for_by_its_title() {
    let server = Server::start("", &[]);
    let mut ann = server.visit("Ann");
    ann.send(json!({ "type": "prefer", "fill": false }));
    ann.say("!play Arena with hooks, arena duel, skirmish");
    let ticket = ann.expect_that("you", |you| you["queued"] == true)["ticket"].clone();
    assert_eq!(ticket["variants"], json!(["arena-hooks", "arena-duel", "skirmish"]));
}

#[test]
fn a_room_that_fits_no_game_tells_everyone_and_a_removed_member_needs_a_new_link() {
    let server = Server::start(PROMPT, SMALL);
    let [mut ann, mut bob, mut cy] = ["Ann", "Bob", "Cy"].map(|name| server.visit(name));
    found_party(&mut ann, true, &mut [&mut bob, &mut cy]);
    let party =
        ann.expect_that("party", |it| it["party"]["members"][2]["name"] == "Cy")["party"].clone();
    ann.queue(json!({ "variants": ["duel"] }));
    bob.queue(json!({}));
    cy.send(json!({ "type": "play", "room": "duel" }));
    assert!(cy.expect("refused")["reason"].as_str().unwrap().contains("only they can join a room"));
    cy.send(json!({ "type": "play" }));
    assert!(cy.expect("refused")["reason"].as_str().unwrap().contains("no game for 3"));
    bob.expect_note("Ann chooses for all");
    ann.expect_note("your ticks and wishes count for all");

    ann.send(json!({ "type": "party", "action": "remove", "player": party["members"][2]["id"] }));
    cy.expect_note("removed you");
    cy.send(json!({ "type": "party", "action": "join", "code": party["code"] }));
    cy.expect_note("ask for a new link");
}

#[test]
fn someone_who_watches_keeps_their_ticket_and_is_taken_to_their_own_match() {
    let server = Server::start(PROMPT, SMALL);
    let mut ann = server.play("Ann", "pairs");
    ann.watch(1);
    let name = server.read("lobby")["matches"][0]["name"].clone();
    let [mut bob, mut cy] = ["Bob", "Cy"].map(|name| server.visit(name));
    bob.queue(json!({ "variants": ["duel"], "fill": false }));
    bob.send(json!({ "type": "watch", "name": name }));
    bob.expect("watching");
    cy.queue(json!({ "variants": ["duel"], "fill": false }));
    bob.expect("seated");

    // Neither a late request nor the end of the watched match takes the seat away.
    bob.send(json!({ "type": "unwatch" }));
    server.post("end", json!({ "match": name })).unwrap();
    server.await_metric("retick_matches 1");
    bob.expect_that("match", |setup| !setup["seat"].is_null());
    bob.watch(100);
    assert_eq!(server.read("lobby")["matches"][0]["people"].as_array().unwrap().len(), 2);
}

#[test]
fn a_party_is_told_how_long_it_waits_for_a_member_who_has_gone_and_then_plays_without_them() {
    let server = Server::start(&format!("reconnect_ms = 3000\n{PROMPT}"), SMALL);
    let [mut ann, mut bob] = ["Ann", "Bob"].map(|name| server.visit(name));
    found_party(&mut ann, false, &mut [&mut bob]);
    ann.queue(json!({ "variants": ["pairs"], "deadline": 0 }));
    drop(bob);
    let party =
        ann.expect_that("party", |party| party["party"]["absent"] != json!([]))["party"].clone();
    let [absent, seconds] = [0, 1].map(|index| party["absent"][0][index].clone());
    assert_eq!(absent, party["members"][1]["id"]);
    assert!(matches!(seconds.as_u64(), Some(1..=4)), "{party}");
    ann.expect("seated");
}

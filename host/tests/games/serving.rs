//! Secrets, options and records on a real server.

use retick_testkit::fixtures::assert_contains;
use retick_testkit::server::{Page, Server, printed, retick, until};
use serde_json::{Value, json};

use crate::support::*;

fn server(script: &str, keys: &str) -> Server {
    let variant = format!("script = 'parlour'\nplayers = [2]\n{keys}");
    let files = [
        ("mods/parlour.lua", script.as_bytes()),
        ("mods/maps/parlour.toml", MAP.as_bytes()),
        ("mods/test.toml", variant.as_bytes()),
    ];
    Server::start("queue.deadline_ms = 0\nqueue.room_wait_ms = 0", &files)
}

/// Queues some people for one match, and gives their pages once it runs.
fn seat<const N: usize>(server: &Server, names: [&str; N]) -> [Page; N] {
    let mut pages = names.map(|name| server.visit(name));
    for page in &mut pages {
        let options = json!({ "test": { "suit": ["hearts"] } });
        page.queue(json!({ "variants": ["test"], "fill": N == 1, "options": options }));
    }
    for page in &mut pages {
        page.expect("match");
        page.watch(2);
    }
    pages
}

fn choose(page: &mut Page, index: u32, text: &str) {
    let choice = json!({ "entity": 0, "index": index, "text": text });
    page.send(json!({ "type": "motion", "motion": { "type": "choose", "choice": choice } }));
}

fn leave(page: &mut Page) {
    page.send(json!({ "type": "leave" }));
}

/// Waits until the database has so many results, and gives each player's record by their name.
fn records(server: &Server, results: i64) -> Value {
    let query = "SELECT (SELECT count(ranks) FROM matches), json_group_object(name, json(record))
        FROM records JOIN players ON id = player";
    until("the results are stored", || {
        let (count, records): (i64, String) =
            server.database().query_row(query, [], |row| row.try_into()).unwrap();
        (count == results).then(|| serde_json::from_str(&records).unwrap())
    })
}

fn await_log(server: &Server, text: &str) {
    until(text, || server.log().contains(text).then_some(()));
}

#[test]
fn a_secret_match_stays_on_the_server_and_its_recording_waits_for_the_end() {
    let server = server(PARLOUR, "");
    let mut ann = server.visit("Ann");
    ann.queue(json!({ "variants": ["test"] }));
    let address = ann.expect("seated")["watch"].as_str().unwrap().to_owned();
    let setup = ann.expect("match");
    assert_eq!(json!([setup["isSecret"], setup["predictable"]]), json!([true, false]));

    let join = |url: &str, flags: &[&str]| {
        printed(&retick(server.folder.path()).args(["join", url]).args(flags).output().unwrap())
    };
    assert_contains(&join(&address, &["--frames", "5"]).1, "this match has secrets");
    let url = format!("http://{}", server.address);
    let (status, text) = join(&url, &["--spectate", "--frames", "5", "--json"]);
    assert_eq!(status, 0, "{text}");
    assert_contains(&text, r#""frames":5"#);
    assert_contains(&join(&url, &["--spectate"]).1, &format!("{url}/#watch=1-"));

    ann.send(json!({ "type": "predict" }));
    choose(&mut ann, FAULT, "");
    await_log(&server, "the suit is clubs");
    assert_eq!(server.recordings_for("Ann"), [""; 0]);
    choose(&mut ann, WIN, "");
    let status = ann.expect_that("status", |status| status["ranks"].is_array());
    assert_eq!(status["faults"], json!([]));
    server.await_metric("retick_page_peers 0");
    leave(&mut ann);
    until("the recording is offered", || server.recordings_for("Ann").pop());

    let (status, text) =
        join(&url, &["--pick", "test.suit=hearts", "--variant", "test", "--frames", "9"]);
    assert_eq!(status, 0, "{text}");
    let (_, text) = join(&url, &["--pick", "test.suit=stars", "--frames", "9"]);
    assert_contains(&text, "there is no choice for `suit` named `stars`");
}

#[test]
fn a_secret_launch_file_without_a_seed_gets_one_that_nobody_knows() {
    let server = server(PARLOUR, "");
    let seats = "[[seat]]\n[[seat]]";
    for (name, keys) in [("a", ""), ("b", ""), ("c", "seed = 7")] {
        let path = server.path(&format!("{name}.toml"));
        std::fs::write(&path, format!("variant = 'test'\n{keys}\n{seats}")).unwrap();
        server.order(&["launch", path.to_str().unwrap()]);
    }
    let query = "SELECT count(DISTINCT seed), sum(seed = 7), sum(seed = 0) FROM matches";
    let seeds: (i64, i64, i64) =
        server.database().query_row(query, [], |row| row.try_into()).unwrap();
    assert_eq!(seeds, (3, 1, 0));
}

#[test]
fn a_variant_can_keep_its_recordings_for_the_admin() {
    let server = server(PARLOUR, "recordings = 'admin'");
    let [mut ann] = seat(&server, ["Ann"]);
    leave(&mut ann);
    server.await_metric("retick_matches 0");
    assert_eq!(server.recordings_for("Ann"), [""; 0]);
    let (_, listed) =
        server.get_with("/recordings", &format!("Authorization: Bearer {}", server.token()));
    assert_contains(&String::from_utf8_lossy(&listed), "Parlour");
}

#[test]
fn a_record_is_stored_with_the_result_and_comes_to_the_next_match() {
    let server = server(PARLOUR, "ranked = true");
    let [mut ann, mut bob] = seat(&server, ["Ann", "Bob"]);
    choose(&mut ann, WIN, "");
    let after_one = json!({ "Ann": { "best": 1, "won": 1 }, "Bob": { "best": 1, "lost": 1 } });
    assert_eq!(records(&server, 1), after_one);
    leave(&mut ann);
    leave(&mut bob);
    drop((ann, bob));
    server.await_metric("retick_websockets 0");

    // The game does not end by itself this time.
    let [mut ann, mut bob] = seat(&server, ["Ann", "Bob"]);
    choose(&mut ann, SHOW, "Ann");
    await_log(&server, "Ann has hearts, and has won 1");
    leave(&mut bob);
    let records = records(&server, 2);
    assert_eq!(json!([records["Ann"]["won"], records["Bob"]["forfeited"]]), json!([2, 1]));
}

#[test]
fn quitting_against_the_computer_dodges_nothing() {
    let server = server(PARLOUR, "");
    let [mut ann] = seat(&server, ["Ann"]);
    leave(&mut ann);
    assert_eq!(records(&server, 1), json!({ "Ann": { "best": 1, "forfeited": 1 } }));
}

#[test]
fn someone_who_drops_in_brings_their_options_and_keeps_their_win_through_a_crash() {
    let server = server(&without_secrets(), "drop_in = true");
    let play = |name| {
        let mut page = server.visit(name);
        page.queue(json!({ "variants": ["test"], "options": { "test": { "suit": ["hearts"] } } }));
        let token = page.expect("seated")["token"].take();
        page.watch(2);
        (page, token)
    };
    let (_ann, anns_token) = play("Ann");
    let (mut bob, bobs_token) = play("Bob");
    choose(&mut bob, SHOW, "Bob");
    await_log(&server, "Bob has hearts, and has won 0");
    bob.watch(150);

    let server = server.crash_and_restart(&[]);
    let mut pages = [("Ann", anns_token), ("Bob", bobs_token)].map(|(name, token)| {
        let mut page = server.greet(name, Some(0)).0;
        page.send(json!({ "type": "resume", "token": token }));
        page.watch(2);
        page
    });
    choose(&mut pages[1], WIN, "");
    let expected = json!({ "Ann": { "best": 1, "lost": 1 }, "Bob": { "best": 1, "won": 1 } });
    assert_eq!(records(&server, 1), expected);
}

#[test]
fn picks_can_be_made_by_chat() {
    let server = server(PARLOUR, "");
    let mut ann = server.visit("Ann");
    ann.say("!pick");
    ann.expect_note("`!pick test suit` and 1 of: clubs, diamonds, hearts");
    ann.say("!pick test deck ace, ace, ace");
    ann.expect_note("the option `deck` takes at most 2 of `ace`");
    ann.say("!pick Test suit Diamonds");
    ann.expect_note("your suit in test is now diamonds");
    ann.say("!play test");
    ann.expect("match");
    ann.watch(2);
    choose(&mut ann, SHOW, "Ann");
    await_log(&server, "Ann has diamonds");
}

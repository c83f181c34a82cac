//! A result that players saw is stored once, and a match outlives crashes that it has not caused.

use std::fs;

use retick_testkit::server::{Server, until};
use serde_json::json;

use crate::duel::{self, await_anns_win, stored};

const LONG: u32 = 3600;

/// Has every write of a match to the database fail, as on a full disk, or no longer.
fn refuse_matches(server: &Server, is_refused: bool) {
    let change = |verb: &str| match is_refused {
        true => {
            format!(
                "CREATE TRIGGER no_{verb} BEFORE {verb} ON matches BEGIN SELECT raise(FAIL, 'disk is full'); END;"
            )
        }
        false => format!("DROP TRIGGER no_{verb};"),
    };
    server.database().execute_batch(&(change("insert") + &change("update"))).unwrap();
}

fn await_log(server: &Server, text: &str) {
    until(&format!("the server logs `{text}`"), || server.log().contains(text).then_some(()));
}

#[test]
fn a_result_that_was_shown_outlives_a_kill_before_the_database_has_it() {
    let server = duel::server("", LONG);
    let [mut ann, mut bob] = duel::begin(&server);
    refuse_matches(&server, true);
    bob.quit();
    ann.see_result();
    await_log(&server, "cannot be stored yet, and is kept until it can");

    let server = server.crash_and_restart(&[]);
    assert_eq!((stored(&server).1, server.read("lobby")["matches"].take()), (0, json!([])));
    refuse_matches(&server, false);
    await_anns_win(&server);
    ann.come_back(&server);
    assert_eq!(ann.page.expect("result")["forfeits"], json!([bob.seat]));
    await_anns_win(&server.crash_and_restart(&[]));
}

#[test]
fn a_match_whose_start_could_not_be_written_is_logged_and_still_has_its_result() {
    let server = duel::server("", LONG);
    refuse_matches(&server, true);
    let [_ann, mut bob] = duel::begin(&server);
    await_log(
        &server,
        "enters the history only with its result: the server's database has failed: disk is full",
    );
    refuse_matches(&server, false);
    bob.quit();
    await_anns_win(&server);
}

#[test]
fn a_result_that_nothing_takes_at_first_is_stored_when_the_database_is_free() {
    let server = duel::server("", LONG);
    let [mut ann, mut bob] = duel::begin(&server);
    until("the outbox is spoilt", || {
        // The server may make the folder again in between.
        fs::remove_dir_all(server.path("retick-data/results")).ok()?;
        fs::write(server.path("retick-data/results"), "").ok()
    });
    let other_program = server.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    bob.quit();
    ann.see_result();
    await_log(&server, "database is locked");
    assert!(server.get("/healthz").0.starts_with("http/1.1 503"));

    other_program.execute_batch("ROLLBACK").unwrap();
    await_anns_win(&server);
    fs::remove_file(server.path("retick-data/results")).unwrap();
    until("it is healthy", || (server.get("/healthz").1 == b"ok\n").then_some(()));
}

#[test]
fn a_match_outlives_crash_after_crash_and_is_given_up_only_if_it_is_at_work_in_each() {
    let mut server =
        Server::start("queue.deadline_ms = 0", &[("mods/v1.2.toml", b"script = 'arena'")]);
    let mut ann = server.visit("Ann");
    ann.queue(json!({ "variant": "v1.2" }));
    let token = ann.expect("seated")["token"].clone();
    ann.watch(120);
    for _ in 0..4 {
        server = server.crash_and_restart(&[]);
    }
    let mut page = server.greet("Ann", Some(0)).0;
    page.send(json!({ "type": "resume", "token": token }));
    page.watch(1);
    assert!(page.frame >= 60, "it goes on from its recording, at frame {}", page.frame);

    // This is how the file stands if the match brings the server down for the fifth time in a row.
    server.child.kill().unwrap();
    server.child.wait().unwrap();
    let saves =
        fs::read_dir(server.path("retick-data/saves")).unwrap().next().unwrap().unwrap().path();
    fs::write(saves.join("probation"), [4, 1]).unwrap();
    let server = server.crash_and_restart(&[]);
    let why = "it was at work the last 5 times that the server crashed";
    let mut page = server.greet("Ann", Some(0)).0;
    page.send(json!({ "type": "resume", "token": token }));
    assert!(page.expect("ended")["reason"].as_str().unwrap().contains(why));
    assert!(
        server.log().contains(why)
            && server.order(&["audit"]).contains(why)
            && !saves.join("running").exists()
    );
}

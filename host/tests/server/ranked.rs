//! No player can cancel or improve their own ranked result, and each is told how a match counted.

use retick_testkit::server::Server;
use serde_json::json;

use crate::duel::{self, await_anns_win, stored};

const LONG: u32 = 3600;

#[test]
fn whoever_quits_has_lost_and_the_other_has_won_without_playing_on() {
    let server = duel::server("", LONG);
    let [mut ann, mut bob] = duel::begin(&server);
    bob.quit();
    let result = ann.see_result();
    assert_eq!(
        json!([result["ranks"][ann.seat], result["forfeits"], result["unrated"]]),
        json!([0, [bob.seat], null])
    );
    assert_eq!(result["isOver"], false);
    ann.page.watch(10);
    ann.quit();

    let rated = bob.page.expect("rated");
    assert!(rated["after"]["mean"].as_f64().unwrap() < 23.0, "{rated}");
    server.await_metric("retick_matches 0");
    await_anns_win(&server);
}

#[test]
fn whoever_is_not_back_in_time_has_lost_even_if_the_other_has_gone_too_and_is_told_at_each_visit() {
    let server = duel::server("reconnect_ms = 1500", LONG);
    let [mut ann, mut bob] = duel::begin(&server);
    bob.lose_connection();
    ann.page.expect_that("status", |status| status["players"][bob.seat]["left"] == "lost");
    ann.quit();
    server.await_metric("retick_matches 0");
    await_anns_win(&server);

    let server = server.crash_and_restart(&[]);
    for _ in 0..2 {
        bob.come_back(&server);
        let rated = bob.page.expect("rated");
        let result = bob.page.expect("result");
        assert_eq!(
            json!([result["launch"], result["forfeits"]]),
            json!([rated["launch"], [bob.seat]])
        );
        bob.page.expect("ended");
    }
    bob.quit();
    bob.page.expect("left");
    let kept = server
        .database()
        .query_row("SELECT count(*) FROM last_results", [], |row| row.get::<_, i64>(0));
    assert_eq!(kept.unwrap(), 1, "only Ann has yet to move on");
}

#[test]
fn a_game_that_ends_while_a_player_is_away_waits_for_them() {
    let server = duel::server("reconnect_ms = 600000", 2);
    let [mut ann, mut bob] = duel::begin(&server);
    // The computer takes Bob's seat, and cannot lose to someone who stands still.
    bob.lose_connection();
    let waiting = ann
        .page
        .expect_that("status", |status| status["isOver"] == true && !status["notice"].is_null());
    assert_eq!(json!([waiting["notice"], waiting["ranks"]]), json!(["Waiting for Bob…", null]));
    assert_eq!(stored(&server).1, 0);
    bob.come_back(&server);
    assert_eq!(ann.see_result()["forfeits"], json!([]));
}

#[test]
fn a_restart_counts_against_nobody_and_a_quit_after_it_still_does() {
    let server = duel::server("reconnect_ms = 0", LONG);
    let [mut ann, mut bob] = duel::begin(&server);
    let server = server.crash_and_restart(&[]);
    ann.come_back(&server);
    ann.page.expect_that("status", |status| status["notice"] == "Waiting for Bob…");
    bob.come_back(&server);
    bob.page.watch(30);
    assert_eq!(stored(&server), ("".into(), 0));
    bob.quit();
    await_anns_win(&server);
}

#[test]
fn the_master_of_a_rated_match_can_neither_save_nor_load() {
    let variant = b"script = 'skirmish'\nmode = '1v1'\nranked = true";
    let server = Server::start(
        "queue.deadline_ms = 0\nautosave_ms = 1000",
        &[("mods/ranked.toml", variant)],
    );
    let mut players = duel::begin(&server);
    players.sort_by_key(|player| player.seat);
    let master = &mut players[0].page;
    let recovery = master
        .expect_that("status", |status| status["recovery"]["saves"][0].is_object())["recovery"]
        .take();
    assert_eq!(
        json!([recovery["master"], recovery["rated"], recovery["maySave"], recovery["mayLoad"]]),
        json!([0, true, false, false])
    );
    for motion in [json!({ "type": "save" }), json!({ "type": "load", "save": 1 })] {
        master.send(json!({ "type": "motion", "motion": motion }));
        master.expect_that("status", |status| {
            status["lines"].to_string().contains("a rated match cannot be saved or loaded")
        });
    }
}

#[test]
fn a_match_that_is_not_rated_says_why() {
    let casual = ("mods/casual.toml", &b"script = 'arena'\nparameters.arena.time-limit = 1"[..]);
    let ranked = (
        "mods/ranked.toml",
        &b"script = 'arena'\nmode = '1v1'\nranked = true\nparameters.arena.time-limit = 1"[..],
    );
    let server = Server::start("queue.deadline_ms = 0\nqueue.room_wait_ms = 0", &[casual, ranked]);
    let [mut ann, mut bob, mut cy, mut di] =
        ["Ann", "Bob", "Cy", "Di"].map(|name| server.visit(name));
    ann.queue(json!({ "variant": "casual" }));
    bob.queue(json!({ "variant": "ranked" }));
    cy.send(json!({ "type": "party", "action": "create", "private": true }));
    cy.send(json!({ "type": "play", "variant": "ranked" }));
    let file = "variant = 'ranked'\n[[seat]]\nname = 'Di'\n[[seat]]\ncomputer = true\n";
    let launched = server.send("POST", "launch?name=duel.toml", file.as_bytes()).unwrap();
    di.send(json!({ "type": "resume", "token": launched["seats"][0]["token"] }));
    for (mut page, why) in [
        (ann, "this game is not ranked"),
        (bob, "the computer had a seat"),
        (cy, "it was played in a private room"),
        (di, "it was started by hand"),
    ] {
        assert_eq!(page.expect_that("status", |status| status["ranks"].is_array())["unrated"], why);
    }
    assert_eq!(stored(&server).0, "");
}

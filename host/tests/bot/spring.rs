//! The bot on the Spring lobby protocol.

use retick_testkit::server::until;
use serde_json::json;

use crate::mock::{Mock, PASSWORD, ROOM};
use crate::support::*;

const TRIO: &[u8] =
    b"script = 'arena'\ntitle = 'Trio'\nmode = 'ffa'\nplayers = [3]\nmaps = ['foundry']";

#[test]
fn a_battle_room_shows_a_candidate_game_shares_its_chat_and_takes_those_who_join_it() {
    let mut mock = Mock::start(&[("Ann", 11), ("Bob", 12), ("Eve", 13)]);
    let server = start(
        &format!("{PROMPT}\n{}", mock.section("hunter2")),
        &[("mods/trio.toml", TRIO), mock.ca_file()],
    );
    let mut page = server.visit("Cy\tof Z");
    mock.accept();
    mock.expect("JOIN play");
    mock.send("SAIDPRIVATE Ann game trio, FFA +3");
    mock.expect("SAYPRIVATE Ann You are in the queue: FFA +3, game trio, deadline 120");
    assert!(mock.expect("OPENBATTLE").ends_with("\tfoundry\tRetick quick match: Trio (ffa)\tTrio"));
    mock.expect("SAYPRIVATE Ann My battle room is open for Trio 3-player FFA on foundry.");
    mock.expect("SAY play * People are gathering for Trio 3-player FFA on foundry.");
    mock.expect("ADDBOT Ann_spring-1 ");
    mock.send("JOINEDBATTLE 1 Ann");
    mock.expect("REMOVEBOT Ann_spring-1");

    mock.send("JOINEDBATTLE 1 Eve");
    page.expect_that("hall", |hall| {
        let mut open = hall["rooms"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|room| room["id"] == "trio/ffa/foundry");
        open.any(|room| {
            room["guests"] == json!(["Ann@spring"]) && room["joined"] == json!(["Eve@spring"])
        })
    });
    mock.send(&format!("SAID {ROOM} Eve one more?"));
    let line = page.expect("chat");
    assert_eq!(
        [&line["name"], &line["text"], &line["room"]],
        ["Eve@spring", "one more?", "trio/ffa/foundry"]
    );
    mock.expect("SAY play [Trio room] <Eve@spring> one more?");
    mock.send("LEFTBATTLE 1 Eve\nSAID play Bob soon");
    mock.expect(&format!("SAY {ROOM} <Bob@spring> soon"));
    server.await_metric("retick_tickets 1");

    page.queue(json!({ "variants": ["trio"], "fill": false }));
    mock.expect("ADDBOT Cy_of_Z-");
    page.say("ready\twhen\nyou are");
    for place in ["play", ROOM] {
        mock.expect(&format!("SAY {place} <Cy of Z> ready when you are"));
    }
    mock.send("JOINEDBATTLE 1 Bob");
    mock.expect("SAYPRIVATE Ann Your match is ready: Trio 3-player FFA on foundry.");
    let message = mock.expect("SAYPRIVATE Bob Your match is ready");
    mock.expect("LEAVEBATTLE");
    let count = |part: &str| mock.lines.iter().filter(|(_, line)| line.contains(part)).count();
    assert_eq!(["seat=", "one more?", "soon"].map(count), [2, 1, 1]);
    let first =
        mock.lines.iter().find(|(_, line)| line.contains("SAYPRIVATE Ann Your match")).unwrap();
    let _seated = std::thread::scope(|scope| {
        let ann = scope.spawn(|| open_seat(&server, &first.1));
        assert_eq!(open_seat(&server, &message).1, ["Ann@spring", "Bob@spring", "Cy of Z"]);
        ann.join().unwrap()
    });
}

#[test]
fn an_account_keeps_its_place_over_a_lost_connection_and_its_ban_under_another_name() {
    let mut mock = Mock::start(&[("Ann", 11), ("Bob", 12)]);
    let server = start(&format!("{}battles = false", mock.section("hunter2")), &[mock.ca_file()]);
    mock.accept();
    mock.expect("JOIN play");
    mock.send("SAIDPRIVATE Ann game duel\nSAIDPRIVATE Bob game arena-teams");
    server.await_metric("retick_tickets 2");
    let mut page = server.visit("Cy");
    page.queue(json!({ "variants": ["skirmish"], "fill": false }));
    page.expect_that("standing", |standing| standing["waited"].as_f64() > Some(2.0));

    mock.hang_up();
    server.await_metric("retick_tickets 1");
    mock.rules.users.insert("Bob".into(), 66);
    mock.accept();
    mock.expect("SAYPRIVATE Ann You are in the queue: game duel");
    let mut waited = 0;
    until("her ticket is explained", || {
        // Slower than the bot's limit on commands.
        page.expect("standing");
        mock.send("SAIDPRIVATE Ann !status");
        waited = mock
            .expect("SAYPRIVATE Ann You")
            .split(' ')
            .nth(5)
            .and_then(|word| word.parse().ok())
            .unwrap_or(-1);
        (waited >= 0).then_some(())
    });
    assert!(
        waited >= 2 && !mock.lines.iter().any(|(_, line)| line.contains("Bob")),
        "{:?}",
        mock.lines
    );
    server.await_metric("retick_tickets 2");

    server.order(&["ban", "ann@spring"]);
    mock.expect("SAYPRIVATE Ann You are banned");
    mock.remove_user("Ann");
    mock.add_user("Anna", 11);
    mock.add_user("Ann", 67);
    mock.send("SAIDPRIVATE Anna !play duel\nSAIDPRIVATE Ann !play duel");
    mock.expect("SAYPRIVATE Anna You are banned");
    mock.expect("SAYPRIVATE Ann You are in the queue: game duel, deadline 30");
    assert!(!server.log().contains("hunter2") && !server.log().contains(PASSWORD));
}

#[test]
fn another_certificate_gets_no_password_and_a_refused_login_is_reported() {
    let mut mock = Mock::start(&[]);
    let server = start(&mock.section("hunter2"), &[Mock::start(&[]).ca_file()]);
    mock.accept();
    mock.expect("STLS");
    assert!(mock.step().is_err() && mock.lines.len() == 1);
    await_log(&server, "TLS has failed: invalid peer certificate", 1);

    let mut mock = Mock::start(&[]);
    let server = start(&mock.section("hunter3"), &[mock.ca_file()]);
    for _ in 0..2 {
        mock.accept();
        mock.expect("STLS");
        assert!(mock.step().unwrap_err().starts_with("DENIED"));
    }
    await_log(&server, "the login was refused: Bad name, password or flags", 2);
}

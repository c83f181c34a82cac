//! Source files on a running server.

use retick_testkit::fixtures::assert_contains;
use retick_testkit::server::until;
use retick_testkit::watched_server::{PROBED, WatchedServer};
use serde_json::json;

/// Logs a word on every 20th tick, and faults from some tick on.
fn says(word: &str, fault_from: u32) -> String {
    format!(
        "function rules(rules) rules:system('say', {{}}, function(world)
           if world.tick % 20 == 0 then print('probe says ' .. {word}) end
           assert(world.tick < {fault_from}, 'too late')
         end) end"
    )
}

fn await_version(server: &WatchedServer, number: u32) {
    until("it is taken", || (server.file("script/probe")["active"] == number).then_some(()));
}

fn swap(server: &WatchedServer) {
    let plan = server.post("plan", json!({})).unwrap()["matches"][0]["id"].clone();
    server.post("swap", json!({ "plans": [plan] })).unwrap();
}

#[test]
fn a_projects_modules_are_followed_into_a_running_match() {
    let main = says("require('word')", u32::MAX);
    let server = WatchedServer::start(&[
        ("probe/retick.toml", b"[project]\nname = 'probe'\nversion = '1'\nlanguage = 'lua'"),
        ("probe/src/main.lua", main.as_bytes()),
        ("probe/src/word.lua", b"return 'one'"),
        ("probed.toml", PROBED.as_bytes()),
    ]);
    let _page = server.play("Ann", "probed");
    server.await_log("probe says one");

    server.put("probe/src/word.lua", "return 'two' ..");
    assert_contains(&server.await_refusal("script/probe"), "(at src/word.lua:1)\n  > 1 | return");
    server.put("probe/src/word.lua", "return 'two'");
    await_version(&server, 2);
    swap(&server);
    server.await_log("probe says two");
}

#[test]
fn an_upload_is_kept_through_a_restart_and_its_faults_show_their_source() {
    let server = WatchedServer::start(&[]);
    let refusal = server.upload("Probe.lua", says("'early'", 3));
    assert!(refusal.is_ok(), "no variant uses it yet: {refusal:?}");
    let refusal = server.upload("probed.toml", PROBED).unwrap_err();
    assert_contains(&format!("{refusal:?}"), "> 3 |");
    server.upload("probe.lua", says("'late'", 700)).unwrap();
    server.upload("probed.toml", PROBED).unwrap();

    let server = WatchedServer::run(server.kill());
    let _page = server.play("Ann", "probed");
    let fault = until("it faults", || server.read("usage")["faults"].get(0).cloned());
    assert_eq!(fault["message"], "too late (at probe.lua:3)");
    assert_contains(fault["trace"].as_str().unwrap(), "> 3 |            assert(world.tick < 700");
    assert_contains(&server.log(), "\n  at probe.lua:3");
}

#[test]
fn an_added_scoring_script_is_tried_and_then_offered_beside_the_built_in_one() {
    let server = WatchedServer::start(&[]);
    let script = |share: &str| {
        let attribute = format!("rt.Attribute.plain('dusk', '', function() return {share} end)");
        format!("local rt = require('retick') function attributes() return {{ {attribute} }} end")
    };
    let refusal = server.upload("moods.lua", script("error('too dark')")).unwrap_err();
    assert_contains(&format!("{refusal:?}"), "too dark (at moods.lua:1)");

    let mut page = server.connect();
    server.upload("moods.lua", script("1")).unwrap();
    let offer = page.expect_that("lobby", |offer| offer["attributes"][13]["name"] == "dusk");
    assert_eq!(offer["attributes"][0]["name"], "1v1");
}

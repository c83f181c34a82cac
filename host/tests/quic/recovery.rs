//! Desyncs and crashes between real processes.

use std::fs;
use std::path::PathBuf;

use retick_testkit::server::{Page, Server, retick};
use serde_json::{Value, json};

fn files(server: &Server, folder: &str) -> Vec<PathBuf> {
    fs::read_dir(server.folder.path().join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn a_peer_is_resynced_and_its_report_and_the_servers_name_the_field_and_no_address() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let address = server.book("Ann", "arena");
    let mut ann = server
        .peer("ann", &[&address.to_string(), "--corrupt-after", "10", "--frames", "400", "--json"]);
    let played = ann.result();
    let (_, checksums) = server.history();
    let truth = checksums[played["frame"].as_u64().unwrap() as usize - 1];
    assert_eq!((&played["snapshots"], &played["checksum"]), (&json!(2), &json!(truth.to_string())));

    let reports =
        ["retick-data/reports", "ann/reports"].map(|folder| files(&server, folder).remove(0));
    let output =
        retick(server.folder.path()).args(["diff", "--json"]).args(&reports).output().unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&found["first_frame"], &found["differences"][0]["field"]),
        (&played["desync_frame"], &json!("at"))
    );
    for bytes in reports.map(|path| fs::read(path).unwrap()) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            text.contains("Ann")
                && !text.contains("127.0.0.1")
                && !text.contains(address.token.as_ref().unwrap())
        );
    }
}

#[test]
fn a_master_without_a_page_continues_by_itself() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let address = server.book("Ann", "skirmish").to_string();
    let mut ann =
        server.peer("ann", &[&address, "--corrupt-after", "5", "--frames", "60", "--json"]);
    assert_eq!(ann.result()["frames"], 60);
    server.await_log("the match has split, and these seats are only relayed: 0");
    server.await_metric("retick_matches 0");
}

#[test]
fn a_match_is_resumed_after_a_crash_with_its_page_its_peer_its_saves_and_its_recording() {
    let server = Server::start("queue.deadline_ms = 0\nautosave_ms = 1000", &[]);
    let mut ann = server.play("Ann", "skirmish");
    let token = ann.expect("seated")["token"].clone();
    ann.watch(1);
    let mut bob = server.peer("bob", &[&server.book("Bob", "skirmish").to_string()]);
    ann.expect_that("status", |status| status["players"].to_string().contains("Bob"));
    ann.watch(45);
    let crashed_at = ann.frame;
    server.order(&["mute", "Bob"]);

    let server = server.crash_and_restart(&[]);
    let mut ann = server.connect();
    ann.send(json!({ "type": "resume", "token": token }));
    let status = ann.expect_that("status", |status| status["recovery"]["saves"][0].is_object());
    ann.watch(1);
    assert!(
        ann.frame + 21 >= crashed_at,
        "the log reaches the last save: {} of {crashed_at}",
        ann.frame
    );
    server.await_log("skirmish was resumed at frame");
    let save = status["recovery"]["saves"].as_array().unwrap().last().unwrap()["number"].clone();
    ann.watch(5);
    ann.send(json!({ "type": "motion", "motion": { "type": "load", "save": save } }));
    ann.expect_that("status", |status| status["lines"].to_string().contains("Loaded save"));
    bob.await_log(&format!("Loaded save {save}"));
    let url = bob.line();
    let mut page =
        Page::open(url.split('/').nth(2).unwrap(), "/ws", url.trim_end_matches('/')).unwrap();
    page.send(json!({ "type": "motion", "motion": { "type": "say", "text": "unheard" } }));
    page.expect_that("status", |status| status["lines"].to_string().contains("you are muted"));
    ann.watch(20);
    bob.interrupt();
    assert!(bob.status() == Some(0) && !bob.log().contains("out of sync"), "{}", bob.log());
    ann.send(json!({ "type": "leave" }));

    assert!(server.history().1.len() > crashed_at as usize + 100);
    let replayed = retick(server.folder.path())
        .args(["replay", "--json"])
        .args(server.recordings())
        .output()
        .unwrap();
    let replayed: Value = serde_json::from_slice(&replayed.stdout).unwrap();
    assert_eq!((&replayed["desync_frame"], &replayed["truncated"]), (&json!(null), &json!(false)));
    assert!(
        !files(&server, "retick-data/saves")[0].join("running").exists(),
        "it is not resumed again"
    );
}

#[test]
fn a_peer_that_is_out_of_sync_in_a_rated_match_is_resynced_without_a_halt_and_loses_by_leaving() {
    let variant = b"script = 'skirmish'\nmode = '1v1'\nranked = true";
    let server = Server::start("queue.deadline_ms = 0", &[("mods/ranked.toml", variant)]);
    let mut ann = server.visit("Ann");
    ann.queue(json!({ "variants": ["ranked"], "fill": false }));
    let flags = [
        "--name",
        "Bob",
        "--variant",
        "ranked",
        "--people-only",
        "--corrupt-after",
        "5",
        "--frames",
        "60",
        "--json",
    ];
    let mut bob = server.peer("bob", &[&[server.url().as_str()][..], &flags].concat());
    let seat = ann.expect("match")["seat"].as_u64().unwrap() as usize;
    let result = ann.expect_that("status", |status| {
        assert!(status["recovery"]["halt"].is_null(), "{status}");
        status["ranks"].is_array()
    });
    let played = bob.result();
    assert!(played["snapshots"] == 2 && !played["desync_frame"].is_null(), "{played}");
    assert_eq!(
        json!([result["ranks"][seat], result["forfeits"], result["unrated"]]),
        json!([0, [played["seat"]], null])
    );
}

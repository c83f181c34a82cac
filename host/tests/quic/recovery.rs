//! Desyncs and crashes between real processes.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Server, retick};

fn files(server: &Server, folder: &str) -> Vec<PathBuf> {
    fs::read_dir(server.folder.path().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_peer_is_resynced_and_its_report_and_the_servers_name_the_field_and_no_address() {
    let server = Server::start("gather_ms = 0", &[]);
    let address = server.book("Ann", "arena");
    let mut ann = server.peer("ann", &[&address.to_string(), "--corrupt", "10", "--frames", "400", "--json"]);
    assert_eq!(ann.status(), Some(1), "{}", ann.log());
    let played: Value = serde_json::from_str(&ann.line()).unwrap();
    let (_, checksums) = server.history();
    let truth = checksums[played["frame"].as_u64().unwrap() as usize - 1];
    assert_eq!((&played["snapshots"], &played["checksum"]), (&json!(2), &json!(truth.to_string())));

    let reports = ["retick-data/reports", "ann/reports"].map(|folder| files(&server, folder).remove(0));
    let output = retick(server.folder.path()).args(["diff", "--json"]).args(&reports).output().unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&found["first_frame"], &found["differences"][0]["field"]), (&played["desync_frame"], &json!("at")));
    for bytes in reports.map(|path| fs::read(path).unwrap()) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(text.contains("Ann") && !text.contains("127.0.0.1") && !text.contains(address.token.as_ref().unwrap()));
    }
}

#[test]
fn a_master_without_a_page_continues_by_itself() {
    let server = Server::start("gather_ms = 0", &[]);
    let address = server.book("Ann", "skirmish").to_string();
    let mut ann = server.peer("ann", &[&address, "--corrupt", "5", "--frames", "60", "--json"]);
    assert_eq!(ann.status(), Some(1), "{}", ann.log());
    assert_eq!(serde_json::from_str::<Value>(&ann.line()).unwrap()["frames"], 60);
    server.await_log("the match has split, and these seats are only relayed: 0");
    server.await_metric("retick_matches 0");
}

//! A server with a bot, and what both protocols' tests do with it.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Page, Server, retick};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Its number is the same on every new server.
pub const DUEL: &str = "script = 'arena'\ntitle = 'Face-off'\nmode = '1v1'\nmaps = ['foundry']";
pub const PROMPT: &str = "queue.hold_ms = 0\nqueue.room_wait_ms = 0";

/// Its servers share their compiled code.
pub fn start(config: &str, files: &[(&str, &[u8])]) -> Server {
    let (folder, cache) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled"));
    for path in [&cache, &folder.path().join("mods"), &folder.path().join("retick-data")] {
        fs::create_dir_all(path).unwrap();
    }
    std::os::unix::fs::symlink(cache, folder.path().join("retick-data/compiled")).unwrap();
    for (name, bytes) in files.iter().chain(&[("retick.toml", config.as_bytes()), ("mods/duel.toml", DUEL.as_bytes())])
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let serve = ["--log", "debug", "serve", "--listen", "127.0.0.1:0", "--scripts", "mods", "--config", "retick.toml"];
    Server::run(folder, &serve)
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn await_log(server: &Server, text: &str, times: usize) {
    let deadline = Instant::now() + PATIENCE;
    until(text, || server.log().matches(text).count() >= times || Instant::now() + Duration::from_secs(1) > deadline);
    assert!(server.log().matches(text).count() >= times, "`{text}` is not in: {}", server.log());
}

pub fn admin(server: &Server, order: &[&str]) {
    let site = format!("http://{}", server.address);
    let output = retick(server.folder.path()).args(["admin", "--server", &site]).args(order).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The word of a message that starts so.
#[track_caller]
pub fn word<'a>(message: &'a str, start: &str) -> &'a str {
    message.split([' ', '"']).find(|word| word.starts_with(start)).unwrap_or_else(|| panic!("no {start} in {message}"))
}

/// Opens the link in a message as the page does. It gives the page, and the names of the match's people.
pub fn open_seat(server: &Server, message: &str) -> (Page, Vec<String>) {
    let token = word(message, "http").split_once("/#seat=").unwrap().1;
    let mut page = server.greet(token, None).0;
    page.send(json!({ "type": "resume", "token": token }));
    page.expect("seated");
    let players = page.expect("status")["players"].clone();
    let mut names: Vec<_> = players.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect();
    names.sort();
    (page, names)
}

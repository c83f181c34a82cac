//! A server with a bot, and what both protocols' tests do with it.

use std::time::Instant;

use retick_testkit::server::{PATIENCE, Page, Server, folder, until};
use serde_json::json;

/// Its number is the same on every new server.
pub const DUEL: &str = "script = 'arena'\ntitle = 'Face-off'\nmode = '1v1'\nmaps = ['foundry']";
pub const PROMPT: &str = "queue.hold_ms = 0\nqueue.room_wait_ms = 0";

pub fn start(config: &str, files: &[(&str, &[u8])]) -> Server {
    let own = [("retick.toml", config.as_bytes()), ("mods/duel.toml", DUEL.as_bytes())];
    Server::start_in(folder(&[files, &own].concat()), &["--log", "debug"])
}

#[track_caller]
pub fn await_log(server: &Server, text: &str, times: usize) {
    let deadline = Instant::now() + PATIENCE / 2;
    until(text, || {
        let log = server.log();
        assert!(Instant::now() < deadline, "`{text}` is not in: {log}");
        (log.matches(text).count() >= times).then_some(())
    });
}

/// The word of a message that starts so.
#[track_caller]
pub fn word<'a>(message: &'a str, start: &str) -> &'a str {
    message
        .split([' ', '"'])
        .find(|word| word.starts_with(start))
        .unwrap_or_else(|| panic!("no {start} in {message}"))
}

/// Opens the link in a message as the page does. It gives the page, and the names of the match's
/// people.
pub fn open_seat(server: &Server, message: &str) -> (Page, Vec<String>) {
    let token = word(message, "http").split_once("/#seat=").unwrap().1;
    let mut page = server.greet(token, None).0;
    page.send(json!({ "type": "resume", "token": token }));
    page.expect("seated");
    let players = page.expect("status")["players"].clone();
    let mut names: Vec<_> =
        players.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect();
    names.sort();
    (page, names)
}

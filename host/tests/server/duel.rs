//! A ranked match between Ann and Bob, and what the database has of it.

use retick_testkit::server::{Page, Server};
use serde_json::{Value, json};

/// A server whose variant `ranked` is a duel that ends by itself after so many seconds.
pub fn server(config: &str, seconds: u32) -> Server {
    let ranked = format!(
        "script = 'arena'\nmode = '1v1'\nranked = true\nparameters.arena.time-limit = {seconds}"
    );
    let config = format!("queue.deadline_ms = 0\nqueue.room_wait_ms = 0\n{config}");
    Server::start(&config, &[("mods/ranked.toml", ranked.as_bytes())])
}

pub struct Duellist {
    pub page: Page,
    pub seat: usize,
    token: Value,
    name: &'static str,
}

/// Ann and Bob, once both have seen the match's first frames.
pub fn begin(server: &Server) -> [Duellist; 2] {
    let mut pages = ["Ann", "Bob"].map(|name| (name, server.visit(name)));
    for (_, page) in &mut pages {
        page.queue(json!({ "variants": ["ranked"], "fill": false }));
    }
    pages.map(|(name, mut page)| {
        let token = page.expect("seated")["token"].clone();
        let seat = page.expect("match")["seat"].as_u64().unwrap() as usize;
        page.watch(2);
        Duellist { page, seat, token, name }
    })
}

impl Duellist {
    pub fn quit(&mut self) {
        self.page.send(json!({ "type": "leave" }));
    }

    pub fn lose_connection(&mut self) {
        self.page.socket.get_ref().shutdown(std::net::Shutdown::Both).unwrap();
    }

    /// Comes back as a reloaded tab does.
    pub fn come_back(&mut self, server: &Server) {
        self.page = server.greet(self.name, Some(0)).0;
        self.page.send(json!({ "type": "resume", "token": self.token }));
    }

    /// Reads on until the match shows its result.
    pub fn see_result(&mut self) -> Value {
        self.page.expect_that("status", |status| status["ranks"].is_array())
    }
}

/// Who is rated, with `+` or `-` for a gain or a loss, and how many matches have a result.
pub fn stored(server: &Server) -> (String, i64) {
    let query =
        "SELECT coalesce(group_concat(name || iif(mean > 25, '+', '-'), ' ' ORDER BY name), ''),
        (SELECT count(ranks) FROM matches) FROM ratings JOIN players ON id = player";
    server.database().query_row(query, [], |row| row.try_into()).unwrap()
}

/// Waits for the only result, which must be that Ann has won.
#[track_caller]
pub fn await_anns_win(server: &Server) {
    let found = retick_testkit::server::until("a result is stored", || {
        Some(stored(server)).filter(|(_, results)| *results > 0)
    });
    assert_eq!(found, ("Ann+ Bob-".into(), 1));
}

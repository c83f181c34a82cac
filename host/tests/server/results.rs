//! Stored results, as players and other programs get them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use data_encoding::BASE64;
use retick_testkit::fixtures::assert_contains;
use retick_testkit::server::{Server, until};
use ring::hmac;
use serde_json::{Value, json};

use crate::duel::{self, await_anns_win};

const SECRET: [u8; 24] = [7; 24];

/// Plays a rated duel that Bob quits, and gives Ann's seat.
fn play_duel(server: &Server) -> usize {
    let [mut ann, mut bob] = duel::begin(server);
    bob.quit();
    ann.page.expect("rated");
    ann.quit();
    server.await_metric("retick_matches 0");
    ann.seat
}

fn get_as(server: &Server, key: &str, path: &str) -> Value {
    let (head, body) = server.get_with(path, &format!("Retick-Key: {key:-<16}"));
    serde_json::from_slice(&body).unwrap_or_else(|_| panic!("{head}"))
}

#[test]
fn a_result_is_on_the_leaderboard_in_its_players_histories_and_in_the_admins_pages() {
    let server = duel::server("", 3600);
    assert_eq!(server.read("results"), json!({ "results": [], "next": 0 }));
    let anns_seat = play_duel(&server);
    await_anns_win(&server);

    let board = get_as(&server, "Bob", "/leaderboard");
    assert_eq!(board["mod"], "arena");
    let rows = board["rows"].as_array().unwrap().iter();
    let rows: Vec<_> = rows.map(|row| json!([row["place"], row["name"], row["you"]])).collect();
    assert_eq!(rows, [json!([1, "Ann", false]), json!([2, "Bob", true])]);
    assert_eq!(get_as(&server, "Bob", "/leaderboard?mod=%27%3B--")["rows"], json!([]));

    for (key, expected) in
        [("Ann", json!(["won", ["Bob"]])), ("Bob", json!(["forfeited", ["Ann"]]))]
    {
        let own = &get_as(&server, key, "/history")["matches"][0];
        assert_eq!(json!([own["verdict"], own["others"]]), expected);
    }
    assert_eq!(get_as(&server, "Cy", "/history"), json!({ "matches": [], "next": null }));
    assert_contains(&server.get("/history").0, "403");

    let page = server.read("results?limit=1");
    let result = &page["results"][0];
    let (ann, bob) = (&result["players"][anns_seat], &result["players"][1 - anns_seat]);
    assert_eq!(
        json!([page["next"], result["variant"], result["mod"]]),
        json!([1, "ranked", "arena"])
    );
    assert_eq!(
        json!([ann["name"], ann["forfeited"], bob["forfeited"]]),
        json!(["Ann", false, true])
    );
    assert_eq!(result["ranks"][ann["team"].as_u64().unwrap() as usize], 0);
    assert_eq!(ann["rating"]["before"]["mean"], 25.0);
    assert_eq!(server.read("results?after=1"), json!({ "results": [], "next": 1 }));
    for query in ["limit=0", "limit=1001", "after=x", "from=1"] {
        let error = server.send("GET", &format!("results?{query}"), b"").unwrap_err();
        assert_contains(&error, "`limit`, from 1 to 1000");
    }

    server.post("invite", json!({ "code": "open sesame" })).unwrap();
    assert_contains(&server.get("/leaderboard").0, "403");
}

/// One request that a webhook's receiver has had.
struct Delivery {
    stream: TcpStream,
    id: String,
    body: Value,
}

impl Delivery {
    /// Waits for a request, and checks its signature.
    fn receive(receiver: &TcpListener) -> Self {
        let (stream, _) = until("the webhook is called", || receiver.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], "POST /hidden HTTP/1.1");
        let header = |name: &str| {
            let prefix = format!("{name}: ");
            head.iter().find_map(|line| line.strip_prefix(&prefix)).unwrap().to_owned()
        };
        let mut body = String::new();
        reader.take(header("content-length").parse().unwrap()).read_to_string(&mut body).unwrap();

        let id = header("webhook-id");
        let signed = format!("{id}.{}.{body}", header("webhook-timestamp"));
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &SECRET), signed.as_bytes());
        assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64.encode(tag.as_ref())));
        Self { stream, id, body: serde_json::from_str(&body).unwrap() }
    }

    fn answer(&mut self, status: &str) {
        write!(self.stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n").unwrap();
    }
}

#[test]
fn the_webhook_gets_each_new_result_in_order_through_failures_and_a_crash() {
    let server = duel::server("", 3600);
    play_duel(&server);

    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    receiver.set_nonblocking(true).unwrap();
    let config = format!(
        "queue.deadline_ms = 0\nqueue.room_wait_ms = 0\n\
         [webhook]\nurl = 'http://{}/hidden'\nsecret = 'whsec_{}'",
        receiver.local_addr().unwrap(),
        BASE64.encode(&SECRET)
    );
    std::fs::write(server.path("retick.toml"), config).unwrap();
    let server = server.crash_and_restart(&[]);
    play_duel(&server);

    let mut refused = Delivery::receive(&receiver);
    let stored = server.read("results?after=1")["results"][0].clone();
    assert_eq!(refused.body, json!({ "type": "match.result", "data": stored }));
    assert_eq!(refused.id, stored["match"]);
    refused.answer("302 Found\r\nlocation: /elsewhere");
    drop(Delivery::receive(&receiver));
    let unanswered = Delivery::receive(&receiver);
    assert_eq!(unanswered.id, refused.id);
    server.await_metric("retick_webhook_failures_total 2");
    let log = server.log();
    assert!(log.contains("the receiver answered 302 Found") && !log.contains("hidden"), "{log}");

    play_duel(&server);
    let server = server.crash_and_restart(&[]);
    // On a slow machine, the server that has crashed may have tried once more.
    let mut numbers = Vec::new();
    while numbers.last() != Some(&json!(3)) {
        let mut delivery = Delivery::receive(&receiver);
        numbers.push(delivery.body["data"]["number"].clone());
        delivery.answer("204 No Content");
    }
    numbers.dedup();
    assert_eq!(numbers, [2, 3]);
    let delivered = "SELECT 1 FROM settings WHERE name = 'webhook-delivered' AND value = '3'";
    until("it is done", || server.database().query_row(delivered, [], |_| Ok(())).ok());
}

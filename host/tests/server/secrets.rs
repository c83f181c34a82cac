//! What is for some people reaches nobody else.

use std::fs;

use retick_testkit::fixtures::fixture;
use retick_testkit::server::{Page, Server};
use serde_json::json;
use tungstenite::Message;

/// Which of these four-letter texts are in the views that a page is sent up to a frame.
fn texts_in_views<const N: usize>(page: &mut Page, last_frame: u32, texts: [&str; N]) -> [bool; N] {
    let mut views = Vec::new();
    loop {
        let Message::Binary(view) = page.socket.read().unwrap() else { continue };
        page.send(json!({ "type": "ack" }));
        views.extend_from_slice(&view);
        if postcard::take_from_bytes::<u32>(&view).unwrap().0 >= last_frame {
            break;
        }
    }
    // A view writes each word as postcard writes an `i32`.
    texts.map(|text| {
        let word =
            postcard::to_stdvec(&i32::from_le_bytes(text.as_bytes().try_into().unwrap())).unwrap();
        views.windows(word.len()).any(|bytes| bytes == word)
    })
}

#[test]
fn a_row_or_an_event_for_one_seat_is_sent_to_no_other_and_to_no_spectator() {
    let files = [
        ("mods/whisper.wasm", &fixture("whisper")[..]),
        ("mods/hush.toml", b"script = 'arena'\nabilities = ['whisper']"),
    ];
    let server = Server::start("", &files);
    let file = "variant = 'hush'\n[[seat]]\nname = 'Ann'\n[[seat]]\nname = 'Bob'\n";
    let launched = server.send("POST", "launch?name=hush.toml", file.as_bytes()).unwrap();
    let requests = [
        json!({ "type": "watch", "name": launched["name"] }),
        json!({ "type": "resume", "token": launched["seats"][1]["token"] }),
        json!({ "type": "resume", "token": launched["seats"][0]["token"] }),
    ];
    let pages = requests.map(|request| {
        let mut page = server.connect();
        page.send(request);
        std::thread::spawn(move || texts_in_views(&mut page, 110, ["ROWS", "SAYS", "ROW0", "SAY0"]))
    });
    let public = [true, true, false, false];
    assert_eq!(pages.map(|page| page.join().unwrap()), [public, public, [true; 4]]);
}

#[test]
fn a_private_rooms_recording_is_for_its_players_and_the_admin_on_every_route_and_under_any_name() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let mut ann = server.visit("Ann");
    ann.send(json!({ "type": "party", "action": "create", "private": true }));
    ann.send(json!({ "type": "play", "variant": "arena" }));
    ann.watch(5);
    ann.send(json!({ "type": "leave" }));
    server.await_metric("retick_matches 0");
    drop(server.visit("Bob"));

    let original = server.recordings().remove(0);
    fs::copy(&original, original.with_file_name("final.retick")).unwrap();
    assert_eq!([server.recordings_for("Ann").len(), server.recordings_for("Bob").len()], [2, 0]);
    assert_eq!(server.get("/recordings").1, br#"{"recordings":[]}"#);
    let head = server.get_with("/recordings", "Retick-Key: Ann-------------").0;
    let cookie = format!(
        "Cookie: {}",
        head.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap()
    );
    let admin = format!("Authorization: Bearer {}", server.token());
    for name in server.recordings_for("Ann") {
        let status =
            |line: &str| server.get_with(&format!("/recordings/{name}"), line).0[9..12].to_owned();
        assert_eq!(
            [&*cookie, &admin, "Retick-Key: Bob-------------", "Cookie: a=b"].map(status),
            ["200", "200", "404", "404"]
        );
        let mut stranger = server
            .connect_to(&format!("/recordings/{name}/ws"), &format!("http://{}", server.address))
            .unwrap();
        assert!(stranger.expect("ended")["reason"].as_str().unwrap().contains("no such recording"));
        assert_eq!(stranger.views, 0);
    }

    // The file's own name keeps it private once the database has forgotten the match.
    fs::remove_file(original.with_file_name("final.retick")).unwrap();
    server.database().execute_batch("DELETE FROM seats; DELETE FROM matches").unwrap();
    assert_eq!(server.recordings_for("Bob"), [""; 0]);
}

#[test]
fn a_muted_player_can_speak_neither_by_a_new_name_nor_by_a_new_key_at_a_muted_address() {
    let server = Server::start("", &[]);
    let [mut ann, mut bob] = ["Ann", "Bob"].map(|name| server.visit(name));
    server.order(&["mute", "Bob"]);
    for kind in ["prefer", "play"] {
        bob.send(json!({ "type": kind, "name": "Ann smells", "deadline": 1000 }));
        bob.expect_note("you cannot change your name");
        assert_eq!(bob.expect("you")["name"], "Bob");
    }
    ann.say("one");
    assert_eq!(bob.expect("chat")["text"], "one");

    assert!(server.order(&["mute", "Bob", "--address"]).contains("muted Bob and their address"));
    let server = server.crash_and_restart(&[]);
    let mut fresh = server.greet("another", None).0;
    fresh.say("two");
    fresh.expect_note("an admin has muted you");
    fresh.send(json!({ "type": "prefer", "name": "Ann smells" }));
    fresh.expect_note("you cannot change your name");

    server.order(&["unmute", "Bob"]);
    fresh.expect_note("you may chat again");
    fresh.say("three");
    assert_eq!(fresh.expect("chat")["text"], "three");
}

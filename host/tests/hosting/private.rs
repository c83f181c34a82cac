//! An invite code keeps strangers from watching too.

use std::fs;

use retick_testkit::server::until;
use serde_json::json;
use tungstenite::Message;

use crate::support::{ask, assert_contains, expect_exit, start, upgrade};

#[test]
fn only_those_who_were_let_in_see_matches_and_recordings() {
    let server = start("", &[]);
    fs::write(server.path("retick-data/recordings/final.retick"), "a recording").unwrap();
    let statuses = |lines: &[&str]| {
        let routes = ["/matches", "/recordings", "/recordings/final.retick"];
        let [matches, list, file] =
            routes.map(|route| ask(server.dial(1), &format!("GET {route}"), lines).0);
        let headers: Vec<_> = lines.iter().map(|line| line.split_once(": ").unwrap()).collect();
        [
            matches,
            list,
            file,
            upgrade(server.dial(1), "/recordings/final.retick/ws", &headers).err().unwrap_or(200),
        ]
    };
    assert_eq!(statuses(&[]), [200; 4]);
    let mut ann = server.visit("Ann");
    server.order(&["invite", "sesame"]);
    ann.queue(json!({ "variant": "arena" }));
    let name = ann.expect("seated")["watch"]
        .as_str()
        .unwrap()
        .split(['/', '?'])
        .nth(3)
        .unwrap()
        .to_owned();

    let key = "Retick-Key: Ann-------------";
    let answer = until("the match is listed", || {
        Some(ask(server.dial(1), "GET /matches", &[key]).1).filter(|it| it.contains(&name))
    });
    let cookie = format!(
        "Cookie: a=b; {}",
        answer.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap()
    );
    let token = format!("Authorization: Bearer {}", server.token());
    for line in [key, &cookie, token.trim()] {
        assert_eq!(statuses(&[line]), [200; 4], "{line}");
    }
    let unsigned = format!("{}.{}", cookie.split('.').next().unwrap(), "0".repeat(64));
    for lines in [&[][..], &["Retick-Key: a-stranger------"], &[&unsigned]] {
        assert_eq!(statuses(lines), [403; 4], "{lines:?}");
    }
    assert_eq!(ask(server.dial(1), "GET /watch", &[]).0, 200);

    let mut stranger = server.connect();
    stranger.send(json!({ "type": "watch", "name": name }));
    stranger.send(json!({ "type": "ping", "at": 1 }));
    let texts = std::iter::repeat_with(|| stranger.socket.read().unwrap()).filter(Message::is_text);
    let heard: String =
        texts.map(|text| text.to_string()).take_while(|text| !text.contains("pong")).collect();
    assert!(
        heard.contains("uninvited") && !heard.contains(&name) && !heard.contains("Ann"),
        "{heard}"
    );

    let spectate = ["join", &server.address, "--spectate", "--frames", "5", "--data", "peer"];
    assert_contains(&expect_exit(2, server.folder.path(), &spectate), "asks for an invite code");
    let watched =
        expect_exit(0, server.folder.path(), &[&spectate[..], &["--invite", "sesame"]].concat());
    assert_contains(&watched, "as a spectator");
    for (index, mark) in ["#", "?"].into_iter().enumerate() {
        let link = format!("http://{}/{mark}invite=ses%61me", server.address);
        let data = format!("peer-{index}");
        expect_exit(
            0,
            server.folder.path(),
            &["join", &link, "--spectate", "--frames", "5", "--data", &data],
        );
    }

    server.order(&["ban", "Ann"]);
    assert_eq!([statuses(&[key]), statuses(&[&cookie])], [[403; 4]; 2]);
    server.order(&["invite", "--off"]);
    assert_eq!(statuses(&[]), [200; 4]);
}

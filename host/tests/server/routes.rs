//! HTTP, the limits on a WebSocket, and starting up.

use std::net::TcpListener;

use retick_testkit::server::{Server, retick};
use serde_json::json;
use tungstenite::Message;

#[test]
fn the_page_and_its_assets_are_served_with_their_policies() {
    let server = Server::start(
        "queue.deadline_ms = 0\nqueue.favourite = 'areena'",
        &[("mods/broken.toml", b"script = 'nowhere'")],
    );
    let (head, body) = server.get("/");
    assert!(
        head.contains("content-type: text/html")
            && head.contains("default-src 'none'; script-src 'self'"),
        "{head}"
    );
    assert!(String::from_utf8(body).unwrap().contains("<title>Retick</title>"));
    assert!(server.get("/client/table.js").0.contains("content-type: text/javascript"));
    assert_eq!(server.get("/healthz").1, b"ok\n");
    for path in ["/nothing.js", "/client", "/assets/beef", &format!("/assets/{}", "0".repeat(64))] {
        assert!(server.get(path).0.starts_with("http/1.1 404"), "{path}");
    }
    let log = server.log();
    assert!(log.contains("scripts' memories") && log.contains("broken.toml"), "{log}");
    assert!(log.contains("`queue.favourite` has no effect") && log.contains("areena"), "{log}");

    let mut page = server.play("Ann", "arena");
    assert_eq!(page.expect("lobby")["variants"][0]["name"], "arena");
    let setup = page.expect("match");
    let svg = setup["assets"]
        .as_array()
        .unwrap()
        .iter()
        .find(|asset| asset["type"] == "image/svg+xml")
        .unwrap();
    let url = svg["url"].as_str().unwrap();
    let (head, body) = server.get(&format!("/{url}"));
    assert_eq!(url, format!("assets/{}", blake3::hash(&body)));
    for header in
        ["content-type: image/svg+xml", "immutable", "nosniff", "content-security-policy: sandbox;"]
    {
        assert!(head.contains(header), "{head}");
    }
    let sent: Vec<_> = setup["components"]
        .as_array()
        .unwrap()
        .iter()
        .map(|schema| schema["name"].as_str().unwrap())
        .collect();
    assert!(
        sent.contains(&"position")
            && sent.contains(&"ability.dash")
            && !sent.contains(&"arena.fighter"),
        "{sent:?}"
    );
    server.await_metric("retick_matches 1");
}

#[test]
fn a_socket_that_breaks_a_rule_is_told_why_and_harms_nobody() {
    let server = Server::start("queue.deadline_ms = 0\nlimits.websockets = 2", &[]);
    for origin in ["http://elsewhere.invalid", "null", "http://127.0.0.1:1"] {
        assert_eq!(server.connect_from(origin).err(), Some(403));
    }
    let mut player = server.play("Ann", "arena");
    player.expect("match");

    let ack = || Message::text(r#"{"type":"ack"}"#);
    for (messages, reason) in [
        (vec![Message::text("x".repeat(17 << 10))], "too long"),
        (vec![Message::text("{")], "bad message: EOF"),
        (vec![Message::text(r#"{"type":"dance"}"#)], "unknown variant `dance`"),
        (
            vec![Message::text(
                r#"{"type":"input","held":[{"control":999}],"presses":[],"seen":0}"#,
            )],
            "999",
        ),
        (vec![Message::binary(vec![1, 2, 3])], "a peer's packet"),
        (vec![ack(); 4000], "more than 250 messages a second"),
    ] {
        let mut page = server.connect();
        page.expect("lobby");
        assert_eq!(server.connect_from(&format!("http://{}", server.address)).err(), Some(503));
        for message in messages {
            page.socket.write(message).unwrap();
        }
        page.socket.flush().unwrap();
        let given = page.dismissal();
        assert!(given.contains(reason), "{given}");
        drop(page);
        server.await_metric("retick_websockets 1");
        player.watch(1);
    }

    let wild = json!([{ "control": 0, "at": [1e300, -1e300] }, { "control": 1, "at": [1e30, 0] }, { "control": 255 }]);
    player.send(json!({ "type": "input", "held": wild, "presses": wild, "seen": u32::MAX }));
    player.watch(100);
    server.await_metric("retick_script_faults_total 0");
}

#[test]
fn a_bad_start_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("retick.toml"), "queue.deadline_ms = 5\n[limits]\nfuel = 1")
        .unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let busy = taken.local_addr().unwrap().to_string();
    for (arguments, cause) in [
        (["--listen", &busy, "--data", "data"], format!("{busy} is in use")),
        (["--listen", "70000", "--data", "data"], "`70000` is not an address".into()),
        (["--listen", "0", "--config", "retick.toml"], "retick.toml:3: `fuel` must be from".into()),
        (["--listen", "0", "--config", "absent.toml"], "absent.toml".into()),
        (["--listen", "0", "--scripts", "absent"], "absent".into()),
    ] {
        let output = retick(folder.path()).arg("serve").args(arguments).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(error.contains(&cause), "{error}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    }
}

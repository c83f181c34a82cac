//! What one client cannot take from the others, and what the server says of itself.

use std::io::Write;
use std::net::UdpSocket;
use std::time::Duration;
use std::{fs, thread};

use retick_testkit::server::{Server, folder, retick, until};
use serde_json::{Value, json};

use crate::support::{ask, assert_contains, exchange, expect_exit, hello, rest_of, start, upgrade};

#[test]
fn an_address_is_limited_in_its_connections_and_their_pace_whatever_it_claims() {
    let server = start("limits.per_address = 2\nhttp.timeout_ms = 600000", &[]);
    let visit = |host| upgrade(server.dial(host), "/ws", &[("X-Forwarded-For", "192.0.2.1")]);
    let mut held = [visit(2).unwrap(), visit(2).unwrap()];
    assert_eq!(visit(2).err(), Some(429));
    assert_eq!(ask(server.dial(2), "POST /join", &[]).0, 429);
    let own: Vec<_> = (0..5).map(|_| visit(1).unwrap()).collect();
    hello(&mut held[0]);
    let players = server.order(&["players", "--json"]);
    assert_eq!(
        serde_json::from_str::<Value>(&players).unwrap()["players"][0]["address"],
        "127.0.0.2"
    );
    assert_contains(&server.log(), "unless it is in `http.trusted_proxies`");
    drop((held, own));
    until("the places are free again", || visit(2).ok());

    let mut guess = || ask(server.dial(3), "POST /join", &["Content-Length: 1\r\n\r\n{"]);
    assert_eq!(guess().0, 400);
    let refusal = std::iter::repeat_with(&mut guess)
        .take(200)
        .find(|(_, answer)| answer.contains("too often"));
    assert_eq!(refusal.unwrap().0, 429);

    let idle: Vec<_> = (0..16).map(|_| server.dial(4)).collect();
    assert_eq!([4, 5].map(|host| ask(server.dial(host), "GET /healthz", &[]).0), [0, 200]);
    server.await_metric("retick_http_refused_total{reason=\"connections\"} 1");
    drop(idle);
    server.await_metric("retick_tcp_connections 1");
}

/// The port at which one peer reaches the server as 127.0.0.2, until either has been silent for a
/// minute.
fn disguise(server: &str) -> u16 {
    let [near, far] =
        ["127.0.0.1:0", "127.0.0.2:0"].map(|address| UdpSocket::bind(address).unwrap());
    far.connect(server).unwrap();
    for socket in &[&near, &far] {
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    }
    let port = near.local_addr().unwrap().port();
    let pass = |from: &UdpSocket, to: &UdpSocket| {
        let mut packet = [0; 2048];
        while from.recv(&mut packet).and_then(|length| to.send(&packet[..length])).is_ok() {}
    };
    thread::spawn(move || {
        near.connect(near.peek_from(&mut [0]).unwrap().1).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| pass(&far, &near));
            pass(&near, &far);
        });
    });
    port
}

#[test]
fn an_address_is_limited_in_its_peers() {
    let server = start("limits.per_address = 1", &[]);
    let mut page = server.play("Ann", "arena");
    let watch = page.expect("seated")["watch"].as_str().unwrap().to_owned();
    let [first, second] = [(); 2].map(|()| {
        watch.replace(&server.address, &format!("127.0.0.1:{}", disguise(&server.address)))
    });
    let peer = Server {
        child: retick(server.folder.path())
            .args(["join", &first, "--frames", "100000"])
            .spawn()
            .unwrap(),
        address: String::new(),
        folder: tempfile::tempdir().unwrap(),
    };
    server.await_metric("retick_peers 1");
    let refusal = expect_exit(2, peer.folder.path(), &["join", &second, "--frames", "1"]);
    assert_contains(&refusal, "your address has as many connections as it may");
}

#[test]
fn a_slow_or_idle_client_is_cut_off_and_a_websocket_is_not() {
    let server = start("http.timeout_ms = 1000", &[]);
    let mut socket = upgrade(server.dial(2), "/ws", &[]).unwrap();
    let slow = [
        "",
        "GET / HTTP/1.1\r\nHost: loc",
        "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "POST /join HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{",
        &"GET /play/match.js HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(2000),
    ];
    let streams = slow.map(|start| {
        let mut stream = server.dial(3);
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    // The last one reads none of its answers.
    server.await_metric("retick_http_refused_total{reason=\"slow\"} 1");
    let answers = streams.map(rest_of);
    assert_eq!(
        answers.each_ref().map(|answer| answer.get(9..12))[..4],
        [None, None, Some("200"), Some("400")]
    );
    assert_eq!(exchange(&mut socket, json!({ "type": "ping", "at": 7 }), &["pong"])["at"], 7.0);
}

#[test]
fn metrics_are_for_those_who_are_named_and_tell_what_the_disk_holds() {
    let config = "limits.saves_mib = 1\nhttp.metrics_readers = ['127.0.0.0/31', '127.0.0.3']";
    let folder = folder(&[("retick.toml", config.as_bytes())]);
    for name in ["one", "two"] {
        let files = folder.path().join("retick-data/saves").join(name).join("files");
        fs::create_dir_all(&files).unwrap();
        fs::write(files.join("script"), vec![0; 600_000]).unwrap();
    }
    let drafts = ["backup.part-old", "backup.part-new"]
        .map(|name| folder.path().join("retick-data").join(name));
    for draft in &drafts {
        fs::create_dir(draft).unwrap();
    }
    fs::File::open(&drafts[0]).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let server = Server::start_in(folder, &[]);
    let status = |host, lines: &[&str]| ask(server.dial(host), "GET /metrics", lines).0;
    assert_eq!([1, 2, 3].map(|host| status(host, &[])), [200, 403, 200]);
    assert_eq!(
        [status(2, &["X-Forwarded-For: 127.0.0.1"]), status(1, &["X-Forwarded-For: 192.0.2.1"])],
        [403; 2]
    );
    server.await_metric("retick_disk_bytes{part=\"saves\"} 600000");
    assert_eq!(drafts.map(|draft| draft.exists()), [false, true]);
}

#[test]
fn a_config_can_be_checked_without_a_start() {
    let folder = tempfile::tempdir().unwrap();
    let check = |status, config: &str, flags: &[&str]| {
        fs::write(folder.path().join("retick.toml"), config).unwrap();
        expect_exit(
            status,
            folder.path(),
            &[&["serve", "--check", "--config", "retick.toml"], flags].concat(),
        )
    };
    let shipped = check(0, include_str!("../../../deploy/retick.toml"), &[]);
    assert_contains(
        &shipped,
        "HTTP on TCP 127.0.0.1:7450, known as https://play.example/; peers on UDP 0.0.0.0:7450",
    );
    assert_contains(
        &check(2, "scripts = 'absent'", &[]),
        "absent: the folder cannot be read: No such file",
    );
    let own = "[http]\ncertificate = 'retick.toml'\nkey = 'retick.toml'";
    assert_contains(&check(2, own, &[]), "retick.toml: it holds no certificate");
    let error: Value =
        serde_json::from_str(&check(2, "\ndrain_ms = -1", &["--log-format", "json"])).unwrap();
    assert_contains(
        error["message"].as_str().unwrap(),
        "retick.toml:2: `drain_ms` must be from 0 to",
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    let guide = include_str!("../../../docs/admins/reference/server.md");
    let documented = guide.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let settings =
        |config| check(0, config, &["--log", "debug"]).split_once("Config {").unwrap().1.to_owned();
    assert_eq!(settings(documented), settings(""), "the guide gives the defaults");
}

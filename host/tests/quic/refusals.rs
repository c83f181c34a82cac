//! Pins, tokens, certificates and limits.

use std::fs;
use std::net::{TcpListener, UdpSocket};

use retick::Seat;
use retick::net::Phase;
use retick::net::quic::{JoinAddress, JoinError, Pin};
use retick_testkit::peers::{altered, connect, request, run_until};
use retick_testkit::server::{Server, retick};

#[test]
fn each_bad_address_gets_its_own_error_and_status_2() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let good = server.book("Ann", "arena");
    let other = server.book("Bob", "skirmish");
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let with = |change: &dyn Fn(&mut JoinAddress)| {
        let mut address = good.clone();
        change(&mut address);
        vec![address.to_string()]
    };
    let page = |flags: &[&str]| {
        [&[server.url().as_str()], flags].concat().iter().map(ToString::to_string).collect()
    };
    let cases: [(Vec<String>, &str); 11] = [
        (with(&|address| address.pin = Pin::of(b"another")), "does not match the pin"),
        (
            with(&|address| address.token = Some("0".repeat(32))),
            "the token is for no seat of this match",
        ),
        (
            with(&|address| address.token.clone_from(&other.token)),
            "the token is for no seat of this match",
        ),
        (with(&|address| address.match_name = "9-none".into()), "there is no match `9-none`"),
        (
            with(&|address| address.port = silent.local_addr().unwrap().port()),
            "no answer from 127.0.0.1:",
        ),
        (vec![good.to_string().split('&').next().unwrap().into()], "has no pin"),
        (vec!["not an address".into()], "give a server's page"),
        (vec![format!("http://{closed}")], "cannot reach 127.0.0.1:"),
        (vec![format!("{}/healthz", server.url())], "is not a Retick server's page"),
        (page(&["--variant", "arnea"]), "did you mean `arena`"),
        (page(&["--spectate", "--variant", "arena-duel"]), "has no match of `arena-duel` to watch"),
    ];
    for (arguments, cause) in cases {
        let mut peer =
            server.peer("cache", &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!((peer.status(), peer.line()), (Some(2), String::new()), "{}", peer.log());
        assert!(peer.log().contains(cause), "{}", peer.log());
        for token in [&good.token, &other.token].into_iter().flatten() {
            assert!(!peer.log().contains(token) && !server.log().contains(token));
        }
    }
}

#[test]
fn a_token_opens_its_own_seat_and_is_void_after_a_quit() {
    let server = Server::start("queue.deadline_ms = 0\nreconnect_ms = 600000", &[]);
    let mut ann = connect(&server.book("Ann", "arena")).unwrap();
    run_until(&mut ann, "Ann plays", |ann| ann.phase() == Phase::Playing);
    let [bobs, cys] = ["Bob", "Cy"].map(|name| server.book(name, "arena"));
    let bob = connect(&altered(cys.clone(), |it| it.token = bobs.token.clone())).unwrap();
    assert_eq!(bob.peer().seat(), Some(Seat(1)), "nothing but the token chooses the seat");
    drop(bob);
    run_until(&mut ann, "Bob's seat is free", |_| {
        !String::from_utf8(server.get("/matches").1).unwrap().contains("Bob")
    });
    let refusal = connect(&bobs).err().unwrap().to_string();
    assert_eq!(refusal, "refused by the server: the token is for no seat of this match");
    assert_eq!(connect(&cys).unwrap().peer().seat(), Some(Seat(2)));
}

#[test]
fn the_generated_certificate_is_private_and_outlasts_a_restart() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let path = server.folder.path().join("retick-data/identity.pem");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    let again = Server::start(
        "queue.deadline_ms = 0",
        &[("retick-data/identity.pem", &fs::read(path).unwrap())],
    );
    assert_eq!(again.book("Ann", "arena").pin, server.book("Ann", "arena").pin);
}

#[test]
fn an_admins_certificate_is_pinned_and_a_bad_one_is_named() {
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["play.test".to_owned()]).unwrap());
    let chain = format!("\u{feff}{}{}", own.cert.pem(), other.cert.pem()).replace('\n', "\r\n");
    let [key, wrong_key] = [&own, &other].map(|made| made.signing_key.serialize_pem());
    let files = [
        ("chain.pem", chain.as_bytes()),
        ("key.pem", key.as_bytes()),
        ("wrong.pem", wrong_key.as_bytes()),
    ];
    let config = "queue.deadline_ms = 0\nlimits.peers = 1\n[quic]\nlisten = 0\ncertificate = 'chain.pem'\nkey = 'key.pem'";
    let server = Server::start(config, &files);
    let address = server.book("Ann", "arena");
    assert_eq!(address.pin, Pin::of(own.cert.der()));
    let ann = connect(&address).unwrap();
    assert_eq!(ann.peer().seat(), Some(Seat(0)));
    assert!(matches!(connect(&altered(address, |it| it.token = None)), Err(JoinError::Full(_))));

    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (keys, cause) in [
        (
            "certificate = 'chain.pem'\nkey = 'wrong.pem'",
            "wrong.pem: the key does not go with the certificate",
        ),
        ("certificate = 'key.pem'\nkey = 'key.pem'", "key.pem: it holds no certificate"),
        (
            "certificate = 'chain.pem'\nkey = 'chain.pem'",
            "chain.pem: it holds no unencrypted private key",
        ),
        ("certificate = 'absent.pem'\nkey = 'key.pem'", "absent.pem"),
        (&format!("listen = '{}'", taken.local_addr().unwrap()), "cannot listen for peers on UDP"),
    ] {
        fs::write(
            server.folder.path().join("bad.toml"),
            format!("listen = 0\ndata = 'other'\n[quic]\n{keys}"),
        )
        .unwrap();
        let output =
            retick(server.folder.path()).args(["serve", "--config", "bad.toml"]).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && error.contains(cause), "{error}");
    }
}

#[test]
fn the_join_route_refuses_bad_requests_and_forgets_abandoned_ones() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    for (head, body, status) in [
        ("\r\nHost: a.test\r\nOrigin: http://b.test", "{}", 403),
        ("", "{", 400),
        ("", r#"{"variant":"nothing"}"#, 409),
    ] {
        let answer = request(&server.address, &format!("POST /join HTTP/1.0{head}"), body);
        assert!(answer.0 == status && answer.1.starts_with(r#"{"error":"#), "{answer:?}");
    }
    let waiting = server.peer("cache", &[&server.url(), "--never-alone"]);
    server.await_metric("retick_tickets 1");
    drop(waiting);
    server.await_metric("retick_tickets 0");
}

//! HTTPS without a proxy, and the commands as its clients.

use std::fs;
use std::io::Write;

use retick_testkit::certificates::{Issued, authority};
use retick_testkit::server::until;

use crate::support::{ask, assert_contains, expect_exit, hello, rest_of, start, upgrade};

const CONFIG: &str = "[http]\ncertificate = 'chain.pem'\nkey = 'key.pem'";

#[test]
fn the_page_is_served_over_tls_and_a_renewed_certificate_is_taken_once_it_is_whole() {
    let old = Issued::generate();
    let new = Issued::generate();
    let server = start(&format!("{CONFIG}\ntimeout_ms = 2000"), &old.files());
    let mut stalled = server.dial(3);
    stalled.write_all(&[0x16, 3, 1]).unwrap();
    assert_contains(
        &ask(old.secure(server.dial(2)).unwrap(), "GET /", &[]).1,
        "<title>Retick</title>",
    );
    let mut socket =
        upgrade(old.secure(server.dial(2)).unwrap(), "/ws", &[("Origin", "https://localhost")])
            .unwrap();
    assert_contains(
        &ask(server.dial(2), "GET /watch?a", &[]).1,
        "location: https://localhost/watch?a\r\n",
    );
    assert_eq!(ask(server.dial(1), "GET /healthz", &[]).0, 200);

    fs::write(server.path("chain.pem"), &new.chain).unwrap();
    until("half a renewal is noticed", || {
        old.secure(server.dial(2)).unwrap();
        server.log().contains("the old certificate stays in use").then_some(())
    });
    fs::write(server.path("key.pem"), &new.key).unwrap();
    until("the new certificate is shown", || new.secure(server.dial(2)).ok());
    assert_eq!(hello(&mut socket)["type"], "you");
    assert_eq!(rest_of(stalled), "");
}

#[test]
fn admin_and_join_speak_https_to_a_server_that_they_trust() {
    // As `openssl req -x509` makes one.
    let (params, key) = authority();
    let issued = Issued {
        chain: params.self_signed(&key).unwrap().pem(),
        key: key.serialize_pem(),
        ..Issued::generate()
    };
    let server = start(CONFIG, &issued.files());
    let folder = server.folder.path();
    let url = format!("https://{}", server.address);
    for command in [
        &["admin", "variants", "--server", &url][..],
        &["join", &url, "--frames", "5", "--data", "peer"],
    ] {
        let trusting =
            |status, file| expect_exit(status, folder, &[command, &["--trust", file]].concat());
        assert_contains(&expect_exit(2, folder, command), "with --trust");
        assert_contains(&trusting(2, "authority.pem"), "its certificate is not trusted");
        assert_contains(&trusting(2, "key.pem"), "key.pem: it holds no certificate");
        assert_contains(
            &trusting(0, "chain.pem"),
            if command[0] == "admin" { "skirmish" } else { "5 frames" },
        );
    }
}

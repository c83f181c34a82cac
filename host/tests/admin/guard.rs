//! The token, the origin and the limits.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use retick_testkit::fixtures::{assert_contains, repository};
use retick_testkit::server::write;
use retick_testkit::watched_server::WatchedServer;
use serde_json::json;

/// Each route's method and name, read from where they are made, so that none can be left out.
fn routes() -> Vec<(String, String)> {
    let source =
        fs::read_to_string(repository().join("host/crates/server/src/admin/mod.rs")).unwrap();
    let route = |rest: &str| {
        let (name, handler) = rest.split_once("\", ").unwrap();
        (handler.split('(').next().unwrap().to_uppercase(), name.to_owned())
    };
    let (pages, routes): (Vec<_>, Vec<_>) = source
        .split(".route(\"/")
        .skip(1)
        .map(route)
        .partition(|(_, name)| name.starts_with("admin"));
    assert_eq!(pages, [("GET".into(), "admin".into()), ("GET".into(), "admin/".into())]);
    assert!(routes.contains(&("POST".into(), "upload".into())));
    routes
}

#[test]
fn every_route_refuses_a_missing_or_wrong_token_and_another_origin() {
    let server = WatchedServer::start(&[]);
    let token = &server.token();
    let own_origin = format!("http://{}", server.address);
    let right = format!("Bearer {token}");
    let wrong = [
        format!("Bearer {}", &token[1..]),
        format!("{right}0"),
        format!("Basic {token}"),
        token.clone(),
        "Bearer ".into(),
    ];
    for (method, name) in routes() {
        let status =
            |route: &str, headers: &[(&str, &str)]| server.request(&method, route, headers, b"").0;
        assert_eq!(status(&name, &[]), 401, "{name}");
        assert_eq!(status(&format!("{name}?token={token}"), &[]), 401, "{name}");
        for wrong in &wrong {
            assert_eq!(status(&name, &[("Authorization", wrong)]), 401, "{name}");
        }
        for origin in ["http://elsewhere.test", "null"] {
            assert_eq!(
                status(&name, &[("Authorization", &right), ("Origin", origin)]),
                403,
                "{name}"
            );
        }
        assert!(
            [200, 400]
                .contains(&status(&name, &[("Authorization", &right), ("Origin", &own_origin)])),
            "{name}"
        );
    }
    assert!(!server.log().contains(token));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &fs::metadata(server.path("retick-data/admin-token")).unwrap()
        ) & 0o777,
        0o600
    );
    let (status, text) = server.admin(&["--token", "0123456789abcdef", "files"]);
    assert_eq!(status, 2);
    assert_contains(&text, "the token is missing or wrong");
}

#[test]
fn every_route_is_in_the_guide() {
    let guide = fs::read_to_string(repository().join("docs/admins/reference/api.md")).unwrap();
    for (method, name) in &routes() {
        assert_contains(&guide, &format!("`{method} {name}"));
    }
}

#[test]
fn a_body_over_the_limit_is_refused_before_it_is_sent() {
    let server = WatchedServer::start(&[]);
    for (route, length) in [("upload?name=big.wasm", (64 << 20) + 1), ("revert", (64 << 10) + 1)] {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        let head = format!(
            "Host: {}\r\nAuthorization: Bearer {}\r\nContent-Length: {length}",
            server.address,
            server.token()
        );
        write!(stream, "POST /admin/api/{route} HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n")
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert_contains(&answer, "HTTP/1.1 413");
        assert_contains(&answer, "larger than the limit");
    }
    assert_contains(
        &server.send("POST", "revert", b"{\"fiel\": 1}").unwrap_err(),
        "unknown field `fiel`",
    );
}

#[test]
fn a_key_or_a_route_that_means_nothing_is_refused() {
    let server = WatchedServer::start(&[]);
    for (route, form, why) in [
        ("kick", json!({ "player": "Ann", "minutes": 5 }), "unknown field `minutes`"),
        ("ban", json!({ "player": "Ann", "minutes": 0 }), "nonzero"),
        ("invite", json!({}), "missing field `code`"),
        ("dance", json!({}), "there is no such route in this server"),
    ] {
        assert_contains(&server.post(route, form).unwrap_err(), why);
    }
    assert_eq!(server.order(&["queue", "--json"]), "{\"queue\":[]}\n");
}

#[test]
fn an_admins_own_token_is_read_as_it_was_saved() {
    let folder = retick_testkit::server::folder(&[]);
    write(&folder.path().join("retick-data/admin-token"), "\u{feff}correct-horse-battery\r\n");
    let server = WatchedServer::run(folder);
    assert_eq!(
        server.order(&["page"]),
        format!("http://{}/admin#token=correct-horse-battery\n", server.address)
    );
}

#[test]
fn only_reports_can_be_fetched() {
    let server = WatchedServer::start(&[]);
    write(&server.path("retick-data/reports/1 a.report"), [0, 255, 7]);
    assert_contains(&server.order(&["reports"]), "1 a.report");
    server.order(&["reports", "1 a.report"]);
    assert_eq!(fs::read(server.path("1 a.report")).unwrap(), [0, 255, 7]);
    assert_contains(
        &server.send("GET", "report?name=../admin-token", b"").unwrap_err(),
        "there is no report",
    );
}

#[test]
fn a_fetched_report_replaces_no_other_file() {
    let server = WatchedServer::start(&[]);
    write(&server.path("retick-data/reports/a.report"), "the server's");
    write(&server.path("a.report"), "the server's");
    server.order(&["reports", "a.report"]);
    write(&server.path("a.report"), "mine");
    let (status, said) = server.admin(&["reports", "a.report"]);
    assert_contains(&said, "a.report is here already");
    assert_eq!((status, fs::read_to_string(server.path("a.report")).unwrap()), (2, "mine".into()));
}

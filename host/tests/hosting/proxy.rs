//! Behind a real nginx, with the two configs in `deploy`.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use retick_testkit::certificates::Issued;
use retick_testkit::server::{dial, until};
use serde_json::{Value, json};

use crate::support::{ask, assert_contains, exchange, expect_exit, hello, start, upgrade};

/// What nginx has round a site's file, with nothing outside its folder.
const SURROUNDINGS: &str = "daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp; include site.conf; }";

struct Nginx(Child);

impl Nginx {
    fn start(folder: &Path, own: &str, upstream: &str) -> Self {
        let mut site = include_str!("../../../deploy/nginx.conf").to_owned();
        for (shipped, local) in [
            ("listen 80;", format!("listen unix:{};", folder.join("plain").display())),
            ("listen [::]:80;", String::new()),
            ("listen 443", format!("listen {own}")),
            ("listen [::]:443 ssl;", String::new()),
            ("/etc/letsencrypt/live/play.example/fullchain.pem", "chain.pem".into()),
            ("/etc/letsencrypt/live/play.example/privkey.pem", "key.pem".into()),
            ("127.0.0.1:7450", upstream.into()),
        ] {
            assert_contains(&site, shipped);
            site = site.replace(shipped, &local);
        }
        fs::write(folder.join("site.conf"), site).unwrap();
        fs::write(folder.join("nginx.conf"), SURROUNDINGS).unwrap();
        let child = Command::new("nginx")
            .arg("-p")
            .arg(folder)
            .args(["-c", "nginx.conf", "-e", "stderr"])
            .spawn();
        let mut nginx = Self(child.expect("this test needs `nginx` on the PATH"));
        until("nginx listens", || {
            assert_eq!(nginx.0.try_wait().unwrap(), None);
            TcpStream::connect(own).ok()
        });
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn behind_nginx_each_client_is_known_by_its_own_address() {
    let issued = Issued::generate();
    let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = reserved.local_addr().unwrap();
    let url = format!("https://localhost:{}", address.port());
    let address = address.to_string();
    let config = include_str!("../../../deploy/retick.toml").replace("https://play.example", &url);
    let server = start(
        &(config.replace("0.0.0.0:7450", "127.0.0.1:0") + "[limits]\nper_address = 2"),
        &issued.files(),
    );
    let folder = server.folder.path();
    drop(reserved);
    let _nginx = Nginx::start(folder, &address, &server.address);
    let line = |host| issued.secure(dial(host, &address)).unwrap();
    let visit =
        |host| upgrade(line(host), "/ws", &[("Origin", &url), ("X-Forwarded-For", "192.0.2.1")]);
    let trusting = |status, command: &[&str]| {
        expect_exit(status, folder, &[command, &["--trust", "authority.pem"]].concat())
    };
    let admin = |order: &[&str]| trusting(0, &[&["admin", "--server", &url], order].concat());

    assert_contains(&ask(line(2), "GET /", &[]).1, "<title>Retick</title>");
    assert_eq!(upgrade(line(2), "/ws", &[("Origin", "https://elsewhere.test")]).err(), Some(403));
    assert_eq!(
        [ask(line(2), "GET /metrics", &[]).0, ask(server.dial(1), "GET /metrics", &[]).0],
        [403, 200]
    );

    let rogue = hello(&mut visit(2).unwrap())["id"].clone();
    admin(&["ban", &format!("#{rogue}"), "--address"]);
    assert_eq!(
        serde_json::from_str::<Value>(&admin(&["players", "--json"])).unwrap()["bans"][0]["address"],
        "127.0.0.2"
    );
    assert_eq!(hello(&mut visit(2).unwrap())["cause"], "banned");
    let mut others = [visit(3).unwrap(), visit(3).unwrap(), visit(4).unwrap()];
    assert_eq!(visit(3).err(), Some(429));
    let seated =
        exchange(&mut others[2], json!({ "type": "play", "variant": "arena" }), &["seated"]);
    assert_contains(seated["play"].as_str().unwrap(), "retick://localhost:");

    assert_contains(&trusting(0, &["join", &url, "--frames", "5", "--data", "peer"]), "5 frames");
    let by_number = format!("https://{address}");
    assert_contains(
        &trusting(2, &["admin", "--server", &by_number, "files"]),
        "not valid for name",
    );
    // Larger than nginx takes by default.
    fs::write(folder.join("big.png"), [&b"\x89PNG"[..], &vec![7; 3 << 20]].concat()).unwrap();
    assert_contains(&admin(&["upload", "big.png"]), "took version 1");
    assert_contains(&admin(&["backup", "far.backup"]), "saved far.backup");
    assert_contains(
        &expect_exit(0, folder, &["admin", "restore", "far.backup", "--data", "copy"]),
        "restored",
    );
}

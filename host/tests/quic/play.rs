//! Matches with peers in them.

use std::sync::atomic::Ordering;
use std::time::Duration;

use retick::net::quic::{Client, ClientOptions, JoinAddress};
use retick::net::{Closed, Native, PeerNews, Phase};
use retick::{Entry, Frame, FrameLog, LeaveReason, Match, Seat};
use retick_testkit::fixtures::assert_contains;
use retick_testkit::peers::{Cable, ENGINE, altered, connect, request, run_until};
use retick_testkit::server::{Server, until};
use serde_json::json;

fn leave(seat: u8, reason: LeaveReason) -> Entry {
    Entry::Leave { seat: Seat(seat), reason }
}

/// Ann and Bob play, and a spectator comes late. Bob is killed and comes back, and then both quit.
#[cfg(unix)]
fn two_peers_and_a_spectator(variant: &str) {
    let server = Server::start("queue.deadline_ms = 0\nreconnect_ms = 600000", &[]);
    let url = server.url();
    let forever = ["--frames", "1000000", "--json"];
    let queue = [&url, "--variant", variant, "--name", "Ann", "--never-alone"];
    let mut ann = server.peer("ann", &[&queue[..], &forever].concat());
    server.await_metric("retick_tickets 1");
    let address = server.book("Bob", variant);
    let mut bob = server.peer("bob", &[&[address.to_string().as_str()][..], &forever].concat());
    ann.await_log("playing");
    bob.await_log("playing");
    assert!(
        bob.log().contains("fetching files: ") && bob.log().contains("fetched "),
        "{}",
        bob.log()
    );
    let cached: Vec<_> =
        std::fs::read_dir(server.folder.path().join("bob/cache")).unwrap().flatten().collect();
    let hash = |path| blake3::hash(&std::fs::read(path).unwrap()).to_string();
    assert!(cached.len() >= 2 && cached.iter().all(|file| *file.file_name() == *hash(file.path())));

    let watched = server.peer("cy", &[&url, "--spectate", "--frames", "120", "--json"]).result();
    let seat: u8 = bob.log().split_once(" in seat ").unwrap().1[..1].parse().unwrap();
    drop(bob);
    server.await_log(&format!("seat {seat} lost its connection"));
    let back = server.peer("bob", &[&address.to_string(), "--frames", "120", "--json"]).result();
    server.await_log(&format!("seat {seat} quit"));
    ann.interrupt();
    let first = ann.result();

    let (entries, checksums) = server.history();
    for (played, seat) in [(&first, json!(0)), (&back, json!(seat)), (&watched, json!(null))] {
        let frame = played["frame"].as_u64().unwrap() as usize;
        assert_eq!(played["checksum"], checksums[frame - 1].to_string(), "{played}");
        assert_eq!((&played["seat"], &played["desync_frame"]), (&seat, &json!(null)));
    }
    assert!(
        first["fetched_bytes"].as_u64() > Some(10_000) && back["fetched_bytes"] == 0,
        "{first} {back}"
    );
    // A machine that is busy enough may start the match before a peer has compiled it.
    let rejoin = Entry::Join { seat: Seat(seat), name: "Bob".into() };
    let story = [
        leave(seat, LeaveReason::Lost),
        rejoin,
        leave(seat, LeaveReason::Quit),
        leave(0, LeaveReason::Quit),
    ];
    assert!(entries.ends_with(&story), "{entries:?}");
    server.await_metric("retick_desyncs_total 0");
    let token = address.token.unwrap();
    assert!(!server.log().contains(&token) && !ann.log().contains("token"));
}

#[cfg(unix)]
#[test]
fn arena_is_played_with_rollback() {
    two_peers_and_a_spectator("arena");
}

#[cfg(unix)]
#[test]
fn skirmish_is_played_in_lockstep() {
    two_peers_and_a_spectator("skirmish");
}

#[test]
fn a_silent_page_does_not_stall_a_lockstep_peer_and_can_hand_its_seat_to_one() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let mut page = server.connect();
    page.send(json!({ "type": "play", "name": "Ann", "variant": "skirmish", "never_alone": true }));
    page.expect("queued");
    let mut bob = connect(&server.book("Bob", "skirmish")).unwrap();
    let seated = page.expect("seated");
    page.expect_that("status", |status| status["notice"] == "Waiting for Bob…");
    // The page neither reads nor sends meanwhile, but for the sign of life that a browser gives by
    // itself.
    run_until(&mut bob, "Bob plays", |bob| bob.phase() == Phase::Playing);
    page.send(json!({ "type": "ping", "at": 0 }));
    run_until(&mut bob, "the match runs", |bob| bob.peer().confirmed_frame() > Some(Frame(60)));
    let Seat(seat) = bob.peer().seat().unwrap();
    drop(bob);

    let mut ann = connect(&seated["play"].as_str().unwrap().parse().unwrap()).unwrap();
    run_until(&mut ann, "Ann plays", |ann| ann.phase() == Phase::Playing);
    assert_eq!(page.expect("ended")["reason"], "your seat is now in the native client");
    page.send(json!({ "type": "resume", "token": seated["token"] }));
    assert_eq!(page.expect("match")["seat"], 0);
    run_until(&mut ann, "the page has the seat back", |ann| {
        ann.phase() == Phase::Closed(Closed::Replaced)
    });
    page.send(json!({ "type": "leave" }));
    let (entries, _) = server.history();
    assert!(
        entries.ends_with(&[leave(seat, LeaveReason::Quit), leave(0, LeaveReason::Quit)]),
        "{entries:?}"
    );
}

#[test]
fn a_peer_drops_in_and_finds_its_seat_again_after_an_outage() {
    let server = Server::start("queue.deadline_ms = 0\nreconnect_ms = 600000", &[]);
    let ann = server.peer("ann", &[&server.url(), "--variant", "arena", "--frames", "1000000"]);
    server.await_metric("retick_peers 1");
    until("Ann plays", || ann.log().contains("playing").then_some(()));
    let address = server.book("Bob", "arena");
    let cable = Cable::to(&server.address);
    let mut bob = connect(&altered(address, |it| it.port = cable.port)).unwrap();
    let is_seated = |bob: &Client| {
        let seated = bob.peer().game().is_some_and(|game| !game.players()[1].computer);
        seated && bob.phase() == Phase::Playing
    };
    run_until(&mut bob, "Bob has dropped in", is_seated);

    cable.is_cut.store(true, Ordering::Relaxed);
    let mut news = run_until(&mut bob, "both sides give up", |bob| {
        bob.is_reconnecting() && server.log().contains("seat 1 lost its connection")
    });
    assert_eq!(bob.phase(), Phase::Connecting);
    cable.is_cut.store(false, Ordering::Relaxed);
    news.extend(run_until(&mut bob, "Bob is back", is_seated));
    assert!(news.iter().any(|news| matches!(news, PeerNews::Loaded { .. })));
    assert!(
        !news.iter().any(|news| matches!(news, PeerNews::Closed(_) | PeerNews::Desync { .. })),
        "{news:?}"
    );
    assert_eq!(
        (bob.peer().seat(), bob.peer().game().unwrap().players()[1].name.as_str()),
        (Some(Seat(1)), "Bob")
    );
}

/// State that the server does not have, and so a checksum that differs from the first frame on.
struct Stowaway;

impl Native for Stowaway {
    fn advance(&mut self, _: &FrameLog, _: &Match) {}

    fn save(&self) -> Vec<u8> {
        vec![1]
    }

    fn load(&mut self, _: &[u8]) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(())
    }
}

#[test]
fn a_desync_is_known_on_both_sides_and_a_peer_that_keeps_diverging_is_dropped() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let address = server.book("Ann", "arena");
    let mut ann = Client::connect(&ENGINE, &address, Stowaway, ClientOptions::default()).unwrap();
    let desync = |news| if let PeerNews::Desync { frame } = news { Some(frame) } else { None };
    let frame = until("Ann is out of step", || ann.update().unwrap().into_iter().find_map(desync));
    server.await_log(&format!("the peer in seat 0 is out of step from frame {frame}"));
    until("Ann is dropped", || {
        ann.update()
            .map(|_| (ann.phase() == Phase::Closed(Closed::OutOfSync)).then_some(()))
            .unwrap()
    });
    server.await_metric("retick_desyncs_total 4");
}

#[test]
fn everyone_ends_on_the_same_frame_and_a_page_can_watch() {
    let variant = b"script = 'arena'\nparameters.arena.time-limit = 2";
    let server = Server::start("queue.deadline_ms = 0", &[("mods/short.toml", variant)]);
    let address = server.book("Ann", "short");
    let mut page = server.greet("watcher", None).0;
    let listed =
        page.expect_that("matches", |reply| reply["matches"][0].is_object())["matches"][0].clone();
    assert_eq!((&listed["name"], &listed["people"]), (&json!(address.match_name), &json!(["Ann"])));
    page.send(json!({ "type": "watch", "name": listed["name"] }));
    let mut watcher =
        connect(&page.expect("watching")["watch"].as_str().unwrap().parse().unwrap()).unwrap();
    assert_eq!(page.expect("match")["seat"], json!(null));

    run_until(&mut watcher, "the watcher is ready", |watcher| watcher.peer().game().is_some());
    let mut ann = connect(&address).unwrap();
    until("the match ends", || {
        page.socket.send(tungstenite::Message::Ping(Vec::new().into())).unwrap();
        ann.update().unwrap();
        watcher.update().unwrap();
        [&ann, &watcher]
            .iter()
            .all(|peer| peer.phase() == Phase::Closed(Closed::Ended))
            .then_some(())
    });
    assert_eq!(page.expect("ended")["reason"], "the match is over");
    let (_, checksums) = server.history();
    assert_eq!(
        [ann, watcher].map(|peer| peer.peer().confirmed_checksum()),
        [checksums.last().copied(); 2]
    );
    assert_eq!(page.frame as usize, checksums.len());
}

#[cfg(unix)]
#[test]
fn a_peers_page_answers_only_to_its_own_host_and_origin_and_ctrl_c_is_a_quit() {
    let server = Server::start("queue.deadline_ms = 0", &[]);
    let mut peer = server.peer("ann", &[&server.url(), "--variant", "arena"]);
    let url = peer.line();
    let address = url.trim_start_matches("http://").trim_end_matches('/');
    for (host, status) in [
        (address, 200),
        ("LocalHost:1", 200),
        ("[::1]", 200),
        ("localhost.invalid", 403),
        ("", 403),
    ] {
        assert_eq!(
            request(address, &format!("GET / HTTP/1.0\r\nHost: {host}"), "").0,
            status,
            "{host}"
        );
    }
    for (host, origin) in
        [(address, "elsewhere.invalid"), ("elsewhere.invalid", "elsewhere.invalid")]
    {
        let mut upgrade =
            tungstenite::client::IntoClientRequest::into_client_request(format!("ws://{host}/ws"))
                .unwrap();
        upgrade.headers_mut().insert("Origin", format!("http://{origin}").parse().unwrap());
        let refusal = tungstenite::client(upgrade, std::net::TcpStream::connect(address).unwrap())
            .unwrap_err();
        assert!(refusal.to_string().contains("403"), "{refusal}");
    }
    peer.interrupt();
    assert_eq!(peer.status(), Some(0), "{}", peer.log());
    server.await_metric("retick_matches 0");
    assert!(!server.log().contains("lost"), "{}", server.log());
}

#[test]
fn a_peer_queues_from_flags_and_keeps_its_waiting_time_over_a_restart() {
    let server = Server::start("queue.room_wait_ms = 0", &[]);
    let mut lost = server.peer("lost", &[&format!("{}/?party=none", server.url()), "--name", "Cy"]);
    assert!(lost.status() == Some(2) && lost.log().contains("has closed"), "{}", lost.log());
    let ticket =
        ["--name", "Ann", "--wish", "map = canyon +10", "--size", "1V1", "--extra", "ranked=off"];
    let flags = ["--deadline", "600", "--frames", "30", "--json"];
    let mut ann = server.peer("ann", &[&[server.url().as_str()][..], &ticket, &flags].concat());
    server.await_metric("retick_tickets 1");
    let since = |server: &Server| -> i64 {
        let db =
            rusqlite::Connection::open(server.folder.path().join("retick-data/retick.db")).unwrap();
        until("the ticket is stored", || {
            db.query_row("SELECT max(waiting_since) FROM players", [], |row| row.get(0)).ok()
        })
    };
    let before = since(&server);

    let server = server.crash_and_restart(&[]);
    server.await_metric("retick_tickets 1");
    let mut bob = server.visit("Bob");
    assert_eq!(since(&server), before);
    bob.queue(json!({ "variants": ["arena"], "fill": false }));
    assert_eq!(bob.expect("match")["map"]["title"], "Canyon");
    assert_eq!(ann.result()["frames"], 30);
}

#[test]
fn a_peer_waits_for_the_rest_of_a_launch_files_people_and_an_admin_can_remove_it_by_name() {
    let server = Server::start("", &[]);
    let file = "variant = 'arena'\n[[seat]]\nname = 'Zed'\n[[seat]]\nname = 'Yan'";
    let launched = server.send("POST", "launch?name=pair.toml", file.as_bytes()).unwrap();
    let listed: serde_json::Value = serde_json::from_slice(&server.get("/matches").1).unwrap();
    let watch: JoinAddress = listed["matches"][0]["address"].as_str().unwrap().parse().unwrap();
    let address = |seat: usize| {
        let token = launched["seats"][seat]["token"].as_str().map(str::to_owned);
        altered(watch.clone(), |address| address.token = token).to_string()
    };
    let mut zed = server.peer("zed", &[&address(0), "--frames", "1000000", "--json"]);
    // It is longer than a peer waits for a server that does not answer.
    std::thread::sleep(Duration::from_secs(12));
    server.await_metric("retick_matches_started_total 0");
    let mut yan = server.peer("yan", &[&address(1), "--frames", "1000000", "--json"]);
    zed.await_log("playing");
    yan.await_log("playing");

    assert_contains(&server.order(&["mute", "zed"]), "muted Zed in the match");
    assert_contains(&server.admin(&["ban", "zed", "--address"]).1, "has no key or address");
    assert_contains(&server.order(&["ban", "zed"]), "banned Zed in the match");
    zed.status();
    assert_contains(
        &connect(&address(0).parse().unwrap()).err().unwrap().to_string(),
        "no seat of this match",
    );
    assert_eq!(server.read("lobby")["matches"][0]["people"], json!(["Yan"]));
}

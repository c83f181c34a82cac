//! Playing, watching and running the place, while nothing fails.

use std::fs;
use std::time::Duration;

use retick_testkit::server::{printed, retick, until};
use retick_testkit::watched_server::{PROBED, probe, probe_until};
use serde_json::json;

use crate::rig::{PASSWORD, Player, Rig, referral, rest, show};

#[test]
fn pages_and_peers_play_and_watch_on_a_node_and_the_admin_rules_there() {
    let rig = Rig::start("", &[]);
    let mut early = rig.visit("Ann");
    early.send(json!({ "type": "play", "variants": ["arena"] }));
    assert_eq!(early.expect("queued")["full"], true, "there is no node yet");
    assert!(rig.lobby.get("/").0.contains("connect-src 'self';"));
    let node = rig.node("one", 2);
    assert!(rig.lobby.get("/").0.contains("connect-src 'self' ws://127.0.0.1:*;"));
    let mut ann = Player::seated(early, &node);
    let assets = ann.node.expect("match")["assets"].clone();
    assert!(
        rig.lobby
            .get(&format!("/{}", assets[0]["url"].as_str().unwrap()))
            .0
            .starts_with("http/1.1 200")
    );
    ann.node.watch(5);
    let name = rig.only_match();
    assert!(rig.lobby.order(&["matches"]).contains(" one "));
    until("the node reports its match", || (rig.listed("one")["matches"] == 1).then_some(()));
    assert_eq!(rig.listed("one")["room"], 1);
    assert!(rig.lobby.order(&["nodes"]).contains(&node.address));

    let [mut bob] = rig.play(["Bob"], "arena", &node);
    assert_eq!(rig.only_match(), name, "he drops in");
    let mut watcher = rig.visit("Cy");
    watcher.send(json!({ "type": "watch", "name": name }));
    let mut watcher = show(&node, &referral(&mut watcher, &node));
    assert!(watcher.expect("match")["seat"].is_null());
    let url = rig.lobby.url();
    let mut peer = rig
        .lobby
        .peer("di", &[&url, "--name", "Di", "--variant", "arena", "--frames", "20", "--json"]);
    let mut spectator = rig.lobby.peer("ed", &[&url, "--spectate", "--frames", "20", "--json"]);
    until("the peers are done", || {
        peer.child.try_wait().unwrap().and(spectator.child.try_wait().unwrap())
    });
    let played = peer.result();
    let watched = spectator.result();
    assert!(
        played["seat"].is_u64() && watched["seat"].is_null() && played["frames"] == 20,
        "{played} {watched}"
    );
    until("the peer's seat is free", || {
        (rig.overview()["matches"][0]["people"] == json!(["Ann", "Bob"])).then_some(())
    });

    rig.lobby.order(&["mute", "Bob"]);
    rig.lobby.order(&["announce", "Tea is ready"]);
    bob.expect_line("Tea is ready");
    bob.say("Boo");
    bob.expect_line("muted");
    rig.lobby.order(&["kick", "Bob"]);
    bob.node.expect("ended");
    assert!(
        show(&node, &bob.ticket).expect("ended")["reason"]
            .as_str()
            .unwrap()
            .contains("for no seat")
    );

    for key in rig.store.ask::<Vec<String>>(&["KEYS", "*"]) {
        assert!(
            (key.starts_with("retick:2:") || key == "retick:version")
                && rig.store.ask::<i64>(&["PTTL", &key]) != -1,
            "{key} must expire"
        );
    }
    rig.lobby.order(&["end", &name, "--reason", "bedtime"]);
    for page in [&mut ann.node, &mut ann.lobby, &mut watcher] {
        assert_eq!(page.expect("ended")["reason"], "an admin has ended the match: bedtime");
    }
    until("the store forgets the match", || (!rig.store.has(&name, "brief")).then_some(()));
    rig.lobby.await_metric("retick_view_bytes_total 0");
    assert!(
        !(rig.lobby.log() + &node.log() + &rig.lobby.order(&["--json", "nodes"]))
            .contains(&PASSWORD[..7])
    );
}

#[test]
fn a_ticket_must_be_signed_and_shown_in_time_and_then_keeps_its_seat() {
    let rig = Rig::start("cluster.ticket_ms = 3000", &[]);
    let node = rig.node("one", 1);
    let [mut ann] = rig.play(["Ann"], "arena", &node);
    ann.lobby.send(json!({ "type": "resume", "token": ann.seated["token"] }));
    let unused = referral(&mut ann.lobby, &node);
    let refusal =
        |ticket: &str| show(&node, ticket).expect("ended")["reason"].as_str().unwrap().to_owned();
    let mut parts: Vec<_> = unused.split('.').collect();
    parts[3] = "9999999999999";
    for ticket in [parts.join(".").as_str(), ann.seated["token"].as_str().unwrap(), ""] {
        assert!(refusal(ticket).contains("for no seat"), "{ticket}");
    }
    assert_eq!(
        rest(&mut show(&node, &format!("9{unused}"))),
        "",
        "only the lobby knows of other matches"
    );
    std::thread::sleep(Duration::from_millis(3100));
    assert!(refusal(&unused).contains("expired"));
    assert!(show(&node, &ann.ticket).expect("match")["seat"].is_u64());
}

#[test]
fn a_node_follows_new_versions_live_swaps_and_recalls_and_checks_what_it_fetches() {
    let rig = Rig::start("", &[("probe.wasm", &probe("one")), ("probed.toml", PROBED.as_bytes())]);
    let is_probe = |key: &String| {
        String::from_utf8_lossy(&rig.store.ask::<Vec<u8>>(&["GET", key])).contains("probe says")
    };
    let key = until("the script is in the store", || {
        rig.store.ask::<Vec<String>>(&["KEYS", "retick:2:file:*"]).into_iter().find(is_probe)
    });
    rig.store.ask::<()>(&["SET", &key, "something else"]);
    let node = rig.node("one", 1);
    node.await_log("is damaged");
    let _players = rig.play(["Ann"], "probed", &node);
    let await_node = |text: &str, times: usize| {
        until(&format!("the node logs `{text}`"), || {
            (node.log().matches(text).count() >= times).then_some(())
        });
    };
    await_node("probe says one", 1);
    let upload = |script| {
        fs::write(rig.lobby.folder.path().join("probe.wasm"), script).unwrap();
        rig.lobby.order(&["upload", "probe.wasm"]);
    };
    upload(probe("two"));
    await_node("has been through", 2);
    assert!(
        !node.log().contains("probe says two") && rig.lobby.order(&["matches"]).contains("older")
    );
    assert!(rig.lobby.order(&["swap", "--yes"]).contains("began to swap"));
    await_node("probe says two", 1);
    until("the admin sees it", || rig.lobby.order(&["matches"]).contains("newest").then_some(()));

    let tick = node.log().matches("probe says").count() as u32 * 20;
    upload(probe_until("three", tick.max(400)));
    rig.lobby.order(&["swap", "--yes"]);
    await_node("its scripts were swapped", 3);
    assert!(
        rig.lobby.order(&["audit"]).contains("kept faulting")
            && rig.lobby.order(&["faults"]).contains("probe")
    );
}

#[test]
fn a_node_that_drains_finishes_its_match_and_one_that_stops_hands_it_over() {
    let rig = Rig::start("autosave_ms = 0", &[]);
    let mut first = rig.node("first", 9);
    let mut second = rig.node("second", 5);
    let [mut ann] = rig.play(["Ann"], "arena-duel", &first);
    first.signal("TERM");
    until("it is seen to drain", || (rig.listed("first")["draining"] == true).then_some(()));
    let [mut bob] = rig.play(["Bob"], "arena-duel", &second);
    ann.node.watch(100);
    ann.node.send(json!({ "type": "leave" }));
    assert!(until("it has drained", || first.child.try_wait().unwrap()).success());

    let third = rig.node("third", 1);
    bob.node.watch(100);
    let frame = bob.node.frame;
    second.signal("INT");
    assert!(!rest(&mut bob.node).contains("ended"));
    bob.move_to(&third);
    bob.expect_line("has moved");
    bob.node.watch(1);
    assert!(bob.node.frame >= frame, "it went back from {frame} to {}", bob.node.frame);
    assert!(until("it has stopped", || second.child.try_wait().unwrap()).success());
}

#[test]
fn a_set_up_that_cannot_work_is_refused_at_the_start_without_the_password() {
    let rig = Rig::start("", &[]);
    let node = rig.node("one", 1);
    let address = rig.store.address();
    let wrong = address.replace("hunter2", "hunter23");
    let taken = node.folder.path().join("retick-data");
    for (flags, cause) in [
        (&["node"][..], "give --store"),
        (
            &["node", "--store", "http://:hunter2@127.0.0.1"][..],
            "--store or RETICK_STORE must be such as",
        ),
        (&["node", "--store", &wrong][..], "cannot be used"),
        (
            &["node", "--store", &address, "--data", taken.to_str().unwrap()][..],
            "is using this data folder",
        ),
        (&["serve", "--listen", "0", "--store", &address][..], "another `retick serve` uses it"),
    ] {
        let folder = retick_testkit::server::folder(&[]);
        let (status, text) = printed(&retick(folder.path()).args(flags).output().unwrap());
        assert!(
            status == 2 && text.contains(cause) && !text.contains("hunter2"),
            "{flags:?}: {text}"
        );
    }
}

#[test]
fn a_node_says_so_if_its_lobby_has_another_version() {
    let mut rig = Rig::start("", &[]);
    let node = rig.node("one", 1);
    rig.lobby.child.kill().unwrap();
    rig.lobby.child.wait().unwrap();
    assert_eq!(rig.store.ask::<u32>(&["GETSET", "retick:version", "3"]), 2);
    let why = "its lobby speaks version 3 of the format, and this node version 2";
    node.await_log(why);
    let mut another = retick(rig.lobby.folder.path());
    let (status, text) =
        printed(&another.arg("node").env("RETICK_CONFIG", "retick.toml").output().unwrap());
    assert!(status == 2 && text.contains(why), "{text}");
}

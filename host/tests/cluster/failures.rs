//! Nodes, the store and the lobby are killed, paused and restarted.

use retick_testkit::server::{Server, retick, until};
use serde_json::json;

use crate::rig::{Player, Rig, kept_alive, referral, rest, run_node, show};

/// A rated duel that is decided after this many seconds.
fn ranked(seconds: u32) -> String {
    format!(
        "script = 'arena'\nmode = '1v1'\nranked = true\nparameters.arena.time-limit = {seconds}"
    )
}

fn resumed_frame(node: &Server) -> u32 {
    let log = until("the match is resumed", || {
        Some(node.log()).filter(|log| log.contains("after a crash"))
    });
    log.split("was resumed at frame ").nth(1).unwrap().split(',').next().unwrap().parse().unwrap()
}

#[test]
fn a_node_killed_before_it_acknowledges_loses_the_match_to_another_and_nobody_is_in_two() {
    let rig = Rig::start("", &[]);
    let mut doomed = rig.node("doomed", 9);
    let heir = rig.node("heir", 5);
    // The match waits for Ann's assets, so it is given out the moment after the node has frozen.
    let mut ann = kept_alive(rig.lobby.connect());
    let mut bob = rig.visit("Bob");
    ann.send(json!({ "type": "hello", "fetches": true }));
    bob.queue(json!({ "variants": ["arena-duel"], "fill": false }));
    ann.queue(json!({ "name": "Ann", "variants": ["arena-duel"], "fill": false }));
    ann.expect("found");
    doomed.signal("STOP");
    ann.send(json!({ "type": "fetched" }));
    rig.lobby.await_log("goes to node doomed");
    let name = rig.only_match();
    rig.store.await_field(&name, "brief");
    doomed.child.kill().unwrap();

    let mut players = [ann, bob].map(|page| Player::seated(page, &heir));
    let setups = players.each_mut().map(|player| player.node.expect("match"));
    assert!(setups[0]["launch"] == setups[1]["launch"] && setups[0]["seat"] != setups[1]["seat"]);
    for player in &mut players {
        player.node.watch(10);
    }
    let overview = rig.overview();
    assert_eq!(
        (rig.only_match(), &overview["matches"][0]["node"], &overview["queue"]),
        (name, &json!("heir"), &json!([]))
    );
    assert_eq!(overview["matches"][0]["people"].as_array().unwrap().len(), 2);
    heir.await_metric("retick_matches_started_total 1");
}

#[test]
fn a_node_killed_in_mid_match_leaves_it_to_another_with_its_page_and_its_peer() {
    let rig = Rig::start("autosave_ms = 1000", &[]);
    let mut doomed = rig.node("doomed", 9);
    let heir = rig.node("heir", 5);
    let [mut ann] = rig.play(["Ann"], "arena", &doomed);
    let mut peer = rig.lobby.peer(
        "bob",
        &[&rig.lobby.url(), "--name", "Bob", "--variant", "arena", "--frames", "99999", "--json"],
    );
    until("the peer plays", || {
        ann.node.watch(1);
        peer.log().contains("playing").then_some(())
    });
    // Two more saves, so that the last is later than this frame.
    let early = ann.node.frame;
    let key = format!("retick:2:match:{}", rig.only_match());
    let save = || rig.store.ask::<Option<Vec<u8>>>(&["HGET", &key, "save"]);
    for last in (0..2).map(|_| save()) {
        until("there is another save", || {
            ann.node.watch(1);
            (save() != last).then_some(())
        });
    }
    doomed.child.kill().unwrap();
    doomed.child.wait().unwrap();
    let saved = retick::Save::from_bytes(&save().unwrap()).unwrap().frame().0;

    ann.move_to(&heir);
    ann.expect_line("has moved");
    assert!(resumed_frame(&heir) >= saved);
    until("the peer plays again", || {
        peer.log().split_once("reconnecting")?.1.contains("playing").then_some(())
    });
    ann.node.watch(1);
    assert!(ann.node.frame >= saved && saved > early, "{early} {saved} {}", ann.node.frame);
    peer.await_log("has moved");
    ann.node.watch(60);
    peer.interrupt();
    let played = peer.result();
    assert!(
        played["frame"].as_u64() > Some(saved.into()) && played["desync_frame"].is_null(),
        "{played}"
    );
}

#[test]
fn a_match_without_a_save_moves_with_all_but_its_last_moments_and_the_lobby_gets_its_whole_recording()
 {
    let rig = Rig::start("autosave_ms = 0", &[]);
    let mut doomed = rig.node("doomed", 9);
    let heir = rig.node("heir", 5);
    let mut ann = rig.visit("Ann");
    ann.queue(json!({ "variants": ["arena"] }));
    let mut ann = Player::seated(ann, &doomed);
    let frames_in_2_s = 2000 / ann.node.expect("match")["frameMs"].as_u64().unwrap() as u32;
    ann.node.watch(2 * frames_in_2_s);
    doomed.child.kill().unwrap();
    let seen = ann.node.frame;

    ann.move_to(&heir);
    assert!(resumed_frame(&heir) + frames_in_2_s >= seen, "{} of {seen}", resumed_frame(&heir));
    ann.node.watch(seen + 20);
    ann.lobby.send(json!({ "type": "leave" }));
    until("the lobby lists the recording", || rig.lobby.recordings_for("anyone").pop());
    for machine in [&rig.lobby, &heir] {
        let replayed = retick(machine.folder.path())
            .args(["replay", "--json"])
            .args(machine.recordings())
            .output()
            .unwrap();
        let replayed: serde_json::Value = serde_json::from_slice(&replayed.stdout).unwrap();
        assert_eq!(json!([replayed["desync_frame"], replayed["truncated"]]), json!([null, false]));
        assert!(replayed["frames"].as_u64() >= Some(ann.node.frame.into()), "{replayed}");
    }
}

#[test]
fn a_match_that_no_node_can_take_over_sends_its_players_back_with_their_waiting_time_and_the_reason()
 {
    let rig = Rig::start("cluster.patience_ms = 8000", &[]);
    let mut doomed = rig.node("doomed", 1);
    let mut ann = rig.visit("Ann");
    ann.queue(json!({ "variants": ["arena-duel"], "fill": false }));
    let waited =
        ann.expect_that("standing", |it| it["waited"].as_f64() > Some(2.0))["waited"].as_f64();
    let url = rig.lobby.url();
    let flags = [
        url.as_str(),
        "--name",
        "Bob",
        "--variant",
        "arena-duel",
        "--people-only",
        "--frames",
        "99999",
    ];
    let mut peer = rig.lobby.peer("bob", &flags);
    let mut ann = Player::seated(ann, &doomed);
    ann.node.watch(100);
    let lost = rig.only_match();
    doomed.child.kill().unwrap();

    let reason = "the match's machine has gone, and no other has room, and you have kept your place in the queue";
    assert_eq!(ann.lobby.expect("ended")["reason"], reason);
    ann.lobby.expect("queued");
    assert!(ann.lobby.expect("standing")["waited"].as_f64() >= waited);
    // A page that missed the news asks for its seat, and that must not cost it its place.
    ann.lobby.send(json!({ "type": "resume", "token": ann.seated["token"] }));
    assert_eq!(ann.lobby.expect("ended")["reason"], reason);
    ann.lobby.expect_that("hall", |hall| hall["people"][1]["doing"] == "waiting");
    peer.await_log(reason);

    let heir = rig.node("heir", 1);
    Player::seated(ann.lobby, &heir).node.watch(10);
    assert_ne!(rig.only_match(), lost);
    assert_eq!(rig.overview()["matches"][0]["people"].as_array().unwrap().len(), 2);
}

#[test]
fn a_node_that_was_only_paused_neither_hosts_on_nor_reports_a_result() {
    let rig = Rig::start("autosave_ms = 1000", &[("ranked.toml", ranked(6).as_bytes())]);
    let sleeper = rig.node("sleeper", 9);
    let heir = rig.node("heir", 5);
    let [mut ann, mut bob] = rig.play(["Ann", "Bob"], "ranked", &sleeper);
    let name = rig.only_match();
    let stale = ann.ticket.clone();
    rig.store.await_field(&name, "save");
    sleeper.signal("STOP");
    let ticket = referral(&mut ann.lobby, &heir);
    bob.move_to(&heir);
    sleeper.signal("CONT");
    sleeper.await_log("is no longer this node's");
    assert!(!rest(&mut ann.node).contains("ended"), "the page is left to the lobby");
    assert_eq!(rest(&mut show(&sleeper, &stale)), "");
    assert_eq!(rest(&mut show(&heir, &stale)), "");
    sleeper.await_metric("retick_matches 0");

    ann.node = show(&heir, &ticket);
    let rated = ann.lobby.expect("rated");
    ann.lobby.expect("ended");
    let (ranks, deviations) = rig.results();
    assert_eq!((ranks.len(), deviations[0]), (1, rated["after"]["deviation"].as_f64().unwrap()));
    until("the node serves again", || (rig.listed("sleeper")["room"] == 9).then_some(()));
}

#[test]
fn a_result_that_all_saw_on_a_node_that_was_cut_off_counts_and_ends_the_match_where_it_has_moved() {
    let rig = Rig::start("", &[("ranked.toml", ranked(3600).as_bytes())]);
    let outcast = rig.node_as_user("outcast", 9);
    let heir = rig.node("heir", 5);
    let [mut ann, mut bob] = rig.play(["Ann", "Bob"], "ranked", &outcast);
    rig.store.await_frames(&rig.only_match());
    rig.store.set_user("outcast", "off");
    bob.node.send(json!({ "type": "leave" }));
    let seen = ann.node.expect_that("status", |status| !status["ranks"].is_null());
    ann.move_to(&heir);
    ann.node.expect("match");

    rig.store.set_user("outcast", "on");
    assert_eq!(ann.lobby.expect("result")["ranks"], seen["ranks"]);
    assert!(ann.node.expect("ended")["reason"].as_str().unwrap().contains("that result stands"));
    assert_eq!(rig.results().0, [seen["ranks"].to_string()]);
}

#[test]
fn a_result_from_a_node_that_was_cut_off_and_left_does_not_count() {
    let brief = b"script = 'arena'\nparameters.arena = { time-limit = 12, score-limit = 10000 }";
    let rig = Rig::start("reconnect_ms = 600000", &[("brief.toml", brief)]);
    let outcast = rig.node_as_user("outcast", 9);
    let heir = rig.node("heir", 5);
    let [mut ann] = rig.play(["Ann"], "brief", &outcast);
    let name = rig.only_match();
    rig.store.await_frames(&name);
    rig.store.set_user("outcast", "off");
    let ticket = referral(&mut ann.lobby, &heir);
    ann.node.socket.get_ref().shutdown(std::net::Shutdown::Both).unwrap();
    until("the computer has played it out", || {
        outcast.path(&format!("retick-data/results/{name}.1")).exists().then_some(())
    });

    rig.store.set_user("outcast", "on");
    until("the result is offered", || {
        rig.store.ask::<bool>(&["EXISTS", "retick:2:results"]).then_some(())
    });
    ann.node = show(&heir, &ticket);
    ann.node.watch(1);
    assert!(rig.results().0.is_empty());
    let seen = ann.node.expect_that("status", |status| !status["ranks"].is_null());
    until("both nodes are rid of theirs", || {
        (!rig.store.ask::<bool>(&["EXISTS", "retick:2:results"])).then_some(())
    });
    assert_eq!(rig.results().0, [seen["ranks"].to_string()]);
}

#[test]
fn a_result_outlives_its_node_while_there_is_neither_a_store_nor_a_lobby_and_reaches_its_players() {
    let mut rig = Rig::start("", &[("ranked.toml", ranked(3600).as_bytes())]);
    let node = rig.node("one", 9);
    let [mut ann, mut bob] = rig.play(["Ann", "Bob"], "ranked", &node);
    rig.store.kill();
    rig.lobby.child.kill().unwrap();
    bob.node.send(json!({ "type": "leave" }));
    let seen = ann.node.expect_that("status", |status| !status["ranks"].is_null());
    let folder = node.into_folder();

    rig.store.restart();
    rig = rig.restart_lobby();
    let node = run_node("one", folder);
    let mut page = rig.lobby.greet("Ann", Some(0)).0;
    assert!(page.expect("rated")["after"]["mean"].as_f64() > Some(25.0));
    assert_eq!(page.expect("result")["ranks"], seen["ranks"]);
    rig.lobby.await_metric("retick_matches 0");
    let is_spare = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.unwrap().file_name().to_string_lossy().starts_with("spare")
    };
    until("the node lets go of it", || {
        node.path("retick-data/results").read_dir().unwrap().all(is_spare).then_some(())
    });
    assert_eq!(rig.results().0, [seen["ranks"].to_string()]);
}

#[test]
fn matches_play_on_through_restarts_of_the_store_and_the_lobby_and_each_result_counts_once() {
    let mut rig = Rig::start("autosave_ms = 1000", &[("ranked.toml", ranked(5).as_bytes())]);
    let node = rig.node("one", 9);
    let [mut cy] = rig.play(["Cy"], "arena-duel", &node);
    let long = rig.only_match();
    let [mut ann, _bob] = rig.play(["Ann", "Bob"], "ranked", &node);

    // The rated match is decided while there is neither a store nor a lobby.
    rig.store.kill();
    rig.lobby.child.kill().unwrap();
    ann.node.expect_that("status", |status| !status["ranks"].is_null());
    cy.node.watch(10);
    assert!(rig.results().0.is_empty());
    rig.store.restart();
    rig = rig.restart_lobby();
    let counted =
        until("the result is in", || Some(rig.results()).filter(|(ranks, _)| !ranks.is_empty()));
    assert_eq!((counted.0.len(), counted.1.len()), (1, 2));

    // Until the match is over, its node says the result again to each lobby and store that is new.
    rig = rig.restart_lobby();
    rig.store.await_field(&long, "save");
    rig.store.kill();
    cy.node.watch(10);
    rig.store.restart();
    rig.store.await_field(&long, "save");
    let (mut page, _) = rig.lobby.greet("Cy", Some(0));
    page.send(json!({ "type": "resume", "token": cy.seated["token"] }));
    referral(&mut page, &node);
    ann.node.expect("ended");
    rig.lobby.await_metric("retick_matches 1");
    assert_eq!((rig.results(), rig.only_match()), (counted, long));

    // Cy's first socket has served throughout.
    rig.lobby.order(&["announce", "Still here"]);
    cy.expect_line("Still here");
    node.await_metric("retick_matches_started_total 2");
    assert!(!node.log().contains("no longer this node's"));
}

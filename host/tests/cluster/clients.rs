//! Those who come by other ways than a plain page: over WSS, through the bot, and from
//! `retick load`.

use std::net::TcpStream;

use retick_testkit::certificates::Issued;
use retick_testkit::ngircd;
use retick_testkit::ngircd::Ngircd;
use retick_testkit::server::{PATIENCE, retick, until};
use serde_json::{Value, json};
use tungstenite::Message;

use crate::rig::Rig;

#[test]
fn a_seat_from_the_bot_is_played_on_a_node_over_wss() {
    let irc = Ngircd::start();
    let issued = Issued::generate();
    let bot =
        format!("server = '127.0.0.1:{}', tls = false, name = 'qm', channel = '#play'", irc.port);
    let bot = format!(
        "bot.irc = {{ {bot}, password = '{}', deadline_ms = 0, line_gap_ms = 1 }}",
        ngircd::PASSWORD
    );
    let rig = Rig::start(&bot, &[]);
    let mut ann = irc.join("Ann");
    ann.ask("!play arena", "The server is full");
    let node = rig.secure_node("one", &issued);
    let message = ann.expect("Your match is ready");
    let token = message.split_once("#seat=").unwrap().1.split(' ').next().unwrap();

    let mut page = rig.visit("Ann");
    page.send(json!({ "type": "resume", "token": token }));
    let referral = page.expect("referred");
    let url = format!("wss://{}/ws", node.address);
    assert_eq!(referral["url"], url);
    let stream = TcpStream::connect(&node.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let (mut socket, _) = tungstenite::client(url, issued.secure(stream).unwrap()).unwrap();
    socket
        .send(Message::text(json!({ "type": "resume", "token": referral["ticket"] }).to_string()))
        .unwrap();
    until("a view comes", || socket.read().unwrap().is_binary().then_some(()));
    assert_eq!(rig.overview()["matches"][0]["people"], json!(["Ann@irc"]));
}

#[test]
fn made_up_players_follow_their_matches_to_nodes_whose_frames_are_counted() {
    let rig = Rig::start("", &[]);
    let _node = rig.secure_node("one", &Issued::generate());
    // A run ends by the clock, so a busy machine may need a longer one.
    let is_enough = |seconds| {
        let mut load = retick(rig.lobby.folder.path());
        load.args([
            "load",
            &rig.lobby.address,
            "--pages",
            "1",
            "--peers",
            "1",
            "--json",
            "--seconds",
            seconds,
        ]);
        let summary: Value = serde_json::from_slice(&load.output().unwrap().stdout).unwrap();
        println!("{summary}");
        let counts = [&summary["views"], &summary["peer_frames"], &summary["server"]["frames"]];
        summary["failures"] == json!({}) && counts.iter().all(|count| count.as_u64() > Some(20))
    };
    assert!(["3", "15", "45"].into_iter().any(is_enough));
}

#[test]
fn the_lobby_warns_of_a_node_that_its_pages_cannot_use() {
    let rig = Rig::start("public_url = 'https://play.test'", &[]);
    let _node = rig.node_without("public_url = 'https://play.test'");
    rig.lobby.await_log("as the lobby has HTTPS and the node has not");
}

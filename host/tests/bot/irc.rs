//! The bot on IRC.

use std::fs;

use retick_testkit::ngircd::{Ngircd, PASSWORD};
use retick_testkit::server::{Server, retick};
use serde_json::{Value, json};

use crate::support::*;

fn serve(irc: &Ngircd, settings: &str) -> Server {
    start(&format!("{settings}\n{PROMPT}\n{}", irc.section()), &irc.files())
}

fn number(games: &str, name: &str) -> u32 {
    let entry = games.split(", ").find(|entry| entry.ends_with(&format!("({name})"))).unwrap();
    entry.split(": ").find_map(|part| part.parse().ok()).unwrap()
}

#[test]
fn wishes_and_numbers_get_addresses_in_private_that_a_page_and_a_peer_can_use() {
    let irc = Ngircd::start();
    let server = serve(&irc, "queue.ready_check_ms = 600000");
    let mut ann = irc.join("Ann");
    let mut eve = irc.join("Eve");
    let mut bob = irc.connect("Bob", "bob");
    ann.ask("1v1 +11", "not a whole number from -10 to 10");
    ann.ask("wet map +1", "You are not in the queue: there is no attribute `wet map`");
    ann.ask(
        "1V1 +5; map = atlantis +1; deadline 10m",
        ":You are in the queue: 1V1 +5, map = atlantis +1, deadline 600",
    );
    ann.expect("meets no game, as there is no map `atlantis`");
    ann.ask("!status", "needs 1 more player.");
    ann.send("NICK Anna");
    eve.expect("NICK :Anna");
    eve.send("NICK Ann");
    let mut page = server.visit("Anna");
    page.expect_that("hall", |hall| hall["people"][0]["name"] == "Anna@irc");

    let duel = number(&bob.ask("!games", "Face-off (duel)"), "duel");
    bob.ask(
        &format!("!play {duel}"),
        "You are in the queue: game duel, deadline 30, fill, always ready",
    );
    ann.expect("A match is found: Face-off 1v1 on foundry.");
    let for_ann = ann.ask("!ready", "PRIVMSG Anna :Your match is ready: Face-off 1v1 on foundry.");
    let for_bob = bob.expect("PRIVMSG Bob :Your match is ready");
    assert!(word(&for_ann, "http").starts_with(&format!("http://{}/#seat=", server.address)));
    assert_eq!(bob.ask("!seat", "Your match"), for_bob);

    let mut join = retick(server.folder.path());
    join.args(["join", word(&for_bob, "retick://"), "--data", "peer", "--frames", "5", "--json"]);
    let peer = std::thread::spawn(move || join.output().unwrap());
    assert_eq!(open_seat(&server, &for_ann).1, ["Anna@irc", "Bob@irc"]);
    assert_eq!(serde_json::from_slice::<Value>(&peer.join().unwrap().stdout).unwrap()["frames"], 5);

    eve.ask("!seat", "No seat is being kept for you.");
    let token = word(&for_ann, "http").rsplit('=').next().unwrap();
    let log = server.log();
    assert!(
        !eve.heard.concat().contains("seat=") && !log.contains(token) && !log.contains(PASSWORD)
    );
}

#[test]
fn chat_goes_both_ways_once_and_obeys_the_admin() {
    let irc = Ngircd::start();
    let server = serve(&irc, "");
    let mut ann = irc.join("Ann");
    let mut bob = irc.join("Bob");
    let mut page = server.visit("Cy\r\nQUIT");
    page.say("hi\r\nPRIVMSG #play :forged\0\u{1}VERSION\u{1}");
    assert!(
        ann.expect("hi").ends_with(" PRIVMSG #play :<Cy QUIT> hi PRIVMSG #play :forged VERSION")
    );
    ann.send(b"PRIVMSG #play :caf\xe9 <b>");
    assert_eq!(
        page.expect_that("chat", |line| line["name"] == "Ann@irc")["text"],
        "caf\u{fffd} <b>"
    );
    page.send(json!({ "type": "party", "action": "create", "private": false }));
    page.send(json!({ "type": "say", "text": "our secret", "party": true }));
    let long = "€".repeat(166);
    page.say(&long);
    let pieces = [(); 2].map(|()| ann.expect("<Cy QUIT> €").rsplit(' ').next().unwrap().to_owned());
    assert_eq!(pieces.concat(), long);
    assert!(
        !ann.heard.iter().any(|line| line.contains("Ann@irc") || line.contains("secret")),
        "{:?}",
        ann.heard
    );

    server.order(&["mute", "Ann@irc"]);
    ann.ask("!status", "not in the queue");
    ann.send("NICK Anna\r\nPRIVMSG #play :muted");
    ann.expect("An admin has muted you.");
    bob.send("PRIVMSG #play :heard");
    assert_eq!(page.expect_that("chat", |line| line["name"] != "Cy QUIT")["text"], "heard");
    server.order(&["announce", "Back soon"]);
    ann.expect("PRIVMSG #play :* Admin: Back soon");

    bob.ask("game duel", "You are in the queue");
    server.order(&["ban", "Bob@irc"]);
    bob.expect("You are banned from this server");
    server.await_metric("retick_tickets 0");
    irc.connect("Bobby", "bob").ask("!play duel", "You are banned from this server");

    server.order(&["invite", "Sesame"]);
    let mut di = irc.connect("Di", "di");
    di.ask("game duel", "This server asks for an invite code. Send `!invite CODE` first.");
    di.ask("!invite barley", "That is not this server's invite code.");
    di.ask("!invite sesame", "The code is accepted.");
    di.ask("game duel", "You are in the queue");
    di.ask("!stop", "You have left the queue.");
    server.await_metric("retick_tickets 0");

    // The channel has no password, so it hears nothing while the server is private.
    page.say("among members");
    page.expect_that("chat", |line| line["text"] == "among members");
    server.order(&["invite", "--off"]);
    page.say("in public");
    ann.expect("in public");
    assert!(!ann.heard.iter().any(|line| line.contains("among members")), "{:?}", ann.heard);
}

#[test]
fn someone_keeps_their_place_when_either_server_restarts_and_loses_it_by_leaving() {
    let mut irc = Ngircd::start();
    let server = serve(&irc, "");
    let mut ann = irc.join("Ann");
    ann.ask("game duel, deadline 1h", "You are in the queue");
    let server = server.crash_and_restart(&[]);
    ann.expect("You are in the queue: game duel, deadline 3600");
    server.await_metric("retick_tickets 1");

    irc.stop();
    server.await_metric("retick_tickets 0");
    await_log(&server, "cannot connect", 2);
    irc.start_again();
    // Whether she or the bot is back first, she has her place again once it hears from her.
    let mut ann = irc.join("Ann");
    ann.send("PRIVMSG #play :back");
    ann.expect("You are in the queue: game duel, deadline 3600");
    server.await_metric("retick_tickets 1");
    ann.send("QUIT");
    server.await_metric("retick_tickets 0");
}

#[test]
fn a_server_that_is_not_trusted_or_refuses_the_password_is_reported_and_tried_again() {
    let irc = Ngircd::start();
    let other = Ngircd::start();
    await_log(
        &start(&irc.section(), &other.files()),
        "TLS has failed: invalid peer certificate",
        2,
    );
    let server = start(&irc.section(), &[irc.files()[0], ("password", b"open-barley")]);
    await_log(&server, "Bad password", 2);
    assert!(!server.log().contains("barley"));
}

#[test]
fn a_swap_that_takes_an_attribute_or_a_variant_away_is_told_and_costs_nobody_their_place() {
    let irc = Ngircd::start();
    let server = serve(&irc, "public_url = 'https://play.test/retick'");
    let mut ann = irc.join("Ann");
    let mut bob = irc.join("Bob");
    let mods = server.folder.path().join("mods");
    let duel = number(&ann.ask("!games", "duel"), "duel");
    ann.ask("game duel, hilly map forbidden, deadline 1h", "You are in the queue");
    let mut page = server.visit("Cy");
    let wishes =
        json!([{ "attribute": "hilly map", "weight": 3 }, { "attribute": "FFA", "weight": 2 }]);
    page.queue(json!({ "variants": ["arena"], "wishes": wishes, "deadline": 3600, "fill": false }));
    let waited =
        page.expect_that("standing", |it| it["waited"].as_f64() > Some(0.5))["waited"].as_f64();

    let mut scoring =
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/scripts/scoring.wasm")).unwrap();
    let at = scoring.windows(9).position(|bytes| bytes == b"hilly map").unwrap();
    scoring[at..at + 5].copy_from_slice(b"rough");
    fs::write(mods.join("scoring.wasm"), scoring).unwrap();
    ann.expect("`hilly map forbidden` rules out every game, as there is no attribute `hilly map`");
    page.expect_note("`hilly map +3` meets no game, as there is no attribute `hilly map`");
    // Until the new script has scored the wishes, a standing has no points.
    let standing =
        page.expect_that("standing", |it| it["notes"] != json!([]) && !it["maxPoints"].is_null());
    assert!(standing["waited"].as_f64() > waited && standing["maxPoints"] == 2.0, "{standing}");

    fs::rename(mods.join("duel.toml"), mods.join("bout.toml")).unwrap();
    ann.expect("There is no game `duel`");
    bob.ask(&format!("!play {duel}"), &format!("Game {duel}, `duel`, is no longer on offer"));
    server.await_metric("retick_tickets 2");
    ann.ask("game bout, deadline 0, fill", "Play at https://play.test/retick/#seat=");
    assert_eq!(ann.heard.iter().filter(|line| line.contains("rules out every game")).count(), 1);

    // Her first match has nobody in it, and ends when she queues again.
    ann.ask("game arena-teams", "You are in the queue: game arena-teams");
    server.await_metric("retick_matches 0");
}

//! No text of a user's or a script's becomes a command.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use retick_lobby::protocol::{GameOffer, OpenRoom, VariantCard, WaitingRoom};
use retick_queue::{Game, RoomId};

use super::*;

const PIECES: &[&str] = &[
    "\r",
    "\n",
    "\r\n",
    "\0",
    "\t",
    " ",
    " :",
    "\u{1}",
    "\u{1}ACTION ",
    "\u{1}DCC SEND x\u{1}",
    "\u{3}4",
    "\u{85}",
    "\u{2028}",
    "\u{202e}",
    "\u{b}",
    "QUIT",
    "EXIT",
    "JOIN #evil",
    "#play",
    ",#evil",
    "$*",
    "!",
    "!play ",
    "!kick",
    "/quit",
    "Ann",
    "é",
    "€",
    "+5",
    "`",
];

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        12 => proptest::sample::select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        2 => proptest::collection::vec(any::<u8>(), 1..4),
        1 => (proptest::sample::select(PIECES), 100..7000_usize)
            .prop_map(|(piece, count)| piece.repeat(count).into()),
    ];
    proptest::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
}

/// Puts the strings in every place that text comes from, and gives all that the bot sends.
fn provoke(protocol: Protocol, strings: &[Vec<u8>; 4]) -> String {
    let [name, title, map, text] =
        strings.each_ref().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    // A server ends each line itself, and a nick at a space.
    let without = |bytes: &[u8], ends: &[u8]| {
        bytes.iter().copied().filter(|byte| !ends.contains(byte)).collect::<Vec<_>>()
    };
    let nick = without(&strings[0], b"\n ");
    let said = without(&strings[3], b"\n");
    let mut rig = Rig::online(protocol);
    let variant = "v".to_owned();
    let id = RoomId(format!("v/1v1/{map}"));
    let card = VariantCard {
        options: Vec::new(),
        name: variant.clone(),
        number: 1,
        title,
        about: String::new(),
        modes: Vec::new(),
        players: [2, 2],
        ranked: false,
        map: None,
    };
    rig.bot.handle_offer(Arc::new(GameOffer {
        variants: vec![card],
        maps: vec![map.clone()],
        ..GameOffer::default()
    }));
    let game = Game::duel(&variant, &text, &map);
    let waiting_room = |guests| {
        let room = OpenRoom {
            id: id.clone(),
            variant: variant.clone(),
            game: Some(game.clone()),
            guests,
            joined: Vec::new(),
            starts_in: None,
        };
        Arc::new(WaitingRoom { rooms: vec![room], ..WaitingRoom::default() })
    };
    rig.bot.handle_waiting_room(waiting_room(vec![name.clone(), text.clone()]), rig.now);
    let mut sent = rig.send(4);
    rig.feed("JOINBATTLE 5 1 __battle__1\nADDUSER Own DE 2 Lobby");
    rig.feed([b"ADDUSER ", &nick[..], b" DE 3 Lobby"].concat());
    for nick in [&b"Own"[..], &nick] {
        for said in [&b"!play 1"[..], &said, b"!games", b"!wishes", b"!rooms"] {
            rig.feed(match protocol {
                Protocol::Irc => [
                    b":",
                    nick,
                    b"!u@h PRIVMSG qm1 :",
                    said,
                    b"\n:",
                    nick,
                    b"!u@h PRIVMSG #play :",
                    said,
                ]
                .concat(),
                Protocol::Spring => {
                    [b"SAIDPRIVATE ", nick, b" ", said, b"\nSAID __battle__1 ", nick, b" ", said]
                        .concat()
                }
            });
        }
    }
    rig.chat(&name, &text, None);
    rig.lobby_event(1, LobbyEvent::Note { text: text.clone() });
    rig.lobby_event(1, LobbyEvent::Refused { reason: text });
    sent += &rig.send(25);
    rig.bot.handle_waiting_room(waiting_room(Vec::new()), rig.now);
    rig.lobby_event(1, LobbyEvent::Found { game: game.clone(), assets: Vec::new() });
    rig.book(1);
    sent += &rig.send(3);
    rig.feed(":s 302 qm1 :Own=+u@h");
    sent + &rig.send(12)
}

/// The line's command, if it is one that the bot means to send, in the form that it should have.
fn intended(protocol: Protocol, line: &str) -> Option<&str> {
    let words: Vec<_> = line.splitn(3, ' ').collect();
    let is_relayed = |text: &str| text.starts_with(['<', '[', '*']) && !text.contains(TOKEN);
    let is_one_user =
        |nick: &str| !nick.is_empty() && !nick.contains([',', '#', '&', '$', '*', ':', '@']);
    let is_sound = match (protocol, &words[..]) {
        (Protocol::Irc, ["PRIVMSG", "#play", text]) => {
            text.strip_prefix(':').is_some_and(is_relayed)
        }
        (Protocol::Irc, ["PRIVMSG", nick, text]) => is_one_user(nick) && text.starts_with(':'),
        (Protocol::Irc, ["USERHOST", ..]) => line.split(' ').all(is_one_user),
        (Protocol::Irc, ["PING", ":retick"]) | (Protocol::Spring, ["PING"]) => true,
        (Protocol::Spring, ["SAY", "play" | "__battle__1", text]) => is_relayed(text),
        (Protocol::Spring, ["SAYPRIVATE", nick, text]) => !nick.is_empty() && !text.is_empty(),
        (Protocol::Spring, ["OPENBATTLE", ..]) => {
            line.split('\t').filter(|field| !field.trim().is_empty()).count() == 5
        }
        (Protocol::Spring, ["ADDBOT", _, rest]) => rest.split(' ').count() == 3,
        (Protocol::Spring, ["REMOVEBOT", _]) => true,
        _ => false,
    };
    let controls =
        line.chars().filter(|letter| letter.is_control() || *letter == '\u{2028}').count();
    let (tabs, most_bytes) = if words[0] == "OPENBATTLE" { (4, 500) } else { (0, 400) };
    let is_discreet = !line.contains(TOKEN) || words[1] == "Own";
    (is_sound && is_discreet && controls == tabs && line.len() <= most_bytes).then_some(words[0])
}

#[test]
fn no_text_name_or_title_becomes_a_command() {
    for (protocol, end, expected) in [
        (Protocol::Irc, "\r\n", &["PING", "PRIVMSG", "USERHOST"][..]),
        (
            Protocol::Spring,
            "\n",
            &["ADDBOT", "OPENBATTLE", "PING", "REMOVEBOT", "SAY", "SAYPRIVATE"],
        ),
    ] {
        let config = Config {
            cases: 200,
            failure_persistence: None,
            max_shrink_iters: 200,
            ..Config::default()
        };
        let mut runner =
            TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let seen = RefCell::new(BTreeSet::new());
        let held = runner.run(&[bytes(), bytes(), bytes(), bytes()], |strings| {
            let sent = provoke(protocol, &strings);
            prop_assert!(sent.ends_with(end) && sent.contains(TOKEN), "{sent:?}");
            for line in sent.split_terminator(end) {
                let command = intended(protocol, line)
                    .ok_or_else(|| TestCaseError::fail(format!("{line:?}")))?;
                seen.borrow_mut().insert(command.to_owned());
            }
            Ok(())
        });
        held.unwrap();
        assert_eq!(Vec::from_iter(seen.into_inner()), expected);
    }
}

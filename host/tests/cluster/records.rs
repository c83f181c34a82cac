//! Secrets and players' records, when the match runs on a node.

use retick_testkit::fixtures::assert_contains;
use retick_testkit::server::{printed, retick, until};
use serde_json::{Value, json};

use crate::rig::{Player, Rig};

const PARLOUR: &str = include_str!("../games/parlour.lua");
const MAP: &str = "size = [9, 9]\nstarts = [[1, 1], [2, 2]]";

/// What the index of a choice asks of that game.
const WIN: u32 = 1;
const SHOW: u32 = 4;

fn rig() -> Rig {
    let variant = "script = 'parlour'\nplayers = [2]\ndrop_in = true";
    let files = [("parlour.lua", PARLOUR), ("maps/parlour.toml", MAP), ("test.toml", variant)];
    Rig::start("", &files.map(|(name, text)| (name, text.as_bytes())))
}

fn choose(player: &mut Player, index: u32, text: &str) {
    let choice = json!({ "entity": 0, "index": index, "text": text });
    player.node.send(json!({ "type": "motion", "motion": { "type": "choose", "choice": choice } }));
}

/// Waits until so many results are stored, and gives each player's record by their name.
fn records(rig: &Rig, results: usize) -> Value {
    until("the results are stored", || (rig.results().0.len() == results).then_some(()));
    let query =
        "SELECT json_group_object(name, json(record)) FROM records JOIN players ON id = player";
    let records: String = rig.lobby.database().query_row(query, [], |row| row.get(0)).unwrap();
    serde_json::from_str(&records).unwrap()
}

#[test]
fn records_are_stored_once_though_the_match_moves_and_a_late_joiner_brings_theirs() {
    let rig = rig();
    let mut doomed = rig.node("doomed", 9);
    let heir = rig.node("heir", 5);
    let [mut bob] = rig.play(["Bob"], "test", &doomed);
    choose(&mut bob, WIN, "");
    assert_eq!(records(&rig, 1), json!({ "Bob": { "best": 1, "won": 1 } }));
    bob.lobby.send(json!({ "type": "leave" }));
    until("the match is gone", || (rig.overview()["matches"] == json!([])).then_some(()));
    until("its room is free", || (rig.listed("doomed")["room"] == 9).then_some(()));

    let [mut ann] = rig.play(["Ann"], "test", &doomed);
    bob.lobby.queue(json!({ "variants": ["test"] }));
    let mut bob = Player::seated(bob.lobby, &doomed);
    bob.node.watch(2);
    choose(&mut bob, SHOW, "Bob");
    doomed.await_log("Bob has clubs, and has won 1");
    rig.store.await_frames(&rig.only_match());
    doomed.child.kill().unwrap();

    for player in [&mut ann, &mut bob] {
        player.move_to(&heir);
        assert_eq!(player.node.expect("match")["isSecret"], true);
        player.node.watch(2);
    }
    choose(&mut bob, WIN, "");
    let expected = json!({ "Ann": { "best": 1, "lost": 1 }, "Bob": { "best": 1, "won": 2 } });
    assert_eq!(records(&rig, 2), expected);
}

#[test]
fn a_program_plays_a_secret_match_on_the_nodes_views() {
    let rig = rig();
    let _node = rig.node("one", 2);
    let mut command = retick(rig.lobby.folder.path());
    command.args(["join", &rig.lobby.url(), "--variant", "test", "--frames", "9", "--json"]);
    let (status, text) = printed(&command.output().unwrap());
    assert_eq!(status, 0, "{text}");
    assert_contains(&text, r#""frames":9"#);
}

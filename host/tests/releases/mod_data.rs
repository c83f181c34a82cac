//! What releases write from 0.2.0 on: stored source, players' records, packs of source, and
//! recordings with secrets, options, physics and a Tiled map.

use std::fs;
use std::path::Path;

use retick::{Library, Match, MatchOptions};
use retick_testkit::fixtures::ENGINE;
use retick_testkit::server::{Server, retick};
use serde_json::Value;

use crate::make::{copy_data, run};
use crate::open::verify;
use crate::{CONFIG, RANKED, copy, play_ranked};

/// A release's folder for these files.
const FOLDER: &str = "mod-data";
const GAMES: [&str; 2] = ["bluff", "football"];

/// It counts each person's games in their record.
const COUNTER: &str = r#"local rt = require("retick")
local function count(world)
  for _, verdict in ipairs(world:applied(rt.Verdict)) do
    world:emit(rt.Remember, { person = verdict.person, name = "games", update = "add", amount = 1 })
  end
end
local function declare(rules)
  rules:system("count", { stage = "react", observes = { rt.Verdict }, needs_effects = true }, count)
end
return { rules = declare }
"#;

pub fn make(release: &Path) {
    let folder = release.join(FOLDER);
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path();
    assert!(retick(scratch).args(["new", "leap", "--lang", "lua"]).status().unwrap().success());
    run(scratch, "pack leap --output leap.rtpack");
    copy(&scratch.join("leap.rtpack"), &folder.join("leap.rtpack"));
    for game in GAMES {
        let name = format!("{game}.retick");
        run(scratch, &format!("sim {game} --players 2 --bots 2 --frames 100 --record {name}"));
        copy(&scratch.join(&name), &folder.join(&name));
    }

    // Uploads are kept in the data folder alone, so only that can bring them back.
    let server = Server::start(CONFIG, &[]);
    let variant = format!("{RANKED}abilities = ['counter']\n");
    server.upload("counter.lua", COUNTER).unwrap();
    server.upload("ranked.toml", variant).unwrap();
    play_ranked(&mut server.visit("Ann"), &mut server.visit("Bob"));
    assert_eq!(games_counted(&server), [1, 1]);
    copy_data(&server, &folder.join("data"));
}

pub fn open(release: &Path) {
    let folder = release.join(FOLDER);
    for game in GAMES {
        assert_eq!(verify(&folder.join(format!("{game}.retick"))).frame().0, 100, "{game}");
    }

    let pack = ("leap.rtpack", fs::read(folder.join("leap.rtpack")).unwrap());
    let library = Library::from_bytes(&ENGINE, [pack]).unwrap();
    let launch = library.variant("leap").unwrap().launch_for(2, 1).unwrap();
    let game = Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    assert!(game.controls().iter().any(|control| control.name == "leap"));

    let home = retick_testkit::server::folder(&[("retick.toml", CONFIG.as_bytes())]);
    copy(&folder.join("data"), &home.path().join("retick-data"));
    let server = Server::start_in(home, &[]);
    play_ranked(&mut server.visit("Ann"), &mut server.visit("Bob"));
    assert_eq!(games_counted(&server), [2, 2]);
}

/// What each player's record says.
fn games_counted(server: &Server) -> Vec<Value> {
    let database = server.database();
    let mut query = database.prepare("SELECT record FROM records").unwrap();
    let records = query.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap);
    records.map(|record| serde_json::from_str::<Value>(&record).unwrap()["games"].take()).collect()
}

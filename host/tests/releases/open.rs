//! Opens each of a release's files whole, and checks what it holds.

use std::fs;
use std::path::Path;

use retick::{
    FrameLog, Library, Match, MatchOptions, ParameterValue, Recording, Replayer, Save, Seat,
    SeededInputs,
};
use retick_queue::LaunchFile;
use retick_testkit::fixtures::ENGINE;
use retick_testkit::server::{Server, retick};
use serde_json::{Value, json};

use crate::{RANKED, copy, play_ranked};

pub fn all(release: &Path) {
    let expected: Value =
        serde_json::from_slice(&fs::read(release.join("expected.json")).unwrap()).unwrap();
    let library = Library::load(&ENGINE, &[release.join("scripts")]).unwrap();
    component_and_pack_play_in_todays_arena(&library);
    launch_file_gives_its_seats(release, &library);
    recording_replays(release, &expected["recording"]);
    save_plays_on(release, &expected["save"]);
    reports_differ_in_one_field(release);
    database_has_its_players(release, &expected["rating"]);
    backup_restores(release);
}

fn component_and_pack_play_in_todays_arena(library: &Library) {
    let launch = library.variant("hooked").unwrap().launch_for(2, 1).unwrap();
    let [.., hook, leech] = &launch.scripts[..] else { panic!("{launch:?}") };
    assert_eq!(hook.parameters, [ParameterValue::Number(30.0)]);
    assert_eq!(leech.parameters, [ParameterValue::Integer(50)]);
    let mut game =
        Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    assert_eq!((&*game.map().title, game.map().walls.len()), ("Yard", 1));
    assert_eq!(game.map().markers["well"], [[10.0, 10.0]]);

    let inputs = SeededInputs::new(&game, 1);
    let has_rows =
        |game: &Match, component: &str| !game.column(component).unwrap().entities().is_empty();
    while !(has_rows(&game, "ability.grapple") && has_rows(&game, "lifesteal.owed")) {
        assert!(game.tick() < 5000, "nobody has thrown a hook, or nobody has stolen life");
        assert_eq!(game.step(&inputs.log(game.frame())).unwrap().faults, []);
    }
}

fn launch_file_gives_its_seats(release: &Path, library: &Library) {
    let file =
        LaunchFile::parse("launch.toml", &fs::read(release.join("launch.toml")).unwrap()).unwrap();
    let launch = file.launch(library.variant(file.variant()).unwrap()).unwrap();
    assert_eq!((launch.seed, launch.host), (9, Some(Seat(0))));
    assert!(
        launch
            .players
            .iter()
            .map(|player| (&*player.name, player.computer))
            .eq([("Ann", false), ("Bot 2", true)])
    );
}

/// Checks every frame of a whole recording, and gives the match as it ends.
pub fn verify(path: &Path) -> Match {
    let recording = Recording::read(fs::File::open(path).unwrap()).unwrap();
    let mut game =
        Match::new(&ENGINE, recording.launch(), recording.content(), MatchOptions::default())
            .unwrap();
    let mut replayer = Replayer::new(&recording).unwrap();
    for (log, checksum) in recording.frames().map(Result::unwrap) {
        replayer.step(&mut game, &log).unwrap();
        assert_eq!(
            game.checksum(game.frame()).unwrap(),
            checksum,
            "{}: frame {}",
            path.display(),
            game.frame()
        );
    }
    assert!(recording.is_whole());
    game
}

fn recording_replays(release: &Path, expected: &Value) {
    let mut game = verify(&release.join("match.retick"));
    assert!(game.frame().0 == 600 && game.tick() < 600, "it has a load in it");
    assert_eq!(game.checksum(game.frame()).unwrap().to_string(), *expected);
}

fn save_plays_on(release: &Path, expected: &Value) {
    let save = Save::from_bytes(&fs::read(release.join("match.save")).unwrap()).unwrap();
    let mut game =
        Match::new(&ENGINE, save.launch(), save.content(), MatchOptions::default()).unwrap();
    game.load_save(&save).unwrap();
    assert_eq!(game.tick(), 100);
    for _ in 0..100 {
        game.step(&FrameLog::default()).unwrap();
    }
    assert_eq!(game.checksum(game.frame()).unwrap().to_string(), *expected);
}

fn reports_differ_in_one_field(release: &Path) {
    let output = retick(release)
        .args(["diff", "server.report", "seat-1.report", "--json"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    let [difference] = &found["differences"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!(
        json!([found["first_frame"], difference["component"], difference["field"]]),
        json!([100, "owner", "team"])
    );
}

fn database_has_its_players(release: &Path, rating: &Value) {
    let folder = tempfile::tempdir().unwrap();
    copy(&release.join("data"), &folder.path().join("retick-data"));
    copy(&release.join("retick.toml"), &folder.path().join("retick.toml"));
    fs::create_dir(folder.path().join("mods")).unwrap();
    fs::write(folder.path().join("mods/ranked.toml"), RANKED).unwrap();
    let server = Server::run(
        folder,
        &["serve", "--scripts", "mods", "--config", "retick.toml", "--listen", "127.0.0.1:0"],
    );

    let [mut ann, mut bob, mut cy, mut di] = ["Ann", "Bob", "Cy", "Di"].map(|name| {
        let (page, you) = server.greet(name, Some(0));
        assert_eq!(you["name"], name);
        (page, you)
    });
    assert_eq!(
        json!([cy.1["ticket"]["wishes"][0]["weight"], cy.1["ticket"]["sizes"]]),
        json!([7, ["ffa"]])
    );
    assert_eq!(cy.0.expect("ignored")["players"][0]["name"], "Bob");
    assert_eq!(di.0.expect("party")["party"]["private"], true);
    let before = &play_ranked(&mut ann.0, &mut bob.0)["before"];
    for key in ["mean", "deviation"] {
        assert!(
            (before[key].as_f64().unwrap() - rating[key].as_f64().unwrap()).abs() < 1e-9,
            "{before} is not {rating}"
        );
    }

    let database =
        rusqlite::Connection::open(server.folder.path().join("retick-data/retick.db")).unwrap();
    let results =
        database.query_row("SELECT count(ranks) FROM matches", [], |row| row.get::<_, i64>(0));
    assert_eq!(results.unwrap(), 2);

    let page = server.read("results");
    let [old, new] = &page["results"].as_array().unwrap()[..] else { panic!("{page}") };
    assert!(old["number"].as_i64() < new["number"].as_i64() && old["at"].as_i64() > Some(0));
    assert_eq!(old["players"].as_array().unwrap().len(), 2);
}

fn backup_restores(release: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let output = retick(folder.path())
        .args(["admin", "restore"])
        .arg(release.join("data.backup"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let data = folder.path().join("retick-data");
    let database = rusqlite::Connection::open(data.join("retick.db")).unwrap();
    let query =
        "SELECT group_concat(name, ' ' ORDER BY name) FROM players JOIN ratings ON player = id";
    assert_eq!(database.query_row(query, [], |row| row.get::<_, String>(0)).unwrap(), "Ann Bob");
    assert!(fs::read_to_string(data.join("versions/ledger.json")).unwrap().contains("ranked"));
}

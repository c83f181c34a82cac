//! Saving a mod while its match runs.

use std::fs;
use std::path::Path;

use bevy_input::keyboard::KeyCode;
use bevy_retick::{MatchLoaded, ModReloaded, ModWatcher, RetickError};
use tempfile::TempDir;

use crate::harness::{ENGINE, Game, Marker, PROBE, start};

#[test]
fn a_save_is_swapped_in_and_a_mistake_is_not() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("maps")).unwrap();
    for file in ["probe.lua", "maps/probe.toml"] {
        fs::copy(Path::new(PROBE).join(file), folder.path().join(file)).unwrap();
    }
    let script = folder.path().join("probe.lua");
    let source = fs::read_to_string(&script).unwrap();
    let mut game = Game::local(start(folder.path(), "probe", 2));
    game.app.insert_resource(ModWatcher::new(&ENGINE, folder.path()).unwrap());
    game.settle();
    game.tap(KeyCode::KeyF);
    game.settle();

    fs::write(&script, source.replace("SPEED = 5", "SPEED = = 5")).unwrap();
    game.run_until("the mistake", |game| !game.messages::<RetickError>().is_empty());
    let error = game.messages::<RetickError>()[0].to_string();
    assert!(error.contains("probe.lua:7"), "{error}");
    assert_eq!(game.pawn().top_speed, 5.0);

    // The new field moves all the others along the row.
    let name = r#"field.text("name", 12),"#;
    let longer = source.replace(name, &format!(r#"field.uint("new"), {name}"#));
    fs::write(&script, longer.replace("SPEED = 5", "SPEED = 9")).unwrap();
    game.run_until("the new speed", |game| game.pawn().top_speed == 9.0);
    assert_eq!(game.pawn().name, "Zoë");
    assert_eq!(game.entities::<Marker>().len(), 1, "the match has lost its state");
    assert_eq!(game.messages::<ModReloaded>().len(), 1);
    assert_eq!(game.messages::<MatchLoaded>().len(), 2);

    fs::write(&script, source).unwrap();
    game.run_until("the old speed", |game| game.pawn().top_speed == 5.0);
}

#[test]
fn a_missing_folder_is_an_error() {
    let error = ModWatcher::new(&ENGINE, "no-such-folder").err().unwrap();
    assert!(error.to_string().starts_with("cannot watch no-such-folder: "), "{error}");
}

#[test]
fn the_examples_mod_plays() {
    let coins = concat!(env!("CARGO_MANIFEST_DIR"), "/example/coins");
    let mut game = Game::local(start(coins, "coins", 2));
    game.run_until("a coin to be taken", |game| {
        game.session().picture().is_some_and(|picture| !picture.events().is_empty())
    });
}

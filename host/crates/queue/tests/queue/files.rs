//! Catalogues, start boxes, launch files, and what variant files say to the queue.

use std::fs;

use retick_core::log::{FrameLog, Seat};
use retick_library::Library;
use retick_queue::*;
use retick_sim::{Launch, Match, MatchOptions};
use retick_testkit::queue_model::MAP_LIST;

use crate::stage::*;

#[test]
fn a_list_of_maps_is_catalogued_but_never_played() {
    let arena = LIBRARY.variant("arena").unwrap();
    let mut catalogue = Catalogue::of([arena]);
    assert_eq!(catalogue.import("maps.json", format!("\u{feff}{MAP_LIST}").as_bytes()), Ok(3));
    let tags = |name| catalogue.get(name).unwrap().tags.join(" ");
    assert_eq!(
        ["twin 1", "Twin 2", "ironplain"].map(tags),
        ["big hills hilly sea water", "flat mixed", "land metal small speed"]
    );
    let twin = catalogue.get("Twin 1").unwrap();
    assert_eq!(
        (twin.max_players, twin.playable, &twin.starts[..]),
        (64, false, &[[100.0, 20.0], [100.0, 180.0]][..])
    );
    assert!(catalogue.get("canyon").unwrap().playable);

    let mut listing = Listing::from(arena.as_ref());
    listing.maps = vec![twin.clone()];
    let mut stage = Stage::new(&[listing], |_| {});
    stage.join(1..=2, "");
    stage.poll();
    assert!(
        stage.started[0]
            .1
            .launch(arena)
            .unwrap_err()
            .to_string()
            .contains("no map `Twin 1` to play on")
    );

    for (from, to, expected) in [
        ("200, 40]", "300, 40]", "map 1, `Twin`: box 1 must"),
        ("\"max_players\": 4", "\"x\": 4", "line 5"),
    ] {
        let mut empty = Catalogue::default();
        let error = empty
            .import("maps.json", MAP_LIST.replace(from, to).as_bytes())
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("maps.json: ") && error.contains(expected) && empty.maps().is_empty(),
            "{error}"
        );
    }
}

#[test]
fn the_preferred_boxes_apply_and_otherwise_the_most_used() {
    let layout = |x: f32, boxes| Layout(vec![[x, 0.0, 1.0, 1.0]; boxes]);
    let past = [layout(1.0, 2), layout(2.0, 3), layout(1.0, 2), layout(3.0, 3)];
    assert_eq!(Layout::choose(Some(layout(9.0, 2)), past.clone(), 2), Some(layout(9.0, 2)));
    assert_eq!(Layout::choose(None, past.clone(), 2), Some(layout(1.0, 2)));
    assert_eq!(Layout::choose(Some(layout(9.0, 2)), past.clone(), 3), Some(layout(3.0, 3)));
    assert_eq!(Layout::choose(None, past, 4), None);
    assert_eq!(
        layout(1.0, 3).check([9.0; 2], "2 Teams".parse().unwrap()).unwrap_err().to_string(),
        "2 teams need 2 boxes, and there are 3"
    );
    assert!(layout(f32::NAN, 2).check([9.0; 2], TeamMode::Ffa).is_err());
}

fn read(text: &str) -> Result<Launch, String> {
    let file =
        LaunchFile::parse("match.toml", text.as_bytes()).map_err(|error| error.to_string())?;
    file.launch(LIBRARY.variant(file.variant()).unwrap()).map_err(|error| error.to_string())
}

fn formed() -> Launch {
    let variant = LIBRARY.variant("arena-teams").unwrap();
    let mut stage = Stage::new(&[variant.as_ref().into()], |_| {});
    let mut quoter = ticket(1, "map = foundry required, fill, deadline 0");
    quoter.members[0].name = "\"Zoë\" \\ [x]".into();
    stage.add(quoter);
    stage.poll();
    let mut launch = stage.started[0].1.launch(variant).unwrap();
    Layout(vec![[12.5, 0.5, 7.0, 2.5], [12.5, 17.0, 7.0, 2.5]]).apply(&mut launch);
    launch.host = Some(Seat(0));
    launch.seed = u64::MAX;
    launch
}

#[test]
fn a_launch_file_gives_the_same_match_with_each_team_in_its_box() {
    let launch = read(&LaunchFile::write(&formed())).unwrap();
    assert_eq!(launch, formed());
    let mut game =
        Match::new(&ENGINE, &launch, LIBRARY.content(), MatchOptions::default()).unwrap();
    game.step(&FrameLog::default()).unwrap();
    let fighters = game
        .column("owner")
        .unwrap()
        .rows()
        .filter_map(|(entity, _)| game.column("position")?.get(entity));
    let depths: Vec<_> =
        fighters.map(|position| position.point("at").unwrap()[1].round()).collect();
    assert_eq!(
        depths.iter().map(|y| (*y <= 3.0, *y >= 17.0)).collect::<Vec<_>>(),
        [(true, false), (true, false), (false, true), (false, true)]
    );

    let by_hand =
        read("Variant = \"Arena\"\r\n[[seat]]\r\nname = \"Ada\"\r\n[[seat]]\r\ncomputer = true")
            .unwrap();
    assert_eq!((by_hand.teams(), by_hand.players[1].name.as_str()), (2, "Bot 2"));
}

#[test]
fn a_mistake_in_a_launch_file_is_shown_on_its_line() {
    let launch = formed();
    let text = LaunchFile::write(&formed());
    for (from, to, expected) in [
        ("version = 1", "version = 2\nnovelty = true", ":1: the file is of version 2"),
        ("version = 1", "version = 'one'", ":1: invalid type"),
        ("foundry", "Twin 1", ":3: there is no playable map"),
        ("\"18446744073709551615\"", "-1", ":4: the seed is"),
        ("host = 0", "host = 1", ":5: the host must be the seat of a person"),
        ("17.0", "19.0", ":6: box 2 must"),
        (", [12.5, 17.0, 7.0, 2.5]", "", ":6: 2 teams need 2 boxes"),
        (
            &launch.scripts[0].hash.to_string(),
            &"0".repeat(64),
            ":12: `arena` is now another version",
        ),
        ("team = 0", "team = 1", "the seats make `1v3`"),
        ("team = 0", "team = 4000000000", "teams are counted from 0"),
    ] {
        let error = read(&text.replacen(from, to, 1)).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_admin_defines_line_ups_extras_and_a_rating_window_in_toml() {
    let define = |text: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("own.toml"), format!("script = \"arena\"\n{text}")).unwrap();
        let library = Library::load(&ENGINE, &[folder.path()]).unwrap();
        library
            .variant("own")
            .map(|variant| Listing::from(variant.as_ref()))
            .map_err(|error| error.to_string())
    };
    let _compiled = LIBRARY.variant("arena");
    let text = "ranked = true\nextras = [\"Night\"]\nrating-window = { start = 5, per-minute = 2 }\n\
                parameters.arena.line-ups = \"2v2v2, teams 5, FFA 3-4\"";
    let listing = define(text).unwrap();
    let teams: Vec<_> = listing.line_ups.iter().map(|line_up| line_up.teams.clone()).collect();
    assert_eq!(teams, [vec![2, 2, 2], vec![3, 2], vec![1; 3], vec![1; 4]]);
    assert_eq!(listing.all_extras().collect::<Vec<_>>(), ["night", "ranked"]);
    assert_eq!(listing.rating_window, Some(RatingWindow { start: 5.0, per_minute: 2.0 }));
    for (text, expected) in [
        ("parameters.arena.line-ups = \"3x3\"", "`3x3` is not a line-up"),
        ("extras = [\"a, b\"]", ":2: a variant has at most 16 extras"),
        ("rating_window = { start = nan }", ":2: a rating window's numbers"),
    ] {
        assert!(define(text).unwrap_err().contains(expected), "{text}");
    }
}

//! What becomes of a map that loads.

use retick::{Launch, Rect};
use retick_testkit::fixtures::{ENGINE, Folder, YARD, assert_contains, idle};
use serde_json::{Value, json};

use crate::{TMJ, TMX, court, edited, with_data, zstd_data};

fn launch(folder: &Folder) -> Launch {
    let library = folder.library(&ENGINE);
    let variant = library.variant("test").unwrap_or_else(|error| panic!("{error}"));
    variant.launch_for(2, 1).unwrap()
}

fn picture(folder: &Folder) -> Value {
    let launch = launch(folder);
    let asset = launch.assets.iter().find(|asset| asset.name == "_map.tiles").unwrap();
    serde_json::from_slice(folder.library(&ENGINE).content().get(asset.hash).unwrap()).unwrap()
}

#[test]
fn tiles_and_objects_become_walls_starts_and_markers() {
    let mut game = court("tmx", TMX).start();
    assert!(idle(&mut game, 5).iter().all(|report| report.faults.is_empty()));
    let map = game.map();
    assert_eq!(map.title, "Café & court");
    assert_eq!(map.size, [6.0, 4.0]);
    assert_eq!(map.tags, ["small", "land"]);
    assert_eq!(map.max_players, 2);
    let walls = [
        Rect { min: [2.0, 1.0], max: [4.0, 3.0] },
        Rect { min: [5.0, 3.0], max: [6.0, 4.0] },
        Rect { min: [0.0, 3.0], max: [2.0, 4.0] },
        Rect { min: [2.0, 0.0], max: [3.0, 0.5] },
    ];
    assert_eq!(map.walls, walls);
    assert_eq!(map.starts, [[0.5, 0.5], [5.5, 0.5], [4.5, 2.5]]);
    assert_eq!(map.start_boxes, [Rect { min: [0.0, 0.0], max: [1.0, 2.0] }]);
    assert_eq!(map.markers["pickup"], [[3.5, 3.5]]);
}

#[test]
fn every_way_to_save_a_map_gives_the_same_launch() {
    let expected = launch(&court("tmx", TMX));
    assert_eq!(launch(&court("tmj", TMJ)), expected);

    let csv = TMX.split("csv\">").nth(1).unwrap().split('<').next().unwrap();
    let cells: Vec<u32> = csv.split(',').map(|cell| cell.trim().parse().unwrap()).collect();
    let bytes: Vec<u8> = cells.iter().flat_map(|cell| cell.to_le_bytes()).collect();
    let elements: String = cells.iter().map(|cell| format!("<tile gid=\"{cell}\"/>")).collect();
    for text in [
        zstd_data(&bytes),
        with_data(&format!("<data encoding=\"base64\">{}", data_encoding::BASE64.encode(&bytes))),
        with_data(&format!("<data>{elements}")),
        format!("\u{feff}{}", TMX.replace('\n', "\r\n")),
        edited(TMX, "../tilesets/stones.tsx", "C:\\Art\\Stones.TSX"),
        edited(TMX, "type=\"wall\"", "class=\"Wall\""),
    ] {
        assert_eq!(launch(&court("tmx", &text)), expected, "{text}");
    }
}

#[test]
fn pages_get_the_visible_layers_with_their_flips_and_what_groups_add() {
    let picture = picture(&court("tmx", TMX));
    assert_eq!(picture["sheets"], json!([{ "name": "_map.0.png", "size": [32, 16] }]));
    let [ground, things, sign] = &picture["layers"].as_array().unwrap()[..] else { panic!() };
    assert_eq!([0, 7, 8, 13].map(|cell| &ground["cells"][cell]), [8, 12, 16, 9]);
    assert_eq!(things["opacity"], 0.25);
    assert_eq!(things["offset"], json!([8.0, 0.0]));
    assert_eq!(things["stamps"][0]["area"], json!([0.0, -16.0, 16.0, 16.0]));
    assert_eq!(sign["offset"], json!([64.0, 16.0]));
}

#[test]
fn an_image_layer_needs_no_size_in_json() {
    let older = edited(TMJ, ", \"imagewidth\": 32, \"imageheight\": 16", "");
    assert_eq!(picture(&court("tmj", older))["pieces"][2]["source"], json!([0.0, 0.0, 0.0, 0.0]));
}

#[test]
fn a_map_in_toml_is_preferred_to_one_from_tiled_beside_it() {
    let folder = court("tmx", TMX).with("maps/court.toml", YARD);
    assert_eq!(folder.start().map().size, [20.0, 10.0]);
}

#[test]
fn stray_files_are_no_problem_until_something_uses_them() {
    let folder = court("tmx", TMX)
        .with("assets/a/License.txt", "one")
        .with("assets/b/License.txt", "another")
        .with("assets/Read me (2).txt", "")
        .with("maps/Preview (1).png", "")
        .with("maps/arena-fighter.svg", "not the built-in image")
        .with("maps/draft.tmx", "<map");
    assert_eq!(folder.library(&ENGINE).problems(), []);
    assert_eq!(launch(&folder), launch(&court("tmx", TMX)));

    let reader = "local rt = require('retick')\n\
        function rules(rules) rules:assets(rt.view.Asset('license.txt')) end";
    let folder = folder
        .with("reader.lua", reader)
        .with("test.toml", "script = 'arena'\nabilities = ['reader']");
    assert_contains(&folder.error(), "License.txt has the same name; rename one");
    assert_eq!(folder.library(&ENGINE).problems().len(), 1);
}

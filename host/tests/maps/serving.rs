//! Tiled maps in packs, in uploads, and in a server's folder.

use std::fs;

use retick_testkit::fixtures::{ENGINE, Folder, assert_contains};
use retick_testkit::server::{printed, retick, until};
use retick_testkit::watched_server::{WatchedServer, probe};

use crate::{PARTS, TILESET, TMJ, TMX, VARIANT, court, edited};

fn pack(project: &Folder) -> (i32, String) {
    printed(&retick(project.path()).args(["--log", "off", "pack", "--no-build"]).output().unwrap())
}

#[test]
fn a_pack_has_what_its_maps_use_and_no_strays() {
    let project = court("tmj", TMJ)
        .with(
            "retick.toml",
            "[project]\nname = 'probe'\nlanguage = 'c'\nversion = '1'\nlicence = 'MIT'",
        )
        .with("probe.wasm", probe("packed"))
        .with("variants/courtly.toml", VARIANT)
        .with("assets/a/License.txt", "one")
        .with("assets/b/License.txt", "another")
        .with("maps/Preview (1).png", "")
        .with("maps/draft.tmx", "<map");
    let (status, text) = pack(&project);
    assert_eq!(status, 0, "{text}");
    let files = "(maps/court.tmj, maps/yard.toml, probe.wasm, tilesets/pickup.tj, \
        tilesets/stones.png, tilesets/stones.tsj, variants/courtly.toml)";
    assert_contains(&text, files);

    let bytes = fs::read(project.path().join("target/probe.rtpack")).unwrap();
    let installed = Folder::new(&[], VARIANT).with("probe.rtpack", bytes);
    assert_eq!(installed.start().launch(), project.start().launch());
    assert_eq!(installed.library(&ENGINE).problems(), []);

    let (status, text) = pack(&project.with("tilesets/stones.png", "no image"));
    assert_ne!(status, 0);
    assert_contains(&text, "stones.png: this is not a PNG");
}

#[test]
fn an_uploaded_map_may_come_before_its_tileset_and_outlives_a_restart() {
    let server = WatchedServer::start(&[]);
    let refusal = server.upload("court.tmx", edited(TMX, "orthogonal", "hexagonal")).unwrap_err();
    assert_contains(&refusal, "court.tmx:2: the map is hexagonal");
    server.upload("court.tmx", TMX).unwrap();
    assert_contains(&server.upload("courtly.toml", VARIANT).unwrap_err(), "it needs `stones.tsx`");
    for (path, bytes) in PARTS {
        server.upload(path, bytes).unwrap();
    }
    server.upload("courtly.toml", VARIANT).unwrap();
    server.upload("court.tmj", TMJ).unwrap();

    let server = WatchedServer::run(server.kill());
    assert_eq!(server.variant("courtly")["maps"][0], "court");
    server.order(&["revert", "court.tmj"]);
    server.await_use("map/court", TMX);
}

#[test]
fn a_changed_tileset_is_taken_unless_it_breaks_a_map_in_use() {
    let mut files = PARTS.to_vec();
    files.extend([("maps/court.tmx", TMX.as_bytes()), ("courtly.toml", VARIANT.as_bytes())]);
    let server = WatchedServer::start(&files);
    let without_walls = edited(TILESET, "wall", "rock");
    server.put("tilesets/stones.tsx", &without_walls);
    server.await_use("tileset/stones.tsx", without_walls);

    server.put("tilesets/stones.tsx", edited(TILESET, "stones.png", "later.png"));
    assert_contains(&server.await_refusal("tileset/stones.tsx"), "it needs `later.png`");
    server.put("tilesets/later.png", crate::IMAGE);
    until("it is taken", || server.file("tileset/stones.tsx")["refused"].is_null().then_some(()));
}

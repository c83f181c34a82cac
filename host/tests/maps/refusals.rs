//! Maps that cannot be used, and maps that would harm the host.

use retick_testkit::fixtures::{ENGINE, assert_contains};

use crate::{TEMPLATE, TILESET, TMJ, TMX, court, edited, with_data, zstd_data};

#[track_caller]
fn assert_refused(extension: &str, map: &str, expected: &str) {
    assert_contains(&court(extension, map).error(), expected);
}

#[test]
fn what_is_not_supported_is_named_with_its_place() {
    let wall = "width=\"16\" height=\"8\"/>";
    for (from, to, expected) in [
        ("infinite=\"0\"", "infinite=\"1\"", "court.tmx:2: the map is infinite; untick"),
        ("orthogonal", "isometric", "court.tmx:2: the map is isometric, and only orthogonal"),
        (wall, "width=\"1\" height=\"1\" rotation=\"30\"/>", "object 4 is a wall, so it cannot be"),
        (wall, "><polygon points=\"0,0 1,1 1,0\"/></object>", "object 4 is a wall, so it must be"),
        (wall, "/>", "object 4 is a wall, and needs a width and a height"),
        ("x=\"24\"", "x=\"2400\"", "court.tmx: object 4 is off the map"),
        ("x=\"24\"", "x=\"NaN\"", "court.tmx:25: object 4 has `NaN` as its `x`"),
        ("x=\"64\" y=\"40\"", "x=\"40\" y=\"40\"", "object 3 is a start inside a wall"),
        ("id=\"3\" x", "id=\"3\" type=\"marker\" x", "object 3 is a marker, and needs a name"),
        ("name=\"starts\"", "name=\"people\"", "add objects of the class `start`"),
        ("value=\"2\"", "value=\"9\"", "`max_players` is `9`, and must be from 1 to the 3 starts"),
        ("tilewidth=\"16\"", "tilewidth=\"0\"", "the map has `0` as its `tilewidth`"),
        ("2147483649", "7", "the layer `ground` uses tile 6 of the tileset `stones`, which has"),
        ("stones.tsx", "rocks.tsx", "it needs `rocks.tsx`, which is in no folder named `maps`"),
        ("stones.png", "stones.bmp", "uses `stones.bmp`, which is no PNG"),
        ("stones.png", "stones (1).png", "it needs `stones-(1).png`, whose name may have only"),
        ("stones.tsx", "pickup.tx", "pickup.tx:2: this is no tileset of Tiled's"),
        ("</group>", "", "court.tmx:33: this is not well-formed XML"),
    ] {
        assert_refused("tmx", &edited(TMX, from, to), expected);
    }
    for (from, to, expected) in [
        ("\"infinite\": false", "\"infinite\": true", "court.tmj: the map is infinite"),
        (
            "\"point\": true",
            "\"polygon\": [], \"class\": \"wall\"",
            "object 1 is a wall, so it must",
        ),
        ("\"width\": 6,", "\"width\": 6", "court.tmj:3: this is not well-formed JSON"),
    ] {
        assert_refused("tmj", &edited(TMJ, from, to), expected);
    }
}

#[test]
fn a_layer_must_have_as_many_tiles_as_it_says() {
    let short = with_data("<data encoding=\"csv\">1,1");
    assert_refused("tmx", &short, "court.tmx:9: the layer `ground` has data for only 2 of its 24");
    assert_refused("tmx", &zstd_data(&vec![0; 200 << 20]), "has data for more than its 24 tiles");
    let damaged = with_data("<data encoding=\"base64\" compression=\"gzip\">AAAA");
    assert_refused("tmx", &damaged, "the layer `ground` has damaged data");
    let huge =
        edited(TMX, "ground\" width=\"6\" height=\"4", "ground\" width=\"4096\" height=\"4096");
    assert_refused("tmx", &huge, "past the limit of 1048576 cells in its tile layers");
}

#[test]
fn a_tileset_cannot_claim_any_number_of_tiles() {
    let tileset = edited(TILESET, "tilecount=\"2\"", "tilecount=\"4000000000\"");
    let error = court("tmx", TMX).with("tilesets/stones.tsx", tileset).error();
    assert_contains(
        &error,
        "stones.tsx:2: the tileset `stones` has `4000000000` as its `tilecount`",
    );
}

#[test]
fn groups_cannot_nest_without_end() {
    let xml = edited(TMX, "<group", &format!("{}<group", "<group>".repeat(50_000)));
    assert_refused("tmx", &xml, "it is nested more than 32 deep");
    for (depth, expected) in [(40, "it is nested more than 32 deep"), (50_000, "recursion limit")] {
        let opening = "{\"type\": \"group\", \"layers\": [".repeat(depth);
        assert_refused("tmj", &(opening + &"]}".repeat(depth)), expected);
    }
}

#[test]
fn templates_and_tilesets_cannot_refer_to_each_other_in_a_circle() {
    let template = edited(TEMPLATE, "<object ", "<object template=\"pickup.tx\" ");
    let error = court("tmx", TMX).with("maps/pickup.tx", template).error();
    assert_contains(
        &error,
        "pickup.tx:4: the object `pickup` of a template cannot have a template",
    );

    // A tile's collision shapes are not used, so the way back through them is never taken.
    let shapes = "><objectgroup><object template=\"pickup.tx\"/></objectgroup></tile>";
    let tileset = edited(TILESET, "type=\"wall\"/>", shapes);
    court("tmx", TMX).with("tilesets/stones.tsx", tileset).start();
}

#[test]
fn many_small_files_cannot_unpack_to_any_size() {
    let tileset = edited(TILESET, "tilecount=\"2\"", "tilecount=\"65536\"");
    let mut folder = court("tmx", TMX).with("tilesets/stones.tsx", tileset);
    for copy in 0..64 {
        // These fail early, after they have been counted.
        folder = folder.with(&format!("maps/a{copy}.tmx"), edited(TMX, "pickup.tx", "none.tx"));
    }
    assert_contains(&folder.error(), "the Tiled maps together unpack to more than the limit");
}

#[test]
fn a_map_that_is_cut_short_anywhere_is_an_error_and_no_panic() {
    for (extension, text) in [("tmx", TMX), ("tmj", TMJ)] {
        let cuts = (0..text.len() - 3).step_by(7);
        let folder = cuts.clone().fold(court(extension, text), |folder, cut| {
            folder.with(&format!("maps/cut-{cut}.{extension}"), &text.as_bytes()[..cut])
        });
        let library = folder.library(&ENGINE);
        for cut in cuts {
            assert!(library.map_parts(&format!("cut-{cut}")).is_err(), "{cut}");
        }
    }
}

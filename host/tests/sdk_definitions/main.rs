//! Generates each SDK's copy of `guest-sdk/definitions.toml`, and checks that those copies are
//! current. With `RETICK_WRITE_TYPES=1` it writes them.

mod c;
mod docs;
mod javascript;
mod lua;
mod model;
mod python;
mod rust;

use std::fs;
use std::path::Path;

use model::Definitions;

#[test]
fn every_sdk_has_the_definitions() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let read =
        |path: &str| fs::read_to_string(root.join(path)).unwrap_or_default().replace("\r\n", "\n");
    let Definitions { common, physics, view } =
        toml::from_str(&read("guest-sdk/definitions.toml")).unwrap();
    let sdk_page = "docs/modders/reference/sdk.md";
    let drawing_page = "docs/modders/reference/drawing.md";
    let physics_page = "docs/modders/physics.md";
    let files = [
        ("guest-sdk/src/common.rs", rust::module(&common)),
        ("guest-sdk/src/physics.rs", rust::module(&physics)),
        ("guest-sdk/src/view/rows.rs", rust::module(&view)),
        ("guest-sdk/c/retick/common.h", c::header(&common)),
        ("guest-sdk/c/retick/common.c", c::controls(&common)),
        ("guest-sdk/c/retick/physics.h", c::header(&physics)),
        ("guest-sdk/c/retick/view_rows.h", c::header(&view)),
        ("guest-sdk/js/common.js", javascript::module(&common)),
        ("guest-sdk/js/physics.js", javascript::module(&physics)),
        ("guest-sdk/js/view-rows.js", javascript::module(&view)),
        ("guest-sdk/lua/retick/common.lua", lua::module("common", &common)),
        ("guest-sdk/lua/retick/physics.lua", lua::module("physics", &physics)),
        ("guest-sdk/lua/retick/view_rows.lua", lua::module("view_rows", &view)),
        ("guest-sdk/python/retick/_common.py", python::module(&common)),
        ("guest-sdk/python/retick/physics.py", python::module(&physics)),
        ("guest-sdk/python/retick/_view_rows.py", python::module(&view)),
        (sdk_page, docs::with_tables(&read(sdk_page), &[docs::whole(&common)])),
        (physics_page, docs::with_tables(&read(physics_page), &[docs::whole(&physics)])),
        (drawing_page, docs::with_tables(&read(drawing_page), &docs::view(&view))),
    ];

    for (path, text) in files {
        if std::env::var_os("RETICK_WRITE_TYPES").is_some() && read(path) != text {
            fs::write(root.join(path), &text).unwrap();
        }
        assert!(read(path) == text, "{path} is stale: run this test with RETICK_WRITE_TYPES=1");
    }
}

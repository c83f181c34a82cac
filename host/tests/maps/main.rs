//! Maps from Tiled, and the files that lie beside them.

mod loading;
mod refusals;
mod serving;

use retick_testkit::fixtures::Folder;

const TMX: &str = include_str!("samples/court.tmx");
const TMJ: &str = include_str!("samples/court.tmj");
const TILESET: &str = include_str!("samples/stones.tsx");
const TEMPLATE: &str = include_str!("samples/pickup.tx");
const IMAGE: &[u8] = include_bytes!("samples/stones.png");
const VARIANT: &str = "script = 'arena'\nmaps = ['court']\nplayers = [2]";

/// What the two maps are made of.
const PARTS: [(&str, &[u8]); 5] = [
    ("tilesets/stones.png", IMAGE),
    ("tilesets/stones.tsx", TILESET.as_bytes()),
    ("tilesets/stones.tsj", include_bytes!("samples/stones.tsj")),
    ("maps/pickup.tx", TEMPLATE.as_bytes()),
    ("maps/pickup.tj", include_bytes!("samples/pickup.tj")),
];

/// A folder whose variant `test` is played on this map.
fn court(extension: &str, map: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new(&[], VARIANT).with(&format!("maps/court.{extension}"), map);
    PARTS.iter().fold(folder, |folder, (path, bytes)| folder.with(path, bytes))
}

#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "there is no `{from}`");
    text.replacen(from, to, 1)
}

/// The map in XML, with other data for its first layer.
fn with_data(data: &str) -> String {
    let start = TMX.find("<data").unwrap();
    let end = TMX.find("</data>").unwrap();
    format!("{}{data}{}", &TMX[..start], &TMX[end..])
}

fn zstd_data(bytes: &[u8]) -> String {
    let packed = data_encoding::BASE64.encode(&zstd::encode_all(bytes, 1).unwrap());
    with_data(&format!("<data encoding=\"base64\" compression=\"zstd\">{packed}"))
}

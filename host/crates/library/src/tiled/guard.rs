//! What the crate may be given. It trusts its input, so it gets only the elements that we use, and
//! only after their numbers have been checked.

use std::fmt::Write;

use super::element::Element;
use super::{Problem, cells, part_name};

/// The limits of one map, with its tilesets and templates.
const MAX_SIDE_TILES: usize = 4096;
const MAX_CELLS: usize = 1 << 20;
const MAX_TILESETS: usize = 64;
/// The crate allocates for each tile that a tileset claims to have.
const MAX_TILES: usize = 1 << 16;
const MAX_OBJECTS: usize = 16_384;
const MAX_SIDE_PX: u32 = 16_384;
/// The crate copies a template's texts into each object that uses it.
const MAX_TEXT_BYTES: usize = 1024;
const MAX_COORDINATE: f64 = 1e8;
/// A tileset's tile takes about as long to load as so many bytes of a file.
const WORK_FOR_TILE: usize = 32;

const LAYERS: [&str; 4] = ["layer", "objectgroup", "imagelayer", "group"];
const SHAPES: [&str; 6] = ["ellipse", "capsule", "point", "polygon", "polyline", "text"];
const MAP_PROPERTIES: [&str; 3] = ["title", "tags", "max-players"];
const FRACTIONAL: [&str; 8] =
    ["x", "y", "width", "height", "rotation", "offsetx", "offsety", "opacity"];
/// The other attributes that we use.
const ATTRIBUTES: &str = "backgroundcolor class columns draworder firstgid gid id margin name \
    objectalignment orientation repeatx repeaty source spacing template tilecount tileheight \
    tilerendersize tilewidth type value visible";

pub struct Guard<'a> {
    work_left: &'a mut usize,
    cells: usize,
    tilesets: usize,
    tiles: usize,
    objects: usize,
}

/// A file that the crate can take.
pub struct Checked {
    pub root: Element,
    /// The name of each file that it refers to, with the tag that its root must have.
    pub references: Vec<(String, &'static str)>,
}

impl<'a> Guard<'a> {
    pub fn new(work_left: &'a mut usize) -> Self {
        Self { work_left, cells: 0, tilesets: 0, tiles: 0, objects: 0 }
    }

    /// Counts work against the limit for the whole library.
    pub fn spend(&mut self, work: usize) -> Result<(), Problem> {
        let why = "the Tiled maps together unpack to more than the limit of 128 MiB";
        *self.work_left = self.work_left.checked_sub(work).ok_or_else(|| Problem::new(why))?;
        Ok(())
    }

    pub fn check(&mut self, mut root: Element, tag: &str) -> Result<Checked, Problem> {
        if root.tag != tag {
            let why = format!("this is no {tag} of Tiled's, but a `{}`", root.tag);
            return Err(Problem { line: root.line, why });
        }
        let mut references = Vec::new();
        self.visit(&mut root, tag, &mut references)?;
        Ok(Checked { root, references })
    }

    /// `file` is the tag of the root.
    fn visit(
        &mut self,
        element: &mut Element,
        file: &str,
        references: &mut Vec<(String, &'static str)>,
    ) -> Result<(), Problem> {
        let tag = element.tag.clone();
        if tag == "map" {
            check_map(element)?;
        }
        if tag == "property" {
            plain_property(element);
        }
        check_attributes(element)?;
        element.children.retain(|child| is_used(&tag, child));
        // The crate would load a file again for each way of writing its path.
        for name in ["source", "template"] {
            if let Some(path) = element.attributes.get_mut(name) {
                *path = part_name(path);
            }
        }
        if tag == "tileset" && file == "map" {
            count(&mut self.tilesets, 1, MAX_TILESETS, "tilesets", element)?;
        }
        match (tag.as_str(), element.get("source"), element.get("template")) {
            ("tileset", Some(_), _) if file == "tileset" => {
                return Err(element.problem("refers to another tileset"));
            }
            ("tileset", Some(source), _) => {
                references.push((source.into(), "tileset"));
                // With any of its own, the crate would take it for an embedded tileset.
                element.attributes.retain(|name, _| name == "firstgid" || name == "source");
                element.children.clear();
            }
            ("tileset", None, _) => self.check_tileset(element)?,
            ("object", _, Some(_)) if file == "template" => {
                return Err(element.problem("of a template cannot have a template itself"));
            }
            ("object", _, template) => {
                count(&mut self.objects, 1, MAX_OBJECTS, "objects", element)?;
                references.extend(template.map(|source| (source.into(), "template")));
            }
            ("layer", ..) => return self.check_layer(element),
            ("image", None, _) => return Err(element.problem("is embedded; save it as a file")),
            ("image", ..) => {
                element.number("width", 0, MAX_SIDE_PX)?;
                element.number("height", 0, MAX_SIDE_PX)?;
            }
            // No use is made of the points, but the crate needs one.
            ("polygon" | "polyline", ..) => element.set("points", "0,0"),
            _ => {}
        }
        element.text.clear();
        for child in &mut element.children {
            self.visit(child, file, references)?;
        }
        Ok(())
    }

    fn check_tileset(&mut self, tileset: &Element) -> Result<(), Problem> {
        let listed = tileset.children.iter().filter(|child| child.tag == "tile").count();
        let tiles = tileset.number("tilecount", 0, MAX_TILES)?.max(listed);
        count(&mut self.tiles, tiles, MAX_TILES, "tiles in its tilesets", tileset)?;
        tileset.number("tilewidth", 1, MAX_SIDE_PX)?;
        tileset.number("tileheight", 1, MAX_SIDE_PX)?;
        // Without this, the crate works it out by a subtraction that can overflow.
        tileset.number("columns", 0, MAX_TILES)?;
        for name in ["margin", "spacing"].into_iter().filter(|name| tileset.get(name).is_some()) {
            tileset.number(name, 0, MAX_SIDE_PX)?;
        }
        self.spend(tiles * WORK_FOR_TILE)
    }

    /// Leaves the layer with its data as plain CSV.
    fn check_layer(&mut self, layer: &mut Element) -> Result<(), Problem> {
        let width = layer.number("width", 1, MAX_SIDE_TILES)?;
        let expected = width * layer.number("height", 1, MAX_SIDE_TILES)?;
        count(&mut self.cells, expected, MAX_CELLS, "cells in its tile layers", layer)?;
        self.spend(4 * expected)?;
        let packed = layer.children.first().ok_or_else(|| layer.problem("has no data"))?;
        let cells = cells::unpack(packed, expected).map_err(|why| layer.problem(why))?;
        let mut data = Element::new("data");
        data.set("encoding", "csv");
        for cell in cells {
            // Writing to a string cannot fail.
            let _ = write!(data.text, "{cell},");
        }
        data.text.pop();
        layer.text.clear();
        layer.children = vec![data];
        Ok(())
    }
}

fn check_map(map: &Element) -> Result<(), Problem> {
    if map.get("infinite") == Some("1") {
        return Err(map.problem("is infinite; untick Infinite in its properties"));
    }
    if let Some(other) = map.get("orientation").filter(|kind| *kind != "orthogonal") {
        return Err(map.problem(format_args!("is {other}, and only orthogonal maps can be used")));
    }
    for (tiles, pixels) in [("width", "tilewidth"), ("height", "tileheight")] {
        map.number(tiles, 1, MAX_SIDE_TILES)?;
        map.number(pixels, 1, MAX_SIDE_PX)?;
    }
    Ok(())
}

fn check_attributes(element: &mut Element) -> Result<(), Problem> {
    element.attributes.retain(|name, value| {
        let is_known = ATTRIBUTES.split(' ').any(|known| known == name);
        (is_known || FRACTIONAL.contains(&name.as_str())) && (!value.is_empty() || name == "value")
    });
    // Tiled 1.9 wrote `class` for `type`, and the crate would prefer a template's `type` to it.
    if let Some(class) = element.attributes.remove("class") {
        element.set("type", class);
    }
    for (name, value) in &element.attributes {
        if value.len() > MAX_TEXT_BYTES {
            let why = format!("has a `{name}` of more than {MAX_TEXT_BYTES} bytes");
            return Err(Problem { line: element.line, why: format!("a `{}` {why}", element.tag) });
        }
    }
    for name in FRACTIONAL.into_iter().filter(|name| element.get(name).is_some()) {
        element.number(name, -MAX_COORDINATE, MAX_COORDINATE)?;
    }
    if element.tag == "map" {
        // The crate requires it, and makes no use of it.
        element.set("version", "1.10");
    }
    Ok(())
}

/// Makes a property a string, whatever type it was given in the editor.
fn plain_property(property: &mut Element) {
    let value = property.get("value").unwrap_or(&property.text).to_owned();
    let name = super::layers::plain_name(property.get("name").unwrap_or_default());
    property.attributes.clear();
    property.set("name", name);
    property.set("value", value);
}

fn is_used(parent: &str, child: &Element) -> bool {
    let tag = child.tag.as_str();
    match parent {
        "map" => LAYERS.contains(&tag) || tag == "tileset" || tag == "properties",
        "group" => LAYERS.contains(&tag),
        "layer" => tag == "data",
        "objectgroup" => tag == "object",
        "object" => SHAPES.contains(&tag),
        // Tiled writes an image layer that has no image yet with an empty source.
        "imagelayer" | "tile" => tag == "image" && child.get("source") != Some(""),
        "tileset" => ["image", "tile", "tileoffset"].contains(&tag),
        "template" => tag == "tileset" || tag == "object",
        "properties" => {
            let name = super::layers::plain_name(child.get("name").unwrap_or_default());
            tag == "property" && MAP_PROPERTIES.contains(&name.as_str())
        }
        _ => false,
    }
}

fn count(
    total: &mut usize,
    more: usize,
    most: usize,
    what: &str,
    element: &Element,
) -> Result<(), Problem> {
    *total += more;
    if *total > most {
        return Err(element.problem(format_args!("takes the map past the limit of {most} {what}")));
    }
    Ok(())
}

//! What a Tiled map looks like, as the JSON that the page's `draw/tiles.js` paints. All lengths are
//! Tiled's pixels.

use std::collections::HashMap;
use std::sync::Arc;

use retick_sim::MAP_ASSET_PREFIX;
use serde::Serialize;
use tiled::{
    DrawOrder, Image, ImageLayer, LayerType, Map, ObjectLayer, TileLayer, TileRenderSize, Tileset,
};

use super::Problem;
use super::layers::{self, FlatLayer};
use crate::files::IMAGE_EXTENSIONS;

const MAX_SHEETS: usize = 256;
/// The most copies of images that repeat, in all layers together.
const MAX_REPEATS: f32 = 16_384.0;

/// Left, top, width and height.
type Area = [f32; 4];

#[derive(Default, Serialize)]
pub struct Picture {
    /// In tiles.
    size: [u32; 2],
    tile: [u32; 2],
    background: Option<String>,
    sheets: Vec<Sheet>,
    pieces: Vec<Piece>,
    layers: Vec<Layer>,
    /// The index of each piece that is a tile, by its tileset's address and its id.
    #[serde(skip)]
    known_tiles: HashMap<(*const Tileset, u32), usize>,
    #[serde(skip)]
    repeats: f32,
}

/// An image.
#[derive(Serialize)]
pub struct Sheet {
    /// The name of its asset.
    pub name: String,
    /// 0 by 0 if the map does not say. A piece of it is then the whole image.
    size: [i32; 2],
    /// The name of its file.
    #[serde(skip)]
    pub source: String,
}

/// A part of an image.
#[derive(Serialize)]
struct Piece {
    sheet: usize,
    source: Area,
    /// Where it goes, from the bottom left corner of a cell.
    area: Area,
}

#[derive(Default, Serialize)]
struct Layer {
    opacity: f32,
    offset: [f32; 2],
    columns: usize,
    /// Row by row: 0 for an empty cell, or else a [`code`].
    cells: Vec<usize>,
    stamps: Vec<Stamp>,
}

/// A piece that lies anywhere.
#[derive(Serialize)]
struct Stamp {
    code: usize,
    /// The point that it turns about, and that its area is measured from.
    at: [f32; 2],
    area: Area,
    degrees: f32,
    opacity: f32,
}

pub fn draw(map: &Map, layers: &[FlatLayer<'_>]) -> Result<Picture, Problem> {
    let css = |it: tiled::Color| {
        format!("#{:02x}{:02x}{:02x}{:02x}", it.red, it.green, it.blue, it.alpha)
    };
    let mut picture = Picture {
        size: [map.width, map.height],
        tile: [map.tile_width, map.tile_height],
        background: map.background_color.map(css),
        ..Picture::default()
    };
    for flat in layers.iter().filter(|layer| layer.opacity > 0.0) {
        let mut layer = Layer { opacity: flat.opacity, offset: flat.offset, ..Layer::default() };
        let drawn = match &flat.content {
            LayerType::Tiles(tiles) => picture.add_tiles(tiles, &mut layer),
            LayerType::Objects(objects) => picture.add_objects(objects, &mut layer),
            LayerType::Image(image) => picture.add_image(image, &mut layer),
            LayerType::Group(_) => Ok(()),
        };
        drawn.map_err(|why| Problem::new(format_args!("the layer `{}` {why}", flat.name)))?;
        if !layer.cells.is_empty() || !layer.stamps.is_empty() {
            picture.layers.push(layer);
        }
    }
    Ok(picture)
}

/// A piece's index plus one, and then three bits for its flips.
fn code(piece: usize, flip_x: bool, flip_y: bool, flip_diagonal: bool) -> usize {
    (piece + 1) << 3
        | usize::from(flip_x) << 2
        | usize::from(flip_y) << 1
        | usize::from(flip_diagonal)
}

impl Picture {
    pub fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    pub fn to_asset(&self) -> (String, Arc<[u8]>) {
        let json = serde_json::to_vec(self).expect("it has only lists, numbers and strings");
        (format!("{MAP_ASSET_PREFIX}tiles"), json.into())
    }

    fn add_tiles(&mut self, tiles: &TileLayer<'_>, layer: &mut Layer) -> Result<(), String> {
        layer.columns = layers::extent(tiles)[0];
        for cell in layers::cells(tiles) {
            let Some(tile) = cell else {
                layer.cells.push(0);
                continue;
            };
            let piece = self.piece(tile.get_tileset(), tile.id())?;
            layer.cells.push(code(piece, tile.flip_h, tile.flip_v, tile.flip_d));
        }
        Ok(())
    }

    fn add_objects(&mut self, objects: &ObjectLayer<'_>, layer: &mut Layer) -> Result<(), String> {
        for object in objects.objects().filter(|object| object.visible) {
            let Some(tile) = object.get_tile() else { continue };
            let tileset = tile.get_tileset();
            let piece = self.piece(tileset, tile.id())?;
            let mut area = layers::area(&object);
            area[0] += tileset.offset_x as f32;
            area[1] += tileset.offset_y as f32;
            layer.stamps.push(Stamp {
                code: code(piece, tile.flip_h, tile.flip_v, tile.flip_d),
                at: [object.x, object.y],
                area,
                degrees: object.rotation,
                opacity: object.opacity.clamp(0.0, 1.0),
            });
        }
        if objects.draw_order == DrawOrder::TopDown {
            layer.stamps.sort_by(|a, b| a.at[1].total_cmp(&b.at[1]));
        }
        Ok(())
    }

    fn add_image(&mut self, source: &ImageLayer<'_>, layer: &mut Layer) -> Result<(), String> {
        let Some(image) = &source.image else { return Ok(()) };
        let size = [image.width as f32, image.height as f32];
        let area = [0.0, 0.0, size[0], size[1]];
        let sheet = self.sheet(image)?;
        self.pieces.push(Piece { sheet, source: area, area });
        let code = code(self.pieces.len() - 1, false, false, false);

        let mut copies = [1.0; 2];
        for (axis, repeats) in [source.repeat_x, source.repeat_y].into_iter().enumerate() {
            if repeats && size[axis] == 0.0 {
                return Err("repeats an image of unknown size; save the map as .tmx".into());
            }
            if repeats {
                // The first copy is the one that covers the map's edge.
                layer.offset[axis] = -(-layer.offset[axis]).rem_euclid(size[axis]);
                let length = (self.size[axis] * self.tile[axis]) as f32 - layer.offset[axis];
                copies[axis] = (length / size[axis]).ceil();
            }
        }
        self.repeats += copies[0] * copies[1];
        if self.repeats > MAX_REPEATS {
            return Err(format!("takes the map past the limit of {MAX_REPEATS} copies of images"));
        }
        for row in 0..copies[1] as u32 {
            for column in 0..copies[0] as u32 {
                let at = [column as f32 * size[0], row as f32 * size[1]];
                layer.stamps.push(Stamp { code, at, area, degrees: 0.0, opacity: 1.0 });
            }
        }
        Ok(())
    }

    /// The index of a tile's piece.
    fn piece(&mut self, tileset: &Tileset, id: u32) -> Result<usize, String> {
        let key = (std::ptr::from_ref(tileset), id);
        if let Some(index) = self.known_tiles.get(&key) {
            return Ok(*index);
        }
        let missing =
            || format!("uses tile {id} of the tileset `{}`, which has none", tileset.name);
        let tile = tileset.get_tile(id).ok_or_else(missing)?;
        let (image, source) = match (&tile.image, tile.image_rect, &tileset.image) {
            (Some(image), Some(part), _) => {
                (image, [part.x, part.y, part.width, part.height].map(|length| length as f32))
            }
            (_, _, Some(image)) if tileset.columns > 0 => (image, source_in_grid(tileset, id)),
            _ => return Err(missing()),
        };
        let [width, height] = match tileset.tile_render_size {
            TileRenderSize::Tile => [source[2], source[3]],
            TileRenderSize::Grid => self.tile.map(|length| length as f32),
        };
        let area = [tileset.offset_x as f32, tileset.offset_y as f32 - height, width, height];
        let sheet = self.sheet(image)?;
        self.pieces.push(Piece { sheet, source, area });
        self.known_tiles.insert(key, self.pieces.len() - 1);
        Ok(self.pieces.len() - 1)
    }

    /// The index of an image's sheet.
    fn sheet(&mut self, image: &Image) -> Result<usize, String> {
        let source = image.source.to_string_lossy().into_owned();
        let index = self.sheets.iter().take_while(|sheet| sheet.source != source).count();
        if index < self.sheets.len() {
            return Ok(index);
        }
        if index == MAX_SHEETS {
            return Err(format!("takes the map past the limit of {MAX_SHEETS} images"));
        }
        let extension = source.rsplit('.').next().filter(|it| IMAGE_EXTENSIONS.contains(it));
        let Some(extension) = extension else {
            return Err(format!("uses `{source}`, which is no PNG, JPEG, WebP or SVG image"));
        };
        let name = format!("{MAP_ASSET_PREFIX}{index}.{extension}");
        self.sheets.push(Sheet { name, size: [image.width, image.height], source });
        Ok(index)
    }
}

fn source_in_grid(tileset: &Tileset, id: u32) -> Area {
    let start = |index: u32, length: u32| {
        tileset.margin as f32 + index as f32 * (length + tileset.spacing) as f32
    };
    let left = start(id % tileset.columns, tileset.tile_width);
    let top = start(id / tileset.columns, tileset.tile_height);
    [left, top, tileset.tile_width as f32, tileset.tile_height as f32]
}

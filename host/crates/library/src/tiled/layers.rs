//! A map's layers without their groups, and where their objects lie.

use retick_core::toml_file::fold_name;
use tiled::{LayerTile, LayerType, Map, Object, ObjectAlignment, ObjectShape, TileLayer};

/// A layer with all that it inherits from the groups that it is in.
pub struct FlatLayer<'a> {
    pub name: String,
    pub content: LayerType<'a>,
    /// In pixels.
    pub offset: [f32; 2],
    /// 0 for a hidden layer.
    pub opacity: f32,
    /// By its class, or else its name, or else those of its groups.
    pub purpose: Option<Purpose>,
}

/// The layers that are not groups, from the bottom up.
pub fn flatten(map: &Map) -> Vec<FlatLayer<'_>> {
    let mut flat = Vec::new();
    for layer in map.layers() {
        add(layer, None, &mut flat);
    }
    flat
}

fn add<'a>(layer: tiled::Layer<'a>, group: Option<&FlatLayer<'a>>, flat: &mut Vec<FlatLayer<'a>>) {
    let mut own = FlatLayer {
        name: layer.name.clone(),
        content: layer.layer_type(),
        offset: [layer.offset_x, layer.offset_y],
        opacity: if layer.visible { layer.opacity.clamp(0.0, 1.0) } else { 0.0 },
        purpose: Purpose::named(&layer.user_type).or(Purpose::named(&layer.name)),
    };
    if let Some(group) = group {
        own.offset = [0, 1].map(|axis| own.offset[axis] + group.offset[axis]);
        own.opacity *= group.opacity;
        own.purpose = own.purpose.or(group.purpose);
    }
    match layer.as_group_layer() {
        Some(inner) => {
            for layer in inner.layers() {
                add(layer, Some(&own), flat);
            }
        }
        None => flat.push(own),
    }
}

/// What a layer, an object or a tile is to the game.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Wall,
    Start,
    StartBox,
    Marker,
}

impl Purpose {
    pub fn named(name: &str) -> Option<Self> {
        match plain_name(name).as_str() {
            "wall" | "walls" => Some(Self::Wall),
            "start" | "starts" => Some(Self::Start),
            "start-box" | "start-boxes" => Some(Self::StartBox),
            "marker" | "markers" => Some(Self::Marker),
            _ => None,
        }
    }
}

/// `Start Box` and `start_box` are both `start-box`.
pub fn plain_name(name: &str) -> String {
    fold_name(name).replace([' ', '_'], "-")
}

/// The columns and rows of a layer. The guard has refused infinite ones.
pub fn extent(layer: &TileLayer<'_>) -> [usize; 2] {
    [layer.width(), layer.height()].map(|length| length.unwrap_or(0) as usize)
}

/// What is in each cell, row by row.
pub fn cells<'a>(layer: &TileLayer<'a>) -> impl Iterator<Item = Option<LayerTile<'a>>> {
    let [columns, rows] = extent(layer);
    let cell = move |index| layer.get_tile((index % columns) as i32, (index / columns) as i32);
    (0..columns * rows).map(cell)
}

/// An object's left, top, width and height in pixels, from its own position and before rotation.
pub fn area(object: &Object<'_>) -> [f32; 4] {
    let (width, height) = match object.shape {
        ObjectShape::Rect { width, height }
        | ObjectShape::Ellipse { width, height }
        | ObjectShape::Capsule { width, height }
        | ObjectShape::Text { width, height, .. } => (width, height),
        _ => (0.0, 0.0),
    };
    let Some(tile) = object.get_tile() else { return [0.0, 0.0, width, height] };
    let tileset = tile.get_tileset();
    let width = if width == 0.0 { tileset.tile_width as f32 } else { width };
    let height = if height == 0.0 { tileset.tile_height as f32 } else { height };
    let (across, down) = match tileset.object_alignment {
        ObjectAlignment::TopLeft => (0.0, 0.0),
        ObjectAlignment::Top => (0.5, 0.0),
        ObjectAlignment::TopRight => (1.0, 0.0),
        ObjectAlignment::Left => (0.0, 0.5),
        ObjectAlignment::Center => (0.5, 0.5),
        ObjectAlignment::Right => (1.0, 0.5),
        ObjectAlignment::BottomLeft | ObjectAlignment::Unspecified => (0.0, 1.0),
        ObjectAlignment::Bottom => (0.5, 1.0),
        ObjectAlignment::BottomRight => (1.0, 1.0),
    };
    [-across * width, -down * height, width, height]
}

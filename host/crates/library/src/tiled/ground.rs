//! What a Tiled map means to the game: walls, starts and markers. One tile is one map unit.

use std::collections::BTreeMap;

use retick_core::toml_file::fold_name;
use retick_script::check_name;
use serde::Serialize;
use tiled::{LayerType, Map, Object, ObjectShape, PropertyValue, TileLayer};

use super::Problem;
use super::layers::{self, FlatLayer, Purpose};

/// As in any map.
const MAX_ITEMS: usize = 4096;

/// Left, top, width and height.
type Area = [f32; 4];

/// The keys of an ordinary map's file.
#[derive(Default, Serialize)]
struct Ground {
    title: Option<String>,
    size: [f32; 2],
    tags: Vec<String>,
    max_players: Option<usize>,
    walls: Vec<Area>,
    starts: Vec<[f32; 2]>,
    start_boxes: Vec<Area>,
    markers: BTreeMap<String, Vec<[f32; 2]>>,
    #[serde(skip)]
    tile_px: [f32; 2],
    /// The id of the object that made each start.
    #[serde(skip)]
    start_ids: Vec<u32>,
}

/// The map's file. What `Map::parse` would refuse is refused here, where objects still have ids.
pub fn to_toml(map: &Map, layers: &[FlatLayer<'_>]) -> Result<String, Problem> {
    let mut ground = Ground {
        size: [map.width as f32, map.height as f32],
        tile_px: [map.tile_width as f32, map.tile_height as f32],
        ..Ground::default()
    };
    for layer in layers {
        match &layer.content {
            LayerType::Tiles(tiles) => ground.add_tiles(layer, tiles),
            LayerType::Objects(objects) => {
                for object in objects.objects() {
                    let problem = |why| Problem::new(format_args!("object {} {why}", object.id()));
                    ground.add_object(layer, &object).map_err(problem)?;
                }
            }
            LayerType::Image(_) | LayerType::Group(_) => {}
        }
    }
    ground.check()?;
    ground.read_properties(map)?;
    toml::to_string(&ground).map_err(Problem::new)
}

impl Ground {
    /// Joins wall tiles into rectangles: runs along each row, which grow down while the next row
    /// has the same run.
    fn add_tiles(&mut self, layer: &FlatLayer<'_>, tiles: &TileLayer<'_>) {
        let is_wall = |cell: Option<tiled::LayerTile<'_>>| {
            let Some(cell) = cell else { return false };
            let class = cell.get_tile().and_then(|tile| Purpose::named(&tile.user_type));
            class.or(layer.purpose) == Some(Purpose::Wall)
        };
        let cells: Vec<bool> = layers::cells(tiles).map(is_wall).collect();
        let [left, top] = self.in_units(layer.offset);
        let mut above = BTreeMap::<_, usize>::new();
        for (y, row) in cells.chunks(layers::extent(tiles)[0].max(1)).enumerate() {
            let mut runs = BTreeMap::new();
            let mut x = 0;
            for run in row.chunk_by(|a, b| a == b) {
                if run[0] {
                    let wall = above.remove(&(x, run.len())).unwrap_or_else(|| {
                        self.walls.push([left + x as f32, top + y as f32, run.len() as f32, 0.0]);
                        self.walls.len() - 1
                    });
                    self.walls[wall][3] += 1.0;
                    runs.insert((x, run.len()), wall);
                }
                x += run.len();
            }
            above = runs;
        }
    }

    fn add_object(&mut self, layer: &FlatLayer<'_>, object: &Object<'_>) -> Result<(), String> {
        let tile = object.get_tile().and_then(|tile| tile.get_tile());
        let class = match &tile {
            Some(tile) if object.user_type.is_empty() => &tile.user_type,
            _ => &object.user_type,
        };
        let by_class = Purpose::named(class);
        match by_class.or(layer.purpose) {
            Some(Purpose::Wall) => self.walls.push(self.rectangle(layer, object, "wall")?),
            Some(Purpose::StartBox) => {
                self.start_boxes.push(self.rectangle(layer, object, "start box")?);
            }
            Some(Purpose::Start) => {
                self.starts.push(self.centre(layer, object)?);
                self.start_ids.push(object.id());
            }
            Some(Purpose::Marker) => {
                let has_own_class = by_class.is_none() && !class.is_empty();
                self.add_marker(if has_own_class { class } else { &object.name }, layer, object)?;
            }
            // Such an object may be mere scenery, so one that makes no marker is no error.
            None => drop(self.add_marker(class, layer, object)),
        }
        Ok(())
    }

    fn add_marker(
        &mut self,
        name: &str,
        layer: &FlatLayer<'_>,
        object: &Object<'_>,
    ) -> Result<(), String> {
        let name = fold_name(name).replace(' ', "-");
        if name.is_empty() {
            return Err("is a marker, and needs a name".into());
        }
        check_name(&name).map_err(|why| format!("is a marker, but {why}"))?;
        let at = self.centre(layer, object)?;
        self.markers.entry(name).or_default().push(at);
        Ok(())
    }

    fn rectangle(
        &self,
        layer: &FlatLayer<'_>,
        object: &Object<'_>,
        noun: &str,
    ) -> Result<Area, String> {
        if !matches!(object.shape, ObjectShape::Rect { .. }) {
            return Err(format!("is a {noun}, so it must be a rectangle"));
        }
        if object.rotation % 360.0 != 0.0 {
            return Err(format!("is a {noun}, so it cannot be rotated"));
        }
        let [left, top, width, height] = layers::area(object);
        if width <= 0.0 || height <= 0.0 {
            return Err(format!("is a {noun}, and needs a width and a height"));
        }
        let [x, y] = self.place(layer, object, [left, top]);
        let [width, height] = self.in_units([width, height]);
        if x > self.size[0] || y > self.size[1] || x + width < 0.0 || y + height < 0.0 {
            return Err("is off the map".into());
        }
        Ok([x, y, width, height])
    }

    fn centre(&self, layer: &FlatLayer<'_>, object: &Object<'_>) -> Result<[f32; 2], String> {
        let [left, top, width, height] = layers::area(object);
        let x = f64::from(left + width / 2.0);
        let y = f64::from(top + height / 2.0);
        // Systems differ in the last bit of a sine, which rounding to an `f32` all but hides.
        let (sin, cos) = f64::from(object.rotation).to_radians().sin_cos();
        let turned = [(x * cos - y * sin) as f32, (x * sin + y * cos) as f32];
        let at = self.place(layer, object, turned);
        let is_on_map = (0..2).all(|axis| (0.0..=self.size[axis]).contains(&at[axis]));
        if is_on_map { Ok(at) } else { Err("is off the map".into()) }
    }

    /// The point that is so many pixels from an object's position.
    fn place(&self, layer: &FlatLayer<'_>, object: &Object<'_>, [x, y]: [f32; 2]) -> [f32; 2] {
        self.in_units([layer.offset[0] + object.x + x, layer.offset[1] + object.y + y])
    }

    fn in_units(&self, pixels: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| pixels[axis] / self.tile_px[axis])
    }

    fn check(&self) -> Result<(), Problem> {
        let markers: usize = self.markers.values().map(Vec::len).sum();
        let points = markers + self.starts.len() + self.start_boxes.len();
        for (count, what) in [(self.walls.len(), "walls"), (points, "starts and markers")] {
            if count > MAX_ITEMS {
                let why = format!("it has {count} {what}, and the limit is {MAX_ITEMS}");
                return Err(Problem::new(why));
            }
        }
        if self.starts.is_empty() {
            return Err(Problem::new(
                "a map needs a start for each player: add objects of the class `start`",
            ));
        }
        for ([x, y], id) in self.starts.iter().zip(&self.start_ids) {
            let surrounds = |[left, top, width, height]: &Area| {
                left < x && *x < left + width && top < y && *y < top + height
            };
            if self.walls.iter().any(surrounds) {
                return Err(Problem::new(format_args!("object {id} is a start inside a wall")));
            }
        }
        Ok(())
    }

    fn read_properties(&mut self, map: &Map) -> Result<(), Problem> {
        // The guard has made each a string.
        let property = |name: &str| match map.properties.get(name) {
            Some(PropertyValue::StringValue(text)) => Some(text.trim()).filter(|it| !it.is_empty()),
            _ => None,
        };
        self.title = property("title").map(String::from);
        let tags = property("tags").unwrap_or_default().split([',', '\n']).map(fold_name);
        self.tags = tags.filter(|tag| !tag.is_empty()).collect();
        if let Some(text) = property("max-players") {
            let starts = self.starts.len();
            let most = text.parse().ok().filter(|most| (1..=starts).contains(most));
            let why =
                format!("`max_players` is `{text}`, and must be from 1 to the {starts} starts");
            self.max_players = Some(most.ok_or(Problem::new(why))?);
        }
        Ok(())
    }
}

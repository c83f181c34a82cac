//! What pages are told of a map.

use serde::{Deserialize, Serialize};

use crate::{Map, Rect};

/// A map as the page draws it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Terrain {
    title: String,
    pub size: [f32; 2],
    /// Each is x, y, width and height.
    pub walls: Vec<[f32; 4]>,
}

impl Terrain {
    /// The walls as a map has them.
    pub fn wall_rects(&self) -> Vec<Rect> {
        let rect =
            |&[x, y, width, height]: &[f32; 4]| Rect { min: [x, y], max: [x + width, y + height] };
        self.walls.iter().map(rect).collect()
    }
}

impl From<&Map> for Terrain {
    fn from(map: &Map) -> Self {
        let wall = |Rect { min, max }: &Rect| [min[0], min[1], max[0] - min[0], max[1] - min[1]];
        Self {
            title: map.title.clone(),
            size: map.size,
            walls: map.walls.iter().map(wall).collect(),
        }
    }
}

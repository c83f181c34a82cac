//! The map as square tiles, each open or blocked.

use std::sync::OnceLock;

use retick_sdk::prelude::*;

use crate::army::UNIT_RADIUS;

/// Tiles double in size until the map has at most about this many, which bounds the cost of a
/// route.
const MOST_TILES: f32 = 16_384.0;

/// Where units can stand. A ring of blocked tiles surrounds the map, so every open tile has eight
/// neighbours.
pub struct Terrain {
    /// The side of a tile.
    pub tile_size: f32,
    /// The number of tiles in a row.
    pub columns: usize,
    rows: usize,
    blocked: Vec<bool>,
    /// For each tile, how many blocked ones are neither right of it nor below it, leaving out the
    /// top row and the left column.
    tally: Vec<u32>,
}

impl Terrain {
    /// The terrain of this match.
    pub fn of(world: World) -> &'static Self {
        static TERRAIN: OnceLock<Terrain> = OnceLock::new();
        TERRAIN.get_or_init(|| Self::survey(world.map()))
    }

    fn survey(map: &retick_sdk::Map) -> Self {
        let mut tile_size = 1.0;
        while (map.size / tile_size).ceil().element_product() > MOST_TILES {
            tile_size *= 2.0;
        }
        let columns = (map.size.x / tile_size) as usize + 2;
        let rows = (map.size.y / tile_size) as usize + 2;
        let mut blocked = vec![true; columns * rows];
        for row in 1..rows - 1 {
            blocked[row * columns..][1..columns - 1].fill(false);
        }
        for wall in &map.walls {
            let first = wall.min / tile_size + 1.0;
            let last = (wall.max / tile_size).ceil();
            for row in first.y as usize..=(last.y as usize).min(rows - 1) {
                for column in first.x as usize..=(last.x as usize).min(columns - 1) {
                    blocked[row * columns + column] = true;
                }
            }
        }
        let mut tally = vec![0; blocked.len()];
        for tile in (columns..blocked.len()).filter(|tile| tile % columns != 0) {
            tally[tile] = u32::from(blocked[tile]) + tally[tile - 1] + tally[tile - columns]
                - tally[tile - columns - 1];
        }
        Self { tile_size, columns, rows, blocked, tally }
    }

    /// Whether each tile is blocked, row by row.
    pub fn blocked(&self) -> &[bool] {
        &self.blocked
    }

    /// The tile that a point is on. A point off the map is on the ring.
    #[inline]
    pub fn tile(&self, at: Vec2) -> usize {
        let at = at / self.tile_size + 1.0;
        (at.y as usize).min(self.rows - 1) * self.columns + (at.x as usize).min(self.columns - 1)
    }

    #[inline]
    pub fn is_open(&self, at: Vec2) -> bool {
        !self.blocked[self.tile(at)]
    }

    /// Where a wall stops the straight line between two points. Most lines are nowhere near one,
    /// which the tally tells without a call to the host.
    pub fn obstacle(&self, world: World, from: Vec2, to: Vec2) -> Option<Vec2> {
        let min = from.min(to);
        let max = from.max(to);
        let before = min - self.tile_size;
        let tally = |x, y| self.tally[self.tile(vec2(x, y))];
        let open = tally(max.x, max.y) + tally(before.x, before.y)
            == tally(before.x, max.y) + tally(max.x, before.y);
        if open && min.x >= 0.0 && min.y >= 0.0 {
            None
        } else {
            world.raycast(from, to).map(|hit| hit.at)
        }
    }

    /// The point itself if it is open, or else the middle of the nearest open tile.
    pub fn nearest_open(&self, at: Vec2) -> Vec2 {
        if self.is_open(at) {
            return at;
        }
        let middle = |tile| {
            (vec2((tile % self.columns) as f32, (tile / self.columns) as f32) - 0.5)
                * self.tile_size
        };
        let open = (0..self.blocked.len()).filter(|tile| !self.blocked[*tile]).map(middle);
        // The bits of floats that are not negative sort as the floats do.
        open.min_by_key(|point| point.distance_squared(at).to_bits()).unwrap_or(at)
    }

    /// Takes as much of a short step as the walls allow, sliding along them.
    /// Also says whether one was in the way.
    #[inline]
    pub fn slide(&self, mut at: Vec2, step: Vec2) -> (Vec2, bool) {
        let across = self.is_open(vec2(at.x + step.x + UNIT_RADIUS.copysign(step.x), at.y));
        if across {
            at.x += step.x;
        }
        let down = self.is_open(vec2(at.x, at.y + step.y + UNIT_RADIUS.copysign(step.y)));
        if down {
            at.y += step.y;
        }
        (at, !(across && down))
    }
}

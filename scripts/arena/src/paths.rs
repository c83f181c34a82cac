//! Finding a way round walls, on a grid laid over the map.

use retick_sdk::Map;
use retick_sdk::prelude::*;

use crate::fighter::RADIUS;

/// Cells grow on a large map, which bounds the cost of a search.
const MOST_CELLS_ACROSS: f32 = 64.0;
/// How many cells of a route are searched for a short cut.
const LOOK_AHEAD: usize = 6;

/// What a search knows of a cell, besides a number of steps.
const BLOCKED: u16 = u16::MAX;
const UNSEEN: u16 = u16::MAX - 1;

/// The map as cells, row by row, inside a border of blocked ones.
pub struct Grid {
    cell_size: f32,
    columns: usize,
    cells: Vec<u16>,
}

impl Grid {
    pub fn new(map: &Map) -> Self {
        let cell_size = (map.size.max_element() / MOST_CELLS_ACROSS).max(1.0);
        let inner = (map.size / cell_size).ceil();
        let columns = inner.x as usize + 2;
        let rows = inner.y as usize + 2;
        let mut grid = Self { cell_size, columns, cells: vec![BLOCKED; columns * rows] };
        grid.fill(Vec2::ZERO, inner, UNSEEN);
        for wall in &map.walls {
            grid.fill(
                (wall.min / cell_size).floor(),
                (wall.max / cell_size).ceil().min(inner),
                BLOCKED,
            );
        }
        grid
    }

    /// A point on the way to `goal` that a fighter can walk straight to, or `goal` if there is no
    /// way.
    pub fn waypoint(&self, world: World, from: Vec2, goal: Vec2) -> Vec2 {
        if is_walkable(world, from, goal) {
            return goal;
        }
        let start = self.cell(from);
        let steps = self.flood(self.cell(goal), start);
        let downhill = |cell: &usize| {
            let best = self.neighbours(*cell).into_iter().min_by_key(|next| steps[*next]);
            best.filter(|next| steps[*next] < steps[*cell].min(UNSEEN))
        };
        let route: Vec<usize> =
            std::iter::successors(downhill(&start), downhill).take(LOOK_AHEAD).collect();
        let mut points = route.iter().rev().map(|cell| self.centre(*cell));
        points
            .find(|point| is_walkable(world, from, *point))
            .or(route.first().map(|cell| self.centre(*cell)))
            .unwrap_or(goal)
    }

    /// Counts the steps to `goal` from the cells round it, breadth first, until it gets beside
    /// `start`.
    fn flood(&self, goal: usize, start: usize) -> Vec<u16> {
        let mut steps = self.cells.clone();
        steps[goal] = 0;
        let mut queue = std::collections::VecDeque::from([goal]);
        while let Some(cell) = queue.pop_front() {
            for next in self.neighbours(cell) {
                if next == start {
                    return steps;
                }
                if steps[next] == UNSEEN {
                    steps[next] = steps[cell] + 1;
                    queue.push_back(next);
                }
            }
        }
        steps
    }

    fn fill(&mut self, min: Vec2, max: Vec2, value: u16) {
        for row in min.y as usize..max.y as usize {
            for column in min.x as usize..max.x as usize {
                self.cells[(row + 1) * self.columns + column + 1] = value;
            }
        }
    }

    fn neighbours(&self, cell: usize) -> [usize; 4] {
        [cell - 1, cell + 1, cell - self.columns, cell + self.columns]
    }

    /// The cell of a point, which is never in the border.
    fn cell(&self, at: Vec2) -> usize {
        let at = at / self.cell_size;
        let rows = self.cells.len() / self.columns;
        ((at.y as usize).min(rows - 3) + 1) * self.columns
            + (at.x as usize).min(self.columns - 3)
            + 1
    }

    fn centre(&self, cell: usize) -> Vec2 {
        (vec2((cell % self.columns) as f32, (cell / self.columns) as f32) - 0.5) * self.cell_size
    }
}

/// Whether both of a fighter's shoulders would pass. It slides off anything that it only grazes.
pub fn is_walkable(world: World, from: Vec2, to: Vec2) -> bool {
    let shoulder = (to - from).normalize_or_zero().perp() * RADIUS * 0.8;
    [shoulder, -shoulder].into_iter().all(|side| world.raycast(from + side, to + side).is_none())
}

//! Things sorted into square cells, to find those near a point without a call to the host.

use retick_sdk::prelude::*;

/// Cells grow until the map has at most about this many, which bounds the memory written in a
/// frame.
const MOST_CELLS: f32 = 131_072.0;

const END: u32 = u32::MAX;

/// Each cell is a linked list, so filling the grid takes one pass and no sorting.
pub struct Grid<T> {
    pub cell_size: f32,
    columns: usize,
    rows: usize,
    /// The latest entry of each cell.
    heads: Vec<u32>,
    /// Each item, and the entry before it in its cell.
    entries: Vec<(T, u32)>,
}

impl<T> Default for Grid<T> {
    fn default() -> Self {
        Self { cell_size: 1.0, columns: 1, rows: 1, heads: vec![END], entries: Vec::new() }
    }
}

impl<T> Grid<T> {
    /// Empties the grid and lays it over the map, with cells that are at least this wide.
    pub fn reset(&mut self, world: World, cell_size: f32) {
        let size = world.map().size;
        self.cell_size = cell_size.max((size.element_product() / MOST_CELLS).sqrt());
        (self.columns, self.rows) =
            ((size.x / self.cell_size) as usize + 1, (size.y / self.cell_size) as usize + 1);
        self.heads.clear();
        self.heads.resize(self.columns * self.rows, END);
        self.entries.clear();
    }

    pub fn cell_count(&self) -> usize {
        self.heads.len()
    }

    /// The column and row of a point, or the nearest that the grid has.
    #[inline]
    pub fn locate(&self, at: Vec2) -> (usize, usize) {
        let at = at / self.cell_size;
        ((at.x as usize).min(self.columns - 1), (at.y as usize).min(self.rows - 1))
    }

    #[inline]
    pub fn cell(&self, (column, row): (usize, usize)) -> usize {
        row * self.columns + column
    }

    /// Adds an item, and gives its cell.
    #[inline(always)]
    pub fn insert(&mut self, at: Vec2, item: T) -> usize {
        let cell = self.cell(self.locate(at));
        let before = std::mem::replace(&mut self.heads[cell], self.entries.len() as u32);
        self.entries.push((item, before));
        cell
    }

    /// The items of a cell, latest first.
    #[inline]
    pub fn items(&self, cell: usize) -> impl Iterator<Item = &T> {
        let mut next = self.heads[cell];
        std::iter::from_fn(move || {
            let (item, before) = self.entries.get(next as usize)?;
            next = *before;
            Some(item)
        })
    }
}

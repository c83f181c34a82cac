//! Finding entities by distance.

use crate::join::Cursor;
use crate::{Column, Entity};

/// An entity with its position.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub entity: Entity,
    pub at: [f32; 2],
}

/// The entities that have a position and one other component, sorted into square cells. Those off
/// the map go into the cells at its edge, and those whose position is not finite into none.
pub struct Grid {
    cells_per_unit: f32,
    /// How many cells there are along each axis.
    cells: [usize; 2],
    /// Where each cell begins in `spots`, row by row.
    starts: Vec<u32>,
    spots: Vec<Spot>,
}

impl Grid {
    /// A grid over a map of this size, of the entities that are in both columns.
    pub fn new(size: [f32; 2], positions: &Column, with: &Column) -> Self {
        let mut cursor = Cursor { ids: positions.entities(), next: 0 };
        let spot = |&entity: &Entity| {
            let row = positions.row(cursor.seek(entity)? as usize);
            let at = [f32::from_bits(row[0]), f32::from_bits(row[1])];
            at.iter().all(|coordinate| coordinate.is_finite()).then_some(Spot { entity, at })
        };
        let unsorted: Vec<_> = with.entities().iter().filter_map(spot).collect();

        // Two cells for each entity, as entities crowd into a part of the map.
        let cells_per_unit = (2.0 * unsorted.len() as f32 / (size[0] * size[1])).sqrt();
        // The cap keeps a long and thin map from getting far more cells than that.
        let cells =
            size.map(|side| ((side * cells_per_unit) as usize + 1).min(2 * unsorted.len() + 1));
        let starts = vec![0; cells[0] * cells[1] + 2];
        let spots = vec![Spot::default(); unsorted.len()];
        let mut grid = Self { cells_per_unit, cells, starts, spots };
        let homes: Vec<_> = unsorted
            .iter()
            .map(|spot| grid.cell(spot.at[1], 1) * cells[0] + grid.cell(spot.at[0], 0))
            .collect();
        // A counting sort. Counts go two places up, so after summing, `starts[home + 1]` is where a
        // cell begins. Filling the cell moves that on to its end, which is where the next begins.
        for home in &homes {
            grid.starts[home + 2] += 1;
        }
        for cell in 2..grid.starts.len() {
            grid.starts[cell] += grid.starts[cell - 1];
        }
        for (home, spot) in homes.iter().zip(unsorted) {
            grid.spots[grid.starts[home + 1] as usize] = spot;
            grid.starts[home + 1] += 1;
        }
        grid
    }

    /// The nearest `limit` within the radius, by distance and then id, and a measure of the work.
    pub fn within(&self, centre: [f32; 2], radius: f32, limit: usize) -> (Vec<Spot>, usize) {
        // A little extra, so that rounding never hides what the exact test below accepts.
        let reach = radius * 1.001 + 0.001;
        let [left, top] = [0, 1].map(|axis| self.cell(centre[axis] - reach, axis));
        let [right, bottom] = [0, 1].map(|axis| self.cell(centre[axis] + reach, axis));
        let mut found = Vec::new();
        let mut work = 0;
        for row in top..=bottom {
            // The cells of a row are adjacent in `spots`, so one slice covers them.
            let first = row * self.cells[0];
            let spots = &self.spots
                [self.starts[first + left] as usize..self.starts[first + right + 1] as usize];
            work += 1 + spots.len();
            for spot in spots {
                let dx = spot.at[0] - centre[0];
                let dy = spot.at[1] - centre[1];
                let squared = dx * dx + dy * dy;
                if squared <= radius * radius {
                    // Floats that are not negative sort as their bits do, so one integer orders by
                    // distance and then by id.
                    let key = u64::from(squared.to_bits()) << 32 | u64::from(spot.entity);
                    found.push((key, *spot));
                }
            }
        }
        if found.len() > limit {
            found.select_nth_unstable_by_key(limit, |(key, _)| *key);
            found.truncate(limit);
        }
        found.sort_unstable_by_key(|(key, _)| *key);
        work += 8 * found.len();
        (found.into_iter().map(|(_, spot)| spot).collect(), work)
    }

    fn cell(&self, coordinate: f32, axis: usize) -> usize {
        // The cast takes a negative number to 0, so both edges clamp.
        ((coordinate * self.cells_per_unit) as usize).min(self.cells[axis] - 1)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Schema;

    fn coordinate() -> impl Strategy<Value = f32> {
        prop_oneof![
            20 => (-5..45).prop_map(|whole| whole as f32),
            1 => Just(f32::NAN),
            1 => Just(f32::INFINITY),
        ]
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(4),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn it_agrees_with_a_full_search(
            points in prop::collection::vec([coordinate(), coordinate()], 0..200),
            centre in [-10..50i8, -10..50i8],
            radius in 0..30u8,
            limit in 0..50usize,
        ) {
            let mut column = Column::new(Arc::new(Schema::unnamed(2)));
            for (id, at) in (2..).zip(&points) {
                column.push(id, &at.map(f32::to_bits));
            }
            let centre = centre.map(f32::from);
            let radius = f32::from(radius);
            let squared = |at: &[f32; 2]| (at[0] - centre[0]).powi(2) + (at[1] - centre[1]).powi(2);
            let mut expected: Vec<_> =
                (2..).zip(&points).filter(|(_, at)| squared(at) <= radius * radius).collect();
            expected.sort_by(|(_, a), (_, b)| squared(a).total_cmp(&squared(b)));
            let grid = Grid::new([40.0, 25.0], &column, &column);
            let (found, _) = grid.within(centre, radius, limit);
            let nearest = expected.iter().take(limit).map(|(id, _)| *id);
            prop_assert!(found.iter().map(|spot| spot.entity).eq(nearest));
        }
    }
}

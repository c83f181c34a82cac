//! Ways round walls: for each goal in use, a field of every tile's distance from it.

use retick_sdk::prelude::*;

use crate::terrain::Terrain;

/// The most fields that are kept. The one that has gone unused for longest makes way.
const MOST_FIELDS: usize = 64;

/// The most fields that are made in one frame.
const FIELDS_PER_FRAME: u32 = 2;

const UNREACHED: u16 = u16::MAX;

/// The fields in use. They live in the script's own memory, which the host rolls back with the
/// rest.
#[derive(Default)]
pub struct Routes {
    /// Sorted by goal.
    fields: Vec<DistanceField>,
    now: Tick,
    allowance: u32,
}

struct DistanceField {
    goal: usize,
    used_at: Tick,
    steps: Vec<u16>,
}

/// What a unit should do to reach a goal.
pub enum Way {
    /// Move by this much, to a neighbouring tile.
    Step(Vec2),
    /// It is on the goal's tile.
    Here,
    /// Ask again: this frame has made enough fields.
    Unknown,
    /// No way leads there.
    Closed,
}

impl Routes {
    pub fn begin_frame(&mut self, now: Tick) {
        self.now = now;
        self.allowance = FIELDS_PER_FRAME;
    }

    /// The way on from a point.
    pub fn way(&mut self, terrain: &Terrain, from: Vec2, goal: Vec2) -> Way {
        let Some(steps) = self.field(terrain, terrain.tile(goal)) else { return Way::Unknown };
        let tile = terrain.tile(from);
        let here = match steps[tile] {
            0 => return Way::Here,
            UNREACHED => return Way::Closed,
            here => here,
        };
        let downhill = |stride: usize| match () {
            () if steps[tile - stride] < here => -1,
            () if steps[tile + stride] < here => 1,
            () => 0,
        };
        let across: isize = downhill(1);
        let mut down: isize = downhill(terrain.columns);
        if across != 0
            && steps[tile.wrapping_add_signed(across + down * terrain.columns as isize)] >= here
        {
            // Two ways part here, or the diagonal is a wall's corner.
            down = 0;
        }
        Way::Step(vec2(across as f32, down as f32) * terrain.tile_size)
    }

    fn field(&mut self, terrain: &Terrain, goal: usize) -> Option<&[u16]> {
        let index = match self.fields.binary_search_by_key(&goal, |field| field.goal) {
            Ok(index) => index,
            Err(_) => self.add_field(terrain, goal)?,
        };
        let field = &mut self.fields[index];
        field.used_at = self.now;
        Some(&field.steps)
    }

    fn add_field(&mut self, terrain: &Terrain, goal: usize) -> Option<usize> {
        self.allowance = self.allowance.checked_sub(1)?;
        if self.fields.len() == MOST_FIELDS {
            let stalest = (0..MOST_FIELDS).min_by_key(|index| self.fields[*index].used_at)?;
            self.fields.remove(stalest);
        }
        let index = self.fields.partition_point(|field| field.goal < goal);
        self.fields
            .insert(index, DistanceField { goal, used_at: self.now, steps: flood(terrain, goal) });
        Some(index)
    }
}

/// Each tile's number of steps from the goal, breadth first.
fn flood(terrain: &Terrain, goal: usize) -> Vec<u16> {
    let blocked = terrain.blocked();
    let mut steps = vec![UNREACHED; blocked.len()];
    let mut queue = Vec::with_capacity(blocked.len());
    if !blocked[goal] {
        steps[goal] = 0;
        queue.push(goal);
    }
    let mut done = 0;
    while let Some(&tile) = queue.get(done) {
        done += 1;
        let further = steps[tile] + 1;
        for next in [tile - 1, tile + 1, tile - terrain.columns, tile + terrain.columns] {
            if steps[next] == UNREACHED && !blocked[next] {
                steps[next] = further;
                queue.push(next);
            }
        }
    }
    steps
}

//! Who is near whom. One system sorts everything into grids, and those after it look things up.

use std::cell::RefCell;
use std::rc::Rc;

use retick_sdk::prelude::*;

use crate::army::{Base, Kind, Stance, Unit};
use crate::grid::Grid;
use crate::terrain::Terrain;

/// How far off a foe is noticed.
const SIGHT: f32 = 8.0;
/// The most foes that are compared in one cell, which bounds the cost of a crush.
const MOST_COMPARED: usize = 12;
/// Units that are closer than this push each other away…
const TOO_CLOSE: f32 = 0.7;
/// …towards this distance. The margin lets a crowd come to a complete rest.
const AT_EASE: f32 = 0.85;
/// The most neighbours that a unit minds in one cell, which bounds the cost of a crush.
const MOST_NEIGHBOURS: usize = 8;

/// Where everything stood when this frame's orders had been given.
#[derive(Default)]
pub struct Surroundings {
    crowd: Grid<Neighbour>,
    targets: Grid<Target>,
    /// A bit for each team in each cell of `targets`. Most units have no foe near, and learn it
    /// from these alone.
    teams: Vec<u32>,
}

/// A unit, to those that it might bump into.
pub struct Neighbour {
    pub at: Vec2,
    pub entity: Entity,
    pub marching: bool,
}

/// A unit or a base, to those that might shoot it.
#[derive(Clone, Copy)]
pub struct Target {
    pub at: Vec2,
    pub entity: Entity,
    pub team: u32,
    /// None for a base.
    pub kind: Option<Kind>,
}

/// Systems of one script share its memory, so others can hold on to the result.
pub fn declare(rules: &mut Rules) -> Rc<RefCell<Surroundings>> {
    let shared = Rc::<RefCell<Surroundings>>::default();
    let own = shared.clone();
    rules
        .system("look-round", move |world: World, units: &mut Units| {
            own.borrow_mut().fill(world, units)
        })
        .reads::<Base>();
    shared
}

type Units<'a> = Query<(&'a Position, &'a Owner, &'a Unit)>;

impl Surroundings {
    fn fill(&mut self, world: World, units: &mut Units) {
        self.crowd.reset(world, 2.0 * TOO_CLOSE);
        self.targets.reset(world, SIGHT / 2.0);
        self.teams.clear();
        self.teams.resize(self.targets.cell_count(), 0);
        units.each(|entity, (&Position { at }, owner, unit)| {
            self.crowd
                .insert(at, Neighbour { at, entity, marching: unit.stance == Stance::Marching });
            self.add_target(Target { at, entity, team: owner.team, kind: Some(unit.kind) });
        });
        for (entity, _) in world.all::<Base>() {
            if let (Some(Position { at }), Some(Owner { team, .. })) =
                (world.get(entity), world.get(entity))
            {
                self.add_target(Target { at, entity, team, kind: None });
            }
        }
    }

    #[inline(always)]
    fn add_target(&mut self, target: Target) {
        self.teams[self.targets.insert(target.at, target)] |= 1 << target.team;
    }

    /// The nearest foe in sight, unless a wall hides it.
    pub fn nearest_foe(&self, world: World, at: Vec2, team: u32) -> Option<Target> {
        let grid = &self.targets;
        let (left, top) = grid.locate(at - SIGHT);
        let (right, bottom) = grid.locate(at + SIGHT);
        let mut nearest = None;
        let mut least = SIGHT * SIGHT;
        for row in top..bottom + 1 {
            let first = grid.cell((left, row));
            for (offset, teams) in self.teams[first..=first + right - left].iter().enumerate() {
                if teams & !(1 << team) == 0 {
                    continue;
                }
                let corner = vec2((left + offset) as f32, row as f32) * grid.cell_size;
                if at.clamp(corner, corner + grid.cell_size).distance_squared(at) >= least {
                    continue;
                }
                for target in grid
                    .items(first + offset)
                    .filter(|target| target.team != team)
                    .take(MOST_COMPARED)
                {
                    let squared = target.at.distance_squared(at);
                    if squared < least {
                        nearest = Some(*target);
                        least = squared;
                    }
                }
            }
        }
        nearest.filter(|foe| Terrain::of(world).obstacle(world, at, foe.at).is_none())
    }

    /// How far a unit's neighbours push it. Those on the march go round the others without moving
    /// them.
    #[inline]
    pub fn push(&self, me: &Neighbour) -> Vec2 {
        let crowd = &self.crowd;
        let (left, top) = crowd.locate(me.at - TOO_CLOSE);
        let (right, bottom) = crowd.locate(me.at + TOO_CLOSE);
        let mut push = Vec2::ZERO;
        for row in top..bottom + 1 {
            for cell in crowd.cell((left, row))..crowd.cell((right, row)) + 1 {
                for other in crowd.items(cell).take(MOST_NEIGHBOURS) {
                    let away = me.at - other.at;
                    let squared = away.length_squared();
                    if squared >= TOO_CLOSE * TOO_CLOSE
                        || other.entity == me.entity
                        || other.marching && !me.marching
                    {
                        continue;
                    }
                    let distance = squared.sqrt();
                    let direction =
                        if distance > 0.001 { away / distance } else { part(me, other) };
                    push += direction * ((AT_EASE - distance) * 0.2);
                }
            }
        }
        push
    }
}

/// Opposite directions for two units on the very same spot.
#[cold]
fn part(me: &Neighbour, other: &Neighbour) -> Vec2 {
    if me.entity < other.entity { vec2(0.6, 0.8) } else { vec2(-0.6, -0.8) }
}

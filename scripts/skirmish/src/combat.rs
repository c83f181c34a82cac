//! Units and bases pick the nearest foe, close in and fire.

use retick_sdk::prelude::*;
use retick_sdk::view::Beam;

use crate::army::{BASE_RADIUS, Base, Commander, Gun, Kind, Order, Stance, UNIT_RADIUS, Unit};
use crate::grid::Grid;
use crate::look;

/// How far off a foe is noticed.
const SIGHT: f32 = 8.0;
/// How long a unit that did not fire waits before it looks again.
const GLANCE: Duration = millis(400);
/// Damage to a kind's prey is multiplied by this.
const PREY_FACTOR: u32 = 3;
const BASE_GUN: Gun = Gun { damage: 25, range: 7.5, reload: millis(300) };
/// The most foes that are compared in one cell, which bounds the cost of a crush.
const MOST_COMPARED: usize = 12;
/// The most shots that are drawn in a frame.
const MOST_BEAMS: usize = 20;

pub fn declare(rules: &mut Rules) {
    rules.system("fight", fight).reads::<Commander>().writes::<Base>().posts::<Hurt>();
}

#[derive(Clone, Copy)]
struct Target {
    at: Vec2,
    entity: Entity,
    team: u32,
    /// None for a base.
    kind: Option<Kind>,
}

impl Target {
    /// How far a gun at this point falls short.
    fn beyond_range(&self, from: Vec2, gun: &Gun) -> f32 {
        let radius = if self.kind.is_some() { UNIT_RADIUS } else { BASE_RADIUS };
        self.at.distance_squared(from).sqrt() - radius - gun.range
    }
}

struct Shot {
    from: Vec2,
    to: Vec2,
    seat: Seat,
    width: f32,
}

fn fight(world: World, units: &mut Query<(&Position, &Owner, &mut Unit, &Order)>) {
    let now = world.tick();
    let placed = |(entity, base)| Some((entity, base, world.get::<Position>(entity)?.at, world.get::<Owner>(entity)?));
    let bases: Vec<(Entity, Base, Vec2, Owner)> = world.all().into_iter().filter_map(placed).collect();
    let mut field = Battlefield::new(world, units.entities().len() + bases.len());
    units.each(|entity, (position, owner, unit, _)| {
        field.add(Target { at: position.at, entity, team: owner.team, kind: Some(unit.kind) });
    });
    for &(entity, _, at, owner) in &bases {
        field.add(Target { at, entity, team: owner.team, kind: None });
    }

    let mut shots = Vec::new();
    let next_glance = now + GLANCE;
    let reloaded = Kind::ALL.map(|kind| now + kind.stats().gun.reload);
    units.each(|entity, (&Position { at }, owner, unit, order)| {
        if now < unit.next_look {
            return;
        }
        unit.next_look = next_glance;
        let Some(foe) = field.nearest_foe(world, at, owner.team) else {
            if matches!(unit.stance, Stance::Closing | Stance::Firing) {
                (unit.stance, unit.towards) = (if order.active { Stance::Marching } else { Stance::Resting }, at);
            }
            return;
        };
        let gun = &unit.kind.stats().gun;
        let gap = foe.beyond_range(at, gun);
        if gap <= 0.0 {
            let factor = if foe.kind == Some(unit.kind.prey()) { PREY_FACTOR } else { 1 };
            world.post(Hurt { source: entity, target: foe.entity, amount: gun.damage * factor });
            shots.push(Shot { from: at, to: foe.at, seat: owner.seat, width: 0.1 });
            unit.next_look = reloaded[unit.kind as usize];
        }
        if !order.active || now >= order.firm_until {
            (unit.stance, unit.towards) = if gap <= 0.0 {
                (Stance::Firing, foe.at)
            } else {
                (Stance::Closing, at.lerp(foe.at, (gap + 0.5) / at.distance_squared(foe.at).sqrt()))
            };
        }
    });

    for (entity, base, at, owner) in bases.into_iter().filter(|(_, base, ..)| now >= base.next_look) {
        if let Some(foe) = field.nearest_foe(world, at, owner.team).filter(|foe| foe.beyond_range(at, &BASE_GUN) <= 0.0)
        {
            world.post(Hurt { source: entity, target: foe.entity, amount: BASE_GUN.damage });
            shots.push(Shot { from: at, to: foe.at, seat: owner.seat, width: 0.25 });
        }
        world.set(entity, Base { next_look: now + BASE_GUN.reload, ..base });
    }
    draw(world, &shots);
}

fn draw(world: World, shots: &[Shot]) {
    if shots.is_empty() {
        return;
    }
    let commanders = Commander::all(world);
    for &Shot { from, to, seat, width } in look::sample(shots, MOST_BEAMS) {
        let colour = look::lighten(commanders[seat.0 as usize].colour, 0.4);
        world.emit(Beam { from, to, width, colour, millis: 180 });
    }
}

/// Everything that can be shot, by cell.
struct Battlefield {
    targets: Grid<Target>,
    /// A bit for each team that is in each cell. Most units have no foe near, and learn it from these alone.
    teams: Vec<u32>,
}

impl Battlefield {
    fn new(world: World, capacity: usize) -> Self {
        let targets = Grid::new(world, SIGHT / 2.0, capacity);
        Self { teams: vec![0; targets.cell_count()], targets }
    }

    #[inline]
    fn add(&mut self, target: Target) {
        self.teams[self.targets.insert(target.at, target)] |= 1 << target.team;
    }

    /// The nearest foe in sight, unless a wall hides it.
    fn nearest_foe(&self, world: World, at: Vec2, team: u32) -> Option<Target> {
        let grid = &self.targets;
        let ((left, top), (right, bottom)) = (grid.locate(at - SIGHT), grid.locate(at + SIGHT));
        let (mut nearest, mut least) = (None, SIGHT * SIGHT);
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
                for target in grid.items(first + offset).filter(|target| target.team != team).take(MOST_COMPARED) {
                    let squared = target.at.distance_squared(at);
                    if squared < least {
                        (nearest, least) = (Some(*target), squared);
                    }
                }
            }
        }
        nearest.filter(|foe| world.raycast(at, foe.at).is_none())
    }
}

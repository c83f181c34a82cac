//! Units and bases pick the nearest foe, close in and fire.

use std::cell::RefCell;
use std::rc::Rc;

use retick_sdk::prelude::*;
use retick_sdk::view::Beam;

use crate::army::{
    BASE_RADIUS, Base, Commander, Duty, Gun, Kind, Order, Stance, UNIT_RADIUS, Unit,
};
use crate::look;
use crate::surroundings::{Surroundings, Target};

/// How long a unit that did not fire waits before it looks again.
const GLANCE: Duration = millis(400);
/// Damage to a kind's prey is multiplied by this.
const PREY_FACTOR: u32 = 3;
const BASE_GUN: Gun = Gun { damage: 25, range: 7.5, reload: millis(300) };
/// The most shots that are drawn in a frame.
const MOST_BEAMS: usize = 20;

pub fn declare(rules: &mut Rules, surroundings: Rc<RefCell<Surroundings>>) {
    let system = move |world: World, units: &mut Units| fight(world, units, &surroundings.borrow());
    rules.system("fight", system).reads::<Commander>().writes::<Base>().posts::<Hurt>();
}

type Units<'a> = Query<(&'a Position, &'a Owner, &'a mut Unit, &'a Order)>;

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

fn fight(world: World, units: &mut Units, surroundings: &Surroundings) {
    let now = world.tick();
    let mut shots = Vec::new();
    let next_glance = now + GLANCE;
    let reloaded = Kind::ALL.map(|kind| now + kind.stats().gun.reload);
    units.each(|entity, (&Position { at }, owner, unit, order)| {
        if now < unit.next_look {
            return;
        }
        unit.next_look = next_glance;
        let Some(foe) = surroundings.nearest_foe(world, at, owner.team) else {
            if matches!(unit.stance, Stance::Closing | Stance::Firing) {
                unit.stance =
                    if unit.duty == Duty::Free { Stance::Resting } else { Stance::Marching };
                unit.towards = at;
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
        if unit.duty == Duty::Free || now >= order.firm_until {
            (unit.stance, unit.towards) = if gap <= 0.0 {
                (Stance::Firing, foe.at)
            } else {
                (Stance::Closing, at.lerp(foe.at, (gap + 0.5) / at.distance_squared(foe.at).sqrt()))
            };
        }
    });

    for (entity, base) in world.all::<Base>().into_iter().filter(|(_, base)| now >= base.next_look)
    {
        if let (Some(Position { at }), Some(owner)) =
            (world.get(entity), world.get::<Owner>(entity))
            && let Some(foe) = surroundings.nearest_foe(world, at, owner.team)
            && foe.beyond_range(at, &BASE_GUN) <= 0.0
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

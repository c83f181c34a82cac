//! Walking. The stick only steers [`Velocity`], so dashes, blasts and add-ons can all push a
//! fighter.

use retick_sdk::prelude::*;

use crate::fighter::Fighter;
use crate::geometry;

/// In map units a second.
pub const WALK_SPEED: f32 = 7.0;
const HEALING_SPEED: f32 = 3.0;
const TOP_SPEED: f32 = 60.0;
/// In map units a second, each second.
const ACCELERATION: f32 = 60.0;

type Walker<'a> =
    (&'a mut Position, &'a mut Velocity, &'a mut Fighter, &'a Body, &'a Owner, &'a Actor);

pub fn rules(rules: &mut Rules) {
    rules.system("walk", walk).stage(Stage::Motion);
}

fn walk(world: World, walkers: &mut Query<Walker<'static>>) {
    let map = world.map();
    let dt = world.dt();
    walkers.each(|_, (position, Velocity { per_second: velocity }, fighter, body, owner, _)| {
        let stick = world.control(owner.seat, MOVE).at;
        let wanted = stick * if fighter.healing { HEALING_SPEED } else { WALK_SPEED };
        let pushed =
            if velocity.is_finite() { velocity.clamp_length_max(TOP_SPEED) } else { Vec2::ZERO };
        *velocity = pushed.move_towards(wanted, ACCELERATION * dt);
        geometry::slide(map, &mut position.at, velocity, body.radius, dt);

        let aim = world.control(owner.seat, AIM);
        fighter.facing =
            if aim.active { aim.at - position.at } else { stick }.normalize_or(fighter.facing);
    });
}

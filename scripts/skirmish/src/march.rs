//! Units walk where they are going, and keep apart.

use std::cell::RefCell;
use std::rc::Rc;

use retick_sdk::prelude::*;

use crate::army::{Duty, Order, Stance, Unit};
use crate::routes::{Routes, Way};
use crate::surroundings::{Neighbour, Surroundings};
use crate::terrain::Terrain;

/// A push is at most this share of a step, so that a unit always gets through a crowd.
const STRONGEST_PUSH: f32 = 0.8;
/// A unit this near its post has arrived.
const NEAR_ENOUGH: f32 = 0.5;
/// A marching unit looks for a straight way once in this many frames.
const SIGHT_FRAMES: u32 = 8;
/// A unit feels for its neighbours once in this many frames.
const PUSH_FRAMES: u32 = 4;

pub fn declare(rules: &mut Rules, surroundings: Rc<RefCell<Surroundings>>) {
    let mut routes = Routes::default();
    let system = move |world: World, units: &mut Units| {
        march(world, units, &surroundings.borrow(), &mut routes)
    };
    rules.system("march", system).stage(Stage::Motion).writes::<Order>();
}

type Units<'a> = Query<(&'a mut Position, &'a mut Unit, &'a Order)>;

fn march(world: World, units: &mut Units, surroundings: &Surroundings, routes: &mut Routes) {
    let terrain = Terrain::of(world);
    let dt = world.dt();
    routes.begin_frame(world.tick());
    let mut turn = world.tick().0;
    units.each(|entity, (Position { at }, unit, order)| {
        turn = turn.wrapping_add(1);
        let stride = unit.kind.stats().speed * dt;
        if turn.is_multiple_of(PUSH_FRAMES) {
            let me = Neighbour { at: *at, entity, marching: unit.stance == Stance::Marching };
            unit.push = shorten(surroundings.push(&me), stride * STRONGEST_PUSH);
        }
        if unit.stance == Stance::Marching {
            if at.distance_squared(order.post) < NEAR_ENOUGH * NEAR_ENOUGH {
                unit.halt();
            } else if turn.is_multiple_of(SIGHT_FRAMES)
                && (unit.duty == Duty::Fresh || unit.towards != order.post)
            {
                let post = if unit.duty == Duty::Fresh {
                    check_post(world, entity, *order)
                } else {
                    order.post
                };
                if terrain.obstacle(world, *at, post).is_none() {
                    unit.towards = post;
                } else if unit.duty == Duty::Fresh {
                    unit.towards = *at + shorten(unit.towards - *at, stride);
                }
                unit.duty = Duty::Checked;
            } else if at.distance_squared(unit.towards) < NEAR_ENOUGH * NEAR_ENOUGH {
                match routes.way(terrain, *at, order.goal) {
                    Way::Step(step) => unit.towards = *at + step,
                    Way::Here => unit.towards = order.post,
                    Way::Unknown => {}
                    Way::Closed => unit.halt(),
                }
            }
        }

        let mut step = unit.push;
        if matches!(unit.stance, Stance::Marching | Stance::Closing) {
            step = shorten(step + shorten(unit.towards - *at, stride), stride);
        }
        if step == Vec2::ZERO {
            return;
        }
        let bumped;
        (*at, bumped) = terrain.slide(*at, step);
        if bumped && unit.stance == Stance::Marching {
            // A post may be too near a wall to stand on.
            let with_group =
                at.distance_squared(order.goal) <= order.post.distance_squared(order.goal);
            if with_group && unit.duty == Duty::Checked && unit.towards == order.post {
                unit.halt();
            }
            unit.towards = *at;
        }
    });
}

/// Gives an order's post, having moved it nearer to the goal if a wall was in between.
fn check_post(world: World, entity: Entity, order: Order) -> Vec2 {
    let terrain = Terrain::of(world);
    let post = match terrain.obstacle(world, order.goal, order.post) {
        Some(wall) => order.goal.lerp(wall, world.random().between(0.0..0.9).sqrt()),
        None => order.post,
    };
    let post = if terrain.is_open(post) { post } else { order.goal };
    if post != order.post {
        world.set(entity, Order { post, ..order });
    }
    post
}

#[inline]
fn shorten(vector: Vec2, most: f32) -> Vec2 {
    let squared = vector.length_squared();
    if squared > most * most { vector * (most / squared.sqrt()) } else { vector }
}

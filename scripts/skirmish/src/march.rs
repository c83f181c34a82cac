//! Units walk where they are going, and keep apart.

use retick_sdk::prelude::*;

use crate::army::{Order, Stance, Unit};
use crate::grid::Grid;
use crate::routes::{Routes, Way};
use crate::terrain::Terrain;

/// Units that are closer than this push each other away…
const TOO_CLOSE: f32 = 0.7;
/// …towards this distance. The margin lets a crowd come to a complete rest.
const AT_EASE: f32 = 0.85;
/// The most neighbours that a unit minds in one cell, which bounds the cost of a crush.
const MOST_NEIGHBOURS: usize = 8;
/// A push is at most this share of a step, so that a unit always gets through a crowd.
const STRONGEST_PUSH: f32 = 0.8;
/// A unit this near its post has arrived.
const NEAR_ENOUGH: f32 = 0.5;
/// A marching unit looks for a straight way once in this many frames.
const SIGHT_FRAMES: u32 = 8;
/// A standing unit checks for room once in this many frames.
const SETTLE_FRAMES: u32 = 4;

pub fn declare(rules: &mut Rules) {
    let mut routes = Routes::default();
    rules
        .system("march", move |world: World, units: &mut Walkers| march(world, units, &mut routes))
        .stage(Stage::Motion);
}

type Walkers<'a> = Query<(&'a mut Position, &'a mut Unit, &'a mut Order)>;

struct Neighbour {
    at: Vec2,
    entity: Entity,
    marching: bool,
}

fn march(world: World, units: &mut Walkers, routes: &mut Routes) {
    let (terrain, dt) = (Terrain::of(world), world.dt());
    routes.begin_frame(world.tick());
    let mut crowd = Grid::new(world, 2.0 * TOO_CLOSE, units.entities().len());
    units.each(|entity, (&mut Position { at }, unit, _)| {
        crowd.insert(at, Neighbour { at, entity, marching: unit.stance == Stance::Marching });
    });

    let mut turn = world.tick().0;
    units.each(|entity, (Position { at }, unit, order)| {
        turn = turn.wrapping_add(1);
        let walking = matches!(unit.stance, Stance::Marching | Stance::Closing);
        if !walking && !unit.jostled && !turn.is_multiple_of(SETTLE_FRAMES) {
            return;
        }
        let stride = unit.kind.stats().speed * dt;
        if unit.stance == Stance::Marching {
            if at.distance_squared(order.post) < NEAR_ENOUGH * NEAR_ENOUGH {
                halt(unit, order);
            } else if turn.is_multiple_of(SIGHT_FRAMES) && world.raycast(*at, order.post).is_none() {
                unit.towards = order.post;
            } else if at.distance_squared(unit.towards) < NEAR_ENOUGH * NEAR_ENOUGH {
                match routes.way(terrain, *at, order.goal) {
                    Way::Step(step) => unit.towards = *at + step,
                    Way::Here => unit.towards = order.post,
                    Way::Unknown => {}
                    Way::Closed => halt(unit, order),
                }
            }
        }

        let push = push(&crowd, &Neighbour { at: *at, entity, marching: unit.stance == Stance::Marching });
        unit.jostled = push != Vec2::ZERO;
        let mut step = shorten(push, stride * STRONGEST_PUSH);
        if matches!(unit.stance, Stance::Marching | Stance::Closing) {
            step = shorten(step + shorten(unit.towards - *at, stride), stride);
        }
        if step == Vec2::ZERO {
            return;
        }
        let bumped;
        (*at, bumped) = terrain.slide(*at, step);
        if bumped && unit.stance == Stance::Marching {
            let with_group = at.distance_squared(order.goal) <= order.post.distance_squared(order.goal);
            if unit.towards == order.post && with_group {
                halt(unit, order);
            }
            unit.towards = *at;
        }
    });
}

/// Ends a unit's order.
pub fn halt(unit: &mut Unit, order: &mut Order) {
    (unit.stance, order.active) = (Stance::Resting, false);
}

/// How far a unit's neighbours push it. Those on the march go round the others without moving them.
#[inline]
fn push(crowd: &Grid<Neighbour>, me: &Neighbour) -> Vec2 {
    let ((left, top), (right, bottom)) = (crowd.locate(me.at - TOO_CLOSE), crowd.locate(me.at + TOO_CLOSE));
    let mut push = Vec2::ZERO;
    for row in top..bottom + 1 {
        for cell in crowd.cell((left, row))..crowd.cell((right, row)) + 1 {
            for other in crowd.items(cell).take(MOST_NEIGHBOURS) {
                let away = me.at - other.at;
                let squared = away.length_squared();
                if squared >= TOO_CLOSE * TOO_CLOSE || other.entity == me.entity || other.marching && !me.marching {
                    continue;
                }
                let distance = squared.sqrt();
                let direction = if distance > 0.001 { away / distance } else { part(me, other) };
                push += direction * ((AT_EASE - distance) * 0.4);
            }
        }
    }
    push
}

/// Opposite directions for two units on the very same spot.
#[cold]
fn part(me: &Neighbour, other: &Neighbour) -> Vec2 {
    if me.entity < other.entity { vec2(0.6, 0.8) } else { vec2(-0.6, -0.8) }
}

#[inline]
fn shorten(vector: Vec2, most: f32) -> Vec2 {
    let squared = vector.length_squared();
    if squared > most * most { vector * (most / squared.sqrt()) } else { vector }
}

//! What the components ask for, with every number made safe. Rapier panics on some that are not.

use std::f32::consts::TAU;

use retick_sdk::physics::{Collider, Gravity, Motion, Outline, RigidBody, Rotation};
use retick_sdk::prelude::*;

/// Farther from the origin than this, an `f32` is too coarse for contacts.
const MAX_DISTANCE: f32 = 200_000.0;
const MIN_SIZE: f32 = 0.01;
/// Rapier's own limit, in map units a second.
const MAX_SPEED: f32 = 400.0;
const MAX_SPIN: f32 = 100.0;
const MAX_PULL: f32 = 10_000.0;
const MAX_DRAG: f32 = 1000.0;
const MAX_FRICTION: f32 = 100.0;
const MIN_MASS: f32 = 0.001;
const MAX_MASS: f32 = 1_000_000.0;

/// One body, as it is to be at the start of the step.
pub struct Wanted {
    pub entity: Entity,
    pub build: Build,
    pub at: Vec2,
    pub velocity: Vec2,
    pub rotation: Rotation,
}

/// What a body is made of. A change of this makes a new body.
#[derive(Clone, Copy, PartialEq)]
pub struct Build {
    pub body: RigidBody,
    pub collider: Option<Collider>,
    pub turns: bool,
}

/// Every body that has a usable position, in order of entity.
pub fn bodies(world: World) -> Vec<Wanted> {
    // Whole columns take fewer calls of the host than asking for each entity's rows.
    let bodies = world.all::<RigidBody>();
    let colliders = world.all::<Collider>();
    let positions = world.all::<Position>();
    let velocities = world.all::<Velocity>();
    let rotations = world.all::<Rotation>();

    let mut entities: Vec<_> = bodies.iter().map(|(entity, _)| *entity).collect();
    entities.extend(colliders.iter().map(|(entity, _)| *entity));
    entities.sort();
    entities.dedup();

    let read = |entity| {
        let at = find(&positions, entity)?.at;
        // NaN fails this test too.
        if !at.abs().cmple(Vec2::splat(MAX_DISTANCE)).all() {
            return None;
        }
        let fixed = RigidBody { motion: Motion::Fixed, ..RigidBody::default() };
        let body = find(&bodies, entity).unwrap_or(fixed);
        let rotation = find(&rotations, entity);
        let build = Build {
            body: RigidBody { mass: mass(body.mass), drag: within(body.drag, MAX_DRAG), ..body },
            collider: find(&colliders, entity).and_then(collider),
            turns: rotation.is_some(),
        };
        let Rotation { angle, spin } = rotation.unwrap_or_default();
        let rotation =
            Rotation { angle: finite(angle) % TAU, spin: finite(spin).clamp(-MAX_SPIN, MAX_SPIN) };
        let velocity = velocity(find(&velocities, entity).unwrap_or_default().per_second);
        Some(Wanted { entity, build, at, velocity, rotation })
    };
    entities.into_iter().filter_map(read).collect()
}

pub fn gravity(world: World) -> Vec2 {
    no_longer_than(world.single::<Gravity>().pull, MAX_PULL)
}

pub fn velocity(velocity: Vec2) -> Vec2 {
    no_longer_than(velocity, MAX_SPEED)
}

pub fn mass(mass: f32) -> f32 {
    if mass > 0.0 { mass.clamp(MIN_MASS, MAX_MASS) } else { 1.0 }
}

/// A collider without an extent counts as none.
fn collider(collider: Collider) -> Option<Collider> {
    let size = match collider.outline {
        Outline::Box => collider.size,
        _ => Vec2::splat(collider.size.x),
    };
    let has_extent = size.is_finite() && size.min_element() > 0.0;
    has_extent.then(|| Collider {
        size: size.clamp(Vec2::splat(MIN_SIZE), Vec2::splat(MAX_DISTANCE)),
        bounce: within(collider.bounce, 1.0),
        friction: within(collider.friction, MAX_FRICTION),
        ..collider
    })
}

fn find<C: Copy>(column: &[(Entity, C)], entity: Entity) -> Option<C> {
    let row = column.binary_search_by_key(&entity, |(entity, _)| *entity).ok()?;
    Some(column[row].1)
}

fn no_longer_than(vector: Vec2, length: f32) -> Vec2 {
    let vector = vector.map(finite);
    // The square of a huge length would overflow, so it is scaled down first.
    let excess = (vector.abs().max_element() / length).max(1.0);
    (vector / excess).clamp_length_max(length)
}

fn within(number: f32, most: f32) -> f32 {
    finite(number).clamp(0.0, most)
}

fn finite(number: f32) -> f32 {
    if number.is_finite() { number } else { 0.0 }
}

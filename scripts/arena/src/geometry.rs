//! Circles against rays and walls.

use retick_sdk::prelude::*;
use retick_sdk::{Map, Rect};

/// A straight path that ends at the first wall.
#[derive(Clone, Copy)]
pub struct Ray {
    pub from: Vec2,
    pub direction: Vec2,
    pub length: f32,
}

impl Ray {
    /// Goes up to `reach` along the unit vector `direction`.
    pub fn cast(world: World, from: Vec2, direction: Vec2, reach: f32) -> Self {
        let length =
            world.raycast(from, from + direction * reach).map_or(reach, |wall| wall.distance);
        Self { from, direction, length }
    }

    pub fn point(self, distance: f32) -> Vec2 {
        self.from + self.direction * distance
    }

    /// The first body outside `team` that comes within `margin` of the ray, and how far along.
    /// `locate` says where each body is taken to be.
    pub fn first_foe(
        self,
        world: World,
        team: u32,
        margin: f32,
        locate: impl Fn(Entity) -> Option<Position>,
    ) -> Option<(Entity, f32)> {
        let bodies = world.all::<Body>().into_iter();
        bodies
            .filter_map(|(entity, body)| {
                Some((entity, self.enters(locate(entity)?.at, body.radius + margin)?))
            })
            .filter(|(entity, _)| {
                world.get::<Owner>(*entity).is_none_or(|owner| owner.team != team)
            })
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// How far along it enters a circle whose centre is not behind it.
    fn enters(self, centre: Vec2, radius: f32) -> Option<f32> {
        let offset = centre - self.from;
        let ahead = offset.dot(self.direction);
        let aside = offset.perp_dot(self.direction);
        if ahead < 0.0 || aside.abs() > radius {
            return None;
        }
        let distance = (ahead - (radius * radius - aside * aside).sqrt()).max(0.0);
        (distance <= self.length).then_some(distance)
    }
}

/// Moves a circle for `dt` seconds. It keeps the part of its velocity that runs along a wall.
pub fn slide(map: &Map, at: &mut Vec2, velocity: &mut Vec2, radius: f32, dt: f32) {
    /// Shorter than a fighter's radius, so that it cannot pass through the thinnest wall.
    const LONGEST_STEP: f32 = 0.4;
    let steps = (velocity.length() * dt / LONGEST_STEP).ceil().max(1.0);
    for _ in 0..steps as u32 {
        *at += *velocity * (dt / steps);
        for wall in &map.walls {
            if let Some((normal, depth)) = overlap(wall, *at, radius) {
                *at += normal * depth;
                *velocity -= normal * velocity.dot(normal).min(0.0);
            }
        }
        let inside = at.max(Vec2::splat(radius)).min(map.size - radius);
        *velocity = Vec2::select(inside.cmpeq(*at), *velocity, Vec2::ZERO);
        *at = inside;
    }
}

/// The shortest way out of a wall for a circle that overlaps it: a unit vector and a distance.
fn overlap(wall: &Rect, centre: Vec2, radius: f32) -> Option<(Vec2, f32)> {
    let before = wall.min - centre;
    let beyond = centre - wall.max;
    if before.x >= radius || beyond.x >= radius || before.y >= radius || beyond.y >= radius {
        return None;
    }
    let (normal, distance) =
        (beyond.max(Vec2::ZERO) - before.max(Vec2::ZERO)).normalize_and_length();
    if distance > 0.0 {
        return (distance < radius).then_some((normal, radius - distance));
    }
    // An add-on has put the centre inside the wall.
    let sides = [
        (Vec2::NEG_X, before.x),
        (Vec2::X, beyond.x),
        (Vec2::NEG_Y, before.y),
        (Vec2::Y, beyond.y),
    ];
    sides.into_iter().map(|(normal, gap)| (normal, radius - gap)).min_by(|a, b| a.1.total_cmp(&b.1))
}

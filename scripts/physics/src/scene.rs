//! Rapier's world, kept in step with the components.

use std::collections::BTreeMap;

use rapier2d::math::{Rotation as Turn, Vector};
use rapier2d::prelude::{
    ActiveCollisionTypes, CoefficientCombineRule, ColliderBuilder, ColliderHandle, PhysicsWorld,
    RigidBodyBuilder, RigidBodyHandle,
};
use retick_sdk::physics::{Collider, Motion, Outline, Rotation};
use retick_sdk::prelude::*;
use retick_sdk::{Map, Rect};

use crate::contacts::Touch;
use crate::wanted::{self, Build, Wanted};

/// The thickness of the walls that stand for the map's edges.
const EDGE: f32 = 50.0;

pub struct Scene {
    rapier: PhysicsWorld,
    bodies: BTreeMap<Entity, Placed>,
    /// The entity of each collider, by the index of its handle. Walls have none.
    owners: Vec<Option<Entity>>,
}

struct Placed {
    handle: RigidBodyHandle,
    build: Build,
}

impl Scene {
    pub fn new(map: &Map, dt: f32) -> Self {
        let mut rapier = PhysicsWorld::new();
        rapier.integration_parameters.dt = dt;
        let Vec2 { x: width, y: height } = map.size;
        let edges = [
            Rect { min: vec2(-EDGE, -EDGE), max: vec2(width + EDGE, 0.0) },
            Rect { min: vec2(-EDGE, height), max: vec2(width + EDGE, height + EDGE) },
            Rect { min: vec2(-EDGE, 0.0), max: vec2(0.0, height) },
            Rect { min: vec2(width, 0.0), max: vec2(width + EDGE, height) },
        ];
        for wall in map.walls.iter().chain(&edges) {
            // Against a wall, a body's own bounce and friction are the ones that count.
            let collider = Collider {
                outline: Outline::Box,
                size: wall.max - wall.min,
                friction: f32::MAX,
                ..Collider::default()
            };
            let centre = to_rapier(wall.min.midpoint(wall.max));
            rapier.insert_collider(collider_builder(collider).translation(centre), None);
        }
        Self { rapier, bodies: BTreeMap::new(), owners: Vec::new() }
    }

    pub fn step(&mut self, world: World) {
        let gravity = to_rapier(wanted::gravity(world));
        if self.rapier.gravity != gravity {
            self.rapier.gravity = gravity;
            self.rapier.wake_up_all(true);
        }
        let wanted = wanted::bodies(world);
        self.remove_stale(&wanted);
        for body in &wanted {
            self.place(body);
        }
        self.rapier.step();
        for body in &wanted {
            self.write_back(world, body);
        }
    }

    /// All that touches, once from the side of each entity.
    pub fn touches(&self) -> Vec<Touch> {
        let pairs = &self.rapier.narrow_phase;
        let solid = pairs.contact_pairs().filter(|pair| pair.has_any_active_contact());
        let solid = solid.map(|pair| (pair.collider1, pair.collider2));
        let sensed = pairs.intersection_pairs().filter(|(_, _, overlaps)| *overlaps);
        let sensed = sensed.map(|(first, second, _)| (first, second));
        let mut touches = Vec::new();
        for (first, second) in solid.chain(sensed) {
            let first = self.owner(first);
            let second = self.owner(second);
            touches.extend(first.map(|source| Touch { source, other: second }));
            touches.extend(second.map(|source| Touch { source, other: first }));
        }
        touches
    }

    fn owner(&self, collider: ColliderHandle) -> Option<Entity> {
        *self.owners.get(collider.into_raw_parts().0 as usize)?
    }

    /// Removes the bodies that are gone, and those that must be built anew.
    fn remove_stale(&mut self, wanted: &[Wanted]) {
        self.bodies.retain(|entity, placed| {
            let row = wanted.binary_search_by_key(entity, |body| body.entity);
            let stays = row.is_ok_and(|row| wanted[row].build == placed.build);
            if !stays {
                self.rapier.remove_body(placed.handle);
            }
            stays
        });
    }

    /// Sets only what a script has changed, so that a body at rest can stay asleep.
    fn place(&mut self, wanted: &Wanted) {
        let handle = match self.bodies.get(&wanted.entity) {
            Some(placed) => placed.handle,
            None => self.insert(wanted),
        };
        let body = &self.rapier.bodies[handle];
        let at = to_rapier(wanted.at);
        let velocity = to_rapier(wanted.velocity);
        let Rotation { angle, spin } = wanted.rotation;
        let has_moved = body.translation() != at;
        let has_turned = body.rotation().angle() != angle;
        let has_sped = !body.is_fixed() && (body.linvel() != velocity || body.angvel() != spin);
        // An angle that was set may read back a little off, and a fixed body's is never rewritten.
        let has_turned = has_turned && *body.rotation() != Turn::new(angle);
        if has_moved {
            self.rapier.bodies[handle].set_translation(at, true);
        }
        if has_turned {
            self.rapier.bodies[handle].set_rotation(Turn::new(angle), true);
        }
        if has_sped {
            self.rapier.bodies[handle].set_linvel(velocity, true);
            self.rapier.bodies[handle].set_angvel(spin, true);
        }
    }

    fn insert(&mut self, wanted: &Wanted) -> RigidBodyHandle {
        let Build { body, collider, turns } = wanted.build;
        let mut builder = match body.motion {
            Motion::Dynamic => RigidBodyBuilder::dynamic(),
            Motion::Kinematic => RigidBodyBuilder::kinematic_velocity_based(),
            _ => RigidBodyBuilder::fixed(),
        };
        builder = builder.translation(to_rapier(wanted.at));
        builder = builder.linear_damping(body.drag).angular_damping(body.drag);
        if !turns {
            builder = builder.lock_rotations();
        }
        if collider.is_none() {
            builder = builder.additional_mass(body.mass);
        }
        let handle = self.rapier.insert_body(builder);
        self.bodies.insert(wanted.entity, Placed { handle, build: wanted.build });

        if let Some(collider) = collider {
            let builder = collider_builder(collider).mass(body.mass);
            let index = self.rapier.insert_collider(builder, Some(handle)).into_raw_parts().0;
            let index = index as usize;
            self.owners.resize(self.owners.len().max(index + 1), None);
            self.owners[index] = Some(wanted.entity);
        }
        handle
    }

    fn write_back(&self, world: World, wanted: &Wanted) {
        let body = &self.rapier.bodies[self.bodies[&wanted.entity].handle];
        let at = from_rapier(body.translation());
        let per_second = from_rapier(body.linvel());
        if body.is_fixed() || body.is_sleeping() && per_second == wanted.velocity && at == wanted.at
        {
            return;
        }
        // The next frame puts such a body back where its components say.
        if !at.is_finite() || !per_second.is_finite() {
            return;
        }
        world.set(wanted.entity, (Position { at }, Velocity { per_second }));
        if wanted.build.turns {
            let rotation = Rotation { angle: body.rotation().angle(), spin: body.angvel() };
            world.set(wanted.entity, rotation);
        }
    }
}

fn collider_builder(collider: Collider) -> ColliderBuilder {
    let half = collider.size / 2.0;
    let builder = match collider.outline {
        Outline::Box => ColliderBuilder::cuboid(half.x, half.y),
        _ => ColliderBuilder::ball(half.x),
    };
    builder
        .sensor(collider.sensor)
        .restitution(collider.bounce)
        .restitution_combine_rule(CoefficientCombineRule::Max)
        .friction(collider.friction)
        .friction_combine_rule(CoefficientCombineRule::Min)
        // By default, only pairs with a dynamic body are looked at.
        .active_collision_types(
            ActiveCollisionTypes::default()
                | ActiveCollisionTypes::KINEMATIC_FIXED
                | ActiveCollisionTypes::KINEMATIC_KINEMATIC,
        )
}

// Rapier and the SDK use different versions of glam.
fn to_rapier(vector: Vec2) -> Vector {
    Vector::new(vector.x, vector.y)
}

fn from_rapier(vector: Vector) -> Vec2 {
    vec2(vector.x, vector.y)
}

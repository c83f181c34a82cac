//! Rigid bodies, which the built-in script `physics` moves.

// Generated from `guest-sdk/definitions.toml`.

use crate::{Component, Effect, Entity, Field, Vec2};

/// What moves a body.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Motion {
    /// Gravity, impulses and other bodies.
    #[default]
    Dynamic,
    /// Its velocity alone. It pushes others, and is not pushed.
    Kinematic,
    /// Nothing.
    Fixed,
}

/// The outline of a collider.
#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outline {
    /// A circle as wide as its size.
    #[default]
    Ball,
    /// A rectangle.
    Box,
}

/// Has `physics` move an entity with a `position`, and with a `velocity` if it has one.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "physics.rigid-body")]
pub struct RigidBody {
    /// What moves it.
    pub motion: Motion,
    /// 0 counts as 1.
    pub mass: f32,
    /// How fast it slows down, for each second.
    pub drag: f32,
}

/// The extent of a rigid body. Without a rigid body, the entity is fixed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "physics.collider")]
pub struct Collider {
    /// Its outline.
    pub outline: Outline,
    /// Its width and height.
    pub size: Vec2,
    /// The share of its speed that it keeps in a collision, from 0 to 1.
    pub bounce: f32,
    /// How much it grips, usually from 0 to 1.
    pub friction: f32,
    /// Whether others pass through it. It still reports contacts.
    pub sensor: bool,
}

/// Lets a rigid body turn.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "physics.rotation")]
pub struct Rotation {
    /// Clockwise from the right.
    pub angle: f32,
    /// In radians a second.
    pub spin: f32,
}

/// What pulls every dynamic body. There is none at first.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[retick(name = "physics.gravity", singleton)]
pub struct Gravity {
    /// In map units a second, for each second.
    pub pull: Vec2,
}

/// Pushes a dynamic body, which moves that way from the next frame on.
#[derive(Effect, Clone, Copy, Debug, PartialEq)]
#[retick(name = "physics.impulse")]
pub struct Impulse {
    /// Who gets the credit.
    pub source: Entity,
    /// The body.
    pub target: Entity,
    /// The change of its velocity, times its mass.
    pub push: Vec2,
}

/// Two colliders have begun or ceased to touch. `physics` posts it once for each of the two.
#[derive(Effect, Clone, Copy, Debug, PartialEq)]
#[retick(name = "physics.contact")]
pub struct Contact {
    /// One of them.
    pub source: Entity,
    /// The other, or none for a wall or an edge of the map.
    pub other: Option<Entity>,
    /// Whether they touch now.
    pub began: bool,
}

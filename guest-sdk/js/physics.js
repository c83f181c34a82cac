// Rigid bodies, which the built-in script `physics` moves.
// Generated from `guest-sdk/definitions.toml`.

import { Component, Effect, field } from "./data.js";

/** Has `physics` move an entity with a `position`, and with a `velocity` if it has one. */
export const RigidBody = new Component("physics.rigid-body", {
  /** What moves it. */
  motion: field.choice(["dynamic", "kinematic", "fixed"]),
  /** 0 counts as 1. */
  mass: field.float,
  /** How fast it slows down, for each second. */
  drag: field.float,
});

/** The extent of a rigid body. Without a rigid body, the entity is fixed. */
export const Collider = new Component("physics.collider", {
  /** Its outline. */
  outline: field.choice(["ball", "box"]),
  /** Its width and height. */
  size: field.vec2,
  /** The share of its speed that it keeps in a collision, from 0 to 1. */
  bounce: field.float,
  /** How much it grips, usually from 0 to 1. */
  friction: field.float,
  /** Whether others pass through it. It still reports contacts. */
  sensor: field.flag,
});

/** Lets a rigid body turn. */
export const Rotation = new Component("physics.rotation", {
  /** Clockwise from the right. */
  angle: field.float,
  /** In radians a second. */
  spin: field.float,
});

/** What pulls every dynamic body. There is none at first. */
export const Gravity = new Component("physics.gravity", {
  /** In map units a second, for each second. */
  pull: field.vec2,
}, { singleton: true });

/** Pushes a dynamic body, which moves that way from the next frame on. */
export const Impulse = new Effect("physics.impulse", {
  /** Who gets the credit. */
  source: field.entity,
  /** The body. */
  target: field.entity,
  /** The change of its velocity, times its mass. */
  push: field.vec2,
});

/** Two colliders have begun or ceased to touch. `physics` posts it once for each of the two. */
export const Contact = new Effect("physics.contact", {
  /** One of them. */
  source: field.entity,
  /** The other, or none for a wall or an edge of the map. */
  other: field.entity,
  /** Whether they touch now. */
  began: field.flag,
});

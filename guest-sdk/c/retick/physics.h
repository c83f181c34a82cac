// Rigid bodies, which the built-in script `physics` moves.
// Generated from `guest-sdk/definitions.toml`.

#pragma once

#include "rules.h"

// What moves a body.
enum {
  // Gravity, impulses and other bodies.
  RT_DYNAMIC,
  // Its velocity alone. It pushes others, and is not pushed.
  RT_KINEMATIC,
  // Nothing.
  RT_FIXED,
};

// The outline of a collider.
enum {
  // A circle as wide as its size.
  RT_BALL,
  // A rectangle.
  RT_BOX,
};

// Has `physics` move an entity with a `position`, and with a `velocity` if it has one.
RT_COMPONENT(RigidBody, "physics.rigid-body",
  // What moves it.
  (uint, motion),
  // 0 counts as 1.
  (float, mass),
  // How fast it slows down, for each second.
  (float, drag));

// The extent of a rigid body. Without a rigid body, the entity is fixed.
RT_COMPONENT(Collider, "physics.collider",
  // Its outline.
  (uint, outline),
  // Its width and height.
  (vec2, size),
  // The share of its speed that it keeps in a collision, from 0 to 1.
  (float, bounce),
  // How much it grips, usually from 0 to 1.
  (float, friction),
  // Whether others pass through it. It still reports contacts.
  (flag, sensor));

// Lets a rigid body turn.
RT_COMPONENT(Rotation, "physics.rotation",
  // Clockwise from the right.
  (float, angle),
  // In radians a second.
  (float, spin));

// What pulls every dynamic body. There is none at first.
RT_SINGLETON(Gravity, "physics.gravity",
  // In map units a second, for each second.
  (vec2, pull));

// Pushes a dynamic body, which moves that way from the next frame on.
RT_EFFECT(Impulse, "physics.impulse",
  // Who gets the credit.
  (entity, source),
  // The body.
  (entity, target),
  // The change of its velocity, times its mass.
  (vec2, push));

// Two colliders have begun or ceased to touch. `physics` posts it once for each of the two.
RT_EFFECT(Contact, "physics.contact",
  // One of them.
  (entity, source),
  // The other, or none for a wall or an edge of the map.
  (entity, other),
  // Whether they touch now.
  (flag, began));

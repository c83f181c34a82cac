// What games and add-ons agree on. A game that uses these works with add-ons that do.
// Generated from `guest-sdk/definitions.toml`.

#pragma once

#include "rules.h"

// Where a player wants to go.
extern rt_control RT_MOVE;

// The point that a player aims at.
extern rt_control RT_AIM;

// Where an entity is. The host searches by it, and pages draw at it.
RT_COMPONENT(Position, "position",
  // In map units, from the top left corner.
  (vec2, at));

// How fast an entity moves. The game's systems in the `motion` stage act on it.
RT_COMPONENT(Velocity, "velocity",
  // In map units.
  (vec2, per_second));

// Whose an entity is.
RT_COMPONENT(Owner, "owner",
  // The seat.
  (uint, seat),
  // That seat's team.
  (uint, team));

// Marks an entity that casts its owner's abilities. Taking it away cancels its casts.
RT_COMPONENT(Actor, "actor");

// Makes an entity a circle that can be hit.
RT_COMPONENT(Body, "body",
  // In map units.
  (float, radius));

// Damage. As applied, `amount` is what the target really lost, and one that did nothing is left
// out.
RT_EFFECT(Hurt, "hurt",
  // Who gets the credit: the actor, rather than its missile.
  (entity, source),
  // Who is hurt.
  (entity, target),
  // How much.
  (uint, amount));

// Healing. As applied, `amount` is what the target really gained, and one that did nothing is left
// out.
RT_EFFECT(Heal, "heal",
  // Who gets the credit.
  (entity, source),
  // Who is healed.
  (entity, target),
  // How much.
  (uint, amount));

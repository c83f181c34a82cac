// What games and add-ons agree on. A game that uses these works with add-ons that do.

#pragma once

#include "rules.h"

// Where a player wants to go, and the point that they aim at.
extern rt_control RT_MOVE, RT_AIM;

// Where an entity is. The host searches by it, and pages draw at it.
RT_COMPONENT(Position, "position", (vec2, at));
// How fast an entity moves. The game's systems in `RT_MOTION` act on it.
RT_COMPONENT(Velocity, "velocity", (vec2, per_second));
// Whose an entity is.
RT_COMPONENT(Owner, "owner", (uint, seat), (uint, team));
// Marks an entity that casts its owner's abilities. Taking it away cancels its casts.
RT_COMPONENT(Actor, "actor");
// Makes an entity a circle that can be hit.
RT_COMPONENT(Body, "body", (float, radius));

// Damage and healing. As applied, `amount` is what the target really lost or gained.
RT_EFFECT(Hurt, "hurt", (entity, source), (entity, target), (uint, amount));
RT_EFFECT(Heal, "heal", (entity, source), (entity, target), (uint, amount));

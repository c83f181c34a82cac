// What games and add-ons agree on. A game that uses these works with add-ons that do.
// Generated from `guest-sdk/definitions.toml`.

#pragma once

#include "rules.h"

// Where a player wants to go.
extern rt_control RT_MOVE;

// The point that a player aims at.
extern rt_control RT_AIM;

// How a match has ended for one person.
enum {
  // It was stopped, or the server cut them off.
  RT_UNDECIDED,
  // Their team alone came first.
  RT_WON,
  // It came first with another.
  RT_DREW,
  // It did not come first.
  RT_LOST,
  // They left before the end.
  RT_FORFEITED,
};

// A change that can be made to a record whatever other matches have done to it.
enum {
  // Adds the amount.
  RT_ADD,
  // Keeps the greater of the number and the amount.
  RT_RAISE,
};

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

// Hides an entity from all but these seats and teams. Declaring it keeps the match on the server.
RT_COMPONENT(Secret, "retick.secret",
  // The seats that see it.
  (set, seats),
  // The teams that see it.
  (set, teams));

// What a player has chosen. The host posts it, and so can a script for a computer player.
RT_EFFECT(Choice, "retick.choice",
  // The button, text box or entity that was chosen, or none.
  (entity, source),
  // Who chose.
  (uint, seat),
  // The `index` of what was chosen.
  (uint, index),
  // What was typed.
  (text, text, 64));

// How the match has ended for one person. The host posts one for each, in the closing frame.
RT_EFFECT(Verdict, "retick.verdict",
  // None.
  (entity, source),
  // Tells apart those who have had one seat.
  (uint, person),
  // The seat that they had.
  (uint, seat),
  // How it ended for them.
  (uint, ending));

// Changes a number in a person's record. Only a frame with verdicts may emit it.
RT_EVENT(Remember, "retick.remember",
  // As in their verdict.
  (uint, person),
  // The number's name.
  (text, name, 32),
  // What is done to it.
  (uint, update),
  // By or to how much.
  (int, amount));

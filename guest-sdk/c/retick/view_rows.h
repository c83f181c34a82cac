// The components that pages draw, and the events that they play.
// Generated from `guest-sdk/definitions.toml`.

#pragma once

#include "rules.h"

// The outline of a shape.
enum {
  // A circle or an ellipse.
  RT_CIRCLE,
  // A rectangle.
  RT_RECT,
  // A triangle that points along the angle.
  RT_TRIANGLE,
  // A rhombus.
  RT_DIAMOND,
  // A plus sign.
  RT_CROSS,
};

// A place on the screen.
enum {
  // A row along the top, for the clock and the like.
  RT_TOP,
  // A table at the side, for scores.
  RT_BOARD,
  // A row above the controls, for the player's own figures.
  RT_BOTTOM,
  // Large text in the middle, for announcements.
  RT_CENTRE,
};

// A filled or outlined shape.
RT_COMPONENT(Shape, "view.shape",
  // Its outline.
  (uint, form),
  // Its width and height.
  (vec2, size),
  // Its rotation.
  (float, angle),
  // The colour inside.
  (uint, fill),
  // The colour of its edge.
  (uint, stroke),
  // How far a halo of its colour reaches.
  (float, glow),
  // Higher layers cover lower ones.
  (int, layer));

// An image, drawn over a shape of the same layer.
RT_COMPONENT(Sprite, "view.sprite",
  // The file.
  (uint, image),
  // Its width and height.
  (vec2, size),
  // Its rotation.
  (float, angle),
  // Multiplies its colours and opacity. The default leaves it as it is.
  (uint, tint),
  // Higher layers cover lower ones.
  (int, layer));

// A line from the entity to `target`, or to the point `to` if there is none.
RT_COMPONENT(Line, "view.line",
  // The point on the map where it ends, unless `target` is set.
  (vec2, to),
  // The entity where it ends.
  (entity, target),
  // Its thickness.
  (float, width),
  // Its colour.
  (uint, colour),
  // Higher layers cover lower ones.
  (int, layer));

// Text on the map, above every layer.
RT_COMPONENT(Label, "view.label",
  // What it says.
  (text, text, 32),
  // From the entity to its centre.
  (vec2, offset),
  // The height of its letters.
  (float, size),
  // Its colour.
  (uint, colour));

// A gauge on the map, above every layer.
RT_COMPONENT(Bar, "view.bar",
  // How full it is, from 0 to 1.
  (float, fraction),
  // From the entity to its centre.
  (vec2, offset),
  // Its length.
  (float, width),
  // The colour of the full part.
  (uint, colour));

// Draws this entity at another one's position, and not at all while that has none.
RT_COMPONENT(Attach, "view.attach",
  // The entity to follow.
  (entity, to),
  // From that entity to this one.
  (vec2, offset));

// Marks the entity that its owner's page centres on and points out as theirs.
RT_COMPONENT(Focus, "view.focus",
  // How much of the map's width to show, or 0 for the whole map.
  (float, width));

// A value on the screen. Its entity needs no position.
RT_COMPONENT(Hud, "view.hud",
  // Where it goes.
  (uint, place),
  // Lower ones come first in their place.
  (int, order),
  // What it is.
  (text, label, 32),
  // What it reads.
  (text, value, 32),
  // Above 0, adds a gauge that is this full, up to 1.
  (float, fraction),
  // Its accent.
  (uint, colour));

// Shows this entity to one seat alone. It is no secret, as a peer and a recording hold the whole
// state.
RT_COMPONENT(Only, "view.only",
  // The seat.
  (uint, seat));

// The colours of the map. A transparent one leaves the page's own.
RT_SINGLETON(Theme, "view.theme",
  // The ground.
  (uint, floor),
  // Lines on the ground.
  (uint, grid),
  // The inside of walls.
  (uint, wall),
  // The edges of walls and of the map.
  (uint, edge));

// Plays a sound.
RT_EVENT(Sound, "view.sound",
  // The file.
  (uint, sound),
  // Where it comes from.
  (vec2, at),
  // From 0 to 1.
  (float, volume),
  // The only seat that hears it, wherever it is.
  (audience, only));

// Shows a line that fades.
RT_EVENT(Beam, "view.beam",
  // Where it starts.
  (vec2, from),
  // Where it ends.
  (vec2, to),
  // Its thickness.
  (float, width),
  // Its colour.
  (uint, colour),
  // How long it lasts.
  (uint, millis));

// Shows a ring that spreads and fades, with sparks.
RT_EVENT(Burst, "view.burst",
  // Its centre.
  (vec2, at),
  // How far it spreads.
  (float, radius),
  // Its colour.
  (uint, colour),
  // The number of sparks.
  (uint, sparks),
  // How long it lasts.
  (uint, millis));

// Shows text that rises from a point and fades.
RT_EVENT(Popup, "view.popup",
  // Where it starts.
  (vec2, at),
  // What it says.
  (text, text, 16),
  // Its colour.
  (uint, colour));

// Adds a line to the list of messages.
RT_EVENT(Notice, "view.notice",
  // What it says.
  (text, text, 96),
  // Its accent.
  (uint, colour),
  // The only seat that sees it.
  (audience, only));

// Shakes the screen.
RT_EVENT(Shake, "view.shake",
  // How far, in map units.
  (float, strength),
  // The only seat that feels it.
  (audience, only));

// The events that every script declares, and those that end with an `rt_audience`.
#define RT_VIEW_EVENTS_ RT_OF(Sound, Beam, Burst, Popup, Notice, Shake)
#define RT_AUDIENCE_EVENTS_ RT_OF(Sound, Notice, Shake)

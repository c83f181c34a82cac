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

// A part of the screen that holds panels.
enum {
  // The middle.
  RT_MIDDLE,
  // The left side.
  RT_LEFT_SIDE,
  // The right side.
  RT_RIGHT_SIDE,
  // Along the bottom.
  RT_LOWER_EDGE,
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

// Says which part of its image the entity's sprite shows, and how.
RT_COMPONENT(Crop, "view.crop",
  // The part's top left corner, in pixels of the image.
  (vec2, corner),
  // Its width and height in pixels, or 0, 0 for the whole image.
  (vec2, size),
  // Whether left and right change places.
  (flag, flip_x),
  // Whether top and bottom change places.
  (flag, flip_y),
  // Whether its pixels stay sharp when they are enlarged.
  (flag, crisp));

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

// Text on the map, above every layer unless its entity has a `view.layer`.
RT_COMPONENT(Label, "view.label",
  // What it says.
  (text, text, 32),
  // From the entity to its centre.
  (vec2, offset),
  // The height of its letters.
  (float, size),
  // Its colour.
  (uint, colour));

// A gauge on the map, above every layer unless its entity has a `view.layer`.
RT_COMPONENT(Bar, "view.bar",
  // How full it is, from 0 to 1.
  (float, fraction),
  // From the entity to its centre.
  (vec2, offset),
  // Its length.
  (float, width),
  // The colour of the full part.
  (uint, colour));

// Puts the entity's label and bar in a layer, over that layer's sprites.
RT_COMPONENT(Layer, "view.layer",
  // Higher layers cover lower ones.
  (int, layer));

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

// A box on the screen with wrapped text, which can hold buttons and text boxes.
RT_COMPONENT(Panel, "view.panel",
  // Where it goes.
  (uint, anchor),
  // Lower ones come first at their anchor.
  (int, order),
  // Its heading.
  (text, title, 48),
  // What it says.
  (text, text, 400),
  // Its accent.
  (uint, colour));

// A button on a panel. Pressing it sends a `retick.choice`.
RT_COMPONENT(Button, "view.button",
  // The panel.
  (entity, panel),
  // Comes back in the choice. Lower ones come first on the panel.
  (uint, index),
  // What it says.
  (text, label, 96),
  // Its accent.
  (uint, colour),
  // Whether it is shown as out of use.
  (flag, disabled));

// A line on a panel in which a player types up to 64 bytes. Enter sends a `retick.choice`.
RT_COMPONENT(TextBox, "view.text-box",
  // The panel.
  (entity, panel),
  // Comes back in the choice. Lower ones come first on the panel.
  (uint, index),
  // What it asks for.
  (text, label, 48));

// Lets players pick the entity by its shape or sprite, which sends a `retick.choice`.
RT_COMPONENT(Pick, "view.pick",
  // Comes back in the choice.
  (uint, index),
  // What a screen reader says.
  (text, label, 48));

// A figure beside a player's name on the results screen.
RT_COMPONENT(Statistic, "view.statistic",
  // Whose it is.
  (uint, seat),
  // Lower ones come first.
  (int, order),
  // What it is.
  (text, label, 32),
  // What it reads.
  (text, value, 32));

// Plays a sound over and over. It fades and pans with the entity's position, if that has one.
RT_COMPONENT(Loop, "view.loop",
  // The file.
  (uint, sound),
  // From 0 to 1.
  (float, volume));

// Shows this entity to one seat alone. Every peer still knows it: for a secret, use
// `retick.secret`.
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

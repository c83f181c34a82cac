// The components that pages draw, and the events that they play.
// Generated from `guest-sdk/definitions.toml`.

import { Component, Event, field } from "./data.js";

/** A filled or outlined shape. */
export const Shape = new Component("view.shape", {
  /** Its outline. */
  form: field.choice(["circle", "rect", "triangle", "diamond", "cross"]),
  /** Its width and height. */
  size: field.vec2,
  /** Its rotation. */
  angle: field.float,
  /** The colour inside. */
  fill: field.uint,
  /** The colour of its edge. */
  stroke: field.uint,
  /** How far a halo of its colour reaches. */
  glow: field.float,
  /** Higher layers cover lower ones. */
  layer: field.int,
});

/** An image, drawn over a shape of the same layer. */
export const Sprite = new Component("view.sprite", {
  /** The file. */
  image: field.uint,
  /** Its width and height. */
  size: field.vec2,
  /** Its rotation. */
  angle: field.float,
  /** Multiplies its colours and opacity. The default leaves it as it is. */
  tint: field.uint,
  /** Higher layers cover lower ones. */
  layer: field.int,
});

/** Says which part of its image the entity's sprite shows, and how. */
export const Crop = new Component("view.crop", {
  /** The part's top left corner, in pixels of the image. */
  corner: field.vec2,
  /** Its width and height in pixels, or 0, 0 for the whole image. */
  size: field.vec2,
  /** Whether left and right change places. */
  flipX: field.flag,
  /** Whether top and bottom change places. */
  flipY: field.flag,
  /** Whether its pixels stay sharp when they are enlarged. */
  crisp: field.flag,
});

/** A line from the entity to `target`, or to the point `to` if there is none. */
export const Line = new Component("view.line", {
  /** The point on the map where it ends, unless `target` is set. */
  to: field.vec2,
  /** The entity where it ends. */
  target: field.entity,
  /** Its thickness. */
  width: field.float,
  /** Its colour. */
  colour: field.uint,
  /** Higher layers cover lower ones. */
  layer: field.int,
});

/** Text on the map, above every layer unless its entity has a `view.layer`. */
export const Label = new Component("view.label", {
  /** What it says. */
  text: field.text(32),
  /** From the entity to its centre. */
  offset: field.vec2,
  /** The height of its letters. */
  size: field.float,
  /** Its colour. */
  colour: field.uint,
});

/** A gauge on the map, above every layer unless its entity has a `view.layer`. */
export const Bar = new Component("view.bar", {
  /** How full it is, from 0 to 1. */
  fraction: field.float,
  /** From the entity to its centre. */
  offset: field.vec2,
  /** Its length. */
  width: field.float,
  /** The colour of the full part. */
  colour: field.uint,
});

/** Puts the entity's label and bar in a layer, over that layer's sprites. */
export const Layer = new Component("view.layer", {
  /** Higher layers cover lower ones. */
  layer: field.int,
});

/** Draws this entity at another one's position, and not at all while that has none. */
export const Attach = new Component("view.attach", {
  /** The entity to follow. */
  to: field.entity,
  /** From that entity to this one. */
  offset: field.vec2,
});

/** Marks the entity that its owner's page centres on and points out as theirs. */
export const Focus = new Component("view.focus", {
  /** How much of the map's width to show, or 0 for the whole map. */
  width: field.float,
});

/** A value on the screen. Its entity needs no position. */
export const Hud = new Component("view.hud", {
  /** Where it goes. */
  place: field.choice(["top", "board", "bottom", "centre"]),
  /** Lower ones come first in their place. */
  order: field.int,
  /** What it is. */
  label: field.text(32),
  /** What it reads. */
  value: field.text(32),
  /** Above 0, adds a gauge that is this full, up to 1. */
  fraction: field.float,
  /** Its accent. */
  colour: field.uint,
});

/** A box on the screen with wrapped text, which can hold buttons and text boxes. */
export const Panel = new Component("view.panel", {
  /** Where it goes. */
  anchor: field.choice(["middle", "left-side", "right-side", "lower-edge"]),
  /** Lower ones come first at their anchor. */
  order: field.int,
  /** Its heading. */
  title: field.text(48),
  /** What it says. */
  text: field.text(400),
  /** Its accent. */
  colour: field.uint,
});

/** A button on a panel. Pressing it sends a `retick.choice`. */
export const Button = new Component("view.button", {
  /** The panel. */
  panel: field.entity,
  /** Comes back in the choice. Lower ones come first on the panel. */
  index: field.uint,
  /** What it says. */
  label: field.text(96),
  /** Its accent. */
  colour: field.uint,
  /** Whether it is shown as out of use. */
  disabled: field.flag,
});

/** A line on a panel in which a player types up to 64 bytes. Enter sends a `retick.choice`. */
export const TextBox = new Component("view.text-box", {
  /** The panel. */
  panel: field.entity,
  /** Comes back in the choice. Lower ones come first on the panel. */
  index: field.uint,
  /** What it asks for. */
  label: field.text(48),
});

/** Lets players pick the entity by its shape or sprite, which sends a `retick.choice`. */
export const Pick = new Component("view.pick", {
  /** Comes back in the choice. */
  index: field.uint,
  /** What a screen reader says. */
  label: field.text(48),
});

/** A figure beside a player's name on the results screen. */
export const Statistic = new Component("view.statistic", {
  /** Whose it is. */
  seat: field.uint,
  /** Lower ones come first. */
  order: field.int,
  /** What it is. */
  label: field.text(32),
  /** What it reads. */
  value: field.text(32),
});

/** Plays a sound over and over. It fades and pans with the entity's position, if that has one. */
export const Loop = new Component("view.loop", {
  /** The file. */
  sound: field.uint,
  /** From 0 to 1. */
  volume: field.float,
});

/** Shows this entity to one seat alone. Every peer still knows it: for a secret, use `retick.secret`. */
export const Only = new Component("view.only", {
  /** The seat. */
  seat: field.uint,
});

/** The colours of the map. A transparent one leaves the page's own. */
export const Theme = new Component("view.theme", {
  /** The ground. */
  floor: field.uint,
  /** Lines on the ground. */
  grid: field.uint,
  /** The inside of walls. */
  wall: field.uint,
  /** The edges of walls and of the map. */
  edge: field.uint,
}, { singleton: true });

/** Plays a sound. */
export const Sound = new Event("view.sound", {
  /** The file. */
  sound: field.uint,
  /** Where it comes from. */
  at: field.vec2,
  /** From 0 to 1. */
  volume: field.float,
  /** The only seat that hears it, wherever it is. */
  only: field.optionalSeat,
});

/** Shows a line that fades. */
export const Beam = new Event("view.beam", {
  /** Where it starts. */
  from: field.vec2,
  /** Where it ends. */
  to: field.vec2,
  /** Its thickness. */
  width: field.float,
  /** Its colour. */
  colour: field.uint,
  /** How long it lasts. */
  millis: field.uint,
});

/** Shows a ring that spreads and fades, with sparks. */
export const Burst = new Event("view.burst", {
  /** Its centre. */
  at: field.vec2,
  /** How far it spreads. */
  radius: field.float,
  /** Its colour. */
  colour: field.uint,
  /** The number of sparks. */
  sparks: field.uint,
  /** How long it lasts. */
  millis: field.uint,
});

/** Shows text that rises from a point and fades. */
export const Popup = new Event("view.popup", {
  /** Where it starts. */
  at: field.vec2,
  /** What it says. */
  text: field.text(16),
  /** Its colour. */
  colour: field.uint,
});

/** Adds a line to the list of messages. */
export const Notice = new Event("view.notice", {
  /** What it says. */
  text: field.text(96),
  /** Its accent. */
  colour: field.uint,
  /** The only seat that sees it. */
  only: field.optionalSeat,
});

/** Shakes the screen. */
export const Shake = new Event("view.shake", {
  /** How far, in map units. */
  strength: field.float,
  /** The only seat that feels it. */
  only: field.optionalSeat,
});

export const _EVENTS = [Sound, Beam, Burst, Popup, Notice, Shake];

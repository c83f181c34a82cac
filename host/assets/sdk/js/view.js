// What players see and hear. Components are drawn for as long as they exist, at the entity's position and by rising
// layer; events play once, and need no declaring. Sizes are in map units, and angles in radians.

import { Component, Event, field } from "./data.js";

const { choice, entity, float, int, optionalSeat: only, text, uint, vec2 } = field;

/**
 * A colour from `0xRRGGBB`, with an opacity from 0 to 1. The colour 0 is transparent, and draws nothing.
 * @param {number} colour
 */
export const rgb = (colour, opacity = 1) => ((colour << 8) | (Math.min(Math.max(opacity, 0), 1) * 255)) >>> 0;

/** An image or sound file in an `assets` folder. Declare it with `rules.assets()`, and put its `id` in rows. */
export class Asset {
  /** @param {string} fileName In lower case. */
  constructor(fileName) {
    this._fileName = fileName;
    /** @readonly The number by which rows refer to it. */
    this.id = [...fileName].reduce((id, letter) => Math.imul(id ^ letter.charCodeAt(0), 0x01000193), 0x811c9dc5) >>> 0;
  }
}

/** A filled or outlined shape. */
export const Shape = new Component("view.shape", {
  form: choice(["circle", "rect", "triangle", "diamond", "cross"]),
  size: vec2,
  angle: float,
  fill: uint,
  stroke: uint,
  glow: float,
  layer: int,
});
/** An image. */
export const Sprite = new Component("view.sprite", { image: uint, size: vec2, angle: float, tint: uint, layer: int });
/** A line from the entity to a point, or to `target` if that is set. */
export const Line = new Component("view.line", { to: vec2, target: entity, width: float, colour: uint, layer: int });
/** Text on the map. */
export const Label = new Component("view.label", { text: text(32), offset: vec2, size: float, colour: uint });
/** A gauge on the map. */
export const Bar = new Component("view.bar", { fraction: float, offset: vec2, width: float, colour: uint });
/** Draws this entity at another one's position. */
export const Attach = new Component("view.attach", { to: entity, offset: vec2 });
/** Marks the entity that its owner's page centres on, with how much of the map to show, or 0 for all. */
export const Focus = new Component("view.focus", { width: float });
/** A value on the screen. Its entity needs no position. */
export const Hud = new Component("view.hud", {
  place: choice(["top", "board", "bottom", "centre"]),
  order: int,
  label: text(32),
  value: text(32),
  fraction: float,
  colour: uint,
});
/** Shows this entity to one seat alone. */
export const Only = new Component("view.only", { seat: uint });
/** The colours of the map. */
export const Theme = new Component(
  "view.theme",
  { floor: uint, grid: uint, wall: uint, edge: uint },
  { singleton: true },
);

/** Plays a sound. */
export const Sound = new Event("view.sound", { sound: uint, at: vec2, volume: float, only });
/** Shows a line that fades. */
export const Beam = new Event("view.beam", { from: vec2, to: vec2, width: float, colour: uint, millis: uint });
/** Shows a ring that spreads and fades, with sparks. */
export const Burst = new Event("view.burst", { at: vec2, radius: float, colour: uint, sparks: uint, millis: uint });
/** Shows text that rises from a point and fades. */
export const Popup = new Event("view.popup", { at: vec2, text: text(16), colour: uint });
/** Adds a line to the list of messages. */
export const Notice = new Event("view.notice", { text: text(96), colour: uint, only });
/** Shakes the screen. */
export const Shake = new Event("view.shake", { strength: float, only });

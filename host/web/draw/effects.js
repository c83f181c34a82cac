// Events that play on the map for a moment: beams, bursts, popups and shakes.

import { clamp } from "../client/table.js";
import { reducedMotion } from "../dom.js";
import { css, halo, opacity, opaque } from "./colour.js";
import { strokeLine } from "./layers.js";
import { strokeArc, write } from "./marks.js";
import { MOST_PX } from "./shapes.js";

/** @import { Table } from "../client/table.js" */
/** @import { Camera } from "./camera.js" */

/**
 * Draws an event that has played for the share `age` of its time.
 * @typedef {(context: CanvasRenderingContext2D, camera: Camera, event: Table, age: number, seed: number) => void} Draw
 */

const MOST_EFFECTS = 600;
const MOST_SPARKS = 40;
const LONGEST_MS = 10000;
const POPUP_MS = 900;
const SHAKE_MS = 90;
const MOST_SHAKE_PX = 24;

export class Effects {
  /** @type {{ draw: Draw, event: Table, start: number, millis: number, seed: number }[]} */
  #playing = [];
  #shake = 0;

  /**
   * Starts an event, if it is one that is drawn.
   * @param {Table} event
   * @param {number} now
   */
  add(event, now) {
    const { name } = event.layout;
    if (name === "view.shake") this.#shake = Math.max(this.#shake, event.number(0, "strength"));
    const draw = DRAWN.get(name);
    if (!draw) return;
    const millis = name === "view.popup" ? POPUP_MS : clamp(event.number(0, "millis"), 1, LONGEST_MS);
    if (this.#playing.push({ draw, event, start: now, millis, seed: Math.random() }) > MOST_EFFECTS) {
      this.#playing.shift();
    }
  }

  /**
   * How far to move the picture in this frame, in pixels.
   * @param {Camera} camera
   * @param {number} elapsedMs
   */
  shake(camera, elapsedMs) {
    const reach = reducedMotion.matches ? 0 : Math.min(this.#shake * camera.scale, MOST_SHAKE_PX);
    this.#shake = reach < 0.2 ? 0 : (reach / camera.scale) * Math.exp(-elapsedMs / SHAKE_MS);
    const angle = Math.random() * 2 * Math.PI;
    return [Math.cos(angle) * reach, Math.sin(angle) * reach];
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Camera} camera
   * @param {number} now
   */
  draw(context, camera, now) {
    this.#playing = this.#playing.filter(({ start, millis }) => now - start < millis);
    for (const { draw, event, start, millis, seed } of this.#playing) {
      draw(context, camera, event, (now - start) / millis, seed);
    }
    context.globalAlpha = 1;
  }
}

/**
 * A field's point on the screen. NaN stays NaN, which no camera sees.
 * @param {Camera} camera
 * @param {Table} event
 * @param {string} field
 */
function point(camera, event, field) {
  const slot = event.slot(field);
  return [camera.screenX(event.read(0, slot, 0)), camera.screenY(event.read(0, slot, 1))];
}

/** @type {Draw} */
function beam(context, camera, event, age) {
  const [x, y] = point(camera, event, "from");
  const [endX, endY] = point(camera, event, "to");
  const width = clamp(event.number(0, "width") * camera.scale, 1, 400) * (1 - age / 2);
  if (!camera.sees((x + endX) / 2, (y + endY) / 2, Math.hypot(endX - x, endY - y) / 2 + width)) return;
  const colour = css(event.number(0, "colour"));
  if (width > 1.5) {
    context.globalAlpha = (1 - age) * 0.2;
    strokeLine(context, x, y, endX, endY, width * 3, colour);
  }
  context.globalAlpha = 1 - age;
  strokeLine(context, x, y, endX, endY, width, colour);
}

/** @type {Draw} */
function burst(context, camera, event, age, seed) {
  const [x, y] = point(camera, event, "at");
  const full = clamp(event.number(0, "radius") * camera.scale, 0, MOST_PX);
  if (!camera.sees(x, y, full * 1.4)) return;
  const colour = event.number(0, "colour");
  const radius = full * (reducedMotion.matches ? 1 : 1 - (1 - age) ** 3);
  if (full > 8) {
    context.globalAlpha = (1 - age) ** 2 * opacity(colour);
    context.drawImage(halo(opaque(colour)), x - full, y - full, 2 * full, 2 * full);
  }
  context.globalAlpha = 1 - age;
  strokeArc(context, x, y, radius, 0, 1, clamp(full / 10, 1, 5) * (1 - age) + 0.5, css(colour));
  const sparks = reducedMotion.matches || full < 5 ? 0 : Math.min(event.number(0, "sparks"), MOST_SPARKS);
  context.lineWidth = 1.5;
  context.beginPath();
  for (let spark = 0; spark < sparks; spark++) {
    // Steps of the golden ratio scatter evenly, with no state to keep.
    const angle = (seed + spark * 0.618034) * 2 * Math.PI;
    const tip = radius * (0.6 + 0.75 * ((seed * 7 + spark * 0.414214) % 1));
    const tail = tip * (0.7 + 0.3 * age);
    context.moveTo(x + Math.cos(angle) * tail, y + Math.sin(angle) * tail);
    context.lineTo(x + Math.cos(angle) * tip, y + Math.sin(angle) * tip);
  }
  context.stroke();
}

/** @type {Draw} */
function popup(context, camera, event, age, seed) {
  const [x, y] = point(camera, event, "at");
  if (!camera.sees(x, y, 120)) return;
  const travel = reducedMotion.matches ? 0.5 : 1 - (1 - age) ** 2;
  context.globalAlpha = Math.min(1, 2.5 * (1 - age));
  write(context, event.text(0, "text"), x + (seed - 0.5) * 24 * travel, y - 34 * travel, 16, event.number(0, "colour"));
}

const DRAWN = new Map([
  ["view.beam", beam],
  ["view.burst", burst],
  ["view.popup", popup],
]);

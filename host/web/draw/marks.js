// What is drawn over shapes and sprites: bars, labels, channel rings, the player's marker and the rubber band.

import { clamp } from "../client/table.js";
import { css } from "./colour.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Add } from "./layers.js" */

const ACCENT = "#ffc15e";
const MOST_BARS = 5000;
const MOST_LABELS = 300;
const MOST_RINGS = 200;
/** A bar shorter than this says nothing. */
const LEAST_BAR_PX = 5;
const GREETING_MS = 900;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {Add} add
 */
export function collectBars(context, camera, moment, add) {
  const table = moment.table("view.bar");
  for (let row = 0, count = 0; row < table.length && count < MOST_BARS; row++) {
    const width = Math.min(table.number(row, "width") * camera.scale, camera.width);
    const colour = table.number(row, "colour");
    if (width < LEAST_BAR_PX || (colour & 0xff) === 0 || !moment.locate(table.entities[row])) continue;
    const x = camera.screenX(moment.x + table.number(row, "offset", 0));
    const y = camera.screenY(moment.y + table.number(row, "offset", 1));
    if (!camera.sees(x, y, width)) continue;
    count++;
    const height = clamp(width / 10, 1.5, 5);
    add(layerOf(moment, table.entities[row]), () => {
      context.fillStyle = "#05060ab8";
      context.fillRect(x - width / 2 - 1, y - height / 2 - 1, width + 2, height + 2);
      context.fillStyle = css(colour);
      context.fillRect(x - width / 2, y - height / 2, width * clamp(table.number(row, "fraction"), 0, 1), height);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {Add} add
 */
export function collectLabels(context, camera, moment, add) {
  const table = moment.table("view.label");
  for (let row = 0, count = 0; row < table.length && count < MOST_LABELS; row++) {
    const size = table.number(row, "size") * camera.scale;
    if (size <= 0 || !moment.locate(table.entities[row])) continue;
    const x = camera.screenX(moment.x + table.number(row, "offset", 0));
    const y = camera.screenY(moment.y + table.number(row, "offset", 1));
    if (!camera.sees(x, y, size * 16)) continue;
    count++;
    add(layerOf(moment, table.entities[row]), () =>
      write(context, table.text(row, "text"), x, y, clamp(size, 9, 200), table.number(row, "colour")),
    );
  }
}

/**
 * The layer of an entity's bar and label. Without a `view.layer`, they lie above every other.
 * @param {Moment} moment
 * @param {number} entity
 */
function layerOf(moment, entity) {
  const layers = moment.table("view.layer");
  const row = layers.find(entity);
  return row < 0 ? Infinity : layers.number(row, "layer");
}

/**
 * Centred text with a dark rim, which reads on any floor.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} size
 * @param {number} colour
 */
export function write(context, text, x, y, size, colour) {
  context.font = `600 ${Math.round(size)}px system-ui, sans-serif`;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.lineWidth = 3;
  context.strokeStyle = css(0x05060a00 | ((colour & 0xff) * 0.7));
  context.strokeText(text, x, y);
  context.fillStyle = css(colour);
  context.fillText(text, x, y);
}

/**
 * A ring that fills round each entity that channels an ability.
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 */
export function drawChannels(context, camera, moment) {
  let count = 0;
  for (const table of moment.abilities()) {
    for (let row = 0; row < table.length && count < MOST_RINGS; row++) {
      const channel = moment.timer(table, row, "channel");
      if (!channel || !moment.locate(table.entities[row])) continue;
      const [x, y] = [camera.screenX(moment.x), camera.screenY(moment.y)];
      const radius = ringRadius(camera, moment, table.entities[row]) + 4;
      if (!camera.sees(x, y, radius)) continue;
      count++;
      strokeArc(context, x, y, radius, 0, 1, 3, "#ffffff24");
      strokeArc(context, x, y, radius, 0, channel.done, 3, "#ffffffe6");
    }
  }
}

/**
 * Four brackets round the player's own entity. They close in on it when it has just appeared.
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {number} entity
 * @param {number} ageMs
 */
export function drawMarker(context, camera, moment, entity, ageMs) {
  if (!moment.locate(entity)) return;
  const [x, y] = [camera.screenX(moment.x), camera.screenY(moment.y)];
  const radius = ringRadius(camera, moment, entity) + 70 * Math.max(0, 1 - ageMs / GREETING_MS) ** 3;
  for (let quarter = 0; quarter < 4; quarter++) {
    strokeArc(context, x, y, radius, quarter / 4 + 0.065, quarter / 4 + 0.185, 2, ACCENT);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Pair} from on the map
 * @param {Pair} to on the map
 */
export function drawBand(context, camera, from, to) {
  const [x, y] = [camera.screenX(from[0]), camera.screenY(from[1])];
  const [width, height] = [camera.screenX(to[0]) - x, camera.screenY(to[1]) - y];
  context.fillStyle = `${ACCENT}1a`;
  context.fillRect(x, y, width, height);
  context.strokeStyle = ACCENT;
  context.lineWidth = 1;
  context.strokeRect(x, y, width, height);
}

/**
 * Part of a circle, in turns clockwise from the top.
 * @param {CanvasRenderingContext2D} context
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 * @param {number} from
 * @param {number} to
 * @param {number} width
 * @param {string} colour
 */
export function strokeArc(context, x, y, radius, from, to, width, colour) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.beginPath();
  context.arc(x, y, radius, (from - 0.25) * 2 * Math.PI, (to - 0.25) * 2 * Math.PI);
  context.stroke();
}

/**
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {number} entity
 */
function ringRadius(camera, moment, entity) {
  return clamp(moment.radius(entity) * camera.scale * 1.15 + 5, 12, 400);
}

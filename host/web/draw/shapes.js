// `view.shape`, which must stay cheap with thousands on screen.

import { css, halo, mix, opacity, opaque } from "./colour.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { Camera } from "./camera.js" */

/**
 * A shape on the screen, with half its width and height.
 * @typedef {object} Shape
 * @property {number} form
 * @property {number} x
 * @property {number} y
 * @property {number} rx
 * @property {number} ry
 * @property {number} angle
 * @property {number} fill
 * @property {number} stroke
 * @property {number} glow
 */

const ARM = 0.34;
/** The corners of each form but the circle, as x, y, x, y… */
export const CORNERS = [
  null,
  [-1, -1, 1, -1, 1, 1, -1, 1],
  [1, 0, -1, 1, -1, -1],
  [1, 0, 0, 1, -1, 0, 0, -1],
  [ARM, ARM, ARM, 1, -ARM, 1, -ARM, ARM, -1, ARM, -1, -ARM, -ARM, -ARM, -ARM, -1, ARM, -1, ARM, -ARM, 1, -ARM, 1, ARM],
];
const MOST_SHAPES = 30000;
const MOST_HALOS = 200;
export const MOST_PX = 20000;
/** A layer with more shapes than this is drawn colour by colour, and not in the order of its entities. */
const CROWD = 300;
/** In a crowd, a shape whose radius is under this is drawn as a plain square. */
const SPECK_PX = 3.5;
/** Canvases slow down on paths with very many parts. */
const SHAPES_PER_PATH = 24;

/**
 * Hands each shape that can be seen to `add`.
 * @param {Moment} moment
 * @param {Camera} camera
 * @param {(layer: number, shape: Shape) => void} add
 */
export function collectShapes(moment, camera, add) {
  const table = moment.table("view.shape");
  const [form, size, fill, stroke, glow, layer] = ["form", "size", "fill", "stroke", "glow", "layer"].map((name) =>
    table.slot(name),
  );
  const half = camera.scale / 2;
  let halos = 0;
  for (let row = 0, count = 0; row < table.length && count < MOST_SHAPES; row++) {
    if (!moment.locate(table.entities[row])) continue;
    const x = camera.screenX(moment.x);
    const y = camera.screenY(moment.y);
    let rx = Math.min(table.read(row, size, 0) * half, MOST_PX);
    let ry = Math.min(table.read(row, size, 1) * half, MOST_PX);
    const reach = Math.min(Math.max(table.read(row, glow) * camera.scale || 0, 0), 400);
    if (!(rx > 0 && ry > 0 && camera.sees(x, y, rx + ry + reach))) continue;
    const speck = table.length > CROWD && rx < SPECK_PX && ry < SPECK_PX;
    if (rx > 12) {
      rx = Math.min(Math.abs(moment.coordinate(table, row, "size", 0)) * half, MOST_PX);
      ry = Math.min(Math.abs(moment.coordinate(table, row, "size", 1)) * half, MOST_PX);
    }
    count++;
    add(table.read(row, layer) || 0, {
      form: speck ? -1 : table.read(row, form),
      x,
      y,
      rx,
      ry,
      angle: speck ? 0 : moment.angle(table, row),
      fill: table.read(row, fill),
      stroke: table.read(row, stroke),
      glow: reach > 0 && halos++ < MOST_HALOS ? reach : 0,
    });
  }
}

/**
 * Draws the shapes of one layer.
 * @param {CanvasRenderingContext2D} context
 * @param {Shape[]} shapes
 */
export function drawShapes(context, shapes) {
  for (const { x, y, rx, ry, fill, stroke, glow } of shapes) {
    if (glow === 0) continue;
    const colour = opacity(fill) >= opacity(stroke) / 2 ? fill : stroke;
    const reach = Math.max(rx, ry) + glow;
    context.globalAlpha = opacity(colour);
    context.drawImage(halo(opaque(colour)), x - reach, y - reach, 2 * reach, 2 * reach);
  }
  context.globalAlpha = 1;
  for (const batch of shapes.length > CROWD ? byColour(shapes) : shapes.map((shape) => [shape])) {
    drawBatch(context, batch, shapes.length > CROWD);
  }
}

/** @param {Shape[]} shapes */
function byColour(shapes) {
  /** @type {Map<number, Map<number, Shape[]>>} */
  const fills = new Map();
  const batches = [];
  for (const shape of shapes) {
    let strokes = fills.get(shape.fill | 0);
    if (!strokes) fills.set(shape.fill | 0, (strokes = new Map()));
    let batch = strokes.get(shape.stroke | 0);
    if (!batch) {
      strokes.set(shape.stroke | 0, (batch = []));
      batches.push(batch);
    }
    batch.push(shape);
  }
  return batches;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Shape[]} batch shapes with the same colours
 * @param {boolean} crowded
 */
function drawBatch(context, batch, crowded) {
  const { fill, stroke, rx, ry } = batch[0];
  const filled = (fill & 0xff) > 0;
  const stroked = (stroke & 0xff) > 0;
  context.fillStyle = css(fill);
  context.strokeStyle = css(stroke);
  context.lineWidth = crowded ? 1 : Math.min(2, Math.max(1, Math.min(rx, ry) / 5));
  let traced = 0;
  const paint = () => {
    if (filled) context.fill();
    if (stroked) context.stroke();
    traced = 0;
  };
  for (const shape of batch) {
    if (shape.form < 0) continue;
    if (traced === 0) context.beginPath();
    trace(context, shape);
    if (++traced === SHAPES_PER_PATH) paint();
  }
  if (traced > 0) paint();

  // A speck has no room for an edge, which often means something, so the two colours are mixed.
  context.fillStyle = css(filled && stroked ? mix(fill, stroke) : filled ? fill : stroke);
  for (const shape of batch) {
    if (shape.form >= 0) continue;
    const side = Math.max(1.5, (shape.rx + shape.ry) * 0.8);
    context.fillRect(shape.x - side / 2, shape.y - side / 2, side, side);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Shape} shape
 */
function trace(context, { form, x, y, rx, ry, angle }) {
  const corners = CORNERS[form];
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  if (!corners) {
    context.moveTo(x + rx * cos, y + rx * sin);
    context.ellipse(x, y, rx, ry, angle, 0, 2 * Math.PI);
    return;
  }
  // Going past the first corner joins the outline. `closePath` would too, but is slow on long paths.
  for (let index = 0; index < corners.length + 4; index += 2) {
    const along = corners[index % corners.length] * rx;
    const across = corners[(index + 1) % corners.length] * ry;
    if (index === 0) context.moveTo(x + along * cos - across * sin, y + along * sin + across * cos);
    else context.lineTo(x + along * cos - across * sin, y + along * sin + across * cos);
  }
}

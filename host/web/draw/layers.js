// Everything that has a layer: shapes, sprites, lines, bars, labels and the walls among them.

import { css, opacity } from "./colour.js";
import { collectBars, collectLabels } from "./marks.js";
import { MOST_PX, collectShapes, drawShapes } from "./shapes.js";

/** @import { Assets } from "../assets.js" */
/** @import { Moment } from "../client/moment.js" */
/** @import { Table } from "../client/table.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Shape } from "./shapes.js" */
/** @typedef {(layer: number, draw: () => void) => void} Add */

const MOST_SPRITES = 10000;
const MOST_LINES = 5000;
const WALL_LAYER = -0.5;
/** Above every layer that a script can name. */
const RING_LAYER = 2 ** 31;

/**
 * Within a layer, lines lie under shapes, shapes under sprites, and sprites under bars and labels.
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {Assets} assets
 * @param {() => void} drawWalls
 * @param {() => void} drawRings
 */
export function drawLayers(context, camera, moment, assets, drawWalls, drawRings) {
  /** @type {Map<number, { under: (() => void)[], shapes: Shape[], over: (() => void)[] }>} */
  const layers = new Map();
  const layer = (/** @type {number} */ number) => {
    let found = layers.get(number);
    if (!found) layers.set(number, (found = { under: [], shapes: [], over: [] }));
    return found;
  };
  layer(WALL_LAYER).under.push(drawWalls);
  layer(RING_LAYER).under.push(drawRings);
  collectLines(context, camera, moment, (number, draw) => layer(number).under.push(draw));
  collectShapes(moment, camera, (number, shape) => layer(number).shapes.push(shape));
  /** @type {Add} */
  const addOver = (number, draw) => {
    layer(number).over.push(draw);
  };
  collectSprites(context, camera, moment, assets, addOver);
  collectBars(context, camera, moment, addOver);
  collectLabels(context, camera, moment, addOver);
  for (const [, { under, shapes, over }] of [...layers].sort(([a], [b]) => a - b)) {
    for (const draw of under) draw();
    drawShapes(context, shapes);
    for (const draw of over) draw();
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {Add} add
 */
function collectLines(context, camera, moment, add) {
  const table = moment.table("view.line");
  for (let row = 0, count = 0; row < table.length && count < MOST_LINES; row++) {
    if (!moment.locate(table.entities[row])) continue;
    const [x, y] = [camera.screenX(moment.x), camera.screenY(moment.y)];
    const target = table.number(row, "target");
    if (target !== 0 && !moment.locate(target)) continue;
    const endX = camera.screenX(target === 0 ? moment.coordinate(table, row, "to", 0) : moment.x);
    const endY = camera.screenY(target === 0 ? moment.coordinate(table, row, "to", 1) : moment.y);
    const width = Math.min(table.number(row, "width") * camera.scale, MOST_PX);
    if (width <= 0 || !camera.sees((x + endX) / 2, (y + endY) / 2, Math.hypot(endX - x, endY - y) / 2 + width))
      continue;
    count++;
    add(table.number(row, "layer"), () =>
      strokeLine(context, x, y, endX, endY, width, css(table.number(row, "colour"))),
    );
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {Assets} assets
 * @param {Add} add
 */
function collectSprites(context, camera, moment, assets, add) {
  const table = moment.table("view.sprite");
  const crops = moment.table("view.crop");
  for (let row = 0, count = 0; row < table.length && count < MOST_SPRITES; row++) {
    if (!moment.locate(table.entities[row])) continue;
    const [x, y] = [camera.screenX(moment.x), camera.screenY(moment.y)];
    const width = Math.min(table.number(row, "size", 0) * camera.scale, MOST_PX);
    const height = Math.min(table.number(row, "size", 1) * camera.scale, MOST_PX);
    if (width <= 0 || height <= 0 || !camera.sees(x, y, (width + height) / 2)) continue;
    const tint = table.number(row, "tint") || 0xffffffff;
    const image = assets.image(table.number(row, "image"), tint);
    if (!image) continue;
    const angle = moment.angle(table, row);
    count++;
    add(table.number(row, "layer"), () => {
      context.save();
      context.globalAlpha = opacity(tint);
      context.translate(x, y);
      context.rotate(angle);
      const crop = crops.find(table.entities[row]);
      const part = crop < 0 ? null : applyCrop(context, crops, crop, assets.scale(table.number(row, "image")));
      if (part) context.drawImage(image, ...part, -width / 2, -height / 2, width, height);
      else context.drawImage(image, -width / 2, -height / 2, width, height);
      context.restore();
    });
  }
}

/**
 * Sets the flips and the smoothing of a `view.crop`, and gives its part of the bitmap, or null for all of it.
 * @param {CanvasRenderingContext2D} context
 * @param {Table} crops
 * @param {number} row
 * @param {number} scale the bitmap's pixels for each of the file's
 * @returns {[number, number, number, number] | null}
 */
function applyCrop(context, crops, row, scale) {
  context.imageSmoothingEnabled = crops.number(row, "crisp") === 0;
  context.scale(crops.number(row, "flip-x") ? -1 : 1, crops.number(row, "flip-y") ? -1 : 1);
  const [left, top] = [0, 1].map((axis) => crops.number(row, "corner", axis) * scale);
  const [width, height] = [0, 1].map((axis) => crops.number(row, "size", axis) * scale);
  return width > 0 && height > 0 ? [left, top, width, height] : null;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x
 * @param {number} y
 * @param {number} endX
 * @param {number} endY
 * @param {number} width
 * @param {string} colour
 */
export function strokeLine(context, x, y, endX, endY, width, colour) {
  context.strokeStyle = colour;
  context.lineWidth = Math.max(1, width);
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(endX, endY);
  context.stroke();
}

// Everything that has a layer: shapes, sprites, lines and the walls among them.

import { css, opacity } from "./colour.js";
import { MOST_PX, collectShapes, drawShapes } from "./shapes.js";

/** @import { Assets } from "../assets.js" */
/** @import { Moment } from "../view/moment.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Shape } from "./shapes.js" */
/** @typedef {(layer: number, draw: () => void) => void} Add */

const MOST_SPRITES = 10000;
const MOST_LINES = 5000;
const WALL_LAYER = -0.5;

/**
 * Within a layer, lines lie under shapes, and shapes under sprites.
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Moment} moment
 * @param {Assets} assets
 * @param {() => void} drawWalls
 */
export function drawLayers(context, camera, moment, assets, drawWalls) {
  /** @type {Map<number, { under: (() => void)[], shapes: Shape[], over: (() => void)[] }>} */
  const layers = new Map();
  const layer = (/** @type {number} */ number) => {
    let found = layers.get(number);
    if (!found) layers.set(number, (found = { under: [], shapes: [], over: [] }));
    return found;
  };
  layer(WALL_LAYER).under.push(drawWalls);
  collectLines(context, camera, moment, (number, draw) => layer(number).under.push(draw));
  collectShapes(moment, camera, (number, shape) => layer(number).shapes.push(shape));
  collectSprites(context, camera, moment, assets, (number, draw) => layer(number).over.push(draw));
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
      context.drawImage(image, -width / 2, -height / 2, width, height);
      context.restore();
    });
  }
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

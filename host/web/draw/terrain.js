// The floor and the walls.

import { cssOr } from "./colour.js";

/** @import { Table } from "../client/table.js" */
/** @import { Terrain } from "../protocol.js" */
/** @import { Camera } from "./camera.js" */
/** @typedef {{ floor: string, grid: string, wall: string, edge: string }} Theme */

/** @type {Theme} */
const PLAIN = { floor: "#14171d", grid: "#ffffff0b", wall: "#272c36", edge: "#4a5262" };
const LEAST_GRID_PX = 36;

/**
 * @param {Table} table `view.theme`
 * @returns {Theme}
 */
export function readTheme(table) {
  if (table.length === 0) return PLAIN;
  const pick = (/** @type {keyof Theme} */ name) => cssOr(table.number(0, name), PLAIN[name]);
  return { floor: pick("floor"), grid: pick("grid"), wall: pick("wall"), edge: pick("edge") };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Terrain} map
 * @param {Theme} theme
 */
export function drawFloor(context, camera, map, theme) {
  const left = Math.max(-4, camera.screenX(0));
  const top = Math.max(-4, camera.screenY(0));
  const right = Math.min(camera.width + 4, camera.screenX(map.size[0]));
  const bottom = Math.min(camera.height + 4, camera.screenY(map.size[1]));
  context.fillStyle = theme.floor;
  context.fillRect(left, top, right - left, bottom - top);

  const step = 2 ** Math.ceil(Math.log2(LEAST_GRID_PX / camera.scale)) * camera.scale;
  const first = (/** @type {number} */ origin) => (origin < 0 ? origin % step : origin) + step;
  context.fillStyle = theme.grid;
  for (let x = first(camera.screenX(0)); x < right; x += step) context.fillRect(x - 0.5, top, 1, bottom - top);
  for (let y = first(camera.screenY(0)); y < bottom; y += step) context.fillRect(left, y - 0.5, right - left, 1);

  context.strokeStyle = theme.edge;
  context.lineWidth = 2;
  context.strokeRect(left - 1, top - 1, right - left + 2, bottom - top + 2);
}

/**
 * Every edge is drawn before any inside, so that walls that touch look like one.
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Terrain} map
 * @param {Theme} theme
 */
export function drawWalls(context, camera, map, theme) {
  for (const [colour, grow, drop] of /** @type {const} */ ([
    ["#00000047", 1, 4],
    [theme.edge, 1.5, 0],
    [theme.wall, 0.25, 0],
  ])) {
    context.fillStyle = colour;
    for (const wall of map.walls) {
      const [x, y] = [camera.screenX(wall[0]), camera.screenY(wall[1])];
      const [width, height] = [wall[2] * camera.scale, wall[3] * camera.scale];
      if (!camera.sees(x + width / 2, y + height / 2, Math.max(width, height) / 2 + 8)) continue;
      context.fillRect(x - grow, y - grow + drop, width + 2 * grow, height + 2 * grow);
    }
  }
}

// Arithmetic on the directions of sticks. The y axis points down, as on the screen and the map.

/** @import { Pair } from "../client/types.js" */

/** @param {Pair} direction */
export function isCentred([x, y]) {
  return x === 0 && y === 0;
}

/**
 * Shortens a direction to a length of at most 1.
 * @param {Pair} direction
 * @returns {Pair}
 */
export function limited([x, y]) {
  const length = Math.max(1, Math.hypot(x, y));
  return [x / length, y / length];
}

/**
 * The direction of four buttons.
 * @param {boolean[]} areDown up, left, down, right
 */
export function fromButtons([up, left, down, right]) {
  return limited([Number(right) - Number(left), Number(down) - Number(up)]);
}

/**
 * Ignores a small push, and stretches the rest so that it starts from 0. The zone is round, as one for each axis
 * would snap the aim to the axes.
 * @param {Pair} direction
 * @param {number} inner a push below this is none
 * @param {number} outer a push beyond this is full, since a worn stick does not reach 1
 * @returns {Pair}
 */
export function withDeadZone([x, y], inner, outer) {
  const length = Math.hypot(x, y);
  if (!(length > inner)) return [0, 0];
  const strength = Math.min(1, (length - inner) / (outer - inner));
  return [(x / length) * strength, (y / length) * strength];
}

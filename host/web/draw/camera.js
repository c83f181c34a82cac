// Which part of the map is on screen. Screen distances are CSS pixels.

import { clamp } from "../client/table.js";

/** @import { Pair } from "../client/types.js" */

/** @typedef {{ left: number, right: number, top: number, bottom: number }} Margin */

/** The room that the HUD needs round a map that is shown whole. */
const MARGIN = { left: 20, right: 20, top: 60, bottom: 104 };
/** From closer up, the camera goes further past the map's edges, so that its corners come clear of the HUD. */
const CLOSE_MARGIN = { left: 220, right: 220, top: 90, bottom: 130 };
const EDGE_PX = 14;
const EDGE_PX_PER_MS = 0.9;
const FOLLOW_MS = 70;
const APPROACH_MS = 200;
const MOST_ZOOM = 24;

export class Camera {
  /** The point of the map in the middle of the screen. */
  x;
  y;
  /** Pixels in a map unit. */
  scale = 1;
  width = 1;
  height = 1;
  /** The room that the HUD takes, where that is measured and not assumed. @type {Margin | null} */
  margin = null;
  /** The room that a game's panels take. A map that is shown whole stays clear of it. @type {Margin | null} */
  panels = null;
  /** The width of map to show while following an entity, or 0 while the player steers. */
  #followed = 0;
  #zoom = 1;
  #size;

  /** @param {Pair} size the map's */
  constructor(size) {
    this.#size = size;
    this.x = size[0] / 2;
    this.y = size[1] / 2;
  }

  /** Whether the player steers it. */
  get free() {
    return this.#followed === 0;
  }

  /** The point of the map in the middle of the screen. @returns {Pair} */
  get centre() {
    return [this.x, this.y];
  }

  /** How many map units are shown across before any zoom. */
  get span() {
    return this.#followed || Math.max(...this.#size);
  }

  /**
   * Without a focus, a camera that was following stays where it is, as when its entity is between lives.
   * @param {{ x: number, y: number, width: number } | null} focus
   * @param {Pair | null} pointer
   * @param {number} elapsedMs
   */
  update(focus, pointer, elapsedMs) {
    const wasFollowing = this.#followed > 0;
    if (focus) this.#followed = Math.max(0, focus.width);
    if (this.#followed > 0) {
      const ease = wasFollowing ? 1 - Math.exp(-elapsedMs / FOLLOW_MS) : 1;
      // The game's width of map must fit between a phone's controls, or they would hide a part of it.
      const covered = this.margin ? this.margin.left + this.margin.right : 0;
      const clear = Math.max(this.width / 2, this.width - covered);
      this.scale += (clear / this.#followed - this.scale) * ease;
      if (focus) {
        this.x += (focus.x - this.x) * ease;
        this.y += (focus.y - this.y) * ease;
      }
    } else {
      this.scale = this.#fit() * this.#zoom;
      if (pointer) {
        const push = (/** @type {number} */ at, /** @type {number} */ length) =>
          (Number(at < EDGE_PX) - Number(at > length - EDGE_PX)) * EDGE_PX_PER_MS * elapsedMs;
        this.pan(push(pointer[0], this.width), push(pointer[1], this.height));
      }
    }
    const isClose = this.#followed > 0 || this.#zoom > 1;
    const { left, right, top, bottom } = this.#withPanels(this.margin ?? (isClose ? CLOSE_MARGIN : MARGIN));
    // An assumed margin may be too wide for the window. A measured one may truly reach past the middle.
    const least = this.margin || (this.panels && !isClose) ? -Infinity : 0;
    const room = (/** @type {number} */ length, /** @type {number} */ margin) => Math.max(least, length / 2 - margin);
    this.x = confine(this.x, this.#size[0], room(this.width, left), room(this.width, right), this.scale);
    this.y = confine(this.y, this.#size[1], room(this.height, top), room(this.height, bottom), this.scale);
  }

  /**
   * Drags the map by some pixels.
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    if (this.#followed > 0) return;
    this.x -= dx / this.scale;
    this.y -= dy / this.scale;
  }

  /**
   * Eases a free camera towards a point of the map.
   * @param {Pair} point
   * @param {number} elapsedMs
   */
  approach([x, y], elapsedMs) {
    if (this.#followed > 0 || this.#zoom === 1) return;
    const ease = 1 - Math.exp(-elapsedMs / APPROACH_MS);
    this.x += (x - this.x) * ease;
    this.y += (y - this.y) * ease;
  }

  /**
   * Zooms, and keeps the point under the pointer in its place.
   * @param {number} factor
   * @param {Pair} pointer
   */
  zoom(factor, pointer) {
    if (this.#followed > 0) return;
    const before = this.toMap(pointer);
    this.#zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    this.scale = this.#fit() * this.#zoom;
    const after = this.toMap(pointer);
    this.x += before[0] - after[0];
    this.y += before[1] - after[1];
  }

  /**
   * @param {Pair} point on the screen
   * @returns {Pair}
   */
  toMap([x, y]) {
    return [this.x + (x - this.width / 2) / this.scale, this.y + (y - this.height / 2) / this.scale];
  }

  /** @param {number} x on the map */
  screenX(x) {
    return (x - this.x) * this.scale + this.width / 2;
  }

  /** @param {number} y on the map */
  screenY(y) {
    return (y - this.y) * this.scale + this.height / 2;
  }

  /**
   * Whether anything within `reach` pixels of a point of the screen can be seen.
   * @param {number} x
   * @param {number} y
   * @param {number} reach
   */
  sees(x, y, reach) {
    return x + reach >= 0 && y + reach >= 0 && x - reach <= this.width && y - reach <= this.height;
  }

  /** @param {Margin} margin */
  #withPanels(margin) {
    if (!this.panels || !this.free) return margin;
    return {
      left: Math.max(margin.left, this.panels.left),
      right: Math.max(margin.right, this.panels.right),
      top: Math.max(margin.top, this.panels.top),
      bottom: Math.max(margin.bottom, this.panels.bottom),
    };
  }

  #fit() {
    const { left, right, top, bottom } = this.#withPanels(this.margin ?? MARGIN);
    const width = Math.max(40, this.width - left - right);
    const height = Math.max(40, this.height - top - bottom);
    return Math.min(width / this.#size[0], height / this.#size[1]);
  }
}

/**
 * Keeps the screen on the map along one axis, or centres a map that is too small for that.
 * @param {number} centre
 * @param {number} length the map's
 * @param {number} before pixels to fill before the centre
 * @param {number} after pixels to fill after it
 * @param {number} scale
 */
function confine(centre, length, before, after, scale) {
  const low = before / scale;
  const high = length - after / scale;
  return low > high ? (low + high) / 2 : clamp(centre, low, high);
}
